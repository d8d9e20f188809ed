// Each op survives both syntaxes and bytecode.
//
// RUN: fuse-opt %s | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --mlir-print-op-generic | fuse-opt | FileCheck %s
// RUN: fuse-opt %s --emit-bytecode | fuse-opt | FileCheck %s
//
// The stored file is this one as version 1 of the dialect wrote it. It is never
// written again: every later version must read it.
//
// RUN: fuse-opt %S/Inputs/ops-v1.mlirbc | FileCheck %s

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#column = affine_map<(r, c) -> (c)>
#parts = affine_map<(r, c)[p] -> (r, p, c)>

// CHECK-DAG: #[[$ALL:.*]] = affine_map<(d0, d1) -> (d0, d1)>
// CHECK-DAG: #[[$ROW:.*]] = affine_map<(d0, d1) -> (d0)>
// CHECK-DAG: #[[$COLUMN:.*]] = affine_map<(d0, d1) -> (d1)>
// CHECK-DAG: #[[$PARTS:.*]] = affine_map<(d0, d1)[s0] -> (d0, s0, d1)>

// CHECK-LABEL: @reductions
// CHECK: fuse.rowwise row_rank = 1 maps = [#[[$ALL]], #[[$ROW]], #[[$COLUMN]]]
// CHECK-SAME: ins(%{{.*}} : tensor<?x8xf32>)
// CHECK-SAME: outs(%{{.*}}, %{{.*}} : tensor<?xf32>, tensor<8xf32>)
// CHECK: fuse.row_reduce add
// CHECK: fuse.row_reduce maximum
// CHECK: fuse.row_reduce minimum
// CHECK: fuse.row_reduce maxnum
// CHECK: %[[MIN:.*]] = fuse.row_reduce minnum
// CHECK: %[[SUM:.*]] = fuse.column_sum
// CHECK: fuse.yield %[[MIN]], %[[SUM]] : f32, f32
func.func @reductions(%x: tensor<?x8xf32>, %r: tensor<?xf32>, %c: tensor<8xf32>) {
  %0:2 = fuse.rowwise row_rank = 1 maps = [#all, #row, #column]
      ins(%x : tensor<?x8xf32>) outs(%r, %c : tensor<?xf32>, tensor<8xf32>) {
  ^bb0(%a: f32):
    %1 = fuse.row_reduce add %a : f32
    %2 = fuse.row_reduce maximum %a : f32
    %3 = fuse.row_reduce minimum %a : f32
    %4 = fuse.row_reduce maxnum %a : f32
    %5 = fuse.row_reduce minnum %a : f32
    %6 = fuse.column_sum %a : f32
    fuse.yield %5, %6 : f32, f32
  } -> tensor<?xf32>, tensor<8xf32>
  return
}

// CHECK-LABEL: @idioms
// CHECK-SAME: %[[EPS:[a-z0-9]*]]: bf16
// CHECK: fuse.rowwise row_rank = 1 maps = [#[[$ALL]], #[[$PARTS]]]
// CHECK: fuse.rms_norm %{{.*}}, %[[EPS]] {mean_scale = 1.250000e-01 : f64} : bf16
// CHECK: fuse.silu
// CHECK: fuse.gelu erf %{{[^ ]*}} : bf16
// CHECK: fuse.gelu tanh %{{.*}} {cubic = 4.500000e-02 : f64, scale = 7.968750e-01 : f64}
func.func @idioms(%x: memref<4x8xbf16, strided<[?, 2]>>, %y: memref<4x2x8xbf16>,
                  %eps: bf16) {
  fuse.rowwise row_rank = 1 maps = [#all, #parts]
      ins(%x : memref<4x8xbf16, strided<[?, 2]>>) outs(%y : memref<4x2x8xbf16>) {
  ^bb0(%a: bf16):
    %n, %r = fuse.rms_norm %a, %eps {mean_scale = 0.125} : bf16
    %0 = fuse.silu %n : bf16
    %1 = fuse.gelu erf %0 : bf16
    %2 = fuse.gelu tanh %0 {scale = 0.796875, cubic = 0.045} : bf16
    fuse.yield %1, %2 : bf16, bf16
  }
  return
}
