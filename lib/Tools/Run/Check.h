//===- Check.h - Judging results by the reference ---------------*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_RUN_CHECK_H
#define FUSE_LIB_TOOLS_RUN_CHECK_H

#include "Tools/Run/Source.h"

namespace mlir::fuse::run {

/// Prints a verdict on each result, and fails unless all pass.
Error checkResults(Source &source, ArrayRef<Array> arguments,
                   ArrayRef<Array> results, raw_ostream &os);

} // namespace mlir::fuse::run

#endif // FUSE_LIB_TOOLS_RUN_CHECK_H
