//===- Rule.cpp - Choosing schedules from shape, body and chip ------------===//

#include "Schedule/AccessPlan.h"

using namespace mlir;
using namespace mlir::fuse;

using llvm::divideCeilSigned;

namespace {
/// Vectors, and how they lie over a row.
struct Vectors {
  int64_t width;
  Alignment alignment;
};

class Rule {
public:
  Rule(const Problem &problem, const Capabilities &chip, bool batchInvariant);

  void addCpuVariants(SmallVectorImpl<Variant> &variants) const;
  void addTunedVariants(SmallVectorImpl<Variant> &variants) const;
  void addShiftedVariants(SmallVectorImpl<Variant> &variants) const;
  Schedule forAnyOperands() const;
  bool isTransposed() const;
  Schedule forTransposed() const;

private:
  bool canPeel() const;
  Vectors chooseVectors(int64_t rows, int64_t rowLength) const;
  Schedule choose(Vectors vectors, int64_t rows, int64_t rowLength) const;
  void spread(Schedule &schedule, int64_t numVectors, int64_t blockSize) const;
  Schedule forElementwise(Schedule schedule, int64_t rows,
                          int64_t numVectors) const;
  Schedule forRowReduction(Schedule schedule, int64_t rows,
                           int64_t numVectors) const;
  Schedule forColumnSums(Schedule schedule, int64_t rows,
                         int64_t numVectors) const;
  Schedule forStreaming(Schedule schedule, int64_t rows) const;

  const Problem &problem;
  const Capabilities &chip;
  bool batchInvariant;
  /// Bytes for each column: of a row's own inputs, of weights, of column sums.
  int64_t inputBytes = 0;
  int64_t weightBytes = 0;
  int64_t sumBytes = 0;
  int64_t fullWidth = 1;
};
} // namespace

/// Stands for any count above the last class.
constexpr int64_t kMany = int64_t(1) << 30;

Rule::Rule(const Problem &problem, const Capabilities &chip,
           bool batchInvariant)
    : problem(problem), chip(chip),
      batchInvariant(batchInvariant && problem.reducesRows) {
  int64_t narrowest = 8;
  int64_t widest = 1;
  for (const Access &access : problem.accesses) {
    if (!access.variesAlongRow)
      continue;
    int64_t bytes = access.getElementBytes();
    narrowest = std::min(narrowest, bytes);
    widest = std::max(widest, bytes);
    if (!access.isOutput)
      (problem.isShared(access) ? weightBytes : inputBytes) += bytes;
  }
  for (ColumnSumOp sum : problem.columnSums)
    sumBytes += getAccumulatorType(sum.getType()).getIntOrFloatBitWidth() / 8;
  // One full access of the narrowest operand, and at most two of the widest.
  if (problem.sizes.back() != 1)
    fullWidth = std::min({chip.vectorBytes / narrowest,
                          2 * chip.vectorBytes / widest, int64_t(8)});
}

bool Rule::canPeel() const {
  // Where a row is peeled depends on its address, so on the rows before it.
  return fullWidth >= 4 && !batchInvariant &&
         problem.sizes.size() == problem.numOuterLoops + 1 &&
         (problem.columnSums.empty() || problem.numOuterLoops <= 1);
}

Vectors Rule::chooseVectors(int64_t rows, int64_t rowLength) const {
  int64_t width = fullWidth;
  while (width > 1 && !expectsAlignedVectors(problem, width))
    width /= 2;
  // Peeling costs a fixed number of instructions a row.
  bool isWorthPeeling = rowLength >= 256 && rows * rowLength >= (1 << 19);
  if (canPeel() && 2 * width < fullWidth && isWorthPeeling)
    return {fullWidth, Alignment::Peeled};
  return {width, Alignment::Aligned};
}

/// Gives `numVectors` to threads, `vectorsPerThread` each, and puts enough rows
/// in a block to bring it near `blockSize`.
void Rule::spread(Schedule &schedule, int64_t numVectors,
                  int64_t blockSize) const {
  int64_t threads = divideCeilSigned(numVectors, schedule.vectorsPerThread);
  threads = threads > chip.subgroupSize
                ? int64_t(llvm::alignTo(threads, chip.subgroupSize))
                : int64_t(llvm::PowerOf2Ceil(threads));
  // The elements at the ends of a peeled row want a thread each.
  if (schedule.isPeeled())
    threads = std::max<int64_t>(threads, 32);
  schedule.threadsPerRow = threads;
  schedule.vectorsPerThread = divideCeilSigned(numVectors, threads);
  schedule.rowsPerBlock =
      int64_t(llvm::bit_floor(uint64_t(std::max<int64_t>(blockSize / threads, 1))));
}

Schedule Rule::forElementwise(Schedule schedule, int64_t rows,
                              int64_t numVectors) const {
  constexpr int64_t kBlockSize = 128;
  bool fillsChip = rows * numVectors >= chip.multiprocessors * 2048 * 2;
  schedule.vectorsPerThread =
      fillsChip ? std::max<int64_t>(1, 4 / schedule.vectorWidth) : 1;
  spread(schedule,
         std::min(numVectors, kBlockSize * schedule.vectorsPerThread),
         kBlockSize);
  schedule.warmsCache = chip.hasPrefetch && !fillsChip;
  return schedule;
}

Schedule Rule::forRowReduction(Schedule schedule, int64_t rows,
                               int64_t numVectors) const {
  int64_t bytes = std::max<int64_t>(inputBytes, 2) * schedule.vectorWidth;
  int64_t maxPerThread = std::clamp<int64_t>(64 / bytes, 1, 8);
  while (schedule.clusterSize < chip.maxClusterSize &&
         numVectors > schedule.clusterSize * 1024 &&
         (numVectors > schedule.clusterSize * 512 * maxPerThread ||
          2 * rows * schedule.clusterSize <= chip.multiprocessors))
    schedule.clusterSize *= 2;
  numVectors = divideCeilSigned(numVectors, schedule.clusterSize);
  if (numVectors > 1024 * maxPerThread)
    return forStreaming(schedule, rows);

  schedule.vectorsPerThread = std::min<int64_t>(2, maxPerThread);
  while (schedule.vectorsPerThread < maxPerThread &&
         numVectors > 512 * schedule.vectorsPerThread)
    ++schedule.vectorsPerThread;
  spread(schedule, numVectors, 128);
  schedule.loadsWeightsEarly = schedule.vectorsPerThread <= 2;
  schedule.warmsCache = chip.hasPrefetch && rows <= 1024;
  return schedule;
}

Schedule Rule::forColumnSums(Schedule schedule, int64_t rows,
                             int64_t numVectors) const {
  constexpr int64_t kBlockSize = 512;
  // This row and the next, the weights and the sums all stay in registers.
  int64_t bytes = (2 * inputBytes + weightBytes + sumBytes) *
                  schedule.vectorWidth;
  int64_t maxPerThread = std::min<int64_t>(
      256 / bytes, 64 / (sumBytes * schedule.vectorWidth));
  maxPerThread = std::clamp<int64_t>(maxPerThread, 1, 8);
  if (!problem.reducesRows)
    numVectors = std::min(numVectors, kBlockSize);
  while (schedule.clusterSize < chip.maxClusterSize &&
         numVectors > schedule.clusterSize * kBlockSize * maxPerThread)
    schedule.clusterSize *= 2;
  numVectors = divideCeilSigned(numVectors, schedule.clusterSize);
  if (numVectors > kBlockSize * maxPerThread)
    return forStreaming(schedule, rows);

  schedule.vectorsPerThread = divideCeilSigned(numVectors, kBlockSize);
  int64_t stagedBytes =
      sumBytes * schedule.vectorWidth * schedule.vectorsPerThread;
  spread(schedule, numVectors,
         std::clamp(32 * 1024 / stagedBytes, chip.subgroupSize, kBlockSize));
  if (schedule.rowsPerBlock > 1 &&
      stagedBytes * schedule.getBlockSize() > 32 * 1024)
    return forStreaming(schedule, rows);
  schedule.blockLimit =
      int64_t(llvm::alignDown(2 * chip.multiprocessors, schedule.clusterSize));
  schedule.isPipelined = schedule.loadsWeightsEarly = true;
  schedule.warmsCache = chip.hasPrefetch;
  return schedule;
}

Schedule Rule::forStreaming(Schedule schedule, int64_t rows) const {
  schedule.isStreaming = true;
  schedule.threadsPerRow = 512;
  schedule.rowsPerBlock = 1;
  schedule.vectorsPerThread = inputBytes * schedule.vectorWidth > 32 ? 1 : 4;
  if (!problem.columnSums.empty())
    schedule.blockLimit = int64_t(
        llvm::alignDown(2 * chip.multiprocessors, schedule.clusterSize));
  return schedule;
}

Schedule Rule::choose(Vectors vectors, int64_t rows, int64_t rowLength) const {
  Schedule schedule;
  schedule.vectorWidth = vectors.width;
  schedule.alignment = vectors.alignment;
  int64_t numVectors = std::max<int64_t>(rowLength / vectors.width, 1);
  if (!problem.columnSums.empty())
    return forColumnSums(schedule, rows, numVectors);
  if (problem.reducesRows)
    return forRowReduction(schedule, rows, numVectors);
  return forElementwise(schedule, rows, numVectors);
}

/// `size` if it is static, and otherwise the upper ends of its classes.
static SmallVector<int64_t> getClasses(int64_t size, ArrayRef<int64_t> ends) {
  if (ShapedType::isStatic(size))
    return {size};
  SmallVector<int64_t> classes(ends);
  classes.push_back(kMany);
  return classes;
}

static std::optional<int64_t> getLimit(int64_t size, int64_t end) {
  return ShapedType::isStatic(size) || end == kMany ? std::nullopt
                                                    : std::optional(end);
}

/// Appends `variant`, or widens the last one if that differs only in a limit.
static void append(SmallVectorImpl<Variant> &variants, const Variant &variant) {
  if (!variants.empty() &&
      variants.back().schedule.str() == variant.schedule.str() &&
      (variants.back().maxRows == variant.maxRows ||
       variants.back().maxRowLength == variant.maxRowLength))
    variants.pop_back();
  variants.push_back(variant);
}

void Rule::addTunedVariants(SmallVectorImpl<Variant> &variants) const {
  int64_t rows = problem.getRows();
  int64_t length = problem.getRowLength();
  bool reduces = problem.reducesRows || !problem.columnSums.empty();
  SmallVector<int64_t> lengths =
      reduces ? getClasses(length, {128, 512, 1024, 2048, 4096, 8192, 16384,
                                    32768, 131072})
      : problem.numOuterLoops ? getClasses(length, {128})
                              : getClasses(length, {1 << 21});
  SmallVector<int64_t> rowCounts = ShapedType::isStatic(length)
                                       ? getClasses(rows, {8, 32, 256, 1024})
                                       : getClasses(rows, {});
  for (int64_t rowLength : lengths) {
    for (int64_t rowCount : rowCounts) {
      int64_t assumed = batchInvariant ? kMany : rowCount;
      append(variants,
             {choose(chooseVectors(assumed, rowLength), assumed, rowLength),
              getLimit(rows, rowCount), getLimit(length, rowLength)});
    }
  }
}

void Rule::addShiftedVariants(SmallVectorImpl<Variant> &variants) const {
  int64_t length = problem.getRowLength();
  if (!canPeel() || (ShapedType::isStatic(length) && length < 256))
    return;
  SmallVector<int64_t> lengths = problem.reducesRows
                                     ? getClasses(length, {1024, 4096, 16384})
                                     : getClasses(length, {});
  for (int64_t rowLength : lengths)
    append(variants, {choose({fullWidth, Alignment::Shifted}, kMany, rowLength),
                      std::nullopt, getLimit(length, rowLength)});
}

Schedule Rule::forAnyOperands() const {
  int64_t length = problem.getRowLength();
  Vectors single{1, Alignment::Aligned};
  if (ShapedType::isStatic(length) || !problem.reducesRows)
    return choose(single, kMany, getClasses(length, {}).front());
  Schedule schedule = forStreaming(Schedule(), kMany);
  schedule.threadsPerRow = 256;
  return schedule;
}

/// Whether the row runs across memory, as a column of a matrix does.
bool Rule::isTransposed() const {
  return problem.reducesRows && problem.columnSums.empty() &&
         problem.numOuterLoops > 0 && inputBytes > 0 &&
         llvm::all_of(problem.accesses, [&](const Access &access) {
           ArrayRef<int64_t> strides = access.expected.strides;
           return !problem.isPerElement(access) ||
                  (strides[problem.numOuterLoops - 1] == 1 &&
                   strides.back() != 1);
         });
}

Schedule Rule::forTransposed() const {
  int64_t rows = problem.getRows();
  Schedule schedule;
  schedule.isTransposed = schedule.isStreaming = true;
  schedule.rowsPerBlock =
      batchInvariant || ShapedType::isDynamic(rows) || rows >= 2048 ? 16 : 8;
  schedule.threadsPerRow = 512 / schedule.rowsPerBlock;
  schedule.vectorsPerThread = 9;
  return schedule;
}

void Rule::addCpuVariants(SmallVectorImpl<Variant> &variants) const {
  Schedule schedule;
  schedule.isStreaming = true;
  // Enough blocks for most machines, and few enough that adding up their column
  // sums costs little.
  schedule.blockLimit = problem.columnSums.empty() ? 0 : 32;
  Schedule wide = schedule;
  wide.vectorWidth = 16;
  wide.alignment = problem.sizes.size() == problem.numOuterLoops + 1
                       ? Alignment::Any
                       : Alignment::Aligned;
  if (fullWidth > 1)
    variants.push_back({wide, std::nullopt, std::nullopt});
  variants.push_back({schedule, std::nullopt, std::nullopt});
}

SmallVector<Variant> fuse::chooseVariants(const Problem &problem,
                                          const Capabilities &chip,
                                          bool batchInvariant) {
  SmallVector<Variant> variants;
  bool isCpu = chip.subgroupSize == 1;
  if (problem.canFlatten()) {
    Problem flat = problem.flatten();
    Rule rule(flat, chip, batchInvariant);
    if (isCpu) {
      rule.addCpuVariants(variants);
      variants.truncate(1);
    } else {
      rule.addTunedVariants(variants);
    }
    for (Variant &variant : variants)
      variant.schedule.isFlat = true;
  }

  Rule rule(problem, chip, batchInvariant);
  if (isCpu) {
    rule.addCpuVariants(variants);
  } else if (rule.isTransposed()) {
    variants.push_back({rule.forTransposed(), std::nullopt, std::nullopt});
  } else {
    rule.addTunedVariants(variants);
    rule.addShiftedVariants(variants);
    variants.push_back({rule.forAnyOperands(), std::nullopt, std::nullopt});
  }
  assert(llvm::none_of(variants,
                       [&](const Variant &variant) {
                         return variant.schedule.findFault(problem, chip);
                       }) &&
         "the rule chose a schedule that the emitter cannot follow");
  return variants;
}
