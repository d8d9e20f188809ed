//===- Target.cpp - What differs from chip to chip ------------------------===//

#include "Target/Target.h"

#include "Target/Host/HostTarget.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::fuse;

[[noreturn]] static void reportMissingCapability() {
  llvm_unreachable("the kernel uses a primitive that its target does not have");
}

void Target::startNextKernel(ImplicitLocOpBuilder &) const {}

void Target::awaitPreviousKernel(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::prefetch(ImplicitLocOpBuilder &, Value) const {}

Value Target::loadOnce(ImplicitLocOpBuilder &b, Type type, Value pointer,
                       int64_t alignment) const {
  return LLVM::LoadOp::create(b, type, pointer, alignment);
}

Value Target::multiplyMatrices(ImplicitLocOpBuilder &, Type, Value, Value,
                               Value) const {
  reportMissingCapability();
}

void Target::annotateKernel(gpu::GPUFuncOp, int64_t) const {}

void Target::initMbarrier(ImplicitLocOpBuilder &, Value, Value) const {
  reportMissingCapability();
}

void Target::clusterArrive(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::clusterWait(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::expectBytes(ImplicitLocOpBuilder &, Value, Value, int64_t) const {
  reportMissingCapability();
}

void Target::storeAsync(ImplicitLocOpBuilder &, Value, Value, Value, Value,
                        Value, Value) const {
  reportMissingCapability();
}

void Target::waitMbarrier(ImplicitLocOpBuilder &, Value, Value, Value) const {
  reportMissingCapability();
}

FailureOr<gpu::ObjectAttr>
Target::compileForLinking(gpu::GPUModuleOp module) const {
  return compile(module);
}

static FailureOr<std::unique_ptr<Target>>
createBaselineTarget(StringRef name, Location location) {
  SmallVector<std::string> known;
  for (const Processor &baseline : Processor::getBaselines()) {
    known.push_back("cpu:" + baseline.name);
    if (name == known.back())
      return createCpuTarget(known.back(), baseline);
  }
  return emitError(location, "unknown target '")
         << name << "'; expected cpu or one of " << llvm::join(known, ", ");
}

FailureOr<std::unique_ptr<Target>>
mlir::fuse::createTarget(StringRef name, Location location, TargetUse use) {
  if (name.starts_with("cpu:"))
    return createBaselineTarget(name, location);
  auto getHost = [&]() -> const Processor & {
    return use == TargetUse::Stored ? Processor::getBaselines().front()
                                    : Processor::getOwn();
  };
  if (name == "cpu")
    return createCpuTarget("cpu", getHost());
  StringRef chipName = name;
  bool isSimulated = chipName.consume_front("sim:");
  std::optional<Chip> chip = lookupChip(chipName);
  if (!chip)
    return emitError(location, "unknown target '")
           << name << "'; expected cpu, CHIP or sim:CHIP, where CHIP is one of "
           << describeChips();
  if (isSimulated)
    return createSimTarget(*chip, getHost());
  if (chip->vendor == Chip::Vendor::AMD)
    return createAMDTarget(*chip);
  return createNVIDIATarget(*chip, use == TargetUse::JustInTime);
}

SmallVector<std::string> mlir::fuse::expandStoredTarget(StringRef name) {
  if (name != "cpu")
    return {name.str()};
  SmallVector<std::string> names;
  for (const Processor &baseline : Processor::getBaselines())
    if (baseline.isDefault)
      names.push_back("cpu:" + baseline.name);
  return names;
}
