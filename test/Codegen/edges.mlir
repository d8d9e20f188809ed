// DEFINE: %{run} = fuse-run %s --function

#element = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>

// In one f32 chain, the sum of these ones would stop at 2^24.
// RUN: %{run} long_sum --device cpu --input =1 | FileCheck %s --check-prefix=LONG
// LONG: result 0: 1xf32, from 1.75e+07 to 1.75e+07
func.func @long_sum(%x: tensor<1x2500000x7xbf16>) -> tensor<1xf32> {
  %init = tensor.empty() : tensor<1xf32>
  %0 = fuse.rowwise row_rank = 2
      maps = [affine_map<(r, h, c) -> (r, h, c)>, affine_map<(r, h, c) -> (r)>]
      ins(%x : tensor<1x2500000x7xbf16>) outs(%init : tensor<1xf32>) {
  ^bb0(%a: bf16):
    %f = arith.extf %a : bf16 to f32
    %sum = fuse.row_reduce add %f : f32
    fuse.yield %sum : f32
  } -> tensor<1xf32>
  return %0 : tensor<1xf32>
}

// No operand of the finishing kernel has the loop of size 1.
// RUN: %{run} column_output_without_sum --device sim:sm_90 --check
func.func @column_output_without_sum(%x: tensor<4x1x8xf32>, %w: tensor<8xf32>)
    -> (tensor<4x1x8xf32>, tensor<8xf32>) {
  %0:2 = fuse.rowwise row_rank = 2
      maps = [affine_map<(r, h, c) -> (r, h, c)>, affine_map<(r, h, c) -> (c)>,
              affine_map<(r, h, c) -> (r, h, c)>, affine_map<(r, h, c) -> (c)>]
      ins(%x, %w : tensor<4x1x8xf32>, tensor<8xf32>)
      outs(%x, %w : tensor<4x1x8xf32>, tensor<8xf32>) {
  ^bb0(%a: f32, %g: f32):
    %e = math.exp %g : f32
    %y = arith.mulf %a, %e : f32
    fuse.yield %y, %e : f32, f32
  } -> tensor<4x1x8xf32>, tensor<8xf32>
  return %0#0, %0#1 : tensor<4x1x8xf32>, tensor<8xf32>
}

// With batch invariance, neither a stride nor an address changes a sum's order.
// DEFINE: %{sum} = %{run} row_sum --device sim:sm_90 --batch-invariant --input 5x1000
// RUN: %{sum} --output %t.dense.npy
// RUN: %{sum} --output %t.padded.npy --test-layout=a0:padding=1
// RUN: %{sum} --output %t.shifted.npy --test-layout=a0:offset=1
// RUN: cmp %t.dense.npy %t.padded.npy
// RUN: cmp %t.dense.npy %t.shifted.npy
func.func @row_sum(%x: tensor<?x?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %init = tensor.empty(%rows) : tensor<?xf32>
  %0 = fuse.rowwise row_rank = 1 maps = [#element, #row]
      ins(%x : tensor<?x?xf32>) outs(%init : tensor<?xf32>) {
  ^bb0(%a: f32):
    %sum = fuse.row_reduce add %a : f32
    fuse.yield %sum : f32
  } -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// Threads run on from one row into the next, past a weight and a row's scale.
// RUN: %{run} merged_rows --device sim:sm_90 --check --input 37x24
// RUN: %{run} merged_rows --device sim:sm_90 --check --input 37x0
func.func @merged_rows(%x: tensor<?x?xf32>, %w: tensor<?xf32>,
                       %scales: tensor<?xf32>) -> tensor<?x?xf32> {
  %0 = fuse.rowwise row_rank = 1
      maps = [#element, affine_map<(r, c) -> (c)>, #row, #element]
      ins(%x, %w, %scales : tensor<?x?xf32>, tensor<?xf32>, tensor<?xf32>)
      outs(%x : tensor<?x?xf32>) {
  ^bb0(%a: f32, %g: f32, %s: f32):
    %y = math.fma %a, %g, %s : f32
    fuse.yield %y : f32
  } -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
