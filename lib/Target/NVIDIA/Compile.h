//===- Compile.h - From NVVM to PTX and a cubin -----------------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_NVIDIA_COMPILE_H
#define FUSE_LIB_TARGET_NVIDIA_COMPILE_H

#include "Target/Target.h"

namespace mlir::fuse {

/// Whether kernels for the compute capability `chip` can hold the instructions
/// for fp4. No other chip then runs them.
bool convertsFp4(unsigned chip);

/// Compiles a lowered module for a compute capability. The result is PTX with
/// a final null where ptxas cannot be used, and otherwise a cubin, or with
/// `keepsPtx` a fatbin of both.
FailureOr<gpu::ObjectAttr> compileForNVIDIA(gpu::GPUModuleOp module,
                                            unsigned chip, bool keepsPtx);

FailureOr<Listing> listForNVIDIA(gpu::GPUModuleOp module, unsigned chip);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_NVIDIA_COMPILE_H
