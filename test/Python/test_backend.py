"""`torch.compile(backend="mlir_fuse")` on unmodified models of transformers."""

import collections
import copy

import pytest
import torch
import transformers
from mlir_fuse.torch import _backend
from support import (
    assert_one_kernel,
    eager_norm,
    finish,
    needs_gpu,
    record_modules,
    run_with_gradients,
    start_python,
)
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("compiler")

LAYERS = 2


@pytest.fixture
def graphs(monkeypatch):
    """The graphs as Inductor goes on with them. A hit in its cache would show none."""
    seen, outline = [], _backend.outline_regions
    monkeypatch.setattr(_backend, "outline_regions", lambda g: outline(g) or seen.append(g))
    with torch._inductor.config.patch(fx_graph_cache=False):
        yield seen


def train(model, run, tokens):
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=3e-3), []
    for _ in range(20):
        loss = run(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def count_regions_run(work):
    with torch.autograd.profiler.profile() as profile:
        work()
    return sum(event.name == "mlir_fuse::region" for event in profile.function_events)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize(
    ("family", "norms", "gate"), [("Llama", 2, "silu"), ("Gemma", 2, "gelu"), ("Qwen3", 4, "silu")]
)
def test_trains_as_eager_does_on_our_kernels(device, graphs, family, norms, gate, dtype):
    if (device, dtype) == ("cpu", torch.bfloat16):
        pytest.skip("needs a GPU to finish in time")
    config = getattr(transformers, f"{family}Config")(
        vocab_size=100,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        use_cache=False,
    )
    model = getattr(transformers, f"{family}ForCausalLM")(config).to(device, dtype)
    reference, tokens = copy.deepcopy(model), torch.randint(1, 100, (2, 12), device=device)
    compiled = torch.compile(model, backend="mlir_fuse", fullgraph=True)
    with record_modules() as modules:
        losses = train(model, compiled, tokens)
    tolerance = 1e-4 if dtype == torch.float32 else 2e-2
    assert losses == pytest.approx(train(reference, reference, tokens), rel=tolerance)
    assert losses[-1] < 0.7 * losses[0]

    # A region runs for each norm and gate in each direction, and each is one kernel.
    regions = count_regions_run(lambda: compiled(tokens, labels=tokens).loss.backward())
    assert regions == 2 * (LAYERS * (norms + 1) + 1)
    kernels = "".join(map(assert_one_kernel, set(modules)))
    assert all(f"fuse.{op}" in kernels for op in ("rms_norm", gate, "column_sum"))
    # Inductor is left with no piece of one: the loss has the only exp.
    for graph in graphs:
        left = collections.Counter(str(node.target) for node in graph.nodes)
        pieces = ("rsqrt.default", "mean.dim", "pow.Tensor_Scalar", "tanh.default", "exp.default")
        assert [left[f"aten.{name}"] for name in pieces] == [0, 0, 0, 0, 1]
    assert len(graphs) == 2


def test_a_graph_from_inductors_cache_finds_its_kernels(device, tmp_path):
    script = """
        import sys, torch, support
        from torch._dynamo.utils import counters
        torch._inductor.config.load_config(support.QUICK_INDUCTOR)
        x, weight = torch.randn(5, 64, device=sys.argv[1]), torch.randn(64, device=sys.argv[1])
        compiled = torch.compile(support.eager_norm, backend="mlir_fuse")
        with support.record_modules() as modules:
            support.assert_as_accurate(compiled, support.eager_norm, x, weight)
        print(len(modules), counters["inductor"]["fxgraph_cache_hit"])
    """
    runs = [finish(start_python(script, device, TORCHINDUCTOR_CACHE_DIR=tmp_path)) for _ in "ab"]
    assert runs == ["2 0", "2 2"]


def test_a_pass_of_the_user_still_runs():
    seen, x = [], torch.randn(5, 64)
    options = {"post_grad_custom_post_pass": seen.append, "fx_graph_cache": False}
    compiled = torch.compile(eager_norm, backend="mlir_fuse", options=options)
    assert_close(compiled(x), eager_norm(x))
    assert len(seen) == 1 and count_regions_run(lambda: compiled(x)) == 1


@needs_gpu
def test_reduce_overhead_mode():
    compiled = torch.compile(eager_norm, backend="mlir_fuse", mode="reduce-overhead")
    for _ in range(4):
        inputs = torch.randn(500, 64, device="cuda"), torch.randn(64, device="cuda")
        got, wanted = (run_with_gradients(norm, *inputs) for norm in (compiled, eager_norm))
        assert_close(got, wanted, rtol=1e-4, atol=1e-4)
    # A replay runs no Python.
    assert count_regions_run(lambda: run_with_gradients(compiled, *inputs)) == 0


def test_smollm_generates_eagers_tokens():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")

    def generate():
        return model.generate(**prompt, max_new_tokens=8, do_sample=False)[0].tolist()

    wanted = generate()
    # Layers share their compiled code, where a graph of all 30 would take Inductor minutes.
    for layer in model.model.layers:
        for module in (layer.input_layernorm, layer.post_attention_layernorm, layer.mlp):
            module.compile(backend="mlir_fuse", fullgraph=True)
    got, regions = generate(), count_regions_run(generate)
    assert got == wanted and "Paris" in tokenizer.decode(got)
    assert regions == 3 * len(model.model.layers) * (len(got) - prompt["input_ids"].shape[1])
