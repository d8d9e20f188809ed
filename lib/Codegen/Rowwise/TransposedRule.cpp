//===- TransposedRule.cpp - Schedules for operands that run across rows ---===//

#include "Codegen/Rowwise/Rule.h"

using namespace mlir;
using namespace mlir::fuse;

using llvm::divideCeilSigned;

/// What a thread's registers can spare for a transposed tile, in bytes.
constexpr int64_t kTransposedBytes = 160;

/// Partial sums are read by so many threads, so many each: two blocks a
/// multiprocessor.
constexpr int64_t kTransposedThreads = 32;
constexpr int64_t kTransposedLoads = 9;
constexpr int64_t kMinTransposedThreads = 4;
/// A transposed problem is narrow up to the first count of rows, and wide from
/// the second.
constexpr int64_t kNarrowProblem = 512, kWideProblem = 2048;

/// From so many rows, whole subgroups of them fill the chip. A thread then
/// keeps so many columns, or twice as many if the block is full.
constexpr int64_t kManyTransposedRows = 16384;
constexpr int64_t kKeptColumns = 16;

bool Rule::runsAcrossRows(const Access &access) const {
  ArrayRef<int64_t> strides = access.expected.strides;
  return problem.isPerElement(access) && problem.numOuterLoops > 0 &&
         strides[problem.numOuterLoops - 1] == 1 && strides.back() != 1;
}

bool Rule::isTransposed() const {
  return problem.reducesRows && problem.sumBytes == 0 && !problem.blockLength &&
         problem.numOuterLoops > 0 && inputBytes > 0 && !batchInvariant &&
         llvm::all_of(problem.accesses, [&](const Access &access) {
           return !problem.isPerElement(access) || runsAcrossRows(access);
         });
}

bool Rule::hasMixedLayouts() const {
  auto count = [&](bool across) {
    return llvm::count_if(problem.accesses, [&](const Access &access) {
      return problem.isPerElement(access) && problem.isUsedOnce(access) &&
             runsAcrossRows(access) == across;
    });
  };
  return problem.sumBytes == 0 && !problem.blockLength && !batchInvariant &&
         count(/*across=*/true) > 0 && count(/*across=*/false) > 0;
}

/// A subgroup takes neighbouring vectors of as many rows as fill a sector, so
/// that operands of both layouts move in whole sectors, without shared memory.
Schedule Rule::forMixedLayouts(int64_t width, int64_t rowLength) const {
  int64_t rows = 1;
  for (const Access &access : problem.accesses)
    if (runsAcrossRows(access))
      rows = std::max(rows, kSectorBytes / access.getElementBytes());
  int64_t numVectors = std::clamp<int64_t>(rowLength / width, 1, kMany);
  int64_t blockSize = problem.reducesRows ? kBlockSize : kBlockSize / 2;

  Schedule schedule;
  schedule.isTransposed = true;
  schedule.vectorWidth = width;
  schedule.threadsPerRow =
      std::min(blockSize / rows, int64_t(llvm::PowerOf2Ceil(numVectors)));
  schedule.rowsPerBlock =
      std::max(rows, kBlockSize / 2 / schedule.threadsPerRow);
  int64_t needed = divideCeilSigned(numVectors, schedule.threadsPerRow);
  schedule.isStreaming =
      problem.reducesRows &&
      needed > std::min(getVectorsIn(kKeptBytes, schedule), kMaxKeptVectors);
  schedule.vectorsPerThread =
      problem.reducesRows && !schedule.isStreaming
          ? needed
          : std::min(
                {needed, getVectorsIn(kStreamedBytes, schedule), kManyVectors});
  return schedule;
}

/// A subgroup takes one column of its rows, and a thread as many columns as it
/// can keep.
Schedule Rule::forManyTransposed(int64_t rowLength) const {
  Schedule schedule;
  schedule.isTransposed = true;
  int64_t maxThreads = kBlockSize / chip.subgroupSize;
  int64_t maxPerThread =
      std::min(getVectorsIn(2 * kKeptBytes, schedule), 2 * kKeptColumns);
  rowLength = std::max<int64_t>(rowLength, 1);
  schedule.threadsPerRow = std::min(
      maxThreads, int64_t(llvm::PowerOf2Ceil(divideCeilSigned(
                      rowLength, std::min(maxPerThread, kKeptColumns)))));
  schedule.vectorsPerThread =
      divideCeilSigned(rowLength, schedule.threadsPerRow);
  schedule.rowsPerBlock =
      std::max(chip.subgroupSize, kBlockSize / 2 / schedule.threadsPerRow);
  if (schedule.vectorsPerThread > maxPerThread) {
    schedule.isStreaming = true;
    schedule.vectorsPerThread = std::min(maxPerThread, kMaxKeptVectors);
  }
  return schedule;
}

/// Few rows are mostly partial column sums, which one tile should hold.
Schedule Rule::forTransposed(int64_t rowLength) const {
  int64_t rows = problem.getRows();
  bool writesRows = llvm::any_of(problem.accesses, [&](const Access &access) {
    return access.isOutput && problem.isPerElement(access);
  });
  // Partial sums have one loop of rows.
  if (ShapedType::isDynamic(rows) ? writesRows || problem.numOuterLoops > 1
                                  : rows >= kManyTransposedRows)
    return forManyTransposed(rowLength);
  bool isWide = ShapedType::isDynamic(rows) || rows >= kWideProblem;
  Schedule schedule;
  schedule.isTransposed = schedule.isStreaming = true;
  schedule.vectorsPerThread =
      std::min(kTransposedLoads, getVectorsIn(kTransposedBytes, schedule));
  schedule.threadsPerRow = kTransposedThreads;
  bool isNarrow = !isWide && rows <= kNarrowProblem;
  while ((isWide || isNarrow) &&
         schedule.threadsPerRow > kMinTransposedThreads &&
         2 * rowLength <= schedule.threadsPerRow * kTransposedLoads)
    schedule.threadsPerRow /= 2;
  // Neighbouring rows of partial sums that fill a sector.
  constexpr int64_t kSectorRows = kSectorBytes / sizeof(float);
  schedule.rowsPerBlock =
      kSectorRows * (!isWide                                            ? 1
                     : schedule.threadsPerRow >= kTransposedThreads / 2 ? 2
                                                                        : 4);
  // A small problem gains more by a block of one subgroup, without a barrier.
  if (isNarrow && schedule.threadsPerRow < kTransposedThreads)
    schedule.rowsPerBlock = chip.subgroupSize / schedule.threadsPerRow;
  return schedule;
}

SmallVector<int64_t> Rule::getTransposedLengthClasses() {
  return {kMinTransposedThreads * kTransposedLoads,
          2 * kMinTransposedThreads * kTransposedLoads,
          4 * kMinTransposedThreads * kTransposedLoads};
}
