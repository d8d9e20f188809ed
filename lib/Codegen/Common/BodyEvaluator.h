//===- BodyEvaluator.h - The scalar body, on vectors ------------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_COMMON_BODYEVALUATOR_H
#define FUSE_LIB_CODEGEN_COMMON_BODYEVALUATOR_H

#include "Codegen/Common/Index.h"

namespace mlir::fuse {

/// Consecutive columns of a row that one thread handles together.
struct Piece {
  Index column;
  int64_t width = 1;
  /// Whether these columns exist.
  Condition isInRow;
};

/// What a thread has loaded and computed of one piece.
struct PieceValues {
  Piece piece;
  DenseMap<Value, Value> values;
  /// Those of `values` that were kept from an earlier sweep or row.
  DenseSet<Value> kept;

  /// Forgets what is cheap to compute again and takes more registers than its
  /// source, such as a bf16 row widened to f32.
  void keepOnlyExpensiveValues();
};

/// Evaluates a scalar body for one row, in any kind of kernel. A value that is
/// `varying` is a vector in each piece, computed on demand, or one scalar there
/// if it is also `perPiece`. Any other is a scalar. An f32 product with the
/// flag `contract` is fused into its user.
class BodyEvaluator {
public:
  BodyEvaluator(ImplicitLocOpBuilder &b, Block &body,
                DenseSet<Value> varying = {}, Condition isRowLive = true,
                DenseSet<Value> perPiece = {})
      : b(b), body(&body), varying(std::move(varying)),
        perPiece(std::move(perPiece)), isRowLive(isRowLive) {}

  void setScalar(Value source, Value value) { scalars[source] = value; }
  Value getScalar(Value source);
  void evaluateScalars(ArrayRef<Operation *> ops);

  /// `source`, with the width of the piece.
  Value evaluate(Value source, PieceValues &piece);

  /// What a sum adds for `source`, in its accumulator's type: one value, or two
  /// factors where a multiplication may be contracted into the addition.
  SmallVector<Value, 2> evaluateAddend(Value source, PieceValues &piece);

private:
  Value evaluate(Value source, PieceValues &piece, int64_t width);
  SmallVector<Value> emit(Operation *op, int64_t width, const Condition &isLive,
                          function_ref<Value(Value)> get);

  ImplicitLocOpBuilder &b;
  Block *body;
  DenseSet<Value> varying, perPiece;
  Condition isRowLive;
  DenseMap<Value, Value> scalars;
};

/// `sum` plus what `BodyEvaluator::evaluateAddend` gave.
Value addAddend(ImplicitLocOpBuilder &b, Value sum, ArrayRef<Value> addend);

/// Whether `op` is a division, or a function such as `exp`.
bool takesManyInstructions(Operation *op);

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_COMMON_BODYEVALUATOR_H
