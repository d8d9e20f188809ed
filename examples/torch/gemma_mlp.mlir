// GemmaMLP.
// Written by examples/export_torch.py.

#map = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%arg0: tensor<16x128xbf16>, %arg1: tensor<352x128xbf16>, %arg2: tensor<352x128xbf16>, %arg3: tensor<128x352xbf16>) -> tensor<16x128xbf16> {
    %cst = arith.constant 0.000000e+00 : f32
    %c3_i64 = arith.constant 3 : i64
    %cst_0 = arith.constant 4.467770e-02 : bf16
    %cst_1 = arith.constant 7.968750e-01 : bf16
    %cst_2 = arith.constant 1.000000e+00 : bf16
    %cst_3 = arith.constant 5.000000e-01 : bf16
    %0 = tensor.empty() : tensor<128x352xbf16>
    %transposed = linalg.transpose ins(%arg1 : tensor<352x128xbf16>) outs(%0 : tensor<128x352xbf16>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<16x352xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%2 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %4 = tensor.empty() : tensor<16x352xbf16>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<16x352xf32>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %16 = arith.truncf %in : f32 to bf16
      linalg.yield %16 : bf16
    } -> tensor<16x352xbf16>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<16x352xbf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %16 = math.fpowi %in, %c3_i64 : bf16, i64
      %17 = arith.mulf %16, %cst_0 : bf16
      %18 = arith.addf %in, %17 : bf16
      %19 = arith.mulf %18, %cst_1 : bf16
      %20 = math.tanh %19 : bf16
      %21 = arith.addf %20, %cst_2 : bf16
      %22 = arith.mulf %21, %cst_3 : bf16
      %23 = arith.mulf %in, %22 : bf16
      linalg.yield %23 : bf16
    } -> tensor<16x352xbf16>
    %transposed_4 = linalg.transpose ins(%arg2 : tensor<352x128xbf16>) outs(%0 : tensor<128x352xbf16>) permutation = [1, 0] 
    %7 = linalg.matmul ins(%arg0, %transposed_4 : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%2 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%7 : tensor<16x352xf32>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %16 = arith.truncf %in : f32 to bf16
      linalg.yield %16 : bf16
    } -> tensor<16x352xbf16>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %8 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_6: bf16, %out: bf16):
      %16 = arith.mulf %in, %in_6 : bf16
      linalg.yield %16 : bf16
    } -> tensor<16x352xbf16>
    %10 = tensor.empty() : tensor<352x128xbf16>
    %transposed_5 = linalg.transpose ins(%arg3 : tensor<128x352xbf16>) outs(%10 : tensor<352x128xbf16>) permutation = [1, 0] 
    %11 = tensor.empty() : tensor<16x128xf32>
    %12 = linalg.fill ins(%cst : f32) outs(%11 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %13 = linalg.matmul ins(%9, %transposed_5 : tensor<16x352xbf16>, tensor<352x128xbf16>) outs(%12 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %14 = tensor.empty() : tensor<16x128xbf16>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<16x128xf32>) outs(%14 : tensor<16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %16 = arith.truncf %in : f32 to bf16
      linalg.yield %16 : bf16
    } -> tensor<16x128xbf16>
    return %15 : tensor<16x128xbf16>
  }
}
