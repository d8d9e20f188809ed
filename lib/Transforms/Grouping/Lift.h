//===- Lift.h - Lifting each kind of op -------------------------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_LIFT_H
#define FUSE_LIB_TRANSFORMS_GROUPING_LIFT_H

#include "Transforms/Grouping/Node.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::fuse::grouping {

inline Lifted accept(Node node) {
  Lifted lifted;
  lifted.nodes.push_back(std::move(node));
  return lifted;
}

inline Lifted decline(std::string reason) { return {{}, std::move(reason)}; }

/// Lifts an op on tensors that is not a matmul.
Lifted liftLinalgOp(linalg::LinalgOp op, Sizes &sizes, bool skipAsserts);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_LIFT_H
