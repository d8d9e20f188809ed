//===- Main.cpp - Drives a target on a kernel written by hand -------------===//
//
// Ops named `test.*` stand for the primitives of `Target`. To be run, a kernel
// takes 1-D memrefs of i32. Those with `test.result` start as -1 and are
// printed, and the others hold 0, 1, 2, ...
//
//===----------------------------------------------------------------------===//

#include "Harness.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"

#include <numeric>

using namespace mlir;
using namespace mlir::fuse;
namespace cl = llvm::cl;

static cl::opt<std::string> inputName(cl::Positional, cl::init("-"));
static cl::opt<std::string> targetName("target", cl::Required);
static cl::opt<std::string>
    emitted("emit", cl::desc("Print 'legal' IR, 'code' or 'stored' code"));
static cl::opt<int64_t> blocks("blocks", cl::init(1));
static cl::opt<std::string> arithmetic("arithmetic",
                                       cl::desc("Check these ops instead"));
static cl::opt<bool> pool("pool", cl::desc("Check the thread pool instead"));

static void expandPrimitive(Operation *op, const Target &target) {
  StringRef name = op->getName().getStringRef();
  if (!name.consume_front("test."))
    return;
  ImplicitLocOpBuilder b(op->getLoc(), op);
  OperandRange x = op->getOperands();
  auto number = [&] { return op->getAttrOfType<IntegerAttr>("n").getInt(); };
  if (name == "shuffle")
    op->getResult(0).replaceAllUsesWith(
        target.shuffleXor(b, x[0], static_cast<int32_t>(number())));
  else if (name == "barrier")
    target.barrier(b);
  else if (name == "start_next")
    target.startNextKernel(b);
  else if (name == "await_previous")
    target.awaitPreviousKernel(b);
  else if (name == "prefetch")
    target.prefetch(b, x[0]);
  else if (name == "annotate")
    target.annotateKernel(op->getParentOfType<gpu::GPUFuncOp>(), number());
  else if (name == "init")
    target.initMbarrier(b, x[0], x[1]);
  else if (name == "arrive")
    target.clusterArrive(b);
  else if (name == "wait")
    target.clusterWait(b);
  else if (name == "expect")
    target.expectBytes(b, x[0], x[1], number());
  else if (name == "send")
    target.storeAsync(b, x[0], x[1], x[2], x[3], x[4], x[5]);
  else if (name == "await")
    target.waitMbarrier(b, x[0], x[1], x[2]);
  else
    return;
  op->erase();
}

static LogicalResult emit(gpu::GPUModuleOp module, const Target &target) {
  if (failed(target.legalize(module)) || failed(verify(module)))
    return failure();
  if (emitted == "legal") {
    module.print(llvm::outs());
    return success();
  }
  if (failed(target.lowerToLLVM(module)) || failed(verify(module)))
    return failure();
  FailureOr<gpu::ObjectAttr> object = emitted == "stored"
                                          ? target.compileForLinking(module)
                                          : target.compile(module);
  if (succeeded(object))
    llvm::outs() << object->getObject().getValue();
  return object;
}

static LogicalResult run(gpu::GPUModuleOp module, const Target &target) {
  using runtime::Region;
  gpu::GPUFuncOp kernel = *module.getOps<gpu::GPUFuncOp>().begin();
  std::vector<std::vector<int32_t>> buffers;
  SmallVector<Region> regions;
  uint32_t numArguments = 0, numResults = 0;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    auto &data =
        buffers.emplace_back(cast<MemRefType>(type).getNumElements(), -1);
    bool isResult = kernel.getArgAttr(index, "test.result") != nullptr;
    if (!isResult)
      std::iota(data.begin(), data.end(), 0);
    regions.push_back({reinterpret_cast<uintptr_t>(data.data()),
                       reinterpret_cast<uintptr_t>(data.data() + data.size()),
                       isResult ? Region::Result : Region::Argument,
                       isResult ? numResults++ : numArguments++});
  }
  if (failed(fuse::test::runKernel(module, target, blocks, regions)))
    return failure();
  for (auto [data, region] : llvm::zip(buffers, regions))
    if (region.isWritable()) {
      llvm::outs() << "[";
      llvm::interleaveComma(data, llvm::outs());
      llvm::outs() << "]\n";
    }
  return success();
}

static LogicalResult drive(MLIRContext &context, llvm::SourceMgr &sources) {
  auto target = createTarget(targetName, UnknownLoc::get(&context));
  if (failed(target))
    return failure();
  if (!arithmetic.empty())
    return fuse::test::checkArithmetic(context, **target, arithmetic);

  OwningOpRef<ModuleOp> file =
      parseSourceFile<ModuleOp>(inputName, sources, &context);
  if (!file)
    return failure();
  file->walk([&](Operation *op) { expandPrimitive(op, **target); });
  for (auto module : file->getOps<gpu::GPUModuleOp>())
    if (failed(emitted.empty() ? run(module, **target)
                               : emit(module, **target)))
      return failure();
  return success();
}

int main(int argc, char **argv) {
  cl::ParseCommandLineOptions(argc, argv);
  if (pool) {
    fuse::test::checkThreadPool();
    return 0;
  }
  DialectRegistry registry;
  registerTargetDependencies(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.loadAllAvailableDialects();
  context.allowUnregisteredDialects();
  context.printOpOnDiagnostic(false);
  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler handler(sources, &context);
  return failed(drive(context, sources)) ? 1 : 0;
}
