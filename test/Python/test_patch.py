"""`patch` on models of transformers, and on modules that it knows nothing of."""

import copy
import pickle

import mlir_fuse.torch as fused
import pytest
import torch
import torch.nn.functional as F
import transformers
from mlir_fuse.torch import _gated_linear, _patch_gate, _patch_norm
from support import assert_as_accurate, count_regions_run
from torch import bfloat16, float16, float32, nn
from torch.testing import assert_close

LAYERS = 2
# The norms and gates of a layer, and of the rest of the model.
FAMILIES = {
    "llama": (3, 1),
    "qwen3": (5, 1),
    "gemma3_text": (7, 1),
    "phi3": (3, 1),
    "olmo2": (5, 1),
    "mixtral": (3, 1),
    "t5": (7, 2),
}


def randomize_norms(model):
    for parameter in model.parameters():
        if parameter.dim() == 1:
            nn.init.uniform_(parameter, 0.5, 1.5)
    return model


def make_model(family, **settings):
    if family == "t5":
        sizes = {"d_model": 64, "d_ff": 96, "d_kv": 16, "num_heads": 4, "num_layers": LAYERS}
        config = transformers.T5Config(
            vocab_size=100, feed_forward_proj="gated-gelu", decoder_start_token_id=0, **sizes
        )
        return randomize_norms(transformers.T5ForConditionalGeneration(config))
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=100,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        pad_token_id=0,
        eos_token_id=1,
        use_cache=False,
    )
    return randomize_norms(transformers.AutoModelForCausalLM.from_config(config, **settings))


@pytest.fixture
def calls(monkeypatch):
    """The operators that patched modules run."""
    seen = []
    operators = [(_patch_norm, "normalize"), (_patch_gate, "gated_mul"), (_gated_linear, "_apply")]
    for module, name in operators:
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=function: seen.append(f) or f(*a))
    return seen


def step(model, tokens, autocast=False):
    """The logits and all gradients. Dropout draws the same numbers each time."""
    torch.manual_seed(1)
    with torch.autocast(tokens.device.type, bfloat16, enabled=autocast):
        output = model(tokens, labels=tokens)
    return [output.logits, *torch.autograd.grad(output.loss, list(model.parameters()))]


def distance(found, wanted):
    return torch.stack([(a - b).norm() / b.norm() for a, b in zip(found, wanted, strict=True)])


@pytest.mark.parametrize("precision", ["f32", "bf16", "autocast"])
@pytest.mark.parametrize("family", FAMILIES)
def test_gives_the_originals_logits_and_gradients(device, calls, family, precision):
    original = make_model(family).to(device, bfloat16 if precision == "bf16" else float32)
    model, tokens = copy.deepcopy(original), torch.randint(2, 100, (2, 12), device=device)
    parameters = dict(model.named_parameters())
    report = fused.patch(model)
    per_layer, rest = FAMILIES[family]
    assert len(report.swapped) == LAYERS * per_layer + rest and not report.skipped
    assert list(model.state_dict()) == list(original.state_dict())
    assert all(parameters[name] is parameter for name, parameter in model.named_parameters())

    ours, theirs = (step(each, tokens, precision == "autocast") for each in (model, original))
    assert len(calls) == len(report.swapped)
    assert [x.dtype for x in ours] == [x.dtype for x in theirs]
    if precision == "f32":
        assert distance(ours, theirs).max() < 2e-5
    else:
        exact = step(original.float(), tokens)
        assert (distance(ours, exact) <= 2 * distance(theirs, exact) + 2**-8).all()


@pytest.mark.parametrize("family", ["llama", "gemma3_text", "olmo2", "t5"])
def test_a_norm_keeps_its_type_and_roundings_for_any_mix_of_types(device, calls, family):
    norm = next(m for m in make_model(family).modules() if "Norm" in type(m).__name__)
    patched = copy.deepcopy(norm)
    fused.patch(patched)
    mixes = [(bfloat16, float32), (float32, bfloat16), (float16, bfloat16), (bfloat16, bfloat16)]
    for x_type, weight_type in mixes:
        x = torch.randn(50, len(norm.weight), device=device, dtype=x_type)
        weight = norm.weight.detach().to(device, weight_type)
        ours, theirs = (
            lambda x, weight, m=m: torch.func.functional_call(m, {"weight": weight}, x)
            for m in (patched, norm)
        )
        # Only the order of the sum differs, which seldom changes a rounding.
        assert ours(x, weight).isclose(theirs(x, weight), rtol=1e-6, atol=0).float().mean() > 0.99
        assert_as_accurate(ours, theirs, x, weight)
    assert len(calls) == 2 * len(mixes)


def test_smollm_generates_the_same_text(calls):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=float32)
    except OSError as error:
        pytest.skip(f"cannot download {name}: {error}")
    prompt = tokenizer("The first five prime numbers are", return_tensors="pt")

    def generate():
        return model.generate(**prompt, min_new_tokens=16, max_new_tokens=16, do_sample=False)

    wanted = generate()
    assert len(fused.patch(model).swapped) == 91
    assert generate().equal(wanted) and len(calls) == 91 * 16


class Formula(nn.Module):
    """A module whose name tells nothing."""

    def __init__(self, formula, has_weight=True):
        super().__init__()
        self.formula, self.tiny = formula, 1e-4
        self.g = nn.Parameter(torch.rand(32) + 0.5) if has_weight else None

    def forward(self, x):
        return self.formula(self, x)


class Layers(Formula):
    def __init__(self, formula):
        super().__init__(formula, has_weight=False)
        self.a, self.b, self.both = nn.Linear(32, 48), nn.Linear(32, 48), nn.Linear(32, 96)
        self.last, self.act = nn.Linear(48, 32), nn.SiLU()


def root(m, x):
    return (x.square().mean(-1, keepdim=True) + m.tiny).rsqrt()


def second_half_gates(m, x):
    both = m.both(x)
    return m.last(both[..., :48] * F.gelu(both[..., 48:]))


RECOGNISED = {
    "builtin": lambda: nn.RMSNorm(32),
    "builtin_without_weight": lambda: nn.RMSNorm(32, 1e-3, elementwise_affine=False),
    "quotient": lambda: Formula(
        lambda m, x: m.g * x / ((x * x).sum(-1)[..., None] / 32 + 0.1).sqrt()
    ),
    "power": lambda: Formula(lambda m, x: x * ((x**2).mean(-1, True) + 1e-5) ** -0.5 * (m.g + 1)),
    "any_width": lambda: Formula(lambda m, x: x * root(m, x), has_weight=False),
    "functional": lambda: Layers(lambda m, x: m.last(m.a(x) * F.silu(m.b(x)))),
    "spelled_out": lambda: Layers(lambda m, x: m.last((g := m.a(x)) * g.sigmoid() * m.b(x))),
    "second_half": lambda: Layers(second_half_gates),
}


@pytest.mark.parametrize("make", RECOGNISED.values(), ids=RECOGNISED)
def test_recognises_a_module_by_what_it_computes(device, calls, make):
    original = make().to(device)
    module = copy.deepcopy(original)
    assert list(fused.patch(module).swapped) == [""]
    x = torch.randn(5, 32, device=device) * torch.logspace(-4, 0, 5, device=device)[:, None]
    found, wanted = (
        [y, *torch.autograd.grad(y, x, y)]
        for y in (m(x.requires_grad_()) for m in (module, original))
    )
    assert_close(found, wanted, rtol=1e-4, atol=1e-4)
    assert len(calls) == 1


NOT_THE_SAME = "values or gradients are not"
NEAR_MISSES = {
    "layer_norm": (lambda: nn.LayerNorm(32, bias=False), "calls layer_norm"),
    "centred": (
        lambda: Formula(lambda m, x: (x - x.mean(-1, True)) * root(m, x) * m.g),
        NOT_THE_SAME,
    ),
    "eps_outside": (
        lambda: Formula(lambda m, x: m.g * x / ((x * x).mean(-1, True).sqrt() + 1e-6)),
        NOT_THE_SAME,
    ),
    "other_rows": (
        lambda: Formula(lambda m, x: m.g * x * ((x * x).mean((-2, -1), True) + 1e-6).rsqrt()),
        NOT_THE_SAME,
    ),
    "third_dimension": (
        lambda: Formula(lambda m, x: m.g * x * ((x * x).mean(2, True) + 1e-6).rsqrt()),
        "depends on the shape",
    ),
    "frozen_root": (
        lambda: Formula(lambda m, x: m.g * x * torch.no_grad()(root)(m, x)),
        NOT_THE_SAME,
    ),
    "clamp": (lambda: Formula(lambda m, x: (m.g * x * root(m, x)).clamp(-1e4, 1e4)), "calls clamp"),
    "branch": (lambda: Formula(lambda m, x: m.g * x * root(m, x) if x.sum() else x), "calls bool"),
    "training": (
        lambda: Formula(lambda m, x: (m.g + float(m.training)) * x * root(m, x)),
        "something else in training",
    ),
    "quick_gelu": (
        lambda: Layers(lambda m, x: m.last((g := m.a(x)) * (1.702 * g).sigmoid() * m.b(x))),
        "SiLU or GELU",
    ),
    "ungated": (lambda: Layers(lambda m, x: m.last(m.act(m.a(x)))), "SiLU or GELU"),
    "residual": (lambda: Layers(lambda m, x: x + m.last(m.act(m.a(x)) * m.b(x))), "does more"),
    "cast": (
        lambda: Layers(lambda m, x: m.last((m.act(m.a(x)) * m.b(x)).half())),
        "SiLU or GELU",
    ),
}


@pytest.mark.parametrize(("make", "reason"), NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_says_why_it_leaves_a_near_miss_alone(make, reason):
    module = make()
    kind, report = type(module), fused.patch(nn.ModuleDict({"block": module}))
    assert not report.swapped and type(module) is kind
    assert reason in report.skipped[
        "block"
    ] and f"skipped 1 x block: {report.skipped['block']}" == str(report)


def test_experts_that_loop_are_reported():
    report = fused.patch(make_model("mixtral", experts_implementation="eager"))
    assert "skipped 2 x model.layers.*.mlp.experts: its experts_implementation" in str(report)


class LowRank(nn.Module):
    def __init__(self, base):
        super().__init__()
        self.base = base
        self.update = nn.Sequential(nn.Linear(base.in_features, 2), nn.Linear(2, base.out_features))

    def forward(self, x):
        return self.base(x) + self.update(x)


def test_hooks_and_wrappers_stay_whether_they_come_before_or_after(calls):
    mlp, x, seen = make_model("llama").model.layers[0].mlp, torch.randn(5, 64), []
    mlp.gate_proj = LowRank(mlp.gate_proj)
    for module in (mlp, mlp.up_proj):
        module.register_forward_hook(lambda module, _, y: seen.append(module) or 2 * y)
    fused.patch(mlp)
    assert not seen
    mlp.down_proj = LowRank(mlp.down_proj)
    y = mlp(x)
    assert seen == [mlp.up_proj, mlp] and len(calls) == 1
    assert_close(y, 2 * mlp.down_proj(F.silu(mlp.gate_proj(x)) * mlp.up_proj(x)))


def test_what_changes_afterwards_gets_the_original(calls):
    layer, x = make_model("llama").model.layers[0], torch.randn(5, 64)
    original = copy.deepcopy(layer)
    fused.patch(layer)
    for each in (layer, original):
        each.input_layernorm.variance_epsilon = 0.5
        each.mlp.act_fn.register_forward_hook(lambda module, _, y: y + 1)
        each.post_attention_layernorm.double()
    for name in ("input_layernorm", "mlp", "post_attention_layernorm"):
        assert getattr(layer, name)(x).equal(getattr(original, name)(x))
    assert not calls
    assert "eps=0.5" in fused.patch(layer).swapped["input_layernorm"]
    assert_close(layer.input_layernorm(x), original.input_layernorm(x))
    assert len(calls) == 1


class Gated(nn.Module):
    def __init__(self, activation):
        super().__init__()
        self.gate, self.up, self.activation = nn.Linear(32, 32), nn.Linear(32, 32), activation

    def forward(self, x):
        return self.activation(self.gate(x)) * self.up(x)


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: nn.RMSNorm(32), lambda module: setattr(module, "eps", 0.1)),
        (lambda: Gated(F.silu), lambda module: setattr(module, "activation", F.relu)),
        (lambda: Gated(nn.GELU()), lambda m: setattr(m.activation, "approximate", "tanh")),
    ],
    ids=["none", "function", "child"],
)
def test_settings_other_than_numbers_are_watched_too(calls, make, change):
    module, x = make(), torch.randn(5, 32)
    original = copy.deepcopy(module)
    assert fused.patch(module).swapped
    change(module)
    change(original)
    assert module(x).equal(original(x)) and not calls


def test_forward_mode_gets_the_original():
    norm, (x, tangent) = nn.RMSNorm(32), torch.randn(2, 5, 32)
    wanted = torch.func.jvp(norm, (x,), (tangent,))
    assert fused.patch(norm).swapped
    assert_close(torch.func.jvp(norm, (x,), (tangent,)), wanted)


def test_a_wrapped_forward_is_swapped_inside_its_wrapper(calls):
    wrapped, replaced = nn.RMSNorm(32), nn.RMSNorm(32)
    wrapped.inner = wrapped.forward
    wrapped.forward, replaced.forward = lambda x: -wrapped.inner(x), torch.neg
    assert "replaced" in fused.patch(nn.Sequential(wrapped, replaced)).skipped["1"]
    assert wrapped(torch.ones(32)).lt(0).all() and len(calls) == 1


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_is_patched_and_has_its_own_weights(calls, clone):
    layer, x = make_model("llama").model.layers[0], torch.randn(5, 64)
    fused.patch(layer)
    other = clone(layer)
    nn.init.zeros_(other.input_layernorm.weight)
    assert other.input_layernorm(x).eq(0).all() and other.mlp(x).equal(layer.mlp(x))
    assert len(calls) == 3


def test_patching_needs_no_weights_and_leaves_the_callers_state():
    with torch.device("meta"), torch.inference_mode(), torch.autocast("cpu"):
        model, state = make_model("t5"), torch.get_rng_state()
        assert len(fused.patch(model).swapped) == 16
    assert torch.get_rng_state().equal(state)


def test_a_patched_layer_saves_less_for_its_backward():
    def count_saved_bytes():
        storages = {}

        def note(tensor):
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            layer.mlp(layer.input_layernorm(x))
        return sum(storage.nbytes() for storage in storages.values())

    layer = make_model("llama").model.layers[0].bfloat16()
    x = torch.randn(1000, 64, dtype=bfloat16, requires_grad=True)
    before = count_saved_bytes()
    fused.patch(layer)
    # No wide copy of x, no normalized x, no activation, no product, and no inverse root.
    assert before - count_saved_bytes() == 1000 * (2 * (64 + 64 + 96 + 96) + 4)
    # A layer with a hook is called as before, and so saves its input.
    seen = []
    layer.mlp.down_proj.register_forward_hook(lambda *call: seen.append(call))
    assert before - count_saved_bytes() == 1000 * (2 * (64 + 64 + 96) + 4)
    assert len(seen) == 1


def test_a_compiler_sees_the_original(compiler, calls):
    norm, x = nn.RMSNorm(64), torch.randn(5, 64)
    fused.patch(norm)
    compiled = torch.compile(norm, backend="mlir_fuse", fullgraph=True)
    assert count_regions_run(lambda: assert_close(compiled(x), F.rms_norm(x, (64,)))) >= 1
    assert not calls
