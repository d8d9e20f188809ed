//===- Scalars.h - Reading and writing scalar arithmetic --------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_IDIOMS_SCALARS_H
#define FUSE_LIB_TRANSFORMS_IDIOMS_SCALARS_H

#include "mlir/IR/Builders.h"

#include <optional>

namespace mlir::fuse {

/// Whether an idiom can be evaluated in `type`.
bool isIdiomType(Type type);

/// `value`, rounded to the nearest number of the float `type`.
double roundTo(Type type, double value);

/// The number that `value` is, if it is a constant or a short computation on
/// constants. Each step rounds as the program would.
std::optional<double> getConstant(Value value);

/// The earliest value that is the same number as `value`, before any widening.
Value skipExactCasts(Value value);

/// `value` and what it is computed from by a few casts and arithmetic ops,
/// nearest first. The search does not look into `stop`.
SmallVector<Value> getNearbyOperands(Value value, Value stop = {});

/// What is computed from the result of `op`, in the same block, by a few casts
/// and arithmetic ops. The values are in program order.
SmallVector<Value> getNearbyResults(Operation *op);

/// Casts `value` to the float `type` with one rounding at most, reusing an
/// earlier widening where there is one.
Value createFloatCast(OpBuilder &builder, Location loc, Value value, Type type);

/// The locations of the ops that compute `results` from `inputs`, within the
/// block of the results.
Location fuseLocations(ArrayRef<Value> results, ArrayRef<Value> inputs);

} // namespace mlir::fuse

#endif // FUSE_LIB_TRANSFORMS_IDIOMS_SCALARS_H
