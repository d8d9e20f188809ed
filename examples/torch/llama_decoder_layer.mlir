// LlamaDecoderLayer of (x, cos, sin, mask, weights).
// Written by examples/export_torch.py.

#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, 0, d2, d3)>
#map6 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map7 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map9 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @main(%arg0: tensor<1x16x128xbf16>, %arg1: tensor<1x16x32xbf16>, %arg2: tensor<1x16x32xbf16>, %arg3: tensor<1x1x16x16xbf16>, %arg4: tensor<128x128xbf16>, %arg5: tensor<64x128xbf16>, %arg6: tensor<64x128xbf16>, %arg7: tensor<128x128xbf16>, %arg8: tensor<352x128xbf16>, %arg9: tensor<352x128xbf16>, %arg10: tensor<128x352xbf16>, %arg11: tensor<128xbf16>, %arg12: tensor<128xbf16>) -> tensor<1x16x128xbf16> {
    %c2_i64 = arith.constant 2 : i64
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant 0.17677669529663689 : f64
    %cst_3 = arith.constant 9.9999999999999995E-7 : f64
    %cst_4 = arith.constant 1.280000e+02 : f32
    %0 = tensor.empty() : tensor<1x16x128xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0 : tensor<1x16x128xbf16>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %101 = arith.extf %in : bf16 to f32
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %2 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<1x16x128xf32>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %3 = tensor.empty() : tensor<1x16x1xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<1x16x1xf32>) -> tensor<1x16x1xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%2 : tensor<1x16x128xf32>) outs(%4 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.addf %in, %out : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %6 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%5 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.divf %in, %cst_4 : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%6 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.truncf %cst_3 : f64 to f32
      %102 = arith.addf %in, %101 : f32
      linalg.yield %102 : f32
    } -> tensor<1x16x1xf32>
    %8 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%7 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = math.rsqrt %in : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %9 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1, %8 : tensor<1x16x128xf32>, tensor<1x16x1xf32>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: f32, %in_39: f32, %out: f32):
      %101 = arith.mulf %in, %in_39 : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %10 = tensor.empty() : tensor<1x16x128xbf16>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<1x16x128xf32>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    %12 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg11, %11 : tensor<128xbf16>, tensor<1x16x128xbf16>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    %13 = tensor.empty() : tensor<128x128xbf16>
    %transposed = linalg.transpose ins(%arg4 : tensor<128x128xbf16>) outs(%13 : tensor<128x128xbf16>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %12 [[0, 1], [2]] : tensor<1x16x128xbf16> into tensor<16x128xbf16>
    %14 = tensor.empty() : tensor<16x128xf32>
    %15 = linalg.fill ins(%cst : f32) outs(%14 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %16 = linalg.matmul ins(%collapsed, %transposed : tensor<16x128xbf16>, tensor<128x128xbf16>) outs(%15 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %17 = tensor.empty() : tensor<16x128xbf16>
    %18 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%16 : tensor<16x128xf32>) outs(%17 : tensor<16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x128xbf16>
    %expanded = tensor.expand_shape %18 [[0, 1], [2, 3]] output_shape [1, 16, 4, 32] : tensor<16x128xbf16> into tensor<1x16x4x32xbf16>
    %19 = tensor.empty() : tensor<1x4x16x32xbf16>
    %transposed_5 = linalg.transpose ins(%expanded : tensor<1x16x4x32xbf16>) outs(%19 : tensor<1x4x16x32xbf16>) permutation = [0, 2, 1, 3] 
    %20 = tensor.empty() : tensor<128x64xbf16>
    %transposed_6 = linalg.transpose ins(%arg5 : tensor<64x128xbf16>) outs(%20 : tensor<128x64xbf16>) permutation = [1, 0] 
    %21 = tensor.empty() : tensor<16x64xf32>
    %22 = linalg.fill ins(%cst : f32) outs(%21 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %23 = linalg.matmul ins(%collapsed, %transposed_6 : tensor<16x128xbf16>, tensor<128x64xbf16>) outs(%22 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %24 = tensor.empty() : tensor<16x64xbf16>
    %25 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%23 : tensor<16x64xf32>) outs(%24 : tensor<16x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x64xbf16>
    %expanded_7 = tensor.expand_shape %25 [[0, 1], [2, 3]] output_shape [1, 16, 2, 32] : tensor<16x64xbf16> into tensor<1x16x2x32xbf16>
    %26 = tensor.empty() : tensor<1x2x16x32xbf16>
    %transposed_8 = linalg.transpose ins(%expanded_7 : tensor<1x16x2x32xbf16>) outs(%26 : tensor<1x2x16x32xbf16>) permutation = [0, 2, 1, 3] 
    %transposed_9 = linalg.transpose ins(%arg6 : tensor<64x128xbf16>) outs(%20 : tensor<128x64xbf16>) permutation = [1, 0] 
    %27 = linalg.matmul ins(%collapsed, %transposed_9 : tensor<16x128xbf16>, tensor<128x64xbf16>) outs(%22 : tensor<16x64xf32>) -> tensor<16x64xf32>
    %28 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%27 : tensor<16x64xf32>) outs(%24 : tensor<16x64xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x64xbf16>
    %expanded_10 = tensor.expand_shape %28 [[0, 1], [2, 3]] output_shape [1, 16, 2, 32] : tensor<16x64xbf16> into tensor<1x16x2x32xbf16>
    %transposed_11 = linalg.transpose ins(%expanded_10 : tensor<1x16x2x32xbf16>) outs(%26 : tensor<1x2x16x32xbf16>) permutation = [0, 2, 1, 3] 
    %expanded_12 = tensor.expand_shape %arg1 [[0], [1, 2], [3]] output_shape [1, 1, 16, 32] : tensor<1x16x32xbf16> into tensor<1x1x16x32xbf16>
    %expanded_13 = tensor.expand_shape %arg2 [[0], [1, 2], [3]] output_shape [1, 1, 16, 32] : tensor<1x16x32xbf16> into tensor<1x1x16x32xbf16>
    %29 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_5, %expanded_12 : tensor<1x4x16x32xbf16>, tensor<1x1x16x32xbf16>) outs(%19 : tensor<1x4x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x32xbf16>
    %extracted_slice = tensor.extract_slice %transposed_5[0, 0, 0, 0] [1, 4, 16, 16] [1, 1, 1, 1] : tensor<1x4x16x32xbf16> to tensor<1x4x16x16xbf16>
    %extracted_slice_14 = tensor.extract_slice %transposed_5[0, 0, 0, 16] [1, 4, 16, 16] [1, 1, 1, 1] : tensor<1x4x16x32xbf16> to tensor<1x4x16x16xbf16>
    %30 = tensor.empty() : tensor<1x4x16x16xbf16>
    %31 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_14 : tensor<1x4x16x16xbf16>) outs(%30 : tensor<1x4x16x16xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %101 = arith.negf %in : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x16xbf16>
    %concat = tensor.concat dim(3) %31, %extracted_slice : (tensor<1x4x16x16xbf16>, tensor<1x4x16x16xbf16>) -> tensor<1x4x16x32xbf16>
    %32 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat, %expanded_13 : tensor<1x4x16x32xbf16>, tensor<1x1x16x32xbf16>) outs(%19 : tensor<1x4x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x32xbf16>
    %33 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%29, %32 : tensor<1x4x16x32xbf16>, tensor<1x4x16x32xbf16>) outs(%19 : tensor<1x4x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.addf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x32xbf16>
    %34 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_8, %expanded_12 : tensor<1x2x16x32xbf16>, tensor<1x1x16x32xbf16>) outs(%26 : tensor<1x2x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x2x16x32xbf16>
    %extracted_slice_15 = tensor.extract_slice %transposed_8[0, 0, 0, 0] [1, 2, 16, 16] [1, 1, 1, 1] : tensor<1x2x16x32xbf16> to tensor<1x2x16x16xbf16>
    %extracted_slice_16 = tensor.extract_slice %transposed_8[0, 0, 0, 16] [1, 2, 16, 16] [1, 1, 1, 1] : tensor<1x2x16x32xbf16> to tensor<1x2x16x16xbf16>
    %35 = tensor.empty() : tensor<1x2x16x16xbf16>
    %36 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_16 : tensor<1x2x16x16xbf16>) outs(%35 : tensor<1x2x16x16xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %101 = arith.negf %in : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x2x16x16xbf16>
    %concat_17 = tensor.concat dim(3) %36, %extracted_slice_15 : (tensor<1x2x16x16xbf16>, tensor<1x2x16x16xbf16>) -> tensor<1x2x16x32xbf16>
    %37 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_17, %expanded_13 : tensor<1x2x16x32xbf16>, tensor<1x1x16x32xbf16>) outs(%26 : tensor<1x2x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x2x16x32xbf16>
    %38 = linalg.generic {indexing_maps = [#map4, #map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%34, %37 : tensor<1x2x16x32xbf16>, tensor<1x2x16x32xbf16>) outs(%26 : tensor<1x2x16x32xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.addf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x2x16x32xbf16>
    %39 = tensor.empty() : tensor<1x2x2x16x32xbf16>
    %40 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%38 : tensor<1x2x16x32xbf16>) outs(%39 : tensor<1x2x2x16x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x2x2x16x32xbf16>
    %collapsed_18 = tensor.collapse_shape %40 [[0], [1, 2], [3], [4]] : tensor<1x2x2x16x32xbf16> into tensor<1x4x16x32xbf16>
    %41 = linalg.generic {indexing_maps = [#map6, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%transposed_11 : tensor<1x2x16x32xbf16>) outs(%39 : tensor<1x2x2x16x32xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<1x2x2x16x32xbf16>
    %42 = tensor.empty() : tensor<1x4x32x16xbf16>
    %transposed_19 = linalg.transpose ins(%collapsed_18 : tensor<1x4x16x32xbf16>) outs(%42 : tensor<1x4x32x16xbf16>) permutation = [0, 1, 3, 2] 
    %collapsed_20 = tensor.collapse_shape %33 [[0, 1], [2], [3]] : tensor<1x4x16x32xbf16> into tensor<4x16x32xbf16>
    %collapsed_21 = tensor.collapse_shape %transposed_19 [[0, 1], [2], [3]] : tensor<1x4x32x16xbf16> into tensor<4x32x16xbf16>
    %43 = tensor.empty() : tensor<4x16x16xf32>
    %44 = linalg.fill ins(%cst : f32) outs(%43 : tensor<4x16x16xf32>) -> tensor<4x16x16xf32>
    %45 = linalg.batch_matmul ins(%collapsed_20, %collapsed_21 : tensor<4x16x32xbf16>, tensor<4x32x16xbf16>) outs(%44 : tensor<4x16x16xf32>) -> tensor<4x16x16xf32>
    %46 = tensor.empty() : tensor<4x16x16xbf16>
    %47 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%45 : tensor<4x16x16xf32>) outs(%46 : tensor<4x16x16xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<4x16x16xbf16>
    %expanded_22 = tensor.expand_shape %47 [[0, 1], [2], [3]] output_shape [1, 4, 16, 16] : tensor<4x16x16xbf16> into tensor<1x4x16x16xbf16>
    %48 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_22 : tensor<1x4x16x16xbf16>) outs(%30 : tensor<1x4x16x16xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %101 = arith.truncf %cst_2 : f64 to bf16
      %102 = arith.mulf %in, %101 : bf16
      linalg.yield %102 : bf16
    } -> tensor<1x4x16x16xbf16>
    %49 = linalg.generic {indexing_maps = [#map4, #map5, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%48, %arg3 : tensor<1x4x16x16xbf16>, tensor<1x1x16x16xbf16>) outs(%30 : tensor<1x4x16x16xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.addf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x16xbf16>
    %50 = tensor.empty() : tensor<1x4x16x16xf32>
    %51 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%49 : tensor<1x4x16x16xbf16>) outs(%50 : tensor<1x4x16x16xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %101 = arith.extf %in : bf16 to f32
      linalg.yield %101 : f32
    } -> tensor<1x4x16x16xf32>
    %52 = tensor.empty() : tensor<1x4x16xi64>
    %53 = linalg.fill ins(%c0_i64 : i64) outs(%52 : tensor<1x4x16xi64>) -> tensor<1x4x16xi64>
    %54 = tensor.empty() : tensor<1x4x16xf32>
    %55 = linalg.fill ins(%cst_0 : f32) outs(%54 : tensor<1x4x16xf32>) -> tensor<1x4x16xf32>
    %56:2 = linalg.generic {indexing_maps = [#map4, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%51 : tensor<1x4x16x16xf32>) outs(%55, %53 : tensor<1x4x16xf32>, tensor<1x4x16xi64>) {
    ^bb0(%in: f32, %out: f32, %out_39: i64):
      %101 = linalg.index 3 : index
      %102 = arith.index_cast %101 : index to i64
      %103 = arith.maximumf %in, %out : f32
      %104 = arith.cmpf ogt, %in, %out : f32
      %105 = arith.select %104, %102, %out_39 : i64
      linalg.yield %103, %105 : f32, i64
    } -> (tensor<1x4x16xf32>, tensor<1x4x16xi64>)
    %expanded_23 = tensor.expand_shape %56#0 [[0], [1], [2, 3]] output_shape [1, 4, 16, 1] : tensor<1x4x16xf32> into tensor<1x4x16x1xf32>
    %57 = linalg.generic {indexing_maps = [#map4, #map9, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%51, %expanded_23 : tensor<1x4x16x16xf32>, tensor<1x4x16x1xf32>) outs(%50 : tensor<1x4x16x16xf32>) {
    ^bb0(%in: f32, %in_39: f32, %out: f32):
      %101 = arith.subf %in, %in_39 : f32
      linalg.yield %101 : f32
    } -> tensor<1x4x16x16xf32>
    %58 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%57 : tensor<1x4x16x16xf32>) outs(%50 : tensor<1x4x16x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = math.exp %in : f32
      linalg.yield %101 : f32
    } -> tensor<1x4x16x16xf32>
    %59 = tensor.empty() : tensor<1x4x16x1xf32>
    %60 = linalg.fill ins(%cst : f32) outs(%59 : tensor<1x4x16x1xf32>) -> tensor<1x4x16x1xf32>
    %61 = linalg.generic {indexing_maps = [#map4, #map9], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%58 : tensor<1x4x16x16xf32>) outs(%60 : tensor<1x4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.addf %in, %out : f32
      linalg.yield %101 : f32
    } -> tensor<1x4x16x1xf32>
    %62 = linalg.generic {indexing_maps = [#map4, #map9, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%58, %61 : tensor<1x4x16x16xf32>, tensor<1x4x16x1xf32>) outs(%50 : tensor<1x4x16x16xf32>) {
    ^bb0(%in: f32, %in_39: f32, %out: f32):
      %101 = arith.divf %in, %in_39 : f32
      linalg.yield %101 : f32
    } -> tensor<1x4x16x16xf32>
    %63 = linalg.generic {indexing_maps = [#map4, #map4], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%62 : tensor<1x4x16x16xf32>) outs(%30 : tensor<1x4x16x16xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<1x4x16x16xbf16>
    %collapsed_24 = tensor.collapse_shape %63 [[0, 1], [2], [3]] : tensor<1x4x16x16xbf16> into tensor<4x16x16xbf16>
    %collapsed_25 = tensor.collapse_shape %41 [[0, 1, 2], [3], [4]] : tensor<1x2x2x16x32xbf16> into tensor<4x16x32xbf16>
    %64 = tensor.empty() : tensor<4x16x32xf32>
    %65 = linalg.fill ins(%cst : f32) outs(%64 : tensor<4x16x32xf32>) -> tensor<4x16x32xf32>
    %66 = linalg.batch_matmul ins(%collapsed_24, %collapsed_25 : tensor<4x16x16xbf16>, tensor<4x16x32xbf16>) outs(%65 : tensor<4x16x32xf32>) -> tensor<4x16x32xf32>
    %67 = tensor.empty() : tensor<4x16x32xbf16>
    %68 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%66 : tensor<4x16x32xf32>) outs(%67 : tensor<4x16x32xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<4x16x32xbf16>
    %expanded_26 = tensor.expand_shape %68 [[0, 1], [2], [3]] output_shape [1, 4, 16, 32] : tensor<4x16x32xbf16> into tensor<1x4x16x32xbf16>
    %69 = tensor.empty() : tensor<1x16x4x32xbf16>
    %transposed_27 = linalg.transpose ins(%expanded_26 : tensor<1x4x16x32xbf16>) outs(%69 : tensor<1x16x4x32xbf16>) permutation = [0, 2, 1, 3] 
    %transposed_28 = linalg.transpose ins(%arg7 : tensor<128x128xbf16>) outs(%13 : tensor<128x128xbf16>) permutation = [1, 0] 
    %collapsed_29 = tensor.collapse_shape %transposed_27 [[0, 1], [2, 3]] : tensor<1x16x4x32xbf16> into tensor<16x128xbf16>
    %70 = linalg.matmul ins(%collapsed_29, %transposed_28 : tensor<16x128xbf16>, tensor<128x128xbf16>) outs(%15 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %71 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%70 : tensor<16x128xf32>) outs(%17 : tensor<16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x128xbf16>
    %expanded_30 = tensor.expand_shape %71 [[0, 1], [2]] output_shape [1, 16, 128] : tensor<16x128xbf16> into tensor<1x16x128xbf16>
    %72 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg0, %expanded_30 : tensor<1x16x128xbf16>, tensor<1x16x128xbf16>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.addf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    %73 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%72 : tensor<1x16x128xbf16>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %101 = arith.extf %in : bf16 to f32
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %74 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73 : tensor<1x16x128xf32>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %75 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "reduction"]} ins(%74 : tensor<1x16x128xf32>) outs(%4 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.addf %in, %out : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %76 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%75 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.divf %in, %cst_4 : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %77 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.truncf %cst_3 : f64 to f32
      %102 = arith.addf %in, %101 : f32
      linalg.yield %102 : f32
    } -> tensor<1x16x1xf32>
    %78 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%77 : tensor<1x16x1xf32>) outs(%3 : tensor<1x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = math.rsqrt %in : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x1xf32>
    %79 = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73, %78 : tensor<1x16x128xf32>, tensor<1x16x1xf32>) outs(%0 : tensor<1x16x128xf32>) {
    ^bb0(%in: f32, %in_39: f32, %out: f32):
      %101 = arith.mulf %in, %in_39 : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x128xf32>
    %80 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%79 : tensor<1x16x128xf32>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    %81 = linalg.generic {indexing_maps = [#map2, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%arg12, %80 : tensor<128xbf16>, tensor<1x16x128xbf16>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    %82 = tensor.empty() : tensor<128x352xbf16>
    %transposed_31 = linalg.transpose ins(%arg8 : tensor<352x128xbf16>) outs(%82 : tensor<128x352xbf16>) permutation = [1, 0] 
    %collapsed_32 = tensor.collapse_shape %81 [[0, 1], [2]] : tensor<1x16x128xbf16> into tensor<16x128xbf16>
    %83 = tensor.empty() : tensor<16x352xf32>
    %84 = linalg.fill ins(%cst : f32) outs(%83 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %85 = linalg.matmul ins(%collapsed_32, %transposed_31 : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%84 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %86 = tensor.empty() : tensor<16x352xbf16>
    %87 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%85 : tensor<16x352xf32>) outs(%86 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x352xbf16>
    %expanded_33 = tensor.expand_shape %87 [[0, 1], [2]] output_shape [1, 16, 352] : tensor<16x352xbf16> into tensor<1x16x352xbf16>
    %88 = tensor.empty() : tensor<1x16x352xf32>
    %89 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_33 : tensor<1x16x352xbf16>) outs(%88 : tensor<1x16x352xf32>) {
    ^bb0(%in: bf16, %out: f32):
      %101 = arith.extf %in : bf16 to f32
      linalg.yield %101 : f32
    } -> tensor<1x16x352xf32>
    %90 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%89 : tensor<1x16x352xf32>) outs(%88 : tensor<1x16x352xf32>) {
    ^bb0(%in: f32, %out: f32):
      %101 = arith.negf %in : f32
      %102 = math.exp %101 : f32
      %103 = arith.addf %102, %cst_1 : f32
      %104 = arith.divf %cst_1, %103 : f32
      linalg.yield %104 : f32
    } -> tensor<1x16x352xf32>
    %91 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%89, %90 : tensor<1x16x352xf32>, tensor<1x16x352xf32>) outs(%88 : tensor<1x16x352xf32>) {
    ^bb0(%in: f32, %in_39: f32, %out: f32):
      %101 = arith.mulf %in, %in_39 : f32
      linalg.yield %101 : f32
    } -> tensor<1x16x352xf32>
    %92 = tensor.empty() : tensor<1x16x352xbf16>
    %93 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%91 : tensor<1x16x352xf32>) outs(%92 : tensor<1x16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x352xbf16>
    %transposed_34 = linalg.transpose ins(%arg9 : tensor<352x128xbf16>) outs(%82 : tensor<128x352xbf16>) permutation = [1, 0] 
    %94 = linalg.matmul ins(%collapsed_32, %transposed_34 : tensor<16x128xbf16>, tensor<128x352xbf16>) outs(%84 : tensor<16x352xf32>) -> tensor<16x352xf32>
    %95 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%94 : tensor<16x352xf32>) outs(%86 : tensor<16x352xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x352xbf16>
    %expanded_35 = tensor.expand_shape %95 [[0, 1], [2]] output_shape [1, 16, 352] : tensor<16x352xbf16> into tensor<1x16x352xbf16>
    %96 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%93, %expanded_35 : tensor<1x16x352xbf16>, tensor<1x16x352xbf16>) outs(%92 : tensor<1x16x352xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.mulf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x352xbf16>
    %97 = tensor.empty() : tensor<352x128xbf16>
    %transposed_36 = linalg.transpose ins(%arg10 : tensor<128x352xbf16>) outs(%97 : tensor<352x128xbf16>) permutation = [1, 0] 
    %collapsed_37 = tensor.collapse_shape %96 [[0, 1], [2]] : tensor<1x16x352xbf16> into tensor<16x352xbf16>
    %98 = linalg.matmul ins(%collapsed_37, %transposed_36 : tensor<16x352xbf16>, tensor<352x128xbf16>) outs(%15 : tensor<16x128xf32>) -> tensor<16x128xf32>
    %99 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%98 : tensor<16x128xf32>) outs(%17 : tensor<16x128xbf16>) {
    ^bb0(%in: f32, %out: bf16):
      %101 = arith.truncf %in : f32 to bf16
      linalg.yield %101 : bf16
    } -> tensor<16x128xbf16>
    %expanded_38 = tensor.expand_shape %99 [[0, 1], [2]] output_shape [1, 16, 128] : tensor<16x128xbf16> into tensor<1x16x128xbf16>
    %100 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel", "parallel"]} ins(%72, %expanded_38 : tensor<1x16x128xbf16>, tensor<1x16x128xbf16>) outs(%10 : tensor<1x16x128xbf16>) {
    ^bb0(%in: bf16, %in_39: bf16, %out: bf16):
      %101 = arith.addf %in, %in_39 : bf16
      linalg.yield %101 : bf16
    } -> tensor<1x16x128xbf16>
    return %100 : tensor<1x16x128xbf16>
  }
}
