//===- HostKernel.h - A kernel compiled for the host ------------*- C++ -*-===//
//
// Part of the native ABI (see core/Program.h). A host kernel needs no symbol
// but those of libc and libm.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_RUNTIME_HOST_HOSTKERNEL_H
#define FUSE_RUNTIME_HOST_HOSTKERNEL_H

#include <stdint.h>

/// What a simulated thread asks of the simulator. A service that finds a fault
/// does not return. `box` and `slot` are addresses in shared memory.
typedef struct FuseSimulator FuseSimulator;
struct FuseSimulator {
  /// These check an access, and give the address to use for it.
  void *(*read)(FuseSimulator *, uint64_t address, int64_t bytes,
                int64_t alignment);
  void *(*write)(FuseSimulator *, uint64_t address, int64_t bytes,
                 int64_t alignment);
  /// The rest are the primitives of lib/Target/Target.h.
  int64_t (*shuffleXor)(FuseSimulator *, int64_t value, int64_t mask);
  void (*barrier)(FuseSimulator *);
  void (*awaitPreviousKernel)(FuseSimulator *);
  void (*initMailbox)(FuseSimulator *, uint64_t box);
  void (*clusterArrive)(FuseSimulator *);
  void (*clusterWait)(FuseSimulator *);
  void (*expectMail)(FuseSimulator *, uint64_t box, int64_t bytes);
  void (*sendMail)(FuseSimulator *, int64_t value, int64_t bytes, int64_t rank,
                   uint64_t slot, uint64_t box);
  void (*awaitMail)(FuseSimulator *, uint64_t box, int64_t parity);
};

/// In a simulated kernel, shared array `i` starts at an address that no real
/// memory has, and far from any other array.
#define FUSE_SHARED_SPACING (UINT64_C(1) << 40)
#define FUSE_SHARED_ADDRESS(i) ((UINT64_C(1) << 62) + (i) * FUSE_SHARED_SPACING)

typedef struct FuseSharedArray {
  int64_t elements;
  int64_t elementBytes;
} FuseSharedArray;

typedef struct FuseHostKernel {
  /// Runs one thread. `simulator` is null on `cpu`.
  void (*run)(void **parameters, int64_t thread, int64_t block, int64_t blocks,
              FuseSimulator *simulator);
  /// An upper bound on the stack frame of `run`.
  int64_t stackBytes;
  int64_t subgroupSize;
  /// Whether a thread must call `awaitPreviousKernel` before it uses a tensor.
  int64_t awaitsPreviousKernel;
  int64_t numSharedArrays;
  const FuseSharedArray *sharedArrays;
} FuseHostKernel;

#endif // FUSE_RUNTIME_HOST_HOSTKERNEL_H
