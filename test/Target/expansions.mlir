// RUN: fuse-target-test --target=cpu --blocks=8 %s | FileCheck %s
// RUN: fuse-target-test --target=sim:sm_90 --blocks=8 %s | FileCheck %s
// RUN: fuse-target-test --target=sm_80 --emit=code %s > /dev/null

// In each kernel %x runs from -4 to 3.

// CHECK: [-1, -1, -2, -4, {{[0-9]+}}, 4, 2, 1]
// CHECK-NEXT: [-1, -2, -2, -4, {{[0-9]+}}, 4, 2, 1]
// CHECK-NEXT: [-1, -1, -2, -4, {{[0-9]+}}, 4, 2, 2]
// CHECK-NEXT: [-2147483648]
gpu.module @division_does_not_trap {
  gpu.func @kernel(%in: memref<8xi32>, %truncated: memref<8xi32> {test.result},
      %floor: memref<8xi32> {test.result}, %ceiling: memref<8xi32> {test.result},
      %overflow: memref<1xi32> {test.result})
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c3 = arith.constant 3 : index
    %four = arith.constant 4 : i32
    %least = arith.constant -2147483648 : i32
    %i = gpu.block_id x
    %n = memref.load %in[%i] : memref<8xi32>
    %x = arith.subi %n, %four : i32
    %a = arith.divsi %four, %x : i32
    %b = arith.floordivsi %four, %x : i32
    %c = arith.ceildivsi %four, %x : i32
    memref.store %a, %truncated[%i] : memref<8xi32>
    memref.store %b, %floor[%i] : memref<8xi32>
    memref.store %c, %ceiling[%i] : memref<8xi32>
    %isMinusOne = arith.cmpi eq, %i, %c3 : index
    %d = arith.divsi %least, %x : i32
    scf.if %isMinusOne {
      memref.store %d, %overflow[%c0] : memref<1xi32>
    }
    gpu.return
  }
}

// CHECK-NEXT: [0, 0, 0, -1, 1, 1, 4, 27]
// CHECK-NEXT: [-64, -27, -8, -1, 0, 1, 8, 27]
// CHECK-NEXT: [1, -1, 1, -1, 1, -1, 1, -1]
gpu.module @powers {
  gpu.func @kernel(%in: memref<8xi32>, %self: memref<8xi32> {test.result},
      %cube: memref<8xi32> {test.result}, %sign: memref<8xi32> {test.result})
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %three = arith.constant 3 : i32
    %four = arith.constant 4 : i32
    %large = arith.constant 1073741824 : i32
    %minusOne = arith.constant -1.0 : f32
    %i = gpu.block_id x
    %n = memref.load %in[%i] : memref<8xi32>
    %x = arith.subi %n, %four : i32
    %a = math.ipowi %x, %x : i32
    memref.store %a, %self[%i] : memref<8xi32>
    %real = arith.sitofp %x : i32 to bf16
    %cubed = math.fpowi %real, %three : bf16, i32
    %b = arith.fptosi %cubed : bf16 to i32
    memref.store %b, %cube[%i] : memref<8xi32>
    %exponent = arith.addi %large, %x : i32
    %power = math.fpowi %minusOne, %exponent : f32, i32
    %c = arith.fptosi %power : f32 to i32
    memref.store %c, %sign[%i] : memref<8xi32>
    gpu.return
  }
}

// 257 + x is not a bf16 where it is odd and above 256, whatever the flags say.
// CHECK-NEXT: [253, 254, 255, 256, 256, 258, 260, 260]
// 2^-15 x is a normal f16 from 2 on, though all but 0 are normal f32.
// CHECK-NEXT: [1, 1, 1, 0, 0, 0, 1, 1]
// CHECK-NEXT: [-1, -1, -1, -1, 0, 1, 2, 2]
// 2^15 x overflows f16 from 2 on.
// CHECK-NEXT: [1, 1, 1, 0, 0, 0, 1, 1]
gpu.module @narrow_floats {
  gpu.func @kernel(%in: memref<8xi32>, %rounded: memref<8xi32> {test.result},
      %normal: memref<8xi32> {test.result}, %clamped: memref<8xi32> {test.result},
      %infinite: memref<8xi32> {test.result})
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %four = arith.constant 4 : i32
    %offset = arith.constant 257.0 : f32
    %tiny = arith.constant 0x0200 : f16
    %low = arith.constant -1.0 : f8E4M3FN
    %high = arith.constant 2.0 : f8E4M3FN
    %i = gpu.block_id x
    %n = memref.load %in[%i] : memref<8xi32>
    %x = arith.subi %n, %four : i32
    %real = arith.sitofp %x : i32 to f32
    %sum = arith.addf %real, %offset : f32
    %narrow = arith.truncf %sum fastmath<fast> : f32 to bf16
    %wide = arith.extf %narrow fastmath<fast> : bf16 to f32
    %a = arith.fptosi %wide : f32 to i32
    memref.store %a, %rounded[%i] : memref<8xi32>
    %half = arith.sitofp %x : i32 to f16
    %small = arith.mulf %half, %tiny : f16
    %isNormal = math.isnormal %small : f16
    %b = arith.extui %isNormal : i1 to i32
    memref.store %b, %normal[%i] : memref<8xi32>
    %byte = arith.sitofp %x : i32 to f8E4M3FN
    %within = math.clampf %byte to [%low, %high] : f8E4M3FN
    %c = arith.fptosi %within : f8E4M3FN to i32
    memref.store %c, %clamped[%i] : memref<8xi32>
    %large = arith.divf %half, %tiny : f16
    %isInfinite = math.isinf %large : f16
    %d = arith.extui %isInfinite : i1 to i32
    memref.store %d, %infinite[%i] : memref<8xi32>
    gpu.return
  }
}
