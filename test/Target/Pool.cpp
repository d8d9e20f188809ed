//===- Pool.cpp - The cpu device's threads --------------------------------===//

#include "Harness.h"

#include "host/ThreadPool.h"

#include <atomic>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace mlir;
using namespace mlir::fuse::runtime;

static bool visitsEachOnce(int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  parallelFor(count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      ++visits[i];
  });
  return llvm::all_of(visits, [](const auto &times) { return times == 1; });
}

/// Two ranges that wait for each other end in time only on two threads.
static bool usesAnotherThread() {
  using namespace std::chrono;
  if (getCoreCount() == 1)
    return true;
  std::atomic<int> started{0}, met{0};
  auto deadline = steady_clock::now() + seconds(30);
  parallelFor(2, [&](int64_t, int64_t) {
    ++started;
    while (started < 2 && steady_clock::now() < deadline)
      std::this_thread::yield();
    met += started == 2;
  });
  return met == 2;
}

static bool servesSeveralCallers() {
  std::atomic<bool> passes{true};
  std::vector<std::thread> callers(4);
  for (std::thread &caller : callers)
    caller = std::thread([&] {
      for (int64_t count = 1; count < 200; ++count)
        if (!visitsEachOnce(count))
          passes = false;
    });
  for (std::thread &caller : callers)
    caller.join();
  return passes;
}

/// Forks while another thread has the pool.
static bool survivesFork() {
  std::atomic<bool> hasPool{false}, hasForked{false};
  std::thread holder([&] {
    parallelFor(2, [&](int64_t, int64_t) {
      for (hasPool = true; !hasForked;)
        std::this_thread::yield();
    });
  });
  while (!hasPool)
    std::this_thread::yield();
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(visitsEachOnce(1000) && usesAnotherThread() ? 0 : 1);
  }
  hasForked = true;
  holder.join();
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void fuse::test::checkThreadPool() {
  auto report = [](StringRef name, bool passes) {
    llvm::outs() << name << (passes ? ": yes\n" : ": no\n");
  };
  report("uses another thread", usesAnotherThread());
  report("serves several callers", servesSeveralCallers());
  report("survives fork", survivesFork());
}
