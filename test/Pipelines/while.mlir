// The launcher's choice of a variant puts a branch inside the loop.
// RUN: fuse-run %s --device cpu --check --function adds_three_times
// RUN: fuse-run %s --device sim:sm_90 --check --function adds_three_times
func.func @adds_three_times(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0:2 = scf.while (%a = %x, %i = %c0) : (tensor<4x8xf32>, index) -> (tensor<4x8xf32>, index) {
    %more = arith.cmpi ult, %i, %c3 : index
    scf.condition(%more) %a, %i : tensor<4x8xf32>, index
  } do {
  ^bb0(%a: tensor<4x8xf32>, %i: index):
    %next = arith.addi %i, %c1 : index
    %init = tensor.empty() : tensor<4x8xf32>
    %sum = linalg.add ins(%a, %x : tensor<4x8xf32>, tensor<4x8xf32>)
        outs(%init : tensor<4x8xf32>) -> tensor<4x8xf32>
    scf.yield %sum, %next : tensor<4x8xf32>, index
  }
  return %0#0 : tensor<4x8xf32>
}

// A kernel that cannot be compiled ends the loop that waits for its result.
// RUN: not timeout 60 fuse-run %s --device cpu --function waits_for_a_failed_kernel --input =0 2>&1 | FileCheck %s
// CHECK: error: {{.*}}unrealized_conversion_cast
func.func @waits_for_a_failed_kernel(%x: tensor<4xi32>) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %limit = arith.constant 1000 : i32
  %0 = scf.while (%a = %x) : (tensor<4xi32>) -> tensor<4xi32> {
    %first = tensor.extract %a[%c0] : tensor<4xi32>
    %more = arith.cmpi slt, %first, %limit : i32
    scf.condition(%more) %a : tensor<4xi32>
  } do {
  ^bb0(%a: tensor<4xi32>):
    %init = tensor.empty() : tensor<4xi32>
    %next = linalg.map ins(%a : tensor<4xi32>) outs(%init : tensor<4xi32>) (%in: i32, %out: i32) {
      %cast = builtin.unrealized_conversion_cast %in : i32 to f32
      %whole = arith.fptosi %cast : f32 to i32
      %sum = arith.addi %whole, %limit : i32
      linalg.yield %sum : i32
    }
    scf.yield %next : tensor<4xi32>
  }
  return %0 : tensor<4xi32>
}
