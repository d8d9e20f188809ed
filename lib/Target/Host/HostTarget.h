//===- HostTarget.h - Kernels that run on the host --------------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_HOST_HOSTTARGET_H
#define FUSE_LIB_TARGET_HOST_HOSTTARGET_H

#include "Target/Backend.h"
#include "Target/Lowering.h"
#include "Target/Target.h"

namespace mlir::fuse {

/// The arguments of a lowered kernel's function that follow the kernel's own.
/// They are those of `FuseHostKernel::run`.
enum class HostArgument { Parameters, Thread, Block, Blocks, Simulator, End };

Value getHostArgument(LLVM::LLVMFuncOp kernel, HostArgument argument);

/// What `cpu` and `sim` share. Code is compiled for this machine's processor.
class HostTarget : public Target {
public:
  HostTarget(std::string name, const Capabilities &capabilities,
             Backend::Effort effort)
      : name(std::move(name)), capabilities(capabilities), effort(effort) {}

  StringRef getName() const override { return name; }
  const Capabilities &getCapabilities() const override { return capabilities; }
  bool isHost() const override { return true; }
  unsigned getGlobalAddressSpace() const override { return 0; }

  LogicalResult legalize(gpu::GPUModuleOp module) const override;
  LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const override;
  FailureOr<gpu::ObjectAttr> compile(gpu::GPUModuleOp module) const override;
  FailureOr<gpu::ObjectAttr>
  compileForLinking(gpu::GPUModuleOp module) const override;

protected:
  /// The device's own steps, just before and after `lowerKernel`.
  virtual LogicalResult prepare(gpu::GPUFuncOp) const { return success(); }
  virtual LogicalResult instrument(LLVM::LLVMFuncOp) const { return success(); }

private:
  FailureOr<gpu::ObjectAttr> emit(gpu::GPUModuleOp module, bool bitcode) const;

  std::string name;
  Capabilities capabilities;
  Backend::Effort effort;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_HOST_HOSTTARGET_H
