"""RMSNorm, with or without a residual add."""

import numbers
from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling

from mlir_fuse import _formulas
from mlir_fuse._linalg import Builder, Value
from mlir_fuse.torch._call import Argument, Call, Frame, Result, check_tensor, static_width
from mlir_fuse.torch._operator import Operator, write_out

Casting = Literal["llama", "gemma"]


def _frames(x: Tensor) -> tuple[Frame, Frame, Frame]:
    """The frames of a value for each element, for each row and for each column."""
    loops = tuple(range(x.dim()))
    return loops, (*loops[:-1], None), loops[-1:]


def _as_float(name: str, number: Any) -> float:
    if not isinstance(number, numbers.Real):
        raise TypeError(f"{name} must be a number, not {number!r}")
    return float(number)


def _check_weight(x: Tensor, weight: Tensor | None, offset: float, casting: str) -> None:
    if casting not in ("llama", "gemma"):
        raise ValueError(f"casting is {casting!r}, but must be 'llama' or 'gemma'")
    if weight is not None:
        check_tensor("weight", weight, x, x.shape[-1:])
    elif offset:
        raise ValueError("offset is added to the weight, but there is no weight")


def _describe_forward(
    x: Tensor,
    residual: Tensor | None,
    weight: Tensor | None,
    eps: float,
    offset: float,
    casting: str,
    with_root: bool = True,
    out: Tensor | None = None,
    residual_out: Tensor | None = None,
) -> Call:
    """The results are y, the sum if there is a residual, and the inverse root if asked."""
    check_tensor("x", x)
    _check_weight(x, weight, offset, casting)
    eps, offset = _as_float("eps", eps), _as_float("offset", offset)
    element, row, column = _frames(x)
    arguments, dtype = [Argument(0, element)], x.dtype
    if residual is not None:
        check_tensor("residual", residual, x)
        arguments.append(Argument(1, element))
        dtype = torch.promote_types(dtype, residual.dtype)
    if weight is not None:
        arguments.append(Argument(2, column))

    def result(name: str, given: Tensor | None, position: int) -> Result:
        if given is None:
            return Result(dtype, element)
        check_tensor(name, given, x, dtype=dtype)
        return Result(dtype, element, position=position)

    results = [result("out", out, 7)]
    if residual is not None:
        results.append(result("residual_out", residual_out, 8))
    if with_root:
        results.append(Result(torch.promote_types(dtype, torch.float32), row))

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        sums = [] if residual is None else [values[0] + values[1]]
        scale = None if weight is None else values[-1]
        y, root = _formulas.rms_norm((sums or values)[0], scale, eps, offset, casting)
        return [y, *sums, root][: len(results)]

    return Call(x.shape, static_width(x.dim()), arguments, results, formula)


def _describe_backward(
    dy: Tensor,
    x: Tensor,
    inverse_root: Tensor,
    weight: Tensor | None,
    d_sum: Tensor | None,
    offset: float,
    casting: str,
    with_dw: bool,
) -> Call:
    """`x` is what was normalized, so the sum where there was a residual."""
    check_tensor("x", x)
    check_tensor("dy", dy, x)
    check_tensor("inverse_root", inverse_root, x, (*x.shape[:-1], 1))
    _check_weight(x, weight, offset, casting)
    element, row, column = _frames(x)
    arguments = [Argument(0, element), Argument(1, element), Argument(2, row)]
    results = [Result(x.dtype, element)]
    if weight is not None:
        arguments.append(Argument(3, column))
        if with_dw:
            results.append(Result(weight.dtype, column))
    if d_sum is not None:
        check_tensor("d_sum", d_sum, x)
        arguments.append(Argument(4, element))

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        scale = None if weight is None else values[3]
        dx, *dw = _formulas.rms_norm_backward(
            values[0], values[1], scale, values[2], offset, casting, with_dw
        )
        return [dx if d_sum is None else dx + values[-1], *dw]

    return Call(x.shape, static_width(x.dim()), arguments, results, formula, like=1)


forward = Operator(
    "rms_norm",
    "Tensor x, Tensor? residual, Tensor? weight, float eps, float offset, str casting",
    _describe_forward,
)
backward = Operator(
    "rms_norm_backward",
    "Tensor dy, Tensor x, Tensor inverse_root, Tensor? weight, Tensor? d_sum, float offset, "
    "str casting, bool with_dw",
    _describe_backward,
)
_try_forward = forward.try_run


def _save(ctx: Any, arguments: Sequence[Any], results: Sequence[Tensor]) -> None:
    x, residual, weight, _, ctx.offset, ctx.casting = arguments
    ctx.has_residual = residual is not None
    ctx.with_dw = weight is not None and weight.requires_grad
    ctx.save_for_backward(results[1] if ctx.has_residual else x, results[-1], weight)
    ctx.mark_non_differentiable(results[-1])
    ctx.set_materialize_grads(False)


def _differentiate(ctx: Any, gradients: Sequence[Tensor | None]) -> tuple[Any, ...]:
    dy = gradients[0]
    dx = d_sum = gradients[1] if ctx.has_residual else None
    dw: list[Tensor] = []
    if dy is not None:
        dx, *dw = backward.run(dy, *ctx.saved_tensors, d_sum, ctx.offset, ctx.casting, ctx.with_dw)
    return dx, dx if ctx.has_residual else None, dw[0] if dw else None, None, None, None


forward.set_gradient(_save, _differentiate)
backward.forbid_gradient()


def rms_norm(
    x: Tensor,
    weight: Tensor | None = None,
    eps: float = 1e-6,
    *,
    offset: float = 0.0,
    casting: Casting = "llama",
    out: Tensor | None = None,
) -> Tensor:
    """`x * rsqrt(mean(x * x) + eps) * (offset + weight)` over the last dimension, in x's type.

    Args:
        weight: one value for each column, of any float type.
        casting: "llama" rounds the normalized value to the type of x before the weight is
            applied. "gemma" rounds once, at the end, as `F.rms_norm` does.
        out: where to write the result, which may be `x`. No gradient may be needed.
    """
    if not is_dynamo_compiling():
        direct = _try_forward(x, None, weight, eps, offset, casting, False, out)
        if direct is not None:
            if out is not None:
                increment_version(out)
            return direct[0]
        if type(eps) is not float or type(offset) is not float:
            eps, offset = _as_float("eps", eps), _as_float("offset", offset)
            return rms_norm(x, weight, eps, offset=offset, casting=casting, out=out)
    results = forward.apply(x, None, weight, float(eps), float(offset), casting)
    return write_out(results, {"out": out})[0]


def add_rms_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor | None = None,
    eps: float = 1e-6,
    *,
    offset: float = 0.0,
    casting: Casting = "llama",
    out: Tensor | None = None,
    residual_out: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns `rms_norm(x + residual, ...)` and `x + residual`, from one kernel.

    To work in place, pass `out=x, residual_out=residual`.
    """
    if residual is None:
        raise TypeError("residual must be a tensor, not None")
    if not is_dynamo_compiling():
        direct = _try_forward(x, residual, weight, eps, offset, casting, False, out, residual_out)
        if direct is not None:
            for written in (out, residual_out):
                if written is not None:
                    increment_version(written)
            return direct[0], direct[1]
        if type(eps) is not float or type(offset) is not float:
            eps, offset = _as_float("eps", eps), _as_float("offset", offset)
            outs = {"out": out, "residual_out": residual_out}
            return add_rms_norm(x, residual, weight, eps, offset=offset, casting=casting, **outs)
    results = forward.apply(x, residual, weight, float(eps), float(offset), casting)
    y, total = write_out(results, {"out": out, "residual_out": residual_out})
    return y, total
