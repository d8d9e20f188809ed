//===- Fiber.h - A function that can be suspended ---------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_HOST_FIBER_H
#define FUSE_RUNTIME_HOST_FIBER_H

#include <cstddef>
#include <vector>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace mlir::fuse::runtime {

/// A fiber that is never resumed again runs no destructors.
class Fiber {
public:
  /// The first `resume` calls `entry(argument)` on the given stack.
  void prepare(char *stack, size_t size, void (*entry)(void *), void *argument);

  /// Runs the fiber until it suspends or returns.
  void resume();
  /// Called on the fiber. Returns to the caller of `resume`.
  void suspend();

  bool hasReturned() const { return returned; }
  char *getStack() const { return stack; }
  bool stackContains(const void *address) const {
    return stack <= address && address < stack + size;
  }

private:
  static void start();

#ifdef __x86_64__
  using Context = void *;
#else
  using Context = ucontext_t;
#endif
  Context own{};
  Context caller{};
  char *stack = nullptr;
  size_t size = 0;
  void (*entry)(void *) = nullptr;
  void *argument = nullptr;
  bool returned = false;
  /// Where AddressSanitizer says the caller's stack is.
  const void *callerStack = nullptr;
  size_t callerSize = 0;
};

/// Stacks of one size. Only the pages that are touched take memory, and the
/// stack that was released last is handed out first.
class StackPool {
public:
  StackPool() = default;
  StackPool(const StackPool &) = delete;
  StackPool &operator=(const StackPool &) = delete;
  ~StackPool();

  /// Forgets all stacks, and makes room for `count` of at least `bytes`.
  /// Returns false if there is no such room.
  bool reset(size_t count, size_t bytes);
  size_t getStackSize() const { return stackSize; }

  char *acquire();
  void release(char *stack) { released.push_back(stack); }

private:
  char *memory = nullptr;
  size_t capacity = 0;
  size_t stackSize = 0;
  size_t used = 0;
  std::vector<char *> released;
};

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_HOST_FIBER_H
