//===- Verifier.cpp - The constraints of fuse.rowwise ---------------------===//

#include "Dialect/Variation.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::fuse;

static InFlightDiagnostic emitOperandError(RowwiseOp op, OpOperand &operand) {
  return op.emitOpError("operand ") << operand.getOperandNumber() << " ";
}

//===----------------------------------------------------------------------===//
// Operands and maps
//===----------------------------------------------------------------------===//

static LogicalResult verifyType(RowwiseOp op, OpOperand &operand) {
  Type type = operand.get().getType();
  auto memref = dyn_cast<MemRefType>(type);
  if (!isa<RankedTensorType>(type) && !(memref && memref.isStrided()))
    return emitOperandError(op, operand)
           << "is " << type << ", but must be a ranked tensor or a strided "
           << "memref";
  Type first = op->getOperand(0).getType();
  if (isa<MemRefType>(type) != isa<MemRefType>(first))
    return emitOperandError(op, operand)
           << "is " << type << ", but operand 0 is " << first
           << "; tensors and memrefs do not mix";
  if (!getElementTypeOrSelf(type).isIntOrIndexOrFloat())
    return emitOperandError(op, operand)
           << "holds " << getElementTypeOrSelf(type)
           << ", but must hold integers or floats";
  return success();
}

static LogicalResult verifyMap(RowwiseOp op, OpOperand &operand) {
  AffineMap map = op.getIndexingMap(operand);
  auto type = cast<ShapedType>(operand.get().getType());
  if (map.getNumDims() != op.getNumLoops())
    return emitOperandError(op, operand)
           << "has a map of " << map.getNumDims()
           << " loops, but the first map has " << op.getNumLoops();
  if (map.getNumResults() != type.getRank())
    return emitOperandError(op, operand)
           << "has rank " << type.getRank() << ", but its map has "
           << map.getNumResults() << " results";
  if (map.getNumSymbols() > (op.isDpsInit(&operand) ? 1U : 0U))
    return emitOperandError(op, operand)
           << "has a map of " << map.getNumSymbols()
           << " symbols, but an output may have one and an input none";

  llvm::SmallDenseSet<AffineExpr> seen;
  for (auto [dim, index] : llvm::enumerate(map.getResults())) {
    int64_t size = type.getDimSize(dim);
    if (index == 0) {
      if (size != 1)
        return emitOperandError(op, operand)
               << "has dimension " << dim
               << " indexed by 0, but its static size is not 1";
      continue;
    }
    if (!isa<AffineDimExpr, AffineSymbolExpr>(index) ||
        !seen.insert(index).second)
      return emitOperandError(op, operand)
             << "has the map " << AffineMapAttr::get(map)
             << ", which is not a projected permutation";
    if (isa<AffineSymbolExpr>(index) && size < 1)
      return emitOperandError(op, operand)
             << "has its parts in dimension " << dim
             << ", which must have a static size of at least 1";
  }
  return success();
}

static LogicalResult verifyLoopSizes(RowwiseOp op) {
  SmallVector<std::optional<int64_t>> sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    for (auto [index, size] :
         llvm::zip(op.getIndexingMap(operand).getResults(),
                   cast<ShapedType>(operand.get().getType()).getShape())) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      if (!loop)
        continue;
      std::optional<int64_t> &known = sizes[loop.getPosition()];
      if (!known || ShapedType::isDynamic(*known))
        known = size;
      else if (ShapedType::isStatic(size) && size != *known)
        return emitOperandError(op, operand)
               << "has size " << size << " along loop " << loop.getPosition()
               << ", but an earlier operand has " << *known;
    }
  }
  for (auto [loop, size] : llvm::enumerate(sizes))
    if (!size)
      return op.emitOpError("loop ")
             << loop << " indexes no operand, so its size is unknown";
  return success();
}

/// An output holds all of the loops outside the row or none, and likewise of
/// those inside, and leaves out at most one of the two sets.
static LogicalResult verifyOutputLoops(RowwiseOp op, OpOperand &output) {
  bool holds[2] = {false, false}, lacks[2] = {false, false};
  AffineMap map = op.getIndexingMap(output);
  for (auto [loop, size] : llvm::enumerate(op.getStaticLoopSizes()))
    if (size != 1)
      (map.isFunctionOfDim(loop) ? holds
                                 : lacks)[loop >= op.getNumOuterLoops()] = true;
  if ((lacks[0] && (holds[0] || lacks[1])) || (lacks[1] && holds[1]))
    return emitOperandError(op, output)
           << "has the map " << AffineMapAttr::get(map)
           << ", but an output is indexed by all loops, by those outside the "
              "row, or by those inside it";
  return success();
}

LogicalResult RowwiseOp::verify() {
  if (getOutputs().empty())
    return emitOpError("has no output");
  if (getIndexingMaps().size() != getNumOperands())
    return emitOpError("has ") << getIndexingMaps().size() << " maps for "
                               << getNumOperands() << " operands";
  if (getRowRank() > getNumLoops())
    return emitOpError("has a row_rank of ")
           << getRowRankAttr().getInt() << ", but must have one from 0 to "
           << getNumLoops() << ", the number of loops";
  for (OpOperand &operand : (*this)->getOpOperands())
    if (failed(verifyType(*this, operand)) || failed(verifyMap(*this, operand)))
      return failure();
  if (failed(verifyLoopSizes(*this)))
    return failure();
  for (OpOperand &output : getOutputsMutable())
    if (failed(verifyOutputLoops(*this, output)))
      return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// The body
//===----------------------------------------------------------------------===//

static StringRef describe(Variation variation) {
  static constexpr StringLiteral names[] = {"uniform", "per row", "per column",
                                            "per element"};
  return names[unsigned(variation)];
}

static LogicalResult verifyArguments(RowwiseOp op) {
  Block *body = op.getBody();
  if (body->getNumArguments() != op.getInputs().size())
    return op.emitOpError("has ")
           << op.getInputs().size() << " inputs, but its body has "
           << body->getNumArguments() << " arguments";
  for (auto [input, type] :
       llvm::zip(op.getInputsMutable(), body->getArgumentTypes()))
    if (getElementTypeOrSelf(input.get()) != type)
      return emitOperandError(op, input)
             << "holds " << getElementTypeOrSelf(input.get())
             << ", but its argument of the body is " << type;
  return success();
}

static LogicalResult verifyBodyOp(Operation &op,
                                  const VariationAnalysis &variations) {
  if (!isa_and_present<arith::ArithDialect, math::MathDialect, FuseDialect>(
          op.getDialect()) ||
      isa<RowwiseOp>(op))
    return op.emitOpError("is in a 'fuse.rowwise', whose body may hold only "
                          "scalar arith, math and fuse ops");
  for (TypeRange types :
       {TypeRange(op.getOperands()), TypeRange(op.getResults())})
    for (Type type : types)
      if (!type.isIntOrIndexOrFloat())
        return op.emitOpError("works on ")
               << type << ", but the body of a 'fuse.rowwise' is scalar";

  if (auto norm = dyn_cast<RmsNormOp>(op)) {
    Variation epsilon = variations.get(norm.getEpsilon());
    if (!covers(Variation::PerRow, epsilon))
      return op.emitOpError("has an epsilon that is ")
             << describe(epsilon) << ", but must be uniform or per row";
  }

  if (llvm::none_of(op.getOperands(), [&](Value operand) {
        return variations.followsColumnSum(operand);
      }))
    return success();
  if (isa<RowReduceOp, ColumnSumOp, RmsNormOp>(op))
    return op.emitOpError("reduces what depends on a 'fuse.column_sum'");
  for (Value operand : op.getOperands())
    if (!covers(Variation::PerColumn, variations.get(operand)))
      return op.emitOpError("combines a 'fuse.column_sum' with a value that "
                            "is ")
             << describe(variations.get(operand));
  return success();
}

static LogicalResult verifyYield(RowwiseOp op, YieldOp yield,
                                 const VariationAnalysis &variations) {
  uint64_t numParts = 0;
  for (OpOperand &output : op.getOutputsMutable()) {
    std::optional<unsigned> dim = op.getPartsDim(output);
    auto type = cast<ShapedType>(output.get().getType());
    numParts = llvm::SaturatingAdd<uint64_t>(numParts,
                                             dim ? type.getDimSize(*dim) : 1);
  }
  if (yield.getNumOperands() != numParts)
    return yield.emitOpError("has ")
           << yield.getNumOperands() << " values, but the outputs have "
           << numParts << " parts";

  for (auto [index, output] : llvm::enumerate(op.getOutputsMutable())) {
    Type type = getElementTypeOrSelf(output.get());
    Variation stored = getVariation(op, output);
    for (Value value : op.getYieldedValues(output)) {
      if (value.getType() != type)
        return yield.emitOpError("gives ") << value.getType() << " to output "
                                           << index << ", which holds " << type;
      if (!covers(stored, variations.get(value)))
        return yield.emitOpError("gives a value that is ")
               << describe(variations.get(value)) << " to output " << index
               << ", which is " << describe(stored);
      if (variations.followsColumnSum(value) &&
          covers(stored, Variation::PerRow))
        return yield.emitOpError("gives a 'fuse.column_sum' to output ")
               << index << ", which is " << describe(stored)
               << " but must be per column";
    }
  }
  return success();
}

LogicalResult RowwiseOp::verifyRegions() {
  if (failed(verifyArguments(*this)))
    return failure();
  if (getBody()->empty() || !isa<YieldOp>(getBody()->back()))
    return emitOpError("has a body that does not end in 'fuse.yield'");

  VariationAnalysis variations(*this);
  for (Operation &op : getBody()->without_terminator())
    if (failed(verifyBodyOp(op, variations)))
      return failure();
  return verifyYield(*this, cast<YieldOp>(getBody()->back()), variations);
}
