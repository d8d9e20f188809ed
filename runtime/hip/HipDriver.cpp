//===- HipDriver.cpp - Opening HIP's library ------------------------------===//

#include "hip/HipDriver.h"
#include "core/Device.h"
#include "core/Message.h"

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

using namespace mlir::fuse::runtime;

/// Two copies of HIP in a process know nothing of each other's memory, so one
/// that is loaded wins. PyTorch's wheels have shipped it without a version.
static void *openLibrary() {
  static constexpr const char *names[] = {"libamdhip64.so.7",
                                          "libamdhip64.so.6",
                                          "libamdhip64.so.5", "libamdhip64.so"};
  constexpr int flags = RTLD_NOW | RTLD_LOCAL;
  for (const char *name : names)
    if (void *library = dlopen(name, flags | RTLD_NOLOAD))
      return library;
  // Otherwise the newest: a distribution's copy may be too old for the GPU.
  const char *root = std::getenv("ROCM_PATH");
  std::string rocm = concat(root ? root : "/opt/rocm", "/lib/");
  for (const char *name : names)
    for (const std::string &path : {std::string(name), rocm + name})
      if (void *library = dlopen(path.c_str(), flags))
        return library;
  return nullptr;
}

void *HipDriver::find(const char *name) const { return dlsym(library, name); }

const char *HipDriver::getErrorName(int error) const {
  return getNameOfError ? getNameOfError(error) : nullptr;
}

FuseStatus HipDriver::open() {
  library = openLibrary();
  if (!library)
    return fail(FUSE_ERROR_UNAVAILABLE,
                "there is no HIP driver: libamdhip64.so.5, .6 or .7 is neither "
                "on the library path nor under ROCM_PATH");
  takeLastError =
      reinterpret_cast<decltype(takeLastError)>(find("hipGetLastError"));
  getNameOfError =
      reinterpret_cast<decltype(getNameOfError)>(find("hipGetErrorName"));

#define FUSE_BIND(name, cuda, hip, ...) bind(name, #hip);
  FUSE_COMMON_ENTRY_POINTS(FUSE_BIND)
#undef FUSE_BIND
#define FUSE_BIND(name, symbol, ...) bind(name, #symbol);
  FUSE_HIP_ENTRY_POINTS(FUSE_BIND)
#undef FUSE_BIND
  constexpr const char *versioned = "hipGetDevicePropertiesR0600";
  hasRocm6Layouts = find(versioned) != nullptr;
  bind(getProperties, hasRocm6Layouts ? versioned : "hipGetDeviceProperties");
  return start("libamdhip64");
}

FuseStatus HipDriver::get(const HipDriver *&driver) {
  static const HipDriver *opened = nullptr;
  if (!opened) {
    auto fresh = std::make_unique<HipDriver>();
    FUSE_TRY(fresh->open());
    opened = fresh.release();
  }
  driver = opened;
  return FUSE_OK;
}

FuseStatus HipDriver::getChip(int ordinal, std::string &chip) const {
  // Room to spare for either `hipDeviceProp_t`, and `gcnArchName` in it.
  alignas(8) char properties[4096] = {};
  const char *name = properties + (hasRocm6Layouts ? 1160 : 396);
  FUSE_TRY(call(getProperties, properties, ordinal));
  chip.assign(name, std::strcspn(name, ":"));
  return FUSE_OK;
}
