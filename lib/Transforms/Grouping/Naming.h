//===- Naming.h - Naming a value everywhere or nowhere ----------*- C++ -*-===//
//
// Kernels may compute one value of the source in several places, and only some
// of those may hold its whole idiom:
//
//   kernel 1:  r = rsqrt(mean(x * x))   y = x * r   m = max(y)
//   kernel 2:                           y = x * r   y / m
//
// A named `y` rounds once, and the other twice, so `y / m` could exceed 1. Such
// a value stays as written in every place. Here only `r` is named.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_NAMING_H
#define FUSE_LIB_TRANSFORMS_GROUPING_NAMING_H

#include "Transforms/Grouping/BuildKernel.h"
#include "Transforms/Grouping/Plan.h"
#include "Transforms/Idioms.h"

namespace mlir::fuse::grouping {

class Namer {
public:
  /// Tries out the kernels that repeat a value, and leaves the IR as it was.
  Namer(RewriterBase &rewriter, Graph &graph, ArrayRef<Kernel> kernels);

  SmallVector<NearMiss> nameIdioms(const BuiltKernel &kernel);

private:
  using Steps = DenseSet<const Step *>;

  /// Adds each step of `kernel` that it names to `named`, and each that it
  /// still computes afterwards to `unnamed`.
  void tryOut(const Kernel &kernel, Steps &named, Steps &unnamed);
  bool mayName(const BuiltKernel &kernel, Value value) const;

  RewriterBase &rewriter;
  Graph &graph;
  Steps asWritten;
};

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_NAMING_H
