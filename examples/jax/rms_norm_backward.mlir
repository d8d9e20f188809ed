// Written by examples/export_jax.py, from its function rms_norm_backward.

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
#map4 = affine_map<(d0, d1) -> (d1)>
#map5 = affine_map<(d0, d1) -> (d1, d0)>
#map6 = affine_map<(d0, d1) -> (0, d1)>
module @jit_rms_norm_backward attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x256xbf16>, %arg1: tensor<256xbf16>, %arg2: tensor<16x256xbf16>) -> (tensor<16x256xbf16> {jax.result_info = "result[0]"}, tensor<256xbf16> {jax.result_info = "result[1]"}) {
    %0 = tensor.empty() : tensor<16x256xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0 : tensor<16x256xbf16>) outs(%0 : tensor<16x256xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %77 = arith.extf %in : bf16 to f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %2 = tensor.empty() : tensor<16x256xf32>
    %3 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %1 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%2 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %cst = arith.constant dense<2.000000e+00> : tensor<f32>
    %4 = tensor.empty() : tensor<16x256xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<f32>) outs(%4 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x256xf32>
    %6 = tensor.empty() : tensor<16x256xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%5, %1 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%6 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_1 = arith.constant 0.000000e+00 : f32
    %8 = tensor.empty() : tensor<16xf32>
    %9 = linalg.fill ins(%cst_1 : f32) outs(%8 : tensor<16xf32>) -> tensor<16xf32>
    %10 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%3 : tensor<16x256xf32>) outs(%9 : tensor<16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_15 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_15[] : tensor<f32>
      %extracted_16 = tensor.extract %from_elements[] : tensor<f32>
      %77 = arith.addf %extracted, %extracted_16 : f32
      %from_elements_17 = tensor.from_elements %77 : tensor<f32>
      %extracted_18 = tensor.extract %from_elements_17[] : tensor<f32>
      linalg.yield %extracted_18 : f32
    } -> tensor<16xf32>
    %11 = tensor.empty() : tensor<16x1xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map], iterator_types = ["parallel", "parallel"]} ins(%10 : tensor<16xf32>) outs(%11 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %cst_2 = arith.constant dense<2.560000e+02> : tensor<f32>
    %13 = tensor.empty() : tensor<16x1xf32>
    %14 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<f32>) outs(%13 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %15 = tensor.empty() : tensor<16x1xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%12, %14 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%15 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.divf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %cst_3 = arith.constant dense<9.99999997E-7> : tensor<f32>
    %17 = tensor.empty() : tensor<16x1xf32>
    %18 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<f32>) outs(%17 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %19 = tensor.empty() : tensor<16x1xf32>
    %20 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%16, %18 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%19 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.addf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %21 = tensor.empty() : tensor<16x1xf32>
    %22 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%20 : tensor<16x1xf32>) outs(%21 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %77 = math.rsqrt %in : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %23 = tensor.empty() : tensor<16x1xf32>
    %24 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%22, %20 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%23 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.divf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %cst_4 = arith.constant dense<-5.000000e-01> : tensor<f32>
    %25 = tensor.empty() : tensor<16x1xf32>
    %26 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_4 : tensor<f32>) outs(%25 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %27 = tensor.empty() : tensor<16x1xf32>
    %28 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%26, %24 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%27 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %29 = tensor.empty() : tensor<16x256xf32>
    %30 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<16x1xf32>) outs(%29 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x256xf32>
    %31 = tensor.empty() : tensor<16x256xf32>
    %32 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %30 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%31 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %33 = tensor.empty() : tensor<16x256xbf16>
    %34 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%32 : tensor<16x256xf32>) outs(%33 : tensor<16x256xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %77 = arith.truncf %in : f32 to bf16
      linalg.yield %77 : bf16
    } -> tensor<16x256xbf16>
    %35 = tensor.empty() : tensor<1x256xbf16>
    %36 = linalg.generic {indexing_maps = [#map4, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<256xbf16>) outs(%35 : tensor<1x256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x256xbf16>
    %37 = tensor.empty() : tensor<16x256xbf16>
    %38 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%34, %arg2 : tensor<16x256xbf16>, tensor<16x256xbf16>) outs(%37 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %in_15: bf16, %out: bf16):
      %77 = arith.mulf %in, %in_15 : bf16
      linalg.yield %77 : bf16
    } -> tensor<16x256xbf16>
    %cst_5 = arith.constant dense<0.000000e+00> : tensor<bf16>
    %cst_6 = arith.constant 0.000000e+00 : bf16
    %39 = tensor.empty() : tensor<256xbf16>
    %40 = linalg.fill ins(%cst_6 : bf16) outs(%39 : tensor<256xbf16>) -> tensor<256xbf16>
    %41 = linalg.generic {indexing_maps = [#map5, #map2], iterator_types = ["parallel", "reduction"]} ins(%38 : tensor<16x256xbf16>) outs(%40 : tensor<256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %from_elements = tensor.from_elements %in : tensor<bf16>
      %from_elements_15 = tensor.from_elements %out : tensor<bf16>
      %extracted = tensor.extract %from_elements_15[] : tensor<bf16>
      %extracted_16 = tensor.extract %from_elements[] : tensor<bf16>
      %77 = arith.addf %extracted, %extracted_16 : bf16
      %from_elements_17 = tensor.from_elements %77 : tensor<bf16>
      %extracted_18 = tensor.extract %from_elements_17[] : tensor<bf16>
      linalg.yield %extracted_18 : bf16
    } -> tensor<256xbf16>
    %expanded = tensor.expand_shape %41 [[0, 1]] output_shape [1, 256] : tensor<256xbf16> into tensor<1x256xbf16>
    %42 = tensor.empty() : tensor<16x256xbf16>
    %43 = linalg.generic {indexing_maps = [#map6, #map], iterator_types = ["parallel", "parallel"]} ins(%36 : tensor<1x256xbf16>) outs(%42 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x256xbf16>
    %44 = tensor.empty() : tensor<16x256xbf16>
    %45 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg2, %43 : tensor<16x256xbf16>, tensor<16x256xbf16>) outs(%44 : tensor<16x256xbf16>) {
    ^bb0(%in: bf16, %in_15: bf16, %out: bf16):
      %77 = arith.mulf %in, %in_15 : bf16
      linalg.yield %77 : bf16
    } -> tensor<16x256xbf16>
    %cst_7 = arith.constant dense<0.000000e+00> : tensor<bf16>
    %cst_8 = arith.constant 0.000000e+00 : bf16
    %46 = tensor.empty() : tensor<256xbf16>
    %47 = linalg.fill ins(%cst_8 : bf16) outs(%46 : tensor<256xbf16>) -> tensor<256xbf16>
    %48 = linalg.generic {indexing_maps = [#map5, #map2], iterator_types = ["parallel", "reduction"]} ins(%expanded : tensor<1x256xbf16>) outs(%47 : tensor<256xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %from_elements = tensor.from_elements %in : tensor<bf16>
      %from_elements_15 = tensor.from_elements %out : tensor<bf16>
      %extracted = tensor.extract %from_elements_15[] : tensor<bf16>
      %extracted_16 = tensor.extract %from_elements[] : tensor<bf16>
      %77 = arith.addf %extracted, %extracted_16 : bf16
      %from_elements_17 = tensor.from_elements %77 : tensor<bf16>
      %extracted_18 = tensor.extract %from_elements_17[] : tensor<bf16>
      linalg.yield %extracted_18 : bf16
    } -> tensor<256xbf16>
    %49 = tensor.empty() : tensor<16x256xf32>
    %50 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%45 : tensor<16x256xbf16>) outs(%49 : tensor<16x256xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %77 = arith.extf %in : bf16 to f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %51 = tensor.empty() : tensor<16x256xf32>
    %52 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %50 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%51 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %cst_9 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_10 = arith.constant 0.000000e+00 : f32
    %53 = tensor.empty() : tensor<16xf32>
    %54 = linalg.fill ins(%cst_10 : f32) outs(%53 : tensor<16xf32>) -> tensor<16xf32>
    %55 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%52 : tensor<16x256xf32>) outs(%54 : tensor<16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_15 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_15[] : tensor<f32>
      %extracted_16 = tensor.extract %from_elements[] : tensor<f32>
      %77 = arith.addf %extracted, %extracted_16 : f32
      %from_elements_17 = tensor.from_elements %77 : tensor<f32>
      %extracted_18 = tensor.extract %from_elements_17[] : tensor<f32>
      linalg.yield %extracted_18 : f32
    } -> tensor<16xf32>
    %expanded_11 = tensor.expand_shape %55 [[0, 1]] output_shape [16, 1] : tensor<16xf32> into tensor<16x1xf32>
    %56 = tensor.empty() : tensor<16x256xf32>
    %57 = linalg.generic {indexing_maps = [#map3, #map], iterator_types = ["parallel", "parallel"]} ins(%22 : tensor<16x1xf32>) outs(%56 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x256xf32>
    %58 = tensor.empty() : tensor<16x256xf32>
    %59 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%50, %57 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%58 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %60 = tensor.empty() : tensor<16x1xf32>
    %61 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%expanded_11, %28 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%60 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %cst_12 = arith.constant dense<2.560000e+02> : tensor<f32>
    %62 = tensor.empty() : tensor<16x1xf32>
    %63 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_12 : tensor<f32>) outs(%62 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x1xf32>
    %64 = tensor.empty() : tensor<16x1xf32>
    %65 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%61, %63 : tensor<16x1xf32>, tensor<16x1xf32>) outs(%64 : tensor<16x1xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.divf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x1xf32>
    %cst_13 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_14 = arith.constant 0.000000e+00 : f32
    %66 = tensor.empty() : tensor<16xf32>
    %67 = linalg.fill ins(%cst_14 : f32) outs(%66 : tensor<16xf32>) -> tensor<16xf32>
    %68 = linalg.generic {indexing_maps = [#map, #map2], iterator_types = ["parallel", "reduction"]} ins(%65 : tensor<16x1xf32>) outs(%67 : tensor<16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %from_elements = tensor.from_elements %in : tensor<f32>
      %from_elements_15 = tensor.from_elements %out : tensor<f32>
      %extracted = tensor.extract %from_elements_15[] : tensor<f32>
      %extracted_16 = tensor.extract %from_elements[] : tensor<f32>
      %77 = arith.addf %extracted, %extracted_16 : f32
      %from_elements_17 = tensor.from_elements %77 : tensor<f32>
      %extracted_18 = tensor.extract %from_elements_17[] : tensor<f32>
      linalg.yield %extracted_18 : f32
    } -> tensor<16xf32>
    %69 = tensor.empty() : tensor<16x256xf32>
    %70 = linalg.generic {indexing_maps = [#map2, #map], iterator_types = ["parallel", "parallel"]} ins(%68 : tensor<16xf32>) outs(%69 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<16x256xf32>
    %71 = tensor.empty() : tensor<16x256xf32>
    %72 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%70, %7 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%71 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.mulf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %73 = tensor.empty() : tensor<16x256xf32>
    %74 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%59, %72 : tensor<16x256xf32>, tensor<16x256xf32>) outs(%73 : tensor<16x256xf32>) {
    ^bb0(%in: f32, %in_15: f32, %out: f32):
      %77 = arith.addf %in, %in_15 : f32
      linalg.yield %77 : f32
    } -> tensor<16x256xf32>
    %75 = tensor.empty() : tensor<16x256xbf16>
    %76 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%74 : tensor<16x256xf32>) outs(%75 : tensor<16x256xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %77 = arith.truncf %in : f32 to bf16
      linalg.yield %77 : bf16
    } -> tensor<16x256xbf16>
    return %76, %48 : tensor<16x256xbf16>, tensor<256xbf16>
  }
}
