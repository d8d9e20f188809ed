//===- Chips.cpp - The GPUs that we know ----------------------------------===//

#include "Target/Chips.h"

using namespace mlir;
using namespace mlir::fuse;

namespace {

struct NVIDIAChip {
  unsigned computeCapability;
  int64_t multiprocessors;
};

struct AMDChip {
  StringLiteral name;
  int64_t subgroupSize;
  int64_t computeUnits;
};

} // namespace

constexpr NVIDIAChip kNVIDIAChips[] = {
    {60, 56},   {61, 30},  {62, 2},    {70, 80},  {72, 8},    {75, 72},
    {80, 108},  {86, 84},  {87, 16},   {88, 12},  {89, 142},  {90, 132},
    {100, 148}, {101, 20}, {103, 160}, {110, 20}, {120, 188}, {121, 48}};
/// A chip that is yet to come runs the PTX of the newest that we know.
constexpr unsigned kLastFutureNVIDIAChip = 199;

constexpr AMDChip kAMDChips[] = {{"gfx90a", 64, 110},
                                 {"gfx942", 64, 304},
                                 {"gfx950", 64, 256},
                                 {"gfx1100", 32, 96},
                                 {"gfx1201", 32, 64}};

static std::optional<Chip> lookupNVIDIAChip(StringRef name) {
  unsigned number = 0;
  if (name.drop_front(3).getAsInteger(10, number) ||
      name != "sm_" + std::to_string(number))
    return std::nullopt;
  const NVIDIAChip *chip = llvm::find_if(kNVIDIAChips, [&](NVIDIAChip known) {
    return known.computeCapability == number;
  });
  bool isKnown = chip != std::end(kNVIDIAChips);
  if (!isKnown && (number < 100 || number > kLastFutureNVIDIAChip))
    return std::nullopt;

  Capabilities capabilities;
  capabilities.subgroupSize = 32;
  capabilities.maxClusterSize = number >= 90 ? 8 : 1;
  capabilities.hasDependentLaunch = number >= 90;
  capabilities.hasPrefetch = true;
  capabilities.multiprocessors = isKnown ? chip->multiprocessors : 192;
  return Chip{name.str(), Chip::Vendor::NVIDIA, number, capabilities};
}

std::optional<Chip> mlir::fuse::lookupChip(StringRef name) {
  if (name.starts_with("sm_"))
    return lookupNVIDIAChip(name);
  for (const AMDChip &chip : kAMDChips)
    if (chip.name == name) {
      Capabilities capabilities;
      capabilities.subgroupSize = chip.subgroupSize;
      capabilities.multiprocessors = chip.computeUnits;
      return Chip{name.str(), Chip::Vendor::AMD, 0, capabilities};
    }
  return std::nullopt;
}

std::string mlir::fuse::describeChips() {
  std::string names = "sm_80, sm_90, sm_100 (or any other from sm_60 on)";
  for (const AMDChip &chip : kAMDChips)
    names += ", " + chip.name.str();
  return names;
}
