"""Asks the passes what fuses in an FX graph, and puts a region in the place of each such group."""

import operator
from collections.abc import Iterator, Sequence

from torch.fx import Graph, Node

from mlir_fuse._groups import find_groups
from mlir_fuse.torch import _aten, _products, _region
from mlir_fuse.torch._aten import Step, fake
from mlir_fuse.torch._launch import has_kernels
from mlir_fuse.torch._padding import undo_padding
from mlir_fuse.torch._private import inductor_option, schema_of
from mlir_fuse.torch._steps import type_of, write_function
from mlir_fuse.torch._worth import has_matmul, is_worthwhile


def _cut_at_mutations(graph: Graph) -> Iterator[list[Node]]:
    """The runs of calls within which work may move."""
    run: list[Node] = []
    for node in list(graph.nodes):
        schema = schema_of(node.target)
        if schema is not None and schema.is_mutable:
            yield run
            run = []
        # A size is an argument, since an unknown op might be a check that kernels must wait for.
        elif node.op == "call_function" and not _aten.is_size(node):
            run.append(node)
    yield run


class _Module:
    """A run of nodes as IR: a call for each one that is a step, and an unknown op for any other."""

    def __init__(self, nodes: Sequence[Node], matmuls: bool | None) -> None:
        self.steps: dict[Node, Step] = {}
        self._functions: dict[str, str] = {}
        self._callees: dict[Node, str] = {}
        for node in nodes:
            step = _aten.read(node) or _products.read(node, matmuls)
            if step and (text := write_function(node, step)):
                self.steps[node] = step
                self._callees[node] = self._functions.setdefault(text, f"@f{len(self._functions)}")
        # A piece of a split reads what was split, which then need not be in memory.
        self.ops = [
            node
            for node in nodes
            if node.target not in _aten.SPLITS or not node.users.keys() <= self.steps.keys()
        ]
        inside = set(nodes)
        operands = (operand for node in self.ops for operand in self._operands(node))
        self.arguments = list(dict.fromkeys(x for x in operands if x not in inside))
        self._results = [
            node
            for node in self.ops
            if any(user not in inside and not _aten.is_size(user) for user in node.users)
        ]

    def _operands(self, node: Node) -> list[Node]:
        return self.steps[node].nodes if node in self.steps else node.all_input_nodes

    def node_at(self, value: tuple[int, int]) -> Node:
        op, index = value
        return self.arguments[index] if op < 0 else self.ops[op]

    def write(self) -> str:
        values = [*self.arguments, *self.ops]
        names = {node: f"%v{index}" for index, node in enumerate(values)}
        types = {node: type_of(node) for node in values}

        def spell(nodes: list[Node]) -> str:
            return f"({', '.join(map(names.__getitem__, nodes))}) : ({spell_types(nodes)})"

        def spell_types(nodes: list[Node]) -> str:
            return ", ".join(map(types.__getitem__, nodes))

        lines = [f"func.func private {name}{text}" for text, name in self._functions.items()]
        parameters = ", ".join(f"{names[node]}: {types[node]}" for node in self.arguments)
        lines.append(f"func.func @main({parameters}) -> ({spell_types(self._results)}) {{")
        for node in self.ops:
            op = f"func.call {self._callees[node]}" if node in self.steps else '"torch.op"'
            lines.append(f"{names[node]} = {op}{spell(self._operands(node))} -> {types[node]}")
        return "\n".join([*lines, f'"func.return"{spell(self._results)} -> ()', "}"])


def _insert(graph: Graph, program: str, arguments: list[Node], results: list[Node]) -> list[Node]:
    """Gives the nodes that have replaced `results`, or none if an argument needs one of them."""
    first: Node = min(results)
    last: Node = max([first, *arguments])
    # Readers of a result that come before the last argument move behind the call.
    waiting, node = dict.fromkeys(results), first
    while node is not last:
        node = node.next
        if not waiting.keys().isdisjoint(node.all_input_nodes):
            waiting[node] = None
    if not waiting.keys().isdisjoint(arguments):
        return []

    tensors = [argument for argument in arguments if _aten.is_tensor(argument)]
    sizes = [argument for argument in arguments if not _aten.is_tensor(argument)]
    with graph.inserting_after(last):
        tail = call = graph.call_function(_region.op, (program, tensors, sizes))
    call.meta["val"] = [fake(result) for result in results]
    call.meta["stack_trace"] = first.meta.get("stack_trace")
    replacements = []
    for index, result in enumerate(results):
        with graph.inserting_after(tail):
            tail = graph.call_function(operator.getitem, (call, index))
        tail.meta["val"] = fake(result)
        result.replace_all_uses_with(tail)
        replacements.append(tail)
    for node in sorted(node for node in waiting if node < call):
        tail.append(node)
        tail = node
    return replacements


def _is_restrided(node: Node) -> bool:
    """Whether `as_strided` reads its storage, in which Inductor would then miss a view's offset."""
    return any(
        user.target is _aten.aten.as_strided.default
        or (user.target is operator.getitem and _is_restrided(user))
        or (getattr(user.target, "is_view", False) and _is_restrided(user))
        for user in node.users
    )


def _can_run(arguments: Sequence[Node], results: Sequence[Node]) -> bool:
    device = fake(results[0]).device
    # A CUDA graph would keep the value that a launch was given. Inductor moves such a tensor to
    # the GPU, but not for an op of ours.
    is_captured = device.type == "cuda" and inductor_option("triton.cudagraphs")
    if is_captured and any(map(_aten.is_scalar, arguments)):
        return False
    return not any(map(_is_restrided, results)) and has_kernels(device)


def _outline_run(graph: Graph, nodes: list[Node], matmuls: bool | None) -> None:
    module = _Module(nodes, matmuls)
    replaced: dict[Node, Node] = {}
    if not module.steps:
        return
    for group in find_groups(module.write(), matmuls=has_matmul(module.steps)):
        steps = {module.ops[op]: module.steps[module.ops[op]] for op in group.ops}
        arguments = [module.node_at(value) for value in group.arguments]
        results = [module.node_at(value) for value in group.results]
        if not is_worthwhile(steps, arguments, results) or not _can_run(arguments, results):
            continue
        if program := _region.describe(group.ir, arguments, results, matmuls=has_matmul(steps)):
            current = [replaced.get(argument, argument) for argument in arguments]
            replaced.update(zip(results, _insert(graph, program, current, results), strict=False))
    if not replaced:
        return
    for node in reversed(nodes):
        if not node.users and (node in module.steps or node.target in _aten.SPLITS):
            graph.erase_node(node)


def outline_regions(graph: Graph, *, matmuls: bool | None = False) -> None:
    """Replaces the norms and gates of an ATen graph by `mlir_fuse.region` calls.

    Args:
        matmuls: its products of few rows too, or with None those that are known to gain.
    """
    undo_padding(graph, matmuls)
    for nodes in _cut_at_mutations(graph):
        _outline_run(graph, nodes, matmuls)
