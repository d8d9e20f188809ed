//===- Bytecode.h - The version of the dialect's bytecode -------*- C++ -*-===//

#ifndef FUSE_LIB_DIALECT_BYTECODE_H
#define FUSE_LIB_DIALECT_BYTECODE_H

#include "mlir/IR/DialectInterface.h"

#include <memory>

namespace mlir::fuse {

std::unique_ptr<DialectInterface> createBytecodeInterface(Dialect *dialect);

} // namespace mlir::fuse

#endif // FUSE_LIB_DIALECT_BYTECODE_H
