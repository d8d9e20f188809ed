// RUN: fuse-opt %s --fuse-operators --print-fusions -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TABLE --match-full-lines
// TABLE:      function place idioms ops moves saves
// TABLE-NEXT: @main model.py:4 silu 4 2.0 KiB 7.0 KiB
// TABLE-NEXT: @main model.py:6 none 1 8.0 KiB* 0 B*
// TABLE-NEXT: * if each dynamic size is 1024
// TABLE-EMPTY:
// TABLE-NEXT: function place near miss
// TABLE-NEXT: @main model.py:5 not fused: only a sum, a maximum or a minimum {{.*}}

// RUN: fuse-opt %s --fuse-operators --remarks-filter=fuse-operators -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ENGINE
// ENGINE: model.py:5:1: remark: [Missed] NotFused {{.*}}Reason="only a sum
// ENGINE: model.py:4:1: remark: [Passed] Fused {{.*}}BytesSaved=7168, Idioms=silu, Ops=4

// RUN: not fuse-opt %s --print-fusions --remarks-filter=fuse-operators 2>&1 \
// RUN:   | FileCheck %s --check-prefix=BOTH
// BOTH: error: --print-fusions and the --remarks-filter options

// RUN: fuse-opt %s --fuse-operators --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --check-prefix=PLACE
// PLACE: } -> tensor<256xf32> loc(fused["model.py":1:1, "model.py":2:1, "model.py":3:1, "model.py":4:1])
// PLACE: arith.negf %{{.*}} : f32 loc("model.py":6:1)

// RUN: fuse-opt %s --fuse-operators=scope=idioms \
// RUN:   | FileCheck %s --check-prefix=IDIOMS --implicit-check-not=fuse.rowwise
// IDIOMS: fuse.rowwise
// IDIOMS: fuse.silu
// IDIOMS: arith.negf %{{.*}} : tensor<?xf32>

!x = tensor<256xf32>

func.func @main(%x: !x, %one: tensor<f32>, %z: tensor<?xf32>) -> (tensor<f32>, tensor<?xf32>) {
  %ones = arith.constant dense<1.0> : !x
  %negated = arith.negf %x : !x loc("model.py":1:1)
  %exp = math.exp %negated : !x loc("model.py":2:1)
  %sum = arith.addf %ones, %exp : !x loc("model.py":3:1)
  %silu = arith.divf %x, %sum : !x loc("model.py":4:1)
  %product = linalg.reduce { arith.mulf } ins(%silu : !x) outs(%one : tensor<f32>)
      dimensions = [0] loc("model.py":5:1)
  %other = arith.negf %z : tensor<?xf32> loc("model.py":6:1)
  return %product, %other : tensor<f32>, tensor<?xf32>
}
