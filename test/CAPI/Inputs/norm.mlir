// A fused function, and one that needs constants and a workspace.

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>
!rows = tensor<?x200xf32>

func.func @add_rms_norm(%x: !rows, %residual: !rows, %weight: tensor<200xf32>,
                        %epsilon: f32) -> (!rows, !rows) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %width = arith.constant 200.0 : f32
  %rows = tensor.dim %x, %c0 : !rows
  %init = tensor.empty(%rows) : !rows
  %sum = linalg.add ins(%x, %residual : !rows, !rows) outs(%init : !rows) -> !rows
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %squares = linalg.generic {indexing_maps = [#all, #row],
                             iterator_types = ["parallel", "reduction"]}
      ins(%sum : !rows) outs(%zeros : tensor<?xf32>) {
  ^bb0(%s: f32, %total: f32):
    %square = arith.mulf %s, %s : f32
    %next = arith.addf %total, %square : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %y = linalg.generic {indexing_maps = [#all, #row, #column, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%sum, %squares, %weight : !rows, tensor<?xf32>, tensor<200xf32>)
      outs(%init : !rows) {
  ^bb0(%s: f32, %total: f32, %w: f32, %unused: f32):
    %mean = arith.divf %total, %width : f32
    %shifted = arith.addf %mean, %epsilon : f32
    %inverse_root = math.rsqrt %shifted : f32
    %normalized = arith.mulf %s, %inverse_root : f32
    %scaled = arith.mulf %normalized, %w : f32
    linalg.yield %scaled : f32
  } -> !rows
  return %y, %sum : !rows, !rows
}

// Two products with a constant, neither of which is fused.
func.func @swap_twice(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %swap = arith.constant dense<[[0.0, 2.0], [3.0, 0.0]]> : tensor<2x2xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x2xf32>
  %empty = tensor.empty(%rows) : tensor<?x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %once = linalg.matmul ins(%x, %swap : tensor<?x2xf32>, tensor<2x2xf32>)
      outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  %twice = linalg.matmul ins(%once, %swap : tensor<?x2xf32>, tensor<2x2xf32>)
      outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %twice : tensor<?x2xf32>
}
