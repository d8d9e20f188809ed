//===- Npy.h - NumPy's file format ------------------------------*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_RUN_NUMERIC_NPY_H
#define FUSE_LIB_TOOLS_RUN_NUMERIC_NPY_H

#include "Tools/Run/Numeric/Array.h"

namespace mlir::fuse::run {

/// Reads the contents of a .npy file of floats, integers or booleans, of any
/// version, byte order and element order.
Expected<Array> parseNpy(llvm::StringRef contents);

/// Writes each array to its path. No file is replaced until all are complete.
/// Floats that NumPy lacks are written as float32.
Error writeNpyFiles(llvm::ArrayRef<std::string> paths,
                    llvm::ArrayRef<Array> arrays);

} // namespace mlir::fuse::run

#endif // FUSE_LIB_TOOLS_RUN_NUMERIC_NPY_H
