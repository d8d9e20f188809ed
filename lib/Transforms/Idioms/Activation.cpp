//===- Activation.cpp - What SiLU and GELU share --------------------------===//

#include "Transforms/Idioms/Matchers.h"
#include "Transforms/Idioms/Scalars.h"
#include "Transforms/Idioms/Textbook.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;

using Variable = Polynomial::Variable;

/// Finds the activation in `(x * up) * sigmoid(x)`, where no value is the
/// activation alone. Taking `up` out reorders two multiplies, so this is for
/// the case where nothing else, such as a gradient, uses the curve.
static std::optional<ActivationUse>
findUseWithFactor(Value input, Value inner, const Polynomial &formula) {
  std::optional<Polynomial> expected = formula.times({{1, {0, 0, 1}}});
  for (Value result : getNearbyResults(inner.getDefiningOp())) {
    if (!inner.hasOneUse())
      break;
    for (Value factor : getNearbyOperands(result, inner)) {
      if (factor.getType() != result.getType())
        continue;
      std::optional<Polynomial> found = Polynomial::read(
          result, {Variable::input(input), Variable::intermediate(inner),
                   Variable::input(factor)});
      if (found && found == expected && !found->hasRoundingCast())
        return ActivationUse{result, factor};
    }
    if (!result.hasOneUse())
      break;
  }
  return std::nullopt;
}

SmallVector<ActivationUse, 1>
fuse::findActivationUses(Value input, Operation *inner,
                         const Polynomial &formula) {
  SmallVector<ActivationUse, 1> uses;
  for (Value result : getNearbyResults(inner)) {
    // A cast of the activation is outside it.
    if (isa<arith::ExtFOp, arith::TruncFOp>(result.getDefiningOp()))
      continue;
    if (Polynomial::read(
            result, {Variable::input(input),
                     Variable::intermediate(inner->getResult(0))}) == formula)
      uses.push_back({result, /*factor=*/Value()});
  }
  // A later match that is computed from an earlier one stays as it is.
  if (uses.size() > 1)
    llvm::erase_if(uses, [&, first = uses.front().result](ActivationUse use) {
      return use.result != first &&
             llvm::is_contained(getNearbyOperands(use.result), first);
    });
  if (uses.empty())
    if (auto use = findUseWithFactor(input, inner->getResult(0), formula))
      uses.push_back(*use);
  return uses;
}

/// Null where the default gives the same number.
static FloatAttr getConstantAttr(Builder &builder, Type type, double found,
                                 double textbook) {
  // An f64 constant has been through a multiply and a divide in the matcher.
  bool isDefault = type.isF64() ? std::abs(found / textbook - 1) < 5e-16
                                : float(found) == float(textbook);
  return isDefault ? FloatAttr() : builder.getF64FloatAttr(found);
}

static Value createIdiom(OpBuilder &builder, Location loc,
                         const Activation &activation, Value input) {
  if (activation.kind == Activation::Silu)
    return SiluOp::create(builder, loc, input);
  Type type = input.getType();
  bool isTanh = activation.geluForm == GeluForm::Tanh;
  FloatAttr scale = getConstantAttr(builder, type, activation.scale,
                                    isTanh ? kGeluTanhScale : kGeluErfScale);
  FloatAttr cubic =
      isTanh ? getConstantAttr(builder, type, activation.cubic, kGeluCubic)
             : FloatAttr();
  return GeluOp::create(builder, loc, activation.geluForm, input, scale, cubic);
}

bool fuse::rewriteActivation(RewriterBase &rewriter,
                             const Activation &activation, MayName mayName) {
  bool isAnyRefused = false;
  Value input = skipExactCasts(activation.input);
  for (auto [result, factor] : activation.uses) {
    if (!mayName(result)) {
      isAnyRefused = true;
      continue;
    }
    Type type = result.getType();
    if (input.getType().isF64() ||
        activation.curve->getResult(0).getType().isF64())
      type = rewriter.getF64Type();
    else if (type != input.getType() && !type.isF64())
      type = rewriter.getF32Type();

    Location loc =
        fuseLocations(result, {input, factor ? skipExactCasts(factor) : input});
    rewriter.setInsertionPoint(result.getDefiningOp());
    Value named = createIdiom(rewriter, loc, activation,
                              createFloatCast(rewriter, loc, input, type));
    named = createFloatCast(rewriter, loc, named, result.getType());
    if (factor)
      named = arith::MulFOp::create(rewriter, loc, named, factor);
    rewriter.replaceAllUsesWith(result, named);
  }
  return !isAnyRefused;
}
