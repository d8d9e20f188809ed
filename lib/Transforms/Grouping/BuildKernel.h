//===- BuildKernel.h - From a trace to a fuse.rowwise -----------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H
#define FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H

#include "Transforms/Grouping/Plan.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::fuse::grouping {

/// For the result of each op in a body, the source's steps that it computes.
using Origins = DenseMap<Value, SmallVector<const Step *, 1>>;

struct BuiltKernel {
  /// Takes back all that was created, none of which may have other uses yet.
  void erase();

  RowwiseOp op;
  /// The op, with the views and sizes around it, last first.
  SmallVector<Operation *> created;
  /// For each output of the trace, the value that can take its place.
  SmallVector<Value> results;
  Origins origins;
};

/// Creates the op at its position, and changes no existing op. Tensors that
/// earlier kernels write are looked up in `written`.
BuiltKernel buildKernel(OpBuilder &builder, Location loc, Graph &graph,
                        const Kernel &kernel, const IRMapping &written);

/// Fills the body of `op`, whose inputs are the loads of `trace`. `capture`
/// gives the value to use for a scalar from above.
Origins buildBody(RowwiseOp op, const Trace &trace,
                  function_ref<Value(Value)> capture);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_BUILDKERNEL_H
