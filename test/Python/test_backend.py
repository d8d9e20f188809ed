"""`torch.compile(backend="mlir_fuse")` on unmodified models of transformers."""

import ast
import collections
import concurrent.futures
import copy
import inspect
import re
from pathlib import Path

import mlir_fuse.torch as fused
import pytest
import torch
import transformers
from mlir_fuse.torch import _region
from support import (
    QUICK_INDUCTOR,
    assert_one_kernel,
    count_regions_run,
    eager_norm,
    finish,
    make_model,
    needs_gpu,
    record_modules,
    run_with_gradients,
    skip_unless_traceable,
    start_python,
)
from torch._inductor import custom_graph_pass
from torch.testing import assert_close

pytestmark = pytest.mark.usefixtures("compiler")

LAYERS = 2


def train(model, run, tokens):
    optimizer, losses = torch.optim.AdamW(model.parameters(), lr=3e-3), []
    for _ in range(20):
        loss = run(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=["f32", "bf16"])
@pytest.mark.parametrize(
    ("family", "norms", "gate"), [("Llama", 2, "silu"), ("Gemma", 2, "gelu"), ("Qwen3", 4, "silu")]
)
def test_trains_as_eager_does_on_our_kernels(device, graphs, family, norms, gate, dtype):
    if (device, dtype) == ("cpu", torch.bfloat16):
        pytest.skip("needs a GPU to finish in time")
    model = make_model(family, LAYERS).to(device, dtype)
    reference, tokens = copy.deepcopy(model), torch.randint(1, 100, (2, 12), device=device)
    compiled = torch.compile(model, backend="mlir_fuse", fullgraph=True)
    with skip_unless_traceable(), record_modules() as modules:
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
        # On a GPU, Inductor has put its own op in the place of the softmax's exp.
        left["aten.exp.default"] += left["prims.prepare_softmax_online.default"]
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


@pytest.mark.skipif(torch.__version__ < "2.7", reason="this Inductor drops a pass from `options`")
def test_earlier_passes_may_be_a_list_and_ask_about_inference():
    seen, x = [], torch.randn(5, 64)
    passes = [lambda graph: seen.append("plain")]
    if aware := getattr(custom_graph_pass, "CustomInferenceAwareGraphPass", None):
        methods = {
            "__call__": lambda _, graph, is_inference: seen.append(is_inference),
            "uuid": lambda _: "aware",
        }
        passes.append(type("Aware", (aware,), methods)())
    ours = fused.InductorPass(passes)
    options = {"post_grad_custom_post_pass": ours, "fx_graph_cache": False}
    compiled = torch.compile(eager_norm, options=options)
    assert_close(compiled(x), eager_norm(x))
    assert seen == ["plain", True][: len(passes)] and count_regions_run(lambda: compiled(x)) == 1
    # What a plain function does may change unseen, so no cache may keep its graph.
    assert ours.uuid() is None and fused.InductorPass().uuid()


@pytest.mark.skipif(
    "name" not in inspect.signature(torch.compile).parameters, reason="torch.compile has no name"
)
def test_a_compiled_region_may_have_a_name():
    x = torch.randn(5, 64)
    assert_close(torch.compile(eager_norm, backend="mlir_fuse", name="norm")(x), eager_norm(x))


def test_compiled_code_goes_round_the_dispatcher(monkeypatch):
    compiled = torch.compile(eager_norm, backend="mlir_fuse", dynamic=True)
    inputs = [torch.randn(rows, 64) for rows in (5, 9)]
    with record_modules() as modules:
        compiled(inputs[0])
        monkeypatch.setattr(_region, "_find_runner", None)
        assert_close(compiled(inputs[1]), eager_norm(inputs[1]))
    assert len(modules) == 1


def check_install(directory):
    config = torch._inductor.config
    config.load_config(QUICK_INDUCTOR)
    seen, x = [], torch.randn(5, 64)
    config.post_grad_custom_post_pass = seen.append
    fused.install()
    fused.install()

    def count_in_a_norm():
        compiled = torch.compile(eager_norm, options=QUICK_INDUCTOR)
        assert_close(compiled(x), eager_norm(x))
        return count_regions_run(lambda: compiled(x))

    # Without a GPU, PyTorch crashes when it compiles after such a thread has ended.
    pool = concurrent.futures.ThreadPoolExecutor(1)
    assert pool.submit(count_in_a_norm).result() == len(seen) == 1

    model = make_model("Llama", layers=1)
    data = [{"input_ids": row, "labels": row} for row in torch.randint(1, 100, (2, 12))]
    arguments = transformers.TrainingArguments(
        directory,
        torch_compile=True,
        max_steps=20,
        learning_rate=1e-2,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=data)
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    assert losses[-1] < 0.7 * losses[0]
    # Three norms and a gate, forward and backward.
    assert count_regions_run(trainer.train) == 20 * 2 * 4


def test_install_serves_all_threads_and_the_trainer(tmp_path):
    finish(start_python("import sys, test_backend as t; t.check_install(sys.argv[1])", tmp_path))


def test_private_api_is_in_one_module():
    def is_private(name):
        return any(part[:1] == "_" and part[:2] != "__" for part in name.split("."))

    def find_uses(path):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("torch"):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.Attribute) and node.attr not in ours:
                yield node.attr

    paths = list(Path(fused.__file__).parent.glob("*.py"))
    ours = set(re.findall(r"self\.(_\w+)", "".join(path.read_text() for path in paths)))
    assert [path.name for path in paths if any(map(is_private, find_uses(path)))] == ["_private.py"]


@needs_gpu
def test_reduce_overhead_mode():
    compiled = torch.compile(eager_norm, backend="mlir_fuse", mode="reduce-overhead")
    with record_modules() as modules:
        for _ in range(4):
            inputs = torch.randn(500, 64, device="cuda"), torch.randn(64, device="cuda")
            got, wanted = (run_with_gradients(norm, *inputs) for norm in (compiled, eager_norm))
            assert_close(got, wanted, rtol=1e-4, atol=1e-4)
    assert len(set(modules)) >= 2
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
