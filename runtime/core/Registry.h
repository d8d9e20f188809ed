//===- Registry.h - Finding the device of a call ----------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_REGISTRY_H
#define FUSE_RUNTIME_CORE_REGISTRY_H

#include "core/Device.h"

namespace mlir::fuse::runtime {

/// Tensors of a call, with their types in the signature.
struct TensorList {
  const DLTensor *tensors;
  const FuseTensorType *types;
  size_t size;
  Region::Role role;
};

/// Gives the device that `name` names or, if that is null, the one that the
/// tensors say they are on. Fails unless all of them say so. Whether they tell
/// the truth is for `Device::enter` to check.
FuseStatus selectDevice(const char *name, const TensorList &arguments,
                        const TensorList &results, Device *&device);

} // namespace mlir::fuse::runtime

#endif // FUSE_RUNTIME_CORE_REGISTRY_H
