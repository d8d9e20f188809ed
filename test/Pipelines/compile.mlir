// RUN: fuse-opt %s --fuse-compile=target=sm_90,sm_80 | FileCheck %s
// RUN: fuse-opt %s --fuse-compile='target=cpu function=products' \
// RUN:   | FileCheck %s --check-prefix=ONE

// ONE-NOT: @timed_program
// ONE: @products_program()
// ONE-NOT: @timed_program

// The three products share one kernel on each chip, and need one copy.
// CHECK-DAG: llvm.mlir.global external constant @products_program()
// CHECK-DAG: llvm.mlir.global external constant @timed_program()
// CHECK-DAG: llvm.func @clock() -> f64
// CHECK-DAG: llvm.call @clock()
// CHECK-DAG: llvm.func @show(i64, !llvm.ptr)
// CHECK-DAG: llvm.mlir.addressof @printf
// CHECK-COUNT-2: gpu.binary @sm_90.unfused
// CHECK-COUNT-2: gpu.binary @sm_80.unfused
// CHECK-NOT: gpu.binary

!square = tensor<4x4xf32>

func.func @products(%x: !square) -> !square {
  %0 = linalg.matmul ins(%x, %x : !square, !square) outs(%x : !square) -> !square
  %1 = linalg.matmul ins(%x, %x : !square, !square) outs(%0 : !square) -> !square
  %2 = linalg.matmul ins(%x, %x : !square, !square) outs(%1 : !square) -> !square
  return %2 : !square
}

func.func private @clock() -> f64
func.func private @show(tensor<*xf32>)

func.func @timed(%x: !square, %unused: !square) {
  %time = call @clock() : () -> f64
  vector.print %time : f64
  %unranked = tensor.cast %x : !square to tensor<*xf32>
  call @show(%unranked) : (tensor<*xf32>) -> ()
  return
}
