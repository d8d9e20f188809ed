//===- PlainKind.cpp - Kernels for what is not fused ----------------------===//

#include "Codegen/Plain/PlainKind.h"

#include "Codegen/Common/KernelInfo.h"
#include "Codegen/Common/KernelKey.h"
#include "Codegen/Plain/PlainKernel.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <map>

using namespace mlir;
using namespace mlir::fuse;

constexpr int64_t kThreadsPerBlock = 128;
/// As many threads as a multiprocessor runs at once.
constexpr int64_t kBlocksPerMultiprocessor = 16;
/// On a CPU, where a run can be stopped only between two blocks.
constexpr int64_t kMaxTasks = 1 << 16;

namespace {
class PlainKind : public KernelKind {
public:
  using KernelKind::KernelKind;

  bool takes(Operation *op) const override {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    return generic && generic.hasPureBufferSemantics() && !context.isPortable;
  }
  FailureOr<SmallVector<VariantAttr>> schedule(Operation *op) override;
  LogicalResult emit(Operation *op, ArrayRef<VariantAttr> variants) override;

private:
  gpu::GPUFuncOp share(OwningOpRef<gpu::GPUFuncOp> kernel);

  std::map<KernelKey, gpu::GPUFuncOp> kernels;
};
} // namespace

FailureOr<SmallVector<VariantAttr>> PlainKind::schedule(Operation *op) {
  // Nothing contracts here, whatever the source allows.
  op->walk([](arith::MulFOp product) {
    product.setFastmath(arith::FastMathFlags::none);
  });
  const Capabilities &chip = context.target.getCapabilities();
  bool isCpu = chip.subgroupSize == 1;
  auto schedule = PlainScheduleAttr::get(
      op->getContext(), isCpu ? 1 : kThreadsPerBlock,
      isCpu ? kMaxTasks : chip.multiprocessors * kBlocksPerMultiprocessor);
  return SmallVector<VariantAttr>{
      VariantAttr::get(op->getContext(), schedule, std::nullopt, std::nullopt)};
}

/// Rejects a body that does more than compute scalars and read elements.
static LogicalResult checkBody(linalg::GenericOp op) {
  WalkResult result = op.getBody()->walk([&](Operation *nested) -> WalkResult {
    if (auto dim = dyn_cast<memref::DimOp>(nested))
      if (isa<MemRefType>(dim.getSource().getType()) && dim.getConstantIndex())
        return WalkResult::advance();
    auto isScalar = [](Type type) { return type.isIntOrIndexOrFloat(); };
    bool isKnown =
        isa<memref::LoadOp, memref::StoreOp, linalg::IndexOp, linalg::YieldOp,
            UnrealizedConversionCastOp>(nested) ||
        (llvm::is_contained({"arith", "math", "scf", "ub", "index"},
                            nested->getName().getDialectNamespace()) &&
         llvm::all_of(nested->getOperandTypes(), isScalar));
    if (isKnown && llvm::all_of(nested->getResultTypes(), isScalar))
      return WalkResult::advance();
    return nested->emitOpError("cannot be compiled in the body of a kernel");
  });
  return failure(result.wasInterrupted());
}

/// Adds `kernel` to the module, unless that has one that is the same.
gpu::GPUFuncOp PlainKind::share(OwningOpRef<gpu::GPUFuncOp> kernel) {
  KernelKeyBuilder key(KernelKeyBuilder::OperandOrder::Commutes);
  key.addUniqued(kernel.get()->getAttr(kScheduleAttrName));
  key.addRegion(kernel->getBody());
  gpu::GPUFuncOp &shared = kernels[key.take()];
  if (!shared) {
    shared = kernel.release();
    addKernel(context, shared, "unfused_" + Twine(kernels.size() - 1));
  }
  return shared;
}

LogicalResult PlainKind::emit(Operation *untyped,
                              ArrayRef<VariantAttr> variants) {
  auto op = cast<linalg::GenericOp>(untyped);
  const Capabilities &chip = context.target.getCapabilities();
  VariantAttr variant = variants.front();
  auto schedule = dyn_cast<PlainScheduleAttr>(variant.getSchedule());
  if (!schedule || variants.size() > 1 || variant.getMaxRows() ||
      variant.getMaxRowLength())
    return emitError(op.getLoc(),
                     "a 'linalg.generic' needs one variant, with a "
                     "#fuse.plain_schedule and no limits");
  if (schedule.getThreads() % chip.subgroupSize != 0)
    return emitError(op.getLoc(), "a block has ")
           << schedule.getThreads()
           << " threads, but must hold whole subgroups of "
           << chip.subgroupSize;
  if (failed(checkBody(op)))
    return failure();
  FailureOr<PlainKernel> kernel = emitPlainKernel(op, schedule, chip);
  if (failed(kernel))
    return failure();

  if (context.dependentLaunch && chip.hasDependentLaunch) {
    auto start = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(),
                                                    &kernel->function->front());
    context.target.startNextKernel(start);
    context.target.awaitPreviousKernel(start);
    kernel->function.get()->setAttr(kDependentLaunchAttrName,
                                    start.getUnitAttr());
  }
  gpu::GPUFuncOp shared = share(std::move(kernel->function));
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value threads = arith::ConstantIndexOp::create(b, schedule.getThreads());
  gpu::LaunchFuncOp::create(
      b, shared, {kernel->blocks, one, one}, {threads, one, one},
      /*dynamicSharedMemorySize=*/nullptr, kernel->arguments);
  op.erase();
  return success();
}

std::unique_ptr<KernelKind>
fuse::createPlainKind(const KernelContext &context) {
  return std::make_unique<PlainKind>(context);
}
