//===- Fallback.h - Plain kernels for what is not fused ---------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_FALLBACK_FALLBACK_H
#define FUSE_LIB_PIPELINES_FALLBACK_FALLBACK_H

#include "Target/Target.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// Spells what computes on tensors in `function` as `linalg.generic`, apart
/// from `fuse.rowwise` and from what bufferization turns into copies. Scalars
/// that come from tensors are computed by the ops that use them, on the device.
void prepareForFallback(func::FuncOp function);

/// After bufferization, makes a `linalg.generic` of each copy, store and other
/// `linalg` op, whose body can neither fault nor assert: what fails there is
/// noted in a buffer, which the host asserts on afterwards.
LogicalResult makeFallbackOps(func::FuncOp function);

/// Replaces each `linalg.generic` in `function` by a launch of a kernel that is
/// added to `symbols`. Equal ops share a kernel.
LogicalResult convertFallbackToGpu(func::FuncOp function, SymbolTable &symbols,
                                   const Target &target);

/// A text that is the same for ops that differ in their locations alone.
std::string getFingerprint(Operation *op);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_FALLBACK_FALLBACK_H
