//===- Prepare.h - The half of compiling that no chip affects ---*- C++ -*-===//

#ifndef FUSE_LIB_PIPELINES_NATIVE_PREPARE_H
#define FUSE_LIB_PIPELINES_NATIVE_PREPARE_H

#include "Pipelines/Native/Signature.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::fuse {

/// A function on buffers, whose kernels are all `fuse.rowwise` and
/// `linalg.generic` ops.
///
/// It takes the source's arguments, then a buffer for each tensor result, then
/// the constants and the workspace as `memref<?xi8>`, and last the `FuseCall`.
/// It returns the scalar results, then every size of each tensor result. The
/// sizes are computed first of all.
struct PreparedFunction {
  OwningOpRef<ModuleOp> module;
  Signature signature;
  FunctionType sourceType;
  /// The bytes of all constant tensors.
  std::string constants;
};

/// The parts of a `PreparedFunction`, or of a copy of it.
class PreparedBody {
public:
  PreparedBody(ModuleOp module, const Signature &signature);

  ArrayRef<BlockArgument> getArguments() {
    return function.getArguments().take_front(numArguments);
  }
  ArrayRef<BlockArgument> getResultBuffers() {
    return function.getArguments().drop_front(numArguments).drop_back(3);
  }
  Value getConstants() { return function.getArguments().end()[-3]; }
  Value getWorkspace() { return function.getArguments().end()[-2]; }
  Value getCall() { return function.getArguments().back(); }
  OperandRange getScalarResults() {
    return function.front().back().getOperands().take_front(numScalarResults);
  }
  OperandRange getResultSizes() {
    return function.front().back().getOperands().drop_front(numScalarResults);
  }

  func::FuncOp function;

private:
  size_t numArguments;
  size_t numScalarResults;
};

/// Fuses, bufferizes and checks a copy of `source`.
FailureOr<PreparedFunction> prepareFunction(func::FuncOp source);

/// Replaces each constant buffer in `function` by a view of `constants`, and
/// gives the bytes that it must hold.
FailureOr<std::string> packConstants(func::FuncOp function, Value constants);

/// Traces every size in `body` back to the arguments, also those of results.
void resolveSizes(PreparedBody &body);

/// Replaces each `memref.alloc` by a view of the workspace, and gives the size
/// that the workspace must have, which is a `KnownValues` value.
FailureOr<Value> planWorkspace(PreparedBody &body);

} // namespace mlir::fuse

#endif // FUSE_LIB_PIPELINES_NATIVE_PREPARE_H
