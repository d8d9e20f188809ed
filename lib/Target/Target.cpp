//===- Target.cpp - What differs from chip to chip ------------------------===//

#include "Target/Target.h"

#include "Target/Chips.h"

using namespace mlir;
using namespace mlir::fuse;

[[noreturn]] static void reportMissingCapability() {
  llvm_unreachable("the kernel uses a primitive that its target does not have");
}

void Target::awaitPreviousKernel(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::prefetch(ImplicitLocOpBuilder &, Value) const {}

void Target::annotateKernel(gpu::GPUFuncOp, int64_t) const {}

void Target::initMailbox(ImplicitLocOpBuilder &, Value, Value) const {
  reportMissingCapability();
}

void Target::clusterArrive(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::clusterWait(ImplicitLocOpBuilder &) const {
  reportMissingCapability();
}

void Target::expectMail(ImplicitLocOpBuilder &, Value, Value, int64_t) const {
  reportMissingCapability();
}

void Target::sendMail(ImplicitLocOpBuilder &, Value, Value, Value, Value, Value,
                      Value) const {
  reportMissingCapability();
}

void Target::awaitMail(ImplicitLocOpBuilder &, Value, Value, Value) const {
  reportMissingCapability();
}

FailureOr<gpu::ObjectAttr>
Target::compileForLinking(gpu::GPUModuleOp module) const {
  return compile(module);
}

FailureOr<std::unique_ptr<Target>> mlir::fuse::createTarget(StringRef name,
                                                            Location location) {
  if (name == "cpu")
    return createCpuTarget();
  StringRef chipName = name;
  bool isSimulated = chipName.consume_front("sim:");
  std::optional<Chip> chip = lookupChip(chipName);
  if (!chip)
    return emitError(location, "unknown target '")
           << name << "'; expected cpu, CHIP or sim:CHIP, where CHIP is one of "
           << describeChips();
  if (isSimulated)
    return createSimTarget(*chip);
  return chip->vendor == Chip::Vendor::NVIDIA ? createNVIDIATarget(*chip)
                                              : createAMDTarget(*chip);
}
