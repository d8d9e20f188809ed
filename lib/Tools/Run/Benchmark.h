//===- Benchmark.h - Timing each fused kernel -------------------*- C++ -*-===//

#ifndef FUSE_LIB_TOOLS_RUN_BENCHMARK_H
#define FUSE_LIB_TOOLS_RUN_BENCHMARK_H

#include "Tools/Run/Execution.h"
#include "Tools/Run/Source.h"

namespace mlir::fuse::run {

/// Times each kernel of `source` alone, at the sizes that `arguments` give it,
/// beside a copy of the same bytes, and prints a line for each.
Error benchmarkKernels(Source &source, ArrayRef<Array> arguments,
                       const Settings &settings, raw_ostream &os);

} // namespace mlir::fuse::run

#endif // FUSE_LIB_TOOLS_RUN_BENCHMARK_H
