//===- Compiler.h - Compiling IR just in time ---------------------*- C -*-===//

#ifndef FUSE_C_COMPILER_H
#define FUSE_C_COMPILER_H

#include "fuse-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Makes a plan of one function of an MLIR module, given as text or bytecode.
/// Code for a chip is compiled when the plan first meets that chip, and each
/// kernel variant when it is first launched.
///
/// `options` is null, or `name=value` pairs separated by spaces:
///
///   function=NAME          default: `main`, or the only public function
///   dependent-launch=BOOL  overlap a launch with the previous kernel (true)
///   batch-invariant=BOOL   a row's bits do not depend on the row count (false)
///   schedule=SCHEDULE      try this schedule before those of the rule
///   fuse=BOOL              fuse more than the input has fused already (true)
///   matmuls=BOOL           give matmuls kernels with epilogues (false)
///   cache=BOOL             keep compiled code on disk (true)
FUSE_API FuseStatus fusePlanCompile(const char *ir, size_t irSize,
                                    const char *options, FusePlan **plan);

/// The `fuse.weight` of an argument: its name in a safetensors file. Null if it
/// has none, or if `fusePlanCompile` did not make the plan. The result lives as
/// long as the plan.
FUSE_API const char *fusePlanGetWeightName(const FusePlan *plan,
                                           size_t argument);

/// Result `index` of op `op` of a function, whose ops count from 0. Where `op`
/// is -1, it is argument `index`.
typedef struct FuseValue {
  int64_t op;
  int64_t index;
} FuseValue;

/// Ops that fuse. Later versions may add members at the end.
typedef struct FuseGroup {
  /// For `fusePlanCompile`: the text of a module whose `main` computes
  /// `results` from `arguments`. It is null-terminated.
  const char *ir;
  size_t irSize;
  /// The ops whose work it does, in order. An op may be in several groups, and
  /// stays wherever a value of it is used that is no group's result.
  const int64_t *ops;
  size_t numOps;
  const FuseValue *arguments;
  size_t numArguments;
  /// No value is a result of two groups.
  const FuseValue *results;
  size_t numResults;
} FuseGroup;

typedef struct FuseGroups FuseGroups;

/// Tells a frontend what fuses in a function of one block, so that it can run
/// those parts as plans and keep the rest. A call counts as one op, so a node
/// that takes several ops can be a function. A node that the frontend cannot
/// express can be an op of any unregistered dialect.
///
/// A group needs no result of its own or of a later group, even through ops
/// that stay. `options` is null, or has `function=NAME` and `matmuls=BOOL`
/// as for `fusePlanCompile`. Compile the groups with the same `matmuls`.
FUSE_API FuseStatus fuseGroupsFind(const char *ir, size_t irSize,
                                   const char *options, FuseGroups **groups);

/// Gives null past the last group. The result lives as long as `groups`.
FUSE_API const FuseGroup *fuseGroupsGet(const FuseGroups *groups, size_t index);

/// Accepts null.
FUSE_API void fuseGroupsDestroy(FuseGroups *groups);

#ifdef __cplusplus
}
#endif

#endif // FUSE_C_COMPILER_H
