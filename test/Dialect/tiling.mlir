// RUN: fuse-opt %s --transform-interpreter --split-input-file \
// RUN:   --verify-diagnostics | FileCheck %s

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>
#parts = affine_map<(r, c)[p] -> (r, p, c)>

// CHECK-LABEL: @tiles_hold_whole_rows
// CHECK: scf.for %[[I:[a-z0-9]*]] =
// CHECK:   %[[X:.*]] = tensor.extract_slice %{{.*}}[%[[I]], 0] [4, 64]
// CHECK:   %[[W:.*]] = tensor.extract_slice %{{.*}}[0] [64]
// CHECK:   %[[Y:.*]]:2 = fuse.rowwise {{.*}} ins(%[[X]], %[[W]] :
// CHECK:   tensor.insert_slice %[[Y]]#0 into %{{.*}}[%[[I]], 0, 0] [4, 2, 64]
// CHECK:   tensor.insert_slice %[[Y]]#1 into %{{.*}}[%[[I]]] [4]
func.func @tiles_hold_whole_rows(
    %x: tensor<16x64xf32>, %w: tensor<64xf32>, %y: tensor<16x2x64xf32>,
    %r: tensor<16xf32>, %eps: f32) -> (tensor<16x2x64xf32>, tensor<16xf32>) {
  %0:2 = fuse.rowwise row_rank = 1 maps = [#all, #column, #parts, #row]
      ins(%x, %w : tensor<16x64xf32>, tensor<64xf32>)
      outs(%y, %r : tensor<16x2x64xf32>, tensor<16xf32>) {
  ^bb0(%a: f32, %g: f32):
    %n, %inverse_root = fuse.rms_norm %a, %eps : f32
    fuse.yield %n, %g, %inverse_root : f32, f32, f32
  } -> tensor<16x2x64xf32>, tensor<16xf32>
  return %0#0, %0#1 : tensor<16x2x64xf32>, tensor<16xf32>
}

// CHECK-LABEL: @dynamic_memrefs
// CHECK: scf.for %[[I:[a-z0-9]*]] =
// CHECK:   %[[ROWS:.*]] = affine.min
// CHECK:   %[[X:.*]] = memref.subview %{{.*}}[%[[I]], 0] [%[[ROWS]], %{{.*}}]
// CHECK:   fuse.rowwise {{.*}} ins(%[[X]] :
func.func @dynamic_memrefs(%x: memref<?x?xf32>, %y: memref<?x?xf32>) {
  fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : memref<?x?xf32>) outs(%y : memref<?x?xf32>) {
  ^bb0(%a: f32):
    %s = fuse.silu %a : f32
    fuse.yield %s : f32
  }
  return
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["fuse.rowwise"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %op tile_sizes [4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

#all = affine_map<(r, c) -> (r, c)>

// CHECK-LABEL: @joins_the_loop_of_a_matmul
// CHECK: scf.forall
// CHECK:   %[[ROWS:.*]] = fuse.rowwise {{.*}} outs(%{{.*}} : tensor<4x64xf32>)
// CHECK:   linalg.matmul ins(%[[ROWS]],
func.func @joins_the_loop_of_a_matmul(
    %x: tensor<16x64xf32>, %w: tensor<64x8xf32>, %y: tensor<16x8xf32>,
    %eps: f32) -> tensor<16x8xf32> {
  %init = tensor.empty() : tensor<16x64xf32>
  %0 = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : tensor<16x64xf32>) outs(%init : tensor<16x64xf32>) {
  ^bb0(%a: f32):
    %n, %inverse_root = fuse.rms_norm %a, %eps : f32
    fuse.yield %n : f32
  } -> tensor<16x64xf32>
  %1 = linalg.matmul ins(%0, %w : tensor<16x64xf32>, tensor<64x8xf32>)
      outs(%y : tensor<16x8xf32>) -> tensor<16x8xf32>
  return %1 : tensor<16x8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %norm = transform.structured.match ops{["fuse.rowwise"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_forall %matmul tile_sizes [4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %fused, %new_loop = transform.structured.fuse_into_containing_op %norm into %loop
        : (!transform.any_op, !transform.any_op)
        -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @column_sum_needs_all_rows(%x: tensor<16x64xf32>, %y: tensor<64xf32>)
    -> tensor<64xf32> {
  // expected-error @below {{a per-column output needs all rows at once}}
  // expected-error @below {{to tile operation}}
  // expected-error @below {{failed to generate tiling loops}}
  %0 = fuse.rowwise row_rank = 1
      maps = [affine_map<(r, c) -> (r, c)>, affine_map<(r, c) -> (c)>]
      ins(%x : tensor<16x64xf32>) outs(%y : tensor<64xf32>) {
  ^bb0(%a: f32):
    %sum = fuse.column_sum %a : f32
    fuse.yield %sum : f32
  } -> tensor<64xf32>
  return %0 : tensor<64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %op = transform.structured.match ops{["fuse.rowwise"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %op tile_sizes [4]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
