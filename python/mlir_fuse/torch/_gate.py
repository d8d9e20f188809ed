"""An activation times a second factor, from two tensors or from the halves of one."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling

from mlir_fuse import _formulas
from mlir_fuse._linalg import Builder, Value
from mlir_fuse.torch._call import Argument, Call, Result, check_tensor
from mlir_fuse.torch._operator import Operator, needs_gradient, write_out
from mlir_fuse.torch._private import are_transforms_active
from mlir_fuse.torch._wrapped import apply_unwrapped

Approximation = Literal["none", "tanh"]

ACTIVATIONS = ("silu", "gelu", "gelu_tanh")


def _describe_factors(
    gate: Tensor, up: Tensor | None, activation: str
) -> tuple[list[int], torch.dtype, list[Argument]]:
    """The product's shape and type, and the arguments. Without `up`, `gate` holds both."""
    if activation not in ACTIVATIONS:
        raise ValueError(f"activation is {activation!r}, but must be one of {ACTIVATIONS}")
    check_tensor("x" if up is None else "gate", gate)
    frame = tuple(range(gate.dim()))
    if up is not None:
        check_tensor("up", up, gate)
        dtype = torch.promote_types(gate.dtype, up.dtype)
        return list(gate.shape), dtype, [Argument(0, frame), Argument(1, frame)]
    if gate.shape[-1] % 2 != 0:
        raise ValueError(f"x has {gate.shape[-1]} columns, but must have two equal halves")
    return [*gate.shape[:-1], gate.shape[-1] // 2], gate.dtype, [Argument(0, frame, parts=2)]


def _describe_forward(
    gate: Tensor, up: Tensor | None, activation: str, out: Tensor | None = None
) -> Call:
    shape, dtype, arguments = _describe_factors(gate, up, activation)
    result = Result(dtype, arguments[0].frame)
    if out is not None:
        check_tensor("out", out, gate, shape, dtype)
        result = Result(out.dtype, arguments[0].frame, position=3)

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        first, second = builder.split(values[0]) if up is None else values
        return [_formulas.gated_mul(first, second, activation)]

    return Call(shape, arguments, [result], formula)


def _describe_backward(
    gate: Tensor, up: Tensor | None, dy: Tensor, activation: str, with_product: bool = False
) -> Call:
    """A direct call may ask for the forward result too, which comes last."""
    shape, dtype, arguments = _describe_factors(gate, up, activation)
    check_tensor("dy", dy, gate, shape)
    frame = arguments[0].frame
    if up is None:
        results = [Result(gate.dtype, frame, parts=2)]
    else:
        results = [Result(gate.dtype, frame), Result(up.dtype, frame)]
    if with_product:
        results.append(Result(dtype, frame))

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        first, second = builder.split(values[0]) if up is None else values[:2]
        gradients = _formulas.gated_mul_backward(values[-1], first, second, activation)
        product = [_formulas.gated_mul(first, second, activation)] if with_product else []
        return [*([builder.concatenate(gradients)] if up is None else gradients), *product]

    return Call(shape, [*arguments, Argument(2, frame)], results, formula)


forward = Operator("gated_mul", "Tensor gate, Tensor? up, str activation", _describe_forward)
backward = Operator(
    "gated_mul_backward", "Tensor gate, Tensor? up, Tensor dy, str activation", _describe_backward
)


def _save(ctx: Any, arguments: Sequence[Any], results: Sequence[Tensor]) -> int:
    gate, up, ctx.activation = arguments
    ctx.save_for_backward(gate, up)
    return 1


def _differentiate(ctx: Any, dy: Tensor | None) -> tuple[Any, ...]:
    if dy is None:
        return None, None, None
    d_gate, *d_up = backward.run(*ctx.saved_tensors, dy, ctx.activation)
    return d_gate, d_up[0] if d_up else None, None


def _run_and_save(ctx: Any, *arguments: Any) -> Sequence[Tensor] | None:
    if results := forward.try_run(*arguments):
        _save(ctx, arguments, results)
    return results


forward.set_gradient(_save, _differentiate)
_apply_directly = forward.make_direct(_run_and_save, _differentiate)
backward.forbid_gradient()


def gated_mul(
    gate: Tensor, up: Tensor | None, activation: str, out: Tensor | None = None
) -> Tensor:
    if not is_dynamo_compiling():
        if out is None and needs_gradient(gate, up):
            direct = None if are_transforms_active() else _apply_directly(gate, up, activation)
        else:
            direct = forward.try_run(gate, up, activation, out)
        if direct is not None:
            if out is not None:
                increment_version(out)
            return direct[0]
    results = apply_unwrapped(
        lambda gate, up, _: forward.apply(gate, up, activation),
        {"x" if up is None else "gate": gate, "up": up},
        is_elementwise=up is not None,
    )
    return write_out(results, {"out": out})[0]


def _require(up: Tensor) -> Tensor:
    if up is None:
        raise TypeError("up must be a tensor, not None")
    return up


def _name_gelu(approximate: str) -> str:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"approximate is {approximate!r}, but must be 'none' or 'tanh'")
    return "gelu" if approximate == "none" else "gelu_tanh"


def silu_mul(gate: Tensor, up: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`F.silu(gate) * up`, for tensors of one shape. `out` may be either of them."""
    return gated_mul(gate, _require(up), "silu", out)


def gelu_mul(
    gate: Tensor, up: Tensor, *, approximate: Approximation = "none", out: Tensor | None = None
) -> Tensor:
    """`F.gelu(gate, approximate=approximate) * up`. `out` may be either of them."""
    return gated_mul(gate, _require(up), _name_gelu(approximate), out)


def silu_and_mul(x: Tensor, *, out: Tensor | None = None) -> Tensor:
    """`silu_mul(*x.chunk(2, -1))`, whose gradient is written straight into one tensor."""
    return gated_mul(x, None, "silu", out)


def gelu_and_mul(
    x: Tensor, *, approximate: Approximation = "none", out: Tensor | None = None
) -> Tensor:
    """`gelu_mul(*x.chunk(2, -1))`, whose gradient is written straight into one tensor."""
    return gated_mul(x, None, _name_gelu(approximate), out)
