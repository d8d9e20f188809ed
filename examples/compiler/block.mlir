// RMSNorm, a projection and SiLU.
#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>

func.func @main(%x: tensor<8x64xf32>, %w: tensor<64x64xf32>) -> tensor<8x64xf32> {
  %one = arith.constant 1.0 : f32
  %width = arith.constant 64.0 : f32
  %epsilon = arith.constant 1.0e-6 : f32
  %row_zeros = arith.constant dense<0.0> : tensor<8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x64xf32>
  %empty = tensor.empty() : tensor<8x64xf32>

  %sum = linalg.generic {indexing_maps = [#all, #row],
                         iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<8x64xf32>) outs(%row_zeros : tensor<8xf32>) {
  ^bb0(%a: f32, %total: f32):
    %square = arith.mulf %a, %a : f32
    %next = arith.addf %total, %square : f32
    linalg.yield %next : f32
  } -> tensor<8xf32>
  %normalized = linalg.generic {indexing_maps = [#all, #row, #all],
                                iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum : tensor<8x64xf32>, tensor<8xf32>)
      outs(%empty : tensor<8x64xf32>) {
  ^bb0(%a: f32, %total: f32, %unused: f32):
    %mean = arith.divf %total, %width : f32
    %guarded = arith.addf %mean, %epsilon : f32
    %inverse_root = math.rsqrt %guarded : f32
    %scaled = arith.mulf %a, %inverse_root : f32
    linalg.yield %scaled : f32
  } -> tensor<8x64xf32>

  %projected = linalg.matmul
      ins(%normalized, %w : tensor<8x64xf32>, tensor<64x64xf32>)
      outs(%zeros : tensor<8x64xf32>) -> tensor<8x64xf32>

  %y = linalg.generic {indexing_maps = [#all, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%projected : tensor<8x64xf32>) outs(%empty : tensor<8x64xf32>) {
  ^bb0(%a: f32, %unused: f32):
    %negated = arith.negf %a : f32
    %exp = math.exp %negated : f32
    %denominator = arith.addf %one, %exp : f32
    %silu = arith.divf %a, %denominator : f32
    linalg.yield %silu : f32
  } -> tensor<8x64xf32>
  return %y : tensor<8x64xf32>
}
