// What two kernels share is saved or computed again, whichever moves less.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: fuse-opt %t --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=fuse.rowwise --implicit-check-not=linalg.{{[^y]}}
// RUN: fuse-opt %t --fuse-operators | diff - %t
// RUN: sh %S/Inputs/check-values.sh %s %t.log

!x = tensor<4x48xf32>
!half = tensor<4x48xbf16>
!rows = tensor<4xf32>
!matrix = tensor<48x48xf32>

func.func private @norm(%x: !x) -> !x {
  %zero = arith.constant dense<0.0> : !rows
  %length = arith.constant dense<48.0> : !rows
  %e = tensor.empty() : !x
  %square = arith.mulf %x, %x : !x
  %sum = linalg.reduce { arith.addf } ins(%square : !x) outs(%zero : !rows) dimensions = [1]
  %mean = arith.divf %sum, %length : !rows
  %root = math.rsqrt %mean : !rows
  %roots = linalg.broadcast ins(%root : !rows) outs(%e : !x) dimensions = [1]
  %y = arith.mulf %x, %roots : !x
  return %y : !x
}

// CHECK-LABEL: @saves_a_residual_sum
//       CHECK: %[[FIRST:.*]]:2 = fuse.rowwise
//       CHECK: arith.addf
//       CHECK: fuse.rms_norm
//       CHECK: %[[MLP:.*]] = linalg.matmul ins(%[[FIRST]]#1,
//       CHECK: fuse.rowwise {{.*}} ins(%[[FIRST]]#0, %[[MLP]] :
func.func @saves_a_residual_sum(%x: !x, %residual: !x, %w: !matrix) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %sum = arith.addf %x, %residual : !x
  %n = call @norm(%sum) : (!x) -> !x
  %mlp = linalg.matmul ins(%n, %w : !x, !matrix) outs(%zero : !x) -> !x
  %y = arith.addf %sum, %mlp : !x
  return %y : !x
}

// A training forward writes nothing of full size but its result.
// CHECK-LABEL: @saves_only_the_inverse_root
//       CHECK: %[[FORWARD:.*]]:2 = fuse.rowwise {{.*}} : tensor<4xf32>, tensor<4x48xf32>)
//       CHECK: fuse.rms_norm
//       CHECK: %[[DY:.*]] = linalg.matmul
//       CHECK: fuse.rowwise {{.*}} ins(%arg0, %[[FORWARD]]#0, %[[DY]] :
//   CHECK-NOT: fuse.{{rms_norm|row_reduce}}
func.func @saves_only_the_inverse_root(%x: !half, %g: !x, %w: !matrix) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %wide = arith.extf %x : !half to !x
  %n = call @norm(%wide) : (!x) -> !x
  %y = arith.mulf %n, %g : !x
  %dy = linalg.matmul ins(%y, %w : !x, !matrix) outs(%zero : !x) -> !x
  %dg = arith.mulf %dy, %n : !x
  return %dg : !x
}

// CHECK-LABEL: @never_loads_half_an_idiom
//       CHECK: fuse.rowwise
//       CHECK: %[[UP:.*]] = linalg.matmul
//       CHECK: fuse.rowwise {{.*}} ins(%arg0, %[[UP]] :
//       CHECK: fuse.silu
func.func @never_loads_half_an_idiom(%x: !x, %w: !matrix) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %one = arith.constant dense<1.0> : !x
  %negated = arith.negf %x : !x
  %exp = math.exp %negated : !x
  %sum = arith.addf %one, %exp : !x
  %sigmoid = arith.divf %one, %sum : !x
  %up = linalg.matmul ins(%sigmoid, %w : !x, !matrix) outs(%zero : !x) -> !x
  %silu = arith.mulf %x, %sigmoid : !x
  %y = arith.mulf %silu, %up : !x
  return %y : !x
}

// CHECK-LABEL: @merges_siblings_past_a_matmul
//       CHECK: %[[BOTH:.*]]:2 = fuse.rowwise
//       CHECK: %[[PRODUCT:.*]] = linalg.matmul ins(%[[BOTH]]#0,
//       CHECK: return %[[PRODUCT]], %[[BOTH]]#1
func.func @merges_siblings_past_a_matmul(%dy: !x, %a: !x, %b: !x, %w: !matrix) -> (!x, !x) {
  %zero = arith.constant dense<0.0> : !x
  %da = arith.mulf %dy, %b : !x
  %product = linalg.matmul ins(%da, %w : !x, !matrix) outs(%zero : !x) -> !x
  %db = arith.mulf %dy, %a : !x
  return %product, %db : !x, !x
}

// CHECK-LABEL: @makes_no_cycle_through_a_matmul
//       CHECK: fuse.rowwise
//       CHECK: linalg.matmul
//       CHECK: fuse.rowwise
func.func @makes_no_cycle_through_a_matmul(%x: !x, %w: !matrix) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %square = arith.mulf %x, %x : !x
  %product = linalg.matmul ins(%square, %w : !x, !matrix) outs(%zero : !x) -> !x
  %y = arith.addf %square, %product : !x
  return %y : !x
}

// CHECK-LABEL: @leaves_strangers_apart
// CHECK-COUNT-2: fuse.rowwise
func.func @leaves_strangers_apart(%a: !x, %b: !x) -> (!x, !x) {
  %y = arith.negf %a : !x
  %z = arith.negf %b : !x
  return %y, %z : !x, !x
}
