//===- Toolkit.h - NVIDIA's library and tools -------------------*- C++ -*-===//
//
// Each is looked for in a CUDA toolkit, and then in NVIDIA's Python packages.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TARGET_NVIDIA_TOOLKIT_H
#define FUSE_LIB_TARGET_NVIDIA_TOOLKIT_H

#include "mlir/IR/Location.h"
#include "mlir/Support/LLVM.h"

#include <optional>
#include <string>

namespace mlir::fuse {

/// `FUSE_LIBDEVICE` overrides the search. Reports that there is none, naming
/// the `symbol` that needs it.
FailureOr<std::string> findLibdevice(Location location, StringRef symbol);

struct Assembly {
  StringRef ptx;
  /// The compute capability that the PTX names, and that of the device.
  unsigned virtualChip;
  unsigned chip;
  /// What follows both in the name of the architecture, as in `sm_100a`.
  StringRef suffix;
  /// Optional. Gets what ptxas says of the resources that the kernel uses.
  std::string *report = nullptr;
};

/// Gives a cubin, or with `keepsPtx` a fatbin that also holds the PTX. Gives
/// nothing where the tools are missing or do not know the chip, which leaves
/// the work to the driver. `FUSE_PTXAS` names the assembler; empty means none.
FailureOr<std::optional<std::string>>
assemble(Location location, const Assembly &assembly, bool keepsPtx);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_NVIDIA_TOOLKIT_H
