// Gathers of whole rows.

// RUN: fuse-opt %s --fuse-operators | FileCheck %s
// RUN: for name in clamped_rows single_elements; do for device in cpu sim:sm_90 sim:gfx942; do \
// RUN:   fuse-run %s --device $device --check --function $name || exit; done; done

// An index past either end reads the nearest row, as the program says.
// RUN: for id in -7 2147483647; do \
// RUN:   fuse-run %s --device sim:sm_90 --check --function clamped_rows --input random --input =$id || exit; done

#id = affine_map<(r, c) -> (r)>
#all = affine_map<(r, c) -> (r, c)>
!table = tensor<9x40xf32>
!rows = tensor<6x40xf32>

// CHECK-DAG: #[[TABLE:.*]] = affine_map<(d0, d1)[s0] -> (s0, d1)>
// CHECK: @clamped_rows
// CHECK-NOT: linalg
// CHECK: fuse.rowwise {{.*}}#[[TABLE]]
// CHECK: %[[ENTRY:.*]] = arith.minsi
// CHECK: fuse.look_up %{{.*}}[%[[ENTRY]]] : f32
// CHECK: fuse.row_reduce
// CHECK-NOT: fuse.rowwise
func.func @clamped_rows(%table: !table, %ids: tensor<6xi32>) -> (!rows, tensor<6xf32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant dense<0.0> : tensor<6xf32>
  %empty = tensor.empty() : !rows
  %rows = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<6xi32>) outs(%empty : !rows) {
  ^bb0(%id: i32, %out: f32):
    %wide = arith.index_cast %id : i32 to index
    %above = arith.maxsi %wide, %c0 : index
    %entry = arith.minsi %above, %c8 : index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%entry, %column] : !table
    linalg.yield %element : f32
  } -> !rows
  %most = linalg.reduce { arith.maximumf } ins(%rows : !rows) outs(%zero : tensor<6xf32>) dimensions = [1]
  return %rows, %most : !rows, tensor<6xf32>
}

// A kernel could not report the index 9.
// CHECK-LABEL: @clamped_too_loosely
// CHECK: tensor.extract
// CHECK-NOT: fuse.look_up
func.func @clamped_too_loosely(%table: !table, %ids: tensor<6xindex>) -> !rows {
  %c9 = arith.constant 9 : index
  %empty = tensor.empty() : !rows
  %rows = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<6xindex>) outs(%empty : !rows) {
  ^bb0(%id: index, %out: f32):
    %entry = arith.minui %id, %c9 : index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%entry, %column] : !table
    linalg.yield %element : f32
  } -> !rows
  %y = math.tanh %rows : !rows
  return %y : !rows
}

// CHECK-LABEL: @single_elements
// CHECK: tensor.extract
// CHECK-NOT: fuse.look_up
func.func @single_elements(%table: !table, %ids: tensor<6x40xi32>) -> !rows {
  %c8 = arith.constant 8 : index
  %empty = tensor.empty() : !rows
  %rows = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<6x40xi32>) outs(%empty : !rows) {
  ^bb0(%id: i32, %out: f32):
    %wide = arith.index_cast %id : i32 to index
    %entry = arith.minui %wide, %c8 : index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%entry, %column] : !table
    linalg.yield %element : f32
  } -> !rows
  %y = math.tanh %rows : !rows
  return %y : !rows
}

// As the angles of queries and of keys are. Reading the rows again costs less than saving them.
// CHECK-LABEL: @each_kernel_looks_up_its_own
// CHECK: fuse.rowwise
// CHECK: fuse.look_up
// CHECK: fuse.rowwise
// CHECK: fuse.look_up
// CHECK-NOT: fuse.rowwise
func.func @each_kernel_looks_up_its_own(%table: tensor<4096x40xf32>, %ids: tensor<6xindex>,
    %q: tensor<6x4x40xf32>, %k: tensor<6x2x40xf32>) -> (tensor<6x4x40xf32>, tensor<6x2x40xf32>) {
  %last = arith.constant 4095 : index
  %empty = tensor.empty() : !rows
  %rows = linalg.generic {indexing_maps = [#id, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<6xindex>) outs(%empty : !rows) {
  ^bb0(%id: index, %out: f32):
    %entry = arith.minui %id, %last : index
    %column = linalg.index 1 : index
    %element = tensor.extract %table[%entry, %column] : tensor<4096x40xf32>
    linalg.yield %element : f32
  } -> !rows
  %forQ = linalg.broadcast ins(%rows : !rows) outs(%q : tensor<6x4x40xf32>) dimensions = [1]
  %forK = linalg.broadcast ins(%rows : !rows) outs(%k : tensor<6x2x40xf32>) dimensions = [1]
  %a = arith.mulf %q, %forQ : tensor<6x4x40xf32>
  %b = arith.mulf %k, %forK : tensor<6x2x40xf32>
  return %a, %b : tensor<6x4x40xf32>, tensor<6x2x40xf32>
}
