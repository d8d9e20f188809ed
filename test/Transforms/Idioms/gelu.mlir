// RUN: fuse-opt %s --fuse-operators | FileCheck %s \
// RUN:   --implicit-check-not=math.erf \
// RUN:   --implicit-check-not=math.tanh \
// RUN:   --implicit-check-not=fuse.gelu

!bf16 = tensor<4x48xbf16>
!f32 = tensor<4x48xf32>
!f64 = tensor<4x48xf64>
!i64 = tensor<4x48xi64>

// CHECK-LABEL: @erf(
// CHECK: %[[Y:.*]] = fuse.gelu erf %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @erf(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7071067811865476> : !f32
  %h = arith.mulf %x, %half : !f32
  %0 = arith.mulf %x, %scale : !f32
  %e = math.erf %0 : !f32
  %1 = arith.addf %e, %one : !f32
  %y = arith.mulf %h, %1 : !f32
  return %y : !f32
}

// CHECK-LABEL: @erf_with_divisions(
// CHECK: %[[Y:.*]] = fuse.gelu erf %{{[a-z0-9]*}} : f64
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @erf_with_divisions(%x: !f64) -> !f64 {
  %one = arith.constant dense<1.0> : !f64
  %two = arith.constant dense<2.0> : !f64
  %root = math.sqrt %two : !f64
  %0 = arith.divf %x, %root : !f64
  %e = math.erf %0 : !f64
  %1 = arith.addf %one, %e : !f64
  %2 = arith.mulf %x, %1 : !f64
  %y = arith.divf %2, %two : !f64
  return %y : !f64
}

// CHECK-LABEL: @tanh_with_multiplies(
// CHECK: %[[Y:.*]] = fuse.gelu tanh %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @tanh_with_multiplies(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %square = arith.mulf %x, %x : !f32
  %cube = arith.mulf %square, %x : !f32
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %x, %4 : !f32
  return %y : !f32
}

// CHECK-LABEL: @tanh_with_fpowi(
// CHECK: %[[Y:.*]] = fuse.gelu tanh %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @tanh_with_fpowi(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %three = arith.constant dense<3> : !i64
  %cube = math.fpowi %x, %three : !f32, !i64
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %x, %4 : !f32
  return %y : !f32
}

// CHECK-LABEL: @tanh_factored(
// CHECK: %[[Y:.*]] = fuse.gelu tanh %{{[a-z0-9]*}} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @tanh_factored(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %0 = arith.mulf %cubic, %x : !f32
  %1 = math.fma %0, %x, %one : !f32
  %2 = arith.mulf %x, %scale : !f32
  %3 = arith.mulf %2, %1 : !f32
  %t = math.tanh %3 : !f32
  %h = arith.mulf %half, %x : !f32
  %y = math.fma %h, %t, %h : !f32
  return %y : !f32
}

// CHECK-LABEL: @keeps_scale_of_torch_mlir(
// CHECK: %[[Y:.*]] = fuse.gelu tanh %{{[a-z0-9]*}} {scale = 0.797724{{[0-9]*}} : f64} : f32
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @keeps_scale_of_torch_mlir(%x: !f32) -> !f32 {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.79772404> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %square = arith.mulf %x, %x : !f32
  %cube = arith.mulf %square, %x : !f32
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %x, %4 : !f32
  return %y : !f32
}

// CHECK-LABEL: @keeps_constants_of_bf16(
// CHECK: %[[Y:.*]] = fuse.gelu tanh %{{[a-z0-9]*}} {cubic = 0.044677734375 : f64, scale = 7.968750e-01 : f64} : bf16
// CHECK-NEXT: fuse.yield %[[Y]]
func.func @keeps_constants_of_bf16(%x: !bf16) -> !bf16 {
  %half = arith.constant dense<0.5> : !bf16
  %one = arith.constant dense<1.0> : !bf16
  %scale = arith.constant dense<0.7978845608028654> : !bf16
  %cubic = arith.constant dense<0.044715> : !bf16
  %square = arith.mulf %x, %x : !bf16
  %cube = arith.mulf %square, %x : !bf16
  %0 = arith.mulf %cubic, %cube : !bf16
  %1 = arith.addf %x, %0 : !bf16
  %2 = arith.mulf %scale, %1 : !bf16
  %t = math.tanh %2 : !bf16
  %3 = arith.addf %one, %t : !bf16
  %4 = arith.mulf %half, %3 : !bf16
  %y = arith.mulf %x, %4 : !bf16
  return %y : !bf16
}

// CHECK-LABEL: @keeps_tanh_for_gradient(
// CHECK: %[[T:.*]] = math.tanh
// CHECK: fuse.gelu tanh
// CHECK: fuse.yield {{.*}}%[[T]]
func.func @keeps_tanh_for_gradient(%x: !f32) -> (!f32, !f32) {
  %half = arith.constant dense<0.5> : !f32
  %one = arith.constant dense<1.0> : !f32
  %scale = arith.constant dense<0.7978845608028654> : !f32
  %cubic = arith.constant dense<0.044715> : !f32
  %square = arith.mulf %x, %x : !f32
  %cube = arith.mulf %square, %x : !f32
  %0 = arith.mulf %cubic, %cube : !f32
  %1 = arith.addf %x, %0 : !f32
  %2 = arith.mulf %scale, %1 : !f32
  %t = math.tanh %2 : !f32
  %3 = arith.addf %one, %t : !f32
  %4 = arith.mulf %half, %3 : !f32
  %y = arith.mulf %x, %4 : !f32
  return %y, %t : !f32, !f32
}
