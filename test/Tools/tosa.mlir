// RUN: fuse-run %s --device cpu --input 4x64=3 --input 1x64=0.5 --check | FileCheck %s

// CHECK:      kernel 0: rms_norm
// CHECK-NEXT: result 0: 4x64xf32, from 0.5 to 0.5
// CHECK-NEXT: check of result 0: passed
func.func @norm(%x: tensor<4x64xf32>, %w: tensor<1x64xf32>) -> tensor<4x64xf32> {
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %scale = "tosa.const"() {values = dense<0.015625> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %epsilon = "tosa.const"() {values = dense<1.0e-6> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %0 = tosa.mul %x, %x, %shift : (tensor<4x64xf32>, tensor<4x64xf32>, tensor<1xi8>) -> tensor<4x64xf32>
  %1 = tosa.reduce_sum %0 {axis = 1 : i32} : (tensor<4x64xf32>) -> tensor<4x1xf32>
  %2 = tosa.mul %1, %scale, %shift : (tensor<4x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<4x1xf32>
  %3 = tosa.add %2, %epsilon : (tensor<4x1xf32>, tensor<1x1xf32>) -> tensor<4x1xf32>
  %4 = tosa.rsqrt %3 : (tensor<4x1xf32>) -> tensor<4x1xf32>
  %5 = tosa.mul %x, %4, %shift : (tensor<4x64xf32>, tensor<4x1xf32>, tensor<1xi8>) -> tensor<4x64xf32>
  %6 = tosa.mul %5, %w, %shift : (tensor<4x64xf32>, tensor<1x64xf32>, tensor<1xi8>) -> tensor<4x64xf32>
  return %6 : tensor<4x64xf32>
}
