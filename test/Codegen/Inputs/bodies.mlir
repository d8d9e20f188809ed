// One body for each path through the emitter. Sizes are dynamic, so that one
// compilation serves any shape.

#element = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>
!matrix = tensor<?x?xbf16>

// One reduction, a weight of another type, an output before the reduction and
// one for each row.
func.func @add_norm(%x: !matrix, %residual: !matrix, %w: tensor<?xf32>)
    -> (!matrix, !matrix, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : !matrix
  %roots = tensor.empty(%rows) : tensor<?xf32>
  %0:3 = fuse.rowwise row_rank = 1
      maps = [#element, #element, #column, #element, #element, #row]
      ins(%x, %residual, %w : !matrix, !matrix, tensor<?xf32>)
      outs(%x, %residual, %roots : !matrix, !matrix, tensor<?xf32>) {
  ^bb0(%a: bf16, %b: bf16, %g: f32):
    %eps = arith.constant 1.0e-6 : f32
    %s = arith.addf %a, %b : bf16
    %f = arith.extf %s : bf16 to f32
    %n, %root = fuse.rms_norm %f, %eps : f32
    %y = arith.mulf %n, %g : f32
    %t = arith.truncf %y : f32 to bf16
    fuse.yield %t, %s, %root : bf16, bf16, f32
  } -> !matrix, !matrix, tensor<?xf32>
  return %0#0, %0#1, %0#2 : !matrix, !matrix, tensor<?xf32>
}

// Two reductions, one after the other. A masked lane would add exp(0 - max).
func.func @softmax(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) {
  ^bb0(%a: f32):
    %max = fuse.row_reduce maximum %a : f32
    %d = arith.subf %a, %max : f32
    %e = math.exp %d : f32
    %sum = fuse.row_reduce add %e : f32
    %y = arith.divf %e, %sum : f32
    fuse.yield %y : f32
  } -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// A row reduction and a column sum. A masked row would add 1 to the sum.
func.func @backward(%dy: !matrix, %x: !matrix, %w: tensor<?xbf16>,
                    %roots: tensor<?xf32>) -> (!matrix, tensor<?xbf16>) {
  %0:2 = fuse.rowwise row_rank = 1
      maps = [#element, #element, #column, #row, #element, #column]
      ins(%dy, %x, %w, %roots : !matrix, !matrix, tensor<?xbf16>, tensor<?xf32>)
      outs(%x, %w : !matrix, tensor<?xbf16>) {
  ^bb0(%d: bf16, %a: bf16, %g: bf16, %root: f32):
    %one = arith.constant 1.0 : f32
    %df = arith.extf %d : bf16 to f32
    %af = arith.extf %a : bf16 to f32
    %gf = arith.extf %g : bf16 to f32
    %n = arith.mulf %af, %root : f32
    %scaled = arith.mulf %df, %gf : f32
    %p = arith.mulf %scaled, %n : f32
    %dot = fuse.row_reduce add %p : f32
    %q = arith.mulf %n, %dot : f32
    %dx = arith.subf %scaled, %q : f32
    %t = arith.truncf %dx : f32 to bf16
    %term = math.fma %df, %n, %one : f32
    %sum = fuse.column_sum %term : f32
    %dw = arith.truncf %sum : f32 to bf16
    fuse.yield %t, %dw : bf16, bf16
  } -> !matrix, tensor<?xbf16>
  return %0#0, %0#1 : !matrix, tensor<?xbf16>
}

// A column sum alone, whose rows split freely among blocks, and an epilogue.
func.func @bias_gradient(%dy: tensor<?x?xf32>, %old: tensor<?xf32>)
    -> tensor<?xf32> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #column, #column]
      ins(%dy, %old : tensor<?x?xf32>, tensor<?xf32>)
      outs(%old : tensor<?xf32>) {
  ^bb0(%d: f32, %previous: f32):
    %sum = fuse.column_sum %d : f32
    %total = arith.addf %sum, %previous : f32
    fuse.yield %total : f32
  } -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func @gate(%gate: !matrix, %up: !matrix) -> !matrix {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element, #element]
      ins(%gate, %up : !matrix, !matrix) outs(%up : !matrix) {
  ^bb0(%a: bf16, %b: bf16):
    %s = fuse.silu %a : bf16
    %y = arith.mulf %s, %b : bf16
    fuse.yield %y : bf16
  } -> !matrix
  return %0 : !matrix
}

// Interleaved inputs and an interleaved output.
func.func @interleaved(%x: tensor<5x144xf16>) -> tensor<5x72x2xf16> {
  %even = tensor.extract_slice %x[0, 0] [5, 72] [1, 2]
      : tensor<5x144xf16> to tensor<5x72xf16>
  %odd = tensor.extract_slice %x[0, 1] [5, 72] [1, 2]
      : tensor<5x144xf16> to tensor<5x72xf16>
  %init = tensor.empty() : tensor<5x72x2xf16>
  %0 = fuse.rowwise row_rank = 1
      maps = [#element, #element, affine_map<(r, c)[part] -> (r, c, part)>]
      ins(%even, %odd : tensor<5x72xf16>, tensor<5x72xf16>)
      outs(%init : tensor<5x72x2xf16>) {
  ^bb0(%a: f16, %b: f16):
    %product = arith.mulf %a, %b : f16
    %difference = arith.subf %a, %b : f16
    fuse.yield %product, %difference : f16, f16
  } -> tensor<5x72x2xf16>
  return %0 : tensor<5x72x2xf16>
}

// Two loops inside the row and two outside, with operands that each skip some.
func.func @four_loops(%x: tensor<3x5x6x16xf32>, %byHead: tensor<6xf32>,
                      %byBatch: tensor<3x16xf32>)
    -> (tensor<5x3x6x16xf32>, tensor<16x6xf32>) {
  %y = tensor.empty() : tensor<5x3x6x16xf32>
  %sums = tensor.empty() : tensor<16x6xf32>
  %0:2 = fuse.rowwise row_rank = 2
      maps = [affine_map<(b, t, h, d) -> (b, t, h, d)>,
              affine_map<(b, t, h, d) -> (h)>,
              affine_map<(b, t, h, d) -> (b, d)>,
              affine_map<(b, t, h, d) -> (t, b, h, d)>,
              affine_map<(b, t, h, d) -> (d, h)>]
      ins(%x, %byHead, %byBatch
          : tensor<3x5x6x16xf32>, tensor<6xf32>, tensor<3x16xf32>)
      outs(%y, %sums : tensor<5x3x6x16xf32>, tensor<16x6xf32>) {
  ^bb0(%a: f32, %h: f32, %b: f32):
    %v = math.fma %a, %h, %b : f32
    %low = fuse.row_reduce minnum %v : f32
    %o = arith.subf %v, %low : f32
    %sum = fuse.column_sum %o : f32
    fuse.yield %o, %sum : f32, f32
  } -> tensor<5x3x6x16xf32>, tensor<16x6xf32>
  return %0#0, %0#1 : tensor<5x3x6x16xf32>, tensor<16x6xf32>
}
