//===- BuildKernel.h - From a trace to a fuse.rowwise -----------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H
#define FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H

#include "Transforms/Grouping/Trace.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse::grouping {

struct BuiltKernel {
  RowwiseOp op;
  /// For each output of the trace, the value that can take its place.
  SmallVector<Value> results;
};

/// Creates the op with the views around it, and changes no existing op. Tensors
/// that earlier kernels write are looked up in `written`.
BuiltKernel buildKernel(OpBuilder &builder, Location loc, Graph &graph,
                        const Trace &trace, const IRMapping &written);

/// Fills the body of `op`, whose inputs are the loads of `trace`. `capture`
/// gives the value to use for a scalar from above.
void buildBody(RowwiseOp op, const Trace &trace,
               function_ref<Value(Value)> capture);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H
