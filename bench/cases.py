"""The operators that are timed, and their shapes."""

import itertools
import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

EPS = 1e-6
DTYPES = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}

Tensors = tuple[Tensor, ...]


def _widen(tensor: Tensor) -> Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def inverse_root(x: Tensor) -> Tensor:
    return torch.rsqrt(_widen(x).pow(2).mean(-1, keepdim=True) + EPS)


def _rms(x: Tensor, weight: Tensor) -> Tensors:
    return ((_widen(x) * inverse_root(x) * weight).to(x.dtype),)


def _add_rms(x: Tensor, residual: Tensor, weight: Tensor) -> Tensors:
    total = x + residual
    return _rms(total, weight)[0], total


def _rms_bwd(dy: Tensor, x: Tensor, weight: Tensor, root: Tensor) -> Tensors:
    unit, wide_dy = _widen(x) * root, _widen(dy)
    gradient = wide_dy * weight
    dx = root * (gradient - unit * (gradient * unit).mean(-1, keepdim=True))
    return dx.to(x.dtype), (wide_dy * unit).sum(0).to(weight.dtype)


def _silu_mul(gate: Tensor, up: Tensor) -> Tensors:
    return (F.silu(gate) * up,)


def _silu_and_mul(x: Tensor) -> Tensors:
    return _silu_mul(*x.chunk(2, -1))


def _gelu_mul(gate: Tensor, up: Tensor) -> Tensors:
    return (F.gelu(gate, approximate="tanh") * up,)


def _silu_mul_bwd(dy: Tensor, gate: Tensor, up: Tensor) -> Tensors:
    return torch.ops.aten.silu_backward(dy * up, gate), *_silu_mul(gate, dy)


def _gelu_mul_bwd(dy: Tensor, gate: Tensor, up: Tensor) -> Tensors:
    return torch.ops.aten.gelu_backward(dy * up, gate, approximate="tanh"), *_gelu_mul(gate, dy)


@dataclass(frozen=True)
class Op:
    formula: Callable[..., Tensors]
    # A letter for each input: a matrix, a packed matrix, a weight, or the inverse root of the
    # last matrix.
    inputs: str
    matrices_written: int


OPS = {
    "rms": Op(_rms, "mw", 1),
    "add_rms": Op(_add_rms, "mmw", 2),
    "rms_bwd": Op(_rms_bwd, "mmwr", 1),
    "silu_mul": Op(_silu_mul, "mm", 1),
    "silu_and_mul": Op(_silu_and_mul, "p", 1),
    "gelu_mul": Op(_gelu_mul, "mm", 1),
    "silu_mul_bwd": Op(_silu_mul_bwd, "mmm", 2),
    "gelu_mul_bwd": Op(_gelu_mul_bwd, "mmm", 2),
}


@dataclass(frozen=True)
class Case:
    op: str
    rows: int
    cols: int
    dtype: str = "bf16"

    def __str__(self) -> str:
        return f"{self.op}/{self.dtype}/{self.rows}x{self.cols}"

    @property
    def bytes_moved(self) -> int:
        op = OPS[self.op]
        matrices = op.inputs.count("m") + 2 * op.inputs.count("p") + op.matrices_written
        return matrices * self.rows * self.cols * DTYPES[self.dtype].itemsize

    def make_inputs(self, device: str) -> Tensors:
        shapes = {"m": (self.rows, self.cols), "p": (self.rows, 2 * self.cols), "w": (self.cols,)}
        tensors = [
            torch.randn(shapes[letter], device=device, dtype=DTYPES[self.dtype])
            for letter in OPS[self.op].inputs.removesuffix("r")
        ]
        if OPS[self.op].inputs.endswith("r"):
            tensors.append(inverse_root(tensors[1]))
        return tuple(tensors)


_MAIN_SHAPES = {
    "rms": "1x4096 8x4096 256x4096 32x16384 8x65536 369x341 4096x4096 32768x1024 16384x8192 "
    "2048x32768 1024x131072 524288x128 16384x4231",
    "add_rms": "1x4096 16x8192 1x65536 32x32768 256x4096 256x65536 8192x8192",
    "silu_mul": "8x4096 4096x11008",
    "silu_and_mul": "16x4096 1024x512 1x14336 64x14336 8192x14336",
    "gelu_mul": "8x4096 369x4231 4096x4096",
    "rms_bwd": "200x50 2048x1024 4096x4096 32768x4096 8192x8192 262144x128",
    "silu_mul_bwd": "4096x11008",
    "gelu_mul_bwd": "4096x4096",
}


def main_table() -> list[Case]:
    """Decoding and training shapes of common models, and awkward ones."""
    sizes = ((op, s.split("x")) for op, shapes in _MAIN_SHAPES.items() for s in shapes.split())
    return [Case(op, int(rows), int(cols)) for op, (rows, cols) in sizes]


def add_and_norm_grid() -> list[Case]:
    grid = itertools.product(("f16", "bf16"), range(9), range(12, 17))
    return [Case("add_rms", 2**rows, 2**cols, dtype) for dtype, rows, cols in grid]


def random_cases(seed: int, count: int = 20) -> list[Case]:
    """Sizes are log-uniform. A quarter of the widths are arbitrary, the rest multiples of 64."""
    generator = random.Random(seed)
    cases: list[Case] = []
    for dtype in itertools.islice(itertools.cycle(DTYPES), count):
        cols = int(2 ** generator.uniform(6, 16))
        if generator.random() >= 0.25:
            cols -= cols % 64
        rows = int((2**27 / cols) ** generator.random())
        cases.append(Case(generator.choice(list(OPS)), rows, cols, dtype))
    return cases
