"""Matmuls of few rows through the backend."""

import copy
import json

import mlir_fuse
import mlir_fuse.torch as fused
import pytest
import torch
import torch.nn.functional as F
import transformers
from mlir_fuse.torch import _backend, _products
from mlir_fuse.torch._rewrite import outline_regions
from support import (
    assert_as_near,
    count_regions_run,
    eager_norm,
    find_regions,
    fuse_operators,
    make_model,
    skip_unless_traceable,
)
from torch._inductor import config
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.fx_passes import pad_mm
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("compiler")

aten = torch.ops.aten
ON, OFF = {"mlir_fuse.matmuls": True}, {"mlir_fuse.matmuls": False}


def draw(*shapes, dtype=torch.bfloat16, device="cpu"):
    return [(torch.randn(shape) / 2).to(device, dtype) for shape in shapes]


def outline(function, *inputs, matmuls=True):
    module = make_fx(function, select_decomp_table(), tracing_mode="fake")(*inputs)
    module.graph.eliminate_dead_code()
    outline_regions(module.graph, matmuls=matmuls)
    module.graph.lint()
    module.recompile()
    return module


def count_products_left(graph, dtype=None):
    products = (aten.mm.default, aten.addmm.default, aten.bmm.default)
    left = [node for node in graph.nodes if node.target in products]
    return sum(dtype in (None, node.meta["val"].dtype) for node in left)


def name_kernels(graph):
    """Each region is one kernel: "rowwise", or a matmul of so many projections."""
    names = []
    for region in find_regions(graph):
        program = json.loads(region.args[0])
        ir = fuse_operators(program["ir"], program["matmuls"])
        assert ir.count("fuse.rowwise") + ir.count("fuse.matmul") == 1 and "linalg." not in ir, ir
        names.append(ir.count(" weights(") or "rowwise")
    return names


def packed_gate(x, w):
    gate, up = F.linear(x, w).chunk(2, -1)
    return F.silu(gate) * up


X, W = (2, 3, 64), (48, 64)
# A function, the shapes of its arguments, and its kernels.
TAKEN = {
    "one_row": (F.linear, [(1, 1, 64), W], [1]),
    "sixteen_rows": (F.linear, [(16, 64), W], [1]),
    "few_terms": (F.linear, [(3, 2), (5, 2)], [1]),
    "rows_of_weights": (torch.mm, [(5, 48), W], [1]),
    "columns_of_input": (lambda x, w: F.linear(x.t(), w), [(64, 5), W], [1]),
    "last_token": (lambda x, w: F.linear(x[:, -1:], w), [X, W], [1]),
    "scattered_rows": (lambda x, w: F.linear(x[:, 1:], w), [X, W], [1]),
    "bias": (lambda x, w, b: F.gelu(F.linear(x, w, b)), [X, W, (48,)], [1]),
    "residual": (lambda x, w, r: r + F.linear(x, w), [X, W, (2, 3, 48)], [1]),
    "addend": (lambda x, w, r: torch.addmm(r, x, w.t()), [(5, 64), W, (5, 48)], [1]),
    "added_to_itself": (lambda x, w: torch.addmm(x, x, w), [(5, 64), (64, 64)], [1]),
    "square": (lambda x: x @ x, [(8, 8)], [1]),
    "gate": (lambda x, a, b: F.silu(F.linear(x, a)) * F.linear(x, b), [X, W, W], [1]),
    "packed_gate": (packed_gate, [X, W], [1]),
    "siblings": (lambda x, *ws: [F.linear(x, w) for w in ws], [X, W, (16, 64), (16, 64)], [3]),
    "between_norms": (
        lambda x, w: eager_norm(x + F.linear(eager_norm(x), w)),
        [X, (64, 64)],
        ["rowwise", 1, "rowwise"],
    ),
}


def as_list(results):
    return results if isinstance(results, list | tuple) else [results]


@pytest.mark.parametrize(("function", "shapes", "kernels"), TAKEN.values(), ids=TAKEN)
def test_takes_a_matmul_with_its_epilogue(device, function, shapes, kernels):
    inputs = draw(*shapes, device=device)
    module = outline(function, *inputs)
    assert name_kernels(module.graph) == kernels
    assert all(node.target.is_view for node in module.graph.nodes if "aten" in str(node.target))
    runs = module(*inputs), function(*inputs), function(*(x.double() for x in inputs))
    for results in zip(*map(as_list, runs), strict=True):
        assert_as_near(*results)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=["f16", "bf16"])
@pytest.mark.parametrize("chip", ["cpu", "sim:sm_90", "sim:gfx942"])
def test_a_sum_and_its_bias_are_rounded_once(chip, dtype):
    """These sums are exact in f32, but not in 16 bits."""
    x, w, b = (torch.randint(-99, 99, shape).to(dtype) / 4 for shape in [(5, 64), W, (48,)])
    (region,) = find_regions(outline(F.linear, x, w, b).graph)
    program = json.loads(region.args[0])
    kernel = mlir_fuse.compile(program["ir"], matmuls=program["matmuls"])
    by_shape = {each.shape: each for each in (x, w, b)}
    found = kernel(*(by_shape[a.meta["val"].shape] for a in region.args[1]), device=chip)
    assert_close(found, F.linear(x.double(), w.double(), b.double()).to(dtype), rtol=0, atol=0)


LEFT = {
    "seventeen_rows": (F.linear, [(17, 64), W], torch.bfloat16),
    "many_scattered_rows": (lambda x, w: F.linear(x[:, 1:], w), [(9, 3, 64), W], torch.bfloat16),
    "f32": (F.linear, [(2, 64), W], torch.float32),
    "attention": (torch.bmm, [(2, 3, 64), (2, 64, 8)], torch.bfloat16),
    "one_column": (F.linear, [(2, 64), (1, 64)], torch.bfloat16),
    "alpha": (lambda x, w: torch.addmm(x, x, w, alpha=2), [(2, 64), (64, 64)], torch.float16),
    "beta": (lambda x, w: torch.addmm(x, x, w, beta=0), [(2, 64), (64, 64)], torch.float16),
}


@pytest.mark.parametrize(("function", "shapes", "dtype"), LEFT.values(), ids=LEFT)
def test_leaves_other_matmuls_to_inductor(function, shapes, dtype):
    graph = outline(function, *draw(*shapes, dtype=dtype)).graph
    assert (count_products_left(graph), find_regions(graph)) == (1, [])


def count_regions_of_a_linear(device="cpu", **settings):
    torch.compiler.reset()
    x, w = draw((2, 64), W, device=device)
    compiled = torch.compile(lambda x, w: F.linear(x, w), **settings)
    assert_as_near(compiled(x, w), F.linear(x, w), F.linear(x.double(), w.double()))
    return count_regions_run(lambda: compiled(x, w))


def test_by_default_only_hopper_has_the_option_on(device):
    """Inductor's caches are on, and must tell these apart."""
    is_nvidia = device == "cuda" and not torch.version.hip
    is_hopper = is_nvidia and torch.cuda.get_device_capability()[0] == 9
    assert count_regions_of_a_linear(device, backend="mlir_fuse") == is_hopper
    assert count_regions_of_a_linear(device, backend="mlir_fuse", options=ON) == 1
    assert count_regions_of_a_linear(device, backend="mlir_fuse", options=OFF) == 0
    with pytest.raises(TypeError, match="matmuls must be True, False or None, not 'yes'"):
        fused.install(matmuls="yes")


@pytest.mark.parametrize(
    ("function", "shapes", "left"),
    [
        (F.linear, [(2, 64), (32, 64)], 0),
        (F.linear, [(2, 8192), (512, 8192)], 0),
        (F.linear, [(2, 8192), (16, 8192)], 1),
        (F.linear, [(2, 60), (32, 60)], 1),
        (torch.mm, [(2, 64), (64, 32)], 1),
        (lambda x, w: F.linear(x.T, w), [(64, 2), (32, 64)], 1),
    ],
    ids=["linear", "long", "long and narrow", "odd", "weights across", "rows across"],
)
def test_by_default_takes_only_what_beats_cublas(monkeypatch, function, shapes, left):
    monkeypatch.setattr(_products, "_is_hopper", lambda device: True)
    assert count_products_left(outline(function, *draw(*shapes), matmuls=None).graph) == left


@pytest.mark.parametrize("addend", [None, (32,), (4, 32)], ids=["alone", "bias", "residual"])
def test_rows_that_inductor_has_padded_are_taken_unpadded(addend):
    def padded(x, w, *added):
        return (
            pad_mm.pad_addmm(*added, x, w.T, 4, 0, 0) if added else pad_mm.pad_mm(x, w.T, 4, 0, 0)
        )

    inputs = draw((4, 64), (32, 64), *[addend] * bool(addend))
    module = outline(padded, *inputs)
    (region,) = find_regions(module.graph)
    assert all(tensor.op == "placeholder" for tensor in region.args[1])
    assert not module.graph.find_nodes(op="call_function", target=aten.constant_pad_nd.default)
    assert_as_near(module(*inputs), padded(*inputs), padded(*(x.double() for x in inputs)))
    # Inductor keeps its padding where it keeps the product.
    kept = outline(padded, *inputs, matmuls=None).graph
    assert len(kept.find_nodes(op="call_function", target=aten.constant_pad_nd.default)) == 1
    assert count_products_left(kept) == 1


def test_install_takes_the_option(monkeypatch):
    # The real one would reach all threads, for good.
    monkeypatch.setattr(
        _backend._private, "set_post_pass", lambda ours: setattr(config, _backend.POST_PASS, ours)
    )
    with config.patch({_backend.POST_PASS: None}):
        fused.install()
        assert count_regions_of_a_linear() == 0
        fused.install(matmuls=True)
        fused.install()
        assert count_regions_of_a_linear() == count_regions_of_a_linear(backend="mlir_fuse") == 1
        assert count_regions_of_a_linear(backend="mlir_fuse", options=OFF) == 0


def test_training_keeps_its_matmuls(graphs):
    x, w = (each.requires_grad_() for each in draw((8, 8), (8, 8)))
    compiled = torch.compile(lambda x, w: x @ w, backend="mlir_fuse", options=ON)
    compiled(x, w).backward(torch.ones_like(x))
    with torch.no_grad():
        compiled(x, w)
    assert [count_products_left(graph) for graph in graphs] == [1, 2, 0]


@pytest.mark.parametrize(("limit", "left"), [(16, 0), (17, 1)])
def test_a_dynamic_number_of_rows_must_be_known_to_be_small(device, graphs, limit, left):
    compiled = torch.compile(packed_gate, backend="mlir_fuse", options=ON)
    for rows in (3, limit):
        x, w = draw((rows, 1, 64), W, device=device)
        torch._dynamo.mark_dynamic(x, 0, min=2, max=limit)
        assert_as_near(compiled(x, w), packed_gate(x, w), packed_gate(x.double(), w.double()))
    assert [count_products_left(graph) for graph in graphs] == [left]


@pytest.mark.parametrize(
    ("family", "batch", "dtype", "head_norms"),
    [("Llama", 1, torch.bfloat16, []), ("Qwen3", 16, torch.float16, ["rowwise"] * 2)],
    ids=["Llama", "Qwen3"],
)
def test_a_decoding_step_gives_eagers_logits(device, graphs, family, batch, dtype, head_norms):
    model = make_model(family, layers=1).to(device, dtype).eval()
    prompt, token = torch.randint(1, 100, (batch, 6), device=device).split(5, dim=1)

    @torch.no_grad()
    def decode(model, step):
        cache = transformers.StaticCache(config=model.config, max_cache_len=8)
        model(prompt, past_key_values=cache)
        return step(token, past_key_values=cache).logits

    compiled = torch.compile(model, backend="mlir_fuse", options=ON, fullgraph=True)
    exact = copy.deepcopy(model).double()
    with skip_unless_traceable():
        logits = decode(model, compiled)
    assert_as_near(logits, decode(model, model), decode(exact, exact))
    # Queries, keys and values; the output; the gate; down; and the logits, between norms.
    kernels = ["rowwise", 3, *head_norms, 1, "rowwise", 1, 1, "rowwise", 1]
    (graph,) = graphs
    # The angles may come from a product in f32.
    assert (name_kernels(graph), count_products_left(graph, dtype)) == (kernels, 0)
    assert count_regions_run(lambda: decode(model, compiled)) == len(kernels)
