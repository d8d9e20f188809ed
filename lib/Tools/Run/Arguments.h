//===- Arguments.h - The values that a function is run on -------*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_RUN_ARGUMENTS_H
#define FUSE_LIB_TOOLS_RUN_ARGUMENTS_H

#include "Tools/Run/Numeric/Array.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::fuse::run {

/// Makes the arguments of `function`, which has no calls, from the `--input`
/// flags. Those left out are random, with sizes that agree with the others.
Expected<std::vector<Array>> createArguments(func::FuncOp function,
                                             ArrayRef<std::string> inputs,
                                             uint64_t seed);

} // namespace mlir::fuse::run

#endif // FUSE_LIB_TOOLS_RUN_ARGUMENTS_H
