// RUN: fuse-opt %s --fuse-to-gpu=target=sm_90 -o %t.mlir
// RUN: FileCheck %s < %t.mlir --implicit-check-not=griddepcontrol \
// RUN:   --implicit-check-not=memref.copy --implicit-check-not=fuse.rowwise

// Bufferized input is accepted too.
// RUN: fuse-opt %s --one-shot-bufferize=bufferize-function-boundaries \
// RUN:   --fuse-to-gpu=target=gfx942 | FileCheck %s --check-prefix=BUFFERS
// BUFFERS-LABEL: func @writes_to_result
// BUFFERS: memref.alloc
// BUFFERS: gpu.launch_func

// Stock MLIR takes it from there, with no plugin.
// RUN: mlir-opt %t.mlir --convert-linalg-to-loops \
// RUN:   --gpu-lower-to-nvvm-pipeline='cubin-chip=sm_90 cubin-features=+ptx86 cubin-format=isa' \
// RUN:   | mlir-translate --mlir-to-llvmir | FileCheck %s --check-prefix=STOCK
// STOCK: .target sm_90
// STOCK-LABEL: define void @launches_on_stream(ptr %0,
// STOCK-NOT: @mgpuStreamCreate
// STOCK: call void @mgpuLaunchKernel({{.*}}, ptr %0,

#all = affine_map<(r, c) -> (r, c)>
#column = affine_map<(r, c) -> (c)>
#parts = affine_map<(r, c)[p] -> (r, p, c)>
!rows = tensor<8x64xf32>

// CHECK-LABEL: func @writes_to_result
// CHECK-SAME: (%{{.*}}: memref<8x64xf32, strided<[?, ?], offset: ?>>, %{{.*}}: memref<8x64xf32, strided<[?, ?], offset: ?>>) {
// CHECK-NOT: alloc
// CHECK: gpu.launch_func @
// CHECK-NOT: alloc
// CHECK: return
func.func @writes_to_result(%x: !rows) -> !rows {
  %y = fuse.rowwise row_rank = 1 maps = [#all, #all] ins(%x : !rows) outs(%x : !rows) {
  ^bb0(%a: f32):
    %square = arith.mulf %a, %a : f32
    fuse.yield %square : f32
  } -> !rows
  return %y : !rows
}

// CHECK-LABEL: func @writes_parts_to_result
// CHECK-SAME: %[[RESULT:[^ ]*]]: memref<8x128xf32, strided<[?, ?], offset: ?>>) {
// CHECK-NOT: alloc
// CHECK: memref.expand_shape %[[RESULT]]
// CHECK-NOT: alloc
// CHECK: return
func.func @writes_parts_to_result(%x: !rows) -> tensor<8x128xf32> {
  %init = tensor.empty() : tensor<8x2x64xf32>
  %parts = fuse.rowwise row_rank = 1 maps = [#all, #parts]
      ins(%x : !rows) outs(%init : tensor<8x2x64xf32>) {
  ^bb0(%a: f32):
    %negated = arith.negf %a : f32
    fuse.yield %a, %negated : f32, f32
  } -> tensor<8x2x64xf32>
  %y = tensor.collapse_shape %parts [[0], [1, 2]] : tensor<8x2x64xf32> into tensor<8x128xf32>
  return %y : tensor<8x128xf32>
}

// CHECK-LABEL: func @leaves_matmul
// CHECK: %[[CONSTANT:.*]] = memref.get_global
// CHECK: %[[WEIGHT:[^ ]*]], %{{.*}} = gpu.alloc async {{.*}} memref<2xf32>
// CHECK: gpu.memcpy async [%{{.*}}] %[[WEIGHT]], %[[CONSTANT]]
// CHECK: %[[TEMPORARY:[^ ]*]], %{{.*}} = gpu.alloc async {{.*}} memref<2x2xf32>
// CHECK: gpu.launch_func @
// CHECK: gpu.dealloc async [%{{.*}}] %[[WEIGHT]]
// CHECK: linalg.matmul ins(%[[TEMPORARY]],
// CHECK: gpu.dealloc async [%{{.*}}] %[[TEMPORARY]]
func.func @leaves_matmul(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %weight = arith.constant dense<[2.0, 3.0]> : tensor<2xf32>
  %zero = arith.constant 0.0 : f32
  %init = tensor.empty() : tensor<2x2xf32>
  %scaled = fuse.rowwise row_rank = 1 maps = [#all, #column, #all]
      ins(%x, %weight : tensor<2x2xf32>, tensor<2xf32>) outs(%init : tensor<2x2xf32>) {
  ^bb0(%a: f32, %w: f32):
    %product = arith.mulf %a, %w : f32
    fuse.yield %product : f32
  } -> tensor<2x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%init : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul ins(%scaled, %x : tensor<2x2xf32>, tensor<2x2xf32>)
      outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// CHECK-LABEL: func @launches_on_stream
// CHECK-SAME: (%[[STREAM:[^ ]*]]: !gpu.async.token,
// CHECK-NOT: gpu.wait
// CHECK: %[[SUMS:[^ ]*]], %{{.*}} = gpu.alloc async [%[[STREAM]]]
// CHECK: gpu.launch_func async [%[[STREAM]]]
// CHECK-NOT: gpu.wait
// CHECK: gpu.dealloc async [%[[STREAM]]] %[[SUMS]]
func.func @launches_on_stream(%stream: !gpu.async.token, %x: tensor<?x64xf32>) -> tensor<64xf32> {
  %init = tensor.empty() : tensor<64xf32>
  %y = fuse.rowwise row_rank = 1 maps = [#all, #column]
      ins(%x : tensor<?x64xf32>) outs(%init : tensor<64xf32>) {
  ^bb0(%a: f32):
    %sum = fuse.column_sum %a : f32
    fuse.yield %sum : f32
  } -> tensor<64xf32>
  return %y : tensor<64xf32>
}
