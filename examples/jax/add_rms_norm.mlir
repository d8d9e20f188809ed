// Written by examples/export_jax.py, from its function add_rms_norm.

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> ()>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> (0, d1)>
module @jit_add_rms_norm attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x256xbf16>, %arg1: tensor<16x256xbf16>, %arg2: tensor<256xbf16>) -> (tensor<16x256xbf16> {jax.result_info = "result[0]"}, tensor<16x256xbf16> {jax.result_info = "result[1]"}) {
    %0 = tensor.empty() : tensor<16x256xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %arg1 : tensor<16x256xbf16>, tensor<16x256xbf16>) outs(%0 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %in_3: bf16, %out: bf16):
      %33 = arith.addf %in, %in_3 : bf16
      linalg.yield %33 : bf16
    } -> tensor<16x256xbf16>
    %2 = tensor.empty() : tensor<16x256xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<16x256xbf16>) outs(%2 : tensor<16x256xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %33 = arith.extf %in : bf16 to f32
      linalg.yield %33 : f32
    } -> tensor<16x256xf32>
    %4 = tensor.empty() : tensor<16x256xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %3 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%4 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %33 = arith.mulf %in, %in_3 : f32
      linalg.yield %33 : f32
    } -> tensor<16x256xf32>
    %cst = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_0 = arith.constant 0.000000e+00 : f32
    %6 = tensor.empty() : tensor<16xf32>
    %7 = linalg.fill ins(%cst_0 : f32) outs(%6 : tensor<16xf32>) -> tensor<16xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%5 : tensor<16x256xf32>) outs(%7 : tensor<16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_3 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_3[] : tensor<f32>
      %extracted_4 = tensor.extract %from_elements[] : tensor<f32>
      %33 = arith.addf %extracted, %extracted_4 : f32
      %from_elements_5 = tensor.from_elements %33 : tensor<f32>
      %extracted_6 = tensor.extract %from_elements_5[] : tensor<f32>
      linalg.yield %extracted_6 : f32
    } -> tensor<16xf32>
    %9 = tensor.empty() : tensor<16x1xf32>
    %10 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%8 : tensor<16xf32>) outs(%9 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %cst_1 = arith.constant dense<2.560000e+02> : tensor<f32>
    %11 = tensor.empty() : tensor<16x1xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<f32>) outs(%11 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %13 = tensor.empty() : tensor<16x1xf32>
    %14 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%10, %12 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%13 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %33 = arith.divf %in, %in_3 : f32
      linalg.yield %33 : f32
    } -> tensor<16x1xf32>
    %cst_2 = arith.constant dense<9.99999997E-7> : tensor<f32>
    %15 = tensor.empty() : tensor<16x1xf32>
    %16 = linalg.generic {indexing_maps = [#map2, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%15 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %17 = tensor.empty() : tensor<16x1xf32>
    %18 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%14, %16 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%17 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %33 = arith.addf %in, %in_3 : f32
      linalg.yield %33 : f32
    } -> tensor<16x1xf32>
    %19 = tensor.empty() : tensor<16x1xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%18 : tensor<16x1xf32>) outs(%19 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %33 = math.rsqrt %in : f32
      linalg.yield %33 : f32
    } -> tensor<16x1xf32>
    %21 = tensor.empty() : tensor<16x256xf32>
    %22 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<16x1xf32>) outs(%21 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x256xf32>
    %23 = tensor.empty() : tensor<16x256xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%3, %22 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%23 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_3: f32, %out: f32):
      %33 = arith.mulf %in, %in_3 : f32
      linalg.yield %33 : f32
    } -> tensor<16x256xf32>
    %25 = tensor.empty() : tensor<16x256xbf16>
    %26 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%24 : tensor<16x256xf32>) outs(%25 : tensor<16x256xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %33 = arith.truncf %in : f32 to bf16
      linalg.yield %33 : bf16
    } -> tensor<16x256xbf16>
    %27 = tensor.empty() : tensor<1x256xbf16>
    %28 = linalg.generic {indexing_maps = [#map4, #map], iterator_types = ["parallel", "parallel"]} ins(%arg2 : tensor<256xbf16>) outs(%27 : tensor<1x256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x256xbf16>
    %29 = tensor.empty() : tensor<16x256xbf16>
    %30 = linalg.generic {indexing_maps = [#map5, #map], iterator_types = ["parallel", "parallel"]} ins(%28 : tensor<1x256xbf16>) outs(%29 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x256xbf16>
    %31 = tensor.empty() : tensor<16x256xbf16>
    %32 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%26, %30 : tensor<16x256xbf16>, tensor<16x256xbf16>) outs(%31 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %in_3: bf16, %out: bf16):
      %33 = arith.mulf %in, %in_3 : bf16
      linalg.yield %33 : bf16
    } -> tensor<16x256xbf16>
    return %32, %1 : tensor<16x256xbf16>, tensor<16x256xbf16>
  }
}
