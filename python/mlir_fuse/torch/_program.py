"""`torch.ops.mlir_fuse.region`, which runs a region of a graph from a description of it.

The description is an argument of the op, so a graph from Inductor's cache needs no state of the
process that compiled it. It becomes linalg at the first call, when the strides are known. It is
JSON with these keys:

    sizes      each loop's size, or null where the graph leaves it open
    arguments  the frame of each tensor
    steps      [op, type, operand...]. An integer operand counts through the arguments and then
               the steps, a float is itself, and null is the length of a row
    results    [value, frame, parts, memory order]
"""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from mlir_fuse._linalg import Builder, Operand, Value, apply, promote
from mlir_fuse.torch._call import FLOAT_TYPES, Argument, Call, Result
from mlir_fuse.torch._operator import Operator

_TORCH_TYPES = {name: dtype for dtype, name in FLOAT_TYPES.items()}

_BINARY = {
    "add": "arith.addf",
    "sub": "arith.subf",
    "mul": "arith.mulf",
    "div": "arith.divf",
    "maximum": "arith.maximumf",
    "minimum": "arith.minimumf",
}
# These take their operand in f32 or f64.
_UNARY: dict[str, Callable[[Value], Value]] = {
    **{
        name: functools.partial(apply, f"math.{name}")
        for name in ("erf", "exp", "log", "rsqrt", "sqrt", "tanh")
    },
    "abs": lambda x: apply("math.absf", x),
    "neg": lambda x: -x,
    "reciprocal": lambda x: 1.0 / x,
    "relu": lambda x: apply("arith.maximumf", x, 0.0),
    "sigmoid": lambda x: 1.0 / (1.0 + apply("math.exp", -x)),
}
# The exponents for which eager does not call pow.
_POWERS: dict[float, Callable[[Value], Value]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: _UNARY["sqrt"],
    -0.5: _UNARY["rsqrt"],
    -1: _UNARY["reciprocal"],
    -2: lambda x: 1.0 / (x * x),
}


def _combine(op: str, dtype: str, operands: Sequence[Operand]) -> Value:
    """Eager converts tensors to the result's type, but keeps scalars in its wider inner type."""

    def convert(operand: Operand) -> Operand:
        if not isinstance(operand, Value):
            return operand
        return operand.to(promote(dtype, "f32") if operand.loops is None else dtype)

    return apply(op, *map(convert, operands))


def _evaluate(builder: Builder, op: str, dtype: str, operands: list[Any]) -> Value:
    first = operands[0]
    if op in _BINARY:
        return _combine(_BINARY[op], dtype, operands)
    if op in _UNARY:
        return _UNARY[op](first.widened())
    match op:
        case "pow" if operands[1] in _POWERS:
            return _POWERS[operands[1]](first.widened())
        case "pow":
            return apply("math.powf", first.widened(), operands[1])
        case "constant":
            return builder.constant(first, dtype)
        case "row_sum":
            return builder.row_sum(first)
        case "row_mean":
            return builder.row_mean(first)
        case "column_sum":
            return builder.column_sum(first)
        case "cat":
            return builder.concatenate([part.to(dtype) for part in operands])
        case "convert" | "reshape" | "expand":
            return first
    raise ValueError(f"unknown step {op!r}")


def _describe(text: str, *tensors: Tensor) -> Call:
    program = json.loads(text)
    sizes, arguments, like = list(program["sizes"]), [], 0
    for position, (frame, tensor) in enumerate(zip(program["arguments"], tensors, strict=True), 1):
        is_scalar = tensor.dim() == 0 and tensor.device.type == "cpu"
        arguments.append(Argument(position, tuple(frame), is_scalar=is_scalar))
        for loop, size in zip(frame, tensor.shape, strict=True):
            if loop is not None:
                sizes[loop], like = size, position

    def dtype_of(value: int) -> Any:
        return _TORCH_TYPES[program["steps"][value - len(tensors)][1]]

    results = [
        Result(dtype_of(value), tuple(frame), parts, tuple(order))
        for value, frame, parts, order in program["results"]
    ]

    def formula(builder: Builder, values: list[Value]) -> list[Value]:
        values = list(values)

        def resolve(operand: int | float | None, dtype: str) -> Operand:
            if operand is None:
                return builder.row_length(promote(dtype, "f32"))
            return values[operand] if isinstance(operand, int) else operand

        for op, dtype, *operands in program["steps"]:
            resolved = [resolve(operand, dtype) for operand in operands]
            values.append(_evaluate(builder, op, dtype, resolved).to(dtype))
        return [values[value] for value, *_ in program["results"]]

    is_static = [size is not None for size in program["sizes"]]
    return Call(sizes, is_static, arguments, results, formula, like)


region = Operator("region", "str program, Tensor[] arguments", _describe)
