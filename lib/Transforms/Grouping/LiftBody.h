//===- LiftBody.h - The body of a linalg op as a formula --------*- C++ -*-===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_LIFTBODY_H
#define FUSE_LIB_TRANSFORMS_GROUPING_LIFTBODY_H

#include "Transforms/Grouping/Node.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::fuse::grouping {

/// A body with its scaffolding resolved: tensors of one element, and branches
/// on `linalg.index` that choose between tensors. Subscripts name the loops of
/// the op, except that loops of size 1 are replaced by 0.
struct LiftedBody {
  Formula formula;
  /// For each result, the step that is yielded.
  SmallVector<unsigned, 1> yielded;
  /// For each result, the step that reads its initial value, if the body can.
  SmallVector<std::optional<unsigned>, 1> initial;
};

struct LiftedBodies {
  /// One body, or one for each equal part of `partsLoop`. None on failure.
  SmallVector<LiftedBody, 1> parts;
  unsigned partsLoop = 0;
  /// After a failure that is worth a remark: why.
  std::string reason;
};

LiftedBodies liftBody(linalg::LinalgOp op, ArrayRef<Size> loopSizes,
                      Sizes &sizes, bool skipAsserts);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_LIFTBODY_H
