// DEFINE: %{compile} = fuse-opt %s --split-input-file --fuse-compile
// RUN: %{compile}='matmuls=true target=sm_90' | FileCheck %s
// RUN: %{compile}='matmuls=true target=sm_90 batch-invariant' | grep -o 'depth:[0-9]*,subgroups:[0-9]*' \
// RUN:   | sort -u | FileCheck %s --check-prefix=INVARIANT

// INVARIANT-NOT: depth
// INVARIANT: depth:4,subgroups:8
// INVARIANT-NOT: depth

// ptxas keeps a lane's loads in flight together only if it may spend registers.
// RUN: rm -rf %t && %{compile}='matmuls=true target=sm_90 function=f dump=%t' -o /dev/null
// RUN: FileCheck %s --check-prefix=PTX < %t/sm_90.matmul_0.ptx
// PTX: .minnctapersm 1
// PTX: prefetch.global.L2
// PTX: griddepcontrol.wait
// The residual is on its way before the weights are.
// PTX: ld.global.b16
// PTX: mma.sync
// The last function's kernel is a long one, and so starts the next late.
// PTX: griddepcontrol.launch_dependents

// A block with a multiprocessor to itself is large, and here needs one iteration.
// CHECK: gpu.binary @sm_90.matmul_0{{.*}}schedule = "rows:1,tiles:1,depth:8,subgroups:12,matrix:1"
!y = tensor<1x1024xbf16>
func.func @f(%x: tensor<1x3072xbf16>, %w: tensor<1024x3072xbf16>, %residual: !y) -> !y {
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<1x3072xbf16>, tensor<1024x3072xbf16>) outs(%residual : !y) -> !y
  return %y : !y
}

// -----

// Two large blocks of few rows fit on a multiprocessor.
// CHECK: gpu.binary @sm_90.matmul_0{{.*}}schedule = "rows:1,tiles:1,depth:4,subgroups:16,matrix:1"
!y = tensor<1x4096xbf16>
func.func @f(%x: tensor<1x8192xbf16>, %w: tensor<4096x8192xbf16>, %residual: !y) -> !y {
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<1x8192xbf16>, tensor<4096x8192xbf16>) outs(%residual : !y) -> !y
  return %y : !y
}

// -----

// Two tiles share the loads of many rows.
// CHECK: gpu.binary @sm_90.matmul_0{{.*}}schedule = "rows:16,tiles:2,depth:4,subgroups:8,matrix:1"
!y = tensor<16x4096xbf16>
func.func @f(%x: tensor<16x8192xbf16>, %w: tensor<4096x8192xbf16>, %residual: !y) -> !y {
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<16x8192xbf16>, tensor<4096x8192xbf16>) outs(%residual : !y) -> !y
  return %y : !y
}

// -----

// But not if a few multiprocessors would then have twice the work.
// CHECK: gpu.binary @sm_90.matmul_0{{.*}}schedule = "rows:16,tiles:1,depth:4,subgroups:8,matrix:1"
!y = tensor<16x2304xbf16>
func.func @f(%x: tensor<16x8192xbf16>, %w: tensor<2304x8192xbf16>, %residual: !y) -> !y {
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
      affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<16x8192xbf16>, tensor<2304x8192xbf16>) outs(%residual : !y) -> !y
  return %y : !y
}
