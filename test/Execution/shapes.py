"""Each operator against the reference, on awkward shapes.

The usual set takes each operator through a share of the widths, and rotates the type,
the row count and what is dynamic. `--full` has every operator at every width and type.
"""

import operators
from builder import Program
from harness import add_case, case
from operators import OPERATORS

WIDTHS = [1, 2, 7, 41, 50, 64, 341, 1024, 4096, 4231, 8192, 16384, 65537]
TYPES = ["bf16", "f32", "f16"]
DYNAMIC = ["", "r", "", "rc"]
#: These run at every width, and the others at every third.
CENTRAL = {"llama_norm", "add_norm", "norm_backward", "packed_silu_mul"}


def count_rows(tester, width, many):
    """Many rows are more than a device runs at once, as far as time allows."""
    if not many:
        # A narrow row's gradient is mostly cancellation, and a few such elements say
        # too little about the reference's own error.
        return 1 + width % 3 if width > 7 else 37
    elements, most = (2**21, 20000) if tester.is_gpu else (2**16, 600)
    return min(max(elements // width, 4), most) | 1


def check_shape(tester, name, element, width, dynamic, many):
    program = Program(count_rows(tester, width, many), width, dynamic)
    # A row of static width 1 has nothing to reduce, and need not be one kernel.
    tester.run(OPERATORS[name](program, element), kernels=1 if width > 1 else None)


def check_large(tester, name, element, rows, width):
    tester.run(OPERATORS[name](Program(rows, width, "r"), element))


for i, name in enumerate(OPERATORS):
    for j, width in enumerate(WIDTHS):
        draw = i + (j if name in CENTRAL else j // 3)
        for k in range(len(TYPES)):
            element, dynamic = TYPES[(draw + k) % 3], DYNAMIC[(draw + k) % 4]
            many = (draw // 2 + j + k) % 2 == 1
            traits = f"{element}-{width}-{'many' if many else 'few'}-{dynamic or 'static'}"
            usual = k == 0 and (name in CENTRAL or (i + j) % 3 == 0)
            arguments = (name, element, width, dynamic, many)
            add_case(f"shapes/{name}/{traits}", check_shape, *arguments, extra=not usual)

# Large enough that a block takes several rows in draw, and that odd rows are peeled.
for name, element, rows, width in [
    ("llama_norm", "bf16", 1601, 341),
    ("llama_norm", "bf16", 1101, 77),
    ("fp8_norm", "bf16", 1101, 255),
    ("add_norm", "f16", 1101, 65),
    ("norm_backward", "bf16", 5501, 201),
    ("packed_silu_mul", "bf16", 3601, 77),
    ("add_norm", "f16", 290, 4231),
    ("gemma_norm", "f32", 3, 300001),
    ("packed_silu_mul", "bf16", 257, 4231),
    ("norm_backward", "bf16", 1100, 1024),
    ("norm_backward", "f16", 300, 4231),
    ("norm_backward", "bf16", 70, 16384),
]:
    add_case(f"shapes/{name}/{element}-{rows}x{width}", check_large, name, element, rows, width)


@case
def all_in_f64(tester):
    p = Program(5, 341, "r")
    x, w = p.argument("rc", "f64"), p.argument("c", "f64")
    y = operators.gelu_tanh(x * operators.inverse_root(x)) * operators.silu(x) * w
    tester.run(p.finish(y, y.sum("r")))


@case
def norm_of_columns(tester):
    p = Program(341, 50)
    x = p.argument("rc", "bf16").to("f32")
    tester.run(
        p.finish((x * ((x * x).sum("r") / 341).apply("math.rsqrt")).to("bf16")), kernels=None
    )
