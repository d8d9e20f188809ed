//===- Target.h - What differs from chip to chip ----------------*- C++ -*-===//
//
// A kernel is one `gpu.func` in a `gpu.module` of its own, with a grid and a
// block of one dimension and a `known_block_size`. Its arguments are scalars
// and memrefs of static shape, which are passed as bare pointers. Its body
// holds `gpu` ids, workgroup attributions, `scf`, `ub`, `memref`, `arith`,
// `math` and 1-D `vector` ops on any float or integer type, `llvm` pointer
// arithmetic, loads and stores, and what the methods of `Target` create.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TARGET_TARGET_H
#define FUSE_LIB_TARGET_TARGET_H

#include "Target/MatrixUnit.h"
#include "fuse/Dialect/FuseOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"

#include <memory>
#include <string>

namespace mlir::fuse {

/// On a `gpu.func`: the number of blocks in a cluster, where it is not 1.
constexpr llvm::StringLiteral kClusterSizeAttrName = "fuse.cluster_size";
/// On a `gpu.func`: it waits for the previous kernel itself.
constexpr llvm::StringLiteral kDependentLaunchAttrName =
    "fuse.dependent_launch";

/// What a scheduler may ask of a chip. `sim:CHIP` answers as CHIP does.
struct Capabilities {
  /// Lanes that can shuffle with each other. 1 on a CPU, whose blocks have one
  /// thread, and which has no shared memory or barrier.
  int64_t subgroupSize = 1;
  /// The widest access, in bytes.
  int64_t vectorBytes = 16;
  /// Whether a vector may start at any element.
  bool allowsUnalignedAccess = false;
  /// The largest cluster that every device with this chip can run.
  int64_t maxClusterSize = 1;
  bool hasDependentLaunch = false;
  bool hasPrefetch = false;
  /// Multiprocessors of the largest common device with this chip.
  int64_t multiprocessors = 1;
  MatrixUnit matrixUnit = MatrixUnit::None;
  /// Whether the runtime may find a library of the vendor's for matmuls.
  bool hasMatmulLibrary = false;
  /// On a CPU: the bytes of all its vector registers.
  int64_t registerBytes = 0;
};

struct Listing {
  /// Of a file for it, and how a comment starts in that.
  StringRef extension;
  StringRef comment;
  /// Such as "32 registers".
  std::string registers;
  std::string assembly;
};

class Target {
public:
  virtual ~Target() = default;

  /// As in `FuseImage::target`.
  virtual StringRef getName() const = 0;
  virtual const Capabilities &getCapabilities() const = 0;
  /// Whether kernels run on the host (`cpu` and `sim`).
  virtual bool isHost() const = 0;
  /// The LLVM address space of tensors.
  virtual unsigned getGlobalAddressSpace() const = 0;

  //===--------------------------------------------------------------------===//
  // Primitives of a kernel
  //===--------------------------------------------------------------------===//

  /// Gives the i32 `value` of lane `lane ^ mask`. All lanes take part.
  virtual Value shuffleXor(ImplicitLocOpBuilder &b, Value value,
                           int32_t mask) const = 0;

  /// Waits for the block, and orders its accesses to shared memory.
  virtual void barrier(ImplicitLocOpBuilder &b) const = 0;

  /// Lets the next kernel start, once all blocks have called this or ended.
  /// Without `hasDependentLaunch`, nothing.
  virtual void startNextKernel(ImplicitLocOpBuilder &b) const;

  /// Waits for the previous kernel's writes. Needs `hasDependentLaunch`.
  virtual void awaitPreviousKernel(ImplicitLocOpBuilder &b) const;

  /// Asks that the line at a global `llvm.ptr` be brought into the last cache.
  /// It may come before `awaitPreviousKernel`. Without `hasPrefetch`, nothing.
  virtual void prefetch(ImplicitLocOpBuilder &b, Value pointer) const;

  /// Loads data that no thread of the block reads again, so that it need not
  /// push other data out of the first cache.
  virtual Value loadOnce(ImplicitLocOpBuilder &b, Type type, Value pointer,
                         int64_t alignment) const;

  /// Gives `sums` plus the product of two matrices of `elementType`, by the
  /// chip's `matrixUnit`. All lanes take part. Each operand is a vector of the
  /// lane's registers in the vendor's order, as i32 and for `sums` as f32.
  virtual Value multiplyMatrices(ImplicitLocOpBuilder &b, Type elementType,
                                 Value lhs, Value rhs, Value sums) const;

  /// Tells the compiler that `blocks` blocks of `kernel` should fit on one
  /// multiprocessor (0 for no wish), and finishes what else the vendor wants on
  /// a kernel.
  virtual void annotateKernel(gpu::GPUFuncOp kernel, int64_t blocks) const;

  /// The blocks of a cluster, which are consecutive in the grid, talk through
  /// *mbarriers*. An mbarrier is element `index` of a workgroup
  /// `memref<Nxi64>`. It completes a round once the bytes that it was told to
  /// expect have arrived, whichever of the two comes first. All of these need
  /// `maxClusterSize > 1`.

  /// Called by one thread, before `clusterArrive`.
  virtual void initMbarrier(ImplicitLocOpBuilder &b, Value barriers,
                            Value index) const;
  /// The two halves of a barrier of all threads of the cluster. It orders only
  /// `initMbarrier`, and tells that the other blocks are running.
  virtual void clusterArrive(ImplicitLocOpBuilder &b) const;
  virtual void clusterWait(ImplicitLocOpBuilder &b) const;
  /// Called by one thread of the receiving block, once a round.
  virtual void expectBytes(ImplicitLocOpBuilder &b, Value barriers, Value index,
                           int64_t bytes) const;
  /// Stores the f32 or f64 `value` to `slots[slot]`, a 1-D workgroup memref, in
  /// block `rank` (i32) of the cluster, and counts it in that block's mbarrier.
  virtual void storeAsync(ImplicitLocOpBuilder &b, Value value, Value rank,
                          Value slots, Value slot, Value barriers,
                          Value index) const;
  /// Waits until the round whose number has the low bit `parity` (i32) is
  /// complete, after which the caller may read its slots. Rounds count from 0.
  virtual void waitMbarrier(ImplicitLocOpBuilder &b, Value barriers,
                            Value index, Value parity) const;

  //===--------------------------------------------------------------------===//
  // Compiling a kernel
  //===--------------------------------------------------------------------===//

  /// Rewrites in place what upstream's lowering for this chip would reject,
  /// round wrongly (16-bit and 8-bit floats) or make slow. The result is
  /// upstream IR still, and both lowerings start from it.
  virtual LogicalResult legalize(gpu::GPUModuleOp module) const = 0;

  /// Lowers a legalized kernel in place to an `llvm.func`.
  virtual LogicalResult lowerToLLVM(gpu::GPUModuleOp module) const = 0;

  /// Compiles a lowered module to `FuseKernel::code`, or on the host to a
  /// relocatable object with a `FuseHostKernel` of the kernel's name. The
  /// attribute is what a `gpu.binary` holds.
  virtual FailureOr<gpu::ObjectAttr> compile(gpu::GPUModuleOp module) const = 0;

  /// As `compile`, for code that is stored. On NVIDIA it also runs on newer
  /// chips. On the host it is optimized LLVM bitcode.
  virtual FailureOr<gpu::ObjectAttr>
  compileForLinking(gpu::GPUModuleOp module) const;

  /// What `compile` makes of a lowered module, for a person to read.
  virtual FailureOr<Listing> list(gpu::GPUModuleOp module) const = 0;
};

/// Reports an unknown name at `location`, with the names that are known. Stored
/// host code does not depend on this processor, and only code that is compiled
/// just in time has instructions that newer GPUs lack.
FailureOr<std::unique_ptr<Target>>
createTarget(StringRef name, Location location,
             TargetUse use = TargetUse::Portable);

/// The targets that `name` stands for in stored code: `cpu` is several, each
/// `cpu:BASELINE`.
SmallVector<std::string> expandStoredTarget(StringRef name);

/// Adds the dialects and translations that targets use.
void registerTargetDependencies(DialectRegistry &registry);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_TARGET_H
