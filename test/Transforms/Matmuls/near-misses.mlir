// RUN: fuse-opt %s --fuse-operators=matmuls=true --print-fusions 2>%t.table | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY <%t.table
// RUN: sh %S/Inputs/check-values.sh %s %t

!x = tensor<4x32xf32>
!w = tensor<32x24xf32>
!y = tensor<4x24xf32>

// CHECK-LABEL: @integers
// CHECK: linalg.matmul
// WHY-DAG: @integers {{.*}} not fused: only a matmul of f16, bf16, f32 or f64 has a kernel
func.func @integers(%x: tensor<4x32xi8>, %w: tensor<32x24xi8>) -> tensor<4x24xi32> {
  %zeros = arith.constant dense<0> : tensor<4x24xi32>
  %y = linalg.matmul ins(%x, %w : tensor<4x32xi8>, tensor<32x24xi8>) outs(%zeros : tensor<4x24xi32>) -> tensor<4x24xi32>
  return %y : tensor<4x24xi32>
}

// CHECK-LABEL: @narrowed_factors
// CHECK: linalg.matmul
// WHY-DAG: @narrowed_factors {{.*}} not fused: its body does more than widen, multiply and add
func.func @narrowed_factors(%x: !x, %w: !w) -> tensor<4x24xbf16> {
  %zeros = arith.constant dense<0.0> : tensor<4x24xbf16>
  %y = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : tensor<4x24xbf16>) -> tensor<4x24xbf16>
  return %y : tensor<4x24xbf16>
}

// CHECK-LABEL: @second_user
// CHECK: fuse.matmul
// CHECK: fuse.rowwise
// WHY-DAG: @second_user {{.*}} not fused: the matmul's result has several users
func.func @second_user(%x: !x, %w: !w) -> (!y, !y) {
  %zeros = arith.constant dense<0.0> : !y
  %p = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %tanh = math.tanh %p : !y
  %y = arith.mulf %tanh, %p : !y
  return %p, %y : !y, !y
}

// CHECK-LABEL: @repeated_result
// CHECK: fuse.matmul
// CHECK: fuse.rowwise
// WHY-DAG: @repeated_result {{.*}} would compute sums more than once
func.func @repeated_result(%x: !x, %w: !w, %many: tensor<5x4x24xf32>) -> tensor<5x4x24xf32> {
  %zeros = arith.constant dense<0.0> : !y
  %p = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %all = linalg.broadcast ins(%p : !y) outs(%many : tensor<5x4x24xf32>) dimensions = [0]
  %y = arith.mulf %all, %many : tensor<5x4x24xf32>
  return %y : tensor<5x4x24xf32>
}

// A block has only some columns of a row.
// CHECK-LABEL: @reduction_of_the_result
// CHECK: fuse.matmul
// CHECK: fuse.rowwise
// CHECK: fuse.row_reduce
func.func @reduction_of_the_result(%x: !x, %w: !w) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %none = arith.constant dense<0.0> : tensor<4xf32>
  %p = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %sums = linalg.reduce { arith.addf } ins(%p : !y) outs(%none : tensor<4xf32>) dimensions = [1]
  %all = linalg.broadcast ins(%sums : tensor<4xf32>) outs(%zeros : !y) dimensions = [1]
  %y = arith.subf %p, %all : !y
  return %y : !y
}

// CHECK-LABEL: @result_in_fp4
// CHECK: fuse.matmul
// CHECK: fuse.rowwise
// CHECK: arith.truncf {{.*}} to f4E2M1FN
func.func @result_in_fp4(%x: !x, %w: !w) -> tensor<4x24xf4E2M1FN> {
  %zeros = arith.constant dense<0.0> : !y
  %p = linalg.matmul ins(%x, %w : !x, !w) outs(%zeros : !y) -> !y
  %y = arith.truncf %p : !y to tensor<4x24xf4E2M1FN>
  return %y : tensor<4x24xf4E2M1FN>
}

// CHECK-LABEL: @weight_in_fp4
// CHECK: arith.extf {{.*}} f4E2M1FN to f32
// CHECK: fuse.matmul
func.func @weight_in_fp4(%x: !x, %w: tensor<32x24xf4E2M1FN>) -> !y {
  %zeros = arith.constant dense<0.0> : !y
  %wide = arith.extf %w : tensor<32x24xf4E2M1FN> to !w
  %p = linalg.matmul ins(%x, %wide : !x, !w) outs(%zeros : !y) -> !y
  return %p : !y
}

// Its result would be a temporary, whose size nothing bounds. That of a tile is bounded.
// CHECK-LABEL: @slices_in_a_loop
// CHECK: linalg.matmul
// CHECK: fuse.matmul
// WHY: not fused: the matmul writes a slice whose size does not follow
func.func @slices_in_a_loop(%x: !x, %w: !w, %y: !y) -> !y {
  %one = arith.constant 1 : index
  %five = arith.constant 5 : index
  %r = scf.for %n = %one to %five step %one iter_args(%a = %y) -> !y {
    %xs = tensor.extract_slice %x[0, 0] [%n, 32] [1, 1] : !x to tensor<?x32xf32>
    %ys = tensor.extract_slice %a[0, 0] [%n, 24] [1, 1] : !y to tensor<?x24xf32>
    %p = linalg.matmul ins(%xs, %w : tensor<?x32xf32>, !w)
        outs(%ys : tensor<?x24xf32>) -> tensor<?x24xf32>
    %b = tensor.insert_slice %p into %a[0, 0] [%n, 24] [1, 1] : tensor<?x24xf32> into !y
    %m = affine.min affine_map<(i) -> (i, 3)>(%n)
    %xt = tensor.extract_slice %x[1, 0] [%m, 32] [1, 1] : !x to tensor<?x32xf32>
    %yt = tensor.extract_slice %b[1, 0] [%m, 24] [1, 1] : !y to tensor<?x24xf32>
    %q = linalg.matmul ins(%xt, %w : tensor<?x32xf32>, !w)
        outs(%yt : tensor<?x24xf32>) -> tensor<?x24xf32>
    %c = tensor.insert_slice %q into %b[1, 0] [%m, 24] [1, 1] : tensor<?x24xf32> into !y
    scf.yield %c : !y
  }
  return %r : !y
}
