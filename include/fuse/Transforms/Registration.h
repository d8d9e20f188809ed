//===- Registration.h - Adding the fusion alone -----------------*- C++ -*-===//

#ifndef FUSE_TRANSFORMS_REGISTRATION_H
#define FUSE_TRANSFORMS_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::fuse {

/// The part of `registerFuse` that `Fuse::Transforms` holds: the dialect with
/// its interfaces, `--fuse-operators` and `--fuse-decompose`. It may be called
/// more than once.
void registerFuseTransforms(DialectRegistry &registry);

} // namespace mlir::fuse

#endif // FUSE_TRANSFORMS_REGISTRATION_H
