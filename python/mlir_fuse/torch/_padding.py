"""Takes back the rows with which Inductor pads a product for cuBLAS."""

import math
from typing import Any, cast

from torch.fx import Graph, Node

from mlir_fuse.torch import _aten, _products
from mlir_fuse.torch._aten import aten, fake, shape_of


def _strip_rows(operand: Any, rows: int) -> Any:
    """What Inductor has padded with further rows of zeros to give `operand`, or else `operand`."""
    source = None
    if isinstance(operand, Node) and operand.target is aten.constant_pad_nd.default:
        source = None if any(cast(list[int], operand.args[1])[:3]) else operand.args[0]
    elif isinstance(operand, Node) and operand.target is aten.cat.default:
        source = cast(list[Node], operand.args[0])[0]
    is_stripped = isinstance(source, Node) and shape_of(source) == [rows, shape_of(operand)[-1]]
    return source if is_stripped else operand


def undo_padding(graph: Graph, is_wanted: bool | None) -> None:
    """Padding takes a kernel, which the products that we run have no need of."""
    if is_wanted is False:
        return
    for cut in graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        step, padded = _aten.read(cut), cut.args[0]
        if not step or step.dims != (0,) or step.indices != range(len(step.indices)):
            continue
        if padded.target not in (aten.mm.default, aten.addmm.default) or len(padded.users) != 1:
            continue
        if len(padded.args) != len(_products.OPERANDS[padded.target]):
            continue
        *others, weights = padded.args
        stripped = [_strip_rows(operand, len(step.indices)) for operand in others]
        kept = (x for x, before in zip(stripped, others, strict=True) if x is before)
        # An addend that is broadcast over the rows has not been padded.
        if stripped[-1] is others[-1] or any(math.prod(shape_of(x)[:-1]) != 1 for x in kept):
            continue
        with graph.inserting_before(padded):
            product = graph.call_function(padded.target, (*stripped, weights), padded.kwargs)
        product.meta = padded.meta | {"val": fake(cut)}
        if _products.read(product, is_wanted):
            cut.replace_all_uses_with(product)
        _erase_unused(graph, [cut, product, padded, *others])


def _erase_unused(graph: Graph, nodes: list[Any]) -> None:
    for node in dict.fromkeys(nodes):
        if node.op == "call_function" and not node.users:
            graph.erase_node(node)
