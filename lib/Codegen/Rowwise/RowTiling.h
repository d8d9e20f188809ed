//===- RowTiling.h - Which columns a thread takes ---------------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_ROWWISE_ROWTILING_H
#define FUSE_LIB_CODEGEN_ROWWISE_ROWTILING_H

#include "Codegen/Rowwise/Memory.h"

namespace mlir::fuse {

/// Lays vectors over a row. The columns that they leave at both ends are the
/// *edge*, which the group's first block takes one element at a time.
///
///     | edge | vector | vector | ... | vector | edge |
class RowTiling {
public:
  RowTiling(KernelFrame &frame, Memory &memory, const Row &row);

  /// All the thread's pieces, for a row that stays in registers. The vectors
  /// come first.
  SmallVector<Piece> getResidentPieces() const;

  /// Emits loops in which `body` sees each of the thread's pieces, a tile at a
  /// time, and gives the last value of what they carry.
  SmallVector<Value>
  stream(ValueRange initial,
         function_ref<SmallVector<Value>(ArrayRef<Piece>, ValueRange)> body);

private:
  SmallVector<Piece> getTile(const Index &first, const Index &end) const;
  Piece getEdge(const Index &position, Condition exists) const;

  KernelFrame &frame;
  const Schedule &schedule;
  /// The column of the first vector.
  Index head = 0;
  Index numVectors;
  Index edgeLength = 0;
  int64_t maxEdgeLength = 0;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_ROWWISE_ROWTILING_H
