//===- ToGpu.cpp - The fuse-to-gpu pass -----------------------------------===//

#include "Codegen/Codegen.h"
#include "Pipelines/Buffers/Buffers.h"
#include "Pipelines/Buffers/Views.h"
#include "Pipelines/Dependencies.h"
#include "Pipelines/EntryPoint.h"
#include "Pipelines/Portable/Stream.h"
#include "fuse/Pipelines/Passes.h"
#include "fuse/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FUSETOGPUPASS
#include "fuse/Pipelines/Passes.h.inc"
} // namespace mlir::fuse

using namespace mlir;
using namespace mlir::fuse;

/// The functions on tensors whose types can change, as the module has no call.
static SmallVector<func::FuncOp> findEntryPoints(ModuleOp module) {
  SymbolTableCollection symbols;
  SymbolUserMap users(symbols, module);
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [&](func::FuncOp function) {
        auto types = llvm::concat<const Type>(function.getArgumentTypes(),
                                              function.getResultTypes());
        return function.getBody().hasOneBlock() && users.useEmpty(function) &&
               llvm::none_of(types, llvm::IsaPred<BaseMemRefType>);
      });
}

static LogicalResult bufferizeForDevice(ModuleOp module) {
  // The host compiler's own buffers stay where it has put them.
  constexpr StringLiteral kForeignAttrName = "fuse.foreign";
  module.walk([&](Operation *op) {
    if (isa<memref::AllocOp, memref::GetGlobalOp>(op))
      op->setDiscardableAttr(kForeignAttrName, UnitAttr::get(op->getContext()));
  });
  SmallVector<func::FuncOp> entries = findEntryPoints(module);
  if (failed(bufferizeModule(module, /*allowUnknownOps=*/true)))
    return failure();
  for (func::FuncOp function : entries) {
    writeResultsToArguments(function);
    relaxArgumentLayouts(function);
  }
  SmallVector<Operation *> buffers;
  module.walk([&](Operation *op) {
    op->removeDiscardableAttr(kFirstAccessAttrName);
    if (isa<memref::AllocOp, memref::GetGlobalOp>(op) &&
        !op->removeDiscardableAttr(kForeignAttrName))
      buffers.push_back(op);
  });
  llvm::for_each(buffers, moveToDevice);
  return success();
}

static LogicalResult convertToGpu(ModuleOp module, StringRef chip,
                                  const ScheduleOptions &schedule) {
  if (chip.empty())
    return emitError(module.getLoc(), "--fuse-to-gpu needs a target, as in "
                                      "--fuse-to-gpu=target=sm_90");
  FailureOr<std::unique_ptr<Target>> target =
      createTarget(chip, module.getLoc());
  if (failed(target))
    return failure();
  if ((*target)->isHost())
    return emitError(module.getLoc())
           << "--fuse-to-gpu needs a GPU, but the target is '" << chip
           << "'; use --fuse-compile";

  if (failed(lowerTosa(module)))
    return failure();
  fuseOperators(module);
  if (failed(bufferizeForDevice(module)))
    return failure();

  CodegenOptions options;
  options.schedule = schedule;
  options.allocate = [](ImplicitLocOpBuilder &b, MemRefType type, Value size) {
    return gpu::AllocOp::create(b, type, Type(), ValueRange(), size,
                                ValueRange())
        .getMemref();
  };
  options.release = [](ImplicitLocOpBuilder &b, Value buffer) {
    gpu::DeallocOp::create(b, Type(), ValueRange(), buffer);
  };
  DenseSet<Operation *> foreign;
  for (auto kernel : module.getOps<gpu::GPUModuleOp>())
    foreign.insert(kernel);
  if (failed(convertRowwiseToGpu(module, **target, options)))
    return failure();
  for (auto kernel : module.getOps<gpu::GPUModuleOp>())
    if (!foreign.contains(kernel) && failed((*target)->legalize(kernel)))
      return failure();
  lowerAmbiguousExpansions(module);
  for (auto function : module.getOps<FunctionOpInterface>())
    if (!function.isExternal())
      putOnStream(function);
  return success();
}

namespace {

struct ToGpuPass : fuse::impl::FuseToGpuPassBase<ToGpuPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registerPipelineDependencies(registry);
    registerTosaDependencies(registry);
  }

  void runOnOperation() override {
    if (failed(
            convertToGpu(getOperation(), target, {batchInvariant, schedule})))
      signalPassFailure();
  }
};

} // namespace
