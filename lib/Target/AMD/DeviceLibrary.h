//===- DeviceLibrary.h - ROCm's math library --------------------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_AMD_DEVICELIBRARY_H
#define FUSE_LIB_TARGET_AMD_DEVICELIBRARY_H

#include "Target/Backend.h"

namespace mlir::fuse {

/// Links in what the kernel calls of `ocml.bc`, set up for IEEE arithmetic on
/// `chip`. A kernel that calls none of it does not need the library.
LogicalResult linkDeviceLibrary(Backend &backend, StringRef chip,
                                Location location);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_AMD_DEVICELIBRARY_H
