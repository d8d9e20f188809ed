//===- Input.h - IR as people save it ---------------------------*- C++ -*-===//

#ifndef FUSE_LIB_CAPI_INPUT_H
#define FUSE_LIB_CAPI_INPUT_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::fuse {

/// Copies MLIR text or bytecode to a buffer called `name`, for the parser. A
/// UTF-8 byte-order mark is dropped; UTF-16 and UTF-32 are refused.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
decodeInput(llvm::StringRef bytes, llvm::StringRef name);

/// For input that did not parse: if it holds a frontend's own dialect, names
/// the conversion to run first. Otherwise gives an empty string.
llvm::StringRef suggestConversion(llvm::StringRef input);

} // namespace mlir::fuse

#endif // FUSE_LIB_CAPI_INPUT_H
