//===- Scratch.h - An array that is usually on the stack --------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_SCRATCH_H
#define FUSE_RUNTIME_CORE_SCRATCH_H

#include <cstddef>
#include <memory>

namespace mlir::fuse::runtime {

/// `size` uninitialised elements, on the heap only if there are more than `N`.
template <typename T, size_t N>
class Scratch {
public:
  explicit Scratch(size_t size) {
    if (size > N) {
      heap = std::make_unique<T[]>(size);
      elements = heap.get();
    }
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  T *data() const { return elements; }
  T &operator[](size_t index) const { return elements[index]; }

private:
  T stack[N];
  std::unique_ptr<T[]> heap;
  T *elements = stack;
};

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_CORE_SCRATCH_H
