//===- FuseOperators.cpp - The --fuse-operators pass ----------------------===//

#include "Transforms/Grouping/Node.h"
#include "Transforms/Grouping/Remarks.h"
#include "Transforms/Grouping/Steps.h"
#include "fuse/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/RegionKindInterface.h"

namespace mlir::fuse {
#define GEN_PASS_DEF_FUSEOPERATORSPASS
#include "fuse/Transforms/Passes.h.inc"
} // namespace mlir::fuse

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

static bool readsShapeTensor(Block &block) {
  return llvm::any_of(block.getOps<tensor::ExtractOp>(), [](auto extract) {
    Operation *source = extract.getTensor().getDefiningOp();
    return source && extract.getType().isIntOrIndex();
  });
}

static void fuseNested(Operation *op, const FusionOptions &options,
                       FusionStatistics &statistics) {
  if (isa<linalg::LinalgOp, RowwiseOp, tensor::PadOp>(op))
    return;
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      bool hasWork =
          !mayBeGraphRegion(region) &&
          llvm::any_of(llvm::make_pointer_range(block), isRowwiseArithmetic);
      if (hasWork)
        splitAsserts(block);
      if (hasWork || (!mayBeGraphRegion(region) && readsShapeTensor(block)))
        foldShapeArithmetic(block);
      // Inner blocks go first, while the constants they use are as written.
      for (Operation &nested : block)
        if (nested.getNumRegions())
          fuseNested(&nested, options, statistics);
      if (!hasWork)
        continue;
      auto function = region.getParentOfType<FunctionOpInterface>();
      Remarks remarks(function ? function.getName() : "");
      fuseBlock(block, options, remarks, statistics);
      // Kernels ask their inputs for sizes, which leaves more to fold.
      foldShapeArithmetic(block);
    }
}

FusionStatistics fuse::fuseOperators(Operation *root,
                                     const FusionOptions &options) {
  FusionStatistics statistics;
  statistics.inlinedCalls = inlineFusibleCalls(root);
  fuseNested(root, options, statistics);
  return statistics;
}

namespace {
struct FuseOperatorsPass
    : fuse::impl::FuseOperatorsPassBase<FuseOperatorsPass> {
  using Base::Base;

  void runOnOperation() override {
    FusionStatistics statistics = fuseOperators(getOperation(), {scope, {}});
    numKernels += statistics.kernels;
    numFusedOps += statistics.fusedOps;
    numInlinedCalls += statistics.inlinedCalls;
  }
};
} // namespace
