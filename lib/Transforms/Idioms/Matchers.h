//===- Matchers.h - One matcher for each idiom ------------------*- C++ -*-===//
//
// A matcher starts from the op that is rarest in its idiom, and changes
// nothing. A rewrite redirects the uses of what was matched, and leaves the old
// ops in place, because a backward pass may share some of them. It returns
// whether `mayName` let it redirect all.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TRANSFORMS_IDIOMS_MATCHERS_H
#define FUSE_LIB_TRANSFORMS_IDIOMS_MATCHERS_H

#include "Transforms/Idioms.h"
#include "Transforms/Idioms/Polynomial.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/IR/PatternMatch.h"

#include <string>

namespace mlir::fuse {

/// An idiom, or why something that resembles one is not, or neither.
template <typename Found>
struct Match {
  Match() = default;
  Match(Found idiom) : idiom(std::move(idiom)) {}
  Match(std::string reason) : reason(std::move(reason)) {}

  std::optional<Found> idiom;
  std::string reason;
};

//===----------------------------------------------------------------------===//
// RMSNorm
//===----------------------------------------------------------------------===//

struct RmsNorm {
  struct Part {
    Value input;
    /// The values that are `input * inverse_root`.
    SmallVector<Value, 1> normalized;
  };

  /// One, unless the row comes in parts.
  SmallVector<Part, 1> parts;
  /// Null where epsilon is `constantEpsilon`.
  Value epsilon;
  double constantEpsilon = 0;
  std::optional<double> meanScale;
  /// The squares are scaled by `squareScale * length ^ lengthPower` before they
  /// are summed, where `length` is a float of a dynamic row length.
  double squareScale = 1;
  int lengthPower = 0;
  Value length;
  /// The type that the idiom is evaluated in.
  Type type;
  /// The square root, or its reciprocal.
  Operation *root = nullptr;
  /// The values that are `inverse_root`.
  SmallVector<Value, 1> inverseRoots;
  /// Other divisions by the square root.
  SmallVector<Operation *, 1> divisions;
};

/// Starts from a square root or a reciprocal one, however spelled.
Match<RmsNorm> matchRmsNorm(Operation *root);
bool rewriteRmsNorm(RewriterBase &rewriter, const RmsNorm &norm,
                    MayName mayName);

/// If `value` is the float of a constant times all dynamic sizes of a row of
/// `op`, gives that constant.
std::optional<double> matchDynamicRowLength(RowwiseOp op, Value value);

//===----------------------------------------------------------------------===//
// Activations
//===----------------------------------------------------------------------===//

/// `result` is the activation, times `factor` if that is not null.
struct ActivationUse {
  Value result;
  Value factor;
};

struct Activation {
  enum Kind : uint8_t { Silu, Gelu };

  Kind kind;
  Value input;
  /// The `exp`, `tanh` or `erf`.
  Operation *curve = nullptr;
  SmallVector<ActivationUse, 1> uses;
  GeluForm geluForm = GeluForm::Erf;
  double scale = 0;
  double cubic = 0;
};

/// Starts from an `exp` or a `tanh`.
Match<Activation> matchSilu(Operation *curve);
/// Starts from an `erf` or a `tanh`.
Match<Activation> matchGelu(Operation *curve);
bool rewriteActivation(RewriterBase &rewriter, const Activation &activation,
                       MayName mayName);

/// Finds the values that are `formula` in the variables (`input`, the result of
/// `inner`).
SmallVector<ActivationUse, 1> findActivationUses(Value input, Operation *inner,
                                                 const Polynomial &formula);

/// `0.5 * x * (1 + t)`, in the variables (x, t).
inline Polynomial getHalfOfOnePlus() { return {{0.5, {1, 0}}, {0.5, {1, 1}}}; }

} // namespace mlir::fuse

#endif // FUSE_LIB_TRANSFORMS_IDIOMS_MATCHERS_H
