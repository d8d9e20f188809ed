//===- BuildBody.cpp - The body of a fuse.rowwise -------------------------===//
//
// Equal expressions become one value, which is what lets a matcher see that
// two casts of x are the same x. Nothing here changes a bit of any result.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Grouping/BuildKernel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

#include <map>

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::grouping;

namespace {
class BodyBuilder {
public:
  BodyBuilder(RowwiseOp op, const Trace &trace,
              function_ref<Value(Value)> capture)
      : builder(OpBuilder::atBlockEnd(op.getBody())), op(op), trace(trace),
        capture(capture), values(trace.elements.size()) {}

  Origins build();

private:
  Value getConstant(Attribute attribute, Location loc);
  /// Gives the value of `created`, which it erases if that is already known.
  Value unique(Operation *created);
  Value apply(Operation *prototype, ValueRange operands);
  Value apply(const Step &step, ArrayRef<Value> earlier);
  Value evaluate(const Formula &formula, ArrayRef<unsigned> reads,
                 Location loc);
  Value reduce(const Element &element, Location loc);

  OpBuilder builder;
  RowwiseOp op;
  const Trace &trace;
  function_ref<Value(Value)> capture;
  std::vector<Value> values;
  std::map<SmallVector<const void *>, Value> expressions;
  DenseMap<Attribute, Value> constants;
  Origins origins;
};
} // namespace

Value BodyBuilder::getConstant(Attribute attribute, Location loc) {
  Value &constant = constants[attribute];
  if (!constant)
    constant =
        arith::ConstantOp::create(builder, loc, cast<TypedAttr>(attribute));
  return constant;
}

Value BodyBuilder::unique(Operation *created) {
  SmallVector<const void *> key;
  for (Value operand : created->getOperands())
    key.push_back(operand.getAsOpaquePointer());
  if (created->hasTrait<OpTrait::IsCommutative>())
    llvm::sort(key);
  key.append({created->getName().getAsOpaquePointer(),
              created->getAttrDictionary().getAsOpaquePointer(),
              created->getResult(0).getType().getAsOpaquePointer()});
  auto [entry, isNew] = expressions.try_emplace(key, created->getResult(0));
  if (!isNew)
    created->erase();
  return entry->second;
}

/// Whether `combiner` gives `value` itself when its other operand is `other`.
/// Flax's RMSNorm subtracts a mean of +0, which changes nothing, not even -0.
/// Adding +0 changes -0, but no sum that started from +0 is -0.
static bool isIdentity(Operation *combiner, Value value, Value other,
                       bool isOtherSecond) {
  APFloat constant(0.0);
  if (!matchPattern(other, m_ConstantFloat(&constant)))
    return false;
  if (isa<arith::SubFOp>(combiner))
    return isOtherSecond && constant.isPosZero();
  bool isSum = value.getDefiningOp() &&
               TypeSwitch<Operation *, bool>(value.getDefiningOp())
                   .Case<RowReduceOp, TensorReduceOp>([](auto op) {
                     return op.getKind() == ReductionKind::Add;
                   })
                   .Default(llvm::IsaPred<ColumnSumOp>);
  if (isa<arith::AddFOp>(combiner))
    return constant.isNegZero() || (constant.isZero() && isSum);
  return (isa<arith::MaximumFOp>(combiner) && constant.isNegInfinity()) ||
         (isa<arith::MinimumFOp>(combiner) && constant.isPosInfinity());
}

Value BodyBuilder::apply(Operation *prototype, ValueRange operands) {
  if (operands.size() == 2)
    for (unsigned i : {0, 1})
      if (isIdentity(prototype, operands[i], operands[1 - i], i == 0))
        return operands[i];

  Operation *created = builder.insert(Operation::create(
      prototype->getLoc(), prototype->getName(),
      getElementTypeOrSelf(prototype->getResult(0)), operands,
      prototype->getRawDictionaryAttrs(), prototype->getPropertiesStorage(),
      /*successors=*/{}, /*numRegions=*/0));

  // Only `arith` is folded, since the host's `math` may round differently. The
  // folder of a cast to fp4 does not saturate.
  SmallVector<Attribute> known(operands.size());
  SmallVector<OpFoldResult> folded;
  if (isa<arith::ArithDialect>(created->getDialect()) &&
      !isa<Float4E2M1FNType>(created->getResult(0).getType()) &&
      llvm::all_of_zip(operands, known,
                       [](Value operand, Attribute &constant) {
                         return matchPattern(operand, m_Constant(&constant));
                       }) &&
      succeeded(created->fold(known, folded)) && !folded.empty())
    if (auto constant = dyn_cast<Attribute>(folded.front());
        isa_and_present<IntegerAttr, FloatAttr>(constant)) {
      created->erase();
      return getConstant(constant, prototype->getLoc());
    }
  return unique(created);
}

Value BodyBuilder::apply(const Step &step, ArrayRef<Value> earlier) {
  SmallVector<Value> operands = llvm::map_to_vector(
      step.operands, [&](unsigned i) { return earlier[i]; });
  Value value = apply(step.prototype, operands);
  if (!llvm::is_contained(operands, value))
    origins[value].push_back(&step);
  return value;
}

Value BodyBuilder::evaluate(const Formula &formula, ArrayRef<unsigned> reads,
                            Location loc) {
  SmallVector<Value> steps;
  for (const Step &step : formula.steps) {
    if (step.read && step.operands.empty())
      steps.push_back(values[reads[*step.read]]);
    else if (step.read)
      steps.push_back(unique(LookUpOp::create(
          builder, loc, values[reads[*step.read]], steps[step.operands[0]])));
    else if (step.prototype)
      steps.push_back(apply(step, steps));
    else if (auto constant = dyn_cast<Attribute>(step.scalar))
      steps.push_back(getConstant(constant, loc));
    else
      steps.push_back(capture(cast<Value>(step.scalar)));
  }
  return steps.back();
}

Value BodyBuilder::reduce(const Element &element, Location loc) {
  const Vertex &vertex = *element.vertex;
  ArrayRef<unsigned> reads = element.operands;
  SmallVector<Value> terms;
  while (terms.size() < element.numTerms) {
    terms.push_back(evaluate(vertex.formulas[0], reads, loc));
    reads = reads.drop_front(vertex.formulas[0].reads.size());
  }
  Value initial = evaluate(vertex.formulas[1], reads, loc);

  auto create = [&](Value term) {
    if (vertex.kind == Node::ColumnSum)
      return unique(ColumnSumOp::create(builder, loc, term));
    if (element.numReducedLoops < trace.row.size())
      return unique(
          BlockReduceOp::create(builder, loc, vertex.reduction, term));
    if (element.numReducedLoops > trace.row.size())
      return unique(
          TensorReduceOp::create(builder, loc, vertex.reduction, term));
    return unique(RowReduceOp::create(builder, loc, vertex.reduction, term));
  };
  // Truth values are reduced as 0 and 1. An empty row gives an infinity.
  auto createForTruths = [&](Value term) {
    Value number = create(unique(
        arith::UIToFPOp::create(builder, loc, builder.getF32Type(), term)));
    return unique(
        arith::CmpFOp::create(builder, loc, arith::CmpFPredicate::OGT, number,
                              getConstant(builder.getF32FloatAttr(0), loc)));
  };
  Type type = initial.getType();
  bool startsAtZero = matchPattern(initial, m_AnyZeroFloat());
  if (vertex.reduction != ReductionKind::Add ||
      type.getIntOrFloatBitWidth() >= 32 ||
      (startsAtZero && terms.size() == 1 && !vertex.isContraction)) {
    Value term = terms.front();
    for (Value other : llvm::drop_begin(terms))
      term = apply(vertex.combiner, {term, other});
    Value reduced = type.isInteger(1) ? createForTruths(term) : create(term);
    return apply(vertex.combiner, {reduced, initial});
  }

  // The parts and the initial value are terms of the sum, which is rounded only
  // at its end.
  auto widen = [&](Value narrow) {
    return unique(
        arith::ExtFOp::create(builder, loc, builder.getF32Type(), narrow));
  };
  auto add = [&](Value sum, Value wide) {
    return sum ? unique(arith::AddFOp::create(builder, loc, sum, wide)) : wide;
  };
  Value sum;
  for (Value term : terms) {
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!vertex.isContraction || !product) {
      sum = add(sum, widen(term));
      continue;
    }
    Value lhs = widen(product.getLhs()), rhs = widen(product.getRhs());
    sum = add(sum, unique(arith::MulFOp::create(builder, loc, lhs, rhs)));
  }
  sum = create(sum);
  return unique(arith::TruncFOp::create(
      builder, loc, type, startsAtZero ? sum : add(sum, widen(initial))));
}

Origins BodyBuilder::build() {
  for (auto [id, argument] :
       llvm::zip(trace.loads, op.getBody()->getArguments()))
    values[id] = argument;
  for (unsigned id : llvm::reverse(trace.computed)) {
    const Element &element = trace.elements[id];
    Location loc = element.vertex->getOp()->getLoc();
    values[id] =
        element.vertex->isReduction()
            ? reduce(element, loc)
            : evaluate(element.getFormulas()[0], element.operands, loc);
  }

  SmallVector<Value> yielded;
  for (const Output &output : trace.outputs)
    for (unsigned id : output.elements)
      yielded.push_back(values[id]);
  Operation *yield = YieldOp::create(builder, op.getLoc(), yielded);

  for (Operation &nested :
       llvm::make_early_inc_range(llvm::reverse(*op.getBody())))
    if (&nested != yield && nested.use_empty()) {
      origins.erase(nested.getResult(0));
      nested.erase();
    }
  return std::move(origins);
}

Origins grouping::buildBody(RowwiseOp op, const Trace &trace,
                            function_ref<Value(Value)> capture) {
  return BodyBuilder(op, trace, capture).build();
}
