//===- GpuKernel.cpp - A block streams its weights once -------------------===//
//
//   each subgroup, for its runs of terms
//     load vectors of the rows and of the weights, straight into registers
//     multiply
//   write the partial sums to shared memory, and wait for the block
//   each thread, for its elements of the tile
//     add the partial sums in order, run the epilogue, store
//
// A lane's columns in the block's tiles are neighbours. So weights whose
// columns are innermost load as vectors too, which registers then transpose.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Common/Vectors.h"
#include "Codegen/Matmul/Fragments.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

constexpr int64_t kCacheLineBytes = 128;
/// A block of so many iterations lets the next kernel start only after them,
/// which saves an 8B model's MLP 0.7% on an H200. A shorter one does so at
/// once, which saves a 0.6B model's gate 10%.
constexpr int64_t kManyIterations = 4;

namespace {

/// What a lane loads for one step of its subgroup.
struct Step {
  SmallVector<Value> ofRows;
  /// By weight and then by tile, as sums are.
  SmallVector<Value> ofColumns;
};

/// One of the block's results, and the epilogue's other operands for it.
struct Element {
  Index position, row, column;
  Condition isLive;
  SmallVector<Value> ins;
};

class BlockEmitter {
public:
  BlockEmitter(Tile &tile, const Index &thread);

  bool isLong() const {
    std::optional<int64_t> terms = tile.terms.getConstant();
    return !terms || *terms >= kManyIterations * schedule.subgroups * runLength;
  }
  void prefetch();
  SmallVector<Value> multiply();
  Element loadElement(const Index &position);
  /// `first` is the element at the thread's own position.
  void finish(ValueRange sums, Value partials, const Element &first);

private:
  Value loadTerms(const Operand &factor, const Index &start, const Index &term);
  void loadAcross(const Operand &weight, const Index &start, const Index &term,
                  Step &step);
  Step load(const Index &first);
  void add(const Step &step, MutableArrayRef<Value> sums);
  Value mask(Value bits, const Index &term);
  Index clamp(const Index &term, int64_t count);

  Tile &tile;
  ImplicitLocOpBuilder &b;
  const Schedule &schedule;
  Index thread, subgroup;
  Fragments fragments;
  int64_t width;
  /// The terms of a subgroup's step, and of `depth` of them.
  int64_t stepLength, runLength;
  bool hasWholeRuns;
  SmallVector<Index> rowStarts, columnStarts;
};

} // namespace

BlockEmitter::BlockEmitter(Tile &tile, const Index &thread)
    : tile(tile), b(tile.b), schedule(tile.schedule), thread(thread),
      subgroup(thread / schedule.chip->subgroupSize),
      fragments(tile, thread % schedule.chip->subgroupSize),
      width(schedule.getVectorWidth()),
      stepLength(width * schedule.getLanesPerColumn()),
      runLength(stepLength * schedule.depth) {
  std::optional<int64_t> terms = tile.terms.getConstant();
  hasWholeRuns = terms && *terms % runLength == 0;
  for (const Index &row : fragments.rows)
    rowStarts.push_back(tile.locateRow(tile.firstRow + row));
  Index column = tile.firstColumn + fragments.column * schedule.tiles;
  if (schedule.isAcross && !schedule.isStrided)
    column = min(column, tile.columns - schedule.tiles);
  for (const Operand &weight : tile.part.weights)
    for (int64_t i = 0; i < schedule.tiles; ++i)
      columnStarts.push_back(tile.locateColumn(weight, column + i));
}

/// Terms past the end are loaded from before it, so that no branch stands
/// between loads, and are then zero in both factors.
Index BlockEmitter::clamp(const Index &term, int64_t count) {
  return hasWholeRuns ? term : min(term, tile.terms - count);
}

Value BlockEmitter::mask(Value bits, const Index &term) {
  if (hasWholeRuns)
    return bits;
  Value zero = createZero(b, bits.getType());
  return (term < tile.terms).select(bits, zero);
}

Value BlockEmitter::loadTerms(const Operand &factor, const Index &start,
                              const Index &term) {
  if (!schedule.isStrided) {
    // Other rows of blocks would read a weight again.
    bool isReadOnce =
        &factor != &tile.part.input && schedule.outline->rows <= schedule.rows;
    Index offset = start + tile.locateTerm(factor, clamp(term, width));
    return mask(tile.loadVector(factor, offset, width, isReadOnce), term);
  }
  SmallVector<Value> elements;
  for (int64_t i = 0; i < width; ++i) {
    Index own = term + i;
    Index offset = start + tile.locateTerm(factor, clamp(own, 1));
    elements.push_back(mask(tile.loadElement(factor, offset), own));
  }
  return fromElements(b, elements);
}

void BlockEmitter::loadAcross(const Operand &weight, const Index &start,
                              const Index &term, Step &step) {
  Index first = clamp(term, width);
  SmallVector<Value> vectors;
  for (int64_t i = 0; i < width; ++i)
    vectors.push_back(tile.loadVector(
        weight, start + tile.locateTerm(weight, first + i), schedule.tiles));
  for (int64_t i = 0; i < schedule.tiles; ++i) {
    auto elements = llvm::map_to_vector(
        vectors, [&](Value vector) { return getElement(b, vector, i); });
    step.ofColumns.push_back(mask(fromElements(b, elements), term));
  }
}

Step BlockEmitter::load(const Index &first) {
  Index term = first + fragments.vector * width;
  Step step;
  for (auto [index, weight] : llvm::enumerate(tile.part.weights)) {
    auto starts =
        ArrayRef(columnStarts).slice(index * schedule.tiles, schedule.tiles);
    if (schedule.isAcross && !schedule.isStrided)
      loadAcross(weight, starts.front(), term, step);
    else
      for (const Index &start : starts)
        step.ofColumns.push_back(loadTerms(weight, start, term));
  }
  for (const Index &start : rowStarts)
    step.ofRows.push_back(loadTerms(tile.part.input, start, term));
  return step;
}

void BlockEmitter::add(const Step &step, MutableArrayRef<Value> sums) {
  for (auto [index, sum] : llvm::enumerate(sums))
    sum = fragments.multiply(step.ofRows,
                             tile.part.weights[index / schedule.tiles],
                             step.ofColumns[index], sum);
}

/// Asks for the first terms of each of the block's columns: half of what its
/// subgroups load first, and at most a quarter of all. On an H100 more than
/// that slows the previous kernel by more than this one gains.
void BlockEmitter::prefetch() {
  if (schedule.isStrided || schedule.isAcross)
    return;
  int64_t terms = schedule.subgroups * runLength / 2;
  if (std::optional<int64_t> all = tile.terms.getConstant())
    terms = std::min(terms, *all / 4);
  int64_t columns = schedule.getColumnsPerBlock();
  for (const Operand &weight : tile.part.weights) {
    int64_t perLine = kCacheLineBytes / weight.getElementBytes();
    int64_t lines = llvm::divideCeilSigned(terms, perLine);
    for (int64_t first = 0; first < columns * lines;
         first += schedule.getBlockSize()) {
      Index line = thread + first;
      Index term = line % lines * perLine;
      Condition exists = line < columns * lines;
      (exists & (term < tile.terms)).guard([&] {
        Index column = tile.firstColumn + line / lines;
        Index start = tile.locateColumn(weight, column);
        tile.target.prefetch(b, tile.getPointer(weight, start + term));
      });
    }
  }
}

SmallVector<Value> BlockEmitter::multiply() {
  auto addRun = [&](const Index &first, ValueRange carried) {
    SmallVector<Step> steps;
    for (int64_t i = 0; i < schedule.depth; ++i)
      steps.push_back(load(first + i * stepLength));
    SmallVector<Value> sums = carried;
    for (const Step &step : steps)
      add(step, sums);
    return sums;
  };
  // The same order, in less code.
  auto addRunInSteps = [&](const Index &first, ValueRange initial) {
    return emitLoop(b, first, min(first + runLength, tile.terms), stepLength,
                    initial, [&](const Index &term, ValueRange carried) {
                      SmallVector<Value> sums = carried;
                      add(load(term), sums);
                      return sums;
                    });
  };
  Type type = withWidth(tile.sumType, int64_t(fragments.places.size()));
  SmallVector<Value> zeros(columnStarts.size(), createZero(b, type));
  return emitLoop(b, subgroup * runLength, tile.terms,
                  schedule.subgroups * runLength, zeros,
                  [&](const Index &first, ValueRange sums) {
                    return schedule.isStrided ? addRunInSteps(first, sums)
                                              : addRun(first, sums);
                  });
}

Element BlockEmitter::loadElement(const Index &position) {
  int64_t columns = schedule.getColumnsPerBlock();
  Index row = tile.firstRow + position / columns;
  Index column = tile.firstColumn + position % columns;
  Condition isLive = position < schedule.rows * columns;
  isLive = isLive & (row < tile.rows);
  isLive = isLive & (column < tile.columns);
  return {position, row, column, isLive, tile.loadIns(row, column, isLive)};
}

void BlockEmitter::finish(ValueRange sums, Value partials,
                          const Element &first) {
  // Shared memory is indexed by partial sum, weight, row and column.
  int64_t columns = schedule.getColumnsPerBlock();
  int64_t perWeight = schedule.rows * columns;
  int64_t perPartial = perWeight * int64_t(tile.part.weights.size());
  Index partial = subgroup * (schedule.getPartials() / schedule.subgroups);
  Index own = (partial + fragments.partial) * perPartial;
  for (auto [position, entry] : llvm::enumerate(fragments.places))
    (entry.row < schedule.rows).guard([&, element = position, place = entry] {
      Index slot = own + place.row * columns;
      slot = slot + place.column * schedule.tiles;
      for (auto [index, sum] : llvm::enumerate(sums)) {
        auto i = int64_t(index);
        Index at = slot + (i / schedule.tiles * perWeight + i % schedule.tiles);
        Value value = getElement(b, sum, int64_t(element));
        memref::StoreOp::create(b, value, partials, at.materialize(b));
      }
    });
  tile.target.barrier(b);

  auto finishElement = [&](const Element &element) {
    element.isLive.guard([&] {
      auto addPartial = [&](const Index &from, ValueRange carried) {
        Index slot = from * perPartial + element.position;
        SmallVector<Value> totals = carried;
        for (auto [weight, total] : llvm::enumerate(totals)) {
          Value at = (slot + int64_t(weight) * perWeight).materialize(b);
          total = arith::AddFOp::create(
              b, total, memref::LoadOp::create(b, partials, at));
        }
        return totals;
      };
      SmallVector<Value> zeros(tile.part.weights.size(),
                               createZero(b, tile.sumType));
      tile.finish(element.row, element.column,
                  emitLoop(b, 0, schedule.getPartials(), 1, zeros, addPartial),
                  element.ins);
    });
  };
  finishElement(first);
  int64_t threads = schedule.getBlockSize();
  if (perWeight > threads)
    emitLoop(b, thread + threads, perWeight, threads, {},
             [&](const Index &position, ValueRange) {
               finishElement(loadElement(position));
               return SmallVector<Value>();
             });
}

void matmul::emitOnGpu(Tile &tile, Value partials, bool awaits) {
  ImplicitLocOpBuilder &b = tile.b;
  Index thread(b, gpu::ThreadIdOp::create(b, gpu::Dimension::x).getResult(),
               tile.schedule.getBlockSize() - 1);
  BlockEmitter emitter(tile, thread);
  bool isLong = emitter.isLong();
  if (awaits) {
    emitter.prefetch();
    if (!isLong)
      tile.target.startNextKernel(b);
    tile.target.awaitPreviousKernel(b);
  }
  // Its operands arrive while the block multiplies.
  Element first = emitter.loadElement(thread);
  SmallVector<Value> sums = emitter.multiply();
  if (awaits && isLong)
    tile.target.startNextKernel(b);
  emitter.finish(sums, partials, first);
}
