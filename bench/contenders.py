"""Each library's way to compute a case. Of several under one name, the fastest counts."""

import functools
import importlib.util
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import mlir_fuse.torch as fused
import torch
import torch.nn.functional as F
from cases import DTYPES, EPS, OPS, Case
from mlir_fuse.torch import _gate, _norm
from torch import Tensor

Function = Callable[..., Sequence[Tensor]]


@dataclass(frozen=True)
class Contender:
    name: str
    function: Function
    note: str = ""


_FUSE: dict[str, Function] = {
    "rms": lambda x, w: [fused.rms_norm(x, w, EPS, casting="gemma")],
    "add_rms": lambda x, r, w: fused.add_rms_norm(x, r, w, EPS, casting="gemma"),
    "rms_bwd": lambda dy, x, w, root: _norm.backward.run(dy, x, root, w, None, 0.0, "gemma", True),
    "silu_mul": lambda gate, up: [fused.silu_mul(gate, up)],
    "silu_and_mul": lambda x: [fused.silu_and_mul(x)],
    "gelu_mul": lambda gate, up: [fused.gelu_mul(gate, up, approximate="tanh")],
    "silu_mul_bwd": lambda dy, gate, up: _gate.backward.run(gate, up, dy, "silu"),
    "gelu_mul_bwd": lambda dy, gate, up: _gate.backward.run(gate, up, dy, "gelu_tanh"),
}


def _fuse_with(case: Case, **options: Any) -> Function:
    def function(*inputs: Tensor) -> Sequence[Tensor]:
        with fused.options(**options):
            return _FUSE[case.op](*inputs)

    return function


def fuse(case: Case) -> Iterator[Contender]:
    yield Contender("fuse", _FUSE[case.op])
    yield Contender("fuse_nopdl", _fuse_with(case, dependent_launch=False))


def pinned_schedules(case: Case) -> Iterator[Contender]:
    from schedules import candidates

    for schedule in candidates(case.op, case.rows, case.cols, DTYPES[case.dtype].itemsize):
        yield Contender("pinned", _fuse_with(case, schedule=schedule), schedule)


def eager(case: Case) -> Iterator[Contender]:
    shape = (case.cols,)

    def add_rms(x: Tensor, residual: Tensor, weight: Tensor) -> list[Tensor]:
        total = x + residual
        return [F.rms_norm(total, shape, weight, EPS), total]

    def rms_bwd(dy: Tensor, x: Tensor, weight: Tensor, root: Tensor) -> list[Tensor]:
        return torch.ops.aten._fused_rms_norm_backward(dy, x, shape, root, weight, [True, True])

    library_kernels: dict[str, Function] = {
        "rms": lambda x, weight: [F.rms_norm(x, shape, weight, EPS)],
        "add_rms": add_rms,
        "rms_bwd": rms_bwd,
    }
    yield Contender("eager", library_kernels.get(case.op, OPS[case.op].formula))


def compile_with(function: Callable[..., Any], **settings: Any) -> Any:
    # Past these limits Dynamo would silently run a formula eagerly.
    torch._dynamo.config.recompile_limit = 4096
    torch._dynamo.config.accumulated_recompile_limit = 4096
    return torch.compile(function, dynamic=False, fullgraph=True, **settings)


def compile_tuned(function: Callable[..., Any]) -> Any:
    options = {"coordinate_descent_tuning": True, "triton.enable_pdl": True}
    return compile_with(function, options=options)


def inductor(case: Case) -> Iterator[Contender]:
    yield Contender("inductor", compile_with(OPS[case.op].formula))
    yield Contender("inductor", compile_tuned(OPS[case.op].formula), "tuned")


def liger_kernel(case: Case) -> Iterator[Contender]:
    from liger_kernel.ops import fused_add_rms_norm, geglu, rms_norm, swiglu
    from liger_kernel.ops.utils import calculate_settings

    def rms_bwd(dy: Tensor, x: Tensor, w: Tensor, root: Tensor) -> Sequence[Tensor]:
        block, warps = calculate_settings(case.cols)
        return rms_norm.rms_norm_backward(dy, x, w, root[:, 0], 0.0, 0, block, warps, False, None)

    add_rms = fused_add_rms_norm.fused_add_rms_norm_forward
    functions: dict[str, Function] = {
        "rms": lambda x, w: [rms_norm.rms_norm_forward(x, w, EPS, 0.0, "llama", None)[0]],
        "add_rms": lambda x, r, w: add_rms(x, r, w, EPS, 0.0, "llama")[:2],
        "rms_bwd": rms_bwd,
        "silu_mul": lambda gate, up: [swiglu.swiglu_forward(gate, up)[-1]],
        "silu_and_mul": lambda x: [swiglu.swiglu_fused_gate_up_forward(x)[-1]],
        "gelu_mul": lambda gate, up: [geglu.geglu_forward(gate, up)[-1]],
        "silu_mul_bwd": lambda dy, gate, up: swiglu.swiglu_backward(gate, up, dy),
        "gelu_mul_bwd": lambda dy, gate, up: geglu.geglu_backward(gate, up, dy),
    }
    yield Contender("liger", functions[case.op])


def flashinfer(case: Case) -> Iterator[Contender]:
    from flashinfer import activation, norm

    def add_rms(x: Tensor, residual: Tensor, w: Tensor, enable_pdl: bool) -> list[Tensor]:
        norm.fused_add_rmsnorm(x, residual, w, EPS, enable_pdl=enable_pdl)
        return [x, residual]

    functions: dict[str, Function] = {
        "rms": lambda x, w, **launch: [norm.rmsnorm(x, w, EPS, **launch)],
        "add_rms": add_rms,
        "silu_and_mul": lambda x, **launch: [activation.silu_and_mul(x, **launch)],
    }
    if case.op in functions:
        yield Contender("flashinfer", functools.partial(functions[case.op], enable_pdl=False))
        yield Contender("flashinfer", functools.partial(functions[case.op], enable_pdl=True), "pdl")


def quack(case: Case) -> Iterator[Contender]:
    from quack.rmsnorm import rmsnorm_bwd, rmsnorm_fwd

    functions: dict[str, Function] = {
        "rms": lambda x, w: rmsnorm_fwd(x, w, eps=EPS)[:1],
        "add_rms": lambda x, r, w: rmsnorm_fwd(x, w, residual=r, eps=EPS)[:2],
        "rms_bwd": lambda dy, x, w, root: rmsnorm_bwd(x, w, dy, root[:, 0])[:2],
    }
    if case.op in functions:
        yield Contender("quack", functions[case.op])


Source = Callable[[Case], Iterator[Contender]]


def installed_rivals() -> list[Source]:
    optional = (liger_kernel, flashinfer, quack)
    return [eager, inductor, *(s for s in optional if importlib.util.find_spec(s.__name__))]
