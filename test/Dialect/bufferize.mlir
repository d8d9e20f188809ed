// RUN: fuse-opt %s --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc \
// RUN:       --implicit-check-not=memref.copy

#all = affine_map<(r, c) -> (r, c)>
#transposed = affine_map<(r, c) -> (c, r)>
#row = affine_map<(r, c) -> (r)>

// CHECK-LABEL: @in_place
// CHECK-SAME: (%[[X:[a-z0-9]*]]:
// CHECK: ins(%[[X]] : memref<{{.*}}) outs(%[[X]] : memref
// CHECK: fuse.rms_norm
func.func @in_place(%x: tensor<8x8xf32>, %eps: f32) -> tensor<8x8xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) {
  ^bb0(%a: f32):
    %n, %r = fuse.rms_norm %a, %eps : f32
    fuse.yield %n : f32
  } -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// The new buffer needs no copy of the old one, since outputs are not read.
// CHECK-LABEL: @other_map
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: outs(%[[Y]] :
func.func @other_map(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#transposed, #all]
      ins(%x : tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) {
  ^bb0(%a: f32):
    fuse.yield %a : f32
  } -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// Many threads read the element that one of them would overwrite.
// CHECK-LABEL: @same_map_without_every_loop
// CHECK: %[[Y:.*]] = memref.alloc
// CHECK: outs(%[[Y]] :
func.func @same_map_without_every_loop(%x: tensor<8x8xf32>, %s: tensor<8xf32>)
    -> tensor<8xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #row, #row]
      ins(%x, %s : tensor<8x8xf32>, tensor<8xf32>) outs(%s : tensor<8xf32>) {
  ^bb0(%a: f32, %b: f32):
    %product = arith.mulf %a, %b : f32
    %sum = fuse.row_reduce add %product : f32
    fuse.yield %sum : f32
  } -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: @shifted_slices
// CHECK: %[[COPY:.*]] = memref.alloc
// CHECK: memref.copy %{{.*}}, %[[COPY]]
// CHECK: ins(%[[COPY]] :
func.func @shifted_slices(%x: tensor<8x9xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %from = tensor.extract_slice %x[0, 0] [8, 8] [1, 1]
      : tensor<8x9xf32> to tensor<8x8xf32>
  %to = tensor.extract_slice %x[0, 1] [8, 8] [1, 1]
      : tensor<8x9xf32> to tensor<8x8xf32>
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%from : tensor<8x8xf32>) outs(%to : tensor<8x8xf32>) {
  ^bb0(%a: f32):
    fuse.yield %a : f32
  } -> tensor<8x8xf32>
  %first = tensor.extract %y[%c0, %c0] : tensor<8x8xf32>
  return %first : f32
}

// CHECK-LABEL: @outputs_share_an_empty
// CHECK: %[[A:.*]] = memref.alloc
// CHECK: %[[B:.*]] = memref.alloc
// CHECK: outs({{%[a-z0-9_]*}}, {{%[a-z0-9_]*}} :
// CHECK: return
// CHECK-DAG: %[[A]]
// CHECK-DAG: %[[B]]
func.func @outputs_share_an_empty(%x: tensor<8x8xf32>)
    -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %empty = tensor.empty() : tensor<8x8xf32>
  %y:2 = fuse.rowwise row_rank = 1 maps = [#all, #all, #all]
      ins(%x : tensor<8x8xf32>)
      outs(%empty, %empty : tensor<8x8xf32>, tensor<8x8xf32>) {
  ^bb0(%a: f32):
    %negated = arith.negf %a : f32
    fuse.yield %a, %negated : f32, f32
  } -> tensor<8x8xf32>, tensor<8x8xf32>
  return %y#0, %y#1 : tensor<8x8xf32>, tensor<8x8xf32>
}
