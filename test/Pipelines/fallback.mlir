// Ops that are not fused, against the reference.

// DEFINE: %{check} = fuse-run %s --check --device $device --function
// RUN: for device in cpu sim:sm_90; do \
// RUN:   %{check} sums_bf16_in_f32 && \
// RUN:   %{check} reduces_everything && \
// RUN:   %{check} convolves --input 50 --input 48 && \
// RUN:   %{check} pads_and_joins --input 3x5 && \
// RUN:   %{check} reads_constants && \
// RUN:   %{check} finds_largest && \
// RUN:   %{check} builds_from_scalars && \
// RUN:   %{check} swaps_in_loop && \
// RUN:   %{check} counts_on_device && \
// RUN:   %{check} reshapes_result --input 3x8 && \
// RUN:   %{check} flattens_result --input 3x5 && \
// RUN:   %{check} joins_pieces_of_pieces && \
// RUN:   %{check} sums_nothing && \
// RUN:   %{check} computes_on_host --input =0.5 && \
// RUN:   %{check} tiles --input 37 && \
// RUN:   %{check} branches_on_joined --input 3 --input 5 && \
// RUN:   %{check} branches --input 9 || exit 1; done

// Narrow floats on the host need no support library.
// RUN: fuse-opt %s --fuse-compile='target=cpu function=computes_on_host' \
// RUN:   --fuse-emit-object=path=%t.o -o /dev/null
// RUN: llvm-nm --undefined-only %t.o | FileCheck %s --check-prefix=LIBM --implicit-check-not=__
// LIBM: U erff

// RUN: not fuse-run %s --function convolves --input 50 --input 49 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WINDOW
// WINDOW: dimension 0 of argument 0 is too small for the op that indexes it

// RUN: not fuse-run %s --function reshapes_result --input 3x9 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CAST
// CAST: dimension 1 of argument 0 must equal a static size, but they are 9 and 8

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>

func.func @sums_bf16_in_f32(%a: tensor<3x2048xbf16>, %b: tensor<2048x5xbf16>)
    -> tensor<3x5xbf16> {
  %zeros = arith.constant dense<0.0> : tensor<3x5xbf16>
  %c = linalg.matmul ins(%a, %b : tensor<3x2048xbf16>, tensor<2048x5xbf16>)
      outs(%zeros : tensor<3x5xbf16>) -> tensor<3x5xbf16>
  return %c : tensor<3x5xbf16>
}

func.func @reduces_everything(%x: tensor<3x4xf32>) -> (tensor<f32>, f32) {
  %one = arith.constant dense<1.0> : tensor<f32>
  %product = linalg.reduce { arith.mulf } ins(%x : tensor<3x4xf32>)
      outs(%one : tensor<f32>) dimensions = [0, 1]
  %scalar = tensor.extract %product[] : tensor<f32>
  return %product, %scalar : tensor<f32>, f32
}

func.func @convolves(%x: tensor<?xf16>, %bias: tensor<?xf16>) -> tensor<?xf16> {
  %filter = arith.constant dense<[0.25, 0.5, -1.0]> : tensor<3xf16>
  %y = linalg.conv_1d ins(%x, %filter : tensor<?xf16>, tensor<3xf16>)
      outs(%bias : tensor<?xf16>) -> tensor<?xf16>
  return %y : tensor<?xf16>
}

func.func @pads_and_joins(%x: tensor<?x5xf32>) -> (tensor<?x8xf32>, tensor<?x8xf32>) {
  %seven = arith.constant 7.0 : f32
  %padded = tensor.pad %x low[1, 2] high[0, 1] {
  ^bb0(%r: index, %c: index):
    tensor.yield %seven : f32
  } : tensor<?x5xf32> to tensor<?x8xf32>
  %twice = tensor.concat dim(0) %padded, %padded
      : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  return %twice, %padded : tensor<?x8xf32>, tensor<?x8xf32>
}

func.func @reads_constants(%x: tensor<3xf32>)
    -> (tensor<3xf32>, tensor<3xi1>, tensor<5000xbf16>) {
  %mask = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %weights = arith.constant dense_resource<weights> : tensor<3xf32>
  %large = arith.constant dense<1.5> : tensor<5000xbf16>
  %y = arith.select %mask, %weights, %x : tensor<3xi1>, tensor<3xf32>
  return %y, %mask, %large : tensor<3xf32>, tensor<3xi1>, tensor<5000xbf16>
}

func.func @finds_largest(%x: tensor<300x7xf32>) -> tensor<300xi64> {
  %least = arith.constant dense<0xFF800000> : tensor<300xf32>
  %first = arith.constant dense<0> : tensor<300xi64>
  %largest, %where = linalg.generic {indexing_maps = [#all, #row, #row],
                                     iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<300x7xf32>) outs(%least, %first : tensor<300xf32>, tensor<300xi64>) {
  ^bb0(%value: f32, %best: f32, %place: i64):
    %index = linalg.index 1 : index
    %here = arith.index_cast %index : index to i64
    %wins = arith.cmpf ogt, %value, %best : f32
    %next_best = arith.select %wins, %value, %best : f32
    %next_place = arith.select %wins, %here, %place : i64
    linalg.yield %next_best, %next_place : f32, i64
  } -> (tensor<300xf32>, tensor<300xi64>)
  return %where : tensor<300xi64>
}

func.func @builds_from_scalars(%x: tensor<4xbf16>, %s: bf16)
    -> (tensor<2xbf16>, tensor<4xbf16>, bf16) {
  %c2 = arith.constant 2 : index
  %element = tensor.extract %x[%c2] : tensor<4xbf16>
  %product = arith.mulf %element, %s : bf16
  %pair = tensor.from_elements %s, %product : tensor<2xbf16>
  %changed = tensor.insert %s into %x[%c2] : tensor<4xbf16>
  return %pair, %changed, %product : tensor<2xbf16>, tensor<4xbf16>, bf16
}

func.func @swaps_in_loop(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>)
    -> (tensor<4x4xf32>, tensor<4x4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %last:2 = scf.for %i = %c0 to %c5 step %c1 iter_args(%a = %x, %b = %y)
      -> (tensor<4x4xf32>, tensor<4x4xf32>) {
    %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
    %product = linalg.matmul ins(%a, %b : tensor<4x4xf32>, tensor<4x4xf32>)
        outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
    scf.yield %product, %a : tensor<4x4xf32>, tensor<4x4xf32>
  }
  return %last#0, %last#1 : tensor<4x4xf32>, tensor<4x4xf32>
}

func.func @counts_on_device(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant dense<0> : tensor<i32>
  %one = arith.constant dense<1> : tensor<i32>
  %three = arith.constant 3 : i32
  %last:3 = scf.while (%i = %zero, %a = %x, %b = %y)
      : (tensor<i32>, tensor<4xf32>, tensor<4xf32>)
      -> (tensor<i32>, tensor<4xf32>, tensor<4xf32>) {
    %count = tensor.extract %i[] : tensor<i32>
    %more = arith.cmpi slt, %count, %three : i32
    scf.condition(%more) %i, %a, %b : tensor<i32>, tensor<4xf32>, tensor<4xf32>
  } do {
  ^bb0(%i: tensor<i32>, %a: tensor<4xf32>, %b: tensor<4xf32>):
    %next = arith.addi %i, %one : tensor<i32>
    %sum = arith.addf %a, %b : tensor<4xf32>
    scf.yield %next, %sum, %a : tensor<i32>, tensor<4xf32>, tensor<4xf32>
  }
  return %last#1 : tensor<4xf32>
}

func.func @reshapes_result(%x: tensor<?x?xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %pairs = arith.muli %rows, %c4 : index
  %shape = tensor.from_elements %pairs, %c2 : tensor<2xindex>
  %negated = arith.negf %x : tensor<?x?xf32>
  %known = tensor.cast %negated : tensor<?x?xf32> to tensor<?x8xf32>
  %y = tensor.reshape %known(%shape) : (tensor<?x8xf32>, tensor<2xindex>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

func.func @flattens_result(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %square = arith.mulf %x, %x : tensor<?x?xf32>
  %y = tensor.collapse_shape %square [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}

// %negated is read again after it has been joined.
func.func @joins_pieces_of_pieces(%x: tensor<4x8xf32>) -> tensor<8x16xf32> {
  %negated = arith.negf %x : tensor<4x8xf32>
  %exp = math.exp %x : tensor<4x8xf32>
  %top = tensor.concat dim(1) %negated, %exp
      : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
  %square = arith.mulf %negated, %negated : tensor<4x8xf32>
  %bottom = tensor.concat dim(1) %square, %square
      : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x16xf32>
  %whole = tensor.concat dim(0) %top, %bottom
      : (tensor<4x16xf32>, tensor<4x16xf32>) -> tensor<8x16xf32>
  %y = arith.addf %whole, %whole : tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}

func.func @sums_nothing(%a: tensor<8x0xf32>, %b: tensor<0x8xf32>) -> tensor<8x8xf32> {
  %ones = arith.constant dense<1.0> : tensor<8x8xf32>
  %c = linalg.matmul ins(%a, %b : tensor<8x0xf32>, tensor<0x8xf32>)
      outs(%ones : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %c : tensor<8x8xf32>
}

func.func @computes_on_host(%x: f32, %h: f16) -> (f32, f16, f8E5M2) {
  %erf = math.erf %x : f32
  %root = math.rsqrt %erf : f32
  %tanh = math.tanh %h : f16
  %byte = arith.truncf %x : f32 to f8E5M2
  return %root, %tanh, %byte : f32, f16, f8E5M2
}

// The temporary's size changes from tile to tile.
func.func @tiles(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %init = tensor.empty(%size) : tensor<?xf32>
  %y = scf.for %i = %c0 to %size step %c8 iter_args(%done = %init) -> tensor<?xf32> {
    %rest = arith.subi %size, %i : index
    %count = arith.minsi %rest, %c8 : index
    %tile = tensor.extract_slice %x[%i] [%count] [1] : tensor<?xf32> to tensor<?xf32>
    %empty = tensor.empty(%count) : tensor<?xf32>
    %exp = linalg.exp ins(%tile : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
    %next = tensor.insert_slice %exp into %done[%i] [%count] [1]
        : tensor<?xf32> into tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

// The condition is on the device.
func.func @branches(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %first = tensor.extract %x[%c0] : tensor<?xf32>
  %positive = arith.cmpf ogt, %first, %zero : f32
  %y = scf.if %positive -> tensor<?xf32> {
    %negated = arith.negf %x : tensor<?xf32>
    scf.yield %negated : tensor<?xf32>
  } else {
    scf.yield %x : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}

{-#
  dialect_resources: {
    builtin: { weights: "0x040000000000803F0000004000004040" }
  }
#-}

// The result's size is a sum that only the branches compute.
func.func @branches_on_joined(%x: tensor<?xf32>, %y: tensor<?xf32>, %negate: i1)
    -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %joined = tensor.concat dim(0) %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %0 = scf.if %negate -> tensor<?xf32> {
    %n = tensor.dim %joined, %c0 : tensor<?xf32>
    %init = tensor.empty(%n) : tensor<?xf32>
    %1 = linalg.negf ins(%joined : tensor<?xf32>) outs(%init : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %1 : tensor<?xf32>
  } else {
    %n = tensor.dim %joined, %c0 : tensor<?xf32>
    %init = tensor.empty(%n) : tensor<?xf32>
    %1 = linalg.abs ins(%joined : tensor<?xf32>) outs(%init : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %1 : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}
