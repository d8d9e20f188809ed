// RUN: fuse-opt %s --resolve-ranked-shaped-type-result-dims | FileCheck %s

#all = affine_map<(r, c) -> (r, c)>

// CHECK-LABEL: @size_without_running
// CHECK-SAME: %[[ROWS:[a-z0-9]*]]: index
// CHECK-NEXT: return %[[ROWS]]
func.func @size_without_running(%x: tensor<?x8xf32>, %rows: index) -> index {
  %c0 = arith.constant 0 : index
  %init = tensor.empty(%rows) : tensor<?x8xf32>
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : tensor<?x8xf32>) outs(%init : tensor<?x8xf32>) {
  ^bb0(%a: f32):
    %s = fuse.silu %a : f32
    fuse.yield %s : f32
  } -> tensor<?x8xf32>
  %size = tensor.dim %y, %c0 : tensor<?x8xf32>
  return %size : index
}
