//===- Overlap.h - Whether strided tensors share bytes ----------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_OVERLAP_H
#define FUSE_RUNTIME_CORE_OVERLAP_H

#include <cstdint>

namespace mlir::fuse::runtime {

/// A tensor that has elements, and spans less than 2^61 bytes.
struct Layout {
  /// Its lowest byte, and the one after its highest.
  uintptr_t begin;
  uintptr_t end;
  int64_t elementBytes;
  int32_t rank;
  const int64_t *shape;
  const int64_t *strides;
};

/// Both answers are exact, so that the two halves of a packed matrix do not
/// count as overlapping. The exception is a contrived layout that would take
/// more than a millisecond to decide, for which they say yes.
bool mayOverlap(const Layout &a, const Layout &b);
bool mayOverlapItself(const Layout &layout);

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_CORE_OVERLAP_H
