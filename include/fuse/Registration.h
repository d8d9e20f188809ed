//===- Registration.h - Adding mlir-fuse to a compiler ----------*- C++ -*-===//

#ifndef FUSE_REGISTRATION_H
#define FUSE_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::fuse {

/// Adds the `fuse` dialect with its interfaces to `registry`, and registers
/// every pass and pipeline. It may be called more than once.
void registerFuse(DialectRegistry &registry);

} // namespace mlir::fuse

#endif // FUSE_REGISTRATION_H
