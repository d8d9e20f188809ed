//===- Program.h - The native ABI ---------------------------------*- C -*-===//
//
// What compiled code and the runtime know of each other. Objects that users
// have stored depend on these layouts: any change needs a new ABI version, and
// the runtime keeps reading the older ones.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_RUNTIME_CORE_PROGRAM_H
#define FUSE_RUNTIME_CORE_PROGRAM_H

#include "fuse-c/Runtime.h"

#define FUSE_ABI_VERSION 1

/// A tensor that the runtime has checked against its `FuseTensorType`. `data`
/// is the first element. Strides count elements and are never null.
typedef struct FuseBuffer {
  void *data;
  const int64_t *shape;
  const int64_t *strides;
} FuseBuffer;

/// The runtime's services during one call of generated code. The first failure
/// sticks: every later service does nothing, and the caller gets that status.
typedef struct FuseCall FuseCall;
struct FuseCall {
  /// Launches `blocks` blocks of a kernel of the running image, or nothing for
  /// zero blocks. `parameters[i]` points at the value of parameter `i`.
  void (*launch)(FuseCall *call, int64_t kernel, int64_t blocks,
                 void **parameters);
  /// How many blocks of the kernel the device runs at once, at most `limit`:
  /// a positive multiple of the kernel's cluster size, as `limit` is.
  int64_t (*getResidentBlocks)(FuseCall *call, int64_t kernel, int64_t limit);
  /// Waits for the stream and copies device memory to the host. Only ops that
  /// are not fused and need a tensor's value on the host use it. Gives the
  /// call's status.
  int64_t (*readBack)(FuseCall *call, void *host, const void *device,
                      int64_t bytes);
  /// Fails the call with a `FuseStatus`.
  void (*fail)(FuseCall *call, int64_t status, const char *message);
};

/// The kernel waits for its predecessor itself, so it may be launched early.
#define FUSE_KERNEL_DEPENDENT_LAUNCH 1U

/// Grids and blocks have one dimension, and shared memory is static.
typedef struct FuseKernel {
  const char *name;
  /// A cubin, fatbin, null-terminated PTX or hsaco. On `cpu` and `sim` it is
  /// the address of a `FuseHostKernel`. Null until a JIT provides it.
  const void *code;
  int64_t codeSize;
  int64_t blockSize;
  /// Blocks in a cluster; 1 for none.
  int64_t clusterSize;
  uint64_t flags;
} FuseKernel;

/// A function, compiled for one target.
typedef struct FuseImage {
  /// "sm_90", "gfx942", "cpu", "sim:sm_90", ...
  const char *target;
  int64_t numKernels;
  const FuseKernel *kernels;
  /// Constant tensors, which the runtime copies to each device once.
  const void *constants;
  int64_t constantsSize;
  /// Depends on the arguments' sizes and scalars only.
  int64_t (*getWorkspaceSize)(FuseCall *call, const FuseBuffer *arguments);
  void (*run)(FuseCall *call, const FuseBuffer *arguments,
              const FuseBuffer *results, void *workspace,
              const void *deviceConstants);
} FuseImage;

struct FuseProgram {
  int64_t abiVersion;
  FuseSignature signature;
  /// Entry `r * numArguments + a` is 1 where result `r` may be exactly argument
  /// `a` (same address, sizes and strides). Any other overlap of a result with
  /// another tensor is refused.
  const uint8_t *mayAlias;
  /// Also fails the call where dynamic sizes contradict each other.
  void (*getResultShapes)(FuseCall *call, const FuseBuffer *arguments,
                          int64_t *const *shapes);
  int64_t numImages;
  const FuseImage *images;
};

#endif // FUSE_RUNTIME_CORE_PROGRAM_H
