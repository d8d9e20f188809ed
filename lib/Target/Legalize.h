//===- Legalize.h - Arithmetic that every chip gets right -------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_LEGALIZE_H
#define FUSE_LIB_TARGET_LEGALIZE_H

#include "mlir/IR/Builders.h"

namespace mlir::fuse {

/// A chip's instructions between f32 and a `type` that is held in i8. One that
/// is null is left to software.
struct ByteConversions {
  using Function = Value(ImplicitLocOpBuilder &, Value value, FloatType type);
  Function *truncate = nullptr;
  Function *widen = nullptr;
};

/// What LLVM compiles to instructions that round to nearest even.
struct FloatSupport {
  /// Between f16 and f32.
  bool f16Conversion = false;
  /// From f32 to bf16. The other way is always a shift.
  bool bf16Truncation = false;
  /// Add, subtract, multiply, negate, absolute value, minimum and maximum.
  bool f16Arithmetic = false;
  bool bf16Arithmetic = false;
  /// Those for fp8 take vectors of an even length, of the two FNUZ types or
  /// else of `f8E4M3FN` and `f8E5M2`.
  ByteConversions fp8, fp4;
  bool isFp8Fnuz = false;
};

/// Leaves floats narrower than f32 only in ops that move them and in those of
/// `support`. Any other op computes in f32 and rounds once. Also drops
/// fast-math flags, and expands the ops that neither LLVM nor a math library
/// has. Reports float types that cannot be handled.
LogicalResult legalizeArithmetic(Operation *root, const FloatSupport &support);

/// The number that all elements of `value` are, if it is a constant.
std::optional<double> getUniformConstant(Value value);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_LEGALIZE_H
