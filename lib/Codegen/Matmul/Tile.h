//===- Tile.h - A block's share of a projection -----------------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_MATMUL_TILE_H
#define FUSE_LIB_CODEGEN_MATMUL_TILE_H

#include "Codegen/Matmul/Problem.h"

namespace mlir::fuse::matmul {

/// Where a block works, and its accesses to global memory. Loads give *bits*:
/// integers of the elements' width.
class Tile {
public:
  /// `block` counts from the first of `part`.
  Tile(ImplicitLocOpBuilder &b, const Problem &problem, const Part &part,
       const Schedule &schedule, const Target &target, const Index &block);

  /// The offset of the first term of a row of the input, or of a column of a
  /// weight. One past the end stands for the last, so that none needs a mask.
  Index locateRow(const Index &row);
  Index locateColumn(const Operand &weight, const Index &column);
  /// What to add to those for a term.
  Index locateTerm(const Operand &factor, const Index &term);

  Value getPointer(const Operand &operand, const Index &offset);
  Value loadElement(const Operand &operand, const Index &offset);
  Value loadVector(const Operand &operand, const Index &offset, int64_t width,
                   bool isReadOnce = false);
  /// The numbers that `bits` of a factor are, in the type of the sums.
  Value toSumType(const Operand &factor, Value bits);

  /// The bits of the epilogue's other operands, at some columns of one row.
  /// Zeros where `isLive` fails.
  SmallVector<Value> loadIns(const Index &row, ArrayRef<Index> columns,
                             const Condition &isLive = true);
  /// Runs the epilogue on those columns, and stores its results. Each of `sums`
  /// has an element for each column. A column may be repeated.
  void finish(const Index &row, ArrayRef<Index> columns, ValueRange sums,
              ValueRange ins);

  ImplicitLocOpBuilder &b;
  const Part &part;
  const Schedule &schedule;
  const Target &target;
  Type sumType;
  /// The sizes of the whole projection.
  Index rows, columns, terms;
  Index batch, firstRow, firstColumn;

private:
  Index locate(const Operand &operand, const Index &row, const Index &column);

  const Problem &problem;
};

/// Emit the work of one block. On a GPU, `partials` is its shared memory, and
/// `awaits` says whether it waits for the previous kernel itself.
void emitOnGpu(Tile &tile, Value partials, bool awaits);
/// On a CPU, `sums` points to `getCpuBufferSize` of them on the stack.
void emitOnCpu(Tile &tile, Value sums);
int64_t getCpuBufferSize(const Schedule &schedule);

} // namespace mlir::fuse::matmul

#endif // FUSE_LIB_CODEGEN_MATMUL_TILE_H
