//===- Overlap.cpp - Whether strided tensors share bytes ------------------===//
//
// Either question asks whether `sum(step[i] * x[i]) == total` has a solution in
// integers `0 <= x[i] <= limit[i]`. That is hard in general, but with the large
// steps first, real layouts leave one or two candidates for each `x[i]`.
//
//===----------------------------------------------------------------------===//

#include "core/Overlap.h"
#include "core/Scratch.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

using namespace mlir::fuse;
using namespace mlir::fuse::runtime;

namespace {
class BoundedSum {
public:
  explicit BoundedSum(size_t capacity) : terms(capacity) {}

  void add(int64_t step, int64_t limit) {
    if (step == 0 || limit == 0)
      return;
    for (size_t i = 0; i < size; ++i) {
      if (terms[i].step == step) {
        terms[i].limit += limit;
        return;
      }
    }
    terms[size++] = {step, limit, 0, 0};
  }

  bool mayEqual(int64_t total) {
    std::sort(terms.data(), terms.data() + size,
              [](const Term &a, const Term &b) { return a.step < b.step; });
    int64_t reach = 0;
    int64_t divisor = 0;
    for (size_t i = 0; i < size; ++i) {
      terms[i].reachBelow = reach;
      reach += terms[i].step * terms[i].limit;
      terms[i].divisor = divisor = std::gcd(divisor, terms[i].step);
    }
    return total >= 0 && search(size, total);
  }

private:
  /// Tries to make `total` of the `count` smallest terms.
  bool search(size_t count, int64_t total) {
    if (count == 0)
      return total == 0;
    const Term &term = terms[count - 1];
    if (total % term.divisor != 0)
      return false;
    for (int64_t x = std::min(term.limit, total / term.step);
         x >= 0 && total - x * term.step <= term.reachBelow; --x)
      if (--budget < 0 || search(count - 1, total - x * term.step))
        return true;
    return false;
  }

  struct Term {
    int64_t step;
    int64_t limit;
    /// The most that the smaller terms add up to.
    int64_t reachBelow;
    /// Divides this step and the smaller ones.
    int64_t divisor;
  };
  Scratch<Term, 24> terms;
  size_t size = 0;
  int64_t budget = 1 << 16;
};
} // namespace

/// The stride of a dimension of size 1 may hold anything.
static int64_t getStep(const Layout &layout, int32_t dim) {
  return layout.shape[dim] == 1 ? 0 : std::abs(layout.strides[dim]);
}

bool runtime::mayOverlap(const Layout &a, const Layout &b) {
  if (a.end <= b.begin || b.end <= a.begin)
    return false;
  // Walk up from the first byte of `a` and down from the last of `b`.
  BoundedSum sum(a.rank + b.rank + 1);
  for (const Layout *layout : {&a, &b}) {
    sum.add(1, layout->elementBytes - 1);
    for (int32_t dim = 0; dim < layout->rank; ++dim)
      sum.add(getStep(*layout, dim) * layout->elementBytes,
              layout->shape[dim] - 1);
  }
  return sum.mayEqual(static_cast<int64_t>(b.end - 1 - a.begin));
}

/// Whether each dimension steps over all that the later ones span.
static bool isRowMajor(const Layout &layout) {
  int64_t span = 0;
  for (int32_t dim = layout.rank - 1; dim >= 0; --dim) {
    if (layout.shape[dim] > 1 && getStep(layout, dim) <= span)
      return false;
    span += getStep(layout, dim) * (layout.shape[dim] - 1);
  }
  return true;
}

bool runtime::mayOverlapItself(const Layout &layout) {
  if (isRowMajor(layout))
    return false;
  // Two indices of one element first differ in some dimension, by 1 to n-1, and
  // in each later one by -(n-1) to n-1. Shift both ranges to start at zero.
  for (int32_t first = 0; first < layout.rank; ++first) {
    if (layout.shape[first] == 1)
      continue;
    BoundedSum sum(layout.rank);
    sum.add(getStep(layout, first), layout.shape[first] - 2);
    int64_t total = -getStep(layout, first);
    for (int32_t dim = first + 1; dim < layout.rank; ++dim) {
      int64_t step = getStep(layout, dim);
      if (step == 0)
        continue;
      sum.add(step, 2 * (layout.shape[dim] - 1));
      total += step * (layout.shape[dim] - 1);
    }
    if (sum.mayEqual(total))
      return true;
  }
  return false;
}
