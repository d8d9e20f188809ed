//===- RmsNorm.cpp - Matching RMSNorm -------------------------------------===//
//
//   squares  = a * x^2                  a and b are constants, or hold the
//   sum      = row_reduce add squares   reciprocal of a dynamic row length
//   radicand = b * sum + epsilon
//   root     = sqrt(radicand)           or its reciprocal
//   result   = x / root                 perhaps with a weight in between
//
//===----------------------------------------------------------------------===//

#include "Dialect/Variation.h"
#include "Transforms/Idioms/Matchers.h"
#include "Transforms/Idioms/Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;

using Variable = Polynomial::Variable;

namespace {

/// `constant * (the product of the row's dynamic sizes) ^ lengthPower`.
struct Scale {
  double constant = 1;
  int lengthPower = 0;
};

/// A dynamic row length that the ops near a value use.
struct Length {
  Length(RowwiseOp op, Value near) {
    for (Value operand : getNearbyOperands(near)) {
      if (std::optional<double> found = matchDynamicRowLength(op, operand);
          found && !getConstant(operand)) {
        value = operand;
        multiple = *found;
        return;
      }
    }
  }

  /// Multiplies `scale` by a term whose second variable is this length.
  void apply(const Polynomial::Term &term, Scale &scale) const {
    scale.constant *= term.coefficient * std::pow(multiple, term.powers[1]);
    scale.lengthPower += term.powers[1];
  }

  Value value;
  double multiple = 1;
};

} // namespace

/// 1 for a square root, -1 for a reciprocal one, and 0 for any other op.
static int getRootPower(Operation *op) {
  if (isa<math::SqrtOp, math::RsqrtOp>(op))
    return isa<math::SqrtOp>(op) ? 1 : -1;
  if (!isa<math::PowFOp>(op))
    return 0;
  double exponent = getConstant(op->getOperand(1)).value_or(0);
  return std::abs(exponent) == 0.5 ? int(2 * exponent) : 0;
}

static Value skipFloatCasts(Value value) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The term that `squares` is, if it is a multiple of the square of `x`.
static std::optional<Polynomial::Term> matchSquare(Value squares, Value x,
                                                   const Length &length) {
  std::optional<Polynomial> found = Polynomial::read(
      squares, {Variable::input(x), Variable::intermediate(length.value)});
  if (!found || found->getTerms().size() != 1 ||
      found->getTerms()[0].powers[0] != 2)
    return std::nullopt;
  return found->getTerms()[0];
}

/// The terms of `((a + b) + c)`, which is how the parts of a row are summed.
static SmallVector<Value> getAddends(Value value) {
  SmallVector<Value> addends;
  while (auto add = value.getDefiningOp<arith::AddFOp>()) {
    addends.insert(addends.begin(), add.getRhs());
    value = add.getLhs();
  }
  addends.insert(addends.begin(), value);
  return addends;
}

/// Whether `addends` are the squares of `x` and of other parts, all scaled
/// alike. If so, notes how.
static bool matchSumOfSquares(RowwiseOp op, ArrayRef<Value> addends, Value x,
                              Scale &scale, RmsNorm &norm) {
  Length length(op, addends.front());
  std::optional<Polynomial::Term> term =
      matchSquare(addends.front(), x, length);
  if (!term)
    return false;
  norm.parts = {{skipExactCasts(x), {}}};
  // Parts are computed alike, so each stands where `x` does.
  SmallVector<Value> first = getNearbyOperands(addends.front());
  size_t position = llvm::find(first, x) - first.begin();
  for (Value addend : addends.drop_front()) {
    SmallVector<Value> operands = getNearbyOperands(addend);
    if (position >= operands.size())
      return false;
    Value part = operands[position];
    std::optional<Polynomial::Term> other = matchSquare(addend, part, length);
    if (!other || other->coefficient != term->coefficient ||
        other->powers != term->powers)
      return false;
    norm.parts.push_back({skipExactCasts(part), {}});
  }
  length.apply(*term, scale);
  norm.squareScale = term->coefficient;
  norm.lengthPower = term->powers[1];
  norm.length = length.value;
  return true;
}

/// Reads `radicand` as a multiple of `sum`, plus `epsilon` or, where that is
/// null, plus a constant.
static bool matchRadicand(Value radicand, RowReduceOp sum, Value epsilon,
                          Scale &scale, RmsNorm &norm) {
  Length length(sum.getParentOp(), radicand);
  std::optional<Polynomial> found =
      Polynomial::read(radicand, {Variable::intermediate(sum),
                                  Variable::intermediate(length.value),
                                  Variable::input(epsilon)});
  if (!found)
    return false;
  double addend = found->getCoefficient({0, 0, epsilon ? 1 : 0});
  const auto *mean = llvm::find_if(found->getTerms(), [](const auto &term) {
    return term.powers[0] == 1 && term.powers[2] == 0;
  });
  if ((epsilon && addend != 1) || mean == found->getTerms().end() ||
      found->getTerms().size() != (addend == 0 ? 1U : 2U))
    return false;
  length.apply(*mean, scale);
  norm.epsilon = epsilon ? skipExactCasts(epsilon) : Value();
  norm.constantEpsilon = epsilon ? 0 : addend;
  return true;
}

static bool dependsOnReduction(Value value, RowwiseOp op) {
  llvm::SmallSetVector<Value, 8> values;
  values.insert(value);
  for (size_t i = 0; i < values.size(); ++i) {
    Operation *source = values[i].getDefiningOp();
    if (!source || source->getParentOp() != op)
      continue;
    if (source->hasTrait<Reduction>())
      return true;
    values.insert_range(source->getOperands());
  }
  return false;
}

/// Whether `x` is `y - mean(y)`.
static bool isCentered(Value x) {
  Operation *op = skipFloatCasts(x).getDefiningOp();
  if (!isa_and_present<arith::SubFOp, arith::AddFOp, math::FmaOp>(op))
    return false;
  for (Value term : op->getOperands()) {
    Value y = skipFloatCasts(term);
    for (Value operand : getNearbyOperands(op->getResult(0), y))
      if (auto sum = operand.getDefiningOp<RowReduceOp>())
        if (sum.getKind() == ReductionKind::Add &&
            llvm::is_contained(getNearbyOperands(sum.getInput()), y))
          return true;
  }
  return false;
}

/// Whether a frontend could have written `found` for `exact`.
static bool isRoundingOf(MLIRContext *context, double found, double exact) {
  Builder b(context);
  return llvm::any_of(
      std::array<Type, 3>{b.getF64Type(), b.getF16Type(), b.getBF16Type()},
      [&](Type type) {
        return std::abs(found / roundTo(type, exact) - 1) < 1e-5;
      });
}

/// Says how `scale` is not one over the row's length, or nothing.
static std::string matchMean(RowwiseOp op, Scale scale, RmsNorm &norm) {
  auto length = double(norm.parts.size());
  bool isDynamic = false;
  SmallVector<int64_t> sizes = op.getStaticLoopSizes();
  for (int64_t size : llvm::drop_begin(sizes, op.getNumOuterLoops())) {
    isDynamic |= ShapedType::isDynamic(size);
    length *= ShapedType::isDynamic(size) ? 1 : double(size);
  }

  bool isExact = norm.type.isF64()
                     ? std::abs(scale.constant * length - 1) < 5e-16
                     : float(scale.constant) == float(1 / length);
  if (isExact && scale.lengthPower == (isDynamic ? -1 : 0))
    return "";
  if (scale.constant == 1 && scale.lengthPower == 0)
    return "the squares are summed and not averaged, as in an L2 norm";
  if (isDynamic)
    return "the row's length is dynamic, and the sum of squares is not "
           "divided by it";
  if (!isRoundingOf(op.getContext(), scale.constant, 1 / length) &&
      !isRoundingOf(op.getContext(), 1 / scale.constant, length))
    return llvm::formatv("the sum of squares is divided by {0:f2}, but rows "
                         "have {1:f0} elements",
                         1 / scale.constant, length);
  norm.meanScale = scale.constant;
  return "";
}

/// Whether each term of `value` has the factor `x`.
static bool isMultipleOf(Value value, Value x, int depth = 6) {
  value = skipFloatCasts(value);
  Operation *op = value.getDefiningOp();
  if (value == x || !op || depth == 0)
    return value == x;
  auto has = [&](unsigned i) {
    return isMultipleOf(op->getOperand(i), x, depth - 1);
  };
  if (isa<arith::MulFOp, math::FmaOp>(op))
    return has(0) || has(1);
  if (isa<arith::AddFOp, arith::SubFOp>(op))
    return has(0) && has(1);
  return isa<arith::DivFOp, arith::NegFOp>(op) && has(0);
}

/// Sorts the uses of the root, and returns whether any divides the input.
static bool matchUses(RmsNorm &norm) {
  Value root = norm.root->getResult(0);
  int rootPower = getRootPower(norm.root);
  if (rootPower == -1)
    norm.inverseRoots.push_back(root);

  // The products that hold the root but not yet the normalized input, each with
  // its power of the root mean square.
  llvm::SmallDenseMap<Value, int> powers{{root, rootPower}};
  bool dividesInput = false;
  for (Value result : getNearbyResults(norm.root)) {
    Operation *op = result.getDefiningOp();
    int power = powers.lookup(op->getOperand(0));
    if (isa<arith::ExtFOp, arith::TruncFOp>(op)) {
      powers[result] = power;
      continue;
    }
    if (isa<arith::MulFOp, math::FmaOp>(op))
      power += powers.lookup(op->getOperand(1));
    else if (isa<arith::DivFOp>(op))
      power -= powers.lookup(op->getOperand(1));
    else if (isa<math::PowFOp, math::FPowIOp>(op) &&
             getConstant(op->getOperand(1)) == -1)
      power = -power;
    else
      continue;
    if (power != -1) {
      powers[result] = power == 1 ? 1 : 0;
      continue;
    }

    std::optional<Polynomial> found;
    auto *part = llvm::find_if(norm.parts, [&](const RmsNorm::Part &part) {
      dividesInput |= isMultipleOf(result, skipFloatCasts(part.input));
      found = Polynomial::read(
          result, {Variable::input(part.input), Variable::intermediate(root)});
      return found == Polynomial{{1, {1, -rootPower}}};
    });
    if (part != norm.parts.end()) {
      part->normalized.push_back(result);
      continue;
    }
    powers[result] = power;
    if (rootPower == 1 && found == Polynomial{{1, {0, -1}}})
      norm.inverseRoots.push_back(result);
    else if (rootPower == 1 && isa<arith::DivFOp>(op) &&
             skipFloatCasts(op->getOperand(1)) == root &&
             Polynomial::read(op->getOperand(1),
                              {Variable::intermediate(root)}))
      norm.divisions.push_back(op);
  }
  return dividesInput;
}

static std::string describeUnscaledInput(Operation *root) {
  bool isGuarded = llvm::any_of(root->getUsers(), [](Operation *user) {
    return isa<arith::AddFOp, arith::MaximumFOp, arith::MaxNumFOp>(user);
  });
  return isGuarded ? "epsilon is applied to the root, but must be added under "
                     "it"
                   : "the root mean square of one value does not divide that "
                     "value";
}

/// Says how the norm of `norm.parts` is not RMSNorm, or nothing.
static std::string matchFromSum(RowReduceOp sum, Scale scale, RmsNorm &norm) {
  RowwiseOp op = sum.getParentOp();
  if (isCentered(norm.parts.front().input))
    return "the row's mean is subtracted first, as in LayerNorm";

  Value radicand = norm.root->getOperand(0);
  if (!matchRadicand(radicand, sum, /*epsilon=*/nullptr, scale, norm) &&
      llvm::none_of(getNearbyOperands(radicand), [&](Value epsilon) {
        return matchRadicand(radicand, sum, epsilon, scale, norm);
      }))
    return "what is under the root is not the sum of squares, divided by the "
           "row's length, plus epsilon";
  if (norm.epsilon && dependsOnReduction(norm.epsilon, op))
    return "what is added to the mean square depends on another reduction";
  if (norm.epsilon &&
      !covers(Variation::PerRow, VariationAnalysis(op).get(norm.epsilon)))
    return "epsilon varies along the row";

  Builder b(op.getContext());
  norm.type = sum.getType().isF64() || radicand.getType().isF64() ||
                      llvm::any_of(norm.parts,
                                   [](const RmsNorm::Part &part) {
                                     return part.input.getType().isF64();
                                   })
                  ? b.getF64Type()
                  : b.getF32Type();
  if (std::string reason = matchMean(op, scale, norm); !reason.empty())
    return reason;
  if (!std::isnormal(roundTo(norm.type, norm.squareScale)) ||
      !std::isnormal(roundTo(norm.type, scale.constant / norm.squareScale)))
    return "the scales inside and outside the sum are too large or too small "
           "for one constant each";
  return matchUses(norm) ? "" : describeUnscaledInput(norm.root);
}

Match<RmsNorm> fuse::matchRmsNorm(Operation *root) {
  if (getRootPower(root) == 0)
    return {};
  // A clamp is looked through only to say why it is no epsilon.
  SmallVector<Value> operands = getNearbyOperands(root->getOperand(0));
  if (Operation *clamp = root->getOperand(0).getDefiningOp();
      isa_and_present<arith::MaximumFOp, arith::MaxNumFOp>(clamp))
    for (Value operand : clamp->getOperands())
      llvm::append_range(operands, getNearbyOperands(operand));

  for (Value operand : operands) {
    auto sum = operand.getDefiningOp<RowReduceOp>();
    if (!sum || sum.getKind() != ReductionKind::Add)
      continue;
    // The squares of `x * s` are also those of `x`, and either may be the
    // input.
    std::string nearest;
    SmallVector<SmallVector<Value>, 2> readings = {{sum.getInput()}};
    if (SmallVector<Value> parts = getAddends(sum.getInput()); parts.size() > 1)
      readings.push_back(std::move(parts));
    for (ArrayRef<Value> addends : readings)
      for (Value x : getNearbyOperands(addends.front())) {
        Scale scale;
        RmsNorm norm;
        norm.root = root;
        if (!matchSumOfSquares(sum.getParentOp(), addends, x, scale, norm))
          continue;
        std::string reason = matchFromSum(sum, scale, norm);
        if (reason.empty())
          return norm;
        if (nearest.empty())
          nearest = reason;
      }
    if (!nearest.empty())
      return "not RMSNorm: " + nearest;
  }
  return {};
}
