//===- Legalize.cpp - Arithmetic that every chip gets right ---------------===//

#include "Target/Legalize.h"

#include "Target/NarrowFloats.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::fuse;

static bool usesNarrowFloats(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isNarrowFloat) ||
         llvm::any_of(op->getResultTypes(), isNarrowFloat);
}

static LogicalResult checkFloats(Operation *op) {
  for (Type type : op->getResultTypes()) {
    auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    if (element && !isSupportedFloat(element))
      return op->emitError("a kernel cannot compute with ") << element;
  }
  if (auto rounding = dyn_cast<ArithRoundingModeInterface>(op)) {
    RoundingModeAttr mode = rounding.getRoundingModeAttr();
    if (mode && mode.getValue() != RoundingMode::to_nearest_even)
      return op->emitError("a kernel cannot round ")
             << stringifyRoundingMode(mode.getValue())
             << "; it rounds to_nearest_even";
  }
  if (isa<vector::ReductionOp, vector::FMAOp, ScalingExtFOp, ScalingTruncFOp>(
          op) &&
      usesNarrowFloats(op))
    return op->emitOpError("takes only f32 and f64 in a kernel");
  return success();
}

static void dropFlags(Operation *op) {
  if (auto flagged = dyn_cast<ArithFastMathInterface>(op))
    if (flagged.getFastMathFlagsAttr())
      op->setAttr(
          flagged.getFastMathAttrName(),
          FastMathFlagsAttr::get(op->getContext(), FastMathFlags::none));
  if (auto truncation = dyn_cast<TruncFOp>(op))
    truncation.removeRoundingmodeAttr();
}

//===----------------------------------------------------------------------===//
// Ops that LLVM and the math libraries lack
//===----------------------------------------------------------------------===//

static Value expandIsNormal(const Elementwise &e, math::IsNormalOp op) {
  auto type = cast<FloatType>(getElementTypeOrSelf(op.getOperand()));
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  Value size = e.make<math::AbsFOp>(op.getOperand());
  auto bound = [&](CmpFPredicate predicate, const APFloat &limit) {
    return e.compare(predicate, size, e.constant(FloatAttr::get(type, limit)));
  };
  return e.make<AndIOp>(
      bound(CmpFPredicate::OGE, APFloat::getSmallestNormalized(semantics)),
      bound(CmpFPredicate::OLE, APFloat::getLargest(semantics)));
}

std::optional<double> mlir::fuse::getUniformConstant(Value value) {
  while (isa_and_present<vector::BroadcastOp, ExtFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  if (APInt integer; matchPattern(value, m_ConstantInt(&integer)))
    return integer.signedRoundToDouble();
  if (APFloat real(0.0); matchPattern(value, m_ConstantFloat(&real)))
    return real.convertToDouble();
  return std::nullopt;
}

/// The powers that PyTorch also takes by multiplying. Null for any other.
static Value expandSmallPower(const Elementwise &e, Value x, Value exponent) {
  std::optional<double> n = getUniformConstant(exponent);
  if (n == 1)
    return x;
  if (n == 2)
    return e.make<MulFOp>(x, x);
  if (n == 3)
    return e.make<MulFOp>(e.make<MulFOp>(x, x), x);
  if (n == -1)
    return e.make<DivFOp>(e.floatLike(x, 1), x);
  return nullptr;
}

static Value expandFPowI(const Elementwise &e, math::FPowIOp op) {
  if (Value power = expandSmallPower(e, op.getLhs(), op.getRhs()))
    return power;
  // In f32 a large exponent would lose its last bit, and the result its sign.
  Type f64 = e.b.getF64Type();
  Value power = e.make<math::PowFOp>(e.cast<ExtFOp>(op.getLhs(), f64),
                                     e.cast<SIToFPOp>(op.getRhs(), f64));
  return e.cast<TruncFOp>(power, getElementTypeOrSelf(op.getType()));
}

static Value expandIPowI(const Elementwise &e, math::IPowIOp op) {
  Value base = op.getLhs(), exponent = op.getRhs();
  Value zero = e.intLike(base, 0), one = e.intLike(base, 1);
  Value power = one, square = base, rest = exponent;
  unsigned width = getElementTypeOrSelf(base).getIntOrFloatBitWidth();
  for (unsigned bit = 0; bit < width; ++bit) {
    power = e.select(e.cast<TruncIOp>(rest, e.b.getI1Type()),
                     e.make<MulIOp>(power, square), power);
    square = e.make<MulIOp>(square, square);
    rest = e.make<ShRUIOp>(rest, one);
  }
  // A negative power is 0, except of 1 and -1, for which the loop is right.
  Value vanishes = e.make<AndIOp>(
      e.compare(CmpIPredicate::slt, exponent, zero),
      e.compare(CmpIPredicate::ne, e.make<math::AbsIOp>(base), one));
  return e.select(vanishes, zero, power);
}

/// Corrects a quotient that was rounded toward zero.
static Value expandRoundedDivision(const Elementwise &e, Operation *op) {
  Value x = op->getOperand(0), y = op->getOperand(1), zero = e.intLike(x, 0);
  bool isSigned = !isa<CeilDivUIOp>(op), isFloor = isa<FloorDivSIOp>(op);
  Value quotient = isSigned ? e.make<DivSIOp>(x, y) : e.make<DivUIOp>(x, y);
  Value moves = e.compare(CmpIPredicate::ne, e.make<MulIOp>(quotient, y), x);
  if (isSigned)
    moves = e.make<AndIOp>(
        moves, e.compare(isFloor ? CmpIPredicate::slt : CmpIPredicate::sge,
                         e.make<XOrIOp>(x, y), zero));
  return e.select(moves,
                  e.make<AddIOp>(quotient, e.intLike(x, isFloor ? -1 : 1)),
                  quotient);
}

static Value expand(const Elementwise &e, Operation *op) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::PowFOp power) {
        return expandSmallPower(e, power.getLhs(), power.getRhs());
      })
      .Case([&](math::FPowIOp power) { return expandFPowI(e, power); })
      .Case([&](math::IPowIOp power) { return expandIPowI(e, power); })
      .Case([&](math::IsInfOp test) {
        Value size = e.make<math::AbsFOp>(test.getOperand());
        return e.compare(CmpFPredicate::OEQ, size, e.floatLike(size, INFINITY));
      })
      .Case([&](math::ClampFOp clamp) {
        return e.make<MaximumFOp>(
            e.make<MinimumFOp>(clamp.getValue(), clamp.getMax()),
            clamp.getMin());
      })
      .Case<CeilDivSIOp, CeilDivUIOp, FloorDivSIOp>(
          [&](auto) { return expandRoundedDivision(e, op); })
      .Default(Value());
}

static void splitSincos(math::SincosOp op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.getSin().replaceAllUsesWith(math::SinOp::create(b, op.getOperand()));
  op.getCos().replaceAllUsesWith(math::CosOp::create(b, op.getOperand()));
  op.erase();
}

//===----------------------------------------------------------------------===//
// Narrow floats
//===----------------------------------------------------------------------===//

/// Converts integers to f32 or f64 so that a later rounding is the only one.
static Value convertInteger(const Elementwise &e, Value x, bool isSigned) {
  unsigned width = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
  if (width > 53) {
    // What f64 cannot hold is rounded to an odd multiple of 2^11.
    Value low = e.intLike(x, 0x7ff);
    Value sticky = e.make<AddIOp>(e.make<AndIOp>(x, low), low);
    Value odd = e.make<AndIOp>(e.make<OrIOp>(x, sticky), e.intLike(x, ~0x7ff));
    Value size = isSigned ? e.make<math::AbsIOp>(x) : x;
    x = e.select(
        e.compare(CmpIPredicate::ugt, size, e.intLike(x, int64_t{1} << 52)),
        odd, x);
  }
  Type type = width <= 24 ? e.b.getF32Type() : e.b.getF64Type();
  return isSigned ? e.cast<SIToFPOp>(x, type) : e.cast<UIToFPOp>(x, type);
}

static bool isNative(Operation *op, const FloatSupport &support) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  return isa<AddFOp, SubFOp, MulFOp, NegFOp, math::AbsFOp, MaximumFOp,
             MinimumFOp, MaxNumFOp, MinNumFOp>(op) &&
         ((type.isF16() && support.f16Arithmetic) ||
          (type.isBF16() && support.bf16Arithmetic));
}

/// `%y = op %x : bf16` becomes `truncf(op(extf %x))`. For the basic operations
/// f32 is wide enough that this is the correctly rounded result.
static Value promote(const Elementwise &e, Operation *op,
                     const FloatSupport &support) {
  if (!isa_and_present<ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<ConstantOp, SelectOp, BitcastOp, ExtFOp, TruncFOp>(op) ||
      !usesNarrowFloats(op) || isNative(op, support))
    return nullptr;

  Type f32 = e.b.getF32Type(), type = getElementTypeOrSelf(op->getResult(0));
  if (isa<SIToFPOp, UIToFPOp>(op))
    return e.cast<TruncFOp>(
        convertInteger(e, op->getOperand(0), isa<SIToFPOp>(op)), type);

  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands)
    if (isNarrowFloat(operand.getType()))
      operand = e.cast<ExtFOp>(operand, f32);
  Operation *wide = e.b.clone(*op);
  wide->setOperands(operands);
  if (!isNarrowFloat(type))
    return wide->getResult(0);
  wide->getResult(0).setType(e.typeOf(f32));
  return e.cast<TruncFOp>(wide->getResult(0), type);
}

static Value expandConversion(const Elementwise &e, Operation *op,
                              const FloatSupport &support) {
  if (!isa<ExtFOp, TruncFOp>(op) || !usesNarrowFloats(op))
    return nullptr;
  Value value = op->getOperand(0);
  if (isNarrowFloat(value.getType()))
    value = widenToF32(e, value, support);
  auto type = cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  return isNarrowFloat(type) ? narrowTo(e, value, type, support)
                             : e.cast<ExtFOp>(value, type);
}

LogicalResult mlir::fuse::legalizeArithmetic(Operation *root,
                                             const FloatSupport &support) {
  WalkResult checked = root->walk([](Operation *op) -> WalkResult {
    if (failed(checkFloats(op)))
      return failure();
    dropFlags(op);
    if (auto both = dyn_cast<math::SincosOp>(op))
      splitSincos(both);
    return success();
  });
  if (checked.wasInterrupted())
    return failure();
  // Which numbers are normal depends on the type, so this precedes promotion.
  replaceEach<math::IsNormalOp>(root, expandIsNormal);
  replaceEach(root, [&](const Elementwise &e, Operation *op) {
    return promote(e, op, support);
  });
  replaceEach(root, expand);
  replaceEach(root, [&](const Elementwise &e, Operation *op) {
    return expandConversion(e, op, support);
  });
  return success();
}
