"""Recognises a method of a module as a gated MLP, and runs it as one.

The children that hold parameters are called as before, so they may be anything: LoRA wrappers,
quantized or sharded layers. Only a plain linear layer at the end may be run with the gate instead.
In a trial, stand-ins take their places.
"""

import itertools
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlir_fuse.torch._gate import gated_mul
from mlir_fuse.torch._gated_linear import try_gated_linear
from mlir_fuse.torch._private import children_of, has_hooks, make_twin
from mlir_fuse.torch._probe import (
    ARITHMETIC,
    CASTS,
    NARROW_TYPES,
    ROWS,
    MismatchError,
    Recorder,
    agree,
    sample,
    settings_of,
)
from mlir_fuse.torch._types import FLOAT_TYPES

_ACTIVATIONS: dict[str, Any] = {
    "silu": F.silu,
    "gelu": F.gelu,
    "gelu_tanh": partial(F.gelu, approximate="tanh"),
}
_POINTWISE = {*CASTS, *ARITHMETIC, "erf", "exp", "gelu", "sigmoid", "silu", "tanh"}
_ALLOWED = {*_POINTWISE, "chunk", "getitem", "split"}
# Of a layer that does not tell its own.
_ANY_WIDTH = 32


@dataclass(frozen=True)
class Gate:
    # The children that give the gate and the other factor, or both in halves. Without any, the
    # input holds both.
    projections: tuple[str, ...]
    is_gate_first: bool
    activation: str
    # The children that the product goes through, and whether it is cast to their weight's type.
    tail: tuple[tuple[str, bool], ...]
    # The children that are no longer called, with their classes and settings.
    replaced: dict[str, tuple[type, dict[str, Any]]]

    def __str__(self) -> str:
        return f"{'gated MLP' if self.projections else 'gate'} with {self.activation}"

    def __call__(self, module: nn.Module, x: Tensor) -> Tensor | None:
        children = children_of(module)
        for name, (kind, settings) in self.replaced.items():
            child = children[name]
            if has_hooks(child) or type(child) is not kind:
                return None
            if not settings.items() <= vars(child).items():
                return None
        for name, is_cast in self.tail:
            if is_cast and _weight_type(children[name]) not in FLOAT_TYPES:
                return None
        factors = [children[name](x) for name in self.projections] or [x]
        if not self.is_gate_first:
            factors = [*(factors if len(factors) == 2 else factors[0].chunk(2, -1))][::-1]
        gate, up = factors[0], factors[1] if len(factors) == 2 else None
        # A child may give what the operator refuses, such as a factor that is broadcast.
        fits = up is None or (up.shape == gate.shape and up.dtype in FLOAT_TYPES)
        if not fits or gate.dtype not in FLOAT_TYPES:
            gate, up = gate.chunk(2, -1) if up is None else (gate, up)
            y = _ACTIVATIONS[self.activation](gate) * up
        elif len(self.tail) == 1 and (
            (whole := try_gated_linear(gate, up, self.activation, children[self.tail[0][0]]))
            is not None
        ):
            return whole
        else:
            y = gated_mul(gate, up, self.activation)
        for name, is_cast in self.tail:
            y = children[name](y.to(children[name].weight.dtype) if is_cast else y)
        return y


def _weight_type(child: object) -> torch.dtype | None:
    return getattr(getattr(child, "weight", None), "dtype", None)


def _find_width(layer: nn.Module) -> int:
    """A wrapper is taken to be as wide as the widest layer in it."""
    own, *inner = (getattr(each, "out_features", 0) for each in layer.modules())
    return own or max(inner, default=0) or _ANY_WIDTH


def _is_pointwise(child: nn.Module) -> bool:
    if any(True for _ in itertools.chain(child.parameters(), child.buffers(), child.children())):
        return False
    x = sample(0, _ANY_WIDTH).clone()
    recorder = Recorder(_POINTWISE, x)
    try:
        recorder.run(child.forward, x)
    except MismatchError:
        return False
    return bool(recorder.events)


class _StandIn:
    """Has the attributes of a child, and another way to be called."""

    def __init__(self, child: nn.Module, call: Any) -> None:
        self._child, self._call = child, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._child, name)

    def __call__(self, x: Tensor) -> Tensor:
        return self._call(x)


class _Trial:
    """Layers give results of `dtype`. A module with projections gets an input of another type."""

    def __init__(
        self, module: nn.Module, method: str, dtype: torch.dtype, rows: Any = ROWS[0]
    ) -> None:
        self.children = {n: child for n, child in children_of(module).items() if child is not None}
        self.is_bare = method != "forward"
        self.leaves = [sample(0, *rows, _ANY_WIDTH, dtype=dtype, scale=3)]
        self.x = self.leaves[0].to(dtype if self.is_bare else torch.float64, copy=True)
        self.recorder = Recorder(_ALLOWED, self.x)
        self.calls: list[tuple[str, Tensor, Tensor]] = []
        self.replaced: dict[str, tuple[type, dict[str, Any]]] = {}
        stand_ins = {}
        for seed, (name, child) in enumerate(self.children.items(), 1):
            self.leaves.append(sample(seed, *rows, _find_width(child), dtype=dtype, scale=3))
            layer = partial(self._call_layer, name, self.leaves[-1].clone())
            inline = partial(self._call_inline, name)
            stand_ins[name] = _StandIn(child, inline if _is_pointwise(child) else layer)
        self.sources = dict(zip([None, *self.children], self.leaves, strict=True))
        twin = make_twin(module, stand_ins, {})
        self.y = self.recorder.run(getattr(type(module), method).__get__(twin), self.x)

    def _call_inline(self, name: str, x: Tensor) -> Tensor:
        self.replaced[name] = type(self.children[name]), settings_of(self.children[name])
        return self.children[name].forward(x)

    def _call_layer(self, name: str, result: Tensor, x: Tensor) -> Tensor:
        if any(name == called for called, _, _ in self.calls):
            raise MismatchError(f"it calls {name} twice")
        self.calls.append((name, x, result))
        self.recorder.known.append(result)
        return result

    def _uncast(self, tensor: Tensor, name: str) -> tuple[Tensor, bool]:
        """What the child was given, before any cast to the type of its weight."""
        wanted = _weight_type(self.children[name])
        for event in self.recorder.events:
            is_its_cast = event.name in CASTS and event.outputs[0] is tensor
            if is_its_cast and event.inputs[0].dtype != tensor.dtype == wanted:
                return event.inputs[0], True
        return tensor, False

    def find_layers(self) -> tuple[tuple[str, ...], Tensor, dict[str, bool]]:
        """The projections, the product, and the layers after that with whether it is cast."""
        projections = tuple(name for name, x, _ in self.calls if x is self.x)
        if len(projections) not in ((0,) if self.is_bare else (1, 2)):
            raise MismatchError("it has neither two projections of its input nor a packed one")
        product, tail = self.y, {}
        for name, x, result in reversed(self.calls[len(projections) :]):
            if product is not result:
                raise MismatchError(f"it does more to the result of {name} than pass it on")
            product, tail[name] = self._uncast(x, name)
        return projections, product, dict(reversed(tail.items()))

    def find_activation(self, projections: tuple[str, ...], product: Tensor) -> tuple[bool, str]:
        inputs = [self.sources[name] for name in projections or [None]]  # type: ignore[list-item]
        first, second = inputs if len(inputs) == 2 else inputs[0].chunk(2, -1)
        for is_first, name in itertools.product((True, False), _ACTIVATIONS):
            gate, up = (first, second) if is_first else (second, first)
            if gate.shape == up.shape and agree(product, _ACTIVATIONS[name](gate) * up, inputs):
                return is_first, name
        raise MismatchError("it does not multiply one factor by the SiLU or GELU of another")


def recognize_gate(module: nn.Module, method: str) -> Gate:
    trials = {dtype: _Trial(module, method, dtype) for dtype in NARROW_TYPES}
    layers = {dtype: trial.find_layers() for dtype, trial in trials.items()}
    wide, (projections, product, names) = trials[torch.float32], layers[torch.float32]
    is_gate_first, activation = wide.find_activation(projections, product)
    other = _Trial(module, method, torch.float32, ROWS[1])
    if other.find_activation(*other.find_layers()[:2]) != (is_gate_first, activation):
        raise MismatchError("what it computes depends on the shape")
    tail = {name: any(casts.get(name) for _, _, casts in layers.values()) for name in names}
    for dtype, (its_projections, its_product, casts) in layers.items():
        wanted = {name: tail[name] and _weight_type(wide.children[name]) != dtype for name in tail}
        if (its_projections, its_product.dtype, casts) != (projections, dtype, wanted):
            raise MismatchError(f"it has casts or steps of its own for {dtype}")
    return Gate(projections, is_gate_first, activation, (*tail.items(),), wide.replaced)
