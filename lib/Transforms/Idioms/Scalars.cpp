//===- Scalars.cpp - Reading and writing scalar arithmetic ----------------===//

#include "Transforms/Idioms/Scalars.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;

/// Searches stop here, so that matching is linear in the size of a body. The
/// longest spelling known, a tanh GELU with a cast around each op, needs 30.
constexpr size_t kMaxNearbyValues = 48;
constexpr int kMaxConstantDepth = 6;

bool fuse::isIdiomType(Type type) {
  return type.isF16() || type.isBF16() || type.isF32() || type.isF64();
}

static double toDouble(APFloat value) {
  bool isInexact = false;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven,
                &isInexact);
  return value.convertToDouble();
}

double fuse::roundTo(Type type, double value) {
  APFloat rounded(value);
  bool isInexact = false;
  rounded.convert(cast<FloatType>(type).getFloatSemantics(),
                  APFloat::rmNearestTiesToEven, &isInexact);
  return toDouble(rounded);
}

static bool roundsToNearest(Operation *op) {
  auto trunc = dyn_cast<arith::TruncFOp>(op);
  return !trunc || !trunc.getRoundingmode() ||
         trunc.getRoundingmode() == arith::RoundingMode::to_nearest_even;
}

static std::optional<double> evaluate(Value value, int depth) {
  Operation *op = value.getDefiningOp();
  if (!op || depth > kMaxConstantDepth || !roundsToNearest(op))
    return std::nullopt;
  if (FloatAttr number; matchPattern(op, m_Constant(&number)))
    return toDouble(number.getValue());
  if (APInt number; matchPattern(op, m_ConstantInt(&number)))
    return number.signedRoundToDouble();
  if (!isIdiomType(value.getType()) ||
      !isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::NegFOp,
           arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp,
           math::SqrtOp, math::RsqrtOp>(op))
    return std::nullopt;

  SmallVector<double, 2> x;
  for (Value operand : op->getOperands()) {
    std::optional<double> number = evaluate(operand, depth + 1);
    if (!number)
      return std::nullopt;
    x.push_back(*number);
  }
  return roundTo(value.getType(),
                 llvm::TypeSwitch<Operation *, double>(op)
                     .Case([&](arith::NegFOp) { return -x[0]; })
                     .Case([&](arith::AddFOp) { return x[0] + x[1]; })
                     .Case([&](arith::SubFOp) { return x[0] - x[1]; })
                     .Case([&](arith::MulFOp) { return x[0] * x[1]; })
                     .Case([&](arith::DivFOp) { return x[0] / x[1]; })
                     .Case([&](math::SqrtOp) { return std::sqrt(x[0]); })
                     .Case([&](math::RsqrtOp) { return 1 / std::sqrt(x[0]); })
                     .Default([&](Operation *) { return x[0]; }));
}

std::optional<double> fuse::getConstant(Value value) {
  return evaluate(value, /*depth=*/0);
}

static Value skipWidening(Value value) {
  while (auto widened = value.getDefiningOp<arith::ExtFOp>())
    value = widened.getIn();
  return value;
}

Value fuse::skipExactCasts(Value value) {
  value = skipWidening(value);
  while (auto trunc = value.getDefiningOp<arith::TruncFOp>()) {
    Value source = skipWidening(trunc.getIn());
    if (source.getType() != value.getType())
      break;
    value = source;
  }
  return value;
}

static bool isArithmetic(Operation *op) {
  return isa_and_present<arith::ExtFOp, arith::TruncFOp, arith::NegFOp,
                         arith::AddFOp, arith::SubFOp, arith::MulFOp,
                         arith::DivFOp, math::FmaOp, math::PowFOp,
                         math::FPowIOp>(op);
}

SmallVector<Value> fuse::getNearbyOperands(Value value, Value stop) {
  llvm::SmallSetVector<Value, 16> found;
  found.insert(value);
  for (size_t i = 0; i < found.size() && found.size() < kMaxNearbyValues; ++i)
    if (Operation *op = found[i].getDefiningOp();
        isArithmetic(op) && found[i] != stop)
      found.insert_range(op->getOperands());
  return SmallVector<Value>(found.getArrayRef());
}

SmallVector<Value> fuse::getNearbyResults(Operation *op) {
  llvm::SmallSetVector<Operation *, 16> found;
  found.insert(op);
  for (size_t i = 0; i < found.size() && found.size() < kMaxNearbyValues; ++i)
    for (Operation *user : found[i]->getUsers())
      if (isArithmetic(user) && user->getBlock() == op->getBlock())
        found.insert(user);

  SmallVector<Operation *> users(llvm::drop_begin(found));
  llvm::sort(users,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return llvm::map_to_vector(
      users, [](Operation *user) -> Value { return user->getResult(0); });
}

Value fuse::createFloatCast(OpBuilder &builder, Location loc, Value value,
                            Type type) {
  if (value.getType() == type)
    return value;
  unsigned from = value.getType().getIntOrFloatBitWidth();
  if (from == type.getIntOrFloatBitWidth())
    return createFloatCast(
        builder, loc,
        createFloatCast(builder, loc, value, builder.getF32Type()), type);
  if (from > type.getIntOrFloatBitWidth())
    return arith::TruncFOp::create(builder, loc, type, value);
  for (Operation *user : value.getUsers())
    if (isa<arith::ExtFOp>(user) && user->getResult(0).getType() == type &&
        user->getBlock() == builder.getBlock() &&
        user->isBeforeInBlock(&*builder.getInsertionPoint()))
      return user->getResult(0);
  return arith::ExtFOp::create(builder, loc, type, value);
}

Location fuse::fuseLocations(ArrayRef<Value> results, ArrayRef<Value> inputs) {
  Block *block = Value(results.front()).getParentBlock();
  llvm::SmallSetVector<Value, 16> values(results.begin(), results.end());
  SmallVector<Location> locations;
  for (size_t i = 0; i < values.size(); ++i) {
    Operation *op = values[i].getDefiningOp();
    if (!op || op->getBlock() != block ||
        llvm::is_contained(inputs, skipExactCasts(values[i])) ||
        matchPattern(op, m_Constant()))
      continue;
    locations.push_back(op->getLoc());
    values.insert_range(op->getOperands());
  }
  return FusedLoc::get(results.front().getContext(), locations);
}
