//===- Fiber.cpp - A function that can be suspended -----------------------===//

#include "host/Fiber.h"

#include <algorithm>
#include <cstdint>
#include <sys/mman.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define FUSE_ADDRESS_SANITIZER
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define FUSE_ADDRESS_SANITIZER
#endif

#ifdef FUSE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

using namespace mlir::fuse::runtime;

#ifdef __x86_64__
// `swapcontext` makes a system call, which costs fifty times as much as this.
extern "C" void fuseSwitchStack(void **from, void **to);
asm(R"(
  .pushsection .text
  .globl fuseSwitchStack
  .hidden fuseSwitchStack
  .type fuseSwitchStack, @function
fuseSwitchStack:
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq (%rsi), %rsp
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  ret
  .size fuseSwitchStack, . - fuseSwitchStack
  .popsection
)");
constexpr auto switchContext = fuseSwitchStack;
#else
constexpr auto switchContext = swapcontext;
#endif

/// These two tell AddressSanitizer that the stack changes.
static void beginSwitch([[maybe_unused]] void **state,
                        [[maybe_unused]] const void *stack,
                        [[maybe_unused]] size_t size) {
#ifdef FUSE_ADDRESS_SANITIZER
  __sanitizer_start_switch_fiber(state, stack, size);
#endif
}

static void endSwitch([[maybe_unused]] void *state,
                      [[maybe_unused]] const void **previousStack,
                      [[maybe_unused]] size_t *previousSize) {
#ifdef FUSE_ADDRESS_SANITIZER
  __sanitizer_finish_switch_fiber(state, previousStack, previousSize);
#endif
}

static thread_local Fiber *resumed;

void Fiber::start() {
  Fiber &fiber = *resumed;
  endSwitch(nullptr, &fiber.callerStack, &fiber.callerSize);
  fiber.entry(fiber.argument);
  fiber.returned = true;
  beginSwitch(nullptr, fiber.callerStack, fiber.callerSize);
  switchContext(&fiber.own, &fiber.caller);
}

void Fiber::prepare(char *newStack, size_t newSize, void (*newEntry)(void *),
                    void *newArgument) {
  stack = newStack;
  size = newSize;
  entry = newEntry;
  argument = newArgument;
  returned = false;
#ifdef FUSE_ADDRESS_SANITIZER
  __asan_unpoison_memory_region(stack, size);
#endif
#ifdef __x86_64__
  // What `fuseSwitchStack` pops: six registers and the address of `start`,
  // which then finds a null return address and the alignment of a call.
  void **frame = reinterpret_cast<void **>(stack + size) - 8;
  std::fill_n(frame, 8, nullptr);
  frame[6] = reinterpret_cast<void *>(&start);
  own = static_cast<void *>(frame);
#else
  getcontext(&own);
  own.uc_stack.ss_sp = stack;
  own.uc_stack.ss_size = size;
  makecontext(&own, &start, 0);
#endif
}

void Fiber::resume() {
  resumed = this;
  void *state = nullptr;
  beginSwitch(&state, stack, size);
  switchContext(&caller, &own);
  endSwitch(state, nullptr, nullptr);
}

void Fiber::suspend() {
  void *state = nullptr;
  beginSwitch(&state, callerStack, callerSize);
  switchContext(&own, &caller);
  endSwitch(state, &callerStack, &callerSize);
}

StackPool::~StackPool() {
  if (memory)
    munmap(memory, capacity);
}

bool StackPool::reset(size_t count, size_t bytes) {
  released.clear();
  used = 0;
  // A size that only grows keeps the touched pages the same from one launch to
  // the next. Its odd part spreads the stacks' tops over the cache's sets.
  constexpr size_t step = 65536, stagger = 320;
  stackSize = std::max(stackSize, (bytes + step - 1) / step * step + stagger);
  if (count * stackSize <= capacity)
    return true;

  if (memory)
    munmap(memory, capacity);
  capacity = count * stackSize;
  void *mapping = mmap(nullptr, capacity, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) {
    memory = nullptr;
    capacity = stackSize = 0;
    return false;
  }
  madvise(mapping, capacity, MADV_NOHUGEPAGE);
  memory = static_cast<char *>(mapping);
  return true;
}

char *StackPool::acquire() {
  if (released.empty())
    return memory + used++ * stackSize;
  char *stack = released.back();
  released.pop_back();
  return stack;
}
