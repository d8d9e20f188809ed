//===- Chips.h - The GPUs that we know --------------------------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_CHIPS_H
#define FUSE_LIB_TARGET_CHIPS_H

#include "Target/Target.h"

#include <optional>

namespace mlir::fuse {

struct Chip {
  enum class Vendor { NVIDIA, AMD };

  /// "sm_90", "gfx942", ...
  std::string name;
  Vendor vendor;
  /// 90 for sm_90. Unused on AMD.
  unsigned computeCapability;
  Capabilities capabilities;
};

std::optional<Chip> lookupChip(StringRef name);

/// The names that `lookupChip` takes, for a message.
std::string describeChips();

/// Unless the code `isForThisChip` alone, newer chips run its PTX too.
std::unique_ptr<Target> createNVIDIATarget(const Chip &chip,
                                           bool isForThisChip);
std::unique_ptr<Target> createAMDTarget(const Chip &chip);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_CHIPS_H
