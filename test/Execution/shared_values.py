"""A value that kernels compute in several places has the same bits in all of them.

Quantization counts on that: no element of `y / max(abs(y))` is beyond 1, and one is exactly 1.
"""

import operators
from builder import Program
from harness import add_case

NORMS = {
    "product": lambda x: x * operators.inverse_root(x),
    "quotient": lambda x: x / ((x * x).mean() + operators.EPSILON).apply("math.sqrt"),
    "widened": lambda x: operators.normalize(x).to(x.element),
}


def magnitude(x):
    return x.apply("math.absf")


def in_two_kernels(tester, norm, t):
    """The second waits for the largest of all rows, and with more inputs has another schedule."""
    p = Program(24, 4096)
    y = magnitude(norm(p.argument("rc", t)))
    largest = y.max()
    late = largest.max("r") * 0
    for _ in range(3):
        late *= p.argument("rc", t)
    outcome = tester.run(p.finish((y + late) / largest), read=True, kernels=None)
    assert len(outcome.kernels) > 1 and outcome.kernels[0].startswith("rms_norm")
    (ratios,) = outcome.values
    assert [max(ratios[i : i + 4096]) for i in range(0, len(ratios), 4096)] == [1] * 24


def in_one_kernel(tester, norm, t):
    """The row is reduced whole, and its two elements are then read one by one."""
    p = Program(200, 2)
    y = magnitude(norm(p.argument("rc", t)))
    first, second = (p.column(y, index) for index in (0, 1))
    program = p.finish(first.apply("arith.maximumf", second) / y.max())
    outcome = tester.run(program, read=True, kernels=None)
    assert outcome.kernels[0].startswith("rms_norm")
    assert outcome.values[0] == [1] * 200


for function in [in_two_kernels, in_one_kernel]:
    for name, norm in NORMS.items():
        for element in ("bf16", "f16", "f32"):
            add_case(f"shared_values/{function.__name__}-{name}-{element}", function, norm, element)
