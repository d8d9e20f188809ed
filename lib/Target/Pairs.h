//===- Pairs.h - Instructions for one or two elements -----------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_PAIRS_H
#define FUSE_LIB_TARGET_PAIRS_H

#include "mlir/IR/Builders.h"

namespace mlir::fuse {

/// Applies `convert` to a scalar, or to each element of a vector.
Value mapElements(ImplicitLocOpBuilder &b, Value value,
                  function_ref<Value(Value)> convert);

/// Whether `value` is a vector of an even length, as the two below need.
bool hasPairs(Value value);

/// Gives the bytes of which `convert` makes an i16 for the elements `first` and
/// `first + 1` of `value`. The first goes in the low byte.
Value packPairs(ImplicitLocOpBuilder &b, Value value,
                function_ref<Value(int64_t first)> convert);

/// Gives the elements of which `convert` makes a vector of two for each i16 of
/// `bytes`.
Value unpackPairs(ImplicitLocOpBuilder &b, Value bytes,
                  function_ref<Value(Value pair)> convert);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_PAIRS_H
