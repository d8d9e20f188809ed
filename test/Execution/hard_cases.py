"""Small inputs on which other kernel libraries and compilers have gone wrong.

Unless said, the weight is 1 and epsilon is 1e-6. Streams, contexts and graphs, which
fuse-run does not expose, are tested in test/Runtime.
"""

import re

import operators
from builder import Program
from harness import Skipped, add_case, case, expect_near, expect_same_bits, huge_case
from operators import OPERATORS, llama_norm, norm_backward

#: silu(1) * 2
GATED = 1.462117


@case
def second_device(tester):
    if not tester.is_gpu:
        raise Skipped("it needs two GPUs")
    program, kind = llama_norm(Program(2, 64), "bf16"), tester.device.split(":")[0]
    tester.run(program, [2, 1], f"--device={kind}:0").expect_all(0, 1, "bf16")
    try:
        tester.run(program, [2, 1], f"--device={kind}:1").expect_all(0, 1, "bf16")
    except AssertionError:
        if not tester.printed("function main on"):
            raise Skipped(f"it needs two GPUs ({tester.printed('error')})") from None
        raise


@case
def backward_by_hand(tester):
    for scale in (1, 2):
        inputs = [[3, 4], 1, [scale, 0]]
        dx, dw = tester.run(norm_backward(Program(1, 2), "f32"), inputs, read=True).values
        expect_near(dx + dw, [scale * v for v in (0.18102, -0.13576, 0.84853, 0)], "f32")


@case
def empty_batch(tester):
    # MLIR's verifier rejects any slice of a tensor that is statically empty.
    for name, dynamic, kernels in [("silu_mul", "", None), ("packed_silu_mul", "r", 1)]:
        gate = OPERATORS[name](Program(0, 128, dynamic), "bf16")
        assert "result 0: 0x128xbf16\n" in tester.run(gate, kernels=kernels).text
        backward = norm_backward(Program(0, 64, dynamic), "bf16")
        assert tester.run(backward, read=True, kernels=kernels).values == [[], [0] * 64]


@case
def empty_rows(tester):
    outcome = tester.run(operators.training_norm(Program(3, 0, "rc"), "f32"))
    assert "result 1: 3xf32, 3 NaN\n" in outcome.text


@case
def reads_what_the_previous_kernel_wrote(tester):
    """A kernel that starts early must wait for its weight, which starts as NaN."""
    p = Program(4099 if tester.is_gpu else 67, 1024)
    x, terms = p.argument("rc", "f32"), p.argument("rc", "f32")
    weight = (terms * terms).sum("r") / p.sizes["r"]
    program = p.finish(operators.normalize(x) * weight)
    for _ in range(8 if tester.is_gpu else 1):
        outcome = tester.run(program, [-1, 2], check=False, kernels=None)
        assert len(outcome.kernels) >= 2
        outcome.expect_all(0, -4, "f32")


@huge_case
def index_past_2_31(tester):
    program = OPERATORS["silu_mul"](Program(524289, 4096), "bf16")
    tester.run(program, [1, 2], check=False).expect_all(0, GATED, "bf16")


@huge_case
def index_past_2_32(tester):
    program = operators.add_norm(Program(1048577, 4096), "f16")
    outcome = tester.run(program, [1, 1, 1], "--test-layout=r0:alias=0,r1:alias=1", check=False)
    outcome.expect_all(0, 1, "f16")
    outcome.expect_all(1, 2, "f16")


@case
def huge_stride(tester):
    """Of the 4 GB between the rows, nothing is touched."""
    program, rows = llama_norm(Program(2, 64), "bf16"), [2] * 64 + [-2] * 64
    try:
        outcome = tester.run(program, [rows, 1], f"--test-layout=a0:padding={2**31}", read=True)
    except AssertionError:
        if shortage := tester.printed("out of memory"):
            raise Skipped(shortage) from None
        raise
    expect_near(outcome.values[0], [1] * 64 + [-1] * 64, "bf16")


@case
def misaligned_half(tester):
    for half in (12, 3420):
        program = OPERATORS["packed_silu_mul"](Program(3, half), "f16")
        tester.run(program, [([1] * half + [2] * half) * 3]).expect_all(0, GATED, "f16")


@case
def misaligned_base(tester):
    program = llama_norm(Program(4, 1024), "bf16")
    aligned = tester.run(program, read=True).values[0]
    for tensor in ("a0", "a1", "r0"):
        outcome = tester.run(program, [], f"--test-layout={tensor}:offset=3", read=True)
        expect_near(outcome.values[0], aligned, "bf16")


@case
def odd_width(tester):
    rows = ([2] * 65 + [-2] * 65) * 2
    outcome = tester.run(llama_norm(Program(4, 65), "f16"), [rows, 1], read=True)
    expect_near(outcome.values[0], [value / 2 for value in rows], "f16")


@case
def very_wide_row(tester):
    for width in (16384, 65537, 2**22):
        program = llama_norm(Program(1, width), "bf16")
        tester.run(program, [2, 1], check=False).expect_all(0, 1, "bf16")


def wave_width(tester, columns):
    program = llama_norm(Program(1, 1024), "f32")
    for column in columns:
        row = [32 * (i == column) for i in range(1024)]
        expect_near(tester.run(program, [row, 1], read=True).values[0], row, "f32")


add_case("hard_cases/wave_width", wave_width, [0, 31, 32, 64, 127, 128, 256, 1023])
for first in range(16):
    add_case(f"hard_cases/wave_width-{first}", wave_width, range(first, 1024, 16), extra=True)


@case
def wave_width_at_every_column(tester):
    rows = [32 * (i == row) for row in range(1024) for i in range(1024)]
    outcome = tester.run(llama_norm(Program(1024, 1024), "f32"), [rows, 1], check=False, read=True)
    expect_near(outcome.values[0], rows, "f32")


@case
def f16_overflow(tester):
    """Spelled all in f16, the squares or their sum overflow."""
    for width, value in [(64, 300), (8192, 4)]:
        p = Program(1, width)
        x = p.argument("rc", "f16")
        tester.run(p.finish(x * operators.inverse_root(x)), [value]).expect_all(0, 1, "f16")


@case
def mixed_types(tester):
    p = Program(1, 2)
    normalized = operators.normalize(p.argument("rc", "bf16")).to("bf16")
    program = p.finish(normalized.to("f32") * p.argument("c", "f32"))
    expect_near(tester.run(program, [2, [0.5, 3]], read=True).values[0], [0.5, 3], "f32")


def extremes(tester, element):
    def run(operator, gates, *others):
        program = operator(Program(1, len(gates)), element)
        return tester.run(program, [gates, *others], read=True).values[0]

    gates = [-40, -14, 11, 40]
    for gelu in (operators.gelu_tanh, operators.gelu_erf):
        expect_near(run(operators.gate(gelu), gates, 1), [0, 0, 11, 40], element)
    backward = operators.gate_backward(operators.gelu_tanh, operators.gelu_tanh_slope)
    expect_near(run(backward, gates, 1, 1), [0, 0, 1, 1], element)
    expect_near(run(OPERATORS["silu_mul"], [-100, 100], 1), [0, 100], element)
    expect_near(run(OPERATORS["silu_mul_backward"], [-100, 100], 1, 1), [0, 1], element)


add_case("hard_cases/extremes-f32", extremes, "f32")
add_case("hard_cases/extremes-f16", extremes, "f16", extra=True)
add_case("hard_cases/extremes-bf16", extremes, "bf16", extra=True)


@case
def cast_order(tester):
    before = tester.run(llama_norm(Program(1, 2), "bf16"), [[3, 4], 3], read=True)
    expect_same_bits(before.values[0], [2.546875, 3.40625])
    after = tester.run(operators.gemma_norm(Program(1, 2), "bf16"), [[3, 4], 2], read=True)
    expect_same_bits(after.values[0], [2.546875, 3.390625])


def batch_invariance(tester, total):
    """Random values depend on the position alone, so fewer rows are the first of more."""

    def run(rows):
        program = operators.training_norm(Program(rows, 4096, "r"), "bf16")
        return tester.run(program, [], "--batch-invariant", check=False, read=True).values

    whole = run(total)
    for rows in (100, 1):
        for part, result in zip(run(rows), whole, strict=True):
            assert part == result[: len(part)], f"{rows} rows alone have other bits"


add_case("hard_cases/batch_invariance-600", batch_invariance, 600)
add_case("hard_cases/batch_invariance-4096", batch_invariance, 4096, extra=True)


@case
def clobbered_tensors(tester):
    """The gradient of sum(silu(a) * a) at a = exp(0). The check compares the arguments too."""
    p = Program(1, 2)
    a, dy = p.argument("rc", "f32"), p.argument("rc", "f32")
    program = p.finish((dy * a * operators.silu_slope(a) + dy * operators.silu(a)) * a)
    for _ in range(2):
        tester.run(program, [1, 1]).expect_all(0, 1.65873, "f32")


@case
def residual_gradient(tester):
    program = operators.add_norm_backward(Program(1, 2), "f32")
    for d_sum, right in [(1, [1.18102, 0.86424]), (0, [0.18102, -0.13576])]:
        outcome = tester.run(program, [1, [2, 3], 1, [1, 0], d_sum], read=True)
        expect_near(outcome.values[0], right, "f32")


@case
def not_split_in_two(tester):
    assert tester.run(llama_norm(Program(1, 512), "f16")).kernels[0].startswith("rms_norm")


@huge_case
def backward_cliff(tester):
    if not tester.is_gpu:
        raise Skipped("it measures a GPU")
    for rows in (32768, 262144):
        program = norm_backward(Program(rows, 16384, "r"), "bf16")
        text = tester.run(program, [], "--benchmark", check=False).text
        share = float(re.search(r"([\d.]+)% of the copy", text)[1])
        assert share > 80, f"{rows} rows run at {share}% of a copy's speed"
