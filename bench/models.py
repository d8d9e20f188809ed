"""Models of transformers, cut to four layers, with and without our backend or `patch`.

A model is its `AutoModel` on embeddings, with random weights: masks and angles are inside, and
the vocabulary is left out.
"""

import copy
import dataclasses
import functools
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import mlir_fuse.torch as fused
import torch
from contenders import compile_tuned, compile_with
from report import MEMORY
from timing import Row, capture, require_close, take_turns
from torch import Tensor

_CONFIGS: dict[str, dict[str, Any]] = {
    "llama-1b": {
        "model_type": "llama",
        "hidden_size": 2048,
        "intermediate_size": 8192,
        "num_attention_heads": 32,
        "head_dim": 64,
    },
    "qwen3-0.6b": {
        "model_type": "qwen3",
        "hidden_size": 1024,
        "intermediate_size": 3072,
        "num_attention_heads": 16,
        "head_dim": 128,
    },
}
_LAYERS, _CACHE, _SEQUENCE = 4, 512, 1024
_TOLERANCE = 5e-2

Step = Callable[[], Tensor]


@dataclasses.dataclass
class ModelStep:
    """One step on `batch` sequences.

    `decode` adds a token to a static cache, and is timed both as a graph and without one. `train`
    is forward and backward in bf16, and `autocast` the same with f32 weights. `patch` is `train`
    without a compiler.
    """

    model: str
    kind: str
    batch: int
    _steps: dict[str, Step] = dataclasses.field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.kind}/{self.model}/{self.batch}"

    def _make_model(self, device: str) -> Any:
        from transformers import AutoConfig, AutoModel

        config = AutoConfig.for_model(
            **_CONFIGS[self.model], num_key_value_heads=8, num_hidden_layers=_LAYERS, vocab_size=8
        )
        dtype = torch.float32 if self.kind == "autocast" else torch.bfloat16
        with torch.device(device):
            return AutoModel.from_config(config, dtype=dtype)

    def _make_contenders(self, model: Any) -> dict[str, Any]:
        if self.kind == "patch":
            models = {"eager": model, "fuse": copy.deepcopy(model)}
            fused.patch(models["fuse"])
            if importlib.util.find_spec("liger_kernel"):
                from liger_kernel import transformers as liger

                patch = getattr(liger, f"apply_liger_kernel_to_{model.config.model_type}")
                models["liger"] = copy.deepcopy(model)
                patch(model=models["liger"], rope=False, fused_linear_cross_entropy=False)
            return models
        models = {
            "eager": model,
            "fuse": compile_with(model, backend="mlir_fuse"),
            "inductor": compile_with(model),
        }
        if self.kind == "decode":
            models["tuned"] = compile_tuned(model)
        return models

    def _make_decoder(self, model: Any, new: Callable[..., Tensor]) -> Callable[[Any], Tensor]:
        from transformers import StaticCache

        cache: Any = StaticCache(model.config, max_cache_len=_CACHE)
        model.requires_grad_(False)(inputs_embeds=new(_CACHE // 2), past_key_values=cache)
        x, lengths = new(1), [layer.cumulative_length for layer in cache.layers]

        def decode(contender: Any) -> Tensor:
            with torch.no_grad():
                y = contender(inputs_embeds=x, past_key_values=cache).last_hidden_state
            # Each step is the same one, so that a graph can be replayed.
            torch._foreach_sub_(lengths, 1)
            return y

        return decode

    def _make_trainer(self, new: Callable[..., Tensor]) -> Callable[[Any], Tensor]:
        x, dy = new(_SEQUENCE).requires_grad_(), new(_SEQUENCE)

        def train(contender: Any) -> Tensor:
            with torch.autocast(x.device.type, torch.bfloat16, enabled=self.kind == "autocast"):
                y = contender(inputs_embeds=x, use_cache=False).last_hidden_state
            weights = [*contender.layers.parameters(), *contender.norm.parameters()]
            # As a loss does, this makes a temporary of the gradient. Liger overwrites that.
            return torch.autograd.grad(y * 1, [x, *weights], dy)[0]

        return train

    def prepare(self, device: str) -> None:
        model = self._make_model(device)

        def new(tokens: int) -> Tensor:
            shape = self.batch, tokens, model.config.hidden_size
            return torch.randn(shape, device=device, dtype=model.dtype)

        step = self._make_decoder(model, new) if self.kind == "decode" else self._make_trainer(new)
        contenders = self._make_contenders(model)
        self._steps = {name: functools.partial(step, each) for name, each in contenders.items()}
        wanted = self._steps["eager"]()
        for name, each in self._steps.items():
            require_close(name, each(), wanted, _TOLERANCE)

    def measure(self, device: str) -> Iterator[Row]:
        work: dict[str, Callable[[], object]] = dict(self._steps)
        if self.kind == "decode" and device != "cpu":
            for name, time in take_turns(work, device, samples=20).items():
                yield Row(f"{self} without a graph", name, time)
            work = {name: capture(step, device) for name, step in work.items()}
        for name, time in take_turns(work, device, 50 if self.kind == "decode" else 5).items():
            yield Row(str(self), name, time)
        if self.kind == "patch" and device != "cpu":
            for name, step in self._steps.items():
                torch.cuda.reset_peak_memory_stats()
                before = torch.cuda.memory_allocated()
                step()
                peak = torch.cuda.max_memory_allocated() - before
                yield Row(f"{self}{MEMORY}", name, peak / 1e6)


def steps() -> list[ModelStep]:
    kinds = (("train", 4), ("autocast", 4), ("decode", 1), ("decode", 16), ("patch", 4))
    return [ModelStep(model, *each) for each in kinds for model in _CONFIGS]
