//===- ThreadPool.cpp - Spreading blocks over cores -----------------------===//

#include "host/ThreadPool.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <pthread.h>
#include <sched.h>

using namespace mlir::fuse::runtime;

namespace {

struct Job {
  const std::function<void(int64_t, int64_t)> &body;
  int64_t count;
  int64_t chunk;
  std::atomic<int64_t> next{0};

  bool hasWork() const { return next < count; }
  void work() {
    for (int64_t begin = next.fetch_add(chunk); begin < count;
         begin = next.fetch_add(chunk))
      body(begin, std::min(count, begin + chunk));
  }
};

/// Never destroyed, so that nothing waits for its threads at exit.
class Pool {
public:
  void run(Job &newJob) {
    std::unique_lock<std::mutex> lock(mutex);
    if (isBusy) {
      lock.unlock();
      return newJob.work();
    }
    isBusy = true;
    job = &newJob;
    startWorkers(std::min(getCoreCount(), newJob.count) - 1);
    lock.unlock();
    posted.notify_all();

    newJob.work();

    lock.lock();
    job = nullptr;
    left.wait(lock, [&] { return working == 0; });
    isBusy = false;
  }

private:
  /// Where the system refuses a thread, the others do its share.
  void startWorkers(int64_t wanted) {
    auto entry = [](void *pool) -> void * {
      static_cast<Pool *>(pool)->serve();
    };
    for (pthread_t thread; workers < wanted; ++workers) {
      if (pthread_create(&thread, nullptr, entry, this) != 0)
        return;
      pthread_detach(thread);
    }
  }

  [[noreturn]] void serve() {
    std::unique_lock<std::mutex> lock(mutex);
    while (true) {
      posted.wait(lock, [&] { return job && job->hasWork(); });
      Job &taken = *job;
      ++working;
      lock.unlock();
      taken.work();
      lock.lock();
      if (--working == 0)
        left.notify_one();
    }
  }

  std::mutex mutex;
  std::condition_variable posted;
  std::condition_variable left;
  Job *job = nullptr;
  bool isBusy = false;
  int64_t workers = 0;
  int64_t working = 0;
};

} // namespace

static Pool &getPool() {
  // A child has none of the threads, and may have copied a locked mutex.
  static Pool *pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&getPool()) Pool; });
    return new Pool;
  }();
  return *pool;
}

int64_t mlir::fuse::runtime::getCoreCount() {
  static const int64_t count = [] {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                            : 1;
  }();
  return count;
}

void mlir::fuse::runtime::parallelFor(
    int64_t count, const std::function<void(int64_t, int64_t)> &body) {
  // Several chunks a core, so that one that is held up delays little.
  constexpr int64_t chunksPerCore = 8;
  Job job{body, count,
          std::max<int64_t>(1, count / (getCoreCount() * chunksPerCore))};
  getPool().run(job);
}
