//===- RowPasses.h - The passes over a row that a body needs ----*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_ROWPASSES_H
#define FUSE_LIB_CODEGEN_ROWPASSES_H

#include "Schedule/AccessPlan.h"

namespace mlir::fuse {

/// One sweep over the row. It can use the reductions of all earlier passes.
/// Accesses are named by their position in the problem.
struct RowPass {
  /// Ops that are the same along the row, and can be computed before the sweep.
  SmallVector<Operation *> scalarOps;
  /// The inputs that vary along the row and that this sweep needs.
  SmallVector<unsigned> inputs;
  SmallVector<RowReduceOp> reductions;
  SmallVector<unsigned> outputs;
  /// Positions in `Problem::columnSums`.
  SmallVector<unsigned> columnSums;

  bool isEmpty() const {
    return reductions.empty() && outputs.empty() && columnSums.empty();
  }
};

/// Orders a body without idioms into as few passes as its reductions allow.
struct RowPasses {
  RowPasses(const Problem &problem, const Schedule &schedule,
            const AccessPlan &plan);

  SmallVector<RowPass, 0> passes;
  SmallVector<unsigned> scalarInputs;
  SmallVector<unsigned> scalarOutputs;
  /// Of the inputs of all passes, those that `Problem::isPerElement` and those
  /// that `Problem::isShared`.
  SmallVector<unsigned> elementInputs;
  SmallVector<unsigned> sharedInputs;
  /// The values of the body that vary along the row.
  DenseSet<Value> varying;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_ROWPASSES_H
