// RUN: fuse-opt %s --fuse-decompose | mlir-opt | FileCheck %s

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>
#parts = affine_map<(r, c)[p] -> (r, c, p)>

// CHECK-LABEL: @silu_is_rounded_once
// CHECK: %[[X:.*]] = arith.extf %{{.*}} : bf16 to f32
// CHECK: %[[N:.*]] = arith.negf %[[X]]
// CHECK: %[[E:.*]] = math.exp %[[N]] : f32
// CHECK: %[[D:.*]] = arith.addf %{{.*}}, %[[E]]
// CHECK: %[[S:.*]] = arith.divf %[[X]], %[[D]]
// CHECK: %[[Y:.*]] = arith.truncf %[[S]] : f32 to bf16
// CHECK: linalg.yield %[[Y]]
func.func @silu_is_rounded_once(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : tensor<4x8xbf16>) outs(%x : tensor<4x8xbf16>) {
  ^bb0(%a: bf16):
    %0 = fuse.silu %a : bf16
    fuse.yield %0 : bf16
  } -> tensor<4x8xbf16>
  return %y : tensor<4x8xbf16>
}

// CHECK-LABEL: @gelu_in_the_order_of_pytorch
// CHECK: ^bb0(%[[X:[a-z0-9]*]]: f32
// CHECK: %[[SQUARE:.*]] = arith.mulf %[[X]], %[[X]]
// CHECK: %[[CUBE:.*]] = arith.mulf %[[SQUARE]], %[[X]]
// CHECK: %[[CUBIC:.*]] = arith.constant 4.471500e-02
// CHECK: %[[SUM:.*]] = math.fma %[[CUBIC]], %[[CUBE]], %[[X]]
// CHECK: %[[SCALE:.*]] = arith.constant 7.968750e-01
// CHECK: %[[INNER:.*]] = arith.mulf %[[SCALE]], %[[SUM]]
// CHECK: %[[TANH:.*]] = math.tanh %[[INNER]]
// CHECK: %[[HALF:.*]] = arith.mulf %[[X]],
// CHECK: %[[RIGHT:.*]] = arith.addf %{{.*}}, %[[TANH]]
// CHECK: %[[Y:.*]] = arith.mulf %[[HALF]], %[[RIGHT]]
// CHECK: %[[ROOT:.*]] = arith.constant 0.707106769
// CHECK: %[[SCALED:.*]] = arith.mulf %[[Y]], %[[ROOT]]
// CHECK: math.erf %[[SCALED]]
func.func @gelu_in_the_order_of_pytorch(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : tensor<4x8xf32>) outs(%x : tensor<4x8xf32>) {
  ^bb0(%a: f32):
    %0 = fuse.gelu tanh %a {scale = 0.796875} : f32
    %1 = fuse.gelu erf %0 : f32
    fuse.yield %1 : f32
  } -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @norm_of_dynamic_rows
// CHECK: %[[N:.*]] = arith.sitofp
// CHECK: %[[SCALE:.*]] = arith.divf %{{.*}}, %[[N]]
// CHECK: %[[SUM:.*]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} outs(%{{.*}} : tensor<?xf32>)
// CHECK: linalg.generic {{.*}}["parallel", "parallel"]} ins(%{{.*}}, %[[SUM]] :
// CHECK:   arith.mulf %{{.*}}, %[[SCALE]]
// CHECK:   math.rsqrt %{{.*}} : f32
// CHECK: linalg.generic {{.*}}["parallel"]} ins(%[[SUM]] :
func.func @norm_of_dynamic_rows(%x: tensor<?x?xf16>, %r: tensor<?xf16>, %eps: f16)
    -> (tensor<?x?xf16>, tensor<?xf16>) {
  %y:2 = fuse.rowwise row_rank = 1 maps = [#all, #all, #row]
      ins(%x : tensor<?x?xf16>) outs(%x, %r : tensor<?x?xf16>, tensor<?xf16>) {
  ^bb0(%a: f16):
    %n, %inverse_root = fuse.rms_norm %a, %eps : f16
    fuse.yield %n, %inverse_root : f16, f16
  } -> tensor<?x?xf16>, tensor<?xf16>
  return %y#0, %y#1 : tensor<?x?xf16>, tensor<?xf16>
}

// CHECK-LABEL: @column_sum_accumulates_in_f32
// CHECK: %[[SUM:.*]] = linalg.generic {{.*}}["reduction", "parallel"]{{.*}} outs(%{{.*}} : tensor<8xf32>)
// CHECK:   arith.extf
// CHECK:   arith.addf {{.*}} : f32
// CHECK: linalg.generic {{.*}} ins(%[[SUM]] :
// CHECK:   arith.truncf
func.func @column_sum_accumulates_in_f32(%x: tensor<4x8xbf16>, %w: tensor<8xbf16>)
    -> tensor<8xbf16> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #column]
      ins(%x : tensor<4x8xbf16>) outs(%w : tensor<8xbf16>) {
  ^bb0(%a: bf16):
    %0 = fuse.column_sum %a : bf16
    fuse.yield %0 : bf16
  } -> tensor<8xbf16>
  return %y : tensor<8xbf16>
}

// CHECK-LABEL: @maxima_start_from_their_identity
// CHECK: arith.constant 0xFF800000
// CHECK: arith.maximumf
// CHECK: arith.constant 0x{{[7F]}}FC00000
// CHECK: arith.maxnumf
func.func @maxima_start_from_their_identity(%x: tensor<4x8xf32>, %r: tensor<4xf32>)
    -> (tensor<4xf32>, tensor<4xf32>) {
  %y:2 = fuse.rowwise row_rank = 1 maps = [#all, #row, #row]
      ins(%x : tensor<4x8xf32>) outs(%r, %r : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%a: f32):
    %0 = fuse.row_reduce maximum %a : f32
    %1 = fuse.row_reduce maxnum %a : f32
    fuse.yield %0, %1 : f32, f32
  } -> tensor<4xf32>, tensor<4xf32>
  return %y#0, %y#1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: @sum_of_equal_terms
// CHECK: linalg.generic {{.*}}["parallel", "reduction"]} ins(%{{.*}} : tensor<4xf32>, tensor<8xi1>)
func.func @sum_of_equal_terms(%r: tensor<4xf32>, %x: tensor<4x8xf32>)
    -> tensor<4x8xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#row, #all]
      ins(%r : tensor<4xf32>) outs(%x : tensor<4x8xf32>) {
  ^bb0(%a: f32):
    %0 = fuse.row_reduce add %a : f32
    fuse.yield %0 : f32
  } -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// CHECK-LABEL: @interleaved_parts
// CHECK: %[[PARTS:.*]]:2 = linalg.generic
// CHECK: %[[EVEN:.*]] = tensor.insert_slice %[[PARTS]]#0 into %{{.*}}[0, 0, 0] [1, 8, 1]
// CHECK: %[[BOTH:.*]] = tensor.insert_slice %[[PARTS]]#1 into %[[EVEN]][0, 0, 1] [1, 8, 1]
// CHECK: return %[[BOTH]]
func.func @interleaved_parts(%x: tensor<1x8xf32>, %init: tensor<1x8x2xf32>)
    -> tensor<1x8x2xf32> {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #parts]
      ins(%x : tensor<1x8xf32>) outs(%init : tensor<1x8x2xf32>) {
  ^bb0(%a: f32):
    %0 = arith.negf %a : f32
    fuse.yield %a, %0 : f32, f32
  } -> tensor<1x8x2xf32>
  return %y : tensor<1x8x2xf32>
}
