// Each function returns its arguments, so that their range is printed.

// RUN: fuse-run %s --device cpu --function weights | FileCheck %s --check-prefix=WEIGHTS
// WEIGHTS: result 0: 4x900xf16, from -2.{{.*}} to 2.
// WEIGHTS: result 1: 8x900xf16, from -0.0{{[89].*}} to 0.0{{[89]}}
func.func @weights(%x: tensor<4x900xf16>, %w: tensor<8x900xf16>)
    -> (tensor<4x900xf16>, tensor<8x900xf16>, tensor<4x8xf16>) {
  %init = tensor.empty() : tensor<900x8xf16>
  %t = linalg.transpose ins(%w : tensor<8x900xf16>) outs(%init : tensor<900x8xf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<4x8xf16>
  %y = linalg.matmul ins(%x, %t : tensor<4x900xf16>, tensor<900x8xf16>)
                     outs(%zeros : tensor<4x8xf16>) -> tensor<4x8xf16>
  return %x, %w, %y : tensor<4x900xf16>, tensor<8x900xf16>, tensor<4x8xf16>
}

// RUN: fuse-run %s --device cpu --function indices --input 50 --check | FileCheck %s --check-prefix=INDICES
// INDICES: result 0: 1000xi64, from 0 to 49
func.func @indices(%table: tensor<?xf32>, %ids: tensor<1000xi64>) -> (tensor<1000xi64>, tensor<1000xf32>) {
  %init = tensor.empty() : tensor<1000xf32>
  %y = linalg.map ins(%ids : tensor<1000xi64>) outs(%init : tensor<1000xf32>) (%id: i64, %out: f32) {
    %i = arith.index_cast %id : i64 to index
    %element = tensor.extract %table[%i] : tensor<?xf32>
    linalg.yield %element : f32
  }
  return %ids, %y : tensor<1000xi64>, tensor<1000xf32>
}

// RUN: fuse-run %s --device cpu --function epsilon --input =0 | FileCheck %s --check-prefix=EPSILON
// EPSILON: result 0: 4xf32, from 1000 to 1000
func.func @epsilon(%x: tensor<4xf32>, %epsilon: f32) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %out: f32) {
    %sum = arith.addf %a, %epsilon : f32
    %root = math.rsqrt %sum : f32
    linalg.yield %root : f32
  }
  return %y : tensor<4xf32>
}

// RUN: fuse-run %s --device cpu --function sizes --input 3x10 --check | FileCheck %s --check-prefix=SIZES
// SIZES: result 0: 5x3xf32
func.func @sizes(%packed: tensor<?x?xf32>, %other: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.dim %packed, %c0 : tensor<?x?xf32>
  %width = tensor.dim %packed, %c1 : tensor<?x?xf32>
  %half = arith.divui %width, %c2 : index
  %left = tensor.extract_slice %packed[0, 0] [%rows, %half] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  %y = linalg.transpose ins(%left : tensor<?x?xf32>) outs(%other : tensor<?x?xf32>) permutation = [1, 0]
  return %y : tensor<?x?xf32>
}
