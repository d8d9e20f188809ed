"""`mlir_fuse.compile` with safetensors files, and a whole model on them."""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import mlir_fuse
import numpy as np
import pytest
import torch
import transformers
from mlir_fuse import _tools
from safetensors.numpy import save, save_file
from tokenizers import Tokenizer, models, pre_tokenizers

LINEAR = """
func.func @main(%w: tensor<8x?xf32> {fuse.weight = "proj.weight"}, %x: tensor<?x8xf32>,
                %bias: tensor<3x?xf32> {fuse.weight = "proj.bias"}) -> tensor<3x?xf32> {
  %rows = tensor.cast %x : tensor<?x8xf32> to tensor<3x8xf32>
  %y = linalg.matmul ins(%rows, %w : tensor<3x8xf32>, tensor<8x?xf32>)
                     outs(%bias : tensor<3x?xf32>) -> tensor<3x?xf32>
  return %y : tensor<3x?xf32>
}"""
X = np.arange(24, dtype=np.float32).reshape(3, 8)
W = np.arange(-20, 20, dtype=np.float32).reshape(8, 5)
BIAS = np.arange(15, dtype=np.float32).reshape(3, 5)
BOTH = {"proj.weight": W, "proj.bias": BIAS}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("matmuls", [False, True])
def test_weights_are_left_out_of_the_call(path, device, matmuls):
    save_file({**BOTH, "unused": X}, path, {"format": "pt"})
    # The second plan comes from the cache.
    for _ in range(2):
        linear = mlir_fuse.compile(LINEAR, weights=path, matmuls=matmuls)
        y = linear(torch.tensor(X, device=device))
        assert y.device.type == device and (y.cpu().numpy() == X @ W + BIAS).all()
    with pytest.raises(TypeError, match="takes 1 arguments besides its weights, but 3"):
        linear(W, X, BIAS)


def test_only_the_first_call_exports_the_weights(path, device, monkeypatch):
    save_file(BOTH, path)
    linear, x = mlir_fuse.compile(LINEAR, weights=path), torch.tensor(X, device=device)
    first, exported, borrow = linear(x), [], mlir_fuse._arrays.Library.borrow
    monkeypatch.setattr(
        mlir_fuse._arrays.Library, "borrow", lambda self, t: exported.append(t) or borrow(self, t)
    )
    assert torch.equal(linear(x), first)
    assert exported and W.shape not in [tuple(tensor.shape) for tensor in exported]


def test_without_files_weights_are_arguments():
    assert (mlir_fuse.compile(LINEAR)(W, X, BIAS) == X @ W + BIAS).all()


def test_shards_of_other_float_types_that_are_then_deleted(tmp_path):
    paths = [tmp_path / "0.safetensors", str(tmp_path / "1.safetensors")]
    save_file({"proj.weight": W.astype(ml_dtypes.bfloat16)}, paths[0])
    save_file({"proj.bias": BIAS.astype(np.float64)}, paths[1])
    linear = mlir_fuse.compile(LINEAR, weights=paths)
    for shard in paths:
        Path(shard).unlink()
    assert (linear(X) == X @ W + BIAS).all()


def with_entry(**fields):
    entry = {"dtype": "F32", "shape": [8, 5], "data_offsets": [0, 160], **fields}
    header = json.dumps({"proj.weight": entry}).encode()
    return len(header).to_bytes(8, "little") + header + W.tobytes()


BAD_FILES = {
    "missing": (save({"proj.weight": W}), "'proj.bias', argument 2 of @main: no file has"),
    "misshapen": (
        save({**BOTH, "proj.weight": W.reshape(5, 8)}),
        r"'proj.weight'.*its shape is 5x8, but the argument's is 8x\?",
    ),
    "truncated": (save(BOTH)[:-1], "'proj.weight'.*cut short: it ends at byte 220 .* are 219"),
    "truncated_header": (save(BOTH)[:30], "cut short inside its header"),
    "empty": (b"", "is not a safetensors file"),
    "not_json": (b"\2\0\0\0\0\0\0\0{]", "header of .* is damaged"),
    "wrong_length": (with_entry(shape=[8, 4]), "'proj.weight'.*need 128 bytes, but it has 160"),
    "negative_offset": (with_entry(data_offsets=[-8, 152]), "'proj.weight'.*entry .* is damaged"),
    "unknown_type": (with_entry(dtype="F6_E2M3"), "'proj.weight'.*type 'F6_E2M3'"),
    "integers": (with_entry(dtype="I32"), "'proj.weight'.*holds int32, but .* float32"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_names_what_is_wrong_with_a_file(path, name):
    contents, message = BAD_FILES[name]
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=message):
        mlir_fuse.compile(LINEAR, weights=path)


def test_refuses_files_that_cannot_be_meant(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        mlir_fuse.compile(LINEAR, weights=path)
    save_file(BOTH, path)
    with pytest.raises(ValueError, match=r"both .* hold 'proj\."):
        mlir_fuse.compile(LINEAR, weights=[path, path])
    with pytest.raises(ValueError, match="no argument of @main is marked as a weight"):
        mlir_fuse.compile(LINEAR.replace("fuse.weight", "test.weight"), weights=path)


def test_the_example_on_a_small_model_of_its_kind(tmp_path):
    config = transformers.LlamaConfig(
        vocab_size=48,
        hidden_size=32,
        intermediate_size=40,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_key_value_heads=1,
        initializer_range=0.2,
        tie_word_embeddings=True,
    )
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(tmp_path)
    words = Tokenizer(models.WordLevel({f"w{i}": i for i in range(48)}, unk_token="w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(tmp_path)
    example = Path(__file__).parents[2] / "examples/run_smollm2.py"
    options = [f"--model={tmp_path}", "--prompt=w5 w1 w40", f"--fuse-run={_tools.find('fuse-run')}"]
    done = subprocess.run([sys.executable, example, *options], capture_output=True, text=True)
    assert done.returncode == 0 and "relative error" in done.stdout, done.stdout + done.stderr
