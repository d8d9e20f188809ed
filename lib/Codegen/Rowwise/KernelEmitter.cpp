//===- KernelEmitter.cpp - One schedule of one op, as a kernel ------------===//
//
// Every kernel, for every chip, has this shape:
//
//     for each of the block's rows           (once, unless it is persistent)
//       find the row's entry in each table
//       load the row                         (or, if streaming, in each sweep)
//       for each sweep
//         compute; reduce blocks; store outputs; add to the column sums
//         reduce in the thread, across lanes, across subgroups
//     write the column sums
//
//===----------------------------------------------------------------------===//

#include "Codegen/Rowwise/KernelEmitter.h"

#include "Codegen/Common/Vectors.h"
#include "Codegen/Rowwise/PartialSums.h"
#include "Codegen/Rowwise/RowReducer.h"
#include "Codegen/Rowwise/RowSweeps.h"
#include "Codegen/Rowwise/RowTiling.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::fuse;

namespace {
class KernelEmitter {
public:
  explicit KernelEmitter(KernelFrame &frame);
  void emit(bool dependentLaunch);

private:
  /// What a thread holds while it works on one row.
  struct RowState {
    Row row;
    Index iteration;
    BodyEvaluator evaluator;
    /// Empty in a streaming kernel.
    SmallVector<PieceValues> pieces;
    /// For each of those pieces, each column sum over the rows so far.
    SmallVector<Value> sums;
  };

  BodyEvaluator createEvaluator(const Row &row);
  void decodeScalars(ArrayRef<unsigned> inputs, const Row &row, ValueRange bits,
                     BodyEvaluator &evaluator);
  Row lookUp(Row row);
  void emitRowLoop(const Row &first, ArrayRef<PieceValues> pieces);
  SmallVector<Value> loadRow(const Row &row, ArrayRef<PieceValues> pieces);
  void loadInputs(ArrayRef<unsigned> inputs, const Row &row,
                  MutableArrayRef<PieceValues> pieces);
  void decodeInputs(ArrayRef<unsigned> inputs, const Row &row,
                    MutableArrayRef<PieceValues> pieces, ValueRange &bits);
  void prefetch(ArrayRef<unsigned> inputs, const Row &row,
                ArrayRef<PieceValues> pieces);
  void emitRow(RowState &state, ValueRange bits);
  SmallVector<Value> emitSweep(const RowSweep &sweep, RowState &state,
                               MutableArrayRef<PieceValues> pieces,
                               ValueRange accumulators);

  KernelFrame &frame;
  ImplicitLocOpBuilder &b;
  const Problem &problem;
  const Schedule &schedule;
  RowSweeps body;
  Memory memory;
  RowReducer reducer;
  SmallVector<PartialSums> partials;
  /// Requests for one line queue up in the cache, so only inputs that no other
  /// thread reads are asked for ahead by all.
  SmallVector<unsigned> ownInputs;
};
} // namespace

/// Stands for the whole row in the loads of values that are the same along it.
static const Piece kWholeRow = {0, 1, true};

static SmallVector<PieceValues> withoutValues(ArrayRef<Piece> pieces) {
  SmallVector<PieceValues> empty;
  for (const Piece &piece : pieces)
    empty.emplace_back().piece = piece;
  return empty;
}

KernelEmitter::KernelEmitter(KernelFrame &frame)
    : frame(frame), b(frame.b), problem(frame.problem),
      schedule(frame.schedule), body(problem, schedule, frame.plan),
      memory(frame), reducer(frame, int64_t(body.sweeps.size()) - 1) {
  for (unsigned sum = 0; sum < problem.columnSums.size(); ++sum)
    partials.emplace_back(frame, sum);
  ownInputs = llvm::filter_to_vector(body.elementInputs, [&](unsigned input) {
    return problem.isUsedOnce(problem.accesses[input]);
  });
}

BodyEvaluator KernelEmitter::createEvaluator(const Row &row) {
  BodyEvaluator evaluator(b, problem.op->getRegion(0).front(), body.varying,
                          row.isLive, body.perBlock);
  for (auto [index, value] : llvm::enumerate(getCaptures(problem.op)))
    evaluator.setScalar(
        value, frame.getArgument({KernelArgument::Capture, unsigned(index)},
                                 value.getType()));
  return evaluator;
}

void KernelEmitter::decodeScalars(ArrayRef<unsigned> inputs, const Row &row,
                                  ValueRange bits, BodyEvaluator &evaluator) {
  for (auto [input, value] :
       llvm::zip(inputs, memory.decode(inputs, row, kWholeRow, bits)))
    evaluator.setScalar(problem.accesses[input].value, value);
}

/// Finds `row` in each table. It reads memory, so it follows the wait for the
/// previous kernel.
Row KernelEmitter::lookUp(Row row) {
  if (body.lookUps.empty())
    return row;
  BodyEvaluator evaluator = createEvaluator(row);
  decodeScalars(body.entryInputs, row,
                memory.load(body.entryInputs, row, kWholeRow), evaluator);
  evaluator.evaluateScalars(body.entryOps);
  for (unsigned table : body.lookUps)
    memory.lookUp(table, evaluator.getScalar(problem.accesses[table].entry),
                  row);
  return row;
}

/// The raw bits of what differs from row to row.
SmallVector<Value> KernelEmitter::loadRow(const Row &row,
                                          ArrayRef<PieceValues> pieces) {
  SmallVector<Value> bits;
  for (const PieceValues &values : pieces)
    llvm::append_range(bits,
                       memory.load(body.elementInputs, row, values.piece));
  llvm::append_range(bits, memory.load(body.scalarInputs, row, kWholeRow));
  return bits;
}

void KernelEmitter::decodeInputs(ArrayRef<unsigned> inputs, const Row &row,
                                 MutableArrayRef<PieceValues> pieces,
                                 ValueRange &bits) {
  for (PieceValues &values : pieces)
    for (auto [input, value] :
         llvm::zip(inputs, memory.decode(inputs, row, values.piece, bits)))
      values.values[problem.accesses[input].value] = value;
}

/// Loads those of `inputs` that the pieces do not hold yet.
void KernelEmitter::loadInputs(ArrayRef<unsigned> inputs, const Row &row,
                               MutableArrayRef<PieceValues> pieces) {
  SmallVector<unsigned> missing =
      llvm::filter_to_vector(inputs, [&](unsigned input) {
        return !pieces.front().values.contains(problem.accesses[input].value);
      });
  SmallVector<Value> loaded;
  for (const PieceValues &values : pieces)
    llvm::append_range(loaded, memory.load(missing, row, values.piece));
  ValueRange bits = loaded;
  decodeInputs(missing, row, pieces, bits);
}

void KernelEmitter::prefetch(ArrayRef<unsigned> inputs, const Row &row,
                             ArrayRef<PieceValues> pieces) {
  for (const PieceValues &values : pieces)
    if (values.piece.width == schedule.vectorWidth)
      memory.prefetch(inputs, row, values.piece);
}

SmallVector<Value> KernelEmitter::emitSweep(const RowSweep &sweep,
                                            RowState &state,
                                            MutableArrayRef<PieceValues> pieces,
                                            ValueRange initial) {
  SmallVector<Value> accumulators = initial;
  loadInputs(sweep.inputs, state.row, pieces);
  for (BlockReduceOp reduction : sweep.blockReductions)
    reducer.reduceBlocks(reduction, state.evaluator, pieces);
  for (auto [position, piece] : llvm::enumerate(pieces)) {
    reducer.accumulate(sweep.reductions, state.evaluator, piece, accumulators);

    SmallVector<Value> results;
    for (unsigned output : sweep.outputs)
      results.push_back(
          state.evaluator.evaluate(problem.accesses[output].value, piece));
    memory.store(sweep.outputs, results, state.row, piece.piece);

    for (unsigned index : sweep.columnSums) {
      SmallVector<Value, 2> addend = state.evaluator.evaluateAddend(
          problem.columnSums[index]->getOperand(0), piece);
      auto add = [&](Value sum) {
        return state.row.isLive.select(addAddend(b, sum, addend), sum);
      };
      if (schedule.isStreaming) {
        partials[index].update(piece.piece, state.iteration, add);
        continue;
      }
      Value &sum = state.sums[index * pieces.size() + position];
      sum = add(sum);
    }
  }
  return accumulators;
}

void KernelEmitter::emitRow(RowState &state, ValueRange bits) {
  decodeInputs(body.elementInputs, state.row, state.pieces, bits);
  decodeScalars(body.scalarInputs, state.row, bits, state.evaluator);

  // Up to this many elements a thread, registers are not scarce.
  constexpr int64_t kFewElements = 16;
  bool savesRegisters =
      schedule.isPersistent() ||
      schedule.vectorsPerThread * schedule.vectorWidth > kFewElements;
  for (auto [round, entry] : llvm::enumerate(body.sweeps)) {
    const RowSweep &sweep = entry;
    state.evaluator.evaluateScalars(sweep.scalarOps);
    if (sweep.isEmpty())
      continue;
    SmallVector<Value> accumulators = reducer.start(sweep.reductions);
    if (schedule.isStreaming) {
      accumulators =
          RowTiling(frame, memory, state.row)
              .stream(accumulators,
                      [&](ArrayRef<Piece> tile, ValueRange sofar) {
                        SmallVector<PieceValues> pieces = withoutValues(tile);
                        return emitSweep(sweep, state, pieces, sofar);
                      });
    } else {
      accumulators = emitSweep(sweep, state, state.pieces, accumulators);
    }
    if (sweep.reductions.empty())
      continue;

    if (round == 0 && !schedule.isPersistent())
      reducer.joinCluster();
    for (auto [reduction, value] : llvm::zip(
             sweep.reductions, reducer.finish(sweep.reductions, accumulators,
                                              int64_t(round), state.iteration)))
      state.evaluator.setScalar(reduction->getResult(0), value);
    if (savesRegisters)
      for (PieceValues &piece : state.pieces)
        piece.keepOnlyExpensiveValues();
  }

  SmallVector<Value> results;
  for (unsigned output : body.scalarOutputs)
    results.push_back(
        state.evaluator.getScalar(problem.accesses[output].value));
  memory.store(body.scalarOutputs, results, state.row,
               {0, 1, (frame.lane == 0) & (frame.blockInGroup == 0)});
}

/// The loop carries the iteration, the column sums and, if it is pipelined, the
/// bits of the next row.
void KernelEmitter::emitRowLoop(const Row &first,
                                ArrayRef<PieceValues> pieces) {
  SmallVector<Value> initial = {Index(0).materialize(b)};
  for (const PartialSums &partial : partials)
    for (const PieceValues &values : pieces)
      initial.push_back(createZero(
          b, withWidth(partial.getElementType(), values.piece.width)));
  size_t numSums = initial.size() - 1;
  if (schedule.isPipelined)
    llvm::append_range(initial, loadRow(lookUp(first), pieces));

  // A thread's columns are the same in every row, so weights load once.
  SmallVector<PieceValues> withWeights(pieces);
  if (schedule.loadsWeightsEarly && !schedule.isStreaming)
    loadInputs(body.sharedInputs, first, withWeights);
  for (PieceValues &piece : withWeights)
    piece.keepOnlyExpensiveValues();
  reducer.joinCluster();

  Index step = frame.numGroups * schedule.rowsPerBlock;
  auto emitIteration = [&](Index firstOfBlock, ValueRange carried) {
    Index index = firstOfBlock + frame.rowInBlock;
    Row row = memory.locateRow(index);
    if (schedule.rowsPerBlock == 1)
      row.isLive = true;
    row = lookUp(row);
    SmallVector<Value> bits = loadRow(
        schedule.isPipelined ? lookUp(memory.locateRow(index + step)) : row,
        pieces);
    if (schedule.prefetchDistance > 0)
      prefetch(ownInputs,
               memory.locateRow(index + step * schedule.prefetchDistance),
               pieces);

    RowState state{row, Index(b, carried.front()), createEvaluator(row),
                   withWeights, carried.slice(1, numSums)};
    emitRow(state, schedule.isPipelined ? carried.drop_front(1 + numSums)
                                        : ValueRange(bits));

    SmallVector<Value> next = {(state.iteration + 1).materialize(b)};
    llvm::append_range(next, state.sums);
    if (schedule.isPipelined)
      llvm::append_range(next, bits);
    return next;
  };
  SmallVector<Value> last = emitLoop(b, frame.group * schedule.rowsPerBlock,
                                     frame.rows, step, initial, emitIteration);

  SmallVector<Piece> columns = llvm::map_to_vector(
      pieces, [](const PieceValues &values) { return values.piece; });
  for (auto [index, partial] : llvm::enumerate(partials))
    partial.write(columns, ArrayRef(last).slice(1 + index * pieces.size(),
                                                pieces.size()));
}

void KernelEmitter::emit(bool dependentLaunch) {
  Row row =
      memory.locateRow(frame.group * schedule.rowsPerBlock + frame.rowInBlock);
  if (schedule.rowsPerBlock == 1)
    row.isLive = true;
  SmallVector<PieceValues> pieces;
  if (!schedule.isStreaming)
    pieces = withoutValues(RowTiling(frame, memory, row).getResidentPieces());

  if (dependentLaunch) {
    // This reads no value: the cache is coherent, so a line that the previous
    // kernel has yet to write cannot go stale.
    if (schedule.warmsCache) {
      prefetch(ownInputs, row, pieces);
      Row firstRow = row;
      firstRow.isLive = (frame.group == 0) & (frame.rowInBlock == 0);
      prefetch(body.sharedInputs, firstRow, pieces);
    }
    frame.target.startNextKernel(b);
    frame.target.awaitPreviousKernel(b);
  }
  if (schedule.isPersistent())
    return emitRowLoop(row, pieces);

  row = lookUp(row);
  SmallVector<Value> bits = loadRow(row, pieces);
  if (schedule.loadsWeightsEarly && !schedule.isStreaming)
    loadInputs(body.sharedInputs, row, pieces);
  RowState state{row, 0, createEvaluator(row), pieces, {}};
  emitRow(state, bits);
}

Kernel fuse::emitKernel(const Problem &problem, const Schedule &schedule,
                        const Target &target, bool dependentLaunch) {
  KernelFrame frame(problem, schedule, target);
  dependentLaunch &= target.getCapabilities().hasDependentLaunch;
  KernelEmitter(frame).emit(dependentLaunch);

  gpu::GPUFuncOp function = frame.kernel.function;
  if (dependentLaunch)
    function->setAttr(kDependentLaunchAttrName, frame.b.getUnitAttr());
  target.annotateKernel(function, schedule.occupancy);
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);
  return frame.kernel;
}
