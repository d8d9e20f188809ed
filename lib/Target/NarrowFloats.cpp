//===- NarrowFloats.cpp - Converting floats narrower than f32 -------------===//

#include "Target/NarrowFloats.h"

#include "Target/Pairs.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::arith;
using namespace mlir::fuse;

constexpr int kF32Fraction = 23;
constexpr int kF32Bias = 127;
constexpr int64_t kF32Infinity = 0x7f800000;
/// The highest bit of the fraction.
constexpr int64_t kF32HalfUnit = 0x00400000;
constexpr int64_t kF32NaN = 0x7fc00000;

namespace {

/// The encoding of a float with fewer exponent bits than f32.
struct Format {
  explicit Format(FloatType type) : width(type.getWidth()) {
    const llvm::fltSemantics &semantics = type.getFloatSemantics();
    fraction = static_cast<int>(APFloat::semanticsPrecision(semantics)) - 1;
    minExponent = APFloat::semanticsMinExponent(semantics);
    hasInfinity = APFloat::semanticsHasInf(semantics);
    largest = APFloat::getLargest(semantics).bitcastToAPInt().getZExtValue();
    if (APFloat::semanticsHasNaN(semantics))
      nan = APFloat::getQNaN(semantics).bitcastToAPInt().getZExtValue();
  }

  int64_t getSignBit() const { return int64_t{1} << (width - 1); }
  bool hasNegativeZero() const { return nan != getSignBit(); }
  /// What f32's exponent field has more than this format's, in place.
  int64_t getBiasDifference() const {
    return int64_t{kF32Bias + minExponent - 1} << kF32Fraction;
  }

  unsigned width;
  int fraction;
  int minExponent;
  bool hasInfinity;
  /// Bit patterns. The one after `largest` is what an overflow gives, but a
  /// format without a NaN saturates.
  int64_t largest;
  std::optional<int64_t> nan;
};

} // namespace

bool mlir::fuse::isNarrowFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() < 32;
}

bool mlir::fuse::isSupportedFloat(FloatType type) {
  return type.getWidth() == 8 ||
         isa<Float4E2M1FNType, Float16Type, BFloat16Type, Float32Type,
             Float64Type>(type);
}

/// The chip's instructions for `type`, in the shape of `value`.
static ByteConversions findConversions(const FloatSupport &support,
                                       FloatType type, Value value) {
  if (isa<Float4E2M1FNType>(type))
    return support.fp4;
  bool isOwn = support.isFp8Fnuz
                   ? isa<Float8E4M3FNUZType, Float8E5M2FNUZType>(type)
                   : isa<Float8E4M3FNType, Float8E5M2Type>(type);
  return isOwn && hasPairs(value) ? support.fp8 : ByteConversions();
}

//===----------------------------------------------------------------------===//
// Widening
//===----------------------------------------------------------------------===//

static Value getBits(const Elementwise &e, Value value) {
  unsigned width = getElementTypeOrSelf(value).getIntOrFloatBitWidth();
  return e.cast<ExtUIOp>(e.bitcast(value, e.b.getIntegerType(width)),
                         e.b.getI32Type());
}

/// A chip that keeps two bf16 in a register widens each with one instruction.
static Value widenBF16Pairs(ImplicitLocOpBuilder &b, Value value,
                            int64_t pairs) {
  Value words = vector::BitCastOp::create(
      b, VectorType::get({pairs}, b.getI32Type()), value);
  Elementwise e(b, words);
  Value low = e.make<ShLIOp>(words, e.i32(16));
  Value high = e.make<AndIOp>(words, e.i32(0xffff0000));
  SmallVector<int64_t> order;
  for (int64_t i = 0; i < pairs; ++i)
    order.append({i, pairs + i});
  return vector::ShuffleOp::create(b, low, high, order);
}

static Value widenBF16(const Elementwise &e, Value value, bool isPacked) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (isPacked && type && type.getNumElements() % 2 == 0)
    return widenBF16Pairs(e.b, value, type.getNumElements() / 2);
  return e.make<ShLIOp>(getBits(e, value), e.i32(16));
}

static Value widenInSoftware(const Elementwise &e, Value value,
                             const Format &format) {
  Type f32 = e.b.getF32Type();
  Value bits = getBits(e, value);
  Value magnitude = e.make<AndIOp>(bits, e.i32(format.getSignBit() - 1));
  Value shifted =
      e.make<ShLIOp>(magnitude, e.i32(kF32Fraction - format.fraction));
  Value normal = e.make<AddIOp>(shifted, e.i32(format.getBiasDifference()));
  Value subnormal = e.make<MulFOp>(
      e.cast<SIToFPOp>(magnitude, f32),
      e.f32(std::ldexp(1.0F, format.minExponent - format.fraction)));
  Value result = e.select(
      e.compare(CmpIPredicate::slt, magnitude, e.i32(1 << format.fraction)),
      e.bitcast(subnormal, e.b.getI32Type()), normal);

  if (format.nan) {
    Value isSpecial =
        format.hasNegativeZero()
            ? e.compare(CmpIPredicate::sgt, magnitude, e.i32(format.largest))
            : e.compare(CmpIPredicate::eq, bits, e.i32(*format.nan));
    Value special = format.hasInfinity
                        ? e.make<OrIOp>(shifted, e.i32(kF32Infinity))
                        : e.i32(kF32NaN);
    result = e.select(isSpecial, special, result);
  }
  Value sign =
      e.make<ShLIOp>(e.make<XOrIOp>(bits, magnitude), e.i32(32 - format.width));
  return e.make<OrIOp>(result, sign);
}

/// An f8E8M0FNU is the exponent field of an f32, but that 0 stands for 2^-127.
static Value widenExponent(const Elementwise &e, Value value) {
  Value field = e.make<ShLIOp>(getBits(e, value), e.i32(kF32Fraction));
  return e.select(e.compare(CmpIPredicate::eq, field, e.i32(kF32Infinity)),
                  e.i32(kF32NaN), e.make<MaxSIOp>(field, e.i32(kF32HalfUnit)));
}

Value mlir::fuse::widenToF32(const Elementwise &e, Value value,
                             const FloatSupport &support) {
  auto type = cast<FloatType>(getElementTypeOrSelf(value));
  Type f32 = e.b.getF32Type();
  if (type.isF16() && support.f16Conversion)
    return e.cast<ExtFOp>(value, f32);
  if (auto *widen = findConversions(support, type, value).widen) {
    Value bits = e.bitcast(value, e.b.getIntegerType(type.getWidth()));
    return widen(e.b, e.cast<ExtUIOp>(bits, e.b.getI8Type()), type);
  }
  if (isa<Float8E8M0FNUType>(type))
    return e.bitcast(widenExponent(e, value), f32);
  return e.bitcast(type.isBF16() ? widenBF16(e, value, support.bf16Truncation)
                                 : widenInSoftware(e, value, Format(type)),
                   f32);
}

//===----------------------------------------------------------------------===//
// Narrowing
//===----------------------------------------------------------------------===//

/// Rounds f64 toward zero and sets the last bit if that was inexact, after
/// which a second rounding gives what a single one would.
static Value roundToOddF32(const Elementwise &e, Value wide) {
  Type i32 = e.b.getI32Type();
  Value nearest = e.cast<TruncFOp>(wide, e.b.getF32Type());
  Value back = e.cast<ExtFOp>(nearest, e.b.getF64Type());
  Value grew = e.compare(CmpFPredicate::OGT, e.make<math::AbsFOp>(back),
                         e.make<math::AbsFOp>(wide));
  Value isInexact = e.compare(CmpFPredicate::ONE, back, wide);
  Value bits =
      e.make<SubIOp>(e.bitcast(nearest, i32), e.cast<ExtUIOp>(grew, i32));
  return e.bitcast(e.make<OrIOp>(bits, e.cast<ExtUIOp>(isInexact, i32)),
                   e.b.getF32Type());
}

/// Rounds `bits + offset` to nearest even, and drops `count` bits.
static Value shiftRounding(const Elementwise &e, Value bits, int count,
                           int64_t offset) {
  Value shift = e.i32(count);
  Value isOdd = e.make<AndIOp>(e.make<ShRUIOp>(bits, shift), e.i32(1));
  Value biased = e.make<AddIOp>(bits, e.i32((1 << (count - 1)) - 1 + offset));
  return e.make<ShRUIOp>(e.make<AddIOp>(biased, isOdd), shift);
}

static Value isNaN(const Elementwise &e, Value value) {
  return e.compare(CmpFPredicate::UNO, value, value);
}

static Value narrowToBF16(const Elementwise &e, Value value) {
  return e.select(isNaN(e, value), e.i32(kF32NaN >> 16),
                  shiftRounding(e, getBits(e, value), 16, 0));
}

/// The nearest power of two, whatever the sign. A tie goes up.
static Value narrowToExponent(const Elementwise &e, Value value) {
  Value bits = getBits(e, e.make<math::AbsFOp>(value));
  Value rounded = e.make<ShRUIOp>(e.make<AddIOp>(bits, e.i32(kF32HalfUnit)),
                                  e.i32(kF32Fraction));
  return e.select(
      e.compare(CmpIPredicate::ult, bits, e.i32(kF32HalfUnit * 3 / 2)),
      e.i32(0), e.make<MinSIOp>(rounded, e.i32(0xff)));
}

static Value narrowInSoftware(const Elementwise &e, Value value,
                              const Format &format) {
  int dropped = kF32Fraction - format.fraction;
  Value absolute = e.make<math::AbsFOp>(value);
  Value normal = shiftRounding(e, getBits(e, absolute), dropped,
                               -format.getBiasDifference());
  // Adding a number whose last place is the smallest subnormal rounds to a
  // multiple of that, and leaves the multiple in the low bits.
  float anchor = std::ldexp(1.0F, format.minExponent + dropped);
  Value subnormal =
      e.make<SubIOp>(getBits(e, e.make<AddFOp>(absolute, e.f32(anchor))),
                     e.i32(llvm::bit_cast<int32_t>(anchor)));
  Value isSubnormal = e.compare(CmpFPredicate::OLT, absolute,
                                e.f32(std::ldexp(1.0F, format.minExponent)));
  Value code = e.make<MinSIOp>(e.select(isSubnormal, subnormal, normal),
                               e.i32(format.largest + format.nan.has_value()));
  if (format.hasInfinity && format.nan)
    code = e.select(isNaN(e, value), e.i32(*format.nan), code);

  Value sign = e.make<AndIOp>(
      e.make<ShRUIOp>(getBits(e, value), e.i32(32 - format.width)),
      e.i32(format.getSignBit()));
  Value result = e.make<OrIOp>(code, sign);
  if (!format.nan)
    return e.select(isNaN(e, value), code, result);
  if (format.hasNegativeZero())
    return result;
  return e.select(e.compare(CmpIPredicate::eq, code, e.i32(0)), code, result);
}

Value mlir::fuse::narrowTo(const Elementwise &e, Value value, FloatType type,
                           const FloatSupport &support) {
  if (getElementTypeOrSelf(value).isF64())
    value = roundToOddF32(e, value);
  if ((type.isF16() && support.f16Conversion) ||
      (type.isBF16() && support.bf16Truncation))
    return e.cast<TruncFOp>(value, type);

  Value bits;
  if (auto *truncate = findConversions(support, type, value).truncate)
    bits = truncate(e.b, value, type);
  else if (type.isBF16())
    bits = narrowToBF16(e, value);
  else if (isa<Float8E8M0FNUType>(type))
    bits = narrowToExponent(e, value);
  else
    bits = narrowInSoftware(e, value, Format(type));
  return e.bitcast(e.cast<TruncIOp>(bits, e.b.getIntegerType(type.getWidth())),
                   type);
}
