//===- CpuKernel.cpp - A task keeps a strip of weights in cache -----------===//
//
//   for each few rows of the block
//     multiply them by the block's columns, with the sums in vector registers
//     for each row, run the epilogue on vectors of columns
//
// Vectors run the way that the weights lie in memory: along the sum, and are
// added up at the end, or across columns, times one element of the input. A
// vector that would pass the end starts earlier.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Vectors.h"
#include "Codegen/Matmul/Tile.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

/// The buffer's columns, with room for a vector that starts before the first.
static int64_t getBufferWidth(const Schedule &schedule) {
  return schedule.getVectorWidth() + schedule.getColumnsPerBlock();
}

int64_t matmul::getCpuBufferSize(const Schedule &schedule) {
  return schedule.outline->weights * schedule.rows * getBufferWidth(schedule);
}

namespace {

class TaskEmitter {
public:
  TaskEmitter(Tile &tile, Value buffer)
      : tile(tile), b(tile.b), schedule(tile.schedule), buffer(buffer),
        width(schedule.getVectorWidth()),
        endColumn(min(tile.firstColumn + schedule.getColumnsPerBlock(),
                      tile.columns)) {}

  void emit();

private:
  Value getSlot(size_t weight, const Index &row, const Index &column);
  Value load(const Operand &factor, function_ref<Index(int64_t)> locate);
  SmallVector<Value> addProducts(ArrayRef<Value> ofRows,
                                 ArrayRef<Value> ofColumns, ValueRange sums);
  SmallVector<Value> createZeros();
  void storeSums(ValueRange sums, ArrayRef<Index> columns);
  void multiplyAlong(const Index &firstColumn);
  void multiplyAcross();
  void finishRow(const Index &row, const Index &rowInBuffer);

  Tile &tile;
  ImplicitLocOpBuilder &b;
  const Schedule &schedule;
  Value buffer;
  int64_t width;
  Index endColumn;
  SmallVector<Index> rowStarts;
};

} // namespace

Value TaskEmitter::getSlot(size_t weight, const Index &row,
                           const Index &column) {
  Index start =
      (row + int64_t(weight) * schedule.rows) * getBufferWidth(schedule);
  Index slot = start + (column - tile.firstColumn) + width;
  Value count =
      arith::IndexCastOp::create(b, b.getI64Type(), slot.materialize(b));
  return LLVM::GEPOp::create(b, buffer.getType(), tile.sumType, buffer,
                             ValueRange(count));
}

/// A vector of numbers, given the offset of each.
Value TaskEmitter::load(const Operand &factor,
                        function_ref<Index(int64_t)> locate) {
  if (!schedule.isStrided)
    return tile.toSumType(factor, tile.loadVector(factor, locate(0), width));
  SmallVector<Value> elements;
  for (int64_t i = 0; i < width; ++i)
    elements.push_back(tile.loadElement(factor, locate(i)));
  return tile.toSumType(factor, fromElements(b, elements));
}

/// Sums are in the order of weight, tile and row.
SmallVector<Value> TaskEmitter::addProducts(ArrayRef<Value> ofRows,
                                            ArrayRef<Value> ofColumns,
                                            ValueRange sums) {
  SmallVector<Value> added;
  for (Value ofColumn : ofColumns)
    for (Value ofRow : ofRows)
      added.push_back(
          math::FmaOp::create(b, ofRow, ofColumn, sums[added.size()]));
  return added;
}

SmallVector<Value> TaskEmitter::createZeros() {
  return SmallVector<Value>(tile.part.weights.size() * schedule.tiles *
                                schedule.rows,
                            createZero(b, withWidth(tile.sumType, width)));
}

/// `columns` has the first of each tile.
void TaskEmitter::storeSums(ValueRange sums, ArrayRef<Index> columns) {
  auto next = sums.begin();
  for (size_t weight = 0; weight < tile.part.weights.size(); ++weight)
    for (const Index &column : columns)
      for (int64_t row = 0; row < schedule.rows; ++row)
        LLVM::StoreOp::create(b, *next++, getSlot(weight, row, column),
                              schedule.outline->sumBytes);
}

void TaskEmitter::multiplyAlong(const Index &firstColumn) {
  SmallVector<Index> columns, columnStarts;
  for (int64_t i = 0; i < schedule.tiles; ++i)
    columns.push_back(firstColumn + i);
  for (const Operand &weight : tile.part.weights)
    for (const Index &column : columns)
      columnStarts.push_back(tile.locateColumn(weight, column));

  // With `isNew`, the other lanes are zero, and may lie before the first term.
  auto addVectors = [&](const Index &first, Value isNew, ValueRange sums) {
    auto loadTerms = [&](const Operand &factor, const Index &start) -> Value {
      Value terms = load(factor, [&](int64_t i) {
        return start +
               tile.locateTerm(factor, isNew ? max(first + i, 0) : first + i);
      });
      if (!isNew)
        return terms;
      Value zero = createZero(b, terms.getType());
      return arith::SelectOp::create(b, isNew, terms, zero);
    };
    SmallVector<Value> ofRows, ofColumns;
    for (const Index &start : rowStarts)
      ofRows.push_back(loadTerms(tile.part.input, start));
    for (auto [index, start] : llvm::enumerate(columnStarts))
      ofColumns.push_back(
          loadTerms(tile.part.weights[index / schedule.tiles], start));
    return addProducts(ofRows, ofColumns, sums);
  };
  Index rest = wrap(tile.terms, width);
  SmallVector<Value> sums =
      emitLoop(b, 0, tile.terms - rest, width, createZeros(),
               [&](const Index &first, ValueRange carried) {
                 return addVectors(first, nullptr, carried);
               });
  auto addRest = [&] {
    auto type = VectorType::get({width}, b.getI32Type());
    Value lanes = arith::ConstantOp::create(
        b, DenseIntElementsAttr::get(
               type, llvm::to_vector(llvm::seq(int32_t(width)))));
    Value old = arith::IndexCastOp::create(b, b.getI32Type(),
                                           (width - rest).materialize(b));
    Value isNew = arith::CmpIOp::create(b, arith::CmpIPredicate::sge, lanes,
                                        splat(b, old, width));
    return addVectors(tile.terms - width, isNew, sums);
  };
  sums = (0 < rest).branch(ValueRange(sums).getTypes(), addRest,
                           [&] { return sums; });

  for (Value &sum : sums)
    for (int64_t half = width / 2; half > 0; half /= 2) {
      Value low = slice(b, sum, 0, half);
      sum = arith::AddFOp::create(b, low, slice(b, sum, half, half));
    }
  storeSums(sums, columns);
}

void TaskEmitter::multiplyAcross() {
  SmallVector<Index> columns;
  for (int64_t i = 0; i < schedule.tiles; ++i) {
    Index column = tile.firstColumn + i * width;
    columns.push_back(min(column, tile.columns - width));
  }
  // By weight, tile and, unless they are neighbours, lane.
  SmallVector<SmallVector<Index>> columnStarts;
  for (const Operand &weight : tile.part.weights)
    for (const Index &column : columns) {
      SmallVector<Index> &starts = columnStarts.emplace_back();
      for (int64_t i = 0; i < (schedule.isStrided ? width : 1); ++i)
        starts.push_back(tile.locateColumn(weight, max(column + i, 0)));
    }

  auto addTerm = [&](const Index &term, ValueRange sums) {
    const Operand &input = tile.part.input;
    SmallVector<Value> ofRows, ofColumns;
    for (const Index &start : rowStarts) {
      Value bits =
          tile.loadElement(input, start + tile.locateTerm(input, term));
      ofRows.push_back(splat(b, tile.toSumType(input, bits), width));
    }
    for (size_t index = 0; index < columnStarts.size(); ++index) {
      const Operand &weight = tile.part.weights[index / schedule.tiles];
      Index offset = tile.locateTerm(weight, term);
      ofColumns.push_back(load(
          weight, [&](int64_t i) { return columnStarts[index][i] + offset; }));
    }
    return addProducts(ofRows, ofColumns, sums);
  };
  storeSums(emitLoop(b, 0, tile.terms, 1, createZeros(), addTerm), columns);
}

/// Emits `for (i = begin; i < end; i += step) body(i)`.
static void forEach(ImplicitLocOpBuilder &b, const Index &begin,
                    const Index &end, int64_t step,
                    function_ref<void(const Index &)> body) {
  emitLoop(b, begin, end, step, {}, [&](const Index &i, ValueRange) {
    body(i);
    return SmallVector<Value>();
  });
}

void TaskEmitter::finishRow(const Index &row, const Index &rowInBuffer) {
  forEach(b, tile.firstColumn, endColumn, width, [&](const Index &first) {
    SmallVector<Index> columns;
    Index last = endColumn - 1;
    for (int64_t i = 0; i < width; ++i)
      columns.push_back(min(first + i, last));
    SmallVector<Value> sums;
    for (size_t weight = 0; weight < tile.part.weights.size(); ++weight) {
      SmallVector<Value> elements;
      for (const Index &column : columns)
        elements.push_back(LLVM::LoadOp::create(
            b, tile.sumType, getSlot(weight, rowInBuffer, column)));
      sums.push_back(fromElements(b, elements));
    }
    tile.finish(row, columns, sums, tile.loadIns(row, columns));
  });
}

void TaskEmitter::emit() {
  Index endRow = min(tile.firstRow + schedule.getRowsPerBlock(), tile.rows);
  forEach(b, tile.firstRow, endRow, schedule.rows, [&](const Index &first) {
    for (int64_t i = 0; i < schedule.rows; ++i)
      rowStarts.push_back(tile.locateRow(first + i));
    if (schedule.isAcross)
      multiplyAcross();
    else
      forEach(b, tile.firstColumn, endColumn, schedule.tiles,
              [&](const Index &column) { multiplyAlong(column); });
    forEach(b, 0, min(endRow - first, schedule.rows), 1,
            [&](const Index &i) { finishRow(first + i, i); });
  });
}

void matmul::emitOnCpu(Tile &tile, Value sums) {
  TaskEmitter(tile, sums).emit();
}
