//===- Vendor.h - A GPU as an application sees it ---------------*- C++ -*-===//

#ifndef FUSE_TEST_RUNTIME_SUPPORT_VENDOR_H
#define FUSE_TEST_RUNTIME_SUPPORT_VENDOR_H

#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>

/// Calls a function of the stand-in driver, or one that `cuda.h` declares.
#define DRIVER(name) DRIVER_EXPANDED(name)
#define DRIVER_EXPANDED(name)                                                  \
  reinterpret_cast<decltype(&(name))>(Vendor::get().find(#name))

/// The vendor's own API, which the tests use behind the runtime's back. It is
/// the library of `FUSE_TEST_DRIVER`, real or stand-in. A failed call fails the
/// test.
class Vendor {
public:
  static Vendor &get();

  void *find(const char *name) const { return dlsym(library, name); }
  bool isStandIn() const { return find("standInGetDevice") != nullptr; }
  DLDevice getLabel(int device) const {
    return {isCuda ? kDLCUDA : kDLROCM, device};
  }
  std::string getName(int device) const {
    return (isCuda ? "cuda:" : "hip:") + std::to_string(device);
  }

  void setDevice(int device) const;
  /// The current context for CUDA, which may be null, and the device for HIP.
  intptr_t getCurrent() const;
  /// Makes a further CUDA context, which becomes the current one.
  void *createContext(int device) const;
  void destroyContext(void *context) const;

  /// These work on the current device.
  enum class Memory : uint8_t { Plain, Pool, Managed, Pinned };
  void *allocate(size_t bytes, Memory kind, void *stream = nullptr) const;
  void release(void *memory, Memory kind) const;
  void upload(void *to, const void *from, size_t bytes) const;
  void download(void *to, const void *from, size_t bytes) const;
  void *createStream() const;
  void destroyStream(void *stream) const;
  void synchronize(void *stream) const;

  /// Captures what `work` enqueues, in the strictest mode.
  void *capture(void *stream, const std::function<void()> &work) const;
  void replay(void *graph, void *stream) const;
  void destroyGraph(void *graph) const;

  bool isCuda;
  int numDevices = 0;

private:
  Vendor();
  template <typename... Arguments>
  void call(const char *cuda, const char *hip, Arguments... arguments) const;

  void *library;
};

#endif // FUSE_TEST_RUNTIME_SUPPORT_VENDOR_H
