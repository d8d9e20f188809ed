//===- Plan.h - What a plan keeps on each device ----------------*- C++ -*-===//

#ifndef FUSE_RUNTIME_CORE_PLAN_H
#define FUSE_RUNTIME_CORE_PLAN_H

#include "core/Device.h"

#include <atomic>
#include <mutex>

namespace mlir::fuse::runtime {

/// A plan's image on one device. Each part is loaded on first use, under the
/// plan's lock, and read from then on without it.
class Instance {
public:
  Instance(FusePlan &plan, Device &device, const FuseImage &image,
           Instance *next);
  ~Instance();

  /// `stream` tells which of the device's contexts a first use loads into.
  FuseStatus getKernel(int64_t index, void *stream,
                       const LoadedKernel *&kernel);
  FuseStatus getResidentBlocks(int64_t index, void *stream, int64_t limit,
                               int64_t &blocks);
  FuseStatus getConstants(const void *&memory);

  Device &device;
  const FuseImage &image;
  Instance *const next;

private:
  struct Slot {
    std::atomic<const LoadedKernel *> kernel = nullptr;
    std::atomic<int64_t> residentBlocks = 0;
  };
  FuseStatus load(int64_t index, void *stream);

  FusePlan &plan;
  std::vector<Slot> slots;
  std::atomic<void *> constants = nullptr;
};

} // namespace mlir::fuse::runtime

struct FusePlan {
  using CodeProvider = mlir::fuse::runtime::CodeProvider;
  using Device = mlir::fuse::runtime::Device;
  using Instance = mlir::fuse::runtime::Instance;

  explicit FusePlan(std::unique_ptr<CodeProvider> provider);
  ~FusePlan();

  FuseStatus getInstance(Device &device, Instance *&instance);

  /// Null until the provider has filled in more than the signature.
  const FuseProgram *getProgram() const {
    return isComplete.load(std::memory_order_acquire) ? &program : nullptr;
  }

  const std::unique_ptr<CodeProvider> provider;
  const FuseSignature signature;
  /// The sum of all ranks in the signature.
  const size_t dimensions;
  /// Held while the provider is used, and while anything is loaded.
  std::mutex mutex;

private:
  void takeProgram();

  FuseProgram program = {};
  std::atomic<bool> isComplete = false;
  std::atomic<Instance *> instances = nullptr;
};

#endif // FUSE_RUNTIME_CORE_PLAN_H
