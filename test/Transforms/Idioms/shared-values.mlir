// A value that is computed in several places is named in all of them, or in none.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: FileCheck %s --implicit-check-not=math.{{r?sqrt}} < %t
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: fuse-opt %t --fuse-operators | diff - %t

!x = tensor<4x48xbf16>
!rows = tensor<4xbf16>

func.func private @mean_square(%x: !x) -> !rows {
  %zero = arith.constant dense<0.0> : !rows
  %length = arith.constant dense<48.0> : !rows
  %square = arith.mulf %x, %x : !x
  %sum = linalg.reduce { arith.addf } ins(%square : !x) outs(%zero : !rows) dimensions = [1]
  %mean = arith.divf %sum, %length : !rows
  return %mean : !rows
}

func.func private @norm(%x: !x) -> (!x, !rows) {
  %e = tensor.empty() : !x
  %mean = call @mean_square(%x) : (!x) -> !rows
  %root = math.rsqrt %mean : !rows
  %roots = linalg.broadcast ins(%root : !rows) outs(%e : !x) dimensions = [1]
  %y = arith.mulf %x, %roots : !x
  return %y, %root : !x, !rows
}

// Divides by the largest element, which a second kernel has to wait for.
func.func private @scale(%y: !x) -> !x {
  %e = tensor.empty() : !x
  %lowest = arith.constant dense<0xFF80> : !rows
  %least = arith.constant dense<0xFF80> : tensor<bf16>
  %rows = linalg.reduce { arith.maximumf } ins(%y : !x) outs(%lowest : !rows) dimensions = [1]
  %max = linalg.reduce { arith.maximumf } ins(%rows : !rows) outs(%least : tensor<bf16>) dimensions = [0]
  %scales = linalg.broadcast ins(%max : tensor<bf16>) outs(%e : !x) dimensions = [0, 1]
  %scaled = arith.divf %y, %scales : !x
  return %scaled : !x
}

// CHECK-LABEL: @names_a_product_computed_once
//       CHECK: %[[Y:.*]], %{{.*}} = fuse.rms_norm
//       CHECK: arith.truncf %[[Y]]
//   CHECK-NOT: arith.mulf
func.func @names_a_product_computed_once(%x: !x) -> (!x, !rows) {
  %negated = arith.negf %x : !x
  %y, %root = call @norm(%negated) : (!x) -> (!x, !rows)
  return %y, %root : !x, !rows
}

// CHECK-LABEL: @rounds_a_product_alike_in_two_kernels
//       CHECK: %[[FIRST:.*]]:2 = fuse.rowwise
//       CHECK: %{{.*}}, %[[WIDE:.*]] = fuse.rms_norm
//       CHECK: %[[ROOT:.*]] = arith.truncf %[[WIDE]]
//       CHECK: %[[Y:.*]] = arith.mulf %{{.*}}, %[[ROOT]] : bf16
//       CHECK: fuse.row_reduce maximum %[[Y]]
//       CHECK: fuse.rowwise {{.*}} ins(%arg0, %[[FIRST]]#
//   CHECK-NOT: fuse.rms_norm
//       CHECK: arith.mulf {{.*}} : bf16
//  REMARK-NOT: @names_a_product_computed_once {{.*}} rounded as written
//      REMARK: @rounds_a_product_alike_in_two_kernels {{.*}} rounded as written
func.func @rounds_a_product_alike_in_two_kernels(%x: !x) -> !x {
  %y, %root = call @norm(%x) : (!x) -> (!x, !rows)
  %scaled = call @scale(%y) : (!x) -> !x
  return %scaled : !x
}

// CHECK-LABEL: @takes_a_shared_root_from_the_named_sum
//       CHECK: %{{.*}}, %[[INVERSE:.*]] = fuse.rms_norm
//       CHECK: %[[WIDE:.*]] = arith.divf %{{.*}}, %[[INVERSE]] : f32
//       CHECK: %[[ROOT:.*]] = arith.truncf %[[WIDE]]
//       CHECK: %[[Y:.*]] = arith.divf %{{.*}}, %[[ROOT]] : bf16
//       CHECK: fuse.row_reduce maximum %[[Y]]
//   CHECK-NOT: fuse.row_reduce add
func.func @takes_a_shared_root_from_the_named_sum(%x: !x) -> !x {
  %e = tensor.empty() : !x
  %mean = call @mean_square(%x) : (!x) -> !rows
  %root = math.sqrt %mean : !rows
  %roots = linalg.broadcast ins(%root : !rows) outs(%e : !x) dimensions = [1]
  %y = arith.divf %x, %roots : !x
  %scaled = call @scale(%y) : (!x) -> !x
  return %scaled : !x
}

// The first kernel applies a maximum to the row, but stops at the norm's root.
// CHECK-LABEL: @redoes_a_sum_that_was_only_written
//       CHECK: math.rsqrt
//       CHECK: fuse.rowwise {{.*}} ins(%arg0,
//       CHECK: %[[Y:.*]], %{{.*}} = fuse.rms_norm
//       CHECK: arith.truncf %[[Y]]
func.func @redoes_a_sum_that_was_only_written(%x: !x, %w: tensor<48x4xbf16>) -> !x {
  %e = tensor.empty() : !x
  %zero = arith.constant dense<0.0> : !rows
  %zeros = arith.constant dense<0.0> : tensor<48xbf16>
  %y, %root = call @norm(%x) : (!x) -> (!x, !rows)
  %max = linalg.reduce { arith.maximumf } ins(%x : !x) outs(%zero : !rows) dimensions = [1]
  %maxima = linalg.broadcast ins(%max : !rows) outs(%e : !x) dimensions = [1]
  %shifted = arith.subf %x, %maxima : !x
  %sum = linalg.reduce { arith.addf } ins(%shifted : !x) outs(%zero : !rows) dimensions = [1]
  %both = arith.addf %sum, %root : !rows
  %bias = linalg.matvec ins(%w, %both : tensor<48x4xbf16>, !rows) outs(%zeros : tensor<48xbf16>) -> tensor<48xbf16>
  %biases = linalg.broadcast ins(%bias : tensor<48xbf16>) outs(%e : !x) dimensions = [0]
  %result = arith.addf %y, %biases : !x
  return %result : !x
}

func.func private @sigmoid(%x: !x) -> !x {
  %one = arith.constant dense<1.0> : !x
  %negated = arith.negf %x : !x
  %exp = math.exp %negated : !x
  %sum = arith.addf %one, %exp : !x
  %sigmoid = arith.divf %one, %sum : !x
  return %sigmoid : !x
}

// CHECK-LABEL: @names_an_activation_in_both_kernels
//       CHECK: fuse.silu
//       CHECK: fuse.rowwise {{.*}} ins(%arg0,
//       CHECK: fuse.silu
func.func @names_an_activation_in_both_kernels(%x: !x) -> !x {
  %sigmoid = call @sigmoid(%x) : (!x) -> !x
  %y = arith.mulf %x, %sigmoid : !x
  %scaled = call @scale(%y) : (!x) -> !x
  return %scaled : !x
}

// The second kernel's other use of the sigmoid keeps it from reordering `y`.
// CHECK-LABEL: @names_an_activation_in_neither_kernel
//   CHECK-NOT: fuse.silu
//      REMARK: @names_an_activation_in_neither_kernel {{.*}} rounded as written
func.func @names_an_activation_in_neither_kernel(%x: !x, %up: !x) -> !x {
  %sigmoid = call @sigmoid(%x) : (!x) -> !x
  %product = arith.mulf %x, %up : !x
  %y = arith.mulf %product, %sigmoid : !x
  %scaled = call @scale(%y) : (!x) -> !x
  %mixed = arith.addf %scaled, %sigmoid : !x
  %result = arith.addf %mixed, %up : !x
  return %result : !x
}
