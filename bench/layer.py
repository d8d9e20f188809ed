"""A Llama decoder layer through eager, Inductor and the mlir_fuse backend."""

import functools
import itertools
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from timing import Row, capture, median_microseconds
from torch import Tensor, nn

_HEAD = 128


class _Norm(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(size))

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        return self.weight * (wide * (wide.pow(2).mean(-1, True) + 1e-5).rsqrt()).to(x.dtype)


class Layer(nn.Module):
    """The proportions of Llama 3 8B, in plain PyTorch."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        linear = functools.partial(nn.Linear, bias=False)
        shared, inner = hidden // 4, hidden * 7 // 2
        self.first_norm, self.second_norm = _Norm(hidden), _Norm(hidden)
        self.q, self.o = linear(hidden, hidden), linear(hidden, hidden)
        self.k, self.v = linear(hidden, shared), linear(hidden, shared)
        self.gate, self.up = linear(hidden, inner), linear(hidden, inner)
        self.down = linear(inner, hidden)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, cache: Tensor | None = None) -> Tensor:
        """`cache` holds keys and values, and its last position is the token being decoded."""

        def rotate(heads: Tensor) -> Tensor:
            low, high = heads.chunk(2, -1)
            return heads * cos + torch.cat([-high, low], -1) * sin

        h = self.first_norm(x)
        q, k, v = (
            p(h).unflatten(-1, (-1, _HEAD)).transpose(1, 2) for p in (self.q, self.k, self.v)
        )
        q, k = rotate(q), rotate(k)
        if cache is not None:
            cache[..., -1:, :] = torch.stack([k, v])
            k, v = cache[0], cache[1]
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=cache is None, enable_gqa=True)
        x = x + self.o(mixed.transpose(1, 2).flatten(2))
        h = self.second_norm(x)
        return x + self.down(F.silu(self.gate(h)) * self.up(h))


@dataclass
class LayerStep:
    """A training step on `tokens` tokens, or a graph-captured decode step at that position."""

    is_training: bool
    hidden: int = 4096
    tokens: int = 4096
    _steps: dict[str, Callable[[], Tensor]] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"layer_{'train' if self.is_training else 'decode'}/bf16/{self.tokens}x{self.hidden}"

    def prepare(self, device: str) -> None:
        new = functools.partial(torch.randn, device=device, dtype=torch.bfloat16)
        with torch.device(device):
            layer = Layer(self.hidden).bfloat16()
        length = self.tokens if self.is_training else 1
        x, dy = new(1, length, self.hidden).requires_grad_(), new(1, length, self.hidden)
        angles = new(length, _HEAD)
        rotation = angles.cos(), angles.sin()
        cache = new(2, 1, self.hidden // 4 // _HEAD, self.tokens, _HEAD)

        def train(model: Callable[..., Tensor]) -> Tensor:
            return torch.autograd.grad(model(x, *rotation), [x, *layer.parameters()], dy)[0]

        @torch.no_grad()
        def decode(model: Callable[..., Tensor]) -> Tensor:
            return model(x, *rotation, cache)

        models: dict[str, Callable[..., Tensor]] = {
            "eager": layer,
            "inductor": torch.compile(layer, fullgraph=True, dynamic=False),
            "fuse": torch.compile(layer, fullgraph=True, dynamic=False, backend="mlir_fuse"),
        }
        for name, model in models.items():
            self._steps[name] = functools.partial(train if self.is_training else decode, model)
        expected, *results = (step().float() for step in self._steps.values())
        for result in results:
            if not (error := float((result - expected).norm() / expected.norm())) < 2e-2:
                raise ArithmeticError(f"a compiled layer is off eager by {error:.2g}")

    def measure(self, device: str) -> Iterator[Row]:
        work = {
            name: step if self.is_training else capture(step, device)
            for name, step in self._steps.items()
        }
        # Matmuls heat the chip and lower its clock, so the contenders take turns, in every order.
        times: dict[str, list[float]] = {name: [] for name in work}
        repeats = 5 if self.is_training else 50
        for order in 5 * list(itertools.permutations(work)):
            for name in order:
                times[name].append(median_microseconds(work[name], device, repeats))
        for name, samples in times.items():
            yield Row(str(self), name, statistics.median(samples))
        if device != "cpu":
            for name in ("inductor", "fuse"):
                yield from self._profile(name)

    def _profile(self, name: str, steps: int = 5) -> Iterator[Row]:
        """The time that one step spends in each kernel."""
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(steps):
                self._steps[name]()
            torch.cuda.synchronize()
        for event in profile.key_averages():
            if time := event.self_device_time_total / steps:
                yield Row(
                    f"{self}: {event.key[:80]}", f"in_{name}", time, f"{event.count} launches"
                )
