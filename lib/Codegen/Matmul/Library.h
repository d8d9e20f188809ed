//===- Library.h - A matmul by the vendor's library -------------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_MATMUL_LIBRARY_H
#define FUSE_LIB_CODEGEN_MATMUL_LIBRARY_H

#include "Codegen/Matmul/Problem.h"

namespace mlir::fuse::matmul {

/// In host code: whether the loops of each role are one to the library.
Condition suitsLibrary(const Problem &problem);

/// Emits host code that asks the library for the products of `op`, and gives an
/// `i1` that says whether `op` is then done. Epilogues are left as
/// `fuse.rowwise` ops without variants. The code runs only if `isAsked`, which
/// follows from sizes, and otherwise its temporaries take no workspace.
Value emitLibraryCalls(ImplicitLocOpBuilder &b, MatmulOp op,
                       const Problem &problem, const Condition &isAsked);

} // namespace mlir::fuse::matmul

#endif // FUSE_LIB_CODEGEN_MATMUL_LIBRARY_H
