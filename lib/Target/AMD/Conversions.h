//===- Conversions.h - AMD's instructions for fp8 and fp4 -------*- C++ -*-===//

#ifndef FUSE_LIB_TARGET_AMD_CONVERSIONS_H
#define FUSE_LIB_TARGET_AMD_CONVERSIONS_H

#include "Target/Legalize.h"

namespace mlir::fuse {

ByteConversions getAMDFp8Conversions();
ByteConversions getAMDFp4Conversions();

} // namespace mlir::fuse

#endif // FUSE_LIB_TARGET_AMD_CONVERSIONS_H
