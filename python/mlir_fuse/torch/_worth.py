"""Which groups we run. Inductor fuses the others with neighbours that no group holds."""

import math
from collections.abc import Iterable, Sequence

from torch.fx import Node

from mlir_fuse.torch._aten import VIEWS, Step, fake, is_tensor, memory_order
from mlir_fuse.torch._private import hint_of

# What a size that depends on data is taken to be.
_NOMINAL_SIZE = 1024


def _count(node: Node) -> int:
    return math.prod(hint_of(size) or _NOMINAL_SIZE for size in fake(node).shape)


class _Group:
    def __init__(self, steps: dict[Node, Step]) -> None:
        self.steps = steps

    def origin(self, node: Node) -> Step | None:
        """The step that computes the values of `node`, behind any casts and views."""
        while (step := self.steps.get(node)) and step.op in ("convert", *VIEWS):
            node = step.tensors[0]
        return step

    def ancestors(self, nodes: Iterable[Node]) -> set[Node]:
        """The nodes, and the members and arguments that they are computed from."""
        found, pending = set(), list(nodes)
        while pending:
            if (node := pending.pop()) not in found:
                found.add(node)
                pending += self.steps[node].tensors if node in self.steps else []
        return found

    def is_activation(self, step: Step) -> bool:
        if step.op == "exp":
            argument = self.origin(step.tensors[0])
            return argument is not None and argument.op == "neg"
        return step.op in ("sigmoid", "tanh", "erf")

    def is_gate(self, node: Node, arguments: Sequence[Node]) -> bool:
        """A gate has x times f(x), and a second tensor."""
        size = _count(node)
        if not self.is_activation(self.steps[node]) or sum(map(_count, arguments)) < 2 * size:
            return False
        gated = {source for source in self.ancestors([node]) if _count(source) >= size}
        for step in self.steps.values():
            if step.op in ("mul", "div"):
                factors = [self.ancestors([factor]) for factor in step.tensors]
                others = [factor for factor in factors if node not in factor]
                if len(others) < len(factors) and any(gated & factor for factor in others):
                    return True
        return False

    def is_norm(self, node: Node, results: Sequence[Node]) -> bool:
        """RMSNorm and its gradient both take a dot product of dense rows, and apply it to them."""
        step = self.steps[node]
        if step.op not in ("sum", "mean"):
            return False
        (terms,), product = step.tensors, self.origin(step.tensors[0])
        order, size = memory_order(terms), _count(terms)
        if product is None or not order or {*order} & {*step.dims} != {order[-1]}:
            return False
        factors = [factor for factor in product.tensors if _count(factor) >= size]
        is_square = product.op == "pow" and product.operands[1] == 2
        if not is_square and (product.op != "mul" or len(factors) != 2):
            return False
        # Softmax's gradient has one too, but Inductor fuses that with masks that we cannot.
        origins = (self.origin(factor) for factor in factors)
        quotients = (each.tensors[0] for each in origins if each and each.op == "div")
        if any((each := self.origin(numerator)) and each.op == "exp" for numerator in quotients):
            return False
        return node in self.ancestors(result for result in results if _count(result) >= size)


def has_matmul(steps: dict[Node, Step]) -> bool:
    return any(step.op == "matmul" for step in steps.values())


def is_worthwhile(
    steps: dict[Node, Step], arguments: Sequence[Node], results: Sequence[Node]
) -> bool:
    """Whether the group holds a matmul, a norm, a gate or the gradient of one."""
    if has_matmul(steps):
        return True
    group, tensors = _Group(steps), [*filter(is_tensor, arguments)]
    return any(group.is_norm(node, results) or group.is_gate(node, tensors) for node in steps)
