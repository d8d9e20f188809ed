//===- FoldShapes.cpp - Shape arithmetic as scalars -----------------------===//
//
// A size that is read from an intermediate would keep it in memory, and one
// that is computed in a tensor hides which sizes are equal:
//
//   %shape = linalg.generic ... -> tensor<2xi32>     // [%rows, 512]
//   %n = tensor.extract %shape[0]                    ->  %rows
//   %m = tensor.dim %product, 0                      ->  tensor.dim %x, 0
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/Node.h"
#include "Transforms/Grouping/Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

namespace {
class ShapeFolder : OpBuilder::Listener {
public:
  explicit ShapeFolder(MLIRContext *context) : builder(context, this) {}

  void run(Block &block);

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint) override {
    maybeDead.push_back(op);
  }

  /// Each of these gives null where it cannot tell the value.
  Value fold(Operation *op);
  Value simplify(Operation *op);
  Value getElement(Value tensor, int64_t index);
  Value createElement(Operation *op, int64_t index);
  Value runBody(linalg::LinalgOp op, int64_t index);
  Value runBlock(Block &block, int64_t index, IRMapping &mapping);

  Value getDim(Location loc, Value tensor, int64_t dim);
  Value createScalar(Operation *op, ValueRange operands);

  OpBuilder builder;
  DenseMap<std::pair<Value, int64_t>, Value> dims, elements;
  /// Values that have taken the place of others, whose users may now fold.
  DenseSet<Value> substitutes;
  SmallVector<Operation *> maybeDead;
  unsigned depth = 0;
};
} // namespace

/// The index of an element of a tensor of rank 0 or 1.
static std::optional<int64_t> getFlatIndex(ValueRange indices) {
  if (indices.size() > 1)
    return std::nullopt;
  return indices.empty() ? 0 : getConstantIntValue(indices.front());
}

Value ShapeFolder::getDim(Location loc, Value tensor, int64_t dim) {
  if (Value known = dims.lookup({tensor, dim}))
    return known;
  Value size = getValueOrCreateConstantIndexOp(
      builder, loc, createResolvedDim(builder, loc, tensor, dim));
  if (auto dimOp = size.getDefiningOp<tensor::DimOp>())
    if (std::optional<int64_t> index = dimOp.getConstantIndex())
      size = dims.try_emplace({dimOp.getSource(), *index}, size).first->second;
  return dims[{tensor, dim}] = size;
}

Value ShapeFolder::simplify(Operation *op) {
  // A size that does not survive the frontend's i32 has no meaning there.
  if (auto outer = dyn_cast<arith::IndexCastOp>(op))
    if (auto inner = outer.getIn().getDefiningOp<arith::IndexCastOp>();
        inner && inner.getIn().getDefiningOp<tensor::DimOp>() &&
        inner.getType().getIntOrFloatBitWidth() >= 32)
      return inner.getIn();
  SmallVector<Value> results;
  if (failed(builder.tryFold(op, results)) || results.empty())
    return nullptr;
  return results.front();
}

Value ShapeFolder::createScalar(Operation *op, ValueRange operands) {
  if (findObstacle(op) &&
      !isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return nullptr;
  Operation *scalar =
      builder.create(op->getLoc(), op->getName().getIdentifier(), operands,
                     getElementTypeOrSelf(op->getResult(0)),
                     op->getAttrDictionary().getValue());
  Value simpler = simplify(scalar);
  return simpler ? simpler : scalar->getResult(0);
}

Value ShapeFolder::runBlock(Block &block, int64_t index, IRMapping &mapping) {
  auto lookup = [&](Value value) { return mapping.lookupOrDefault(value); };
  for (Operation &op : block.without_terminator()) {
    SmallVector<Value> operands = llvm::map_to_vector(op.getOperands(), lookup);
    if (op.getNumResults() != 1 || llvm::is_contained(operands, Value()))
      return nullptr;
    Value result;
    if (isa<linalg::IndexOp>(op)) {
      result = arith::ConstantIndexOp::create(builder, op.getLoc(), index);
    } else if (isa<arith::ConstantOp>(op)) {
      result = builder.clone(op)->getResult(0);
    } else if (isa<tensor::DimOp>(op)) {
      auto type = dyn_cast<RankedTensorType>(operands[0].getType());
      if (type && type.getRank() == 1)
        result = getDim(op.getLoc(), operands[0], 0);
    } else if (isa<tensor::ExtractOp>(op)) {
      if (auto flat = getFlatIndex(ArrayRef(operands).drop_front()))
        result = getElement(operands[0], *flat);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      if (std::optional<int64_t> condition = getConstantIntValue(operands[0]))
        result =
            runBlock(*(*condition ? branch.thenBlock() : branch.elseBlock()),
                     index, mapping);
    } else if (!isa<ShapedType>(op.getResult(0).getType())) {
      result = createScalar(&op, operands);
    }
    if (!result || isa<ShapedType>(result.getType()))
      return nullptr;
    mapping.map(op.getResult(0), result);
  }
  return lookup(block.getTerminator()->getOperand(0));
}

Value ShapeFolder::runBody(linalg::LinalgOp op, int64_t index) {
  if (op.getNumLoops() > 1 || op.getNumReductionLoops() != 0 ||
      !op.getIndexingMapsArray().back().isIdentity())
    return nullptr;
  IRMapping mapping;
  for (auto [operand, argument] : llvm::zip(op.getOpOperandsMatchingBBargs(),
                                            op.getBlock()->getArguments())) {
    if (argument.use_empty())
      continue;
    AffineMap map = op.getMatchingIndexingMap(operand);
    Value value = operand->get();
    if (isa<ShapedType>(value.getType()))
      value = map.isProjectedPermutation(/*allowZeroInResults=*/true)
                  ? getElement(value, map.isIdentity() ? index : 0)
                  : Value();
    if (!value)
      return nullptr;
    mapping.map(argument, value);
  }
  return runBlock(*op.getBlock(), index, mapping);
}

Value ShapeFolder::createElement(Operation *op, int64_t index) {
  DenseIntElementsAttr constant;
  if (isa<tensor::FromElementsOp>(op))
    return op->getOperand(index);
  if (matchPattern(op, m_Constant(&constant)))
    return arith::ConstantOp::create(builder, op->getLoc(),
                                     constant.getValues<IntegerAttr>()[index]);
  if (op->getName().getStringRef() == "shape.shape_of") {
    auto type = dyn_cast<RankedTensorType>(op->getOperand(0).getType());
    return type ? getDim(op->getLoc(), op->getOperand(0), index) : Value();
  }
  if (!isShapeArithmetic(op))
    return nullptr;

  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op))
    return getElement(op->getOperand(0), index);
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op))
    return op->getNumOperands() == 1 && slice.getSourceType().getRank() == 1
               ? getElement(slice.getSource(),
                            slice.getStaticOffset(0) +
                                index * slice.getStaticStride(0))
               : Value();
  if (isa<tensor::ConcatOp>(op))
    for (Value input : op->getOperands()) {
      int64_t length = cast<ShapedType>(input.getType()).getNumElements();
      if (index < length)
        return getElement(input, index);
      index -= length;
    }
  if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op))
    return runBody(linalgOp, index);

  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    operands.push_back(isa<ShapedType>(operand.getType())
                           ? getElement(operand, index)
                           : operand);
  return llvm::is_contained(operands, Value()) ? Value()
                                               : createScalar(op, operands);
}

Value ShapeFolder::getElement(Value tensor, int64_t index) {
  constexpr unsigned kMaxDepth = 64;
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || type.getRank() > 1 || !type.hasStaticShape() ||
      !type.getElementType().isSignlessIntOrIndex() || index < 0 ||
      index >= type.getNumElements() || !tensor.getDefiningOp() ||
      depth == kMaxDepth)
    return nullptr;
  if (auto known = elements.find({tensor, index}); known != elements.end())
    return known->second;
  ++depth;
  Value element = createElement(tensor.getDefiningOp(), index);
  --depth;
  return elements[{tensor, index}] = element;
}

Value ShapeFolder::fold(Operation *op) {
  if (auto dimOp = dyn_cast<tensor::DimOp>(op)) {
    auto type = dyn_cast<RankedTensorType>(dimOp.getSource().getType());
    std::optional<int64_t> dim = dimOp.getConstantIndex();
    if (!type || !dim || *dim < 0 || *dim >= type.getRank())
      return nullptr;
    std::pair key(Value(dimOp.getSource()), *dim);
    if (Value known = dims.lookup(key))
      return known;
    // The first op that asks what nothing else can answer stays.
    Value size = getDim(op->getLoc(), key.first, *dim);
    auto resolved = size.getDefiningOp<tensor::DimOp>();
    if (!resolved || resolved.getSource() != key.first)
      return size;
    dims[key] = dimOp;
    return nullptr;
  }
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    std::optional<int64_t> index = getFlatIndex(extract.getIndices());
    return index ? getElement(extract.getTensor(), *index) : Value();
  }
  if (isa_and_present<arith::ArithDialect>(op->getDialect()) &&
      op->getNumResults() == 1 && op->getResult(0).getType().isIntOrIndex() &&
      llvm::any_of(op->getOperands(), [&](Value operand) {
        return substitutes.contains(operand);
      }))
    return simplify(op);
  return nullptr;
}

void ShapeFolder::run(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    builder.setInsertionPoint(&op);
    if (Value value = fold(&op)) {
      op.getResult(0).replaceAllUsesWith(value);
      substitutes.insert(value);
      maybeDead.push_back(&op);
    }
  }
  eraseDeadOps(maybeDead, isShapeArithmetic);
}

void grouping::foldShapeArithmetic(Block &block) {
  ShapeFolder(block.getParentOp()->getContext()).run(block);
}
