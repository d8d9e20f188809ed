//===- Harness.h - Compiling and running one kernel -------------*- C++ -*-===//

#ifndef FUSE_TEST_TARGET_HARNESS_H
#define FUSE_TEST_TARGET_HARNESS_H

#include "Target/Target.h"
#include "core/Device.h"

namespace mlir::fuse::test {

/// Compiles `module` for a host target and runs its kernel once. Each parameter
/// is the start of a region. Reports any failure.
LogicalResult runKernel(gpu::GPUModuleOp module, const Target &target,
                        int64_t blocks, ArrayRef<runtime::Region> regions);

/// Compares conversions and arithmetic with `APFloat` and libm, and prints a
/// line for each case whose name starts with `prefix`.
LogicalResult checkArithmetic(MLIRContext &context, const Target &target,
                              StringRef prefix);

/// Prints whether each promise of the cpu device's thread pool holds.
void checkThreadPool();

} // namespace mlir::fuse::test

#endif // FUSE_TEST_TARGET_HARNESS_H
