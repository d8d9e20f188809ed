// LlamaMLP.
// Written by examples/export_torch.py.

#map = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%arg0: tensor<16x128xbf16>, %arg1: tensor<352x128xbf16>, %arg2: tensor<352x128xbf16>, %arg3: tensor<128x352xbf16>) -> tensor<16x128xbf16> {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 1.000000e+00 : f32
    %0 = tensor.empty() : tensor<128x352xbf16>
    %transposed = linalg.transpose ins(%arg1 : tensor<352x128xbf16>) outs(%0 : tensor<128x352xbf16>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<16x352xf32>
    %2 = linalg.fill ins(%cst : f32) outs(%1 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %3 = linalg.matmul ins(%arg0, %transposed : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%2 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %4 = tensor.empty() : tensor<16x352xbf16>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<16x352xf32>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %19 = arith.truncf %in : f32 to bf16
      linalg.yield %19 : bf16
    } -> tensor<16x352xbf16>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%5 : tensor<16x352xbf16>) outs(%1 : tensor<16x352xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %19 = arith.extf %in : bf16 to f32
      linalg.yield %19 : f32
    } -> tensor<16x352xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%6 : tensor<16x352xf32>) outs(%1 : tensor<16x352xf32>) {
    ^bb0(%in: f32, %out: f32):
      %19 = arith.negf %in : f32
      %20 = math.exp %19 : f32
      %21 = arith.addf %20, %cst_0 : f32
      %22 = arith.divf %cst_0, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<16x352xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %7 : tensor<16x352xf32>, tensor<16x352xf32>) outs(%1 : tensor<16x352xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %19 = arith.mulf %in, %in_3 : f32
      linalg.yield %19 : f32
    } -> tensor<16x352xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<16x352xf32>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %19 = arith.truncf %in : f32 to bf16
      linalg.yield %19 : bf16
    } -> tensor<16x352xbf16>
    %transposed_1 = linalg.transpose ins(%arg2 : tensor<352x128xbf16>) outs(%0 : tensor<128x352xbf16>) permutation = [1, 0] 
    %10 = linalg.matmul ins(%arg0, %transposed_1 : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%2 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<16x352xf32>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %19 = arith.truncf %in : f32 to bf16
      linalg.yield %19 : bf16
    } -> tensor<16x352xbf16>
    %12 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%9, %11 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_3: bf16, %out: bf16):
      %19 = arith.mulf %in, %in_3 : bf16
      linalg.yield %19 : bf16
    } -> tensor<16x352xbf16>
    %13 = tensor.empty() : tensor<352x128xbf16>
    %transposed_2 = linalg.transpose ins(%arg3 : tensor<128x352xbf16>) outs(%13 : tensor<352x128xbf16>) permutation = [1, 0] 
    %14 = tensor.empty() : tensor<16x128xf32>
    %15 = linalg.fill ins(%cst : f32) outs(%14 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %16 = linalg.matmul ins(%12, %transposed_2 : tensor<16x352xbf16>, tensor<352x128xbf16>) outs(%15 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %17 = tensor.empty() : tensor<16x128xbf16>
    %18 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<16x128xf32>) outs(%17 : tensor<16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %19 = arith.truncf %in : f32 to bf16
      linalg.yield %19 : bf16
    } -> tensor<16x128xbf16>
    return %18 : tensor<16x128xbf16>
  }
}
