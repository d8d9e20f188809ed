"""Reads as steps the matmuls whose time is that of reading their weights, as in decoding.

The operands of such a step are the rows, a matrix of weights, and what is added, if anything.
"""

import math
from typing import Any

import torch
from torch.fx import Node

from mlir_fuse.torch import _aten
from mlir_fuse.torch._aten import Step, aten, fake, is_supported, shape_of
from mlir_fuse.torch._private import is_known

# The rows of one matrix instruction. More belong to the vendor's library, which Inductor calls.
_MAX_ROWS = 16
# Our kernel loads so many terms at once, if they are neighbours in both factors.
_VECTOR = 8
# One block takes a whole sum. cuBLAS splits a long one, and wins if there are few columns.
_SHORT_SUM, _TERMS_PER_COLUMN = 4096, 16

OPERANDS: dict[Any, tuple[str, ...]] = {
    aten.mm.default: ("self", "mat2"),
    aten.addmm.default: ("mat1", "mat2", "self"),
    aten.bmm.default: ("self", "mat2"),
}


def _find_matrix(batch: Node) -> Node | None:
    """The matrix that `batch` repeats, as `linear` has it do for rows that it cannot flatten."""
    node = batch
    while fake(node).dim() > 2:
        step = _aten.read(node)
        if step is None or step.op not in ("expand", "reshape"):
            return None
        node = step.tensors[0]
        if shape_of(node)[-2:] != shape_of(batch)[-2:]:
            return None
    return node


def _is_hopper(device: torch.device) -> bool:
    is_nvidia = device.type == "cuda" and not torch.version.hip
    return is_nvidia and torch.cuda.get_device_capability(device)[0] == 9


def _is_known_to_gain(rows: Node, matrix: Node) -> bool:
    """Whether our kernel beats cuBLAS, against which it has been timed on Hopper alone."""
    terms, columns = fake(matrix).shape
    has_vectors = fake(rows).stride(-1) == 1, fake(matrix).stride(0) == 1, terms % _VECTOR == 0
    is_wide = is_known(terms <= _SHORT_SUM) or is_known(terms <= _TERMS_PER_COLUMN * columns)
    return _is_hopper(fake(matrix).device) and all(map(is_known, has_vectors)) and is_wide


def read(node: Node, is_wanted: bool | None) -> Step | None:
    """With None, only a product that is known to gain is wanted."""
    if is_wanted is False or node.op != "call_function" or node.target not in OPERANDS:
        return None
    operands = _aten.read_arguments(node, *OPERANDS[node.target])
    if operands is None or not all(map(is_supported, [node, *operands])):
        return None
    if {fake(each).dtype for each in [node, *operands]} not in ({torch.float16}, {torch.bfloat16}):
        return None
    rows, weights, *addend = operands
    matrix = _find_matrix(weights)
    # With one column or one term, it is row-wise work.
    if matrix is None or 1 in shape_of(matrix):
        return None
    if not is_known(math.prod(fake(rows).shape[:-1]) <= _MAX_ROWS):
        return None
    if is_wanted is None and not _is_known_to_gain(rows, matrix):
        return None
    return Step("matmul", (rows, matrix, *addend))
