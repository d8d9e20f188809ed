//===- Rule.h - The schedule for one size of a problem ----------*- C++ -*-===//

#ifndef FUSE_LIB_CODEGEN_ROWWISE_RULE_H
#define FUSE_LIB_CODEGEN_ROWWISE_RULE_H

#include "Codegen/Rowwise/Schedule.h"

namespace mlir::fuse {

/// Chooses GPU schedules from a problem's bytes and a chip's capabilities.
/// docs/performance.md explains the choices; bench/ measures them.
class Rule {
public:
  Rule(const Problem &problem, const Capabilities &chip, bool batchInvariant);

  /// The rule for a part of the chip that is too small for clusters.
  Rule withoutClusters() const {
    Rule rule = *this;
    rule.chip.maxClusterSize = 1;
    return rule;
  }

  /// The row counts after which the choice for this row length may change.
  SmallVector<int64_t> getRowClasses(int64_t rowLength) const;
  /// The row lengths after which the choice may change.
  SmallVector<int64_t> getLengthClasses() const;

  /// For operands in their expected layout.
  Schedule forExpectedLayout(int64_t rows, int64_t rowLength) const;
  /// For inputs that start anywhere. It needs `canPeel`.
  Schedule forShiftedInputs(int64_t rowLength) const;
  /// For any strides, and any row length if none is given.
  Schedule forAnyLayout(std::optional<int64_t> rowLength) const;

  /// Whether rows of this length can, and are long enough to, be peeled.
  bool canPeel(int64_t rowLength) const {
    return allowsPeeling() && rowLength >= kMinPeeledThreads * fullWidth;
  }
  /// Whether the row runs across memory, as a column of a matrix does. Such a
  /// problem's schedules take any layout.
  bool isTransposed() const;

  /// Whether some operands are contiguous along the row and others from row to
  /// row, as where a result is transposed.
  bool hasMixedLayouts() const;

  /// Whether the order of a row's sum may depend on nothing but its length.
  bool isBatchInvariant() const { return batchInvariant; }

  /// Stands for any size above the last class.
  static constexpr int64_t kMany = int64_t(1) << 30;

private:
  /// At this size a thread may use 128 registers.
  static constexpr int64_t kBlockSize = 512;
  /// What a thread's registers can spare, in bytes: for a row that it keeps,
  /// and for a tile that it streams.
  static constexpr int64_t kKeptBytes = 128;
  static constexpr int64_t kStreamedBytes = 64;
  /// The vectors that a thread takes where more loads in flight still help, and
  /// at most where it keeps the row.
  static constexpr int64_t kManyVectors = 4;
  static constexpr int64_t kMaxKeptVectors = 8;
  static constexpr int64_t kMaxVectorWidth = 8;
  /// So many threads take the ends of a peeled row in one step.
  static constexpr int64_t kMinPeeledThreads = 32;
  /// The least that the memory system moves.
  static constexpr int64_t kSectorBytes = 32;

  Schedule choose(int64_t width, Alignment alignment, int64_t rows,
                  int64_t rowLength) const;
  bool allowsPeeling() const;
  /// For rows that are too short for `canPeel`, where peeling still pays.
  std::optional<Schedule> forShortOddRows(int64_t rows,
                                          int64_t rowLength) const;
  Schedule forTransposed(int64_t rowLength) const;
  static SmallVector<int64_t> getTransposedLengthClasses();
  Schedule forManyTransposed(int64_t rowLength) const;
  Schedule forMixedLayouts(int64_t width, int64_t rowLength) const;
  bool runsAcrossRows(const Access &access) const;
  void splitRow(Schedule &schedule, int64_t numVectors,
                int64_t blockVectors) const;
  void spread(Schedule &schedule, int64_t numVectors, int64_t blockSize) const;
  bool hasTinyBlocks(const Schedule &schedule, int64_t numVectors) const;
  void planElementwise(Schedule &schedule, int64_t rows,
                       int64_t numVectors) const;
  void planRowReduction(Schedule &schedule, int64_t rows,
                        int64_t numVectors) const;
  void planColumnSums(Schedule &schedule, int64_t rows,
                      int64_t numVectors) const;
  void planStreaming(Schedule &schedule) const;
  /// The vectors that a thread can hold in `bytes` of registers.
  int64_t getVectorsIn(int64_t bytes, const Schedule &schedule) const;
  int64_t getMidSizeElements() const;
  /// The threads that the chip runs at once.
  int64_t getResidentThreads() const {
    return chip.multiprocessors * kThreadsPerMultiprocessor;
  }
  /// With so many, each multiprocessor has a block of a persistent kernel.
  int64_t getThreadsToFillChip() const;
  /// Up to so many rows, each can have a cluster of four blocks.
  int64_t getVeryFewRows() const { return chip.multiprocessors / 4; }

  /// The rows that run at once with a vector a thread, in blocks few enough to
  /// start within a microsecond.
  int64_t getRowsInOneWave(int64_t numVectors) const {
    return std::min(getResidentThreads() / numVectors,
                    kBlocksInOneWave * chip.multiprocessors);
  }

  static constexpr int64_t kThreadsPerMultiprocessor = 2048;
  static constexpr int64_t kBlocksInOneWave = 8;

  const Problem &problem;
  Capabilities chip;
  bool batchInvariant;
  /// Arithmetic takes about as long as memory. A thread should then take more
  /// elements, for what it spends on addresses and reductions.
  bool isBusy = false;
  /// Bytes for each column: of a row's own inputs, of outputs and of weights.
  int64_t inputBytes = 0;
  int64_t outputBytes = 0;
  int64_t weightBytes = 0;

  int64_t fullWidth = 1;
  /// With narrower vectors, a block of the row would outgrow a subgroup.
  int64_t minWidth = 1;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_CODEGEN_ROWWISE_RULE_H
