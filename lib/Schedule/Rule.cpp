//===- Rule.cpp - The schedule for one size of a problem ------------------===//
//
// The constants were chosen by sweeping bench/schedules.py on an H100.
//
//===----------------------------------------------------------------------===//

#include "Schedule/Rule.h"

#include "Schedule/AccessPlan.h"

using namespace mlir;
using namespace mlir::fuse;

using llvm::divideCeilSigned;

/// At this size a thread may use 128 registers.
constexpr int64_t kBlockSize = 512;
/// The input that one block, or one multiprocessor of a persistent kernel,
/// should have in flight. Half as much no longer covers the memory's latency.
constexpr int64_t kBytesInFlight = 32 * 1024;
/// A block starts every 1.2 ns, in which the memory moves 3.6 KB.
constexpr int64_t kMinBlockBytes = 5 * 1024;
/// Up to so many rows, each block of a row reduction has a multiprocessor.
constexpr int64_t kFewRows = 128;
/// With these, 32 threads read the partial sums of two blocks a multiprocessor.
constexpr int64_t kTransposedLoads = 9;

Rule::Rule(const Problem &problem, const Capabilities &chip,
           bool batchInvariant)
    : problem(problem), chip(chip),
      batchInvariant(batchInvariant && problem.reducesRows) {
  // Each reduction has a slot in every block for each subgroup of the cluster.
  if (problem.reductionBytes > 48)
    this->chip.maxClusterSize = 1;
  int64_t narrowest = 8;
  int64_t widest = 1;
  for (const Access &access : problem.accesses) {
    if (!access.variesAlongRow)
      continue;
    int64_t bytes = access.getElementBytes();
    narrowest = std::min(narrowest, bytes);
    widest = std::max(widest, bytes);
    // In a static batch of one row, weights cannot be told from the row.
    bool isWeight = !this->batchInvariant && problem.isShared(access);
    (access.isOutput ? outputBytes
     : isWeight      ? weightBytes
                     : inputBytes) += bytes;
  }
  // One full access of the narrowest operand, and at most two of the widest.
  if (problem.sizes.back() != 1)
    fullWidth = std::min({chip.vectorBytes / narrowest,
                          2 * chip.vectorBytes / widest, int64_t(8)});
}

bool Rule::canPeel(int64_t rowLength) const {
  // Where a row is peeled depends on its address, so on the rows before it.
  return fullWidth >= 4 && rowLength >= 32 * fullWidth && !batchInvariant &&
         problem.sizes.size() == problem.numOuterLoops + 1 &&
         (problem.sumBytes == 0 || problem.numOuterLoops <= 1);
}

bool Rule::isTransposed() const {
  return problem.reducesRows && problem.sumBytes == 0 &&
         problem.numOuterLoops > 0 && inputBytes > 0 && !batchInvariant &&
         llvm::all_of(problem.accesses, [&](const Access &access) {
           ArrayRef<int64_t> strides = access.expected.strides;
           return !problem.isPerElement(access) ||
                  (strides[problem.numOuterLoops - 1] == 1 &&
                   strides.back() != 1);
         });
}

int64_t Rule::getVectorsIn(int64_t bytes, const Schedule &schedule) const {
  // A lone element takes a register for its value and two for its address, and
  // a shifted vector is loaded twice.
  int64_t vectorBytes = std::max<int64_t>(inputBytes, 2) *
                        std::max<int64_t>(schedule.vectorWidth, 4);
  if (schedule.alignment == Alignment::Shifted)
    vectorBytes *= 2;
  return std::max<int64_t>(bytes / vectorBytes, 1);
}

/// Gives `numVectors` to threads, `vectorsPerThread` each, and puts as many
/// rows in a block as fit in `blockSize`.
void Rule::spread(Schedule &schedule, int64_t numVectors,
                  int64_t blockSize) const {
  int64_t threads = divideCeilSigned(numVectors, schedule.vectorsPerThread);
  // The elements at the ends of a peeled row want a thread each.
  if (schedule.isPeeled())
    threads = std::max<int64_t>(threads, 32);
  threads = threads > chip.subgroupSize
                ? int64_t(llvm::alignTo(threads, chip.subgroupSize))
                : int64_t(llvm::PowerOf2Ceil(threads));
  schedule.threadsPerRow = threads;
  schedule.vectorsPerThread = divideCeilSigned(numVectors, threads);
  schedule.rowsPerBlock = std::max<int64_t>(
      int64_t(llvm::alignDown(blockSize, chip.subgroupSize)) / threads, 1);
}

/// Widens the cluster until a block has at most `blockVectors`, if it can.
void Rule::splitRow(Schedule &schedule, int64_t numVectors,
                    int64_t blockVectors) const {
  while (schedule.clusterSize < chip.maxClusterSize &&
         numVectors > schedule.clusterSize * blockVectors)
    schedule.clusterSize *= 2;
}

/// A long kernel is slowed by blocks that move less than `kMinBlockBytes`.
bool Rule::hasTinyBlocks(const Schedule &schedule, int64_t numVectors) const {
  return schedule.rowsPerBlock * numVectors * schedule.vectorWidth *
             (inputBytes + outputBytes) <
         kMinBlockBytes;
}

/// One vector a thread, in equal segments of the row.
void Rule::planElementwise(Schedule &schedule, int64_t rows,
                           int64_t numVectors) const {
  int64_t blockSize = kBlockSize / 2;
  bool fillsChip = rows * numVectors > getResidentThreads();
  if (fillsChip && schedule.isPeeled() && problem.numOuterLoops > 0) {
    // Every block of a row pays for its ends, so a thread takes more.
    schedule.vectorsPerThread = 2;
    blockSize /= 2;
  }
  while (fillsChip && schedule.vectorsPerThread < 4 &&
         hasTinyBlocks(schedule, blockSize * schedule.vectorsPerThread))
    schedule.vectorsPerThread *= 2;
  int64_t segments =
      divideCeilSigned(numVectors, blockSize * schedule.vectorsPerThread);
  spread(schedule, divideCeilSigned(numVectors, segments), blockSize);
}

void Rule::planRowReduction(Schedule &schedule, int64_t rows,
                            int64_t numVectors) const {
  bool isFew = rows <= kFewRows;
  // Many rows split only so that two blocks stay resident.
  int64_t blockVectors =
      isFew
          ? kBlockSize * std::min<int64_t>(getVectorsIn(128, schedule), 4)
          : getVectorsIn(kBytesInFlight /
                             (schedule.alignment == Alignment::Peeled ? 2 : 1),
                         schedule);
  splitRow(schedule, numVectors, blockVectors);
  // Very few spread over the chip. Large blocks take only half of it, which
  // leaves the next kernel room to start.
  if (4 * rows <= chip.multiprocessors && numVectors > kBlockSize) {
    int64_t blocks = std::min<int64_t>(
        chip.maxClusterSize,
        int64_t(llvm::bit_floor(uint64_t(chip.multiprocessors / rows))));
    if (numVectors > blocks * kBlockSize)
      blocks = std::min(blocks, chip.multiprocessors / 2 / rows);
    while (2 * schedule.clusterSize <= blocks &&
           numVectors > schedule.clusterSize * kBlockSize / 2)
      schedule.clusterSize *= 2;
  }
  bool isOneWave = rows <= getRowsInOneWave(numVectors);
  numVectors = divideCeilSigned(numVectors, schedule.clusterSize);
  int64_t maxPerThread = std::min<int64_t>(getVectorsIn(128, schedule), 8);
  if (numVectors > kBlockSize * maxPerThread)
    return planStreaming(schedule);

  // Two vectors a thread keep enough loads in flight. A cluster's mail grows
  // with its threads, and peeling costs each thread the same, so those take
  // more.
  int64_t perThread = numVectors <= 128 && schedule.clusterSize == 1 ? 1 : 2;
  if (isFew ? schedule.clusterSize > 1
            : schedule.isPeeled() || schedule.vectorWidth < 4)
    perThread = !isFew && schedule.vectorWidth < 4 && numVectors <= 96 ? 6 : 4;
  perThread = std::max(perThread, divideCeilSigned(numVectors, kBlockSize));
  // Blocks that all run at once should have as many threads as they can.
  if (isOneWave && schedule.clusterSize == 1 && numVectors <= 2 * kBlockSize &&
      (!isFew || numVectors > kBlockSize))
    perThread = 1;
  if (isFew && perThread == 4 && numVectors > 3 * kBlockSize &&
      maxPerThread >= 4 && !schedule.isPeeled())
    perThread = 3;
  schedule.vectorsPerThread = std::min(perThread, maxPerThread);
  spread(schedule, numVectors,
         schedule.clusterSize > 1 || isFew ? chip.subgroupSize
         : isOneWave                       ? 64
                                           : kBlockSize / 2);
  if (!isOneWave && schedule.rowsPerBlock > 1 &&
      hasTinyBlocks(schedule, numVectors))
    spread(schedule, numVectors, kBlockSize);
  schedule.loadsWeightsEarly =
      schedule.vectorsPerThread * schedule.vectorWidth * weightBytes <= 64;
}

/// Persistent blocks keep the weights and the sums in registers. The fewer the
/// blocks, the less the finishing kernel has to add.
void Rule::planColumnSums(Schedule &schedule, int64_t rows,
                          int64_t numVectors) const {
  // A thread has about 64 registers to spare. One that peels needs 40 more for
  // addresses, so fewer such threads fit on a multiprocessor.
  int64_t threads = schedule.isPeeled() ? kBlockSize * 3 / 4 : kBlockSize;
  int64_t registers = (inputBytes + weightBytes + problem.sumBytes) *
                      std::max<int64_t>(schedule.vectorWidth, 4) / 4;
  int64_t maxPerThread = schedule.alignment == Alignment::Shifted
                             ? 1
                             : std::clamp<int64_t>(64 / registers, 1, 6);
  int64_t perThread = std::min(
      maxPerThread,
      divideCeilSigned(getVectorsIn(kBytesInFlight, schedule), threads));
  // In a short loop, latency counts: one vector a thread, and the next row in
  // registers. In a long one the next row waits in the cache.
  bool fillsChip = rows * numVectors > chip.multiprocessors * kBlockSize / 2;
  bool isShort = rows * numVectors <= getResidentThreads() &&
                 numVectors <= threads * chip.maxClusterSize &&
                 maxPerThread >= 2;
  if (isShort)
    perThread = 1;
  else if (schedule.vectorWidth < 4 && numVectors <= 80)
    perThread = std::min<int64_t>(maxPerThread, 5);
  int64_t blockVectors = fillsChip ? threads * perThread : threads / 2;
  if (!problem.reducesRows)
    numVectors = std::min(numVectors, blockVectors);
  splitRow(schedule, numVectors, blockVectors);
  numVectors = divideCeilSigned(numVectors, schedule.clusterSize);
  if (numVectors > threads * maxPerThread)
    return planStreaming(schedule);

  schedule.vectorsPerThread =
      std::max(perThread, divideCeilSigned(numVectors, threads));
  int64_t blockSize = isShort && fillsChip ? threads : threads / 2;
  // A few short rows write their sums as they are, with no barrier to wait at.
  if (isShort && rows <= kFewRows && numVectors <= 128 && !fillsChip)
    blockSize = chip.subgroupSize;
  spread(schedule, numVectors, blockSize);
  auto getOccupancy = [&] {
    return schedule.getBlockSize() > threads / 2 ? 1 : 2;
  };
  // Too few threads with this many vectors each leave the memory idle.
  if (!isShort && schedule.vectorsPerThread < maxPerThread &&
      getOccupancy() * schedule.getBlockSize() < threads * 7 / 8) {
    ++schedule.vectorsPerThread;
    spread(schedule, numVectors, blockSize);
  }
  if (!schedule.canStageColumnSums(problem))
    return planStreaming(schedule);

  schedule.occupancy = getOccupancy();
  schedule.blockLimit = int64_t(llvm::alignDown(
      schedule.occupancy * chip.multiprocessors, schedule.clusterSize));
  schedule.isPipelined = isShort || (!chip.hasPrefetch &&
                                     schedule.vectorsPerThread < maxPerThread);
  schedule.prefetchDistance = !isShort && chip.hasPrefetch ? 1 : 0;
  schedule.loadsWeightsEarly = true;
}

void Rule::planStreaming(Schedule &schedule) const {
  schedule.isStreaming = true;
  schedule.threadsPerRow = kBlockSize;
  schedule.rowsPerBlock = 1;
  schedule.vectorsPerThread = std::min<int64_t>(getVectorsIn(64, schedule), 4);
  if (problem.sumBytes > 0)
    schedule.blockLimit = int64_t(
        llvm::alignDown(2 * chip.multiprocessors, schedule.clusterSize));
}

Schedule Rule::choose(int64_t width, Alignment alignment, int64_t rows,
                      int64_t rowLength) const {
  Schedule schedule;
  schedule.vectorWidth = width;
  schedule.alignment = alignment;
  int64_t numVectors = std::clamp<int64_t>(rowLength / width, 1, kMany);
  if (problem.sumBytes > 0)
    planColumnSums(schedule, rows, numVectors);
  else if (problem.reducesRows)
    planRowReduction(schedule, rows, numVectors);
  else
    planElementwise(schedule, rows, numVectors);
  // Narrow vectors ask for each line many times, which only a short kernel can
  // afford.
  schedule.warmsCache =
      chip.hasPrefetch && !schedule.isStreaming &&
      (width == fullWidth || rows * numVectors <= getResidentThreads());
  return schedule;
}

/// Up to 24 bytes for each resident thread, half-width vectors are quicker.
int64_t Rule::getMidSizeElements() const {
  return getResidentThreads() * 24 /
         std::clamp<int64_t>(inputBytes + outputBytes, 6, 48);
}

Schedule Rule::forExpectedLayout(int64_t rows, int64_t rowLength) const {
  if (isTransposed())
    return forTransposed(rowLength);
  rows = batchInvariant ? kMany : std::clamp<int64_t>(rows, 1, kMany);
  int64_t wanted = fullWidth;
  // A small elementwise kernel lasts as long as one thread's arithmetic does.
  if (!problem.reducesRows && problem.sumBytes == 0) {
    int64_t elements = rows * std::min(rowLength, kMany);
    if (elements <= getResidentThreads() / 2)
      wanted = std::max<int64_t>(fullWidth / 4, 1);
    else if (elements <= getMidSizeElements())
      wanted = std::max<int64_t>(fullWidth / 2, 1);
  }
  int64_t width = wanted;
  while (width > 1 && (batchInvariant ? problem.innerFactor % width != 0
                                      : !expectsAlignedVectors(problem, width)))
    width /= 2;
  // Half-width vectors will do, unless a row then takes too many of them.
  bool isTooNarrow =
      2 * width < wanted || (width < wanted && problem.reducesRows &&
                             rowLength > 4 * kBlockSize * width);
  if (isTooNarrow && canPeel(rowLength))
    return choose(wanted, Alignment::Peeled, rows, rowLength);
  return choose(width, Alignment::Aligned, rows, rowLength);
}

Schedule Rule::forShiftedInputs(int64_t rowLength) const {
  return choose(fullWidth, Alignment::Shifted, kMany, rowLength);
}

Schedule Rule::forAnyLayout(std::optional<int64_t> rowLength) const {
  if (rowLength || !problem.reducesRows)
    return choose(1, Alignment::Aligned, kMany, rowLength.value_or(kMany));
  Schedule schedule;
  planStreaming(schedule);
  schedule.threadsPerRow = kBlockSize / 2;
  return schedule;
}

/// Its main use is to add up partial column sums, which one tile should hold.
/// Eight rows fill a 32-byte sector.
Schedule Rule::forTransposed(int64_t rowLength) const {
  int64_t rows = problem.getRows();
  bool isWide = ShapedType::isDynamic(rows) || rows >= 2048;
  Schedule schedule;
  schedule.isTransposed = schedule.isStreaming = true;
  schedule.vectorsPerThread =
      std::min(kTransposedLoads, getVectorsIn(160, schedule));
  schedule.threadsPerRow = 32;
  bool isNarrow = !isWide && rows <= 512;
  while ((isWide || isNarrow) && schedule.threadsPerRow > 4 &&
         2 * rowLength <= schedule.threadsPerRow * kTransposedLoads)
    schedule.threadsPerRow /= 2;
  schedule.rowsPerBlock = !isWide ? 8 : schedule.threadsPerRow >= 16 ? 16 : 32;
  // A small problem gains more by a block of one subgroup, without a barrier.
  if (isNarrow && schedule.threadsPerRow < 32)
    schedule.rowsPerBlock = chip.subgroupSize / schedule.threadsPerRow;
  return schedule;
}

SmallVector<int64_t> Rule::getRowClasses(int64_t rowLength) const {
  if (isTransposed())
    return {};
  rowLength = std::max<int64_t>(rowLength, 1);
  int64_t numVectors = std::max<int64_t>(
      rowLength / forExpectedLayout(kMany, rowLength).vectorWidth, 1);
  if (problem.sumBytes > 0)
    return {numVectors <= 128 ? kFewRows : 0,
            getResidentThreads() / numVectors / 8,
            getResidentThreads() / numVectors};
  if (problem.reducesRows)
    return {chip.multiprocessors / 16, chip.multiprocessors / 8,
            chip.multiprocessors / 4, kFewRows, getRowsInOneWave(numVectors)};
  return {getResidentThreads() / 2 / rowLength,
          getMidSizeElements() / rowLength};
}

SmallVector<int64_t> Rule::getLengthClasses() const {
  if (isTransposed())
    return {4 * kTransposedLoads, 8 * kTransposedLoads, 16 * kTransposedLoads};
  if (problem.reducesRows || problem.sumBytes > 0)
    return {32, 128, 512, 1024, 2048, 4096, 8192, 16384, 32768, 65536, 131072};
  if (problem.numOuterLoops > 0)
    return {128};
  return getRowClasses(1);
}
