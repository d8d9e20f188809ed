// RUN: fuse-opt %s --split-input-file --verify-diagnostics --fuse-to-gpu=target=sm_90 | FileCheck %s

// The row is read once, in 16-byte accesses, and one barrier joins its subgroups.
// CHECK-LABEL: func @reads_the_row_once
// CHECK: gpu.func
// CHECK-COUNT-2: llvm.load {{.*}} {alignment = 16 : i64} : !llvm.ptr<1> -> vector<4xi32>
// CHECK-NOT: llvm.load
// CHECK-COUNT-5: gpu.shuffle xor
// CHECK: barrier
// CHECK-NOT: {{llvm.load|barrier}}
// CHECK-COUNT-2: llvm.store {{.*}} {alignment = 16 : i64} : vector<4xi32>
// CHECK-NEXT: gpu.return
#element = affine_map<(r, c) -> (r, c)>
func.func @reads_the_row_once(%x: tensor<4096x4096xbf16>) -> tensor<4096x4096xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<4096x4096xbf16>) outs(%x : tensor<4096x4096xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<4096x4096xbf16>
  return %0 : tensor<4096x4096xbf16>
}

// -----

// CHECK-LABEL: func @first_of_twins
// CHECK: gpu.launch_func @[[KERNEL:[a-z_0-9]+]]::
// CHECK-LABEL: func @second_of_twins
// CHECK: gpu.launch_func @[[KERNEL]]::
#element = affine_map<(r, c) -> (r, c)>
func.func @first_of_twins(%x: tensor<8x64xbf16>) -> tensor<8x64xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<8x64xbf16>) outs(%x : tensor<8x64xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<8x64xbf16>
  return %0 : tensor<8x64xbf16>
}

func.func @second_of_twins(%x: tensor<8x64xbf16>) -> tensor<8x64xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<8x64xbf16>) outs(%x : tensor<8x64xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<8x64xbf16>
  return %0 : tensor<8x64xbf16>
}

// -----

#element = affine_map<(r, c) -> (r, c)>
func.func @refuses_packed_integers(%x: memref<8x64xi4>, %y: memref<8x64xi4>) {
  // expected-error @+1 {{operand 0 has elements of type 'i4', but kernels take}}
  fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : memref<8x64xi4>) outs(%y : memref<8x64xi4>) {
  ^bb0(%a: i4):
    fuse.yield %a : i4
  }
  return
}
