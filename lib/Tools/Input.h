//===- Input.h - Reading IR files as people save them -----------*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_INPUT_H
#define FUSE_LIB_TOOLS_INPUT_H

#include "CAPI/Input.h"

namespace mlir::fuse {

/// Reads MLIR text or bytecode from `path`, or from standard input for "-".
/// A UTF-8 byte-order mark is dropped; UTF-16 and UTF-32 are refused.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readInput(llvm::StringRef path);

} // namespace mlir::fuse

#endif // FUSE_LIB_TOOLS_INPUT_H
