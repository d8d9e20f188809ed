"""A call of a row-wise computation, described by its geometry alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from mlir_fuse._linalg import Builder, Value

FLOAT_TYPES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}

# For each dimension of a tensor, the loop that runs along it. None marks a size of 1.
Frame = tuple[int | None, ...]


@dataclass(frozen=True)
class Argument:
    """The tensor at `position` in the call."""

    position: int
    frame: Frame
    # The number of values that lie side by side in each row.
    parts: int = 1
    # It has one element in host memory, which the kernel takes by value.
    is_scalar: bool = False


@dataclass(frozen=True)
class Result:
    dtype: torch.dtype
    frame: Frame
    parts: int = 1
    # The dimensions from the outermost in memory, where that is not their own order.
    order: tuple[int, ...] | None = None
    # Where the call holds a tensor to write to. Without one, the result is allocated.
    position: int | None = None


@dataclass(frozen=True)
class Call:
    # The size of each loop. The last one runs along the row.
    sizes: Sequence[Any]
    # Which of the sizes are compiled in.
    is_static: Sequence[bool]
    arguments: Sequence[Argument]
    results: Sequence[Result]
    formula: Callable[[Builder, list[Value]], Sequence[Value]]
    # The position of a tensor on the device of the results.
    like: int = 0

    def layout(self, result: Result) -> tuple[list[Any], list[Any]]:
        """The sizes and strides of a new tensor for `result`. They may be symbolic."""
        shape = [1 if loop is None else self.sizes[loop] for loop in result.frame]
        if result.parts != 1:
            shape[-1] = shape[-1] * result.parts
        strides: list[Any] = [0] * len(shape)
        stride: Any = 1
        for dimension in reversed(result.order or range(len(shape))):
            strides[dimension] = stride
            stride = stride * torch.sym_max(shape[dimension], 1)
        return shape, strides

    def allocate(self, call_arguments: Sequence[Any]) -> list[torch.Tensor]:
        like = call_arguments[self.like]
        return [like.new_empty_strided(*self.layout(r), dtype=r.dtype) for r in self.results]


def static_width(rank: int) -> list[bool]:
    """One compilation for each row length serves any number of rows."""
    return [False] * (rank - 1) + [True]


def check_tensor(
    name: str,
    tensor: object,
    like: torch.Tensor | None = None,
    shape: Sequence[int] | None = None,
    dtype: torch.dtype | None = None,
) -> None:
    """Requires a float tensor with rows, on the device of `like` and of its shape or `shape`."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
    if dtype is not None and tensor.dtype != dtype:
        raise TypeError(f"{name} is {tensor.dtype}, but must be {dtype}")
    if tensor.dtype not in FLOAT_TYPES:
        raise TypeError(f"{name} is {tensor.dtype}, but must be a float type of 16 to 64 bits")
    if like is None:
        if tensor.dim() == 0:
            raise ValueError(f"{name} must have at least one dimension")
        return
    if tensor.device != like.device:
        raise ValueError(f"{name} is on {tensor.device}, but the input is on {like.device}")
    wanted = list(like.shape if shape is None else shape)
    if list(tensor.shape) != wanted:
        raise ValueError(f"{name} has shape {list(tensor.shape)}, but must have {wanted}")
