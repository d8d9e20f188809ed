//===- BodyEvaluator.cpp - The scalar body, on vectors --------------------===//

#include "Codegen/Common/BodyEvaluator.h"

#include "Codegen/Common/Vectors.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::fuse;

bool fuse::takesManyInstructions(Operation *op) {
  return isa<arith::DivFOp>(op) || (isa<math::MathDialect>(op->getDialect()) &&
                                    !isa<math::FmaOp, math::AbsFOp>(op));
}

void PieceValues::keepOnlyExpensiveValues() {
  auto isExpensive = [](Value source) {
    Operation *op = source.getDefiningOp();
    return !op || source.getType().isF16() || source.getType().isBF16() ||
           isa<BlockReduceOp, LookUpOp>(op) || takesManyInstructions(op);
  };
  for (auto entry = values.begin(); entry != values.end(); ++entry) {
    if (isExpensive(entry->first))
      kept.insert(entry->first);
    else
      values.erase(entry);
  }
}

/// The multiplication that gives `value`, if it is to be contracted.
static arith::MulFOp getContracted(Value value, Block *body) {
  auto product = value.getDefiningOp<arith::MulFOp>();
  bool isChosen = product && product->getBlock() == body &&
                  value.getType().isF32() &&
                  product.getFastmath() == arith::FastMathFlags::contract;
  return isChosen ? product : nullptr;
}

static Value tryContract(ImplicitLocOpBuilder &b, Operation *op,
                         function_ref<Value(Value)> get) {
  if (!isa<arith::AddFOp, arith::SubFOp>(op))
    return nullptr;
  for (unsigned side : {0, 1}) {
    arith::MulFOp product = getContracted(op->getOperand(side), op->getBlock());
    if (!product)
      continue;
    Value terms[] = {get(product.getLhs()), get(op->getOperand(1 - side))};
    if (isa<arith::SubFOp>(op))
      terms[1 - side] = arith::NegFOp::create(b, terms[1 - side]);
    return math::FmaOp::create(b, terms[0], get(product.getRhs()), terms[1]);
  }
  return nullptr;
}

Value BodyEvaluator::getScalar(Value source) {
  if (Value value = scalars.lookup(source))
    return value;
  assert(matchPattern(source, m_Constant()) && "scalar used before its sweep");
  return b.clone(*source.getDefiningOp())->getResult(0);
}

SmallVector<Value> BodyEvaluator::emit(Operation *op, int64_t width,
                                       const Condition &isLive,
                                       function_ref<Value(Value)> get) {
  if (Value contracted = tryContract(b, op, get))
    return {contracted};

  SmallVector<Value> operands = llvm::map_to_vector(op->getOperands(), get);
  // Lanes past the end hold zeros, and must not trap.
  if (!isLive.isAlways() &&
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op)) {
    Value one =
        arith::ConstantOp::create(b, b.getOneAttr(operands[1].getType()));
    operands[1] = isLive.select(operands[1], one);
  }
  IRMapping nested;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    nested.map(use->get(), get(use->get()));
  });
  Operation *clone = b.clone(*op, nested);
  clone->setOperands(operands);
  for (Value result : clone->getResults())
    result.setType(withWidth(result.getType(), width));
  return clone->getResults();
}

void BodyEvaluator::evaluateScalars(ArrayRef<Operation *> ops) {
  for (Operation *op : ops) {
    SmallVector<Value> results = emit(
        op, 1, isRowLive, [&](Value operand) { return getScalar(operand); });
    for (auto [source, value] : llvm::zip(op->getResults(), results))
      scalars[source] = value;
  }
}

Value BodyEvaluator::evaluate(Value source, PieceValues &piece) {
  return evaluate(source, piece, piece.piece.width);
}

Value BodyEvaluator::evaluate(Value source, PieceValues &piece, int64_t width) {
  if (!varying.contains(source))
    return splat(b, getScalar(source), width);
  if (width > 1 && perPiece.contains(source))
    return splat(b, evaluate(source, piece, 1), width);
  if (piece.kept.erase(source))
    piece.values[source] = hideOrigin(b, piece.values[source]);
  if (Value value = piece.values.lookup(source))
    return value;

  Operation *op = source.getDefiningOp();
  assert(op && "input used before it is loaded");
  SmallVector<Value> results =
      emit(op, width, isRowLive & piece.piece.isInRow,
           [&](Value operand) { return evaluate(operand, piece, width); });
  for (auto [result, value] : llvm::zip(op->getResults(), results))
    piece.values[result] = value;
  return piece.values[source];
}

SmallVector<Value, 2> BodyEvaluator::evaluateAddend(Value source,
                                                    PieceValues &piece) {
  if (arith::MulFOp product = getContracted(source, body))
    return {evaluate(product.getLhs(), piece),
            evaluate(product.getRhs(), piece)};
  return {
      widen(b, evaluate(source, piece), getAccumulatorType(source.getType()))};
}

Value fuse::addAddend(ImplicitLocOpBuilder &b, Value sum,
                      ArrayRef<Value> addend) {
  if (addend.size() == 2)
    return math::FmaOp::create(b, addend[0], addend[1], sum);
  return arith::AddFOp::create(b, sum, addend[0]);
}
