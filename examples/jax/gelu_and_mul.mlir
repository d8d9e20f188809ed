// Written by examples/export_jax.py, from its function gelu_and_mul.

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module @jit_gelu_and_mul attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x704xbf16>) -> (tensor<16x352xbf16> {jax.result_info = "result"}) {
    %extracted_slice = tensor.extract_slice %arg0[0, 0] [16, 352] [1, 1] : tensor<16x704xbf16> to tensor<16x352xbf16>
    %extracted_slice_0 = tensor.extract_slice %arg0[0, 352] [16, 352] [1, 1] : tensor<16x704xbf16> to tensor<16x352xbf16>
    %0 = tensor.empty() : tensor<16x352xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %extracted_slice : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%0 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %2 = tensor.empty() : tensor<16x352xbf16>
    %3 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %extracted_slice : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%2 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %cst = arith.constant dense<4.467770e-02> : tensor<bf16>
    %4 = tensor.empty() : tensor<16x352xbf16>
    %5 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<bf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %6 = tensor.empty() : tensor<16x352xbf16>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%5, %3 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%6 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %8 = tensor.empty() : tensor<16x352xbf16>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %7 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%8 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.addf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %cst_1 = arith.constant dense<7.968750e-01> : tensor<bf16>
    %10 = tensor.empty() : tensor<16x352xbf16>
    %11 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<bf16>) outs(%10 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %12 = tensor.empty() : tensor<16x352xbf16>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%11, %9 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%12 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %14 = tensor.empty() : tensor<16x352xbf16>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%13 : tensor<16x352xbf16>) outs(%14 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %28 = math.tanh %in : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %cst_2 = arith.constant dense<1.000000e+00> : tensor<bf16>
    %16 = tensor.empty() : tensor<16x352xbf16>
    %17 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<bf16>) outs(%16 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %18 = tensor.empty() : tensor<16x352xbf16>
    %19 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%17, %15 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%18 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.addf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %cst_3 = arith.constant dense<5.000000e-01> : tensor<bf16>
    %20 = tensor.empty() : tensor<16x352xbf16>
    %21 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<bf16>) outs(%20 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %22 = tensor.empty() : tensor<16x352xbf16>
    %23 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%21, %19 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%22 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %24 = tensor.empty() : tensor<16x352xbf16>
    %25 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %23 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%24 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    %26 = tensor.empty() : tensor<16x352xbf16>
    %27 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%25, %extracted_slice_0 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%26 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_4: bf16, %out: bf16):
      %28 = arith.mulf %in, %in_4 : bf16
      linalg.yield %28 : bf16
    } -> tensor<16x352xbf16>
    return %27 : tensor<16x352xbf16>
  }
}
