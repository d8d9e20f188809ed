// The functions of plans.c, which describes what each must do.

#all = affine_map<(r, c) -> (r, c)>
#parts = affine_map<(r, c)[p] -> (r, p, c)>
#line = affine_map<(i) -> (i)>
!matrix = tensor<?x?xf32>
!vector = tensor<?xf32>

func.func private @like(%x: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !matrix
  %columns = tensor.dim %x, %c1 : !matrix
  %empty = tensor.empty(%rows, %columns) : !matrix
  return %empty : !matrix
}

func.func @add_mul(%x: !matrix, %y: !matrix) -> !matrix {
  %init = call @like(%x) : (!matrix) -> !matrix
  %z = fuse.rowwise row_rank = 1 maps = [#all, #all, #all]
      ins(%x, %y : !matrix, !matrix) outs(%init : !matrix) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    %product = arith.mulf %sum, %b : f32
    fuse.yield %product : f32
  } -> !matrix
  return %z : !matrix
}

// Names %c as its destination.
func.func @accumulate(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %d = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  return %d : !matrix
}

func.func @transpose(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %init = tensor.empty() : tensor<4x4xf32>
  %y = linalg.transpose ins(%x : tensor<4x4xf32>) outs(%init : tensor<4x4xf32>)
      permutation = [1, 0]
  return %y : tensor<4x4xf32>
}

// [x, -x], as two parts of one result.
func.func @packed(%x: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !matrix
  %columns = tensor.dim %x, %c1 : !matrix
  %init = tensor.empty(%rows, %columns) : tensor<?x2x?xf32>
  %parts = fuse.rowwise row_rank = 1 maps = [#all, #parts]
      ins(%x : !matrix) outs(%init : tensor<?x2x?xf32>) {
  ^bb0(%a: f32):
    %negated = arith.negf %a : f32
    fuse.yield %a, %negated : f32, f32
  } -> tensor<?x2x?xf32>
  %y = tensor.collapse_shape %parts [[0], [1, 2]] : tensor<?x2x?xf32> into !matrix
  return %y : !matrix
}

// [x, -x] again, by a concatenation.
func.func @joined(%x: !matrix) -> !matrix {
  %init = call @like(%x) : (!matrix) -> !matrix
  %negated = linalg.negf ins(%x : !matrix) outs(%init : !matrix) -> !matrix
  %y = tensor.concat dim(1) %x, %negated : (!matrix, !matrix) -> !matrix
  return %y : !matrix
}

func.func @flatten(%x: !matrix, %y: tensor<?x1xf32>) -> (!vector, !vector) {
  %flat = tensor.collapse_shape %x [[0, 1]] : !matrix into !vector
  %column = tensor.collapse_shape %y [[0, 1]] : tensor<?x1xf32> into !vector
  return %flat, %column : !vector, !vector
}

// x^6, by five products of which each needs only the one before.
func.func @power(%x: !matrix) -> !matrix {
  %zero = arith.constant 0.0 : f32
  %init = call @like(%x) : (!matrix) -> !matrix
  %0 = linalg.fill ins(%zero : f32) outs(%init : !matrix) -> !matrix
  %2 = call @accumulate(%x, %x, %0) : (!matrix, !matrix, !matrix) -> !matrix
  %3 = call @accumulate(%2, %x, %0) : (!matrix, !matrix, !matrix) -> !matrix
  %4 = call @accumulate(%3, %x, %0) : (!matrix, !matrix, !matrix) -> !matrix
  %5 = call @accumulate(%4, %x, %0) : (!matrix, !matrix, !matrix) -> !matrix
  %6 = call @accumulate(%5, %x, %0) : (!matrix, !matrix, !matrix) -> !matrix
  return %6 : !matrix
}

// Gives x[start : start + total / parts], and its first element.
func.func @window(%x: !vector, %start: index, %total: index, %parts: index)
    -> (!vector, f32) {
  %c9 = arith.constant 9 : index
  %few = arith.cmpi slt, %parts, %c9 : index
  cf.assert %few, "too many parts"
  %size = arith.divsi %total, %parts : index
  %window = tensor.extract_slice %x[%start] [%size] [1] : !vector to !vector
  %first = tensor.extract %x[%start] : !vector
  return %window, %first : !vector, f32
}

func.func @gather(%table: !vector, %positions: tensor<3xf32>) -> tensor<3xf32> {
  %init = tensor.empty() : tensor<3xf32>
  %y = linalg.generic {indexing_maps = [#line, #line], iterator_types = ["parallel"]}
      ins(%positions : tensor<3xf32>) outs(%init : tensor<3xf32>) {
  ^bb0(%position: f32, %unused: f32):
    %zero = arith.constant 0.0 : f32
    %valid = arith.cmpf oge, %position, %zero : f32
    cf.assert %valid, "a position is negative"
    %integer = arith.fptosi %position : f32 to i64
    %index = arith.index_cast %integer : i64 to index
    %element = tensor.extract %table[%index] : !vector
    linalg.yield %element : f32
  } -> tensor<3xf32>
  return %y : tensor<3xf32>
}

func.func @elided() -> tensor<3xf32> {
  %weights = arith.constant dense_resource<weights> : tensor<3xf32>
  return %weights : tensor<3xf32>
}

func.func private @no_such_function(f32) -> f32

func.func @external(%x: f32) -> f32 {
  %y = call @no_such_function(%x) : (f32) -> f32
  return %y : f32
}
