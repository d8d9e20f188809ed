// Programs that look fusable in a way that they are not.

// RUN: fuse-opt %s --fuse-operators | FileCheck %s

#element = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>

// RUN: fuse-run %s --device cpu --check --function running_sum
// CHECK-LABEL: func @running_sum
// CHECK-NOT: fuse.rowwise
func.func @running_sum(%x: tensor<4x8xf32>) -> (tensor<4xf32>, tensor<4x8xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %init = tensor.empty() : tensor<4x8xf32>
  %0:2 = linalg.generic {indexing_maps = [#element, #row, #element], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x8xf32>) outs(%zeros, %init : tensor<4xf32>, tensor<4x8xf32>) {
  ^bb0(%a: f32, %sum: f32, %out: f32):
    %next = arith.addf %sum, %a : f32
    linalg.yield %next, %next : f32, f32
  } -> (tensor<4xf32>, tensor<4x8xf32>)
  return %0#0, %0#1 : tensor<4xf32>, tensor<4x8xf32>
}

// The root of a row of zeros fits in f16, but its inverse does not.
// RUN: fuse-run %s --device cpu --check --function divides_by_narrow_root --input =0
// CHECK-LABEL: func @divides_by_narrow_root
// CHECK: fuse.rms_norm
func.func @divides_by_narrow_root(%x: tensor<4x64xf16>, %w: tensor<64xf16>) -> tensor<4x64xf16> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.generic {indexing_maps = [#element, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x64xf16>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%a: f16, %sum: f32):
    %f = arith.extf %a : f16 to f32
    %square = arith.mulf %f, %f : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  %y = linalg.generic {indexing_maps = [#element, #row, #column, #element], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %w : tensor<4x64xf16>, tensor<4xf32>, tensor<64xf16>) outs(%x : tensor<4x64xf16>) {
  ^bb0(%a: f16, %sum: f32, %g: f16, %out: f16):
    %length = arith.constant 64.0 : f32
    %eps = arith.constant 1.0e-12 : f32
    %mean = arith.divf %sum, %length : f32
    %radicand = arith.addf %mean, %eps : f32
    %root = math.sqrt %radicand : f32
    %narrow = arith.truncf %root : f32 to f16
    %dividend = arith.mulf %g, %a : f16
    %quotient = arith.divf %dividend, %narrow : f16
    linalg.yield %quotient : f16
  } -> tensor<4x64xf16>
  return %y : tensor<4x64xf16>
}

// CHECK-LABEL: func @divides_a_difference
// CHECK: fuse.rowwise
// CHECK-NOT: fuse.rms_norm
func.func @divides_a_difference(%x: tensor<4x64xf16>, %w: tensor<64xf16>) -> tensor<4x64xf16> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.generic {indexing_maps = [#element, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x64xf16>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%a: f16, %sum: f32):
    %f = arith.extf %a : f16 to f32
    %square = arith.mulf %f, %f : f32
    %next = arith.addf %sum, %square : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  %y = linalg.generic {indexing_maps = [#element, #row, #column, #element], iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums, %w : tensor<4x64xf16>, tensor<4xf32>, tensor<64xf16>) outs(%x : tensor<4x64xf16>) {
  ^bb0(%a: f16, %sum: f32, %g: f16, %out: f16):
    %length = arith.constant 64.0 : f32
    %eps = arith.constant 1.0e-12 : f32
    %mean = arith.divf %sum, %length : f32
    %radicand = arith.addf %mean, %eps : f32
    %root = math.sqrt %radicand : f32
    %narrow = arith.truncf %root : f32 to f16
    %dividend = arith.subf %g, %a : f16
    %quotient = arith.divf %dividend, %narrow : f16
    linalg.yield %quotient : f16
  } -> tensor<4x64xf16>
  return %y : tensor<4x64xf16>
}

// CHECK-LABEL: func @reshapes_by_narrow_integers
// CHECK: fuse.rowwise
func.func @reshapes_by_narrow_integers(%x: tensor<?xf32>, %rows: i32, %columns: i32) -> tensor<?x?xf32> {
  %y = math.exp %x : tensor<?xf32>
  %shape = tensor.from_elements %rows, %columns : tensor<2xi32>
  %matrix = tensor.reshape %y(%shape) : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %z = arith.negf %matrix : tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// CHECK-LABEL: func @pads_with_poison
// CHECK: tensor.pad
func.func @pads_with_poison(%x: tensor<4x8xf32>) -> tensor<4x16xf32> {
  %y = math.exp %x : tensor<4x8xf32>
  %padded = tensor.pad %y low[0, 0] high[0, 8] {
  ^bb0(%i: index, %j: index):
    %poison = ub.poison : f32
    tensor.yield %poison : f32
  } : tensor<4x8xf32> to tensor<4x16xf32>
  return %padded : tensor<4x16xf32>
}
