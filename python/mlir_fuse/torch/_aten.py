"""Reads the nodes of a post-grad FX graph as the steps that a region is made of."""

import sys
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from mlir_fuse.torch._call import FLOAT_TYPES

aten, prims = torch.ops.aten, torch.ops.prims

# Each elementwise op, with its step and the number of its operands.
_ELEMENTWISE: dict[Any, tuple[str, int]] = {
    **{
        getattr(getattr(aten, name), overload): (name, 2)
        for name in ("add", "sub", "mul", "div")
        for overload in ("Tensor", "Scalar")
    },
    **{
        getattr(aten, name).default: (name, 1)
        for name in "abs erf exp log neg reciprocal relu rsqrt sigmoid sqrt tanh".split()  # noqa: SIM905
    },
    aten.pow.Tensor_Scalar: ("pow", 2),
    aten.maximum.default: ("maximum", 2),
    aten.clamp_min.default: ("maximum", 2),
    aten.minimum.default: ("minimum", 2),
    aten.clamp_max.default: ("minimum", 2),
    aten.clone.default: ("convert", 1),
    prims.convert_element_type.default: ("convert", 1),
}
_RESHAPES = {
    aten.view.default,
    aten.reshape.default,
    aten.unsqueeze.default,
    aten.squeeze.dim,
    aten.squeeze.dims,
}
_REDUCTIONS: dict[Any, str] = {aten.sum.dim_IntList: "sum", aten.mean.dim: "mean"}


@dataclass(frozen=True)
class Step:
    """`reshape` moves only dimensions of size 1. `cat` joins equal parts along the row."""

    op: str
    # Tensors, symbolic sizes and numbers.
    operands: tuple[Node | float, ...]
    # For a reduction, which of its operand's `extents` it runs over.
    reduced: tuple[int, ...] = ()

    @property
    def tensors(self) -> list[Node]:
        return [x for x in self.operands if isinstance(x, Node) and is_tensor(x)]

    @property
    def is_reduction(self) -> bool:
        return self.op in ("sum", "mean")

    @property
    def is_view(self) -> bool:
        return self.op in ("reshape", "expand")


def fake(node: Node) -> Any:
    return node.meta.get("val")


def is_tensor(node: Node) -> bool:
    return isinstance(fake(node), torch.Tensor)


def is_equal(first: Any, second: Any) -> bool:
    """Compares sizes without adding a guard to the graph."""
    return statically_known_true(first == second)


def are_equal(first: Any, second: Any) -> bool:
    return len(first) == len(second) and all(map(is_equal, first, second))


def extents(node: Node) -> list[Any]:
    """The sizes of a tensor, less those that are 1."""
    return [size for size in fake(node).shape if not is_equal(size, 1)]


def static_value(size: Any) -> int | None:
    expression = size.node.expr if isinstance(size, torch.SymInt) else size
    return int(expression) if getattr(expression, "is_number", True) else None


def memory_order(node: Node) -> tuple[int, ...]:
    """The dimensions of a tensor, from the outermost in memory."""
    hints = [s.node.hint if isinstance(s, torch.SymInt) else s for s in fake(node).stride()]
    if None in hints:
        return tuple(range(len(hints)))
    return tuple(sorted(range(len(hints)), key=lambda dimension: -hints[dimension]))


def _is_supported(node: object) -> bool:
    if not isinstance(node, Node) or not is_tensor(node):
        return False
    value = fake(node)
    is_dense = value.layout == torch.strided and not value.is_nested
    return is_dense and value.dtype in FLOAT_TYPES and value.device.type in ("cpu", "cuda")


def _read_operand(argument: Any) -> Node | float | None:
    if isinstance(argument, int | float):
        return float(argument)
    if isinstance(argument, Node) and isinstance(fake(argument), int | torch.SymInt):
        known = static_value(fake(argument))
        return argument if known is None else float(known)
    return argument if _is_supported(argument) else None


def _read_reduction(node: Node) -> Step | None:
    source: Any = node.args[0]
    dimensions: Any = node.args[1] if len(node.args) > 1 else node.kwargs.get("dim")
    if not _is_supported(source) or not dimensions or node.kwargs.get("dtype") is not None:
        return None
    shape = fake(source).shape
    moving = [d for d, size in enumerate(shape) if not is_equal(size, 1)]
    chosen = {d % max(len(shape), 1) for d in dimensions}
    reduced = tuple(index for index, d in enumerate(moving) if d in chosen)
    return Step(_REDUCTIONS[node.target], (source,), reduced)


def _read_cat(node: Node) -> Step | None:
    parts: Any = node.args[0]
    dimension: Any = node.args[1] if len(node.args) > 1 else node.kwargs.get("dim", 0)
    if (dimension + 1) % fake(node).dim() != 0 or not all(map(_is_supported, parts)):
        return None
    shape = fake(parts[0]).shape
    if is_equal(shape[-1], 1) or not all(are_equal(fake(part).shape, shape) for part in parts):
        return None
    return Step("cat", tuple(parts))


def read(node: Node) -> Step | None:
    """What `node` does, if a region can do it."""
    if node.op != "call_function" or not _is_supported(node):
        return None
    first: Any = node.args[0] if node.args else None
    if node.target in _REDUCTIONS:
        return _read_reduction(node)
    if node.target is aten.cat.default:
        return _read_cat(node)
    if node.target is aten.full.default and isinstance(number := node.args[1], int | float):
        return Step("constant", (float(number),))
    if node.target is aten.expand.default:
        return Step("expand", (first,))
    if node.target in _RESHAPES and are_equal(extents(node), extents(first)):
        return Step("reshape", (first,))
    if node.target not in _ELEMENTWISE or node.kwargs.get("alpha", 1) != 1:
        return None
    op, count = _ELEMENTWISE[node.target]
    operands = tuple(x for x in map(_read_operand, node.args[:count]) if x is not None)
    if len(operands) != count or (op == "pow" and not isinstance(operands[1], float)):
        return None
    step = Step(op, operands)
    return step if step.tensors else None


def _read_scatter(node: Any) -> tuple[int, int, Node] | None:
    """Where `slice_scatter(zeros, part, -1, start, end)` puts its part, and the part."""
    if not isinstance(node, Node) or node.target is not aten.slice_scatter.default or node.kwargs:
        return None
    arguments: Any = node.args + (0, None, None, 1)[len(node.args) - 2 :]
    base, part, dimension, start, end, step = arguments
    width = static_value(fake(node).shape[-1])
    bounds = (start or 0, sys.maxsize if end is None else end)
    if read(base) != Step("constant", (0.0,)) or (dimension + 1) % fake(node).dim() != 0:
        return None
    if step != 1 or width is None or not all(isinstance(bound, int) for bound in bounds):
        return None
    return *slice(*bounds).indices(width)[:2], part


def join_scattered_halves(graph: Graph) -> None:
    """Autograd writes the gradient of two slices as a sum of two scatters. That is a `cat`."""
    for node in graph.find_nodes(op="call_function", target=aten.add.Tensor):
        first, second = map(_read_scatter, node.args)
        if first is None or second is None or node.kwargs:
            continue
        (start, middle, low), (rest, end, high) = sorted([first, second], key=lambda s: s[0])
        if start != 0 or rest != middle or end != 2 * middle:
            continue
        scatters = node.all_input_nodes
        if all(are_equal(fake(s).shape, (*fake(node).shape[:-1], end)) for s in scatters):
            node.target, node.args = aten.cat.default, ([low, high], -1)
            for scatter in scatters:
                if not scatter.users:
                    graph.erase_node(scatter)
