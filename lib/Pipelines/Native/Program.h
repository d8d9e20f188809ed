//===- Program.h - From a prepared function to a FuseProgram ----*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_NATIVE_PROGRAM_H
#define FUSE_LIB_PIPELINES_NATIVE_PROGRAM_H

#include "Codegen/Codegen.h"
#include "Pipelines/Native/Prepare.h"

namespace mlir::fuse {

/// On the global of a `FuseProgram`: the name and the type of its source.
constexpr llvm::StringLiteral kFunctionNameAttrName = "fuse.function_name";
constexpr llvm::StringLiteral kFunctionTypeAttrName = "fuse.function_type";
/// On a global that stands for a kernel's code: the `gpu.binary` that has it.
constexpr llvm::StringLiteral kBinaryAttrName = "fuse.binary";
/// On a `gpu.binary` of LLVM bitcode: the name of its `FuseHostKernel`.
constexpr llvm::StringLiteral kHostKernelAttrName = "fuse.host_kernel";

struct ProgramOptions {
  ScheduleOptions schedule;
  bool dependentLaunch = true;
};

/// A kernel that is still to be compiled.
struct KernelSource {
  /// Holds the kernel's `gpu.module` and nothing else.
  OwningOpRef<ModuleOp> holder;
  const Target *target;
  std::string name;
  int64_t blockSize;
  int64_t clusterSize;
  uint64_t flags;

  gpu::GPUModuleOp getModule() const {
    return cast<gpu::GPUModuleOp>(holder.get().getBody()->front());
  }
};

/// Where `FuseKernel::code` points. The default is nowhere.
struct KernelCode {
  std::string symbol;
  int64_t size = 0;
};

/// A function for one target, whose host code has been created.
struct ImageSource {
  const Target *target;
  std::string getWorkspaceSize;
  std::string run;
  std::vector<KernelSource> kernels;
  /// One for each kernel.
  std::vector<KernelCode> code;
};

/// Chooses and emits the kernels of `prepared`, and adds their host code to
/// `output`, under names that start with `prefix`.
FailureOr<ImageSource> createImage(ModuleOp output, StringRef prefix,
                                   const PreparedFunction &prepared,
                                   const Target &target,
                                   const ProgramOptions &options);

/// Adds to `output` the `FuseProgram` called `symbol`. `lowerHostCode` follows.
void createProgram(ModuleOp output, StringRef symbol,
                   const PreparedFunction &prepared,
                   ArrayRef<ImageSource> images);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_NATIVE_PROGRAM_H
