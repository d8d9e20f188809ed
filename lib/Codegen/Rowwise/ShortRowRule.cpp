//===- ShortRowRule.cpp - The schedule for short rows of odd length -------===//
//
// Such a row of 16-bit numbers has no aligned vectors, and too few to give a
// whole subgroup. Taken one element at a time, it runs at 0.5 to 0.85 of a
// copy's speed on an H100. So it is peeled, with several rows to a subgroup.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Rowwise/Rule.h"

using namespace mlir;
using namespace mlir::fuse;

/// A shorter row is mostly ends, and gains nothing.
constexpr int64_t kShortestPeeledRow = 64;
/// A thread loads up to so many bytes of its row.
constexpr int64_t kThreadBytes = 32;
constexpr int64_t kMinThreads = 8;
/// With no more, a thread for each element is 0.1 to 0.2 us quicker.
constexpr int64_t kFewRowsPerMultiprocessor = 4;

std::optional<Schedule> Rule::forShortOddRows(int64_t rows,
                                              int64_t rowLength) const {
  // Wider elements reach a copy's speed one at a time.
  if (!allowsPeeling() || !problem.reducesRows || fullWidth < kMaxVectorWidth ||
      rowLength < kShortestPeeledRow)
    return std::nullopt;
  bool hasSums = problem.sumBytes > 0;
  Schedule schedule;
  schedule.alignment = Alignment::Peeled;
  schedule.vectorWidth = hasSums ? fullWidth / 2 : fullWidth;
  int64_t numVectors = rowLength / schedule.vectorWidth;
  if (hasSums ? rows * numVectors <= getResidentThreads()
              : rows <= kFewRowsPerMultiprocessor * chip.multiprocessors)
    return std::nullopt;

  schedule.threadsPerRow =
      std::clamp<int64_t>(int64_t(llvm::PowerOf2Ceil(llvm::divideCeil(
                              rowLength * inputBytes, kThreadBytes))),
                          kMinThreads, kMinPeeledThreads);
  schedule.vectorsPerThread =
      llvm::divideCeilSigned(numVectors, schedule.threadsPerRow);
  schedule.rowsPerBlock =
      kBlockSize / (hasSums ? 2 : 4) / schedule.threadsPerRow;
  schedule.loadsWeightsEarly = true;
  if (!hasSums)
    return schedule;
  schedule.occupancy = 2;
  schedule.blockLimit = schedule.occupancy * chip.multiprocessors;
  schedule.prefetchDistance = chip.hasPrefetch ? 1 : 0;
  return schedule.canStageColumnSums(problem) ? std::optional(schedule)
                                              : std::nullopt;
}
