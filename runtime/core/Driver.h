//===- Driver.h - A vendor's library ----------------------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_DRIVER_H
#define FUSE_RUNTIME_CORE_DRIVER_H

#include "core/CodeProvider.h"

#include <string>

namespace mlir::fuse::runtime {

/// A function of a driver. Both vendors return an error code, which is 0 for
/// success, and take handles and device addresses of the size of a pointer.
template <typename... Parameters>
struct EntryPoint {
  const char *name = nullptr;
  int (*function)(Parameters...) = nullptr;
};

/// What CUDA and HIP have in common: our name, theirs, and the parameters.
// clang-format off
#define FUSE_COMMON_ENTRY_POINTS(X)                                            \
  X(init, cuInit, hipInit, unsigned)                                           \
  X(getDeviceCount, cuDeviceGetCount, hipGetDeviceCount, int *)                \
  X(getDeviceAttribute, cuDeviceGetAttribute, hipDeviceGetAttribute,           \
    int *, int, int)                                                           \
  X(getActiveBlocks, cuOccupancyMaxActiveBlocksPerMultiprocessor,              \
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,                        \
    int *, void *, int, size_t)                                                \
  X(allocate, cuMemAlloc, hipMalloc, void **, size_t)                          \
  X(release, cuMemFree, hipFree, void *)                                       \
  X(copyToDevice, cuMemcpyHtoDAsync, hipMemcpyHtoDAsync,                       \
    void *, const void *, size_t, void *)                                      \
  X(copyToHost, cuMemcpyDtoHAsync, hipMemcpyDtoHAsync,                         \
    void *, const void *, size_t, void *)                                      \
  X(copyOnDevice, cuMemcpyDtoDAsync, hipMemcpyDtoDAsync,                       \
    void *, const void *, size_t, void *)                                      \
  X(createStream, cuStreamCreate, hipStreamCreateWithFlags, void **, unsigned) \
  X(destroyStream, cuStreamDestroy, hipStreamDestroy, void *)                  \
  X(awaitStream, cuStreamSynchronize, hipStreamSynchronize, void *)            \
  X(isCapturing, cuStreamIsCapturing, hipStreamIsCapturing, void *, int *)     \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode,                    \
    hipThreadExchangeStreamCaptureMode, int *)                                 \
  X(beginCapture, cuStreamBeginCapture, hipStreamBeginCapture, void *, int)    \
  X(endCapture, cuStreamEndCapture, hipStreamEndCapture, void *, void **)      \
  X(destroyGraph, cuGraphDestroy, hipGraphDestroy, void *)                     \
  X(instantiate, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags,    \
    void **, void *, unsigned long long)                                       \
  X(replay, cuGraphLaunch, hipGraphLaunch, void *, void *)                     \
  X(destroyExecutable, cuGraphExecDestroy, hipGraphExecDestroy, void *)        \
  X(createEvent, cuEventCreate, hipEventCreateWithFlags, void **, unsigned)    \
  X(destroyEvent, cuEventDestroy, hipEventDestroy, void *)                     \
  X(recordEvent, cuEventRecord, hipEventRecord, void *, void *)                \
  X(getElapsedTime, cuEventElapsedTime, hipEventElapsedTime,                   \
    float *, void *, void *)
// clang-format on

/// A vendor's library, which stays open once it has been opened.
class Driver {
public:
  virtual ~Driver() = default;

  /// Turns an error into a status that names the call.
  template <typename... Parameters, typename... Arguments>
  FuseStatus call(const EntryPoint<Parameters...> &entry,
                  Arguments... arguments) const {
    int error = entry.function(arguments...);
    return error == 0 ? FUSE_OK : report(entry.name, error);
  }

  /// For cleaning up, where a failure must not replace the last message.
  template <typename... Parameters, typename... Arguments>
  void callQuietly(const EntryPoint<Parameters...> &entry,
                   Arguments... arguments) const {
    if (entry.function(arguments...) != 0)
      forgetError();
  }

  FuseStatus report(const char *call, int error) const;

  /// Keeps a failure of ours from the host program's own error checks.
  virtual void forgetError() const {}

  /// Fails unless the driver has a device `ordinal`, which we call `name`.
  FuseStatus checkOrdinal(int ordinal, const std::string &name) const;

#define FUSE_DECLARE(name, cuda, hip, ...) EntryPoint<__VA_ARGS__> name;
  FUSE_COMMON_ENTRY_POINTS(FUSE_DECLARE)
#undef FUSE_DECLARE

protected:
  /// Gives the function of that name, or null.
  virtual void *find(const char *name) const = 0;
  virtual const char *getErrorName(int error) const = 0;

  template <typename... Parameters>
  void bind(EntryPoint<Parameters...> &entry, const char *name) {
    entry = {name, reinterpret_cast<int (*)(Parameters...)>(find(name))};
    if (!entry.function && !missing)
      missing = name;
  }

  /// Fails if `library` lacked a function, and otherwise initialises it.
  FuseStatus start(const char *library) const;

private:
  const char *missing = nullptr;
};

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_CORE_DRIVER_H
