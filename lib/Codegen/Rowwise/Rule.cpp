//===- Rule.cpp - The schedule for one size of a problem ------------------===//
//
// The constants were chosen by sweeping bench/schedules.py on an H100.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Rowwise/Rule.h"

#include "Codegen/Common/BodyEvaluator.h"
#include "Codegen/Rowwise/AccessPlan.h"
#include "Dialect/Variation.h"

using namespace mlir;
using namespace mlir::fuse;

using llvm::divideCeilSigned;

/// The input that one block, or one multiprocessor of a persistent kernel,
/// should have in flight. Half as much no longer covers the memory's latency.
constexpr int64_t kBytesInFlight = 32 * 1024;
/// A block starts every 1.2 ns, in which the memory moves 3.6 KB.
constexpr int64_t kMinBlockBytes = 5 * 1024;
/// Up to so many rows, each block of a row reduction has a multiprocessor.
constexpr int64_t kFewRows = 128;
/// A row of up to so many vectors is short: a thread takes one.
constexpr int64_t kShortRow = 128;
/// Above this, the slots of a cluster's reductions outgrow shared memory: each
/// has one in every block for each subgroup of the cluster.
constexpr int64_t kMaxClusterReductionBytes = 48;

/// A vector of fewer elements is narrow: it takes the registers of one with
/// this many.
constexpr int64_t kMinWideVector = 4;
/// A narrow row of up to so many vectors goes to 16 threads, several vectors
/// each.
constexpr int64_t kNarrowRow = 96;
constexpr int64_t kNarrowRowWithSums = 80;
constexpr int64_t kNarrowRowThreads = 16;
/// Up to so many bytes for each resident thread, half-width vectors are
/// quicker. It holds for elements that move this range of bytes.
constexpr int64_t kMidSizeBytes = 24;
constexpr int64_t kMinElementBytes = 6, kMaxElementBytes = 48;
/// The block of short rows that all run at once.
constexpr int64_t kOneWaveBlockSize = 64;
/// A kernel that moves at most so many bytes for each expensive op is busy: its
/// arithmetic takes about as long as its loads. Its many rows get such a block.
constexpr int64_t kBytesPerExpensiveOp = 2;
constexpr int64_t kBusyBlockSize = 128;

/// What a thread's registers can spare for weights that it loads early, in
/// bytes.
constexpr int64_t kEarlyWeightBytes = 64;
/// And in registers, for a row with its weights and its column sums.
constexpr int64_t kSpareRegisters = 64;
constexpr int64_t kRegisterBytes = 4;

/// The most vectors that a thread takes where it keeps a row with column sums.
constexpr int64_t kMaxVectorsWithSums = 6;

/// Where the classes of unknown row lengths end: the widths that models have.
constexpr int64_t kReducedLengths[] = {32,   128,   512,   1024,  2048,  4096,
                                       8192, 16384, 32768, 65536, 131072};
constexpr int64_t kShortElementwiseRow = 128;

/// The divisions, functions such as `exp` and reductions of blocks that each
/// element goes through.
static int64_t countExpensiveOps(RowwiseOp op) {
  VariationAnalysis variation(op);
  return llvm::count_if(*op.getBody(), [&](Operation &nested) {
    return isa<BlockReduceOp>(nested) ||
           (takesManyInstructions(&nested) &&
            covers(variation.get(nested.getResult(0)), Variation::AlongBlock));
  });
}

Rule::Rule(const Problem &problem, const Capabilities &chip,
           bool batchInvariant)
    : problem(problem), chip(chip),
      batchInvariant(batchInvariant && problem.reducesRows) {
  if (problem.reductionBytes > kMaxClusterReductionBytes)
    this->chip.maxClusterSize = 1;
  int64_t narrowest = sizeof(double);
  int64_t widest = 1;
  for (const Access &access : problem.accesses) {
    if (!access.variesAlongRow || access.isPerBlock)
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
  isBusy = kBytesPerExpensiveOp * countExpensiveOps(problem.op) >=
           std::max<int64_t>(inputBytes + outputBytes, 1);
  // One full access of the narrowest operand, and at most two of the widest.
  if (problem.sizes.back() != 1)
    fullWidth = std::min({chip.vectorBytes / narrowest,
                          2 * chip.vectorBytes / widest, kMaxVectorWidth});
  if (problem.blockLength) {
    minWidth = divideCeilSigned(problem.blockLength, chip.subgroupSize);
    fullWidth = std::clamp(fullWidth, minWidth, problem.blockLength);
  }
}

bool Rule::allowsPeeling() const {
  // Where a row is peeled depends on its address, so on the rows before it.
  return fullWidth >= kMinWideVector && !problem.hasLookUps() &&
         !batchInvariant && problem.sizes.size() == problem.numOuterLoops + 1 &&
         (problem.sumBytes == 0 || problem.numOuterLoops <= 1);
}

int64_t Rule::getVectorsIn(int64_t bytes, const Schedule &schedule) const {
  // A lone element takes a register for its value and two for its address, and
  // a shifted vector is loaded twice.
  int64_t vectorBytes = std::max<int64_t>(inputBytes, 2) *
                        std::max(schedule.vectorWidth, kMinWideVector);
  if (schedule.alignment == Alignment::Shifted)
    vectorBytes *= 2;
  return std::max<int64_t>(bytes / vectorBytes, 1);
}

/// Gives `numVectors` to threads, `vectorsPerThread` each, and puts as many
/// rows in a block as fit in `blockSize`.
void Rule::spread(Schedule &schedule, int64_t numVectors,
                  int64_t blockSize) const {
  int64_t threads = divideCeilSigned(numVectors, schedule.vectorsPerThread);
  if (schedule.isPeeled())
    threads = std::max(threads, kMinPeeledThreads);
  threads = std::max(threads, problem.blockLength / schedule.vectorWidth);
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
  while (fillsChip && schedule.vectorsPerThread < kManyVectors &&
         hasTinyBlocks(schedule, blockSize * schedule.vectorsPerThread))
    schedule.vectorsPerThread *= 2;
  // With half as many threads, a packed gate on rows of 77 takes 41 us in place
  // of 53. Shorter rows lose by it.
  if (fillsChip && schedule.vectorWidth == 1 && numVectors <= kNarrowRow &&
      numVectors > kManyVectors * kNarrowRowThreads)
    schedule.vectorsPerThread = kNarrowRow / kNarrowRowThreads;
  int64_t segments =
      divideCeilSigned(numVectors, blockSize * schedule.vectorsPerThread);
  spread(schedule, divideCeilSigned(numVectors, segments), blockSize);
}

void Rule::planRowReduction(Schedule &schedule, int64_t rows,
                            int64_t numVectors) const {
  bool isFew = rows <= kFewRows;
  // Many rows split only so that two blocks stay resident.
  int64_t blockVectors =
      isFew || (isBusy && !schedule.isPeeled())
          ? kBlockSize *
                std::min(getVectorsIn(kKeptBytes, schedule), kManyVectors)
          : getVectorsIn(kBytesInFlight /
                             (schedule.alignment == Alignment::Peeled ? 2 : 1),
                         schedule);
  splitRow(schedule, numVectors, blockVectors);
  // Very few spread over the chip. Large blocks take only half of it, which
  // leaves the next kernel room to start.
  if (rows <= getVeryFewRows() && numVectors > kBlockSize) {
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
  int64_t maxPerThread =
      std::min(getVectorsIn(kKeptBytes, schedule), kMaxKeptVectors);
  if (numVectors > kBlockSize * maxPerThread)
    return planStreaming(schedule);

  // Two vectors a thread keep enough loads in flight. A cluster's traffic grows
  // with its threads, and peeling costs each thread the same, so those take
  // more.
  int64_t perThread =
      numVectors <= kShortRow && schedule.clusterSize == 1 ? 1 : 2;
  if (isBusy && !isOneWave)
    perThread *= 2;
  bool isNarrow = schedule.vectorWidth < kMinWideVector;
  if (isFew ? schedule.clusterSize > 1 : schedule.isPeeled() || isNarrow)
    perThread = !isFew && isNarrow && numVectors <= kNarrowRow
                    ? kNarrowRow / kNarrowRowThreads
                    : kManyVectors;
  perThread = std::max(perThread, divideCeilSigned(numVectors, kBlockSize));
  // Blocks that all run at once should have as many threads as they can.
  if (isOneWave && schedule.clusterSize == 1 && numVectors <= 2 * kBlockSize &&
      (!isFew || numVectors > kBlockSize))
    perThread = 1;
  // So should one of few rows that is full, even past the usual size.
  if (isFew && perThread == kManyVectors &&
      numVectors > (perThread - 1) * kBlockSize && maxPerThread >= perThread &&
      !schedule.isPeeled())
    --perThread;
  schedule.vectorsPerThread = std::min(perThread, maxPerThread);
  spread(schedule, numVectors,
         schedule.clusterSize > 1 || isFew ? chip.subgroupSize
         : isOneWave                       ? kOneWaveBlockSize
         : isBusy                          ? kBusyBlockSize
                                           : kBlockSize / 2);
  if (!isOneWave && schedule.rowsPerBlock > 1 &&
      hasTinyBlocks(schedule, numVectors))
    spread(schedule, numVectors, kBlockSize);
  schedule.loadsWeightsEarly =
      schedule.vectorsPerThread * schedule.vectorWidth * weightBytes <=
      kEarlyWeightBytes;
}

/// Persistent blocks keep the weights and the sums in registers. The fewer the
/// blocks, the less the finishing kernel has to add.
void Rule::planColumnSums(Schedule &schedule, int64_t rows,
                          int64_t numVectors) const {
  // A thread that peels needs 40 more registers for addresses, so a quarter
  // fewer fit on a multiprocessor.
  int64_t threads = schedule.isPeeled() ? kBlockSize * 3 / 4 : kBlockSize;
  int64_t registers = (inputBytes + weightBytes + problem.sumBytes) *
                      std::max(schedule.vectorWidth, kMinWideVector) /
                      kRegisterBytes;
  int64_t maxPerThread = schedule.alignment == Alignment::Shifted
                             ? 1
                             : std::clamp<int64_t>(kSpareRegisters / registers,
                                                   1, kMaxVectorsWithSums);
  int64_t perThread = std::min(
      maxPerThread,
      divideCeilSigned(getVectorsIn(kBytesInFlight, schedule), threads));
  // In a short loop, latency counts: one vector a thread, and the next row in
  // registers. In a long one the next row waits in the cache.
  bool fillsChip = rows * numVectors > getThreadsToFillChip();
  bool isShort = rows * numVectors <= getResidentThreads() &&
                 numVectors <= threads * chip.maxClusterSize &&
                 maxPerThread >= 2;
  if (isShort)
    perThread = 1;
  else if (schedule.vectorWidth < kMinWideVector &&
           numVectors <= kNarrowRowWithSums)
    perThread = std::min(maxPerThread, kNarrowRowWithSums / kNarrowRowThreads);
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
  if (isShort && rows <= kFewRows && numVectors <= kShortRow && !fillsChip)
    blockSize = chip.subgroupSize;
  spread(schedule, numVectors, blockSize);
  auto getOccupancy = [&] {
    return schedule.getBlockSize() > threads / 2 ? 1 : 2;
  };
  // With an eighth of the threads missing, the memory is left idle.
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
  schedule.vectorsPerThread =
      std::min(getVectorsIn(kStreamedBytes, schedule), kManyVectors);
  if (problem.sumBytes > 0)
    schedule.blockLimit = int64_t(
        llvm::alignDown(2 * chip.multiprocessors, schedule.clusterSize));
}

Schedule Rule::choose(int64_t width, Alignment alignment, int64_t rows,
                      int64_t rowLength) const {
  Schedule schedule;
  schedule.alignment = width < minWidth ? Alignment::None : alignment;
  schedule.vectorWidth = width = std::max(width, minWidth);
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

int64_t Rule::getThreadsToFillChip() const {
  return chip.multiprocessors * kBlockSize / 2;
}

int64_t Rule::getMidSizeElements() const {
  return getResidentThreads() * kMidSizeBytes /
         std::clamp(inputBytes + outputBytes, kMinElementBytes,
                    kMaxElementBytes);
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
      wanted = std::max(fullWidth / 4, minWidth);
    else if (elements <= getMidSizeElements())
      wanted = std::max(fullWidth / 2, minWidth);
  }
  int64_t width = wanted;
  while (width > 1 && (batchInvariant ? problem.innerFactor % width != 0
                                      : !expectsAlignedVectors(problem, width)))
    width /= 2;
  // Few rows would leave most of the chip idle if they shared blocks.
  if (hasMixedLayouts() &&
      rows > (problem.reducesRows
                  ? getRowsInOneWave(std::max<int64_t>(rowLength / width, 1))
                  : kSectorBytes))
    return forMixedLayouts(width, rowLength);
  // Half-width vectors will do, unless a row then takes too many of them.
  bool isTooNarrow =
      2 * width < wanted || (width < wanted && problem.reducesRows &&
                             rowLength > kManyVectors * kBlockSize * width);
  if (isTooNarrow && canPeel(rowLength))
    return choose(wanted, Alignment::Peeled, rows, rowLength);
  if (width == 1)
    if (std::optional<Schedule> peeled = forShortOddRows(rows, rowLength))
      return *peeled;
  return choose(width, Alignment::Aligned, rows, rowLength);
}

Schedule Rule::forShiftedInputs(int64_t rowLength) const {
  return choose(fullWidth, Alignment::Shifted, kMany, rowLength);
}

Schedule Rule::forAnyLayout(std::optional<int64_t> rowLength) const {
  if (rowLength || !problem.reducesRows)
    return choose(1, Alignment::Aligned, kMany, rowLength.value_or(kMany));
  Schedule schedule;
  schedule.vectorWidth = minWidth;
  schedule.alignment = minWidth > 1 ? Alignment::None : Alignment::Aligned;
  planStreaming(schedule);
  schedule.threadsPerRow = kBlockSize / 2;
  return schedule;
}

SmallVector<int64_t> Rule::getRowClasses(int64_t rowLength) const {
  if (isTransposed())
    return {};
  rowLength = std::max<int64_t>(rowLength, 1);
  int64_t numVectors = std::max<int64_t>(
      rowLength / forExpectedLayout(kMany, rowLength).vectorWidth, 1);
  if (problem.sumBytes > 0)
    return {numVectors <= kShortRow ? kFewRows : 0,
            getThreadsToFillChip() / numVectors,
            getResidentThreads() / numVectors};
  if (problem.reducesRows)
    return {getVeryFewRows() / 4, getVeryFewRows() / 2, getVeryFewRows(),
            kFewRows, getRowsInOneWave(numVectors)};
  return {getResidentThreads() / 2 / rowLength,
          getMidSizeElements() / rowLength};
}

SmallVector<int64_t> Rule::getLengthClasses() const {
  if (isTransposed())
    return getTransposedLengthClasses();
  if (problem.reducesRows || problem.sumBytes > 0)
    return llvm::to_vector(kReducedLengths);
  if (problem.numOuterLoops > 0)
    return {kShortElementwiseRow};
  return getRowClasses(1);
}
