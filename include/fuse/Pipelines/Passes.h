//===- Passes.h - From linalg to running code -------------------*- C++ -*-===//

#ifndef FUSE_PIPELINES_PASSES_H
#define FUSE_PIPELINES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::fuse {

/// Declares the passes and `registerFusePipelinesPasses()`.
#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuse/Pipelines/Passes.h.inc"

} // namespace mlir::fuse

#endif // FUSE_PIPELINES_PASSES_H
