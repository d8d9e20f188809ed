// Calls, loops and branches.
//
// RUN: fuse-opt %s --fuse-operators --print-fusions -o %t 2>%t.remarks
// RUN: fuse-opt %t --mlir-print-local-scope | FileCheck %s \
// RUN:   --implicit-check-not=fuse.rowwise --implicit-check-not=linalg.{{[^y]}}
// RUN: FileCheck %s --check-prefix=MISS --input-file=%t.remarks
// RUN: fuse-opt %t --fuse-operators | diff - %t

!x = tensor<4x48xf32>
!matrix = tensor<48x48xf32>

// CHECK-NOT: @square
func.func private @square(%x: !x) -> !x {
  %y = arith.mulf %x, %x : !x
  return %y : !x
}

// CHECK-NOT: @wrapper
func.func private @wrapper(%x: !x) -> !x {
  %y = call @square(%x) : (!x) -> !x
  return %y : !x
}

// CHECK-LABEL: @inlines_through_two_calls
//       CHECK: fuse.rowwise
//       CHECK: arith.mulf
//       CHECK: arith.addf
func.func @inlines_through_two_calls(%x: !x) -> !x {
  %square = call @wrapper(%x) : (!x) -> !x
  %y = arith.addf %square, %x : !x
  return %y : !x
}

// CHECK-LABEL: func.func private @negate
//       CHECK: fuse.rowwise
func.func private @negate(%x: !x) -> !x {
  %y = arith.negf %x : !x
  return %y : !x
}

// CHECK-LABEL: @keeps_a_call_with_nothing_to_join
//       CHECK: call @negate
func.func @keeps_a_call_with_nothing_to_join(%x: !x) -> !x {
  %y = call @negate(%x) : (!x) -> !x
  return %y : !x
}

// CHECK-LABEL: func.func private @project
//       CHECK: linalg.matmul
func.func private @project(%x: !x, %w: !matrix) -> !x {
  %zero = arith.constant dense<0.0> : !x
  %y = linalg.matmul ins(%x, %w : !x, !matrix) outs(%zero : !x) -> !x
  return %y : !x
}

// CHECK-LABEL: @keeps_a_call_of_a_matmul
//       CHECK: fuse.rowwise
//       CHECK: call @project
func.func @keeps_a_call_of_a_matmul(%x: !x, %w: !matrix) -> !x {
  %negated = arith.negf %x : !x
  %y = call @project(%negated, %w) : (!x, !matrix) -> !x
  return %y : !x
}

func.func private @tick()

// CHECK-LABEL: func.func private @timed
//       CHECK: fuse.rowwise
func.func private @timed(%x: !x) -> !x {
  call @tick() : () -> ()
  %y = arith.negf %x : !x
  return %y : !x
}

// CHECK-LABEL: @fuses_past_but_not_into_side_effects
//       CHECK: call @timed
//  CHECK-NEXT: call @tick
//       CHECK: fuse.rowwise
// MISS: @fuses_past_but_not_into_side_effects {{.*}} not fused: the callee has side effects
func.func @fuses_past_but_not_into_side_effects(%x: !x) -> !x {
  %timed = call @timed(%x) : (!x) -> !x
  %square = arith.mulf %timed, %timed : !x
  call @tick() : () -> ()
  %y = arith.addf %square, %x : !x
  return %y : !x
}

// CHECK-LABEL: @recursive
//       CHECK: call @recursive
//       CHECK: fuse.rowwise
func.func @recursive(%x: !x) -> !x {
  %inner = call @recursive(%x) : (!x) -> !x
  %y = arith.negf %inner : !x
  return %y : !x
}

// CHECK-LABEL: @sees_constants_from_above_a_loop_and_a_branch
//       CHECK: scf.for {{.*}} iter_args(%[[CARRIED:.*]] = %arg0)
//       CHECK: scf.if
//       CHECK: fuse.rowwise {{.*}} ins(%[[CARRIED]] : tensor<4x48xf32>)
//       CHECK: fuse.silu
func.func @sees_constants_from_above_a_loop_and_a_branch(%x: !x, %n: index, %flag: i1) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scalar = arith.constant 1.0 : f32
  %e = tensor.empty() : !x
  %one = linalg.fill ins(%scalar : f32) outs(%e : !x) -> !x
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%carried = %x) -> !x {
    %next = scf.if %flag -> !x {
      %negated = arith.negf %carried : !x
      %exp = math.exp %negated : !x
      %sum = arith.addf %one, %exp : !x
      %silu = arith.divf %carried, %sum : !x
      scf.yield %silu : !x
    } else {
      scf.yield %carried : !x
    }
    scf.yield %next : !x
  }
  return %y : !x
}

// CHECK-LABEL: @writes_what_a_later_block_uses
//       CHECK: %[[SQUARE:.*]] = fuse.rowwise
//       CHECK: ^bb1:
//       CHECK: fuse.rowwise {{.*}} ins(%[[SQUARE]] :
func.func @writes_what_a_later_block_uses(%x: !x) -> !x {
  %square = arith.mulf %x, %x : !x
  cf.br ^next
^next:
  %y = arith.negf %square : !x
  return %y : !x
}

// CHECK-LABEL: ml_program.func @another_kind_of_function
//       CHECK: fuse.rowwise
ml_program.func @another_kind_of_function(%x: !x) -> !x {
  %y = arith.mulf %x, %x : !x
  ml_program.return %y : !x
}
