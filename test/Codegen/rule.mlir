// RUN: fuse-opt %s --split-input-file --fuse-to-gpu=target=sm_90 | FileCheck %s --check-prefixes=CHECK,CLUSTER
// RUN: fuse-opt %s --split-input-file --fuse-to-gpu=target=sm_80 | FileCheck %s --check-prefixes=CHECK,PLAIN

// CHECK-LABEL: func @narrow_rows_share_a_block
// CHECK: fuse.schedule = "vector:8,threads:16,rows:16,align:aligned
#element = affine_map<(r, c) -> (r, c)>
func.func @narrow_rows_share_a_block(%x: tensor<100000x128xbf16>) -> tensor<100000x128xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<100000x128xbf16>) outs(%x : tensor<100000x128xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<100000x128xbf16>
  return %0 : tensor<100000x128xbf16>
}

// -----

// CHECK-LABEL: func @a_busy_thread_takes_more
// CHECK: fuse.schedule = "vector:8,per_thread:4,threads:128,align:aligned
#element = affine_map<(r, c) -> (r, c)>
func.func @a_busy_thread_takes_more(%x: tensor<4096x4096xbf16>) -> tensor<4096x4096xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<4096x4096xbf16>) outs(%x : tensor<4096x4096xbf16>) {
  ^bb0(%a: bf16):
    %largest = fuse.row_reduce maximum %a : bf16
    %power = math.exp %a : bf16
    %scaled = arith.divf %power, %largest : bf16
    fuse.yield %scaled : bf16
  } -> tensor<4096x4096xbf16>
  return %0 : tensor<4096x4096xbf16>
}

// -----

// The expected layout comes first, then shifted inputs, then any strides.
// CHECK-LABEL: func @falls_back_by_layout
// CHECK: fuse.schedule = "vector:8,per_thread:2,threads:256,align:aligned
// CHECK: fuse.schedule = "vector:8,{{.*}}align:shifted
// CHECK: fuse.schedule = "per_thread:{{.*}}align:aligned
// CHECK-NOT: fuse.schedule
#element = affine_map<(r, c) -> (r, c)>
func.func @falls_back_by_layout(%x: tensor<4096x4096xbf16>) -> tensor<4096x4096xbf16> {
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

// Four rows share a subgroup.
// CHECK-LABEL: func @short_odd_rows_are_peeled
// CHECK: fuse.schedule = "vector:8,per_thread:2,threads:8,rows:16,align:peeled
#element = affine_map<(r, c) -> (r, c)>
func.func @short_odd_rows_are_peeled(%x: tensor<100000x77xbf16>) -> tensor<100000x77xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<100000x77xbf16>) outs(%x : tensor<100000x77xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<100000x77xbf16>
  return %0 : tensor<100000x77xbf16>
}

// -----

// Such a row would be mostly ends.
// CHECK-LABEL: func @shorter_odd_rows_are_not
// CHECK: fuse.schedule = "per_thread:5,threads:8,{{.*}}align:aligned
#element = affine_map<(r, c) -> (r, c)>
func.func @shorter_odd_rows_are_not(%x: tensor<100000x33xbf16>) -> tensor<100000x33xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<100000x33xbf16>) outs(%x : tensor<100000x33xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<100000x33xbf16>
  return %0 : tensor<100000x33xbf16>
}

// -----

// CHECK-LABEL: func @odd_width_keeps_full_vectors
// CHECK: fuse.schedule = "vector:8,{{.*}}align:peeled
#element = affine_map<(r, c) -> (r, c)>
func.func @odd_width_keeps_full_vectors(%x: tensor<4096x4231xbf16>) -> tensor<4096x4231xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<4096x4231xbf16>) outs(%x : tensor<4096x4231xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<4096x4231xbf16>
  return %0 : tensor<4096x4231xbf16>
}

// -----

// CHECK-LABEL: func @few_wide_rows_take_a_cluster
// CLUSTER: fuse.schedule = "vector:8,{{.*}}cluster:8,align:aligned
// PLAIN: fuse.schedule = "vector:8,per_thread:4,threads:512,align:aligned,stream:1"
#element = affine_map<(r, c) -> (r, c)>
func.func @few_wide_rows_take_a_cluster(%x: tensor<2x65536xbf16>) -> tensor<2x65536xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<2x65536xbf16>) outs(%x : tensor<2x65536xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<2x65536xbf16>
  return %0 : tensor<2x65536xbf16>
}

// -----

// CHECK-LABEL: func @huge_row_streams
// CHECK: fuse.schedule = "vector:8,{{.*}}stream:1
#element = affine_map<(r, c) -> (r, c)>
func.func @huge_row_streams(%x: tensor<1x4194304xbf16>) -> tensor<1x4194304xbf16> {
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #element]
      ins(%x : tensor<1x4194304xbf16>) outs(%x : tensor<1x4194304xbf16>) {
  ^bb0(%a: bf16):
    %eps = arith.constant 1.0e-6 : bf16
    %n, %root = fuse.rms_norm %a, %eps : bf16
    fuse.yield %n : bf16
  } -> tensor<1x4194304xbf16>
  return %0 : tensor<1x4194304xbf16>
}
