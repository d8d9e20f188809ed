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
/// A block's threads. A multiprocessor holds two large blocks only if a lane
/// has one tile and few rows.
constexpr int64_t kSmallBlock = 256, kLargeBlock = 512;
/// From so many blocks for each multiprocessor, small ones end more evenly.
constexpr int64_t kBlocksThatFill = 4;
/// The tiles that a lane's registers hold, of all weights together.
constexpr int64_t kMaxTiles = 4;
/// The rows of a matrix instruction, of half of one, and without one.
constexpr int64_t kMatrixRows = 16, kHalfMatrixRows = 8, kPlainRows = 4;
/// Up to so many rows, a block's loads of the input cost it little.
constexpr int64_t kFewRows = 4;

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

/// With `columns` in a block. Unknown sizes are taken to be large.
static double getBlocksPerMultiprocessor(const Schedule &schedule,
                                         int64_t columns) {
  int64_t all = schedule.outline->columns;
  return ShapedType::isDynamic(all)
             ? INFINITY
             : double(llvm::divideCeilSigned(all, columns)) /
                   double(schedule.chip->multiprocessors);
}

/// Two tiles share the loads of the input, which at 16 rows are twice those of
/// one tile's weights. They also halve the grid, which must then still give
/// most multiprocessors as many blocks as any has.
static bool gainsByTwoTiles(const Schedule &schedule) {
  double blocks =
      getBlocksPerMultiprocessor(schedule, 2 * schedule.getColumnsPerTile());
  return schedule.rows > kFewRows &&
         (blocks > 1.5 || (blocks >= 0.75 && blocks <= 1));
}

static int64_t chooseTiles(const Schedule &schedule, int64_t mostRows) {
  const Outline &outline = *schedule.outline;
  int64_t all = 1;
  if (schedule.isForCpu()) {
    all = std::min<int64_t>(mostRows * mostRows / schedule.rows, 8);
    all = schedule.isStrided ? std::min<int64_t>(all, 2) : all;
  } else if (!schedule.isStrided) {
    // Across columns, the tiles are what a lane loads together.
    all = schedule.isAcross || outline.rows > mostRows ? kMaxTiles
          : gainsByTwoTiles(schedule)                  ? 2
                                                       : 1;
  }
  int64_t fitting = ShapedType::isDynamic(outline.columns)
                        ? outline.columns
                        : outline.columns / schedule.getColumnsPerTile();
  return int64_t(llvm::bit_floor<uint64_t>(
      limit(std::max<int64_t>(all / outline.weights, 1), fitting)));
}

/// All blocks should run at once, with as many loads in flight as they can.
static void chooseOrder(Schedule &schedule, bool batchInvariant) {
  const Outline &outline = *schedule.outline;
  double blocks =
      batchInvariant
          ? INFINITY
          : getBlocksPerMultiprocessor(schedule, schedule.getColumnsPerBlock());
  bool isAlone = blocks <= 1;
  bool hasOneTile = schedule.tiles * outline.weights == 1;
  bool isLarge = isAlone || (hasOneTile && schedule.rows <= kFewRows &&
                             blocks <= kBlocksThatFill);

  auto countRuns = [&](int64_t length) {
    return ShapedType::isDynamic(outline.terms)
               ? outline.terms
               : llvm::divideCeilSigned(outline.terms, length);
  };
  int64_t width = schedule.getVectorWidth();
  int64_t step = width * schedule.getLanesPerColumn();
  int64_t subgroups =
      (isLarge ? kLargeBlock : kSmallBlock) / schedule.chip->subgroupSize;
  int64_t depth = std::min(kTermsInFlight / width, kMaxDepth);
  if (isAlone && hasOneTile && countRuns(step * depth) > subgroups)
    depth *= 2;
  schedule.depth = limit(depth, countRuns(step));
  schedule.subgroups = limit(subgroups, countRuns(step * schedule.depth));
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
  // An argument may turn out to be a transposed view.
  for (bool isExpected : {true, false}) {
    if (!isExpected && batchInvariant && schedule.isForCpu())
      continue;
    schedule.isAcross = isExpected == outline.expectsAcross;
    int64_t few = schedule.usesMatrixUnit ? kHalfMatrixRows : 1;
    if (isExpected && ShapedType::isDynamic(outline.rows))
      add(few, few);
    add(limit(mostRows, outline.rows), std::nullopt);
  }
  schedule.isAcross = outline.expectsAcross && schedule.isForCpu();
  schedule.isStrided = true;
  add(limit(mostRows, outline.rows), std::nullopt);
  return variants;
}
