//===- Schedule.h - How a kernel divides its work ---------------*- C++ -*-===//

#ifndef FUSE_LIB_SCHEDULE_SCHEDULE_H
#define FUSE_LIB_SCHEDULE_SCHEDULE_H

#include "Schedule/Problem.h"
#include "Schedule/ScheduleOptions.h"
#include "Target/Target.h"

namespace mlir::fuse {

/// How vectors are laid over a row.
enum class Alignment : uint8_t {
  /// Every row starts on a vector boundary and holds whole vectors.
  Aligned,
  /// The vectors start where the first output's row is aligned, and the
  /// elements at both ends go one by one. Inputs that are expected to be out of
  /// step with that output are shifted into place.
  Peeled,
  /// As `Peeled`, but every input is shifted, so it may start anywhere.
  Shifted,
  /// Vectors start at column 0, on a chip that does not mind.
  Any,
  /// As `Aligned`, but every element moves alone, so any layout will do.
  None,
};

struct Schedule {
  int64_t vectorWidth = 1;
  int64_t vectorsPerThread = 1;
  /// Threads of one block that share a row.
  int64_t threadsPerRow = 1;
  int64_t rowsPerBlock = 1;
  /// Blocks that share a row which is reduced.
  int64_t clusterSize = 1;
  /// If not 0, at most so many blocks are launched, and they loop over rows.
  int64_t blockLimit = 0;
  /// Blocks that must fit on one multiprocessor, or 0 for the compiler's
  /// choice.
  int64_t occupancy = 0;
  /// In the loop over rows, how many turns ahead to ask the cache for a row.
  int64_t prefetchDistance = 0;
  Alignment alignment = Alignment::Aligned;
  /// Each pass loops over the row and reads it anew. Otherwise the row stays in
  /// registers.
  bool isStreaming = false;
  /// The problem is flattened to one row.
  bool isFlat = false;
  /// The problem's loops are merged into one row.
  bool isMerged = false;
  /// Neighbouring threads take neighbouring rows.
  bool isTransposed = false;
  /// The loop over rows loads the next row before it reduces this one.
  bool isPipelined = false;
  /// Weights are loaded with the row, not when they are first needed.
  bool loadsWeightsEarly = false;
  /// The cache is asked for the first row while the previous kernel still runs.
  bool warmsCache = false;

  /// Whether a row is a whole number of vectors, from column 0.
  bool hasWholeVectors() const {
    return alignment == Alignment::Aligned || alignment == Alignment::None;
  }
  int64_t getBlockSize() const { return threadsPerRow * rowsPerBlock; }
  bool isPersistent() const { return blockLimit != 0; }
  bool isPeeled() const {
    return alignment == Alignment::Peeled || alignment == Alignment::Shifted;
  }
  /// The vectors of one row that a block holds at once.
  int64_t getTileVectors() const { return threadsPerRow * vectorsPerThread; }
  /// Where rows are not reduced, the vectors of a row that one block takes.
  int64_t getSegmentVectors() const;
  /// The longest row that the schedule can take, if there is a limit.
  std::optional<int64_t> getMaxRowLength(const Problem &problem) const;
  /// In a persistent kernel that peels, the number of row groups is a multiple
  /// of this, so that all rows of one thread are peeled alike.
  int64_t getGroupMultiple() const;
  /// Whether the rows of a block can add their column sums in shared memory.
  bool canStageColumnSums(const Problem &problem) const;

  /// `name:value` pairs, separated by commas; defaults are left out.
  std::string str() const;
  static FailureOr<Schedule> parse(StringRef text, Location location);

  /// Says why the emitter cannot follow this schedule, if it cannot.
  std::optional<std::string> findFault(const Problem &problem,
                                       const Capabilities &chip) const;
};

/// A schedule, and the sizes for which it is meant. The launcher takes the
/// first variant whose sizes, strides and alignment fit.
struct Variant {
  Schedule schedule;
  /// Of the problem that the schedule sees, so of one row if it is flat or
  /// merged.
  std::optional<int64_t> maxRows;
  std::optional<int64_t> maxRowLength;
};

/// The last variant takes any operands.
SmallVector<Variant> chooseVariants(const Problem &problem,
                                    const Capabilities &chip,
                                    bool batchInvariant);

} // namespace mlir::fuse

#endif // FUSE_LIB_SCHEDULE_SCHEDULE_H
