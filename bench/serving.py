"""A norm or gate with the neighbours that it has in an inference server, against tuned Inductor.

The sizes are an 8B model's. The quantizing programs reach us through the PyTorch backend. That
leaves look-ups and cache writes to Inductor, so the program with those is exported from JAX.
"""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import mlir_fuse
import torch
import torch.nn.functional as F
from cases import EPS, inverse_root
from contenders import compile_tuned, compile_with
from timing import Row, capture, require_close, take_turns
from torch import Tensor

_HIDDEN, _INNER, _HEAD, _BLOCK = 4096, 14336, 128, 128
_QUERIES, _KEYS = 32, 8
_POSITIONS = _SLOTS = 4096
_LARGEST_FP8 = 448.0
# An fp8 element that lands on the other side of a rounding is off by an eighth.
_TOLERANCE = 0.04

Function = Callable[..., Sequence[Tensor]]


def _norm(x: Tensor, weight: Tensor) -> Tensor:
    return weight * (x.float() * inverse_root(x)).to(x.dtype)


def _to_fp8(y: Tensor, scale: Tensor) -> Tensor:
    return (y.float() / scale).clamp(-_LARGEST_FP8, _LARGEST_FP8).to(torch.float8_e4m3fn)


def _norm_fp8(x: Tensor, weight: Tensor, scale: Tensor) -> list[Tensor]:
    return [_to_fp8(_norm(x, weight), scale)]


def _gate_fp8(both: Tensor, scale: Tensor) -> list[Tensor]:
    gate, up = both.chunk(2, -1)
    return [_to_fp8(F.silu(gate) * up, scale)]


def _norm_fp8_blocks(x: Tensor, weight: Tensor) -> list[Tensor]:
    blocks = _norm(x, weight).float().unflatten(-1, (-1, _BLOCK))
    scales = blocks.abs().amax(-1, keepdim=True).clamp_min(1e-10) / _LARGEST_FP8
    return [_to_fp8(blocks, scales).flatten(-2), scales[..., 0]]


def _rotate_packed(
    norm: Callable[..., Any], join: Callable[..., Any], packed: Any, weights: Any, angles: Any
) -> tuple[Any, Any, Any]:
    """Queries, keys and values from one projection, for either framework."""
    half = _HEAD // 2
    cos, sin = angles[:, None, :half], angles[:, None, half:]

    def rotate(heads: Any) -> Any:
        low, high = heads[..., :half], heads[..., half:]
        return join([low * cos - high * sin, high * cos + low * sin], -1)

    queries, keys = packed[:, :_QUERIES], packed[:, _QUERIES:-_KEYS]
    return rotate(norm(queries, weights[0])), rotate(norm(keys, weights[1])), packed[:, -_KEYS:]


def _rope_cache(
    packed: Tensor, weights: Tensor, table: Tensor, at: Tensor, slots: Tensor, *caches: Tensor
) -> list[Tensor]:
    """Writes the keys into the first cache, and the values into the second if there is one."""
    queries, *rows = _rotate_packed(_norm, torch.cat, packed, weights, table[at])
    for cache, new in zip(caches, rows, strict=False):
        cache[slots] = new
    return [queries, *caches]


def _export_rope_cache(inputs: Sequence[Tensor]) -> Function:
    import jax
    import jax.numpy as jnp

    def norm(x: Any, weight: Any) -> Any:
        x32 = x.astype(jnp.float32)
        root = jax.lax.rsqrt(jnp.square(x32).mean(-1, keepdims=True) + EPS)
        return weight * (x32 * root).astype(x.dtype)

    def program(packed: Any, weights: Any, table: Any, at: Any, slots: Any, *caches: Any) -> Any:
        queries, *rows = _rotate_packed(norm, jnp.concatenate, packed, weights, table[at])
        return queries, *(c.at[slots].set(new) for c, new in zip(caches, rows, strict=False))

    jax.config.update("jax_platforms", "cpu")
    types = [jax.ShapeDtypeStruct(x.shape, str(x.dtype).removeprefix("torch.")) for x in inputs]
    with tempfile.TemporaryDirectory() as directory:
        source, linalg = Path(directory, "source.mlir"), Path(directory, "linalg.mlir")
        source.write_text(jax.jit(program).lower(*types).as_text())
        mlir_fuse.import_model(source, linalg)
        function = mlir_fuse.compile(linalg.read_text())

    def run(packed: Tensor, *rest: Tensor) -> Sequence[Tensor]:
        queries = packed.new_empty(len(packed), _QUERIES, _HEAD)
        return function(packed, *rest, out=(queries, *rest[4:]))

    return run


_FORMULAS: dict[str, Function] = {
    "norm_fp8": _norm_fp8,
    "gate_fp8": _gate_fp8,
    "norm_fp8_blocks": _norm_fp8_blocks,
    "rope_cache": _rope_cache,
    "rope_two_caches": _rope_cache,
}


@dataclass
class ServingRace:
    program: str
    tokens: int
    _functions: dict[str, Function] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.program}/bf16/{self.tokens}"

    def _make_inputs(self, device: str) -> list[Tensor]:
        new = functools.partial(torch.randn, device=device, dtype=torch.bfloat16)
        scale = torch.full((1,), 0.05, device=device)
        if self.program == "gate_fp8":
            return [new(self.tokens, 2 * _INNER), scale]
        if self.program.startswith("rope"):
            packed = new(self.tokens, _QUERIES + 2 * _KEYS, _HEAD)
            at, slots = (
                torch.randperm(count, device=device)[: self.tokens].int()
                for count in (_POSITIONS, _SLOTS)
            )
            count = 1 if self.program == "rope_cache" else 2
            caches = [new(_SLOTS, _KEYS, _HEAD).zero_() for _ in range(count)]
            return [packed, new(2, _HEAD), new(_POSITIONS, _HEAD), at, slots, *caches]
        scales = [scale] if self.program == "norm_fp8" else []
        return [new(self.tokens, _HIDDEN), new(_HIDDEN), *scales]

    def prepare(self, device: str) -> None:
        formula, inputs = _FORMULAS[self.program], self._make_inputs(device)
        self._functions = {
            "fuse": _export_rope_cache(inputs)
            if self.program.startswith("rope")
            else compile_with(formula, backend="mlir_fuse"),
            "inductor": compile_tuned(formula),
        }
        wanted = formula(*(tensor.clone() for tensor in inputs))
        for name, function in self._functions.items():
            results = function(*(tensor.clone() for tensor in inputs))
            for result, exact in zip(results, wanted, strict=True):
                require_close(name, result, exact, _TOLERANCE)

    def measure(self, device: str) -> Iterator[Row]:
        sets = [self._make_inputs(device) for _ in range(4)]
        launches = len(sets) * (1 if self.tokens > 64 or device == "cpu" else 16)

        def run_all(function: Function) -> object:
            # The list keeps all results alive, so that each launch writes memory of its own.
            return [function(*sets[launch % len(sets)]) for launch in range(launches)]

        replays = {
            name: capture(functools.partial(run_all, function), device)
            for name, function in self._functions.items()
        }
        for name, time in take_turns(replays, device, samples=5).items():
            yield Row(str(self), name, time / launches)


def races() -> list[ServingRace]:
    names = ("norm_fp8_blocks", "rope_cache", "rope_two_caches")
    few = [(name, tokens) for name in names for tokens in (1, 4, 16, 64)]
    many = [(name, 8192) for name in ("norm_fp8", "gate_fp8", "norm_fp8_blocks")]
    return [ServingRace(*each) for each in [*few, ("norm_fp8", 16), *many]]
