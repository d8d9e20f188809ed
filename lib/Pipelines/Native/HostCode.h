//===- HostCode.h - The functions of the native ABI -------------*- C++ -*-===//
//
// Each has the type that runtime/core/Program.h gives it.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_PIPELINES_NATIVE_HOSTCODE_H
#define FUSE_LIB_PIPELINES_NATIVE_HOSTCODE_H

#include "Pipelines/Native/Prepare.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::fuse {

/// The functions of `FuseCall`, in its order.
enum class Service : uint8_t { Launch, GetResidentBlocks, ReadBack, Fail };

/// Calls a service through `call`, and gives its result if it has one.
/// Arguments are pointers, indices and i64.
Value callService(ImplicitLocOpBuilder &b, Value call, Service service,
                  ValueRange arguments);

/// Replaces launches, and loads from the device, by calls of services.
/// `getKernelIndex` numbers the kernels.
void lowerDeviceOps(PreparedBody &body,
                    function_ref<int64_t(SymbolRefAttr)> getKernelIndex);

/// Creates `FuseProgram::getResultShapes`, which also makes every check that
/// does not have to wait for the run.
void createGetResultShapes(OpBuilder &builder, StringRef name,
                           PreparedBody &body, const Signature &signature);

/// Erases the checks that `createGetResultShapes` makes.
void eraseEarlyChecks(PreparedBody &body);

/// Creates `FuseImage::getWorkspaceSize`, which gives `size`.
void createGetWorkspaceSize(OpBuilder &builder, StringRef name,
                            PreparedBody &body, Value size);

/// Creates `FuseImage::run`, and moves the ops of `body` into it.
void createRun(OpBuilder &builder, StringRef name, PreparedBody &body,
               const Signature &signature);

/// Lowers the functions of `module` to the LLVM dialect. A failed `cf.assert`
/// reports through the first argument of its function, and returns.
LogicalResult lowerHostCode(ModuleOp module);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_NATIVE_HOSTCODE_H
