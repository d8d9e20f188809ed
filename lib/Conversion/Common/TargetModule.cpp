//===- TargetModule.cpp - A module for one chip ---------------------------===//

#include "Conversion/Common/TargetModule.h"

#include "Codegen/Common/KernelInfo.h"
#include "Codegen/Kinds.h"

using namespace mlir;
using namespace mlir::fuse;

/// LLVM aborts on an instruction that the chip lacks.
static LogicalResult checkKernels(const TargetModule &target) {
  for (Operation &kernel : *ModuleOp(target.module).getBody()) {
    if (!kernel.hasAttr(kKernelAttrName))
      continue;
    FailureOr<KernelInfo> info = KernelInfo::readFrom(&kernel);
    if (failed(info))
      return failure();
    if (info->chip != target.target->getName())
      return emitError(kernel.getLoc())
             << "this kernel was emitted for " << info->chip
             << ", but its module is for " << target.target->getName();
  }
  return success();
}

FailureOr<SmallVector<TargetModule, 1>> TargetModule::getAll(ModuleOp root) {
  SmallVector<ModuleOp> candidates = {root};
  if (!root->hasAttr(kTargetAttrName))
    candidates = llvm::to_vector(root.getOps<ModuleOp>());
  SmallVector<TargetModule, 1> all;
  for (ModuleOp module : candidates) {
    auto attribute = module->getAttrOfType<TargetAttr>(kTargetAttrName);
    if (!attribute)
      continue;
    auto target =
        createTarget(attribute.getChip(), module.getLoc(), attribute.getUse());
    if (failed(target))
      return failure();
    all.push_back({module, std::move(*target), attribute.getUse()});
    if (failed(checkKernels(all.back())))
      return failure();
  }
  if (all.empty())
    return emitError(
        root.getLoc(),
        "the module has no target; run --fuse-assign-targets first");
  return all;
}

SmallVector<gpu::GPUModuleOp> TargetModule::getKernels() const {
  return llvm::filter_to_vector(
      ModuleOp(module).getOps<gpu::GPUModuleOp>(),
      [](Operation *kernel) { return kernel->hasAttr(kKernelAttrName); });
}

LogicalResult TargetModule::checkEmitted() const {
  SymbolTable symbols(module);
  KernelContext context = {*target, symbols, isPortable()};
  return KernelKinds(context).forEachOp([](Operation *op, KernelKind &) {
    return op->emitOpError("has no kernel yet; run --fuse-schedule and "
                           "--fuse-emit-kernels once more");
  });
}

LogicalResult
fuse::forEachTarget(ModuleOp root,
                    function_ref<LogicalResult(const TargetModule &)> visit) {
  auto all = TargetModule::getAll(root);
  return success(succeeded(all) &&
                 llvm::all_of(*all, [&](const TargetModule &target) {
                   return succeeded(visit(target));
                 }));
}

LogicalResult fuse::checkLegal(gpu::GPUModuleOp kernel) {
  if (kernel->hasAttr(kLegalAttrName))
    return success();
  return emitError(kernel.getLoc())
         << "kernel '" << kernel.getName()
         << "' is not legal yet; run --fuse-legalize-kernels first";
}
