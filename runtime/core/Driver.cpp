//===- Driver.cpp - A vendor's library ------------------------------------===//

#include "core/Driver.h"
#include "core/Device.h"
#include "core/Message.h"

using namespace mlir::fuse::runtime;

/// The vendors number these errors alike.
static FuseStatus classify(int error) {
  enum : uint8_t {
    OutOfMemory = 2,
    NoDevice = 100,
    NoBinaryForGpu = 209,
    UnsupportedPtxVersion = 222,
  };
  switch (error) {
  case OutOfMemory:
    return FUSE_ERROR_OUT_OF_MEMORY;
  case NoDevice:
  case NoBinaryForGpu:
  case UnsupportedPtxVersion:
    return FUSE_ERROR_UNAVAILABLE;
  default:
    return FUSE_ERROR_DRIVER;
  }
}

FuseStatus Driver::report(const char *call, int error) const {
  const char *name = getErrorName(error);
  forgetError();
  return fail(classify(error),
              concat(call, " failed with ", name ? name : "an unknown error",
                     " (", error, ")"));
}

FuseStatus Driver::start(const char *library) const {
  if (missing)
    return fail(FUSE_ERROR_UNAVAILABLE,
                concat(library, " is too old: it has no ", missing));
  // Whatever the cause, such as a library without its kernel module, there is
  // no device to be had.
  if (call(init, 0U) != FUSE_OK)
    return fail(FUSE_ERROR_UNAVAILABLE,
                concat(library, " has no usable GPU: ", fuseGetLastError()));
  return FUSE_OK;
}

FuseStatus Driver::checkOrdinal(int ordinal, const std::string &name) const {
  int count = 0;
  FUSE_TRY(call(getDeviceCount, &count));
  if (ordinal >= 0 && ordinal < count)
    return FUSE_OK;
  return fail(FUSE_ERROR_UNAVAILABLE,
              concat("there is no ", name, ": the driver has ", count,
                     count == 1 ? " device" : " devices"));
}
