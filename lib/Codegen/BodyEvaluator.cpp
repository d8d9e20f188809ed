//===- BodyEvaluator.cpp - The scalar body, on vectors --------------------===//

#include "Codegen/BodyEvaluator.h"

#include "Codegen/Vectors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::fuse;

void PieceValues::keepOnlyWhatIsDear() {
  auto isDear = [](Value source) {
    Operation *op = source.getDefiningOp();
    return !op || source.getType().isF16() || source.getType().isBF16() ||
           isa<arith::DivFOp>(op) ||
           (isa<math::MathDialect>(op->getDialect()) &&
            !isa<math::FmaOp, math::AbsFOp>(op));
  };
  for (auto entry = values.begin(); entry != values.end(); ++entry) {
    if (isDear(entry->first))
      kept.insert(entry->first);
    else
      values.erase(entry);
  }
}

/// The multiplication that gives `value`, if it may contract into its user.
/// One with a second user may not: the two would see different roundings, and
/// `x * s - max(x * s)` would not be 0 at the maximum.
static arith::MulFOp getContractible(Value value, Block *body) {
  auto product = value.getDefiningOp<arith::MulFOp>();
  bool contracts = product && product->getBlock() == body &&
                   value.getType().isF32() && value.hasOneUse();
  return contracts ? product : nullptr;
}

static Value tryContract(ImplicitLocOpBuilder &b, Operation *op,
                         function_ref<Value(Value)> get) {
  if (!isa<arith::AddFOp, arith::SubFOp>(op))
    return nullptr;
  for (unsigned side : {0, 1}) {
    arith::MulFOp product =
        getContractible(op->getOperand(side), op->getBlock());
    if (!product)
      continue;
    Value terms[] = {get(product.getLhs()), get(op->getOperand(1 - side))};
    if (isa<arith::SubFOp>(op))
      terms[1 - side] = arith::NegFOp::create(b, terms[1 - side]);
    return math::FmaOp::create(b, terms[0], get(product.getRhs()), terms[1]);
  }
  return nullptr;
}

/// Autograd writes small powers, which cost a library call otherwise.
static Value tryMultiplyOut(ImplicitLocOpBuilder &b, Operation *op,
                            function_ref<Value(Value)> get) {
  Attribute exponent;
  if (!isa<math::PowFOp, math::FPowIOp>(op) ||
      !matchPattern(op->getOperand(1), m_Constant(&exponent)))
    return nullptr;
  auto whole = dyn_cast<IntegerAttr>(exponent);
  double power = whole ? whole.getValue().signedRoundToDouble()
                       : cast<FloatAttr>(exponent).getValueAsDouble();
  // A cube rounds twice, which only a wide type can afford.
  bool isWide = op->getResult(0).getType().getIntOrFloatBitWidth() >= 32;
  if (power != 1 && power != 2 && (power != 3 || !isWide))
    return nullptr;
  Value base = get(op->getOperand(0));
  Value result = base;
  for (int factors = 1; factors < power; ++factors)
    result = arith::MulFOp::create(b, result, base);
  return result;
}

BodyEvaluator::BodyEvaluator(KernelFrame &frame, const DenseSet<Value> &varying,
                             Condition isRowLive)
    : frame(frame), b(frame.b), varying(varying), isRowLive(isRowLive) {
  for (auto [index, value] : llvm::enumerate(getCaptures(frame.problem.op)))
    scalars[value] = frame.getArgument(
        {KernelArgument::Capture, unsigned(index)}, value.getType());
}

Value BodyEvaluator::getScalar(Value source) {
  if (Value value = scalars.lookup(source))
    return value;
  assert(matchPattern(source, m_Constant()) && "scalar used before its pass");
  return b.clone(*source.getDefiningOp())->getResult(0);
}

SmallVector<Value> BodyEvaluator::emit(Operation *op, int64_t width,
                                       const Condition &isLive,
                                       function_ref<Value(Value)> get) {
  if (Value contracted = tryContract(b, op, get))
    return {contracted};
  if (Value power = tryMultiplyOut(b, op, get))
    return {power};

  SmallVector<Value> operands = llvm::map_to_vector(op->getOperands(), get);
  // Lanes past the end hold zeros, and must not trap.
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op)) {
    Value one =
        arith::ConstantOp::create(b, b.getOneAttr(operands[1].getType()));
    operands[1] = isLive.select(operands[1], one);
  }
  Operation *clone = b.clone(*op);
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
  if (!varying.contains(source))
    return splat(b, getScalar(source), piece.piece.width);
  if (piece.kept.erase(source))
    piece.values[source] = hideOrigin(b, piece.values[source]);
  if (Value value = piece.values.lookup(source))
    return value;

  Operation *op = source.getDefiningOp();
  assert(op && "input used before it is loaded");
  SmallVector<Value> results =
      emit(op, piece.piece.width, isRowLive & piece.piece.isInRow,
           [&](Value operand) { return evaluate(operand, piece); });
  for (auto [result, value] : llvm::zip(op->getResults(), results))
    piece.values[result] = value;
  return piece.values[source];
}

SmallVector<Value, 2> BodyEvaluator::evaluateAddend(Value source,
                                                    PieceValues &piece) {
  Block *body = &frame.problem.op->getRegion(0).front();
  if (arith::MulFOp product = getContractible(source, body))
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
