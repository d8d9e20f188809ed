//===- ScheduleOptions.h - What a user may ask of the scheduler -*- C++ -*-===//

#ifndef FUSE_LIB_SCHEDULE_SCHEDULEOPTIONS_H
#define FUSE_LIB_SCHEDULE_SCHEDULEOPTIONS_H

#include <string>

namespace mlir::fuse {

struct ScheduleOptions {
  /// A row's results do not depend on the number of rows.
  bool batchInvariant = false;
  /// A schedule to try before those of the rule: `name:value` pairs separated
  /// by commas. Empty for none.
  std::string pinned;
};

} // namespace mlir::fuse

#endif // FUSE_LIB_SCHEDULE_SCHEDULEOPTIONS_H
