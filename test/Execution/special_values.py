"""NaN and infinity spread as in the source program, and a run can be repeated."""

import math
import random

from builder import Program
from harness import add_case, expect_same_bits
from operators import OPERATORS

ROWS = 9


def stays_in_its_row(tester, name, element, width, special):
    """The check finds a NaN that is missing; this also compares the other rows' bits."""
    generator = random.Random(0)
    clean = [generator.gauss(0, 1) for _ in range(ROWS * width)]
    spoiled = list(clean)
    # The ends of a row are what a neighbour's vector may take in.
    spoiled[2 * width - 1] = spoiled[5 * width] = special
    program = OPERATORS[name](Program(ROWS, width), element)
    before, after = (tester.run(program, [x], read=True).values[0] for x in (clean, spoiled))
    for row in range(ROWS):
        part = slice(row * width, (row + 1) * width)
        if row in (1, 5):
            assert not all(map(math.isfinite, after[part])), f"row {row} is finite"
        else:
            expect_same_bits(after[part], before[part])


for name, element, width, special in [
    ("llama_norm", "bf16", 41, math.nan),
    ("llama_norm", "f16", 4231, math.inf),
    ("add_norm", "f32", 341, -math.inf),
    ("norm_backward", "bf16", 50, math.nan),
    ("softmax", "f32", 341, math.nan),
    ("fp8_norm", "bf16", 64, math.nan),
    ("silu_mul", "f16", 41, math.nan),
    ("gelu_erf_mul", "bf16", 50, math.inf),
]:
    title = f"special_values/{special}_stays_in_its_row-{name}"
    add_case(title, stays_in_its_row, name, element, width, special)


def masked_softmax(tester):
    row = [0.0, -math.inf] * 25
    outcome = tester.run(OPERATORS["softmax"](Program(1, 50), "bf16"), [row], read=True)
    expect_same_bits(outcome.values[0], [0.0400390625, 0] * 25)


def zero_rows(tester):
    outcome = tester.run(OPERATORS["llama_norm"](Program(3, 341), "f16"), [0, 1], read=True)
    expect_same_bits(outcome.values[0], [0] * 3 * 341)


def repeats(tester, name, rows, width):
    program = OPERATORS[name](Program(rows, width), "f32")
    first = tester.run(program, check=False, read=True).values
    for _ in range(4 if tester.is_gpu else 1):
        assert tester.run(program, check=False, read=True).values == first, "the bits changed"


add_case("special_values/masked_softmax", masked_softmax)
add_case("special_values/zero_rows", zero_rows)
add_case("special_values/repeats-norm_backward", repeats, "norm_backward", 2001, 128)
add_case("special_values/repeats-llama_norm", repeats, "llama_norm", 2, 65537)
