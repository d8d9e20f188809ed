//===- Conversions.cpp - NVIDIA's instructions for fp8 and fp4 ------------===//

#include "Target/NVIDIA/Conversions.h"

#include "Target/Elementwise.h"
#include "Target/Pairs.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;

namespace {
/// The least or the greatest of a value and a constant.
struct Clamp {
  Value operand;
  double bound;
  bool isUpper, keepsNaN;
};
} // namespace

static std::optional<Clamp> matchClamp(Value value) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::MinimumFOp, arith::MaximumFOp, arith::MinNumFOp,
                       arith::MaxNumFOp>(op))
    return std::nullopt;
  for (unsigned side : {0, 1})
    if (std::optional<double> bound = getUniformConstant(op->getOperand(side));
        bound && !std::isnan(*bound))
      return Clamp{op->getOperand(1 - side), *bound,
                   isa<arith::MinimumFOp, arith::MinNumFOp>(op),
                   isa<arith::MinimumFOp, arith::MaximumFOp>(op)};
  return std::nullopt;
}

/// Whether clamps keep `value` within `limit` in size, unless it is NaN.
static bool isClamped(Value value, double limit) {
  bool hasUpper = false, hasLower = false;
  while (std::optional<Clamp> clamp = matchClamp(value)) {
    if (std::abs(clamp->bound) > limit)
      return false;
    (clamp->isUpper ? hasUpper : hasLower) = true;
    if (hasUpper && hasLower)
      return true;
    value = clamp->operand;
  }
  return false;
}

/// `value` before the clamps that saturating at `limit` makes needless.
static Value skipClamps(Value value, double limit) {
  std::optional<Clamp> clamp = matchClamp(value);
  bool isNeedless = clamp && clamp->keepsNaN &&
                    (clamp->isUpper ? clamp->bound : -clamp->bound) >= limit;
  return isNeedless ? skipClamps(clamp->operand, limit) : value;
}

/// Rounds two at a time. The instruction saturates, which is all that a clamp
/// to the type's range asks for. Without one, what overflows is replaced: by
/// NaN for E4M3, and by an infinity for E5M2.
static Value truncateToFp8(ImplicitLocOpBuilder &b, Value value,
                           FloatType type) {
  double largest =
      APFloat::getLargest(type.getFloatSemantics()).convertToDouble();
  bool mayOverflow = !isClamped(value, largest);
  Value saturated = skipClamps(value, largest);
  Elementwise e(b, Value(arith::ConstantIntOp::create(b, 0, 16)));
  auto overflows = [&](int64_t position) {
    Value size =
        e.make<math::AbsFOp>(vector::ExtractOp::create(b, value, position));
    return isa<Float8E4M3FNType>(type)
               ? e.compare(arith::CmpFPredicate::OGT, size, e.f32(464))
               : e.compare(arith::CmpFPredicate::OGE, size, e.f32(61440));
  };

  return packPairs(b, value, [&](int64_t i) {
    Value low = vector::ExtractOp::create(b, saturated, i);
    Value high = vector::ExtractOp::create(b, saturated, i + 1);
    Value pair = NVVM::ConvertF32x2ToF8x2Op::create(
        b, b.getI16Type(), high, low, NVVM::FPRoundingMode::RN,
        NVVM::SaturationMode::SATFINITE, /*relu=*/false, type);
    // In both types that is the code after the largest number's.
    for (int64_t byte = 0; mayOverflow && byte < 2; ++byte)
      pair = e.select(
          overflows(i + byte),
          e.make<arith::AddIOp>(pair, e.intLike(pair, 1 << (8 * byte))), pair);
    return pair;
  });
}

/// NVVM's op would need PTX 8.1, and so a newer driver than the instruction.
static Value widenFp8(ImplicitLocOpBuilder &b, Value bytes, FloatType type) {
  StringRef text = isa<Float8E4M3FNType>(type) ? "cvt.rn.f16x2.e4m3x2 $0, $1;"
                                               : "cvt.rn.f16x2.e5m2x2 $0, $1;";
  Value halves = unpackPairs(b, bytes, [&](Value pair) -> Value {
    auto word = LLVM::InlineAsmOp::create(
        b, b.getI32Type(), pair, text, "=r,h", /*has_side_effects=*/false,
        /*is_align_stack=*/false, LLVM::tailcallkind::TailCallKind::None,
        LLVM::AsmDialectAttr(), ArrayAttr());
    return LLVM::BitcastOp::create(b, VectorType::get({2}, b.getF16Type()),
                                   word.getResult(0));
  });
  return Elementwise(b, bytes).cast<arith::ExtFOp>(halves, b.getF32Type());
}

/// The instruction saturates, and gives 6 for NaN, as the cast does. The two
/// halves of a stored byte are in different vectors, so each takes its own.
static Value truncateToFp4(ImplicitLocOpBuilder &b, Value value,
                           FloatType type) {
  Value zero = arith::ConstantOp::create(b, b.getF32FloatAttr(0));
  return mapElements(b, value, [&](Value element) -> Value {
    return NVVM::ConvertF32x2ToF4x2Op::create(b, b.getI8Type(), zero, element,
                                              /*relu=*/false, type);
  });
}

static Value widenFp4(ImplicitLocOpBuilder &b, Value bytes, FloatType type) {
  Value halves = mapElements(b, bytes, [&](Value byte) -> Value {
    Value pair = NVVM::ConvertF4x2ToF16x2Op::create(
        b, VectorType::get({2}, b.getF16Type()), byte, /*relu=*/false, type);
    return vector::ExtractOp::create(b, pair, 0);
  });
  return Elementwise(b, bytes).cast<arith::ExtFOp>(halves, b.getF32Type());
}

void fuse::addNVIDIAConversions(FloatSupport &support, unsigned chip,
                                bool hasFp4) {
  if (chip >= 89)
    support.fp8.truncate = truncateToFp8;
  if (chip >= 90)
    support.fp8.widen = widenFp8;
  if (hasFp4)
    support.fp4 = {truncateToFp4, widenFp4};
}
