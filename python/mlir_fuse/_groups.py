"""What fuses in a function, for a frontend that runs the rest itself."""

import dataclasses

from mlir_fuse import _native
from mlir_fuse._function import encode_ir, format_options


@dataclasses.dataclass(frozen=True)
class Group:
    """Ops that fuse. They count from 0 in the function's block.

    A value is `(op, i)` for result `i` of an op, or `(-1, i)` for argument `i` of the function.

    Attributes:
        ir: a module for `compile`, whose `main` computes `results` from `arguments`.
        ops: the ops whose work it does. An op may be in several groups, and stays wherever a
            value of it is used that is no group's result.
        arguments: the values that it reads.
        results: the values that it writes. No other group writes them.
    """

    ir: str
    ops: tuple[int, ...]
    arguments: tuple[tuple[int, int], ...]
    results: tuple[tuple[int, int], ...]


def find_groups(
    ir: str | bytes, *, function: str | None = None, matmuls: bool = False
) -> list[Group]:
    """The groups of a function of one block, each after those whose results it needs.

    A call counts as one op, so a frontend's node that takes several ops can be a function. A node
    that it cannot express can be an op of any unregistered dialect.

    Args:
        function: its name. By default `main`, or the only public function.
        matmuls: matmuls are groups too, with their epilogues. Give `compile` the same.
    """
    found = _native.find_groups(encode_ir(ir), format_options(function=function, matmuls=matmuls))
    return [Group(*group) for group in found]
