//===- Dependencies.h - What the pipelines need in a context ----*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_DEPENDENCIES_H
#define FUSE_LIB_PIPELINES_DEPENDENCIES_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::fuse {

/// Adds the dialects that the pipelines create ops of, apart from those of
/// `registerTosaDependencies`, and the interfaces that they rely on.
void registerPipelineDependencies(DialectRegistry &registry);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_DEPENDENCIES_H
