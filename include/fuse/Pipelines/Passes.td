//===- Passes.td - From linalg to running code -------------*- tablegen -*-===//

#ifndef FUSE_PIPELINES_PASSES_TD
#define FUSE_PIPELINES_PASSES_TD

include "fuse/Conversion/Options.td"

def FuseOption : Option<"fuse", "fuse", "bool", "true",
    "Run --fuse-operators first; false keeps the input's fusions">;
def MatmulsOption : Option<"matmuls", "matmuls", "bool", "false",
    "Have --fuse-operators form fuse.matmul too">;
def GpuOption : Option<"target", "target", "std::string", "",
    "The chip, such as sm_90 or gfx942">;

def FuseToGpuPass : Pass<"fuse-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Fuses, and leaves upstream `gpu.module` and `gpu.launch_func`";
  let description = [{
    For a compiler with a runtime of its own. Runs `--fuse-operators`,
    bufferizes the module, and replaces each `fuse.rowwise` by kernels for one
    chip and host code that picks among them. Other ops are left, on buffers,
    for the host compiler. Input that is fused or bufferized already is
    accepted, and with `fuse=false` nothing more is fused.

    A function on tensors that nothing in the module calls takes one more
    argument for each tensor result, and writes the result there. Its buffers
    may have any strides, unless a reshape needs the identity layout. Results
    must not overlap other buffers, and dynamic sizes are not checked.
    Temporaries and constants that a kernel uses come from `gpu.alloc`.

    Launches are synchronous, unless their function has an argument of type
    `!gpu.async.token`. They then depend on that token, which must be lowered
    to one stream, as upstream's `--gpu-to-llvm` does. The host compiler must
    put the ops that are left on the same stream.

    Result bits change as `--fuse-operators` says.
  }];
  let options = [GpuOption, BatchInvariantOption, ScheduleOption, FuseOption];
}

def FuseCompilePass : Pass<"fuse-compile", "::mlir::ModuleOp"> {
  let summary = "Compiles whole functions for the mlir-fuse runtime";
  let description = [{
    Expects functions on ranked tensors and scalars, in `linalg`, TOSA or
    `fuse` ops, with `scf` for control flow. What `--fuse-operators` does not
    fuse becomes plain kernels, whose sums accumulate in f32.

    Replaces the module's contents by LLVM dialect host code and a `gpu.binary`
    for each kernel variant and target. Function `NAME` becomes the global
    `NAME_program`, a `FuseProgram` for `fusePlanCreate`. Use
    `--fuse-emit-object` to go on to an object file.

    A call of a declaration stays a call of that C symbol, and `vector.print`
    calls `printf`. A `dense_resource` without data gets a warning, and makes
    every call of its function fail.

    Result bits change as `--fuse-operators` says.
  }];
  let options = [TargetsOption, FunctionOption, DependentLaunchOption,
                 BatchInvariantOption, ScheduleOption, FuseOption, DumpOption,
                 MatmulsOption];
}

def FuseEmitObjectPass : Pass<"fuse-emit-object", "::mlir::ModuleOp"> {
  let summary = "Writes what `--fuse-compile` left as an object and a C header";
  let description = [{
    The object is for this machine's architecture, and links against the
    runtime alone. The header declares each program. For `path=dir/norm.o` it
    is `dir/norm.h`, and function `main` is `norm_main_program`. The IR does not
    change, and a failure leaves existing files as they were.
  }];
  let options = [
    Option<"path", "path", "std::string", "", "The object file to write">
  ];
}

def FuseToIREEPass : Pass<"fuse-to-iree", "::mlir::ModuleOp"> {
  let summary = "Fuses, and leaves dispatches of our kernels for `iree-compile`";
  let description = [{
    Fuses as `--fuse-operators` does, but leaves IREE the epilogues of matmuls.
    Then replaces each `fuse.rowwise` on tensors by a `hal.dispatch.extern` that
    holds its code object. A sum over rows takes a second one. An op that cannot
    be dispatched is decomposed, with a remark. The context must allow
    unregistered dialects, as that of `fuse-opt` does.

    Result bits change as `--fuse-operators` says.
  }];
  let options = [GpuOption, FuseOption];
}

def FuseExportKernelsPass : Pass<"fuse-export-kernels", "::mlir::ModuleOp"> {
  let summary = "Fuses, and writes code objects with a manifest of their launches";
  let description = [{
    Runs `--fuse-operators`, and writes the kernels of each `fuse.rowwise` on
    tensors to a directory. `manifest.json` there tells any runtime how to launch
    them, and lists the ops in the order of the fused IR, which is the pass's
    output. A failure leaves existing files as they were.

    Result bits change as `--fuse-operators` says.
  }];
  let options = [
    GpuOption,
    Option<"directory", "dir", "std::string", "", "The directory to write to">,
    FuseOption
  ];
}

#endif // FUSE_PIPELINES_PASSES_TD
