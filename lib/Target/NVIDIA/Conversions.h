//===- Conversions.h - NVIDIA's instructions for fp8 and fp4 ----*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_NVIDIA_CONVERSIONS_H
#define FUSE_LIB_TARGET_NVIDIA_CONVERSIONS_H

#include "Target/Legalize.h"

namespace mlir::fuse {

/// Adds those that the compute capability `chip` has. Code with the ones for
/// fp4 runs on no other chip.
void addNVIDIAConversions(FloatSupport &support, unsigned chip, bool hasFp4);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_NVIDIA_CONVERSIONS_H
