//===- Bufferize.cpp - One-shot bufferization -----------------------------===//

#include "Pipelines/Buffers/Buffers.h"
#include "Pipelines/Buffers/UnitDims.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/OneShotModuleBufferize.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace mlir::fuse;
using bufferization::BufferizationDialect;

void fuse::simplify(Operation *root, RewritePatternSet patterns) {
  // The IR is valid whether or not the patterns reach a fixed point.
  (void)applyPatternsGreedily(
      root, std::move(patterns),
      GreedyRewriteConfig()
          .enableConstantCSE(false)
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled));
}

/// Frontends share one `tensor.empty` or `linalg.fill` among many ops. Left so,
/// those ops would share a buffer, or copy it.
static void separateDestinations(ModuleOp module) {
  module.walk([](DestinationStyleOpInterface op) {
    OpBuilder b(op);
    for (OpOperand &init : op.getDpsInitsMutable()) {
      OpOperand *destination = &init;
      if (auto fill = init.get().getDefiningOp<linalg::FillOp>()) {
        if (!fill->hasOneUse()) {
          fill = cast<linalg::FillOp>(b.clone(*fill));
          init.set(fill.getResult(0));
        }
        destination = fill.getDpsInitOperand(0);
      }
      auto empty = destination->get().getDefiningOp<tensor::EmptyOp>();
      if (empty && !empty->hasOneUse())
        destination->set(
            OpBuilder(destination->getOwner()).clone(*empty)->getResult(0));
    }
  });
}

/// A concatenation bufferizes to subviews, and the verifier refuses one that
/// starts at the end of a buffer, even if it is empty.
static void dropEmptyConcatenations(ModuleOp module) {
  module.walk([](tensor::ConcatOp op) {
    auto hasLength = [&](Value input) {
      return cast<ShapedType>(input.getType()).getDimSize(op.getDim()) != 0;
    };
    if (llvm::any_of(op.getInputs(), hasLength))
      op->setOperands(llvm::filter_to_vector(op.getInputs(), hasLength));

    IRRewriter rewriter(op);
    ReifiedRankedShapedTypeDims shapes;
    if (!llvm::is_contained(op.getType().getShape(), 0) ||
        failed(op.reifyResultShapes(rewriter, shapes)))
      return;
    SmallVector<Value> sizes;
    for (auto [dim, size] : llvm::enumerate(shapes.front()))
      if (op.getType().isDynamicDim(dim))
        sizes.push_back(
            getValueOrCreateConstantIndexOp(rewriter, op.getLoc(), size));
    rewriter.replaceOpWithNewOp<tensor::EmptyOp>(op, op.getType(), sizes);
  });
}

LogicalResult fuse::bufferizeModule(ModuleOp module, bool allowUnknownOps) {
  MLIRContext *context = module.getContext();
  dropEmptyConcatenations(module);
  separateDestinations(module);
  prepareUnitDims(module);
  for (auto function : module.getOps<func::FuncOp>())
    for (auto [index, type] : llvm::enumerate(function.getArgumentTypes()))
      if (isa<TensorType>(type) && !function.isExternal())
        function.setArgAttr(index, BufferizationDialect::kWritableAttrName,
                            BoolAttr::get(context, false));

  // An empty tensor that nothing writes still needs a buffer.
  module.walk([](tensor::EmptyOp op) {
    IRRewriter rewriter(op);
    if (op->use_empty())
      return rewriter.eraseOp(op);
    rewriter.replaceOpWithNewOp<bufferization::AllocTensorOp>(
        op, op.getType(), op.getDynamicSizes());
  });

  bufferization::OneShotBufferizationOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.setFunctionBoundaryTypeConversion(
      bufferization::LayoutMapOption::IdentityLayoutMap);
  // A result that is a slice keeps its layout, and so is not copied twice.
  options.inferFunctionResultLayout = true;
  options.allowReturnAllocsFromLoops = true;
  options.allowUnknownOps = allowUnknownOps;
  options.memCpyFn = [](OpBuilder &b, Location loc, Value from, Value to) {
    auto copy = memref::CopyOp::create(b, loc, from, to);
    if (isa_and_nonnull<tensor::ConcatOp>(copy->getNextNode()))
      copy->setDiscardableAttr(kFirstAccessAttrName, b.getUnitAttr());
    return success();
  };
  bufferization::BufferizationState state;
  if (failed(bufferization::runOneShotModuleBufferize(module, options, state)))
    return failure();

  // Loops carry buffers that never change, and in-place updates of slices leave
  // copies of a view to an equal view.
  RewritePatternSet patterns(context);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  scf::IfOp::getCanonicalizationPatterns(patterns, context);
  simplify(module, std::move(patterns));
  module.walk([](memref::CopyOp copy) {
    Operation *from = copy.getSource().getDefiningOp<memref::SubViewOp>();
    Operation *to = copy.getTarget().getDefiningOp<memref::SubViewOp>();
    if (copy.getSource() == copy.getTarget() ||
        (from && to &&
         OperationEquivalence::isEquivalentTo(
             from, to, OperationEquivalence::exactValueMatch, nullptr,
             OperationEquivalence::IgnoreLocations)))
      copy.erase();
  });
  return success();
}
