// Written by examples/export_jax.py, from its function gelu_and_mul_backward.

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> ()>
module @jit_gelu_and_mul_backward attributes {mhlo.num_partitions = 1 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<16x704xbf16>, %arg1: tensor<16x352xbf16>) -> (tensor<16x704xbf16> {jax.result_info = "result[0]"}) {
    %extracted_slice = tensor.extract_slice %arg0[0, 0] [16, 352] [1, 1] : tensor<16x704xbf16> to tensor<16x352xbf16>
    %extracted_slice_0 = tensor.extract_slice %arg0[0, 352] [16, 352] [1, 1] : tensor<16x704xbf16> to tensor<16x352xbf16>
    %0 = tensor.empty() : tensor<16x352xbf16>
    %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %extracted_slice : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%0 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %2 = tensor.empty() : tensor<16x352xbf16>
    %3 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%1, %extracted_slice : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%2 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %4 = tensor.empty() : tensor<16x352xbf16>
    %5 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %extracted_slice : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%4 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst = arith.constant dense<3.000000e+00> : tensor<bf16>
    %6 = tensor.empty() : tensor<16x352xbf16>
    %7 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst : tensor<bf16>) outs(%6 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %8 = tensor.empty() : tensor<16x352xbf16>
    %9 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%7, %5 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%8 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_1 = arith.constant dense<4.467770e-02> : tensor<bf16>
    %10 = tensor.empty() : tensor<16x352xbf16>
    %11 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_1 : tensor<bf16>) outs(%10 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %12 = tensor.empty() : tensor<16x352xbf16>
    %13 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%11, %3 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%12 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %14 = tensor.empty() : tensor<16x352xbf16>
    %15 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %13 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%14 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.addf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_2 = arith.constant dense<7.968750e-01> : tensor<bf16>
    %16 = tensor.empty() : tensor<16x352xbf16>
    %17 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_2 : tensor<bf16>) outs(%16 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %18 = tensor.empty() : tensor<16x352xbf16>
    %19 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%17, %15 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%18 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %20 = tensor.empty() : tensor<16x352xbf16>
    %21 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%19 : tensor<16x352xbf16>) outs(%20 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      %70 = math.tanh %in : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_3 = arith.constant dense<1.000000e+00> : tensor<bf16>
    %22 = tensor.empty() : tensor<16x352xbf16>
    %23 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_3 : tensor<bf16>) outs(%22 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %24 = tensor.empty() : tensor<16x352xbf16>
    %25 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%23, %21 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%24 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.subf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_4 = arith.constant dense<1.000000e+00> : tensor<bf16>
    %26 = tensor.empty() : tensor<16x352xbf16>
    %27 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_4 : tensor<bf16>) outs(%26 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %28 = tensor.empty() : tensor<16x352xbf16>
    %29 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%27, %21 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%28 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.addf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_5 = arith.constant dense<5.000000e-01> : tensor<bf16>
    %30 = tensor.empty() : tensor<16x352xbf16>
    %31 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_5 : tensor<bf16>) outs(%30 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %32 = tensor.empty() : tensor<16x352xbf16>
    %33 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%31, %29 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%32 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %34 = tensor.empty() : tensor<16x352xbf16>
    %35 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %33 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%34 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %36 = tensor.empty() : tensor<16x352xbf16>
    %37 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%35, %arg1 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%36 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %38 = tensor.empty() : tensor<16x352xbf16>
    %39 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%arg1, %extracted_slice_0 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%38 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %40 = tensor.empty() : tensor<16x352xbf16>
    %41 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%extracted_slice, %39 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%40 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %42 = tensor.empty() : tensor<16x352xbf16>
    %43 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%39, %33 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%42 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_6 = arith.constant dense<5.000000e-01> : tensor<bf16>
    %44 = tensor.empty() : tensor<16x352xbf16>
    %45 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_6 : tensor<bf16>) outs(%44 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %46 = tensor.empty() : tensor<16x352xbf16>
    %47 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%45, %41 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%46 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %48 = tensor.empty() : tensor<16x352xbf16>
    %49 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%47, %25 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%48 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %50 = tensor.empty() : tensor<16x352xbf16>
    %51 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%49, %21 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%50 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %52 = tensor.empty() : tensor<16x352xbf16>
    %53 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%49, %51 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%52 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.addf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_7 = arith.constant dense<7.968750e-01> : tensor<bf16>
    %54 = tensor.empty() : tensor<16x352xbf16>
    %55 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_7 : tensor<bf16>) outs(%54 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %56 = tensor.empty() : tensor<16x352xbf16>
    %57 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%55, %53 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%56 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %58 = tensor.empty() : tensor<16x352xbf16>
    %59 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%43, %57 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%58 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.addf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %cst_8 = arith.constant dense<4.467770e-02> : tensor<bf16>
    %60 = tensor.empty() : tensor<16x352xbf16>
    %61 = linalg.generic {indexing_maps = [#map1, #map], iterator_types = ["parallel", "parallel"]} ins(%cst_8 : tensor<bf16>) outs(%60 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %out: bf16):
      linalg.yield %in : bf16
    } -> tensor<16x352xbf16>
    %62 = tensor.empty() : tensor<16x352xbf16>
    %63 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%61, %57 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%62 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %64 = tensor.empty() : tensor<16x352xbf16>
    %65 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%63, %9 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%64 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.mulf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %66 = tensor.empty() : tensor<16x352xbf16>
    %67 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]} ins(%59, %65 : tensor<16x352xbf16>, tensor<16x352xbf16>) outs(%66 : tensor<16x352xbf16>) {
    ^bb0(%in: bf16, %in_9: bf16, %out: bf16):
      %70 = arith.addf %in, %in_9 : bf16
      linalg.yield %70 : bf16
    } -> tensor<16x352xbf16>
    %c0 = arith.constant 0 : index
    %68 = tensor.empty() : tensor<16x704xbf16>
    %69 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel", "parallel"]} outs(%68 : tensor<16x704xbf16>) {
    ^bb0(%out: bf16):
      %70 = linalg.index 0 : index
      %71 = linalg.index 1 : index
      %72 = linalg.index 1 : index
      %c1 = arith.constant 1 : index
      %dim = tensor.dim %67, %c1 : tensor<16x352xbf16>
      %73 = arith.addi %c0, %dim : index
      %74 = arith.cmpi ult, %72, %73 : index
      %75 = scf.if %74 -> (bf16) {
        %76 = arith.subi %72, %c0 : index
        %extracted = tensor.extract %67[%70, %76] : tensor<16x352xbf16>
        scf.yield %extracted : bf16
      } else {
        %76 = arith.subi %72, %73 : index
        %extracted = tensor.extract %37[%70, %76] : tensor<16x352xbf16>
        scf.yield %extracted : bf16
      }
      linalg.yield %75 : bf16
    } -> tensor<16x704xbf16>
    return %69 : tensor<16x704xbf16>
  }
}
