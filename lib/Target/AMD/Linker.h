//===- Linker.h - Linking an AMD code object --------------------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_AMD_LINKER_H
#define FUSE_LIB_TARGET_AMD_LINKER_H

#include "mlir/IR/Location.h"

#include <string>

namespace mlir::fuse {

/// Links a relocatable AMDGPU object into the shared object that HIP loads.
FailureOr<std::string> linkCodeObject(StringRef object, Location location);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_AMD_LINKER_H
