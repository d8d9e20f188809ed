// A size that only a later op tells may rest on an assert between the two.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: FileCheck %s --input-file=%t --implicit-check-not=fuse.rowwise
// RUN: FileCheck %s --check-prefix=MISS --input-file=%t.remarks

// CHECK-LABEL: @waits_for_the_assert
//   CHECK-NOT: tensor.cast
//       CHECK: cf.assert
//       CHECK: fuse.rowwise {{.*}} : tensor<100xf32>)
func.func @waits_for_the_assert(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<100xf32>) {
  %y = math.exp %x : tensor<?xf32>
  %c0 = arith.constant 0 : index
  %c100 = arith.constant 100 : index
  %length = tensor.dim %y, %c0 : tensor<?xf32>
  %fits = arith.cmpi eq, %length, %c100 : index
  cf.assert %fits, "wrong length"
  %static = tensor.cast %y : tensor<?xf32> to tensor<100xf32>
  return %y, %static : tensor<?xf32>, tensor<100xf32>
}

func.func private @check_length(tensor<?xf32>)

// CHECK-LABEL: @leaves_what_the_check_itself_reads
//  CHECK-NEXT: %[[Y:.*]] = math.exp %arg0 : tensor<?xf32>
//  CHECK-NEXT: call @check_length(%[[Y]])
// MISS: @leaves_what_the_check_itself_reads {{.*}} its result is used before the assert or call
func.func @leaves_what_the_check_itself_reads(%x: tensor<?xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<?xf32>
  call @check_length(%y) : (tensor<?xf32>) -> ()
  %static = tensor.cast %y : tensor<?xf32> to tensor<8xf32>
  return %static : tensor<8xf32>
}

// CHECK-LABEL: @takes_a_size_from_before_the_check
//       CHECK: fuse.rowwise {{.*}} : tensor<8xf32>)
//       CHECK: call @check_length
func.func @takes_a_size_from_before_the_check(%x: tensor<?xf32>) -> tensor<8xf32> {
  %y = math.exp %x : tensor<?xf32>
  %static = tensor.cast %y : tensor<?xf32> to tensor<8xf32>
  call @check_length(%y) : (tensor<?xf32>) -> ()
  return %static : tensor<8xf32>
}
