"""Finds the row-wise parts of an FX graph that are worth handing to the compiler.

A region starts at an *anchor*: a dot product along the row, which RMSNorm and its gradient both
have, or the exp, tanh or erf of an activation. Its *core* is what follows from the anchor within
the anchor's iteration space. Its other members are the elementwise steps that feed the core.
Recognising the idioms and forming kernels is left to the passes.
"""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Graph, Node

from mlir_fuse._linalg import Loops
from mlir_fuse.torch._aten import Step, are_equal, extents, fake, is_equal, is_tensor, read
from mlir_fuse.torch._call import Frame


class Order:
    """The positions of a graph's nodes, and how many mutations come before each."""

    def __init__(self, graph: Graph) -> None:
        self.position: dict[Node, int] = {}
        self.epoch: dict[Node, int] = {}
        mutations = 0
        for index, node in enumerate(graph.nodes):
            self.position[node], self.epoch[node] = index, mutations
            if isinstance(node.target, torch._ops.OpOverload):
                mutations += node.target._schema.is_mutable

    def sort(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self.position.__getitem__)

    def depends(self, nodes: Iterable[Node], sources: Collection[Node]) -> bool:
        """Whether one of `nodes` is among `sources`, or is computed from one."""
        if not sources:
            return False
        floor = min(self.position[source] for source in sources)
        pending, seen = list(nodes), set()
        while pending:
            node = pending.pop()
            if node in sources:
                return True
            if node not in seen and self.position[node] > floor:
                seen.add(node)
                pending += node.all_input_nodes
        return False


def frame_of(node: Node, loops: Loops) -> Frame:
    remaining = iter(loops)
    return tuple(None if is_equal(size, 1) else next(remaining) for size in fake(node).shape)


def _skip_casts(node: Any) -> Any:
    while isinstance(node, Node) and (step := read(node)) and step.op in ("convert", "reshape"):
        node = step.operands[0]
    return node


def _is_softmax(node: Node) -> bool:
    step = read(_skip_casts(node))
    numerator = _skip_casts(step.operands[0]) if step and step.op == "div" else None
    return isinstance(numerator, Node) and numerator.target is torch.ops.aten.exp.default


def _is_dot_product(step: Step) -> bool:
    """Softmax's gradient has one too, but Inductor fuses that with masks that we cannot."""
    shape = extents(step.tensors[0])
    product = read(_skip_casts(step.tensors[0]))
    if step.reduced != (len(shape) - 1,) or product is None:
        return False
    if product.op == "pow":
        return product.operands[1] == 2
    factors = [f for f in product.tensors if are_equal(extents(f), shape) and not _is_softmax(f)]
    return product.op == "mul" and len(factors) == 2


def is_anchor(step: Step) -> bool:
    if step.op == "exp":
        argument = read(_skip_casts(step.tensors[0]))
        return argument is not None and argument.op == "neg"
    return _is_dot_product(step) if step.is_reduction else step.op in ("sigmoid", "tanh", "erf")


@dataclass
class Region:
    order: Order
    anchor: Node
    # The sizes of the iteration space, none of which is 1.
    sizes: list[Any]
    # The loops that each member varies along.
    loops: dict[Node, Loops] = field(default_factory=dict)
    steps: dict[Node, Step] = field(default_factory=dict)
    core: set[Node] = field(default_factory=set)
    # The members that the rest of the graph reads from the region.
    outputs: list[Node] = field(default_factory=list)

    @property
    def full(self) -> Loops:
        return tuple(range(len(self.sizes)))

    def operand_loops(self, node: Node, step: Step, loops: Loops, operand: Node) -> Loops:
        """The loops along which `node`, which has `loops`, reads `operand`."""
        if step.is_reduction or step.op == "cat":
            return self.full
        if step.op == "reshape":
            return loops
        pairs = zip(reversed(frame_of(node, loops)), reversed(fake(operand).shape), strict=False)
        return tuple(sorted(i for i, size in pairs if i is not None and not is_equal(size, 1)))

    def reads(self, node: Node) -> list[tuple[Node, Loops]]:
        step, loops = self.steps[node], self.loops[node]
        return [(x, self.operand_loops(node, step, loops, x)) for x in step.tensors]

    def is_member(self, node: Node, loops: Loops) -> bool:
        return self.loops.get(node) == loops

    def inputs(self) -> list[tuple[Node, Loops]]:
        reads = (read for node in self.order.sort(self.loops) for read in self.reads(node))
        return list(dict.fromkeys(read for read in reads if not self.is_member(*read)))

    def sources(self, node: Node, loops: Loops) -> set[Node]:
        """The inputs of full size that `node` is computed from within one element."""
        found, seen, pending = set(), set(), [(node, loops)]
        while pending:
            node, loops = pending.pop()
            if loops != self.full or node in seen:
                continue
            seen.add(node)
            if self.is_member(node, loops):
                pending += self.reads(node)
            else:
                found.add(node)
        return found

    def admits(self, node: Node, step: Step) -> bool:
        """Whether the region could compute `node`, shapes apart."""
        value = fake(node)
        symbols = (x for x in step.operands if isinstance(x, Node) and not is_tensor(x))
        return (
            self.order.epoch[node] == self.order.epoch[self.anchor]
            and (value.device == fake(self.anchor).device or value.dim() == 0)
            and all(is_equal(fake(symbol), self.sizes[-1]) for symbol in symbols)
        )


def _place(region: Region, node: Node, step: Step) -> Loops | None:
    """The loops of a seed or of a user of the core, if it lies in the iteration space."""
    full = region.full
    if step.is_reduction or step.op == "cat":
        if not are_equal(extents(step.tensors[0]), region.sizes):
            return None
        if step.op == "cat":
            return full if all(part in region.core for part in step.tensors) else None
        if step.reduced == full[-1:]:
            return full[:-1]
        return full[-1:] if step.reduced == full[:-1] and step.op == "sum" else None
    for loops in (full, *(region.loops[x] for x in step.tensors if x in region.core)):
        if are_equal(extents(node), [region.sizes[loop] for loop in loops]):
            return loops
    return None


def _grow_core(region: Region, seeds: list[Node]) -> bool:
    """Adds the seeds and what follows from them. Fails if the seeds cannot share a region."""
    order, full = region.order, region.full
    pending = sorted((order.position[seed], seed) for seed in seeds)
    seen, summed = set(seeds), set()
    while pending:
        _, node = heapq.heappop(pending)
        step = read(node)
        loops = _place(region, node, step) if step and region.admits(node, step) else None
        inside = [x for x in node.all_input_nodes if x in region.core]
        follows_sum = any(x in summed for x in inside)
        if (
            step is None
            or loops is None
            or any(region.loops[x] != region.operand_loops(node, step, loops, x) for x in inside)
            # A column sum is complete only once all rows are done.
            or (follows_sum and (loops != full[-1:] or step.is_reduction))
            # A path that leaves the region and comes back would be a cycle.
            or order.depends((x for x in node.all_input_nodes if x not in inside), region.core)
        ):
            if node in seeds:
                return False
            continue
        region.core.add(node)
        region.loops[node], region.steps[node] = loops, step
        if follows_sum or (step.is_reduction and loops == full[-1:]):
            summed.add(node)
        if step.op != "cat":
            for user in node.users.keys() - seen:
                seen.add(user)
                heapq.heappush(pending, (order.position[user], user))
    return True


def _absorb_producers(region: Region, kept_out: set[Node]) -> None:
    region.loops = {node: region.loops[node] for node in region.core}
    pending = [read for node in region.order.sort(region.core) for read in region.reads(node)]
    while pending:
        node, loops = pending.pop()
        if node in region.loops or node in kept_out or (step := read(node)) is None:
            continue
        if not step.is_reduction and step.op != "cat" and region.admits(node, step):
            region.loops[node], region.steps[node] = loops, step
            pending += region.reads(node)


def _can_recompute(user: Node) -> bool:
    step = read(user)
    return step is not None and not step.is_view and step.op != "cat"


def _find_siblings(region: Region) -> list[Node]:
    """Work that would otherwise take a kernel of its own to read what the region reads anyway."""
    order = region.order
    shared = [*region.inputs(), *region.loops.items()]
    # The values of full size that cost the region no further read.
    free = {node for node, loops in shared if loops == region.full and node not in region.core}
    pending = sorted((order.position[node], node) for node in free)
    seen, siblings = free | region.core, []
    while pending:
        _, node = heapq.heappop(pending)
        if node not in free:
            step = read(node)
            if step is None or order.depends([node], region.core):
                continue
            if step.is_reduction or is_anchor(step):
                siblings.append(node)
                continue
            if not are_equal(extents(node), region.sizes):
                continue
            if all(x in free or len(extents(x)) < len(region.sizes) for x in step.tensors):
                free.add(node)
                if not step.is_view and not all(map(_can_recompute, node.users)):
                    siblings.append(node)
        for user in node.users.keys() - seen:
            seen.add(user)
            heapq.heappush(pending, (order.position[user], user))
    return siblings


def _is_output(region: Region, node: Node, readers: list[Node], is_last: bool) -> bool:
    """Whether writing `node` moves fewer bytes than leaving its `readers` to compute it."""
    step, is_core = region.steps[node], node in region.core
    if step.is_view or step.op == "constant":
        return False
    if step.is_reduction or step.op == "cat" or region.loops[node] != region.full:
        return is_core
    size = fake(node).element_size()
    if is_last:
        is_widening = step.op == "convert" and size > fake(step.tensors[0]).element_size()
        are_fusible = all(torch.Tag.pointwise in getattr(r.target, "tags", ()) for r in readers)
        return is_core and not (is_widening and are_fusible)
    sources = region.sources(node, region.full)
    reading = sum(fake(source).element_size() for source in sources)
    return 2 * size <= reading or not all(map(_can_recompute, readers))


def _choose_outputs(region: Region) -> None:
    """Also drops the members that no output needs."""
    needed: set[Node] = set()
    # Members whose originals stay in the graph, because something outside reads them.
    staying: set[Node] = set()
    region.outputs = []
    for node in reversed(region.order.sort(region.loops)):
        readers = [user for user in node.users if user not in region.loops or user in staying]
        is_last = needed.isdisjoint(node.users)
        if readers and _is_output(region, node, readers, is_last):
            region.outputs.insert(0, node)
        elif readers:
            staying.add(node)
        if not is_last or node in region.outputs[:1]:
            needed.add(node)
    region.loops = {node: loops for node, loops in region.loops.items() if node in needed}


def _settle(region: Region) -> None:
    """Chooses the outputs, leaving out each producer that an input is itself computed from."""
    kept_out: set[Node] = set()
    core_loops = dict(region.loops)
    while True:
        region.loops = core_loops
        _absorb_producers(region, kept_out)
        _choose_outputs(region)
        inputs = [node for node, _ in region.inputs()]
        producers = (node for node in region.outputs if node not in region.core)
        cyclic = {node for node in producers if region.order.depends(inputs, {node})}
        if not cyclic:
            return
        kept_out |= cyclic


def _is_worthwhile(region: Region) -> bool:
    """A norm applies its sum to the row. A gate has x times f(x), and a second tensor."""
    if region.anchor not in region.loops:
        return False
    inputs = region.inputs()
    # The kernel learns its sizes from its arguments.
    if {loop for _, loops in inputs for loop in loops} != set(region.full):
        return False
    if region.steps[region.anchor].is_reduction:
        results = (node for node in region.outputs if region.loops[node] == region.full)
        return region.order.depends(results, {region.anchor})
    gated = region.sources(region.anchor, region.full)
    factors = (
        read
        for node in region.core & region.loops.keys()
        if region.steps[node].op in ("mul", "div")
        for read in region.reads(node)
        if read[0] not in region.core
    )
    is_activation = any(gated & region.sources(*factor) for factor in factors)
    return is_activation and sum(loops == region.full for _, loops in inputs) > 1


def find_region(order: Order, anchor: Node, step: Step) -> Region | None:
    space = step.tensors[0]
    sizes = extents(space)
    if not sizes or any(is_equal(size, 0) for size in sizes):
        return None
    # Rows that are not dense are better served by Inductor, which reorders its loops.
    if is_equal(fake(space).shape[-1], 1) or not is_equal(fake(space).stride()[-1], 1):
        return None

    def grow(seeds: list[Node]) -> Region | None:
        region = Region(order, anchor, sizes)
        if not _grow_core(region, seeds):
            return None
        _absorb_producers(region, set())
        return region

    seeds, tried = [anchor], set()
    region = grow(seeds)
    while region and (fresh := [s for s in _find_siblings(region) if s not in tried]):
        tried.add(fresh[0])
        if larger := grow([*seeds, fresh[0]]):
            region, seeds = larger, [*seeds, fresh[0]]
    if region is None:
        return None
    _settle(region)
    return region if _is_worthwhile(region) else None
