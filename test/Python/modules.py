"""Linalg for the tests that use no PyTorch."""

from mlir_fuse import _formulas
from mlir_fuse._linalg import Builder

ROWS = (0, 1)


def norm_ir(width, dtype="f32"):
    builder = Builder([None, width])
    x, weight = builder.argument(dtype, ROWS), builder.argument(dtype, (1,))
    return builder.finish([(_formulas.rms_norm(x, weight, 1e-6, 0.0, "llama")[0], ROWS)])


def gate_ir(width, activation, dtype="f32"):
    builder = Builder([None, width])
    gate, up = builder.argument(dtype, ROWS), builder.argument(dtype, ROWS)
    return builder.finish([(_formulas.gated_mul(gate, up, activation), ROWS)])


# Scales a matrix, and sums the columns of the product.
SCALE_AND_SUM = """
#all = affine_map<(r, c) -> (r, c)>
func.func @scale(%x: tensor<?x8xf32>, %factor: f32) -> (tensor<?x8xf32>, tensor<8xf32>) {
  %y = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<?x8xf32>) outs(%x : tensor<?x8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %product = arith.mulf %in, %factor : f32
    linalg.yield %product : f32
  } -> tensor<?x8xf32>
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %sum = linalg.reduce {arith.addf} ins(%y : tensor<?x8xf32>) outs(%zeros : tensor<8xf32>)
      dimensions = [0]
  return %y, %sum : tensor<?x8xf32>, tensor<8xf32>
}
"""
