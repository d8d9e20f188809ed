// Reductions along rows and over rows.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: fuse-opt %t --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=fuse.rowwise --implicit-check-not=linalg.{{[^y]}}
// RUN: FileCheck %s --check-prefix=MISS --input-file=%t.remarks
// RUN: fuse-opt %t --fuse-operators | diff - %t
// RUN: sh %S/Inputs/check-values.sh %s %t.log

!x = tensor<4x48xf32>
!rows = tensor<4xf32>
!columns = tensor<48xf32>
!heads = tensor<4x3x16xf32>
#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>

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

// CHECK-LABEL: @body_in_tensors_of_one_element
//       CHECK: fuse.rowwise
//  CHECK-NEXT: ^bb0(%[[X:.*]]: f32):
//  CHECK-NEXT: %[[MAX:.*]] = fuse.row_reduce maximum %[[X]]
//  CHECK-NEXT: fuse.yield %[[MAX]]
func.func @body_in_tensors_of_one_element(%x: !x) -> !rows {
  %lowest = arith.constant dense<0xFF800000> : !rows
  %y = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !x) outs(%lowest : !rows) {
  ^bb0(%a: f32, %out: f32):
    %wrapped = tensor.from_elements %a : tensor<f32>
    %b = tensor.extract %wrapped[] : tensor<f32>
    %max = arith.maximumf %out, %b : f32
    linalg.yield %max : f32
  } -> !rows
  return %y : !rows
}

// CHECK-LABEL: @adds_the_initial_value
//       CHECK: fuse.rowwise
//  CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %[[INITIAL:.*]]: f32):
//  CHECK-NEXT: %[[SUM:.*]] = fuse.row_reduce add %[[X]]
//  CHECK-NEXT: arith.addf %[[SUM]], %[[INITIAL]]
func.func @adds_the_initial_value(%x: !x, %initial: !rows) -> !rows {
  %y = linalg.reduce { arith.addf } ins(%x : !x) outs(%initial : !rows) dimensions = [1]
  return %y : !rows
}

// Rounding the terms' sum, 2049, to f16 would lose all of the result.
// RUN: fuse-run %s --device cpu --function rounds_after_the_initial_value \
// RUN:   --input =683 --input =-2048 | FileCheck %s --check-prefix=ONCE
// ONCE: result 0: 3xf16, from 1 to 1
// ONCE: result 1: 3xf16, from 1 to 1
// CHECK-LABEL: @rounds_after_the_initial_value
//       CHECK: fuse.rowwise
//       CHECK: fuse.row_reduce add %{{.*}} : f32
//       CHECK: fuse.column_sum %{{.*}} : f32
func.func @rounds_after_the_initial_value(%x: tensor<3x3xf16>, %initial: tensor<3xf16>)
    -> (tensor<3xf16>, tensor<3xf16>) {
  %rows = linalg.reduce { arith.addf } ins(%x : tensor<3x3xf16>) outs(%initial : tensor<3xf16>) dimensions = [1]
  %columns = linalg.reduce { arith.addf } ins(%x : tensor<3x3xf16>) outs(%initial : tensor<3xf16>) dimensions = [0]
  return %rows, %columns : tensor<3xf16>, tensor<3xf16>
}

// Adding +0 turns -0 into +0.
// CHECK-LABEL: @keeps_the_add_of_a_unit_sum
//       CHECK: fuse.rowwise
//   CHECK-NOT: fuse.row_reduce
//       CHECK: arith.addf
func.func @keeps_the_add_of_a_unit_sum(%x: tensor<4x1xf32>) -> !rows {
  %zero = arith.constant dense<0.0> : !rows
  %y = linalg.reduce { arith.addf } ins(%x : tensor<4x1xf32>) outs(%zero : !rows) dimensions = [1]
  return %y : !rows
}

// CHECK-LABEL: @row_of_two_dimensions
//       CHECK: fuse.rowwise row_rank = 2
//       CHECK: fuse.rms_norm
func.func @row_of_two_dimensions(%x: !heads) -> !heads {
  %flat = tensor.collapse_shape %x [[0], [1, 2]] : !heads into !x
  %n = call @norm(%flat) : (!x) -> !x
  %heads = tensor.expand_shape %n [[0], [1, 2]] output_shape [4, 3, 16] : !x into !heads
  %y = arith.addf %heads, %x : !heads
  return %y : !heads
}

// CHECK-LABEL: @two_norms_in_a_row
//       CHECK: fuse.rowwise
// CHECK-COUNT-2: fuse.rms_norm
func.func @two_norms_in_a_row(%x: !x, %residual: !x) -> !x {
  %first = call @norm(%x) : (!x) -> !x
  %sum = arith.addf %first, %residual : !x
  %y = call @norm(%sum) : (!x) -> !x
  return %y : !x
}

// CHECK-LABEL: @int8_with_a_scale_for_each_row
//       CHECK: :2 = fuse.rowwise {{.*}} outs({{.*}} : tensor<4xf32>, tensor<4x48xi8>)
//       CHECK: fuse.rms_norm
//       CHECK: fuse.row_reduce maximum
func.func @int8_with_a_scale_for_each_row(%x: !x) -> (tensor<4x48xi8>, !rows) {
  %e = tensor.empty() : !x
  %least = arith.constant dense<1.0e-6> : !rows
  %range = arith.constant dense<127.0> : !rows
  %n = call @norm(%x) : (!x) -> !x
  %size = math.absf %n : !x
  %max = linalg.reduce { arith.maximumf } ins(%size : !x) outs(%least : !rows) dimensions = [1]
  %scale = arith.divf %max, %range : !rows
  %scales = linalg.broadcast ins(%scale : !rows) outs(%e : !x) dimensions = [1]
  %scaled = arith.divf %n, %scales : !x
  %rounded = math.roundeven %scaled : !x
  %y = arith.fptosi %rounded : !x to tensor<4x48xi8>
  return %y, %scale : tensor<4x48xi8>, !rows
}

// As in PyTorch's attention, which asks whether all of a row is masked.
// CHECK-LABEL: @all_of_a_row
//       CHECK: fuse.rowwise
//       CHECK: arith.uitofp
//       CHECK: fuse.row_reduce minimum
//       CHECK: arith.select
//   CHECK-NOT: fuse.rowwise
func.func @all_of_a_row(%x: !x, %y: !x) -> !x {
  %true = arith.constant dense<true> : tensor<4xi1>
  %e = tensor.empty() : tensor<4x48xi1>
  %limit = arith.constant dense<0.96> : !x
  %below = arith.cmpf olt, %x, %limit : !x
  %all = linalg.reduce { arith.andi } ins(%below : tensor<4x48xi1>) outs(%true : tensor<4xi1>)
      dimensions = [1]
  %spread = linalg.broadcast ins(%all : tensor<4xi1>) outs(%e : tensor<4x48xi1>) dimensions = [1]
  %z = arith.select %spread, %x, %y : tensor<4x48xi1>, !x
  return %z : !x
}

// CHECK-LABEL: @column_sum_beside_a_row_reduction
//       CHECK: :2 = fuse.rowwise {{.*}} ins(%arg0, %arg1 :
//       CHECK: fuse.rms_norm
//       CHECK: fuse.column_sum
func.func @column_sum_beside_a_row_reduction(%x: !x, %dy: !x) -> (!x, !columns) {
  %zero = arith.constant dense<0.0> : !columns
  %n = call @norm(%x) : (!x) -> !x
  %product = arith.mulf %n, %dy : !x
  %dw = linalg.reduce { arith.addf } ins(%product : !x) outs(%zero : !columns) dimensions = [0]
  %dx = arith.subf %dy, %n : !x
  return %dx, %dw : !x, !columns
}

// The sum has heads before tokens, and the other result has tokens first.
// CHECK-LABEL: @column_sum_of_transposed_rows
//       CHECK: :2 = fuse.rowwise {{.*}} ins(%arg0 :
//       CHECK: fuse.column_sum
//   CHECK-NOT: fuse.rowwise
func.func @column_sum_of_transposed_rows(%x: !heads) -> (!heads, tensor<16xf32>) {
  %zero = arith.constant dense<0.0> : tensor<16xf32>
  %e = tensor.empty() : tensor<3x4x16xf32>
  %t = linalg.transpose ins(%x : !heads) outs(%e : tensor<3x4x16xf32>) permutation = [1, 0, 2]
  %squares = arith.mulf %t, %t : tensor<3x4x16xf32>
  %dw = linalg.reduce { arith.addf } ins(%squares : tensor<3x4x16xf32>) outs(%zero : tensor<16xf32>)
      dimensions = [0, 1]
  %dx = arith.negf %x : !heads
  return %dx, %dw : !heads, tensor<16xf32>
}

// CHECK-LABEL: @ends_a_kernel_after_a_column_sum
//       CHECK: %[[SUM:.*]] = fuse.rowwise
//       CHECK: fuse.column_sum
//       CHECK: fuse.rowwise {{.*}} ins(%arg0, %[[SUM]] :
// MISS: @ends_a_kernel_after_a_column_sum {{.*}} not fused: it follows a sum over the outer
func.func @ends_a_kernel_after_a_column_sum(%x: !x) -> !x {
  %e = tensor.empty() : !x
  %zero = arith.constant dense<0.0> : !columns
  %sum = linalg.reduce { arith.addf } ins(%x : !x) outs(%zero : !columns) dimensions = [0]
  %sums = linalg.broadcast ins(%sum : !columns) outs(%e : !x) dimensions = [0]
  %y = arith.subf %x, %sums : !x
  return %y : !x
}

// CHECK-LABEL: @keeps_a_norm_and_its_weight_whole_before_other_rows
//       CHECK: fuse.rowwise
//       CHECK: fuse.rms_norm
//  CHECK-NEXT: arith.mulf
//       CHECK: fuse.rowwise
//       CHECK: fuse.row_reduce add
// MISS: @keeps_a_norm_and_its_weight{{.*}} not fused: it follows a reduction along other
func.func @keeps_a_norm_and_its_weight_whole_before_other_rows(%x: !x, %w: !x) -> tensor<4x3xf32> {
  %zero = arith.constant dense<0.0> : tensor<4x3xf32>
  %n = call @norm(%x) : (!x) -> !x
  %weighted = arith.mulf %n, %w : !x
  %heads = tensor.expand_shape %weighted [[0], [1, 2]] output_shape [4, 3, 16] : !x into !heads
  %y = linalg.reduce { arith.addf } ins(%heads : !heads) outs(%zero : tensor<4x3xf32>)
      dimensions = [2]
  return %y : tensor<4x3xf32>
}

// CHECK-LABEL: @keeps_a_norm_whole_before_a_slice
//       CHECK: fuse.rowwise
//       CHECK: fuse.rms_norm
//       CHECK: fuse.rowwise
// MISS: @keeps_a_norm_whole_before_a_slice {{.*}} not fused: it needs a reduction of its whole row
func.func @keeps_a_norm_whole_before_a_slice(%x: !x) -> tensor<4x24xf32> {
  %n = call @norm(%x) : (!x) -> !x
  %half = tensor.extract_slice %n[0, 24] [4, 24] [1, 1] : !x to tensor<4x24xf32>
  %y = arith.negf %half : tensor<4x24xf32>
  return %y : tensor<4x24xf32>
}

// CHECK-LABEL: @sum_of_a_broadcast
//       CHECK: linalg.broadcast
//       CHECK: fuse.rowwise
func.func @sum_of_a_broadcast(%x: !rows) -> !rows {
  %e = tensor.empty() : !x
  %zero = arith.constant dense<0.0> : !rows
  %wide = linalg.broadcast ins(%x : !rows) outs(%e : !x) dimensions = [1]
  %y = linalg.reduce { arith.addf } ins(%wide : !x) outs(%zero : !rows) dimensions = [1]
  return %y : !rows
}

// CHECK-LABEL: @leaves_other_reductions
// CHECK: linalg.reduce
// MISS: not fused: only a sum, a maximum or a minimum of floats
func.func private @leaves_other_reductions(%x: !x, %b: !rows) -> !rows {
  %product = linalg.reduce { arith.mulf } ins(%x : !x) outs(%b : !rows) dimensions = [1]
  return %product : !rows
}

// CHECK-LABEL: @fuses_row_dots_but_no_matrix_product
//       CHECK: fuse.rowwise
//       CHECK: fuse.row_reduce add
//       CHECK: linalg.generic
func.func @fuses_row_dots_but_no_matrix_product(%x: !x, %v: !columns) -> (!rows, !rows) {
  %zero = arith.constant dense<0.0> : !rows
  %dots = linalg.generic {indexing_maps = [#all, #all, #row],
                          iterator_types = ["parallel", "reduction"]}
      ins(%x, %x : !x, !x) outs(%zero : !rows) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %out, %product : f32
    linalg.yield %sum : f32
  } -> !rows
  %matvec = linalg.generic {indexing_maps = [#all, #column, #row],
                            iterator_types = ["parallel", "reduction"]}
      ins(%x, %v : !x, !columns) outs(%zero : !rows) {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %product = arith.mulf %a, %b : f32
    %sum = arith.addf %out, %product : f32
    linalg.yield %sum : f32
  } -> !rows
  return %dots, %matvec : !rows, !rows
}
