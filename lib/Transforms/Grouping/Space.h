//===- Space.h - The loops of a kernel --------------------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_SPACE_H
#define FUSE_LIB_TRANSFORMS_GROUPING_SPACE_H

#include "Transforms/Grouping/Sizes.h"

namespace mlir::fuse::grouping {

using Loop = unsigned;
using Loops = SmallVector<Loop, 2>;

/// `offset + step * i`, where `i` counts through `loops` in row-major order.
/// This is what a slice followed by an expansion can express. An index with a
/// dynamic loop spans its whole dimension.
struct Index {
  Loops loops;
  int64_t offset = 0;
  int64_t step = 1;

  /// The index of the same elements in the tensor that these are a slice of.
  Index scaled(int64_t byOffset, int64_t byStep) const {
    return {loops, byOffset + byStep * offset,
            loops.empty() ? 1 : byStep * step};
  }
  bool operator==(const Index &other) const {
    return loops == other.loops && offset == other.offset && step == other.step;
  }
};

/// An index for each dimension of a tensor.
using Access = SmallVector<Index, 4>;

/// For each dimension of a tensor, the loops that span it.
using Layout = SmallVector<Loops, 4>;

/// The loops that a list of indices uses, in order.
Loops getLoops(ArrayRef<Index> access);
Layout getLayout(ArrayRef<Index> access);

/// The loops of a kernel, none of size 1. They start as the dimensions of one
/// of its results. Reductions add to them, and reshapes split them.
class Space {
public:
  explicit Space(ArrayRef<Size> shape);

  Size getSize(Loop loop) const { return sizes[loop]; }
  Shape getSizes(ArrayRef<Loop> loops) const;
  /// All loops from the outermost, with or without the one over parts.
  Loops getOrder(bool withParts = false) const;
  /// The layout of the result that the loops came from.
  const Layout &getLayout() const { return layout; }

  /// Adds the loops that a per-row or per-column result lacks. Once only.
  bool addLoops(ArrayRef<Size> shape, bool areOutermost);

  /// The kernel does not iterate over this loop, but repeats its body.
  std::optional<Loop> getPartsLoop() const { return partsLoop; }
  /// Once only, and for a loop of the result.
  bool setPartsLoop(Loop loop);

  /// Whether `loops` together certainly count as far as `shape` has elements.
  bool spans(ArrayRef<Loop> loops, ArrayRef<Size> shape) const;
  /// Whether `access` visits each element of a tensor of `shape`.
  bool isWhole(ArrayRef<Index> access, ArrayRef<Size> shape) const;

  /// The position in row-major order of an element of a tensor of `shape`.
  std::optional<Index> flatten(ArrayRef<Index> access,
                               ArrayRef<Size> shape) const;
  /// The inverse. It fails where a loop runs across dimensions, but with
  /// `maySplit` first splits that loop, so that a later attempt gets further.
  std::optional<Access> unflatten(Index flat, ArrayRef<Size> shape,
                                  bool maySplit);
  /// The elements of a tensor with `layout` that belong to one part.
  std::optional<Access> getAccess(const Layout &layout, int64_t part) const;

  /// Grows with each change, after which earlier indices mean nothing.
  unsigned getVersion() const { return version; }

private:
  Loops createLoops(ArrayRef<Size> shape);
  void split(Loop loop, ArrayRef<Size> shape);
  bool takeInnermost(Index &flat, ArrayRef<Size> shape, bool maySplit,
                     Index &taken);

  Shape sizes;
  /// Each dynamic size that has been split, and its factors, oldest first.
  SmallVector<std::pair<Size, Shape>, 0> factorizations;
  Layout layout;
  Loops outermost, innermost;
  std::optional<Loop> partsLoop;
  unsigned version = 0;
};

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_SPACE_H
