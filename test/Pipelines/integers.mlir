// Integers that are unsigned, wider than a register, or of the index dialect.

// RUN: fuse-run %s --device cpu --check --function unsigned_boundary --input =200 | FileCheck %s
// RUN: fuse-run %s --device sim:sm_90 --check --function unsigned_boundary --input =200 | FileCheck %s
// CHECK: result 0: 4xui8, from 144 to 144
func.func @unsigned_boundary(%x: tensor<4xui8>) -> tensor<4xui8> {
  %signless = builtin.unrealized_conversion_cast %x : tensor<4xui8> to tensor<4xi8>
  %sum = arith.addi %signless, %signless : tensor<4xi8>
  %unsigned = builtin.unrealized_conversion_cast %sum : tensor<4xi8> to tensor<4xui8>
  return %unsigned : tensor<4xui8>
}

// RUN: fuse-run %s --device cpu --check --function unsigned_constant \
// RUN:   | FileCheck %s --check-prefix=CONSTANT
// CONSTANT: result 0: 2xui8, from 1 to 200
func.func @unsigned_constant() -> tensor<2xui8> {
  %table = arith.constant dense<[1, 200]> : tensor<2xui8>
  return %table : tensor<2xui8>
}

// RUN: fuse-run %s --device cpu --check --function unsigned_tosa --input =200 \
// RUN:   | FileCheck %s --check-prefix=TOSA
// TOSA: result 0: 4xf32, from 200 to 200
func.func @unsigned_tosa(%x: tensor<4xui8>) -> tensor<4xf32> {
  %y = tosa.cast %x : (tensor<4xui8>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// RUN: fuse-run %s --device cpu --check --function unsigned_loop --input =1 \
// RUN:   | FileCheck %s --check-prefix=LOOP
// LOOP: result 0: 4xf32, from 4 to 4
func.func @unsigned_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %from = arith.constant 120 : i8
  %to = arith.constant 140 : i8
  %step = arith.constant 10 : i8
  %y = scf.for unsigned %i = %from to %to step %step iter_args(%a = %x) -> tensor<4xf32> : i8 {
    %twice = arith.addf %a, %a : tensor<4xf32>
    scf.yield %twice : tensor<4xf32>
  }
  return %y : tensor<4xf32>
}

// RUN: fuse-run %s --device cpu --check --function bits_of_floats
func.func @bits_of_floats(%x: tensor<4xf32>) -> tensor<4xi32> {
  %bits = tensor.bitcast %x : tensor<4xf32> to tensor<4xi32>
  return %bits : tensor<4xi32>
}

// RUN: fuse-run %s --device sim:sm_90 --function index_ops | FileCheck %s --check-prefix=INDEX
// INDEX: result 0: 4xi32, from 0 to 6
func.func @index_ops() -> tensor<4xi32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %twice = index.add %i, %i
    %narrow = index.casts %twice : index to i32
    tensor.yield %narrow : i32
  } : tensor<4xi32>
  return %y : tensor<4xi32>
}

// RUN: not fuse-opt %s --fuse-compile='target=sm_90 function=wide_conversion' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WIDE
// WIDE: error: 'arith.fptosi' op cannot be compiled for a GPU, where an integer that meets a float must have at most 64 bits
// RUN: fuse-run %s --device cpu --function wide_conversion --input =3 | FileCheck %s --check-prefix=HOST
// HOST: result 0: 4xf32, from 9 to 9
func.func @wide_conversion(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %out: f32) {
    %wide = arith.fptosi %a : f32 to i128
    %square = arith.muli %wide, %wide : i128
    %back = arith.sitofp %square : i128 to f32
    linalg.yield %back : f32
  }
  return %y : tensor<4xf32>
}
