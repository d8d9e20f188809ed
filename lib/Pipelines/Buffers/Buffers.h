//===- Buffers.h - From tensors to the caller's buffers ---------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_BUFFERS_BUFFERS_H
#define FUSE_LIB_PIPELINES_BUFFERS_BUFFERS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"

namespace mlir::fuse {

/// Applies `patterns`, folds and erases dead ops. Constants stay where they
/// are, so kernels' bodies keep theirs.
void simplify(Operation *root, RewritePatternSet patterns);

/// Bufferizes every function. Arguments are never written, and all buffers at
/// function boundaries have the identity layout. With `allowUnknownOps`, an op
/// that cannot be bufferized stays on tensors.
LogicalResult bufferizeModule(ModuleOp module, bool allowUnknownOps);

/// Gives `function` one more argument for each result that is a ranked buffer,
/// and has the result computed in it. Copies that joined the pieces of a
/// `tensor.concat` go in the same way. The other results stay.
void writeResultsToArguments(func::FuncOp function);

/// Lets each buffer argument have any strides, unless its users rule that out.
void relaxArgumentLayouts(func::FuncOp function);

/// Whether the caller may pass one buffer for both of these arguments of a
/// function, of which `input` is only read.
bool mayOverwrite(BlockArgument output, BlockArgument input);

/// On a `memref.copy`: nothing reads or writes its target before it.
constexpr llvm::StringLiteral kFirstAccessAttrName = "fuse.first_access";

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_BUFFERS_BUFFERS_H
