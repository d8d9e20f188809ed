"""The matmuls of a decoding step, through the PyTorch backend, against cuBLAS and Inductor."""

import functools
import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import mlir_fuse.torch as fused
import torch
import torch.nn.functional as F
from cases import DTYPES, EPS
from contenders import compile_tuned, compile_with
from timing import Row, capture, require_close, take_turns
from torch import Tensor

# Launches rotate through this much of weights, ten times an H100's L2 cache.
_ROTATED_BYTES = 500_000_000
_MOST_SETS = 128
_TOLERANCES = {"bf16": 1e-2, "f16": 2e-3}

Function = Callable[..., Tensor]


def _gated(x: Tensor, both: Tensor) -> Tensor:
    gate, up = both.chunk(2)
    return F.silu(F.linear(x, gate)) * F.linear(x, up)


def _residual(x: Tensor, h: Tensor, down: Tensor) -> Tensor:
    return x + F.linear(h, down)


def _mlp(x: Tensor, weight: Tensor, both: Tensor, down: Tensor) -> Tensor:
    return _residual(x, _gated(F.rms_norm(x, weight.shape, weight, EPS), both), down)


def _gated_by_library(x: Tensor, both: Tensor) -> Tensor:
    return fused.silu_and_mul(F.linear(x, both))


def _residual_by_library(x: Tensor, h: Tensor, down: Tensor) -> Tensor:
    # In place, or `addmm` would first copy `x`.
    return x.addmm_(h, down.T)


def _mlp_by_library(x: Tensor, weight: Tensor, both: Tensor, down: Tensor) -> Tensor:
    return _residual_by_library(x, _gated_by_library(fused.rms_norm(x, weight, EPS), both), down)


# The formula, the same by cuBLAS and our row-wise kernels, and the arguments of both.
_OPS: dict[str, tuple[Function, Function, str]] = {
    "gated": (_gated, _gated_by_library, "x both"),
    "residual": (_residual, _residual_by_library, "x h down"),
    "mlp": (_mlp, _mlp_by_library, "x weight both down"),
}


@dataclass
class MatmulRace:
    op: str
    rows: int
    hidden: int
    inner: int
    dtype: str = "bf16"
    with_inductor: bool = True
    _functions: dict[str, Function] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.op}/{self.dtype}/{self.rows}x{self.hidden}x{self.inner}"

    def _make_inputs(self, device: str) -> list[Tensor]:
        new = functools.partial(torch.randn, device=device, dtype=DTYPES[self.dtype])
        makers = {
            "x": lambda: new(self.rows, self.hidden),
            "h": lambda: new(self.rows, self.inner),
            "weight": lambda: new(self.hidden),
            "both": lambda: new(2 * self.inner, self.hidden).mul_(self.hidden**-0.5),
            "down": lambda: new(self.hidden, self.inner).mul_(self.inner**-0.5),
        }
        return [makers[name]() for name in _OPS[self.op][2].split()]

    def prepare(self, device: str) -> None:
        formula, by_library, _ = _OPS[self.op]
        ours = compile_with(formula, backend="mlir_fuse", options={"mlir_fuse.matmuls": True})

        def without_dependent_launch(*inputs: Tensor) -> Tensor:
            with fused.options(dependent_launch=False):
                return ours(*inputs)

        self._functions = {
            "fuse": ours,
            "fuse_nopdl": without_dependent_launch,
            "cublas": by_library,
        }
        if self.with_inductor:
            self._functions["inductor"] = compile_tuned(formula)
        inputs = self._make_inputs(device)
        exact = formula(*(tensor.float() for tensor in inputs))
        for name, function in self._functions.items():
            result = function(inputs[0].clone(), *inputs[1:])
            require_close(name, result, exact, _TOLERANCES[self.dtype])

    def measure(self, device: str) -> Iterator[Row]:
        # Activations stay in the cache, as they do in a model.
        first = self._make_inputs(device)
        is_weight = [name in ("both", "down") for name in _OPS[self.op][2].split()]
        size = sum(tensor.nbytes for tensor in itertools.compress(first, is_weight))
        count = 1 if device == "cpu" else min(_MOST_SETS, max(2, -(-_ROTATED_BYTES // size)))
        sets = [
            [each.clone() if own else each for each, own in zip(first, is_weight, strict=True)]
            for _ in range(count)
        ]

        def run_all(function: Function) -> None:
            for inputs in sets:
                function(*inputs)

        replays = {
            name: capture(functools.partial(run_all, function), device)
            for name, function in self._functions.items()
        }
        for name, time in take_turns(replays, device, samples=5).items():
            yield Row(str(self), name, time / count)


def model_shapes(with_inductor: bool) -> list[MatmulRace]:
    """Those of Llama 3 8B, Llama 3.2 1B and Qwen3 0.6B."""
    sizes = ((4096, 14336), (2048, 8192), (1024, 3072))
    return [
        MatmulRace(op, rows, hidden, inner, with_inductor=with_inductor)
        for op, (hidden, inner), rows in itertools.product(_OPS, sizes, (1, 4, 16))
    ]


def random_shapes(seed: int, count: int = 10) -> list[MatmulRace]:
    """Widths are log-uniform. A quarter are multiples of 8, and the rest of 64."""
    generator = random.Random(seed)

    def draw_width(least: int, most: int) -> int:
        width = int(least * (most / least) ** generator.random())
        return width - width % (8 if generator.random() < 0.25 else 64)

    return [
        MatmulRace(
            generator.choice(list(_OPS)),
            generator.randint(1, 16),
            draw_width(512, 8192),
            draw_width(1024, 32768),
            generator.choice(list(_TOLERANCES)),
            with_inductor=False,
        )
        for _ in range(count)
    ]
