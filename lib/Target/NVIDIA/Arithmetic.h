//===- Arithmetic.h - Arithmetic by NVIDIA's own instructions ---*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_NVIDIA_ARITHMETIC_H
#define FUSE_LIB_TARGET_NVIDIA_ARITHMETIC_H

#include "mlir/IR/Builders.h"

namespace mlir::fuse {

/// Gives each division of f32 vectors one branch, in place of one for each
/// element. The quotients stay correctly rounded.
void batchDivisions(Operation *root);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_NVIDIA_ARITHMETIC_H
