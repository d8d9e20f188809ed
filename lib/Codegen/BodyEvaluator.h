//===- BodyEvaluator.h - The scalar body, on vectors ------------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_BODYEVALUATOR_H
#define FUSE_LIB_CODEGEN_BODYEVALUATOR_H

#include "Codegen/Memory.h"

namespace mlir::fuse {

/// What a thread has loaded and computed of one piece.
struct PieceValues {
  Piece piece;
  DenseMap<Value, Value> values;
  /// Those of `values` that were kept from an earlier pass or row.
  DenseSet<Value> kept;

  /// Forgets what is cheap to compute again and takes more registers than its
  /// source, such as a bf16 row widened to f32.
  void keepOnlyWhatIsDear();
};

/// Evaluates the body for one row. A value that is the same along the row is a
/// scalar; any other is a vector in each piece, computed on demand.
class BodyEvaluator {
public:
  BodyEvaluator(KernelFrame &frame, const DenseSet<Value> &varying,
                Condition isRowLive);

  void setScalar(Value source, Value value) { scalars[source] = value; }
  Value getScalar(Value source);
  void evaluateScalars(ArrayRef<Operation *> ops);

  /// `source`, with the width of the piece.
  Value evaluate(Value source, PieceValues &piece);

  /// What a sum adds for `source`, in its accumulator's type: one value, or two
  /// factors where a multiplication may be contracted into the addition.
  SmallVector<Value, 2> evaluateAddend(Value source, PieceValues &piece);

private:
  SmallVector<Value> emit(Operation *op, int64_t width, const Condition &isLive,
                          function_ref<Value(Value)> get);

  KernelFrame &frame;
  ImplicitLocOpBuilder &b;
  const DenseSet<Value> &varying;
  Condition isRowLive;
  DenseMap<Value, Value> scalars;
};

/// `sum` plus what `BodyEvaluator::evaluateAddend` gave.
Value addAddend(ImplicitLocOpBuilder &b, Value sum, ArrayRef<Value> addend);

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_BODYEVALUATOR_H
