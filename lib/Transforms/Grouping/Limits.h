//===- Limits.h - How large one kernel may be -------------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_LIMITS_H
#define FUSE_LIB_TRANSFORMS_GROUPING_LIMITS_H

namespace mlir::fuse::grouping {

/// Scalar ops in a body. The backward of a 70-op polynomial GELU has about 150.
constexpr unsigned kMaxBodyOps = 512;

/// Inputs and outputs together.
constexpr unsigned kMaxOperands = 32;

/// Each reduction of a body holds registers and may cost a barrier.
constexpr unsigned kMaxReductions = 8;

/// The body is repeated for each part of a packed result.
constexpr unsigned kMaxParts = 4;

/// A reduction to one number runs on a small share of a GPU, so a matrix with
/// more elements than this is left to the host compiler.
constexpr double kMaxWholeReduction = 1 << 22;

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_LIMITS_H
