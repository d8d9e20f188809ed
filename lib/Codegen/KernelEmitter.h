//===- KernelEmitter.h - One schedule of one op, as a kernel ----*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_KERNELEMITTER_H
#define FUSE_LIB_CODEGEN_KERNELEMITTER_H

#include "Codegen/KernelFrame.h"

namespace mlir::fuse {

/// Fills the empty `module` with a kernel of the module's name. The body of the
/// problem holds no idioms, and the problem is flat or merged if the schedule
/// is.
Kernel emitKernel(gpu::GPUModuleOp module, const Problem &problem,
                  const Schedule &schedule, const Target &target,
                  bool dependentLaunch);

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_KERNELEMITTER_H
