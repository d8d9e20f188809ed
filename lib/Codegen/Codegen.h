//===- Codegen.h - From fuse.rowwise to kernels and launches ----*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_CODEGEN_H
#define FUSE_LIB_CODEGEN_CODEGEN_H

#include "Schedule/ScheduleOptions.h"
#include "Target/Target.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

struct CodegenOptions {
  ScheduleOptions schedule;
  /// Kernels wait for their predecessor themselves, where the chip can.
  bool dependentLaunch = false;
  /// Creates an index: how many blocks of `kernel` the device runs at once, at
  /// most `limit`. Without this callback, `limit` blocks are launched.
  std::function<Value(ImplicitLocOpBuilder &, SymbolRefAttr kernel,
                      int64_t limit)>
      getResidentBlocks;
  /// Called with the op's location just before a kernel's scratch buffer is
  /// needed. Creates a `memref<?xT>` of `size` elements in device memory,
  /// aligned to 16 bytes. `size` depends on the operands' sizes alone.
  std::function<Value(ImplicitLocOpBuilder &, MemRefType type, Value size)>
      allocate;
  /// Called after the last launch that uses such a buffer. Optional.
  std::function<void(ImplicitLocOpBuilder &, Value buffer)> release;
};

/// Replaces each `fuse.rowwise` on memrefs under `module` by host code that
/// picks a kernel variant from the run-time sizes, strides and addresses, and
/// launches it by a synchronous `gpu.launch_func`, which is never of zero
/// blocks. Each variant is a `gpu.module` (see Target.h), shared by identical
/// ops. The operands' sizes must agree with each other.
///
/// An output may be the very buffer of an input if both have the same map and
/// that map holds every loop. No other overlap with an output is allowed.
LogicalResult convertRowwiseToGpu(ModuleOp module, const Target &target,
                                  const CodegenOptions &options);

/// Adds the dialects that `convertRowwiseToGpu` creates ops of.
void registerCodegenDependencies(DialectRegistry &registry);

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_CODEGEN_H
