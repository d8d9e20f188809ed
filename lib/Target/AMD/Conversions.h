//===- Conversions.h - AMD's instructions for fp8 and fp4 -------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_AMD_CONVERSIONS_H
#define FUSE_LIB_TARGET_AMD_CONVERSIONS_H

#include "Target/Legalize.h"

namespace mlir::fuse {

/// Which narrow types a chip converts. The same instructions mean the FNUZ
/// types on gfx942, and those of the OCP on later chips.
struct AMDFormats {
  enum class Fp8 : uint8_t { None, Fnuz, Ocp };

  Fp8 fp8 = Fp8::None;
  bool hasFp4 = false;
};

void addAMDConversions(FloatSupport &support, AMDFormats formats);

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_AMD_CONVERSIONS_H
