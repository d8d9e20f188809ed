// Written by examples/export_jax.py, from its function silu_mul.

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module @jit_silu_mul attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x352xbf16>, %arg1: tensor<16x352xbf16>) -> (tensor<16x352xbf16> {jax.result_info = "result"}) {
    %0 = call @silu(%arg0) : (tensor<16x352xbf16>) -> tensor<16x352xbf16>
    %1 = tensor.empty() : tensor<16x352xbf16>
    %2 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%0, %arg1 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%1 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_0: bf16, %out: bf16):
      %3 = arith.mulf %in, %in_0 : bf16
      linalg.yield %3 : bf16
    } -> tensor<16x352xbf16>
    return %2 : tensor<16x352xbf16>
  }
  func.func private @silu(%arg0: tensor<16x352xbf16>) -> tensor<16x352xbf16> {
    %0 = tensor.empty() : tensor<16x352xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<16x352xbf16>) outs(%0 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %14 = arith.negf %in : bf16
      linalg.yield %14 : bf16
    } -> tensor<16x352xbf16>
    %2 = tensor.empty() : tensor<16x352xbf16>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<16x352xbf16>) outs(%2 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %14 = math.exp %in : bf16
      linalg.yield %14 : bf16
    } -> tensor<16x352xbf16>
    %cst = arith.constant dense<1.000000e+00> : tensor<bf16>
    %4 = tensor.empty() : tensor<16x352xbf16>
    %5 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<bf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %6 = tensor.empty() : tensor<16x352xbf16>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%5, %3 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%6 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_1: bf16, %out: bf16):
      %14 = arith.addf %in, %in_1 : bf16
      linalg.yield %14 : bf16
    } -> tensor<16x352xbf16>
    %cst_0 = arith.constant dense<1.000000e+00> : tensor<bf16>
    %8 = tensor.empty() : tensor<16x352xbf16>
    %9 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_0 : tensor<bf16>) outs(%8 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %10 = tensor.empty() : tensor<16x352xbf16>
    %11 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%9, %7 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%10 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_1: bf16, %out: bf16):
      %14 = arith.divf %in, %in_1 : bf16
      linalg.yield %14 : bf16
    } -> tensor<16x352xbf16>
    %12 = tensor.empty() : tensor<16x352xbf16>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %11 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%12 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_1: bf16, %out: bf16):
      %14 = arith.mulf %in, %in_1 : bf16
      linalg.yield %14 : bf16
    } -> tensor<16x352xbf16>
    return %13 : tensor<16x352xbf16>
  }
}
