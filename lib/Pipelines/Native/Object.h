//===- Object.h - Host code as an object file -------------------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_NATIVE_OBJECT_H
#define FUSE_LIB_PIPELINES_NATIVE_OBJECT_H

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace mlir::fuse {

/// Compiles a module of `--fuse-compile` to a position-independent object for
/// any processor of this machine's architecture. The code of each `gpu.binary`
/// is included, and `prefix` is put before the name of each program.
FailureOr<std::string> createObject(ModuleOp module, StringRef prefix = "");

/// Spells `name` with the characters of a C identifier alone.
std::string toIdentifier(StringRef name);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_NATIVE_OBJECT_H
