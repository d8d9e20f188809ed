//===- RewriteRmsNorm.cpp - Naming a matched RMSNorm ----------------------===//

#include "Transforms/Idioms/Matchers.h"
#include "Transforms/Idioms/Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::fuse;

/// Gives null where the source sums the squares as they are.
static Value createSquareScale(OpBuilder &b, Location loc,
                               const RmsNorm &norm) {
  if (norm.squareScale == 1 && norm.lengthPower == 0)
    return nullptr;
  Value scale = arith::ConstantOp::create(
      b, loc, b.getFloatAttr(norm.type, norm.squareScale));
  for (int factors = 0; factors < std::abs(norm.lengthPower); ++factors) {
    Value length = createFloatCast(b, loc, norm.length, norm.type);
    if (norm.lengthPower > 0)
      scale = arith::MulFOp::create(b, loc, scale, length);
    else
      scale = arith::DivFOp::create(b, loc, scale, length);
  }
  return scale;
}

static RmsNormOp createNorm(RewriterBase &rewriter, const RmsNorm &norm) {
  SmallVector<Value> results{norm.root->getResult(0)};
  SmallVector<Value> inputs{norm.epsilon};
  for (const RmsNorm::Part &part : norm.parts) {
    llvm::append_range(results, part.normalized);
    inputs.push_back(part.input);
  }
  llvm::append_range(results, norm.inverseRoots);
  Location loc = fuseLocations(results, inputs);

  rewriter.setInsertionPoint(norm.root);
  SmallVector<Value> parts =
      llvm::map_to_vector(norm.parts, [&](const RmsNorm::Part &part) {
        return createFloatCast(rewriter, loc, part.input, norm.type);
      });
  Value epsilon =
      norm.epsilon
          ? createFloatCast(rewriter, loc, norm.epsilon, norm.type)
          : arith::ConstantOp::create(
                rewriter, loc,
                rewriter.getFloatAttr(norm.type, norm.constantEpsilon));
  return RmsNormOp::create(
      rewriter, loc, parts.front(), epsilon,
      norm.meanScale ? rewriter.getF64FloatAttr(*norm.meanScale) : FloatAttr(),
      createSquareScale(rewriter, loc, norm), ArrayRef(parts).drop_front());
}

/// Whether `normalized` already is what `named` gives for `input`, bit for bit.
static bool isNamedProduct(Value normalized, Value input, RmsNormOp named) {
  auto product = normalized.getDefiningOp<arith::MulFOp>();
  return product &&
         llvm::is_contained(product->getOperands(), named.getInverseRoot()) &&
         llvm::is_contained(
             llvm::map_range(product->getOperands(), skipExactCasts), input);
}

bool fuse::rewriteRmsNorm(RewriterBase &rewriter, const RmsNorm &norm,
                          MayName mayName) {
  RmsNormOp named = createNorm(rewriter, norm);
  Location loc = named.getLoc();
  auto replace = [&](Value old, Value value) {
    rewriter.setInsertionPoint(old.getDefiningOp());
    rewriter.replaceAllUsesWith(
        old, createFloatCast(rewriter, loc, value, old.getType()));
  };
  bool isAnyRefused = false;
  auto ask = [&](Value value) {
    bool isAllowed = mayName(value);
    isAnyRefused |= !isAllowed;
    return isAllowed;
  };

  for (Value inverseRoot : llvm::make_filter_range(norm.inverseRoots, ask))
    replace(inverseRoot, named.getInverseRoot());
  for (auto [index, part] : llvm::enumerate(norm.parts))
    for (Value normalized : part.normalized)
      if (isNamedProduct(normalized, part.input, named) || ask(normalized))
        replace(normalized, index ? named.getOtherNormalized()[index - 1]
                                  : named.getNormalized());
  for (Operation *division : norm.divisions) {
    if (!ask(division->getResult(0)))
      continue;
    rewriter.setInsertionPoint(division);
    // In 16 bits the inverse of a small root would be infinite.
    Type type = division->getResult(0).getType();
    if (!type.isF64())
      type = norm.type;
    Value dividend =
        createFloatCast(rewriter, loc, division->getOperand(0), type);
    Value inverseRoot =
        createFloatCast(rewriter, loc, named.getInverseRoot(), type);
    replace(division->getResult(0),
            arith::MulFOp::create(rewriter, division->getLoc(), dividend,
                                  inverseRoot));
  }

  // What still divides by the square root takes it from the one named sum.
  Value root = norm.root->getResult(0);
  if (isAnyRefused && !llvm::is_contained(norm.inverseRoots, root) &&
      mayName(root)) {
    rewriter.setInsertionPoint(norm.root);
    Value one = arith::ConstantOp::create(rewriter, loc,
                                          rewriter.getFloatAttr(norm.type, 1));
    replace(root,
            arith::DivFOp::create(rewriter, loc, one, named.getInverseRoot()));
  }
  return !isAnyRefused;
}
