"""Tensors that are misaligned, strided or overwritten in place.

fuse-run puts guard bytes around each tensor and between its rows: NaN beside an argument,
and a pattern that must survive beside a result.
"""

from builder import Program
from harness import add_case, case
from operators import OPERATORS

LAYOUTS = {
    "all_offset": "all:offset=3",
    "input_offset": "a0:offset=1",
    "padded": "all:padding=8",
    "odd_padding": "a0:padding=3,r0:padding=5",
    "strided": "a0:step=2,r0:step=3",
}


def check_layout(tester, name, element, rows, width, layout):
    tester.run(OPERATORS[name](Program(rows, width, "r"), element), [], f"--test-layout={layout}")


for i, name in enumerate(["llama_norm", "norm_backward", "packed_gelu_backward", "silu_mul"]):
    for j, (title, layout) in enumerate(LAYOUTS.items()):
        for k, (rows, width) in enumerate([(67, 64), (5, 4096), (9, 341), (2, 16385)]):
            arguments = (name, ["bf16", "f32", "f16"][(i + j) % 3], rows, width, layout)
            extra = (i + j + k) % 4 != 0
            add_case(f"layouts/{name}/{title}-{width}", check_layout, *arguments, extra=extra)

for i, (name, layout) in enumerate(
    [
        ("llama_norm", "r0:alias=0"),
        ("add_norm", "r0:alias=0,r1:alias=1"),
        ("silu_mul", "r0:alias=1"),
        ("norm_backward", "r0:alias=2"),
    ]
):
    for k, (rows, width) in enumerate([(70, 50), (3, 65537), (5, 4096), (33, 4231)]):
        arguments = (name, "bf16", rows, width, layout)
        add_case(
            f"layouts/{name}/in_place-{width}", check_layout, *arguments, extra=(i + k) % 2 == 0
        )


@case
def in_place_transpose_is_right_or_refused(tester):
    path = tester.write(
        b"""func.func @main(%x: tensor<96x96xf32>) -> tensor<96x96xf32> {
          %e = tensor.empty() : tensor<96x96xf32>
          %t = linalg.transpose ins(%x : tensor<96x96xf32>) outs(%e : tensor<96x96xf32>)
               permutation = [1, 0]
          %y = linalg.mul ins(%x, %t : tensor<96x96xf32>, tensor<96x96xf32>)
               outs(%e : tensor<96x96xf32>) -> tensor<96x96xf32>
          return %y : tensor<96x96xf32>
        }""",
        ".mlir",
    )
    try:
        tester.run_file(path, [], "--test-layout=r0:alias=0")
    except AssertionError:
        if not tester.printed("error: .*overlap"):
            raise
