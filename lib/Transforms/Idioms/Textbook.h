//===- Textbook.h - The default constants of the idioms ---------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_IDIOMS_TEXTBOOK_H
#define FUSE_LIB_TRANSFORMS_IDIOMS_TEXTBOOK_H

namespace mlir::fuse {

constexpr double kGeluErfScale = 0.70710678118654752440;  // sqrt(1/2)
constexpr double kGeluTanhScale = 0.79788456080286535588; // sqrt(2/pi)
constexpr double kGeluCubic = 0.044715;

} // namespace mlir::fuse

#endif // FUSE_LIB_TRANSFORMS_IDIOMS_TEXTBOOK_H
