//===- Arithmetic.cpp - Arithmetic by NVIDIA's own instructions -----------===//

#include "Target/NVIDIA/Arithmetic.h"

#include "Target/Elementwise.h"
#include "Target/Legalize.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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
Value mlir::fuse::truncateToFp8(ImplicitLocOpBuilder &b, Value value,
                                FloatType type) {
  auto vector = dyn_cast<VectorType>(value.getType());
  if (!isa<Float8E4M3FNType, Float8E5M2Type>(type) || !vector ||
      vector.getNumElements() % 2 != 0)
    return nullptr;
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

  SmallVector<Value> pairs;
  for (int64_t i = 0; i < vector.getNumElements(); i += 2) {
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
    pairs.push_back(pair);
  }
  Value packed = vector::FromElementsOp::create(
      b, VectorType::get({vector.getNumElements() / 2}, b.getI16Type()), pairs);
  return vector::BitCastOp::create(b, vector.clone(b.getI8Type()), packed);
}

/// ptxas divides by the steps below, and branches after each quotient to test
/// its range, so that a thread's quotients cannot overlap. Here all are tested
/// at once.
///
/// A dividend of 2^-100 or more makes the remainder exact. A divisor, or a
/// quotient, that is out of range gives a quotient that is tiny or NaN.
static Value divideTogether(ImplicitLocOpBuilder &b, arith::DivFOp op,
                            VectorType type) {
  Value isSafe = arith::ConstantIntOp::create(b, 1, 1);
  Elementwise e(b, isSafe);
  Value one = e.f32(1), least = e.f32(0x1p-100F);
  SmallVector<Value> quotients;
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    Value x = vector::ExtractOp::create(b, op.getLhs(), i);
    Value y = vector::ExtractOp::create(b, op.getRhs(), i);
    Value negated = e.make<arith::NegFOp>(y);
    Value rough = NVVM::RcpApproxFtzF32Op::create(b, y.getType(), y);
    Value inverse = e.make<math::FmaOp>(
        rough, e.make<math::FmaOp>(negated, rough, one), rough);
    Value estimate = e.make<arith::MulFOp>(x, inverse);
    Value remainder = e.make<math::FmaOp>(negated, estimate, x);
    quotients.push_back(e.make<math::FmaOp>(inverse, remainder, estimate));
    for (Value tested : {x, quotients.back()})
      isSafe = e.make<arith::AndIOp>(
          isSafe, e.compare(arith::CmpFPredicate::OGE,
                            e.make<math::AbsFOp>(tested), least));
  }

  auto branch = scf::IfOp::create(b, type, isSafe, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, e.make<vector::FromElementsOp>(type, quotients));
  b.setInsertionPointToStart(branch.elseBlock());
  // Keeps LLVM from dividing before it knows that it has to.
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.sideeffect"),
                                ValueRange());
  scf::YieldOp::create(b, b.clone(*op)->getResults());
  return branch.getResult(0);
}

void mlir::fuse::batchDivisions(Operation *root) {
  replaceEach<arith::DivFOp>(root, [](const Elementwise &e, arith::DivFOp op) {
    auto type = dyn_cast<VectorType>(op.getType());
    bool gains =
        type && type.getElementType().isF32() && type.getNumElements() > 1;
    return gains ? divideTogether(e.b, op, type) : Value();
  });
}
