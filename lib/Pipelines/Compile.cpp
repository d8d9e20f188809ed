//===- Compile.cpp - The fuse-compile pass --------------------------------===//

#include "Pipelines/Dependencies.h"
#include "Pipelines/EntryPoint.h"
#include "Pipelines/Fallback/Fallback.h"
#include "Pipelines/Native/HostCode.h"
#include "Pipelines/Native/Object.h"
#include "Pipelines/Native/Program.h"
#include "fuse/Pipelines/Passes.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Threading.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FUSECOMPILEPASS
#include "fuse/Pipelines/Passes.h.inc"
} // namespace mlir::fuse

using namespace mlir;
using namespace mlir::fuse;

namespace {

/// The compiled kernels of a module, in which equal kernels are one.
class Binaries {
public:
  explicit Binaries(ModuleOp output) : output(output) {}

  /// Compiles the kernels of `images`, and fills in their `code`.
  LogicalResult compile(MutableArrayRef<ImageSource> images);

  /// Adds the `gpu.binary` ops to the output.
  void finish() {
    for (OwningOpRef<gpu::BinaryOp> &binary : binaries)
      output.push_back(binary.release());
  }

private:
  KernelCode add(const KernelSource &kernel, gpu::ObjectAttr object);

  ModuleOp output;
  llvm::StringMap<KernelCode> known;
  std::vector<OwningOpRef<gpu::BinaryOp>> binaries;
};

struct CompilePass : fuse::impl::FuseCompilePassBase<CompilePass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerPipelineDependencies(registry);
    registerTosaDependencies(registry);
  }

  void runOnOperation() override {
    if (failed(compile(getOperation())))
      signalPassFailure();
  }

  FailureOr<SmallVector<func::FuncOp>> findFunctions(ModuleOp module);
  LogicalResult compile(ModuleOp module);
};

} // namespace

KernelCode Binaries::add(const KernelSource &kernel, gpu::ObjectAttr object) {
  ImplicitLocOpBuilder b(kernel.getModule().getLoc(), output.getContext());
  std::string name = toIdentifier(kernel.target->getName()) + "." +
                     kernel.name + "." + std::to_string(binaries.size());
  auto binary = gpu::BinaryOp::create(b, name, /*offloadingHandler=*/nullptr,
                                      b.getArrayAttr(object));
  binaries.emplace_back(binary);
  bool isHost = kernel.target->isHost();
  if (isHost)
    binary->setAttr(kHostKernelAttrName, b.getStringAttr(kernel.name));

  b.setInsertionPointToEnd(output.getBody());
  auto global =
      LLVM::GlobalOp::create(b, b.getI8Type(), /*isConstant=*/true,
                             LLVM::Linkage::External, name + ".code", nullptr);
  global->setAttr(kBinaryAttrName, FlatSymbolRefAttr::get(binary));
  return {global.getSymName().str(),
          isHost ? 0 : int64_t(object.getObject().size())};
}

LogicalResult Binaries::compile(MutableArrayRef<ImageSource> images) {
  struct Job {
    const KernelSource *kernel;
    KernelCode *code;
    gpu::ObjectAttr object;
  };
  SmallVector<Job> jobs;
  SmallVector<std::pair<KernelCode *, const KernelCode *>> uses;
  for (ImageSource &image : images) {
    for (auto [kernel, code] : llvm::zip(image.kernels, image.code)) {
      auto [entry, isNew] = known.try_emplace(
          image.target->getName().str() + getFingerprint(kernel.getModule()));
      if (isNew)
        jobs.push_back({&kernel, &entry->second, nullptr});
      uses.emplace_back(&code, &entry->second);
    }
  }

  auto run = [](Job &job) {
    const Target &target = *job.kernel->target;
    if (succeeded(target.lowerToLLVM(job.kernel->getModule())))
      job.object = target.compileForLinking(job.kernel->getModule())
                       .value_or(gpu::ObjectAttr());
    return success(bool(job.object));
  };
  if (failed(failableParallelForEach(output.getContext(), jobs, run)))
    return failure();
  for (Job &job : jobs)
    *job.code = add(*job.kernel, job.object);
  for (auto [code, compiled] : uses)
    *code = *compiled;
  return success();
}

FailureOr<SmallVector<func::FuncOp>>
CompilePass::findFunctions(ModuleOp module) {
  SmallVector<func::FuncOp> functions;
  if (function.empty())
    functions = llvm::filter_to_vector(
        module.getOps<func::FuncOp>(),
        [](func::FuncOp op) { return op.isPublic() && !op.isExternal(); });
  if (!functions.empty())
    return functions;
  FailureOr<func::FuncOp> entry = findEntryPoint(module, function);
  if (failed(entry))
    return failure();
  return SmallVector<func::FuncOp>{*entry};
}

LogicalResult CompilePass::compile(ModuleOp module) {
  Location location = module.getLoc();
  if (targets.empty())
    return emitError(location, "--fuse-compile needs a target, as in "
                               "--fuse-compile=target=sm_90");
  std::vector<std::unique_ptr<Target>> chips;
  for (StringRef name :
       llvm::SetVector<StringRef>(targets.begin(), targets.end())) {
    FailureOr<std::unique_ptr<Target>> chip = createTarget(name, location);
    if (failed(chip))
      return failure();
    chips.push_back(std::move(*chip));
  }
  FailureOr<SmallVector<func::FuncOp>> functions = findFunctions(module);
  if (failed(functions))
    return failure();

  ProgramOptions options = {{batchInvariant, schedule}, dependentLaunch};
  OwningOpRef<ModuleOp> output = ModuleOp::create(location);
  Binaries binaries(*output);
  llvm::StringSet<> symbols;
  for (auto declaration : module.getOps<SymbolOpInterface>())
    symbols.insert(declaration.getName());
  for (func::FuncOp source : *functions) {
    FailureOr<PreparedFunction> prepared = prepareFunction(source);
    if (failed(prepared))
      return failure();
    std::string stem = toIdentifier(source.getName()) + "_program";
    std::string symbol = stem;
    for (unsigned suffix = 2; !symbols.insert(symbol).second; ++suffix)
      symbol = stem + std::to_string(suffix);

    std::vector<ImageSource> images;
    for (const std::unique_ptr<Target> &chip : chips) {
      FailureOr<ImageSource> image =
          createImage(*output, symbol + "." + chip->getName().str(), *prepared,
                      *chip, options);
      if (failed(image))
        return failure();
      images.push_back(std::move(*image));
    }
    if (failed(binaries.compile(images)))
      return failure();
    createProgram(*output, symbol, *prepared, images);
  }
  if (failed(lowerHostCode(*output)))
    return failure();
  binaries.finish();
  module.getBodyRegion().takeBody(output->getBodyRegion());
  return success();
}
