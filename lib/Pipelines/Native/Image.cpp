//===- Image.cpp - A function for one target ------------------------------===//

#include "Pipelines/Fallback/Fallback.h"
#include "Pipelines/Native/HostCode.h"
#include "Pipelines/Native/Program.h"
#include "core/Program.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::fuse;

static KernelSource takeKernel(gpu::GPUModuleOp module, const Target &target) {
  gpu::GPUFuncOp function = *llvm::find_if(
      module.getOps<gpu::GPUFuncOp>(),
      [](gpu::GPUFuncOp candidate) { return candidate.isKernel(); });
  auto cluster = function->getAttrOfType<IntegerAttr>(kClusterSizeAttrName);
  KernelSource kernel = {ModuleOp::create(module.getLoc()),
                         &target,
                         function.getName().str(),
                         function.getKnownBlockSizeAttr()[0],
                         cluster ? cluster.getInt() : 1,
                         function->hasAttr(kDependentLaunchAttrName)
                             ? FUSE_KERNEL_DEPENDENT_LAUNCH
                             : 0};
  module->remove();
  kernel.holder->push_back(module);
  return kernel;
}

/// Moves to `output` the symbols of the source that the host code refers to.
static void moveDeclarations(ModuleOp module, ModuleOp output) {
  SymbolTable symbols(output);
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    auto function = dyn_cast<func::FuncOp>(op);
    if (isa<gpu::GPUModuleOp>(op) || (function && !function.isExternal()) ||
        symbols.lookup(SymbolTable::getSymbolName(&op)))
      continue;
    op.remove();
    symbols.insert(&op);
  }
}

/// LLVM has no such conversion for GPUs, and aborts on one.
static LogicalResult refuseWideConversions(func::FuncOp function) {
  auto isWide = [](Type type) { return type.getIntOrFloatBitWidth() > 64; };
  WalkResult result = function.walk([&](Operation *op) -> WalkResult {
    if (isa<arith::FPToSIOp, arith::FPToUIOp, arith::SIToFPOp, arith::UIToFPOp>(
            op) &&
        (isWide(op->getOperand(0).getType()) ||
         isWide(op->getResult(0).getType())))
      return op->emitOpError("cannot be compiled for a GPU, where an integer "
                             "that meets a float must have at most 64 bits");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

FailureOr<ImageSource> fuse::createImage(ModuleOp output, StringRef prefix,
                                         const PreparedFunction &prepared,
                                         const Target &target,
                                         const ProgramOptions &options) {
  OwningOpRef<ModuleOp> module = prepared.module.get().clone();
  PreparedBody body(*module, prepared.signature);
  if (!target.isHost() && failed(refuseWideConversions(body.function)))
    return failure();
  eraseEarlyChecks(body);

  // Kernels are numbered as they are first mentioned.
  llvm::MapVector<StringAttr, int64_t> indices;
  auto getKernelIndex = [&](SymbolRefAttr kernel) {
    return indices.try_emplace(kernel.getRootReference(), indices.size())
        .first->second;
  };
  CodegenOptions codegen;
  codegen.schedule = options.schedule;
  codegen.dependentLaunch = options.dependentLaunch;
  codegen.getResidentBlocks = [&](ImplicitLocOpBuilder &b, SymbolRefAttr kernel,
                                  int64_t limit) -> Value {
    Value index = arith::ConstantIndexOp::create(b, getKernelIndex(kernel));
    Value blocks =
        callService(b, body.getCall(), Service::GetResidentBlocks,
                    {index, arith::ConstantIndexOp::create(b, limit)});
    return arith::IndexCastOp::create(b, b.getIndexType(), blocks);
  };
  codegen.allocate = [](ImplicitLocOpBuilder &b, MemRefType type,
                        Value size) -> Value {
    return memref::AllocOp::create(b, type, size);
  };
  if (failed(convertRowwiseToGpu(*module, target, codegen)))
    return failure();
  SymbolTable symbols(*module);
  FailureOr<Value> workspaceSize = planWorkspace(body);
  if (failed(workspaceSize) ||
      failed(convertFallbackToGpu(body.function, symbols, target)))
    return failure();
  lowerDeviceOps(body, getKernelIndex);

  ImageSource image = {
      &target, (prefix + ".workspace").str(), (prefix + ".run").str(), {}, {}};
  auto b = OpBuilder::atBlockEnd(output.getBody());
  createGetWorkspaceSize(b, image.getWorkspaceSize, body, *workspaceSize);
  createRun(b, image.run, body, prepared.signature);
  moveDeclarations(*module, output);
  for (auto [name, index] : indices)
    image.kernels.push_back(
        takeKernel(symbols.lookup<gpu::GPUModuleOp>(name), target));
  image.code.resize(image.kernels.size());
  return image;
}
