//===- Rule.cpp - Choosing the variants of a matmul -----------------------===//
//
// On a GPU the order of a sum follows from `depth` and `subgroups`, and on a
// CPU from `across`. Under `batch-invariant` none of them depends on the number
// of rows.
//
// The GPU's constants were chosen by sweeping the shapes of bench/matmuls.py on
// an H100 and an H200.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Matmul/Schedule.h"

#include <cmath>

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

/// The terms of each tile that a lane has in flight, and the most loads.
constexpr int64_t kTermsInFlight = 32, kMaxDepth = 4;
/// A block's threads.
constexpr int64_t kSmallBlock = 256, kLargeBlock = 512;
/// How many small blocks of 16 rows fit on a multiprocessor, by their tiles.
constexpr double kResidentWithOneTile = 3, kResidentWithTwoTiles = 2;
/// A last wave of blocks takes at least this share of a whole one's time.
constexpr double kShortestWave = 0.6;
/// The tiles that a lane's registers hold, of all weights together.
constexpr int64_t kMaxTiles = 4;
/// The rows of a matrix instruction, of half of one, and without one.
constexpr int64_t kMatrixRows = 16, kHalfMatrixRows = 8, kPlainRows = 4;

static int64_t limit(int64_t most, int64_t size) {
  return ShapedType::isDynamic(size) ? most
                                     : std::clamp<int64_t>(size, 1, most);
}

/// The schedule for the most rows, before its tiles and its order are chosen.
static Schedule chooseUnit(const Outline &outline, const Capabilities &chip) {
  Schedule schedule(outline, chip);
  if (schedule.isForCpu()) {
    // Half the registers hold sums, in a square.
    schedule.rows = chip.registerBytes >= 2048 ? 4 : 2;
    return schedule;
  }
  schedule.usesMatrixUnit =
      outline.halfType && chip.matrixUnit != MatrixUnit::None;
  schedule.rows = schedule.usesMatrixUnit ? kMatrixRows : kPlainRows;
  return schedule;
}

static int64_t getUsualDepth(const Schedule &schedule) {
  return std::min(kTermsInFlight / schedule.getVectorWidth(), kMaxDepth);
}

/// With `columns` in a block. An unknown size is taken to give whole waves.
static double getBlocksPerMultiprocessor(const Schedule &schedule,
                                         int64_t columns) {
  int64_t all = schedule.outline->columns;
  return ShapedType::isDynamic(all)
             ? 2 * kResidentWithOneTile * kResidentWithTwoTiles
             : double(llvm::divideCeilSigned(all, columns)) /
                   double(schedule.chip->multiprocessors);
}

/// The time that a part of the chip stands idle in the last of `waves`, over
/// the time that it works.
static double getIdleShare(double waves) {
  double last = waves - std::floor(waves);
  return last > 0 ? std::max(kShortestWave - last, 0.0) / waves : 0;
}

/// Whether the subgroups of a large block, loading twice as much at once as
/// usual, need one iteration for a sum, and would otherwise need two.
static bool fitsOneDeepRun(const Schedule &schedule) {
  int64_t terms = kLargeBlock / schedule.chip->subgroupSize *
                  schedule.getLanesPerColumn() * schedule.getVectorWidth() *
                  getUsualDepth(schedule);
  return schedule.outline->terms > terms &&
         schedule.outline->terms <= 2 * terms;
}

/// Two tiles share the loads of the input, which at 16 rows are twice those of
/// one tile's weights. They also halve the grid.
static bool gainsByTwoTiles(const Schedule &schedule) {
  if (schedule.rows <= kHalfMatrixRows)
    return false;
  double blocks =
      getBlocksPerMultiprocessor(schedule, schedule.getColumnsPerTile());
  if (blocks <= 2)
    return blocks > 1 || !fitsOneDeepRun(schedule);
  return getIdleShare(blocks / 2 / kResidentWithTwoTiles) <=
         getIdleShare(blocks / kResidentWithOneTile);
}

/// Across columns, the tiles are what a lane loads together. Narrow weights
/// take fewer, or too few multiprocessors would have a block.
static int64_t chooseTilesAcross(const Schedule &schedule) {
  double blocks = getBlocksPerMultiprocessor(
      schedule, kMaxTiles * schedule.getColumnsPerTile());
  return schedule.outline->weights == 1 && 3 * blocks < 1 ? kMaxTiles / 2
                                                          : kMaxTiles;
}

static int64_t chooseTiles(const Schedule &schedule, int64_t mostRows) {
  const Outline &outline = *schedule.outline;
  int64_t all = 1;
  if (schedule.isForCpu()) {
    all = std::min<int64_t>(mostRows * mostRows / schedule.rows, 8);
    all = schedule.isStrided ? std::min<int64_t>(all, 2) : all;
  } else if (!schedule.isStrided) {
    all = outline.rows > mostRows     ? kMaxTiles
          : schedule.isAcross         ? chooseTilesAcross(schedule)
          : gainsByTwoTiles(schedule) ? 2
                                      : 1;
  }
  int64_t fitting = ShapedType::isDynamic(outline.columns)
                        ? outline.columns
                        : outline.columns / schedule.getColumnsPerTile();
  return int64_t(llvm::bit_floor<uint64_t>(
      limit(std::max<int64_t>(all / outline.weights, 1), fitting)));
}

/// A block is large if it has a multiprocessor to itself, or if a lane needs so
/// few registers that two fit on one.
static void chooseOrder(Schedule &schedule, bool batchInvariant) {
  const Outline &outline = *schedule.outline;
  int64_t depth = getUsualDepth(schedule), threads = kSmallBlock;
  if (!batchInvariant) {
    int64_t tiles = schedule.tiles * outline.weights;
    bool isAlone = getBlocksPerMultiprocessor(
                       schedule, schedule.getColumnsPerBlock()) <= 1;
    if (isAlone || (tiles == 1 && schedule.rows <= kHalfMatrixRows))
      threads = kLargeBlock;
    if (isAlone && tiles == 1 && fitsOneDeepRun(schedule))
      depth *= 2;
    if (isAlone && tiles == kMaxTiles)
      depth = std::max<int64_t>(depth / 2, 1);
  }

  auto countRuns = [&](int64_t length) {
    return ShapedType::isDynamic(outline.terms)
               ? outline.terms
               : llvm::divideCeilSigned(outline.terms, length);
  };
  int64_t step = schedule.getVectorWidth() * schedule.getLanesPerColumn();
  schedule.depth = limit(depth, countRuns(step));
  schedule.subgroups = limit(threads / schedule.chip->subgroupSize,
                             countRuns(step * schedule.depth));
}

/// Shrinks `schedule` until its partial sums fit in shared memory. With one
/// tile, whether they do must not depend on the rows.
static void fit(Schedule &schedule, int64_t mostRows) {
  Schedule largest = schedule;
  largest.rows = mostRows;
  largest.tiles = 1;
  while (largest.subgroups > 1 && largest.findFault())
    largest.subgroups /= 2;
  schedule.subgroups = largest.subgroups;
  while (schedule.tiles > 1 && schedule.findFault())
    schedule.tiles /= 2;
}

SmallVector<VariantAttr> matmul::chooseVariants(MatmulOp op,
                                                const KernelContext &kernels) {
  const Capabilities &chip = kernels.target.getCapabilities();
  bool batchInvariant = kernels.batchInvariant;
  Outline outline(op);
  Schedule schedule = chooseUnit(outline, chip);
  int64_t mostRows = schedule.rows;
  SmallVector<VariantAttr> variants;
  auto add = [&](int64_t rows, std::optional<int64_t> maxRows) {
    schedule.rows = rows;
    schedule.tiles = chooseTiles(schedule, mostRows);
    if (!schedule.isForCpu()) {
      chooseOrder(schedule, batchInvariant);
      fit(schedule, mostRows);
    }
    MLIRContext *context = op.getContext();
    variants.push_back(VariantAttr::get(context, schedule.getAttr(context),
                                        maxRows, std::nullopt));
  };

  // The library chooses its order of summation by the number of rows.
  if (chip.hasMatmulLibrary && outline.suitsLibrary && !kernels.isPortable &&
      !batchInvariant &&
      (ShapedType::isDynamic(outline.rows) || outline.rows > kMatrixRows)) {
    Schedule library(outline, chip);
    library.rows = kMatrixRows;
    library.usesLibrary = true;
    MLIRContext *context = op.getContext();
    variants.push_back(VariantAttr::get(context, library.getAttr(context),
                                        std::nullopt, std::nullopt));
  }
  // Which factor is the weight may follow from the number of rows. So under
  // `batch-invariant` a CPU adds term by term, whatever the layout.
  bool mustBeAcross = batchInvariant && schedule.isForCpu();
  // An argument may turn out to be a transposed view.
  for (bool isExpected : {true, false}) {
    schedule.isAcross = isExpected == outline.expectsAcross;
    if (mustBeAcross && !schedule.isAcross)
      continue;
    int64_t few = schedule.usesMatrixUnit ? kHalfMatrixRows : 1;
    if (isExpected && ShapedType::isDynamic(outline.rows))
      add(few, few);
    add(limit(mostRows, outline.rows), std::nullopt);
  }
  schedule.isAcross =
      mustBeAcross || (outline.expectsAcross && schedule.isForCpu());
  schedule.isStrided = true;
  add(limit(mostRows, outline.rows), std::nullopt);
  return variants;
}
