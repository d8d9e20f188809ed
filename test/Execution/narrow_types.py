"""Every number of each 8-bit and 4-bit float, and every tie between two, through the casts."""

import itertools
import math
from typing import NamedTuple

from builder import Program
from harness import add_case, expect_same_bits


class Format(NamedTuple):
    fraction_bits: int
    least_exponent: int
    largest: float
    #: What a positive number beyond the range gives.
    overflow: float
    has_negative_zero: bool = True

    def numbers(self):
        """From 0 to the largest, and the one that would follow. Every other one is even."""
        value, unit = 0.0, 2.0 ** (self.least_exponent - self.fraction_bits)
        while value <= self.largest:
            yield value
            unit *= 1 + (value == unit * 2 ** (self.fraction_bits + 1))
            value += unit
        yield value

    def give(self, sign, value):
        value = self.overflow if value > self.largest else value
        return sign * value if value or self.has_negative_zero else 0.0


FORMATS = {
    "f8E4M3FN": Format(3, -6, 448, math.nan),
    "f8E5M2": Format(2, -14, 57344, math.inf),
    "f8E4M3FNUZ": Format(3, -7, 240, math.nan, has_negative_zero=False),
    "f8E5M2FNUZ": Format(2, -15, 57344, math.nan, has_negative_zero=False),
    "f4E2M1FN": Format(1, 0, 6, 6),
}


def run_cast(tester, source, result, values, right):
    """A whole number of vectors, since a chip's instructions take pairs."""
    padding = [1.0] * (-len(values) % 16)
    p = Program(1, len(values + padding))
    program = p.finish(p.argument("rc", source).to(result))
    outcome = tester.run(program, [values + padding], read=True, check=False)
    expect_same_bits(outcome.values[0], right + padding)


def widens_exactly(tester, t):
    numbers = list(FORMATS[t].numbers())
    values = [FORMATS[t].give(sign, value) for value in numbers for sign in (1, -1)]
    run_cast(tester, t, "f32", values, values)


def rounds_to_nearest_even(tester, t):
    cases = [(2.0**-140, 0.0), (1e30, math.inf), (math.inf, math.inf)]
    for code, (low, high) in enumerate(itertools.pairwise(FORMATS[t].numbers())):
        tie = (low + high) / 2
        cases += [(low, low), (tie * (1 - 2**-20), low), (tie * (1 + 2**-20), high)]
        cases.append((tie, high if code % 2 else low))
    values = [sign * value for value, _ in cases for sign in (1, -1)]
    right = [FORMATS[t].give(sign, wanted) for _, wanted in cases for sign in (1, -1)]
    run_cast(tester, "f32", t, [*values, math.nan], [*right, 6 if t == "f4E2M1FN" else math.nan])


for function, element in itertools.product([widens_exactly, rounds_to_nearest_even], FORMATS):
    add_case(f"narrow_types/{function.__name__}-{element}", function, element)
