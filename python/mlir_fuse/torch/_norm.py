"""RMSNorm, with or without a residual add."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, Literal, NoReturn

import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.compiler import is_dynamo_compiling

from mlir_fuse import _formulas
from mlir_fuse._linalg import Builder, Value
from mlir_fuse.torch._call import Argument, Call, Frame, Result, check_tensor
from mlir_fuse.torch._operator import Operator, needs_gradient, write_out
from mlir_fuse.torch._private import are_transforms_active, save_tensors
from mlir_fuse.torch._types import DEFAULT_EPS, FLOAT_TYPES, TORCH_TYPES
from mlir_fuse.torch._wrapped import apply_unwrapped

Casting = Literal["llama", "gemma"]
_CASTINGS = ("llama", "gemma")


def _refuse_casting(casting: str) -> NoReturn:
    raise ValueError(f"casting is {casting!r}, but must be 'llama' or 'gemma'")


def _frames(x: Tensor) -> tuple[Frame, Frame, Frame]:
    """The frames of a value for each element, for each row and for each column."""
    loops = tuple(range(x.dim()))
    return loops, (*loops[:-1], None), loops[-1:]


def _as_float(name: str, number: Any) -> float:
    if not isinstance(number, numbers.Real):
        raise TypeError(f"{name} must be a number, not {number!r}")
    return float(number)


def _default_eps(x: Tensor, residual: Tensor | None) -> float:
    check_tensor("x", x)
    if residual is None:
        return DEFAULT_EPS[x.dtype]
    check_tensor("residual", residual)
    return DEFAULT_EPS[torch.promote_types(x.dtype, residual.dtype)]


def _check_weight(x: Tensor, weight: Tensor | None, offset: float, casting: str) -> None:
    # The last two give the types of some modules that `patch` swaps.
    if casting not in (*_CASTINGS, "_promoted", "_weight"):
        _refuse_casting(casting)
    if weight is not None:
        check_tensor("weight", weight, x, x.shape[-1:])
    elif offset:
        raise ValueError("offset is added to the weight, but there is no weight")


def _describe_forward(
    x: Tensor,
    residual: Tensor | None,
    weight: Tensor | None,
    eps: float | None,
    offset: float,
    casting: str,
    with_root: bool = True,
    out: Tensor | None = None,
    residual_out: Tensor | None = None,
) -> Call:
    """The results are y, the sum if there is a residual, and the inverse root if asked."""
    check_tensor("x", x)
    _check_weight(x, weight, offset, casting)
    epsilon = _default_eps(x, residual) if eps is None else _as_float("eps", eps)
    offset = _as_float("offset", offset)
    element, row, column = _frames(x)
    arguments, dtype = [Argument(0, element)], x.dtype
    if residual is not None:
        check_tensor("residual", residual, x)
        arguments.append(Argument(1, element))
        dtype = torch.promote_types(dtype, residual.dtype)
    y_dtype = dtype
    if weight is not None:
        arguments.append(Argument(2, column, is_shared=True))
        types = _formulas.norm_types(FLOAT_TYPES[dtype], FLOAT_TYPES[weight.dtype], casting)
        y_dtype = TORCH_TYPES[types[1]]

    def result(name: str, given: Tensor | None, position: int, dtype: torch.dtype) -> Result:
        if given is None:
            return Result(dtype, element)
        check_tensor(name, given, x, dtype=dtype)
        return Result(given.dtype, element, position=position)

    results = [result("out", out, 7, y_dtype)]
    if residual is not None:
        results.append(result("residual_out", residual_out, 8, dtype))
    if with_root:
        results.append(Result(torch.promote_types(dtype, torch.float32), row))

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        sums = [] if residual is None else [values[0] + values[1]]
        scale = None if weight is None else values[-1]
        y, root = _formulas.rms_norm((sums or values)[0], scale, epsilon, offset, casting)
        return [y, *sums, root][: len(results)]

    return Call(x.shape, arguments, results, formula)


def _describe_backward(
    dy: Tensor,
    x: Tensor,
    inverse_root: Tensor | float,
    weight: Tensor | None,
    d_sum: Tensor | None,
    offset: float,
    casting: str,
    with_dw: bool,
) -> Call:
    """`x` is what was normalized, so the sum where there was a residual.

    A direct call may give epsilon in place of the inverse root.
    """
    check_tensor("x", x)
    check_tensor("dy", dy, x)
    _check_weight(x, weight, offset, casting)
    element, row, column = _frames(x)
    arguments = [Argument(0, element), Argument(1, element)]
    if not isinstance(inverse_root, float):
        check_tensor("inverse_root", inverse_root, x, (*x.shape[:-1], 1))
        arguments.append(Argument(2, row))
    results = [Result(x.dtype, element)]
    if weight is not None:
        arguments.append(Argument(3, column, is_shared=True))
        if with_dw:
            results.append(Result(weight.dtype, column, is_shared=True))
    if d_sum is not None:
        check_tensor("d_sum", d_sum, x)
        arguments.append(Argument(4, element))

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        rest = iter(values[2:])
        root = inverse_root if isinstance(inverse_root, float) else next(rest)
        scale = None if weight is None else next(rest)
        dx, *dw = _formulas.rms_norm_backward(
            values[0], values[1], scale, root, offset, casting, with_dw
        )
        return [dx if d_sum is None else dx + values[-1], *dw]

    return Call(x.shape, arguments, results, formula)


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


def _save(ctx: Any, arguments: Sequence[Any], results: Sequence[Tensor]) -> int:
    x, residual, weight, _, ctx.offset, ctx.casting = arguments
    ctx.has_residual = residual is not None
    if residual is None:
        ctx.save_for_backward(x, results[1], weight)
        return 1
    ctx.save_for_backward(results[1], results[2], weight)
    ctx.set_materialize_grads(False)
    return 2


def _differentiate(ctx: Any, dy: Tensor | None, *others: Tensor | None) -> tuple[Any, ...]:
    dx = d_sum = others[0] if ctx.has_residual else None
    dw: list[Tensor] = []
    if dy is not None:
        x, inverse_root, weight = ctx.saved_tensors
        with_dw = weight is not None and ctx.needs_input_grad[2]
        dx, *dw = backward.run(dy, x, inverse_root, weight, d_sum, ctx.offset, ctx.casting, with_dw)
    return dx, dx if ctx.has_residual else None, dw[0] if dw else None, None, None, None


forward.set_gradient(_save, _differentiate)
backward.forbid_gradient()


@functools.lru_cache(maxsize=256)
def _find_direct(eps: float | None, offset: float, casting: str) -> Callable[..., Any]:
    """A function of x, the weight and any residual, with a gradient, for plain tensors.

    It costs the host what eager's C++ does only since it passes no settings through autograd, and
    allocates no inverse root. The gradient's kernel reads the row anyway, and finds that again.
    """
    eps, offset = None if eps is None else _as_float("eps", eps), _as_float("offset", offset)
    try_run = forward.try_run

    def run_and_save(ctx: Any, x: Tensor, weight: Any, residual: Any = None) -> Any:
        if results := try_run(x, residual, weight, eps, offset, casting, False):
            if residual is None:
                save_tensors(ctx, (x, weight))
            else:
                save_tensors(ctx, (results[1], weight))
                ctx.set_materialize_grads(False)
        return results

    def differentiate(ctx: Any, dy: Tensor | None, d_sum: Tensor | None = None) -> tuple[Any, ...]:
        dx, dw = d_sum, []
        if dy is not None:
            x, weight = ctx.saved_tensors
            epsilon = DEFAULT_EPS[x.dtype] if eps is None else eps
            rest = weight, d_sum, offset, casting, ctx.needs_input_grad[1]
            dx, *dw = backward.try_run(dy, x, epsilon, *rest) or backward.apply(
                dy, x, forward.run(x.detach(), None, None, epsilon, 0.0, "llama")[1], *rest
            )
        has_residual = len(ctx.needs_input_grad) > 2
        return dx, dw[0] if dw else None, dx if has_residual else None

    return forward.make_direct(run_and_save, differentiate)


def normalize(
    x: Tensor,
    residual: Tensor | None,
    weight: Tensor | None,
    eps: float | None,
    offset: float,
    casting: str,
    out: Tensor | None = None,
    residual_out: Tensor | None = None,
) -> Sequence[Tensor]:
    """Gives y, and the sum if there is a residual."""
    if not is_dynamo_compiling():
        if out is None and residual_out is None:
            if not needs_gradient(x, weight, residual):
                direct = forward.try_run(x, residual, weight, eps, offset, casting, False)
            elif are_transforms_active():
                direct = None
            elif residual is None:
                direct = _find_direct(eps, offset, casting)(x, weight)
            else:
                direct = _find_direct(eps, offset, casting)(x, weight, residual)
        else:
            outs = out, residual_out
            direct = forward.try_run(x, residual, weight, eps, offset, casting, False, *outs)
            for written in outs if direct else ():
                if written is not None:
                    increment_version(written)
        if direct is not None:
            return direct
        if type(offset) is not float or (eps is not None and type(eps) is not float):
            eps, offset = (
                None if eps is None else _as_float("eps", eps),
                _as_float("offset", offset),
            )
            return normalize(x, residual, weight, eps, offset, casting, out, residual_out)
    settings = _default_eps(x, residual) if eps is None else float(eps), float(offset), casting
    results = apply_unwrapped(
        lambda *tensors: forward.apply(*tensors, *settings)[:-1],
        {"x": x, "residual": residual},
        weight,
    )
    given = {"out": out} if residual is None else {"out": out, "residual_out": residual_out}
    return write_out(results, given)


def rms_norm(
    x: Tensor,
    weight: Tensor | None = None,
    eps: float | None = 1e-6,
    *,
    offset: float = 0.0,
    casting: Casting = "llama",
    out: Tensor | None = None,
) -> Tensor:
    """`x * rsqrt(mean(x * x) + eps) * (offset + weight)` over the last dimension, in x's type.

    Args:
        weight: one value for each column, of any float type.
        eps: None stands for what `F.rms_norm` takes by default.
        casting: "llama" rounds the normalized value to the type of x before the weight is
            applied. "gemma" rounds once, at the end, as `F.rms_norm` does.
        out: where to write the result, which may be `x`, or fp8. No gradient may be needed.
    """
    if casting not in _CASTINGS:
        _refuse_casting(casting)
    return normalize(x, None, weight, eps, offset, casting, out)[0]


def add_rms_norm(
    x: Tensor,
    residual: Tensor,
    weight: Tensor | None = None,
    eps: float | None = 1e-6,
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
    if casting not in _CASTINGS:
        _refuse_casting(casting)
    y, total = normalize(x, residual, weight, eps, offset, casting, out, residual_out)
    return y, total
