"""The `mlir_fuse` backend of torch.compile: Inductor, less the regions that we compile."""

import json
import operator
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._inductor import config, list_mode_options
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph, GraphModule, Node

from mlir_fuse.torch import _aten, _program
from mlir_fuse.torch._call import FLOAT_TYPES
from mlir_fuse.torch._regions import Order, Region, find_region, frame_of, is_anchor


def _serialize(region: Region) -> str:
    """The region in the form that `_program` reads."""
    inputs, members = region.inputs(), region.order.sort(region.loops)
    keys = [*inputs, *((node, region.loops[node]) for node in members)]
    numbers = {key: number for number, key in enumerate(keys)}

    def describe_step(node: Node) -> list[Any]:
        step, reads = region.steps[node], iter(region.reads(node))
        op = step.op
        if step.is_reduction:
            op = f"row_{op}" if step.reduced == region.full[-1:] else f"column_{op}"
        operands = (
            x if isinstance(x, float) else numbers[next(reads)] if _aten.is_tensor(x) else None
            for x in step.operands
        )
        return [op, FLOAT_TYPES[_aten.fake(node).dtype], *operands]

    def describe_result(node: Node) -> list[Any]:
        step, loops = region.steps[node], region.loops[node]
        parts = len(step.operands) if step.op == "cat" else 1
        return [numbers[node, loops], frame_of(node, loops), parts, _aten.memory_order(node)]

    program = {
        "sizes": [_aten.static_value(size) for size in region.sizes],
        "arguments": [frame_of(*key) for key in inputs],
        "steps": [describe_step(node) for node in members],
        "results": [describe_result(node) for node in region.outputs],
    }
    return json.dumps(program, separators=(",", ":"))


def _replace(graph: Graph, region: Region) -> None:
    inputs = [node for node, _ in region.inputs()]
    first = region.outputs[0]
    last = region.order.sort([first, *inputs])[-1]
    with graph.inserting_after(last):
        call = graph.call_function(_program.region.op, (_serialize(region), inputs))
    call.meta["val"] = [_aten.fake(node) for node in region.outputs]
    call.meta["stack_trace"] = region.anchor.meta.get("stack_trace")

    tail, waiting = call, set()
    for index, node in enumerate(region.outputs):
        with graph.inserting_after(tail):
            tail = graph.call_function(operator.getitem, (call, index))
        tail.meta["val"] = _aten.fake(node)
        node.replace_all_uses_with(tail)
        waiting.add(tail)

    # Readers of an output that came before the last input move behind the call.
    node = first
    while node is not call:
        node, current = node.next, node
        if not waiting.isdisjoint(current.all_input_nodes):
            waiting.add(current)
            tail.append(current)
            tail = current

    for node in reversed(region.order.sort(region.core | region.steps.keys())):
        if not node.users:
            graph.erase_node(node)


def outline_regions(graph: Graph) -> None:
    """Replaces the norms and gates of a functional ATen graph by `mlir_fuse.region` calls."""
    _aten.join_scattered_halves(graph)
    order = Order(graph)
    for node in list(graph.nodes):
        # An anchor outlives its region where other readers recompute it.
        while node in order.position and (step := _aten.read(node)) and is_anchor(step):
            region = find_region(order, node, step)
            if region is None:
                break
            _replace(graph, region)
            order = Order(graph)


class _OutlineRegions(CustomGraphPass):
    """Runs after `earlier`, the pass that the user had put in the same place."""

    def __init__(self, earlier: Callable[[Graph], None] | None) -> None:
        self._earlier = earlier

    def __call__(self, graph: Graph) -> None:
        if self._earlier is not None:
            self._earlier(graph)
        outline_regions(graph)

    def uuid(self) -> Any:
        """What Inductor's caches know the pass by. None turns them off."""
        ours = get_hash_for_files(tuple(sorted(map(str, Path(__file__).parent.glob("*.py")))))
        if self._earlier is None:
            return ours
        theirs = self._earlier.uuid() if isinstance(self._earlier, CustomGraphPass) else None
        return theirs and (ours, theirs)


def backend(
    module: GraphModule,
    example_inputs: Sequence[torch.Tensor],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """`mode` and `options` are Inductor's."""
    patches = dict(list_mode_options(mode)) if mode else {}
    patches |= {name.replace("-", "_"): value for name, value in (options or {}).items()}
    if patches.get("cpp_wrapper", config.cpp_wrapper):
        raise ValueError("the mlir_fuse backend does not support Inductor's cpp_wrapper")
    hook = "post_grad_custom_post_pass"
    patches[hook] = _OutlineRegions(patches.get(hook, getattr(config, hook)))
    return compile_fx(module, example_inputs, config_patches=patches)
