"""Matmuls with kernels of their own, on numbers whose sums are exact in any order.

A lane that held the wrong row, column or term of a matrix instruction would change the bits.
"""

import math
import random

from harness import add_case, case, expect_same_bits, huge_case
from rounding import rounded

#: The index of a weight's elements, by how it is stored.
WEIGHT_MAPS = {"out_by_in": "n, k", "in_by_out": "k, n"}


class Projection:
    """`residual + x @ w`, where the product is rounded to `element` first."""

    def __init__(self, element, storage, rows, columns, terms, dynamic=""):
        self.sizes = {"m": rows, "n": columns, "k": terms}
        self.loops = ["m, k", WEIGHT_MAPS[storage], "m, n"]
        self.storage, self.results = storage, [None]
        x, w, y = (f"tensor<{shape}x{element}>" for shape in self.shapes(dynamic))
        maps = ", ".join(f"affine_map<(m, n, k) -> ({loops})>" for loops in self.loops)
        self.text = f"""func.func @main(%x: {x}, %w: {w}, %residual: {y}) -> {y} {{
          %zero = arith.constant 0.0 : {element}
          %zeros = linalg.fill ins(%zero : {element}) outs(%residual : {y}) -> {y}
          %p = linalg.contract indexing_maps = [{maps}]
               ins(%x, %w : {x}, {w}) outs(%zeros : {y}) -> {y}
          %y = arith.addf %p, %residual : {y}
          return %y : {y}
        }}"""

    def shapes(self, dynamic=""):
        return [
            "x".join("?" if loop in dynamic else str(self.sizes[loop]) for loop in own.split(", "))
            for own in self.loops
        ]

    def draw(self, number):
        """The rows of x, of the weight for each column, and of the residual."""
        m, n, k = self.sizes.values()
        return [
            [[number() for _ in range(j)] for _ in range(i)] for i, j in [(m, k), (n, k), (m, n)]
        ]

    def run(self, tester, x, w, residual, *flags):
        if self.storage == "in_by_out":
            w = zip(*w, strict=True)
        inputs = [[value for row in matrix for value in row] for matrix in (x, w, residual)]
        outcome = tester.run(self, inputs, *flags, check=False, read=True)
        assert outcome.kernels[0].startswith("matmul")
        return outcome.values[0]


def compute(x, w, residual, element):
    def round_finite(value):
        return rounded(value, element) if math.isfinite(value) else value

    return [
        round_finite(round_finite(sum(a * b for a, b in zip(row, column, strict=True))) + added)
        for row, addends in zip(x, residual, strict=True)
        for column, added in zip(w, addends, strict=True)
    ]


def draw_integers(program):
    generator = random.Random(0)
    return program.draw(lambda: float(generator.choice([-7, -4, -2, -1, 1, 3, 5, 6])))


def check_exact(tester, element, storage, sizes, dynamic, layout):
    program = Projection(element, storage, *sizes, dynamic)
    operands = draw_integers(program)
    flags = [f"--test-layout={layout}"] * bool(layout)
    expect_same_bits(program.run(tester, *operands, *flags), compute(*operands, element))


#: Rows, columns and terms; the dynamic sizes; the layout.
SHAPES = {
    "one_row": ((1, 48, 1024), "", ""),
    "whole_tile": ((16, 64, 256), "", ""),
    "ragged": ((11, 44, 200), "m", ""),
    "odd": ((5, 19, 77), "mnk", ""),
    "many_rows": ((70, 72, 64), "", ""),
    "offset": ((8, 32, 64), "m", "all:offset=1"),
    "in_place": ((9, 24, 40), "", "r0:alias=2"),
}
for i, (title, shape) in enumerate(SHAPES.items()):
    for j, storage in enumerate(WEIGHT_MAPS):
        for k, element in enumerate(["bf16", "f16", "f32"]):
            name = f"products/{title}/{storage}-{element}"
            add_case(name, check_exact, element, storage, *shape, extra=(i + j) % 3 != k)


def check_infinity(tester, storage):
    """Loads past the end repeat the last terms, and zero times infinity would be NaN."""
    program = Projection("bf16", storage, 5, 20, 40)
    x, w, residual = operands = draw_integers(program)
    x[4][39], w[19][38] = math.inf, -math.inf
    wanted = compute(*operands, "bf16")
    assert sum(map(math.isinf, wanted)) >= 23
    expect_same_bits(program.run(tester, x, w, residual), wanted)


def check_batch_invariance(tester, storage, columns, dynamic):
    generator = random.Random(0)
    whole = Projection("f32", storage, 19, columns, 520, dynamic)
    x, w, residual = whole.draw(lambda: rounded(generator.gauss(0, 1), "f32"))
    together = whole.run(tester, x, w, residual, "--batch-invariant")
    alone = Projection("f32", storage, 1, columns, 520, dynamic)
    last = alone.run(tester, x[-1:], w, residual[-1:], "--batch-invariant")
    expect_same_bits(last, together[-columns:])


for storage in WEIGHT_MAPS:
    add_case(f"products/infinity/{storage}", check_infinity, storage)
    add_case(f"products/batch_invariance/{storage}", check_batch_invariance, storage, 32, "m")
    # With many rows and few columns, the factors change roles.
    add_case(f"products/batch_invariance/{storage}-narrow", check_batch_invariance, storage, 8, "")


@case
def sum_is_wider_than_its_result(tester):
    """In bf16 it would stop at 256."""
    program = Projection("bf16", "out_by_in", 2, 8, 4096)
    tester.run(program, [1, 1, 0], check=False).expect_all(0, 4096, "bf16")


@case
def no_terms(tester):
    program = Projection("bf16", "out_by_in", 2, 8, 0, "k")
    tester.run(program, [1, 1, 3], check=False).expect_all(0, 3, "bf16")


@huge_case
def weight_of_over_4_gigabytes(tester):
    program = Projection("bf16", "out_by_in", 1, 2**19 + 8, 4096)
    tester.run(program, [1, 1, 0], check=False).expect_all(0, 4096, "bf16")
