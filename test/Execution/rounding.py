"""The rounding rule of docs/numerics.md, bit for bit.

Each case also works out the likely mistake, and makes sure that its inputs tell the two apart.
"""

import math
import random

import operators
from builder import Program
from harness import add_case, case, expect_same_bits

#: Significant bits, and the exponent of the smallest normal number.
FORMATS = {
    "f32": (24, -126),
    "bf16": (8, -126),
    "f16": (11, -14),
    "f8E4M3FN": (4, -6),
    "f8E5M2": (3, -14),
}
WIDTH = 341


def last_place(value, element):
    bits, lowest = FORMATS[element]
    return 2.0 ** (max(math.frexp(value)[1] - 1, lowest) - bits + 1)


def rounded(value, element):
    unit = last_place(value, element)
    return math.copysign(round(value / unit) * unit, value)


def is_clear(value, element):
    """Whether an error of f32's size cannot change how `value` rounds."""
    return rounded(value * (1 - 1e-5), element) == rounded(value * (1 + 1e-5), element)


def draw(element, seed, count=WIDTH):
    generator = random.Random(seed)
    return [rounded(generator.uniform(-4, 4), element) for _ in range(count)]


def expect(tester, program, inputs, right, mistaken, kernels=1):
    assert right != mistaken, "the inputs cannot show the mistake"
    expect_same_bits(tester.run(program, inputs, read=True, kernels=kernels).values[0], right)


def each_op_rounds(tester, t):
    p = Program(1, WIDTH)
    a, b, c, d = (p.argument("rc", t) for _ in range(4))
    inputs = [draw(t, seed) for seed in range(4)]
    columns = list(zip(*inputs, strict=True))
    right = [rounded(rounded(rounded(a * b, t) + c, t) * d, t) for a, b, c, d in columns]
    contracted = [rounded(rounded(a * b + c, t) * d, t) for a, b, c, d in columns]
    expect(tester, p.finish((a * b + c) * d), inputs, right, contracted)


def division_rounds_once(tester, t):
    p = Program(1, WIDTH)
    a, b = p.argument("rc", t), p.argument("rc", t)
    inputs = [draw(t, 0), [rounded(abs(value) + 0.5, t) for value in draw(t, 1)]]
    columns = list(zip(*inputs, strict=True))
    right = [rounded(rounded(a / b, t) - a, t) for a, b in columns]
    by_reciprocal = [rounded(rounded(a * rounded(1 / b, t), t) - a, t) for a, b in columns]
    expect(tester, p.finish(a / b - a), inputs, right, by_reciprocal)


def cast_pair_stays(tester, t):
    p = Program(1, WIDTH)
    x, values = p.argument("rc", "f32"), draw("f32", 0)
    right = [rounded(value, t) - value + 0.0 for value in values]
    expect(tester, p.finish(x.to(t).to("f32") - x), [values], right, [0.0] * WIDTH)


def ties_go_to_even(tester, t):
    bits, lowest = FORMATS[t]
    ties = [(2**bits + odd) * 2.0**-bits for odd in range(1, min(2**bits, 64), 2)]
    ties += [odd * 2.0 ** (lowest - bits) for odd in (1, 3, 5, 7)]
    near = [value + side * last_place(value, "f32") for value in ties for side in (-1, 0, 1)]
    values = [sign * value for value in near for sign in (1, -1)]
    p = Program(1, len(values))
    program = p.finish((-p.argument("rc", "f32")).to(t))
    right = [rounded(-value, t) for value in values]
    away = [rounded(-value * (1 + 1e-12), t) for value in values]
    expect(tester, program, [values], right, away)


def only_clamps_saturate(tester, t):
    """NVIDIA's conversion saturates by itself, and stands in for the clamps that do the same."""
    largest, overflow = (448, math.nan) if t == "f8E4M3FN" else (57344, math.inf)
    tie = largest + last_place(largest, t) / 2
    sizes = [1, largest / 2, largest, tie * (1 - 2**-20), tie, tie * 1.25, 4 * largest, math.inf]
    values = [
        sign * rounded(s, "f32") if s < math.inf else sign * s for s in sizes for sign in (1, -1)
    ]
    values = [*values, math.nan, *values[1:]]
    steps = {
        "maximumf": lambda x, bound: x if math.isnan(x) else max(x, bound),
        "minimumf": lambda x, bound: x if math.isnan(x) else min(x, bound),
        "maxnumf": lambda x, bound: bound if math.isnan(x) else max(x, bound),
        "minnumf": lambda x, bound: bound if math.isnan(x) else min(x, bound),
    }

    def cast(x):
        near = rounded(x, t) if math.isfinite(x) else x
        return math.copysign(overflow, x) if abs(near) > largest else near

    for clamps in [
        [],
        [("maximumf", -1), ("minimumf", 1)],
        [("minimumf", 1), ("maximumf", -1)],
        [("maxnumf", -1), ("minnumf", 1)],
        [("minnumf", 1), ("maximumf", -1)],
        [("maximumf", -0.5), ("minimumf", 0.5)],
        [("maximumf", -2), ("minimumf", 2)],
        [("minimumf", 1)],
        [("maximumf", -1), ("minimumf", 1), ("maximumf", 2)],
        [("minimumf", -2), ("maximumf", -1)],
    ]:
        p = Program(1, len(values))
        x, right = -p.argument("rc", "f32"), [-value for value in values]
        for op, factor in clamps:
            x = x.apply(f"arith.{op}", factor * largest)
            right = [steps[op](value, factor * largest) for value in right]
        outcome = tester.run(p.finish(x.to(t)), [values], read=True)
        expect_same_bits(outcome.values[0], [cast(value) for value in right])


def double_rounds_once(tester, t):
    values = [1 + (odd + 2.0**-30) * 2.0 ** -FORMATS[t][0] for odd in range(1, 64, 2)]
    p = Program(1, len(values))
    program = p.finish((-p.argument("rc", "f64")).to(t))
    right = [rounded(-value, t) for value in values]
    expect(tester, program, [values], right, [rounded(rounded(-v, "f32"), t) for v in values])


def residual_rounds_before_the_norm(tester, t):
    inputs = [draw(t, 0), draw(t, 1), 1]
    outcome = tester.run(operators.add_norm(Program(1, WIDTH), t), inputs, read=True)

    def normalize(row):
        root = math.sqrt(sum(value * value for value in row) / WIDTH + operators.EPSILON)
        return [value / root for value in row]

    sums = [a + b for a, b in zip(inputs[0], inputs[1], strict=True)]
    expect_same_bits(outcome.values[1], [rounded(value, t) for value in sums])
    right, mistaken = normalize(outcome.values[1]), normalize(sums)
    clear = [i for i in range(WIDTH) if is_clear(right[i], t)]
    assert any(rounded(right[i], t) != rounded(mistaken[i], t) for i in clear)
    expect_same_bits([outcome.values[0][i] for i in clear], [rounded(right[i], t) for i in clear])


def activation_rounds_once(tester, t):
    """Spelled in 16 bits, SiLU is still evaluated in f32; the product is outside it."""

    def silu(x):
        return x / (1 + math.exp(-x))

    gates = [x for x in draw(t, 0) if is_clear(silu(x), t)]
    ups = draw(t, 1, len(gates))
    p = Program(1, len(gates))
    program = p.finish(operators.silu(p.argument("rc", t)) * p.argument("rc", t))
    right = [rounded(rounded(silu(x), t) * up, t) for x, up in zip(gates, ups, strict=True)]
    unrounded = [rounded(silu(x) * up, t) for x, up in zip(gates, ups, strict=True)]
    expect(tester, program, [gates, ups], right, unrounded)


def sums_accumulate_in_f32(tester, t):
    """In 16 bits, a sum of ones stops growing at 256 or at 2048."""
    for rows, columns, axis in [(2, 8192, "c"), (8192, 8, "r")]:
        p = Program(rows, columns)
        x = p.argument("rc", t)
        outcome = tester.run(p.finish((x * x).sum(axis)), [1], read=True)
        expect_same_bits(outcome.values[0], [8192] * min(rows, columns))


def only_a_dot_product_keeps_its_products(tester, t):
    """Each square loses its last term when it is rounded, and the rest cancels."""
    unit = last_place(1, t)
    inputs = [[1 + unit, 1 + 2 * unit] * 32, [1 + unit, -1] * 32]
    exact = [32 * unit**2]
    p = Program(1, 64)
    a, b = p.argument("rc", t), p.argument("rc", t)
    expect(tester, p.finish(p.dot(a, b)), inputs, exact, [0.0])
    p = Program(1, 64)
    a, b = p.argument("rc", t), p.argument("rc", t)
    expect(tester, p.finish((a * b).sum()), inputs, [0.0], exact)


for function in [
    only_a_dot_product_keeps_its_products,
    each_op_rounds,
    division_rounds_once,
    double_rounds_once,
    residual_rounds_before_the_norm,
    activation_rounds_once,
    sums_accumulate_in_f32,
]:
    for element in ("bf16", "f16"):
        add_case(f"rounding/{function.__name__}-{element}", function, element)
for function in [cast_pair_stays, ties_go_to_even]:
    for element in ("bf16", "f16", "f8E4M3FN", "f8E5M2"):
        add_case(f"rounding/{function.__name__}-{element}", function, element)
for element in ("f8E4M3FN", "f8E5M2"):
    add_case(f"rounding/only_clamps_saturate-{element}", only_clamps_saturate, element)


@case
def scales_round_to_the_nearest_power_of_two(tester):
    """A tie goes up, and the least scale is a subnormal f32."""
    factors = {1.0: 1, 1.25: 1, 1.5 - 2.0**-20: 1, 1.5: 2, 1.75: 2}
    powers = [2.0**exponent for exponent in range(-127, 127)]
    values = [factor * power for power in powers for factor in factors]
    right = [factor * power for power in powers for factor in factors.values()]
    p = Program(1, len(values))
    scales = p.argument("rc", "f32").to("f8E8M0FNU")
    outcome = tester.run(p.finish(scales, scales.to("f32")), [values], read=True)
    for result in outcome.values:
        expect_same_bits(result, right)


@case
def constants_stay_as_written(tester):
    """torch-mlir's GELU differs from the textbook's by 5e-5 at 1."""
    p = Program(1, 8)
    x = p.argument("rc", "f32")
    program = p.finish(
        x * 0.5 * (operators.gelu_inner(x, 0.79772404) + 1) * p.argument("rc", "f32")
    )
    outcome = tester.run(program, [1, 1], read=True)
    assert outcome.kernels[0].startswith("gelu")
    right = 0.5 * (1 + math.tanh(0.79772404 * 1.044715))
    assert all(abs(value - right) < 1e-6 for value in outcome.values[0]), outcome.values


@case
def f32_division_is_correctly_rounded(tester):
    """A row's operands share their exponents, so a fast path runs right up to its limits."""
    generator = random.Random(0)
    exponents = [-140, -126, -103, -100, -99, -27, 0, 27, 100, 125, 126, 127]
    rows = [(a, b) for a in exponents for b in exponents if a - b < 127]
    inputs = [
        [
            rounded(generator.uniform(1, 1.999) * 2.0 ** row[i], "f32")
            for row in rows
            for _ in range(32)
        ]
        for i in (0, 1)
    ]
    p = Program(len(rows), 32)
    program = p.finish(p.argument("rc", "f32") / p.argument("rc", "f32"))
    columns = list(zip(*inputs, strict=True))
    right = [rounded(a / b, "f32") for a, b in columns]
    expect(
        tester,
        program,
        inputs,
        right,
        [rounded(a * rounded(1 / b, "f32"), "f32") for a, b in columns],
    )
