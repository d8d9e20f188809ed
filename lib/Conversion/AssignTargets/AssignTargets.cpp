//===- AssignTargets.cpp - A module for each chip -------------------------===//

#include "Conversion/Common/NativeFunction.h"
#include "Conversion/Common/Stage.h"
#include "Target/Target.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FUSEASSIGNTARGETSPASS
#include "fuse/Conversion/Passes.h.inc"
} // namespace mlir::fuse

using namespace mlir;
using namespace mlir::fuse;

/// LLVM has no such conversion for GPUs, and aborts on one.
static LogicalResult refuseWideConversions(ModuleOp module) {
  auto isWide = [](Type type) {
    return getElementTypeOrSelf(type).getIntOrFloatBitWidth() > 64;
  };
  WalkResult result = module.walk([&](Operation *op) -> WalkResult {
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

static LogicalResult assignPortable(ModuleOp module,
                                    ArrayRef<std::string> names) {
  if (names.size() != 1)
    return emitError(module.getLoc(), "portable code is for one target");
  auto target = createTarget(names.front(), module.getLoc());
  if (failed(target))
    return failure();
  if ((*target)->isHost())
    return emitError(module.getLoc())
           << "--fuse-to-gpu needs a GPU, but the target is '" << names.front()
           << "'; use --fuse-compile";
  module->setAttr(
      kTargetAttrName,
      TargetAttr::get(module.getContext(), names.front(), TargetUse::Portable));
  return success();
}

/// What each target starts from.
static FailureOr<OwningOpRef<ModuleOp>> copyForTargets(ModuleOp module) {
  OwningOpRef<ModuleOp> copy = ModuleOp::create(module.getLoc());
  for (Operation &op : *module.getBody()) {
    if (isa<ModuleOp>(op))
      return emitError(op.getLoc(), "the module has its targets already");
    copy->push_back(op.clone());
  }
  auto functions = NativeFunction::getAll(*copy);
  if (failed(functions))
    return failure();
  for (NativeFunction &native : *functions) {
    native.function->removeAttr(kConstantsAttrName);
    native.function->removeAttr(kOverwritesAttrName);
    native.resolveSizes();
    for (cf::AssertOp check :
         native.getEarlyChecks(KnownValues(native.function)))
      check.erase();
  }
  return copy;
}

static LogicalResult assignNative(ModuleOp module, ArrayRef<std::string> names,
                                  TargetUse use) {
  bool isStored = use == TargetUse::Stored;
  llvm::StringSet<> seen;
  SmallVector<TargetAttr> targets;
  bool hasGpu = false;
  for (const std::string &given : names)
    for (const std::string &name : isStored ? expandStoredTarget(given)
                                            : SmallVector<std::string>{given}) {
      auto target = createTarget(name, module.getLoc(), use);
      if (failed(target))
        return failure();
      hasGpu |= !(*target)->isHost();
      if (seen.insert((*target)->getName()).second)
        targets.push_back(TargetAttr::get(module.getContext(), name, use));
    }
  FailureOr<OwningOpRef<ModuleOp>> copy = copyForTargets(module);
  if (failed(copy) || (hasGpu && failed(refuseWideConversions(**copy))))
    return failure();
  for (TargetAttr target : targets) {
    ModuleOp nested =
        target == targets.back() ? copy->release() : (*copy)->clone();
    nested->setAttr(kTargetAttrName, target);
    module.push_back(nested);
  }
  return success();
}

namespace {
struct AssignTargetsPass
    : Stage<fuse::impl::FuseAssignTargetsPassBase<AssignTargetsPass>> {
  using Stage::Stage;

  LogicalResult runOn(ModuleOp module) override {
    if (targets.empty())
      return emitError(module.getLoc(),
                       "--fuse-assign-targets needs a target, as in "
                       "--fuse-assign-targets=target=sm_90");
    if (use == TargetUse::Portable)
      return assignPortable(module, *targets);
    // It only adds copies of what has been verified.
    skipVerifier();
    return assignNative(module, *targets, use);
  }
};
} // namespace
