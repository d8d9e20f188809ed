// Each way of writing an elementwise op, a broadcast or a constant.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: fuse-opt %t --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=fuse.rowwise --implicit-check-not=linalg.{{[^y]}}
// RUN: FileCheck %s --check-prefix=MISS --input-file=%t.remarks
// RUN: fuse-opt %t --fuse-operators | diff - %t
// RUN: sh %S/Inputs/check-values.sh %s %t.log

!x = tensor<4x48xf32>
!half = tensor<4x48xbf16>
#all = affine_map<(r, c) -> (r, c)>
#none = affine_map<(r, c) -> ()>

// CHECK-LABEL: @named_map_copy_and_tensor_ops
//       CHECK: fuse.rowwise
//  CHECK-NEXT: ^bb0(%[[X:.*]]: bf16):
//  CHECK-NEXT: %[[WIDE:.*]] = arith.extf %[[X]]
//  CHECK-NEXT: %[[EXP:.*]] = math.exp %[[WIDE]]
//  CHECK-NEXT: %[[ERF:.*]] = math.erf %[[EXP]]
//  CHECK-NEXT: %[[PRODUCT:.*]] = arith.mulf %[[ERF]], %[[WIDE]]
//  CHECK-NEXT: fuse.yield %[[PRODUCT]]
func.func @named_map_copy_and_tensor_ops(%x: !half) -> !x {
  %e = tensor.empty() : !x
  %wide = linalg.copy ins(%x : !half) outs(%e : !x) -> !x
  %exp = linalg.map { math.exp } ins(%wide : !x) outs(%e : !x)
  %erf = math.erf %exp : !x
  %y = linalg.mul ins(%erf, %wide : !x, !x) outs(%e : !x) -> !x
  return %y : !x
}

// CHECK-LABEL: @constant_chains_and_scalars
//  CHECK-SAME: %[[X:[a-z0-9]*]]: tensor<4x48xf32>, %[[SCALE:.*]]: f32
//       CHECK: fuse.rowwise {{.*}} ins(%[[X]] : tensor<4x48xf32>)
//       CHECK: %[[THREE:.*]] = arith.constant 3.0{{.*}} : f32
//       CHECK: %[[SUM:.*]] = arith.addf %{{.*}}, %[[THREE]]
//       CHECK: arith.mulf %[[SUM]], %[[SCALE]]
func.func @constant_chains_and_scalars(%x: !x, %scale: f32) -> !x {
  %e = tensor.empty() : !x
  %integer = arith.constant dense<3> : tensor<i64>
  %three = linalg.generic {indexing_maps = [#none, #all],
                           iterator_types = ["parallel", "parallel"]}
      ins(%integer : tensor<i64>) outs(%e : !x) {
  ^bb0(%i: i64, %out: f32):
    %f = arith.sitofp %i : i64 to f32
    linalg.yield %f : f32
  } -> !x
  %scales = linalg.fill ins(%scale : f32) outs(%e : !x) -> !x
  %sum = arith.addf %x, %three : !x
  %y = arith.mulf %sum, %scales : !x
  return %y : !x
}

// CHECK-LABEL: @keeps_each_cast
//       CHECK: fuse.rowwise
//  CHECK-NEXT: ^bb0
//  CHECK-NEXT: arith.truncf
//  CHECK-NEXT: arith.extf
func.func @keeps_each_cast(%x: !x) -> !x {
  %half = arith.truncf %x : !x to !half
  %y = arith.extf %half : !half to !x
  return %y : !x
}

// CHECK-LABEL: @reads_and_keeps_its_destination
//  CHECK-SAME: %[[X:[a-z0-9]*]]: tensor<4x48xf32>, %[[Y:.*]]: tensor<4x48xf32>)
//       CHECK: fuse.rowwise {{.*}} ins(%[[Y]], %[[X]] : {{.*}}) outs(%[[Y]] :
func.func @reads_and_keeps_its_destination(%x: !x, %y: !x) -> !x {
  %sum = linalg.generic {indexing_maps = [#all, #all],
                         iterator_types = ["parallel", "parallel"]}
      ins(%y : !x) outs(%y : !x) {
  ^bb0(%unused: f32, %out: f32):
    %twice = arith.addf %out, %out : f32
    linalg.yield %twice : f32
  } -> !x
  %z = linalg.sub ins(%sum, %x : !x, !x) outs(%y : !x) -> !x
  return %z : !x
}

// CHECK-LABEL: @two_results
//       CHECK: :2 = fuse.rowwise
func.func @two_results(%x: !x) -> (!x, !half) {
  %e = tensor.empty() : !x
  %f = tensor.empty() : !half
  %y:2 = linalg.generic {indexing_maps = [#all, #all, #all],
                         iterator_types = ["parallel", "parallel"]}
      ins(%x : !x) outs(%e, %f : !x, !half) {
  ^bb0(%a: f32, %out0: f32, %out1: bf16):
    %negated = arith.negf %a : f32
    %half = arith.truncf %a : f32 to bf16
    linalg.yield %negated, %half : f32, bf16
  } -> (!x, !half)
  return %y#0, %y#1 : !x, !half
}

// CHECK-LABEL: @one_element
//       CHECK: fuse.rowwise {{.*}} outs(%{{.*}} : tensor<1xf32>)
func.func @one_element(%x: tensor<f32>) -> tensor<f32> {
  %y = arith.mulf %x, %x : tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: @leaves_mere_movement
//       CHECK: linalg.broadcast
//       CHECK: fuse.rowwise
func.func @leaves_mere_movement(%w: tensor<48xf32>, %x: !x) -> (!x, !x) {
  %e = tensor.empty() : !x
  %rows = linalg.broadcast ins(%w : tensor<48xf32>) outs(%e : !x) dimensions = [0]
  %y = arith.mulf %rows, %x : !x
  return %rows, %y : !x, !x
}

// CHECK-LABEL: @leaves_unsupported_types_and_traps
//       CHECK: arith.addf {{.*}} tensor<48xf128>
//       CHECK: arith.divsi {{.*}} tensor<48xi32>
// MISS: not fused: the element type f128 is not supported
// MISS: not fused: 'arith.divsi' may trap
func.func private @leaves_unsupported_types_and_traps(
    %x: tensor<48xf128>, %i: tensor<48xi32>) -> (tensor<48xf128>, tensor<48xi32>) {
  %y = arith.addf %x, %x : tensor<48xf128>
  %j = arith.divsi %i, %i : tensor<48xi32>
  return %y, %j : tensor<48xf128>, tensor<48xi32>
}
