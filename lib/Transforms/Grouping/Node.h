//===- Node.h - A tensor as a formula of its indices ------------*- C++ -*-===//
//
// Each op that can be fused is lifted to one form: how an element of its result
// follows from elements of other tensors. Grouping sees nothing else of the op,
// so it does not depend on how a frontend spells it.
//
//===----------------------------------------------------------------------===//

#ifndef FUSE_LIB_TRANSFORMS_GROUPING_NODE_H
#define FUSE_LIB_TRANSFORMS_GROUPING_NODE_H

#include "Transforms/Grouping/Sizes.h"
#include "fuse/Dialect/FuseOps.h"

#include <string>

namespace mlir::fuse::grouping {

/// `offset + step * i`, where `i` is one of the node's loops or absent. The
/// node's loops are the dimensions of its value, then those that it reduces.
struct Subscript {
  std::optional<unsigned> loop;
  int64_t offset = 0;
  int64_t step = 1;
  /// Instead, the operand of the step that reads gives it.
  bool isLookedUp = false;
};

struct Read {
  Value tensor;
  SmallVector<Subscript, 4> subscripts;
};

/// One scalar of a formula. Exactly one of the first three members is set.
struct Step {
  /// An element of a tensor, as an index into the formula's reads. A look-up
  /// has one operand.
  std::optional<unsigned> read;
  /// A constant, or a scalar defined outside the op.
  OpFoldResult scalar;
  /// An op like this one, applied to earlier steps.
  Operation *prototype = nullptr;
  SmallVector<unsigned, 3> operands;
};

/// A scalar program. Its value is that of its last step.
struct Formula {
  SmallVector<Read, 2> reads;
  SmallVector<Step, 3> steps;

  static Formula copyOf(Read read);
  static Formula uniform(Value scalar);

  unsigned addRead(Read read, ArrayRef<unsigned> lookedUp = {});
  unsigned addScalar(OpFoldResult scalar);
  unsigned addOp(Operation *prototype, ArrayRef<unsigned> operands);
  /// The formula for one step, without what that step does not need.
  Formula slice(unsigned step) const;
  unsigned countOps() const;
  unsigned countLookUps() const;
};

struct Node {
  enum Kind : uint8_t {
    /// The one formula gives each element.
    Map,
    /// The one formula copies a tensor, and `reshapes` tells its indices.
    Reshape,
    /// `partsDim` is cut into equal parts, with one formula for each. In a
    /// formula, that dimension's loop counts within the part.
    Parts,
    /// The first formula is reduced, and combined with the second, which is
    /// the initial value.
    RowReduction,
    /// The same for a sum over the outermost dimensions.
    ColumnSum,
  };

  /// How many consecutive dimensions, of the value and of its source, hold the
  /// same elements.
  struct ReshapeGroup {
    unsigned resultDims;
    unsigned sourceDims;
  };

  Node(Kind kind, Value value) : kind(kind), value(value) {}

  Operation *getOp() const { return value.getDefiningOp(); }
  /// Whether it is a gather: a `Map` whose last step, and no other, looks up.
  bool looksUp() const { return formulas.front().countLookUps() > 0; }
  bool isReduction() const { return kind == RowReduction || kind == ColumnSum; }
  unsigned countOps() const;
  SmallVector<const Read *, 4> getReads() const;

  Kind kind;
  Value value;
  SmallVector<Formula, 1> formulas;

  SmallVector<ReshapeGroup, 0> reshapes;

  unsigned partsDim = 0;
  /// The parts alternate element by element.
  bool isInterleaved = false;

  Shape reducedSizes;
  ReductionKind reduction = ReductionKind::Add;
  Operation *combiner = nullptr;
  /// A dot product, whose products are no more rounded than a matmul's.
  bool isContraction = false;
  /// A row reduction that leaves out the innermost dimension of what it reads.
  bool runsAcrossMemory = false;
  /// A reduction to one number, of too much to be one row.
  bool isLargeTotal = false;
};

/// One node for each result of an op, or none.
struct Lifted {
  SmallVector<Node, 1> nodes;
  /// Where there are none and the op is a near miss: why.
  std::string reason;
};

/// Describes `op` as nodes, if it can be part of a kernel. With `skipAsserts`,
/// describes what it computes when its asserts hold.
Lifted lift(Operation *op, Sizes &sizes, bool skipAsserts = false);

/// Whether kernels can hold elements of `type`.
bool isSupportedElementType(Type type);

/// Why a scalar or elementwise op cannot be part of a kernel's body, or none.
std::optional<std::string> findObstacle(Operation *op);

/// Whether `op` is a matrix product, in any spelling.
bool isMatmul(Operation *op);

/// Whether `op` is small integer arithmetic, of the kind that computes shapes.
bool isShapeArithmetic(Operation *op);

/// Whether `op` looks like work for a kernel, and does more than move data.
bool isRowwiseArithmetic(Operation *op);

} // namespace mlir::fuse::grouping

#endif // FUSE_LIB_TRANSFORMS_GROUPING_NODE_H
