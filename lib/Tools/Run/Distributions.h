//===- Distributions.h - Random values that suit an argument ----*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_RUN_DISTRIBUTIONS_H
#define FUSE_LIB_TOOLS_RUN_DISTRIBUTIONS_H

#include "Tools/Run/Sizes.h"

namespace mlir::fuse::run {

/// Chooses from how the function, which has no calls, uses `argument`.
Distribution chooseDistribution(BlockArgument argument, SizeSolver &sizes);

} // namespace mlir::fuse::run

#endif // FUSE_LIB_TOOLS_RUN_DISTRIBUTIONS_H
