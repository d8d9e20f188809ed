//===- ThreadPool.h - Spreading blocks over cores ---------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_HOST_THREADPOOL_H
#define FUSE_RUNTIME_HOST_THREADPOOL_H

#include <cstdint>
#include <functional>

namespace mlir::fuse::runtime {

/// The cores that this process may use.
int64_t getCoreCount();

/// Calls `body(begin, end)` on ranges that partition [0, count), from this
/// thread and from the pool's, and waits for them. While another thread has the
/// pool, this one does all its work itself. A forked child gets a new pool.
void parallelFor(int64_t count,
                 const std::function<void(int64_t, int64_t)> &body);

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_HOST_THREADPOOL_H
