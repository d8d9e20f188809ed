//===- Conversions.cpp - AMD's instructions for fp8 and fp4 ---------------===//

#include "Target/AMD/Conversions.h"

#include "Target/Elementwise.h"
#include "Target/Pairs.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::fuse;

static bool isE4M3(FloatType type) {
  return isa<Float8E4M3FNType, Float8E4M3FNUZType>(type);
}

/// The instructions do not saturate: an overflow gives NaN, or an infinity
/// where the type has one, as the cast does.
static Value truncateToFp8(ImplicitLocOpBuilder &b, Value value,
                           FloatType type) {
  Type i32 = b.getI32Type();
  Value upperHalf = LLVM::PoisonOp::create(b, i32);
  return packPairs(b, value, [&](int64_t i) -> Value {
    Value low = vector::ExtractOp::create(b, value, i);
    Value high = vector::ExtractOp::create(b, value, i + 1);
    Value word = isE4M3(type)
                     ? Value(ROCDL::CvtPkFp8F32Op::create(b, i32, low, high,
                                                          upperHalf, false))
                     : Value(ROCDL::CvtPkBf8F32Op::create(b, i32, low, high,
                                                          upperHalf, false));
    return arith::TruncIOp::create(b, b.getI16Type(), word);
  });
}

static Value widenFp8(ImplicitLocOpBuilder &b, Value bytes, FloatType type) {
  auto twoFloats = VectorType::get({2}, b.getF32Type());
  return unpackPairs(b, bytes, [&](Value pair) -> Value {
    Value word = arith::ExtUIOp::create(b, b.getI32Type(), pair);
    if (isE4M3(type))
      return ROCDL::CvtPkF32Fp8Op::create(b, twoFloats, word, false);
    return ROCDL::CvtPkF32Bf8Op::create(b, twoFloats, word, false);
  });
}

/// The clamps give 6 for NaN, so the instruction meets only numbers in range.
/// The two halves of a stored byte are in different vectors, so each takes its
/// own.
static Value truncateToFp4(ImplicitLocOpBuilder &b, Value value, FloatType) {
  Elementwise all(b, value);
  value =
      all.select(all.compare(arith::CmpFPredicate::OLT, value, all.f32(6)),
                 all.make<arith::MaxNumFOp>(value, all.f32(-6)), all.f32(6));
  return mapElements(b, value, [&](Value element) {
    Elementwise e(b, element);
    Value word = ROCDL::CvtScaleF32PkFp4F32Op::create(
        b, b.getI32Type(), e.i32(0), element, e.f32(0), /*scale=*/e.f32(1), 0);
    return e.cast<arith::TruncIOp>(word, b.getI8Type());
  });
}

static Value widenFp4(ImplicitLocOpBuilder &b, Value bytes, FloatType) {
  return mapElements(b, bytes, [&](Value byte) -> Value {
    Elementwise e(b, byte);
    Value pair = ROCDL::CvtScaleF32PkF32Fp4Op::create(
        b, VectorType::get({2}, b.getF32Type()),
        e.cast<arith::ExtUIOp>(byte, b.getI32Type()), /*scale=*/e.f32(1), 0);
    return vector::ExtractOp::create(b, pair, 0);
  });
}

ByteConversions fuse::getAMDFp8Conversions() {
  return {truncateToFp8, widenFp8};
}

ByteConversions fuse::getAMDFp4Conversions() {
  return {truncateToFp4, widenFp4};
}
