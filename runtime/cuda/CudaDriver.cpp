//===- CudaDriver.cpp - Opening CUDA's driver -----------------------------===//

#include "cuda/CudaDriver.h"
#include "core/Device.h"
#include "core/Message.h"

#include <dlfcn.h>

using namespace mlir::fuse::runtime;

constexpr const char *kLibrary = "libcuda.so.1";
/// Later versions give some of our functions other parameters.
constexpr int kApiVersion = 12000;
/// `CU_GET_PROC_ADDRESS_LEGACY_STREAM`: null is the legacy default stream.
constexpr uint64_t kLegacyStream = 1;

void *CudaDriver::find(const char *name) const {
  void *function = nullptr;
  int error =
      getProcAddress(name, &function, kApiVersion, kLegacyStream, nullptr);
  return error == 0 ? function : nullptr;
}

const char *CudaDriver::getErrorName(int error) const {
  const char *name = nullptr;
  return getNameOfError.function(error, &name) == 0 ? name : nullptr;
}

FuseStatus CudaDriver::open() {
  void *library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fail(FUSE_ERROR_UNAVAILABLE,
                concat("there is no CUDA driver: ", dlerror()));
  getProcAddress = reinterpret_cast<decltype(getProcAddress)>(
      dlsym(library, "cuGetProcAddress_v2"));
  if (!getProcAddress)
    return fail(FUSE_ERROR_UNAVAILABLE,
                concat(kLibrary, " is too old: it must support CUDA 12"));

#define FUSE_BIND(name, symbol, ...) bind(name, #symbol);
  FUSE_COMMON_ENTRY_POINTS(FUSE_BIND)
  FUSE_CUDA_ENTRY_POINTS(FUSE_BIND)
#undef FUSE_BIND
  return start(kLibrary);
}

FuseStatus CudaDriver::get(const CudaDriver *&driver) {
  static const CudaDriver *opened = nullptr;
  if (!opened) {
    auto fresh = std::make_unique<CudaDriver>();
    FUSE_TRY(fresh->open());
    opened = fresh.release();
  }
  driver = opened;
  return FUSE_OK;
}
