// Slices that drop one dimension of size 1 and keep another.

// RUN: fuse-run %s --device cpu --check --function last_column --input 1x5x3x7
// RUN: fuse-run %s --device sim:sm_90 --check --function last_column --input 1x5x3x7
func.func @last_column(%x: tensor<1x?x3x?xf32>) -> (tensor<1x?x3xf32>, tensor<1x?x3xf32>) {
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c1 : tensor<1x?x3x?xf32>
  %column = tensor.extract_slice %x[0, 0, 0, 6] [1, %rows, 3, 1] [1, 1, 1, 1]
      : tensor<1x?x3x?xf32> to tensor<1x?x3xf32>
  %y = math.exp %column : tensor<1x?x3xf32>
  return %column, %y : tensor<1x?x3xf32>, tensor<1x?x3xf32>
}

// RUN: fuse-run %s --device cpu --check --function column_of_a_result
func.func @column_of_a_result(%x: tensor<1x8x4xf32>) -> (tensor<1x8x4xf32>, tensor<1x8xf32>) {
  %y = math.exp %x : tensor<1x8x4xf32>
  %column = tensor.extract_slice %y[0, 0, 2] [1, 8, 1] [1, 1, 1] : tensor<1x8x4xf32> to tensor<1x8xf32>
  return %y, %column : tensor<1x8x4xf32>, tensor<1x8xf32>
}

// RUN: fuse-run %s --device cpu --check --function update_of_a_cache
// RUN: fuse-run %s --device sim:sm_90 --check --function update_of_a_cache
func.func @update_of_a_cache(%cache: tensor<1x4x6x8xf32>, %key: tensor<1x4x8xf32>) -> tensor<1x4x6x8xf32> {
  %y = math.exp %key : tensor<1x4x8xf32>
  %updated = tensor.insert_slice %y into %cache[0, 0, 3, 0] [1, 4, 1, 8] [1, 1, 1, 1]
      : tensor<1x4x8xf32> into tensor<1x4x6x8xf32>
  return %updated : tensor<1x4x6x8xf32>
}

// RUN: fuse-run %s --device cpu --check --function one_element --input 1x9x1x5 --input =2
func.func @one_element(%x: tensor<1x?x1x5xf32>, %step: index) -> (tensor<1x1xf32>, tensor<1x?x1x5xf32>) {
  %element = tensor.extract_slice %x[0, 3, 0, 4] [1, 1, 1, 1] [1, %step, 1, 1]
      : tensor<1x?x1x5xf32> to tensor<1x1xf32>
  %y = tensor.insert_slice %element into %x[0, 5, 0, 0] [1, 1, 1, 1] [1, %step, 1, 1]
      : tensor<1x1xf32> into tensor<1x?x1x5xf32>
  return %element, %y : tensor<1x1xf32>, tensor<1x?x1x5xf32>
}

// RUN: fuse-run %s --device cpu --function parallel_update --input =0 --input =1 | FileCheck %s
// CHECK: result 0: 1x4x6xf32, from 1 to 1
func.func @parallel_update(%into: tensor<1x4x6xf32>, %column: tensor<1x4xf32>) -> tensor<1x4x6xf32> {
  %y = scf.forall (%i) in (6) shared_outs(%out = %into) -> tensor<1x4x6xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %column into %out[0, 0, %i] [1, 4, 1] [1, 1, 1]
          : tensor<1x4xf32> into tensor<1x4x6xf32>
    }
  }
  return %y : tensor<1x4x6xf32>
}
