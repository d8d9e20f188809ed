//===- RowLength.cpp - Matching a dynamic row length ----------------------===//

#include "Transforms/Idioms/Matchers.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::fuse;

/// Skips casts between integers that are wide enough for any size.
static Value skipIntegerCasts(Value value) {
  while (
      isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
                      arith::ExtUIOp, arith::TruncIOp>(value.getDefiningOp()) &&
      (value.getType().isIndex() ||
       value.getType().getIntOrFloatBitWidth() >= 32))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static Value skipTensorCasts(Value value) {
  while (auto cast = value.getDefiningOp<tensor::CastOp>())
    value = cast.getSource();
  return value;
}

/// Whether `size` is known to be dimension `dim` of `tensor`.
static bool isSizeOf(Value size, Value tensor, unsigned dim) {
  tensor = skipTensorCasts(tensor);
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    if (empty.getType().isDynamicDim(dim) &&
        skipIntegerCasts(empty.getDynamicSize(dim)) == size)
      return true;
  auto dimOp = size.getDefiningOp<tensor::DimOp>();
  return dimOp && skipTensorCasts(dimOp.getSource()) == tensor &&
         dimOp.getConstantIndex() == dim;
}

static bool isSizeOfLoop(RowwiseOp op, Value size, unsigned loop) {
  AffineExpr index = getAffineDimExpr(loop, op.getContext());
  return llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
    std::optional<unsigned> dim =
        op.getIndexingMap(operand).getResultPosition(index);
    return dim && isSizeOf(size, operand.get(), *dim);
  });
}

std::optional<double> fuse::matchDynamicRowLength(RowwiseOp op, Value value) {
  Operation *conversion = value.getDefiningOp();
  if (!isa_and_present<arith::SIToFPOp, arith::UIToFPOp>(conversion))
    return std::nullopt;

  SmallVector<unsigned> missing;
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopSizes()))
    if (loop >= op.getNumOuterLoops() && ShapedType::isDynamic(size))
      missing.push_back(loop);

  // A length has one factor for each loop, and perhaps a leading 1.
  unsigned multiplies = op.getRowRank();
  double constant = 1;
  SmallVector<Value> factors{conversion->getOperand(0)};
  while (!factors.empty()) {
    Value factor = skipIntegerCasts(factors.pop_back_val());
    auto *loop = llvm::find_if(
        missing, [&](unsigned loop) { return isSizeOfLoop(op, factor, loop); });
    if (loop != missing.end())
      missing.erase(loop);
    else if (std::optional<int64_t> size = getConstantIntValue(factor))
      constant *= double(*size);
    else if (auto product = factor.getDefiningOp<arith::MulIOp>();
             product && multiplies-- > 0)
      llvm::append_range(factors, product.getOperands());
    else
      return std::nullopt;
  }
  if (!missing.empty() || constant <= 0)
    return std::nullopt;
  return constant;
}
