// Row counts choose among four schedules, unless the bits must not depend on them.
// RUN: fuse-opt %s --fuse-to-gpu=target=sm_90 | FileCheck %s --check-prefix=BY-ROWS
// BY-ROWS-COUNT-4: fuse.schedule = "vector:8,{{.*}}align:aligned
// BY-ROWS-NOT: fuse.schedule = "vector:8,{{.*}}align:aligned

// RUN: fuse-opt %s --fuse-to-gpu='target=sm_90 batch-invariant' | FileCheck %s --check-prefix=INVARIANT
// INVARIANT: fuse.schedule = "vector:8,{{.*}}align:aligned
// INVARIANT-NOT: fuse.schedule = "vector:8,{{.*}}align:aligned

// RUN: fuse-opt %s --fuse-to-gpu='target=sm_90 schedule=threads:1024,vector:8,per_thread:2' | FileCheck %s --check-prefix=PINNED
// PINNED: gpu.launch_func
// PINNED-SAME: @[[FIRST:[a-z_0-9]+]]::
// PINNED: gpu.func @[[FIRST]]
// PINNED-SAME: fuse.schedule = "vector:8,per_thread:2,threads:1024,align:aligned"

// RUN: not fuse-opt %s --fuse-to-gpu='target=sm_90 schedule=warps:4' 2>&1 | FileCheck %s --check-prefix=FIELD
// FIELD: schedule has no field 'warps'

// RUN: not fuse-opt %s --fuse-to-gpu='target=sm_90 schedule=threads:0' 2>&1 | FileCheck %s --check-prefix=RANGE
// RANGE: schedule has 'threads:0', but it takes a number from 1 to 1024

// RUN: not fuse-opt %s --fuse-to-gpu='target=sm_90 schedule=threads:48' 2>&1 | FileCheck %s --check-prefix=SUBGROUPS
// SUBGROUPS: does not suit this op: rows and blocks must divide into whole subgroups

// RUN: not fuse-opt %s --fuse-to-gpu='target=sm_80 schedule=threads:64,cluster:2' 2>&1 | FileCheck %s --check-prefix=CHIP
// CHIP: does not suit this op: the chip has no such cluster

#element = affine_map<(r, c) -> (r, c)>

func.func @main(%x: tensor<?x16384xbf16>) -> tensor<?x16384xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<?x16384xbf16>) outs(%x : tensor<?x16384xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<?x16384xbf16>
  return %0 : tensor<?x16384xbf16>
}
