//===- Checks.h - Run-time checks of sizes ----------------------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_NATIVE_CHECKS_H
#define FUSE_LIB_PIPELINES_NATIVE_CHECKS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse {

/// On a `cf.assert`: its failure is the fault of the call's arguments.
constexpr llvm::StringLiteral kBadArgumentAttrName = "fuse.bad_argument";
/// On a `cf.assert` of an `arith.cmpi`: the report gives the two operands.
constexpr llvm::StringLiteral kShowsOperandsAttrName = "fuse.shows_operands";

/// Asserts, above each op of a bufferized function, what the op assumes of
/// dynamic sizes, offsets and indices.
void insertSizeChecks(func::FuncOp function);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_NATIVE_CHECKS_H
