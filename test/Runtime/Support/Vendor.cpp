//===- Vendor.cpp - A GPU as an application sees it -----------------------===//

#include "Support/Vendor.h"

#include <cstdlib>

template <typename... Arguments>
void Vendor::call(const char *cuda, const char *hip,
                  Arguments... arguments) const {
  const char *name = isCuda ? cuda : hip;
  auto *function = reinterpret_cast<int (*)(Arguments...)>(find(name));
  ASSERT_NE(function, nullptr) << name;
  ASSERT_EQ(function(arguments...), 0) << name;
}

Vendor &Vendor::get() {
  static Vendor vendor;
  return vendor;
}

Vendor::Vendor() {
  const char *name = std::getenv("FUSE_TEST_DRIVER");
  library = dlopen(name ? name : "libcuda.so.1", RTLD_NOW);
  isCuda = library && find("cuInit");
  if (!library)
    return;
  // A real driver does not start without a GPU.
  if (reinterpret_cast<int (*)(unsigned)>(find(isCuda ? "cuInit" : "hipInit"))(
          0) == 0)
    call("cuDeviceGetCount", "hipGetDeviceCount", &numDevices);
}

void Vendor::setDevice(int device) const {
  if (!isCuda)
    return call(nullptr, "hipSetDevice", device);
  void *context = nullptr;
  call("cuDevicePrimaryCtxRetain", nullptr, &context, device);
  call("cuCtxSetCurrent", nullptr, context);
}

intptr_t Vendor::getCurrent() const {
  intptr_t context = 0;
  int device = 0;
  if (isCuda)
    call("cuCtxGetCurrent", nullptr, &context);
  else
    call(nullptr, "hipGetDevice", &device);
  return isCuda ? context : device;
}

void *Vendor::createContext(int device) const {
  void *context = nullptr;
  call("cuCtxCreate_v2", nullptr, &context, 0U, device);
  return context;
}

void Vendor::destroyContext(void *context) const {
  call("cuCtxDestroy_v2", nullptr, context);
}

void *Vendor::allocate(size_t bytes, Memory kind, void *stream) const {
  void *memory = nullptr;
  if (kind == Memory::Plain)
    call("cuMemAlloc_v2", "hipMalloc", &memory, bytes);
  else if (kind == Memory::Pool)
    call("cuMemAllocAsync", "hipMallocAsync", &memory, bytes, stream);
  else if (kind == Memory::Managed)
    call("cuMemAllocManaged", "hipMallocManaged", &memory, bytes, 1U);
  else
    call("cuMemHostAlloc", "hipHostMalloc", &memory, bytes, 0U);
  return memory;
}

void Vendor::release(void *memory, Memory kind) const {
  if (kind == Memory::Pinned)
    call("cuMemFreeHost", "hipHostFree", memory);
  else
    call("cuMemFree_v2", "hipFree", memory);
}

void Vendor::upload(void *to, const void *from, size_t bytes) const {
  call("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync", to, from, bytes, nullptr);
  synchronize(nullptr);
}

void Vendor::download(void *to, const void *from, size_t bytes) const {
  call("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync", to, from, bytes, nullptr);
  synchronize(nullptr);
}

void *Vendor::createStream() const {
  void *stream = nullptr;
  call("cuStreamCreate", "hipStreamCreateWithFlags", &stream,
       /*nonBlocking=*/1U);
  return stream;
}

void Vendor::destroyStream(void *stream) const {
  call("cuStreamDestroy_v2", "hipStreamDestroy", stream);
}

void Vendor::synchronize(void *stream) const {
  call("cuStreamSynchronize", "hipStreamSynchronize", stream);
}

void *Vendor::capture(void *stream, const std::function<void()> &work) const {
  void *graph = nullptr;
  void *executable = nullptr;
  call("cuStreamBeginCapture_v2", "hipStreamBeginCapture", stream,
       /*global=*/0);
  work();
  call("cuStreamEndCapture", "hipStreamEndCapture", stream, &graph);
  call("cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags",
       &executable, graph, 0ULL);
  call("cuGraphDestroy", "hipGraphDestroy", graph);
  return executable;
}

void Vendor::replay(void *graph, void *stream) const {
  call("cuGraphLaunch", "hipGraphLaunch", graph, stream);
  synchronize(stream);
}

void Vendor::destroyGraph(void *graph) const {
  call("cuGraphExecDestroy", "hipGraphExecDestroy", graph);
}
