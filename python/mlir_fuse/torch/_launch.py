"""From the description of a call to a plan, and to the views by which the plan sees tensors."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mlir_fuse import _native
from mlir_fuse._function import format_options
from mlir_fuse._linalg import Builder, Loops
from mlir_fuse.torch._call import FLOAT_TYPES, Argument, Call, Result
from mlir_fuse.torch._framework import describe_pytorch

logger = logging.getLogger("mlir_fuse")

_framework = describe_pytorch()
_dispatchers: list[_native.Dispatcher] = []
_options: dict[str, str | bool | None] = {}
# What each open `options` block sets. Those of two threads may end in any order.
_blocks: dict[object, dict[str, str | bool | None]] = {}
_blocks_lock = threading.Lock()
# Plans are never dropped, because a CUDA graph may hold their kernels.
_plans: dict[tuple[str, str], _native.Plan] = {}


@contextlib.contextmanager
def options(
    *,
    batch_invariant: bool | None = None,
    dependent_launch: bool | None = None,
    schedule: str | None = None,
) -> Iterator[None]:
    """Sets options of `mlir_fuse.compile` for the operators and the backend, in all threads."""
    given = {
        "batch_invariant": batch_invariant,
        "dependent_launch": dependent_launch,
        "schedule": schedule,
    }
    block = object()
    with _blocks_lock:
        _blocks[block] = {name: value for name, value in given.items() if value is not None}
        _update_options()
    try:
        yield
    finally:
        with _blocks_lock:
            del _blocks[block]
            _update_options()


def _update_options() -> None:
    global _options
    merged = {name: value for block in _blocks.values() for name, value in block.items()}
    if merged != _options:
        _options = merged
        for dispatcher in _dispatchers:
            dispatcher.clear()


def make_dispatcher(describe: Callable[..., Call]) -> _native.Dispatcher:
    """`describe` takes the arguments of a call, and may look at all but the tensors' data."""
    dispatcher = _native.Dispatcher(_framework, lambda *call: prepare(describe(*call), call))
    _dispatchers.append(dispatcher)
    return dispatcher


@dataclass
class _Loop:
    size: int
    is_static: bool
    # For each tensor, its stride along the loop, or None if it does not have the loop.
    strides: list[int | None]

    def absorb(self, inner: "_Loop") -> bool:
        """Takes in the next loop, if every tensor walks the two as it would walk one."""
        is_empty = self.size * inner.size == 0
        for outer_stride, stride in zip(self.strides, inner.strides, strict=True):
            if (outer_stride is None) != (stride is None):
                return False
            if stride is not None and not is_empty and outer_stride != stride * inner.size:
                return False
        self.size *= inner.size
        self.is_static &= inner.is_static
        self.strides = inner.strides
        return True


def _fold_loops(call: Call, strides: Sequence[Sequence[int]]) -> list[_Loop]:
    """The fewest loops that walk the tensors, so that most calls are a matrix of rows."""
    operands: list[Argument | Result] = [*call.arguments, *call.results]
    by_loop = [dict(zip(o.frame, s, strict=True)) for o, s in zip(operands, strides, strict=True)]
    *outer, row = (
        _Loop(size, call.is_static[loop], [tensor.get(loop) for tensor in by_loop])
        for loop, size in enumerate(call.sizes)
    )
    moving = [loop for loop in outer if loop.size != 1]
    # Follow the memory order of the first result.
    moving.sort(key=lambda loop: -(loop.strides[len(call.arguments)] or 0))
    # A single row keeps a loop, and so shares its plan with other row counts.
    folded = moving[:1] or [loop for loop in outer if not loop.is_static][-1:]
    for loop in moving[1:]:
        if not folded[-1].absorb(loop):
            folded.append(loop)
    return [*folded, row]


def _find_plan(ir: str) -> _native.Plan:
    key = ir, format_options(**_options)
    if key not in _plans:
        logger.debug("compiling\n%s", ir)
        _plans.setdefault(key, _native.Plan(ir.encode(), key[1]))
    return _plans[key]


def _allocator(call: Call, result: Result, device: torch.device) -> tuple[Callable[..., Any], Any]:
    """The cheapest way to make `result`, since allocating is a quarter of an eager call."""

    def anywhere(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    shape, strides = call.layout(result)
    request = (tuple(shape), tuple(strides), result.dtype)
    # Inductor's own allocator goes round the dispatcher, but serves only the current device.
    on_current = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", anywhere)
    if device.type == "cpu" or torch.cuda.device_count() == 1:
        return on_current, request
    index, current = device.index, torch._C._cuda_getDevice
    return lambda: (on_current if current() == index else anywhere)(*request), ()


def prepare(call: Call, tensors: Sequence[Any]) -> tuple[_native.Plan, Any, Any]:
    """Answers a `_native.Dispatcher` that has met a new geometry."""
    device = tensors[call.like].device
    if device.type not in ("cpu", "cuda"):
        raise ValueError(
            f"the tensors are on {device}, but must be on the CPU or a CUDA or ROCm GPU"
        )
    strides = [tensors[argument.position].stride() for argument in call.arguments]
    for result in call.results:
        given = result.position
        strides.append(call.layout(result)[1] if given is None else tensors[given].stride())
    loops = _fold_loops(call, strides)

    def loops_of(index: int) -> Loops:
        return tuple(i for i, loop in enumerate(loops) if loop.strides[index] is not None)

    def view(index: int, parts: int) -> tuple[tuple[int, ...], tuple[int | None, ...]]:
        shape = [loops[i].size for i in loops_of(index)]
        if parts != 1:
            shape[-1] *= parts
        return tuple(shape), tuple(loops[i].strides[index] for i in loops_of(index))

    builder = Builder([loop.size if loop.is_static else None for loop in loops])
    values, arguments = [], []
    for index, argument in enumerate(call.arguments):
        dtype = FLOAT_TYPES[tensors[argument.position].dtype]
        shape = None if argument.is_scalar else loops_of(index)
        values.append(builder.argument(dtype, shape, argument.parts))
        arguments.append((argument.position, *view(index, argument.parts)))

    yielded, results = [], []
    computed = zip(call.results, call.formula(builder, values), strict=True)
    for index, (result, value) in enumerate(computed, len(arguments)):
        yielded.append((value.to(FLOAT_TYPES[result.dtype]), loops_of(index)))
        source: Any = result.position
        if source is None:
            source = _allocator(call, result, device)
        results.append((source, *view(index, result.parts)))
    return _find_plan(builder.finish(yielded)), tuple(arguments), tuple(results)
