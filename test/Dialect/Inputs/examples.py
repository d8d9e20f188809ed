"""Prints each example of a reference page inside a function that defines what it uses."""

import re
import sys
from pathlib import Path

AROUND_ROWWISE = """
func.func @example{n}(%x: tensor<8x64xf32>, %w: tensor<64xf32>, %init: tensor<8x64xf32>) {{
  {example}
  return
}}"""
AROUND_BODY_OP = """
func.func @example{n}(%t: tensor<8x64x{type}>, %eps: {type}) {{
  %0 = fuse.rowwise row_rank = 1
      maps = [affine_map<(r, c) -> (r, c)>, affine_map<(r, c) -> (r, c)>]
      ins(%t : tensor<8x64x{type}>) outs(%t : tensor<8x64x{type}>) {{
  ^bb0(%x: {type}):
    %product = arith.mulf %x, %x : {type}
    {example}
    fuse.yield %x : {type}
  }} -> tensor<8x64x{type}>
  return
}}"""

page = Path(sys.argv[1]).read_text("utf-8")
for n, example in enumerate(re.findall(r"```mlir\n(.*?)```", page, re.S)):
    around = AROUND_ROWWISE if "fuse.rowwise" in example else AROUND_BODY_OP
    print(around.format(n=n, example=example, type=example.split()[-1]))
