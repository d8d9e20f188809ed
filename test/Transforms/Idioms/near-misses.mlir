// Each function is fused, is called no idiom, and earns a remark that says why.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISS
// RUN: FileCheck %s --input-file=%t --implicit-check-not=fuse.rms_norm \
// RUN:   --implicit-check-not=fuse.silu --implicit-check-not=fuse.gelu

// CHECK-COUNT-17: fuse.rowwise

!bf16 = tensor<4x48xbf16>
!f32 = tensor<4x48xf32>

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>

// The sum of each row, at each element of that row.
func.func private @sum_f32(%x: !f32) -> !f32 {
  %zero = arith.constant dense<0.0> : tensor<4xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : !f32)
      outs(%zero : tensor<4xf32>) dimensions = [1]
  %empty = tensor.empty() : !f32
  %wide = linalg.broadcast ins(%sum : tensor<4xf32>) outs(%empty : !f32)
      dimensions = [1]
  return %wide : !f32
}

// MISS: not SiLU: the sigmoid multiplies another value
func.func @sigmoid_glu(%x: !f32, %up: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %n = arith.negf %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %s = arith.divf %one, %d : !f32
  %y = arith.mulf %up, %s : !f32
  return %y : !f32
}

// MISS: not SiLU: the sigmoid is of 1.702 times the value
func.func @sigmoid_of_scaled_input(%x: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %alpha = arith.constant dense<1.702> : !f32
  %scaled = arith.mulf %alpha, %x : !f32
  %n = arith.negf %scaled : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %y = arith.divf %x, %d : !f32
  return %y : !f32
}

// MISS: not SiLU: the sigmoid is of -1.000 times the value
func.func @sigmoid_of_negated_input(%x: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %e = math.exp %x : !f32
  %d = arith.addf %one, %e : !f32
  %y = arith.divf %x, %d : !f32
  return %y : !f32
}

// MISS: not SiLU: the sigmoid multiplies another value
func.func @sigmoid_times_rounded_input(%x: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %n = arith.negf %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %narrow = arith.truncf %x : !f32 to !bf16
  %rounded = arith.extf %narrow : !bf16 to !f32
  %y = arith.divf %rounded, %d : !f32
  return %y : !f32
}

// MISS: not GELU: the scale is 0.750000, but must be about 0.707107
func.func @erf_with_another_scale(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.75> : !f32
  %h = arith.mulf %x, %half : !f32
  %0 = arith.mulf %x, %scale : !f32
  %e = math.erf %0 : !f32
  %1 = arith.addf %e, %one : !f32
  %y = arith.mulf %h, %1 : !f32
  return %y : !f32
}

// MISS: not GELU: the cubic coefficient is 0.050000
func.func @tanh_with_another_cubic(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.05> : !f32
  %square = arith.mulf %x, %x : !f32
  %cube = arith.mulf %square, %x : !f32
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %x, %4 : !f32
  return %y : !f32
}

// MISS: not GELU: its curve is not used as in
func.func @curve_times_another_value(%x: !f32, %up: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %square = arith.mulf %x, %x : !f32
  %cube = arith.mulf %square, %x : !f32
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %up, %4 : !f32
  return %y : !f32
}

// MISS: not RMSNorm: the squares are summed and not averaged
func.func @l2_norm(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %mean = call @sum_f32(%square) : (!f32) -> !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: the row's mean is subtracted first
func.func @layer_norm(%input: !f32) -> !f32 {
  %count = arith.constant dense<48.0> : !f32
  %total = call @sum_f32(%input) : (!f32) -> !f32
  %center = arith.divf %total, %count : !f32
  %x = arith.subf %input, %center : !f32
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: what is under the root is not
func.func @layer_norm_in_one_pass(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %total = call @sum_f32(%x) : (!f32) -> !f32
  %center = arith.divf %total, %n : !f32
  %center2 = arith.mulf %center, %center : !f32
  %v = arith.subf %mean, %center2 : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: the sum of squares is divided by 47.00, but rows have 48
func.func @unbiased_mean(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<47.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: epsilon is applied to the root
func.func @epsilon_outside_root(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %root = math.sqrt %mean : !f32
  %guarded = arith.addf %root, %eps : !f32
  %y = arith.divf %x, %guarded : !f32
  return %y : !f32
}

// MISS: not RMSNorm: what is under the root is not
func.func @clamped_mean(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.maximumf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: epsilon varies along the row
func.func @epsilon_per_element(%x: !f32, %eps: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: the root mean square of one value does not divide that value
func.func @scales_another_value(%x: !f32, %up: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.rsqrt %v : !f32
  %y = arith.mulf %up, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: the root mean square of one value does not divide that value
func.func @multiplied_by_root(%x: !f32) -> !f32 {
  %square = arith.mulf %x, %x : !f32
  %n = arith.constant dense<48.0> : !f32
  %sum = call @sum_f32(%square) : (!f32) -> !f32
  %mean = arith.divf %sum, %n : !f32
  %eps = arith.constant dense<1.0e-6> : !f32
  %v = arith.addf %mean, %eps : !f32
  %r = math.sqrt %v : !f32
  %y = arith.mulf %x, %r : !f32
  return %y : !f32
}

// MISS: not RMSNorm: what is under the root is not the sum of squares, divided by the row's length
func.func @divided_by_row_count(%x: tensor<?x?xf32>, %eps: f32) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %integer = arith.index_cast %rows : index to i32
  %n = arith.sitofp %integer : i32 to f32
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %sum = linalg.generic {indexing_maps = [#all, #row],
                         iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<?x?xf32>) outs(%init : tensor<?xf32>) {
  ^bb0(%a: f32, %total: f32):
    %square = arith.mulf %a, %a : f32
    %next = arith.addf %total, %square : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  %result = tensor.empty(%rows, %columns) : tensor<?x?xf32>
  %y = linalg.generic {indexing_maps = [#all, #row, #all],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x, %sum : tensor<?x?xf32>, tensor<?xf32>)
      outs(%result : tensor<?x?xf32>) {
  ^bb0(%a: f32, %total: f32, %unused: f32):
    %mean = arith.divf %total, %n : f32
    %v = arith.addf %mean, %eps : f32
    %r = math.rsqrt %v : f32
    %normalized = arith.mulf %a, %r : f32
    linalg.yield %normalized : f32
  } -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
