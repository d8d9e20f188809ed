// RUN: fuse-opt %s --fuse-operators | FileCheck %s \
// RUN:   --implicit-check-not=math.exp \
// RUN:   --implicit-check-not=math.tanh \
// RUN:   --implicit-check-not=fuse.silu

!f16 = tensor<4x48xf16>
!bf16 = tensor<4x48xbf16>
!f32 = tensor<4x48xf32>

// CHECK-LABEL: @times_sigmoid(
// CHECK: %[[Y:.*]] = fuse.silu %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @times_sigmoid(%x: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %n = arith.negf %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %s = arith.divf %one, %d : !f32
  %y = arith.mulf %s, %x : !f32
  return %y : !f32
}

// CHECK-LABEL: @divided_in_bf16(
// CHECK: %[[Y:.*]] = fuse.silu %{{[a-z0-9]*}} : bf16
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @divided_in_bf16(%x: !bf16) -> !bf16 {
  %one = arith.constant dense<1.0> : !bf16
  %n = arith.negf %x : !bf16
  %e = math.exp %n : !bf16
  %d = arith.addf %one, %e : !bf16
  %y = arith.divf %x, %d : !bf16
  return %y : !bf16
}

// CHECK-LABEL: @subtracted_from_zero(
// CHECK: %[[Y:.*]] = fuse.silu %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @subtracted_from_zero(%x: !f32) -> !f32 {
  %zero = arith.constant dense<0.0> : !f32
  %one = arith.constant dense<1.0> : !f32
  %minus_one = arith.constant dense<-1.0> : !f32
  %n = arith.subf %zero, %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %e, %one : !f32
  %s = math.powf %d, %minus_one : !f32
  %y = arith.mulf %x, %s : !f32
  return %y : !f32
}

// CHECK-LABEL: @sigmoid_by_tanh(
// CHECK: %[[Y:.*]] = fuse.silu %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @sigmoid_by_tanh(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %h = arith.mulf %x, %half : !f32
  %t = math.tanh %h : !f32
  %s = math.fma %t, %half, %half : !f32
  %y = arith.mulf %x, %s : !f32
  return %y : !f32
}

// CHECK-LABEL: @sigmoid_in_f32(
// CHECK: %[[Y:.*]] = fuse.silu %{{[a-z0-9]*}} : f16
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @sigmoid_in_f32(%x: !f16) -> !f16 {
  %one = arith.constant dense<1.0> : !f32
  %wide = arith.extf %x : !f16 to !f32
  %n = arith.negf %wide : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %s = arith.divf %one, %d : !f32
  %narrow = arith.truncf %s : !f32 to !f16
  %y = arith.mulf %x, %narrow : !f16
  return %y : !f16
}

// CHECK-LABEL: @keeps_casts_around_it(
// CHECK: %[[X:.*]] = arith.truncf %{{.*}} : f32 to bf16
// CHECK-NEXT: %[[S:.*]] = fuse.silu %[[X]] : bf16
// CHECK-NEXT: arith.extf %[[S]]
func.func @keeps_casts_around_it(%wide: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !bf16
  %x = arith.truncf %wide : !f32 to !bf16
  %n = arith.negf %x : !bf16
  %e = math.exp %n : !bf16
  %d = arith.addf %one, %e : !bf16
  %s = arith.divf %x, %d : !bf16
  %y = arith.extf %s : !bf16 to !f32
  return %y : !f32
}

// CHECK-LABEL: @input_is_a_product(
// CHECK: %[[G:.*]] = arith.mulf
// CHECK-NEXT: fuse.silu %[[G]]
func.func @input_is_a_product(%x: !f32, %up: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %g = arith.mulf %x, %up : !f32
  %n = arith.negf %g : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %y = arith.divf %g, %d : !f32
  return %y : !f32
}

// CHECK-LABEL: @up_multiplied_first(
// CHECK: ^bb0(%[[X:.*]]: f32, %[[UP:.*]]: f32)
// CHECK: %[[S:.*]] = fuse.silu %[[X]]
// CHECK-NEXT: arith.mulf %[[S]], %[[UP]]
func.func @up_multiplied_first(%x: !f32, %up: !f32) -> !f32 {
  %one = arith.constant dense<1.0> : !f32
  %n = arith.negf %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %s = arith.divf %one, %d : !f32
  %both = arith.mulf %x, %up : !f32
  %y = arith.mulf %both, %s : !f32
  return %y : !f32
}

// CHECK-LABEL: @keeps_sigmoid_for_gradient(
// CHECK: math.exp
// CHECK: %[[S:.*]] = arith.divf
// CHECK: %[[Y:.*]] = fuse.silu
// CHECK: fuse.yield {{.*}}%[[S]]
func.func @keeps_sigmoid_for_gradient(%x: !f32) -> (!f32, !f32) {
  %one = arith.constant dense<1.0> : !f32
  %n = arith.negf %x : !f32
  %e = math.exp %n : !f32
  %d = arith.addf %one, %e : !f32
  %s = arith.divf %one, %d : !f32
  %y = arith.mulf %x, %s : !f32
  return %y, %s : !f32, !f32
}
