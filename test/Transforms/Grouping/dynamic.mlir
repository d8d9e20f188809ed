// Dynamic sizes, and the asserts that guard them.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: fuse-opt %t --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=fuse.rowwise --implicit-check-not=linalg.{{[^y]}}
// RUN: FileCheck %s --check-prefix=MISS --input-file=%t.remarks
// RUN: fuse-opt %t --fuse-operators | diff - %t

!x = tensor<?x?xf32>
!rows = tensor<?xf32>
!wide = tensor<?x48xf32>
#all = affine_map<(r, c) -> (r, c)>

// The length is read from an intermediate, and passes through a tensor.
// CHECK-LABEL: @length_from_a_shape_tensor
//   CHECK-NOT: xi32>
//       CHECK: fuse.rowwise {{.*}} ins(%arg0 :
//       CHECK: fuse.rms_norm
func.func @length_from_a_shape_tensor(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %square = arith.mulf %x, %x : !x
  %shape = shape.shape_of %square : !x -> tensor<2xindex>
  %narrow = arith.index_cast %shape : tensor<2xindex> to tensor<2xi32>
  %r = tensor.extract %narrow[%c0] : tensor<2xi32>
  %c = tensor.extract %narrow[%c1] : tensor<2xi32>
  %rows = arith.index_cast %r : i32 to index
  %columns = arith.index_cast %c : i32 to index
  %small = tensor.empty(%rows) : !rows
  %zeros = linalg.fill ins(%zero : f32) outs(%small : !rows) -> !rows
  %length = arith.sitofp %c : i32 to f32
  %lengths = linalg.fill ins(%length : f32) outs(%small : !rows) -> !rows
  %sum = linalg.reduce { arith.addf } ins(%square : !x) outs(%zeros : !rows) dimensions = [1]
  %mean = arith.divf %sum, %lengths : !rows
  %root = math.rsqrt %mean : !rows
  %e = tensor.empty(%rows, %columns) : !x
  %roots = linalg.broadcast ins(%root : !rows) outs(%e : !x) dimensions = [1]
  %y = arith.mulf %x, %roots : !x
  return %y : !x
}

// CHECK-LABEL: @collapses_batch_and_time
//       CHECK: %[[Y:.*]] = fuse.rowwise {{.*}} outs(%{{.*}} : tensor<?x?x48xf32>)
//       CHECK: tensor.collapse_shape %[[Y]]
func.func @collapses_batch_and_time(%x: tensor<?x?x48xf32>, %z: !wide) -> !wide {
  %square = arith.mulf %x, %x : tensor<?x?x48xf32>
  %flat = tensor.collapse_shape %square [[0, 1], [2]] : tensor<?x?x48xf32> into !wide
  %y = arith.addf %flat, %z : !wide
  return %y : !wide
}

// CHECK-LABEL: @reduces_a_collapsed_row
//       CHECK: fuse.rowwise row_rank = 2
func.func @reduces_a_collapsed_row(%x: tensor<4x?x?xf32>) -> tensor<4xf32> {
  %zero = arith.constant dense<0.0> : tensor<4xf32>
  %square = arith.mulf %x, %x : tensor<4x?x?xf32>
  %flat = tensor.collapse_shape %square [[0], [1, 2]] : tensor<4x?x?xf32> into tensor<4x?xf32>
  %y = linalg.reduce { arith.addf } ins(%flat : tensor<4x?xf32>) outs(%zero : tensor<4xf32>)
      dimensions = [1]
  return %y : tensor<4xf32>
}

// CHECK-LABEL: @broadcast_that_asks_whether_a_size_is_1
//       CHECK: fuse.rowwise {{.*}} ins(%arg0 : tensor<?x1xf32>)
func.func @broadcast_that_asks_whether_a_size_is_1(%x: tensor<?x1xf32>) -> !wide {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x1xf32>
  %e = tensor.empty(%rows) : !wide
  %isOne = arith.cmpi eq, %rows, %c1 : index
  %wide = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]}
      outs(%e : !wide) {
  ^bb0(%out: f32):
    %r = linalg.index 0 : index
    %index = arith.select %isOne, %c0, %r : index
    %value = tensor.extract %x[%index, %c0] : tensor<?x1xf32>
    linalg.yield %value : f32
  } -> !wide
  %y = arith.negf %wide : !wide
  return %y : !wide
}

// CHECK-LABEL: @leaves_a_slice_at_an_unknown_offset
//       CHECK: fuse.rowwise
//       CHECK: tensor.extract_slice %{{.*}}[%arg1, 0]
//       CHECK: fuse.rowwise
// MISS: not fused: it slices a computed value by offsets, sizes or strides that are not constant
func.func @leaves_a_slice_at_an_unknown_offset(%x: !wide, %first: index) -> tensor<2x48xf32> {
  %square = arith.mulf %x, %x : !wide
  %some = tensor.extract_slice %square[%first, 0] [2, 48] [1, 1] : !wide to tensor<2x48xf32>
  %y = arith.negf %some : tensor<2x48xf32>
  return %y : tensor<2x48xf32>
}

// CHECK-LABEL: @fuses_below_an_assert
//       CHECK: cf.assert %{{.*}}, "sizes differ"
//       CHECK: fuse.rowwise
func.func @fuses_below_an_assert(%x: !wide, %z: !wide, %same: i1) -> !wide {
  %square = arith.mulf %x, %x : !wide
  cf.assert %same, "sizes differ"
  %y = arith.addf %square, %z : !wide
  return %y : !wide
}

// CHECK-LABEL: @hoists_no_dynamic_read_above_an_assert
//       CHECK: fuse.rowwise
//       CHECK: bufferization.to_buffer
//       CHECK: cf.assert
//       CHECK: fuse.rowwise
func.func @hoists_no_dynamic_read_above_an_assert(%x: !wide, %z: !wide, %same: i1)
    -> (memref<?x48xf32>, !wide) {
  %square = arith.mulf %x, %x : !wide
  %buffer = bufferization.to_buffer %square : !wide to memref<?x48xf32>
  cf.assert %same, "sizes differ"
  %y = arith.addf %x, %z : !wide
  return %buffer, %y : memref<?x48xf32>, !wide
}

// CHECK-LABEL: @checks_an_assert_in_a_body_by_rows
//       CHECK: %[[BOTH:.*]]:2 = fuse.rowwise {{.*}} : tensor<?xf32>, tensor<?x48xf32>)
//       CHECK: arith.cmpf one
//       CHECK: fuse.row_reduce maximum
//       CHECK: arith.divf
//       CHECK: linalg.generic {{.*}} ins(%[[BOTH]]#0 :
//       CHECK: cf.assert %{{.*}}, "a divisor is zero"
//       CHECK: return %[[BOTH]]#1
func.func @checks_an_assert_in_a_body_by_rows(%x: !wide) -> !wide {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %square = arith.mulf %x, %x : !wide
  %y = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%square : !wide) outs(%square : !wide) {
  ^bb0(%a: f32, %out: f32):
    %isSafe = arith.cmpf one, %a, %zero : f32
    cf.assert %isSafe, "a divisor is zero"
    %inverse = arith.divf %one, %a : f32
    linalg.yield %inverse : f32
  } -> !wide
  return %y : !wide
}

// RUN: fuse-run %s --function checks_an_assert_in_a_body_by_rows --input 3x48=2 --check
// RUN: not fuse-run %s --function checks_an_assert_in_a_body_by_rows --input 3x48=0 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ZERO
// ZERO: a divisor is zero
