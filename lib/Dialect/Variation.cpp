//===- Variation.cpp - What a value of a body varies with -----------------===//

#include "Dialect/Variation.h"

using namespace mlir;
using namespace mlir::fuse;

Variation fuse::getVariation(RowwiseOp op, OpOperand &operand) {
  SmallVector<int64_t> sizes = op.getStaticLoopSizes();
  Variation variation = Variation::Uniform;
  for (AffineExpr index : op.getIndexingMap(operand).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (!loop || sizes[loop.getPosition()] == 1)
      continue;
    bool isOuter = loop.getPosition() < op.getNumOuterLoops();
    variation =
        variation | (isOuter ? Variation::PerRow : Variation::PerColumn);
  }
  return variation;
}

VariationAnalysis::VariationAnalysis(RowwiseOp op) {
  for (auto [input, argument] :
       llvm::zip(op.getInputsMutable(), op.getBody()->getArguments()))
    variations[argument] = getVariation(op, input);

  for (Operation &nested : op.getBody()->without_terminator()) {
    Variation joined = Variation::Uniform;
    bool isSummed = isa<ColumnSumOp>(nested);
    for (Value operand : nested.getOperands()) {
      joined = joined | get(operand);
      isSummed |= followsColumnSum(operand);
    }
    auto keepOnly = [&](Variation direction) {
      return covers(joined, direction) ? direction : Variation::Uniform;
    };
    for (Value result : nested.getResults()) {
      variations[result] = joined;
      if (isSummed)
        summed.insert(result);
    }
    if (isa<RowReduceOp, RmsNormOp>(nested))
      variations[nested.getResults().back()] = keepOnly(Variation::PerRow);
    else if (isa<ColumnSumOp>(nested))
      variations[nested.getResult(0)] = keepOnly(Variation::PerColumn);
  }
}
