//===- EntryPoint.h - The function to compile -------------------*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_ENTRYPOINT_H
#define FUSE_LIB_PIPELINES_ENTRYPOINT_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

/// Finds the function called `name`. An empty name means `main`, or else the
/// only public function.
FailureOr<func::FuncOp> findEntryPoint(ModuleOp module, StringRef name);

/// Lowers any TOSA in `module` to linalg, by upstream's passes.
LogicalResult lowerTosa(ModuleOp module);

/// Adds the dialects that `lowerTosa` creates ops of.
void registerTosaDependencies(DialectRegistry &registry);

/// Replaces each call in `function` by the body of its callee, which is looked
/// up in `symbols`. Calls of declarations stay.
LogicalResult inlineCalls(func::FuncOp function, const SymbolTable &symbols);

/// Copies `function` to a module of its own, with its calls inlined. The copy
/// comes first, and is followed by the symbols that it still refers to.
FailureOr<OwningOpRef<ModuleOp>> isolateFunction(func::FuncOp function);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_ENTRYPOINT_H
