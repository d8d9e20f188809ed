"""Exports the modules of Hugging Face transformers to linalg, through torch-mlir.

    pip install torch transformers torch-mlir
    python examples/export_torch.py [NAME...]

Writes examples/torch/NAME.mlir. Weights are arguments, after the activations.
"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from functorch.compile import aot_function, make_boxed_func, min_cut_rematerialization_partition
from torch import Tensor, nn
from torch.export import Dim
from torch_mlir import fx
from torch_mlir.extras.fx_decomp_util import get_decomposition_table
from transformers import GemmaConfig, LlamaConfig
from transformers.models.gemma.modeling_gemma import GemmaMLP, GemmaRMSNorm
from transformers.models.llama.modeling_llama import LlamaDecoderLayer, LlamaMLP, LlamaRMSNorm

TOKENS, HIDDEN, INTERMEDIATE, HEADS = 16, 128, 352, 4
SIZES = {"hidden_size": HIDDEN, "intermediate_size": INTERMEDIATE}
LINALG = "linalg-on-tensors"

Function = Callable[..., Any]


class Wrapper(nn.Module):
    """A function as a module without state, which is what torch.export takes."""

    def __init__(self, function: Function) -> None:
        super().__init__()
        self.function = function

    def forward(self, *arguments: Tensor) -> Any:
        return self.function(*arguments)


def tensor(*shape: int) -> Tensor:
    return torch.zeros(shape, dtype=torch.bfloat16)


def with_weights(module: nn.Module, x: Tensor) -> tuple[Function, list[Tensor]]:
    """Gives `module` as a function of `x` and of its weights, and those arguments."""
    weights = {name: tensor(*weight.shape) for name, weight in module.named_parameters()}

    def function(x: Tensor, *values: Tensor) -> Any:
        return torch.func.functional_call(module, dict(zip(weights, values, strict=True)), (x,))

    return function, [x, *weights.values()]


def forward(function: Function, arguments: Sequence[Tensor], dynamic: Any = None) -> Any:
    shapes = (dynamic,) if dynamic else None
    return fx.export_and_import(
        Wrapper(function), *arguments, dynamic_shapes=shapes, output_type=LINALG
    )


def training(function: Function, arguments: Sequence[Tensor]) -> list[Any]:
    """Gives the forward and the backward graph, split as torch.compile splits them."""
    modules = []

    def capture(graph: torch.fx.GraphModule, _: Sequence[Tensor]) -> Any:
        modules.append(fx.stateless_fx_import(graph, output_type=LINALG))
        return make_boxed_func(graph)

    compiled = aot_function(
        function,
        capture,
        partition_fn=min_cut_rematerialization_partition,
        decompositions={
            **get_decomposition_table(),
            **torch._decomp.get_decompositions([torch.ops.aten.silu_backward]),
        },
    )
    result = compiled(*(argument.requires_grad_() for argument in arguments))
    result.backward(torch.ones_like(result))
    return modules


def norm(kind: type[nn.Module]) -> tuple[Function, list[Tensor]]:
    return with_weights(kind(HIDDEN), tensor(TOKENS, HIDDEN))


def dynamic_norm(kind: type[nn.Module]) -> Any:
    rows, width = Dim("rows"), Dim("width")
    return forward(*norm(kind), dynamic=({0: rows, 1: width}, {0: width}))


def silu_mul(gate: Tensor, up: Tensor) -> Tensor:
    return nn.functional.silu(gate) * up


def silu_and_mul(packed: Tensor) -> Tensor:
    return silu_mul(*packed.chunk(2, dim=-1))


def gates() -> list[Tensor]:
    return [tensor(TOKENS, INTERMEDIATE), tensor(TOKENS, INTERMEDIATE)]


def dynamic_gate() -> Any:
    shape = {0: Dim("rows"), 1: Dim("width")}
    return forward(silu_mul, gates(), dynamic=(shape, shape))


def decoder_layer() -> Any:
    config = LlamaConfig(
        **SIZES, num_attention_heads=HEADS, num_key_value_heads=2, attn_implementation="eager"
    )
    layer = LlamaDecoderLayer(config, layer_idx=0)
    weights = {name: tensor(*weight.shape) for name, weight in layer.named_parameters()}

    def function(x: Tensor, cos: Tensor, sin: Tensor, mask: Tensor, *values: Tensor) -> Any:
        named = dict(zip(weights, values, strict=True))
        options = {"position_embeddings": (cos, sin), "attention_mask": mask}
        return torch.func.functional_call(layer, named, (x,), options)

    rotation = [tensor(1, TOKENS, HIDDEN // HEADS) for _ in range(2)]
    mask = tensor(1, 1, TOKENS, TOKENS)
    return forward(function, [tensor(1, TOKENS, HIDDEN), *rotation, mask, *weights.values()])


def mlp(module: nn.Module) -> Any:
    return forward(*with_weights(module, tensor(TOKENS, HIDDEN)))


EXAMPLES: dict[str, tuple[str, Callable[[], Any]]] = {
    "llama_rms_norm": ("LlamaRMSNorm of (x, weight)", lambda: dynamic_norm(LlamaRMSNorm)),
    "gemma_rms_norm": ("GemmaRMSNorm of (x, weight)", lambda: dynamic_norm(GemmaRMSNorm)),
    "silu_mul": ("silu(gate) * up", dynamic_gate),
    "llama_mlp": ("LlamaMLP", lambda: mlp(LlamaMLP(LlamaConfig(**SIZES)))),
    "gemma_mlp": ("GemmaMLP", lambda: mlp(GemmaMLP(GemmaConfig(**SIZES)))),
    "llama_decoder_layer": ("LlamaDecoderLayer of (x, cos, sin, mask, weights)", decoder_layer),
    "llama_rms_norm_training": (
        "The forward of LlamaRMSNorm, with what it saves for the backward",
        lambda: training(*norm(LlamaRMSNorm))[0],
    ),
    "llama_rms_norm_backward": (
        "The backward of LlamaRMSNorm",
        lambda: training(*norm(LlamaRMSNorm))[1],
    ),
    "silu_mul_backward": (
        "The backward of silu(gate) * up",
        lambda: training(silu_mul, gates())[1],
    ),
    "silu_and_mul_backward": (
        "The backward of a SiLU gate on the halves of one tensor",
        lambda: training(silu_and_mul, [tensor(TOKENS, 2 * INTERMEDIATE)])[1],
    ),
}


def main() -> None:
    directory = Path(__file__).parent / "torch"
    directory.mkdir(exist_ok=True)
    if unknown := set(sys.argv[1:]) - set(EXAMPLES):
        sys.exit(f"no example is called {unknown.pop()}; there are {', '.join(EXAMPLES)}")
    for name in sys.argv[1:] or EXAMPLES:
        title, export = EXAMPLES[name]
        header = f"// {title}.\n// Written by examples/export_torch.py.\n\n"
        (directory / f"{name}.mlir").write_text(f"{header}{str(export()).strip()}\n")


if __name__ == "__main__":
    main()
