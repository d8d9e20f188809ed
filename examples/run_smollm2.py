"""Runs SmolLM2-135M through fuse-run, and compares its logits with those of transformers.

    pip install 'mlir-fuse[pt2]' transformers
    python examples/run_smollm2.py

The model is exported to linalg with its weights as arguments, and fuse-run reads those from the
safetensors files that the model was published with.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mlir_fuse
import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoModelForCausalLM, AutoTokenizer

#: Of the norm of the error over the norm of the logits, both in f32.
TOLERANCE = 1e-4


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name or a folder"
    )
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--fuse-run", default="fuse-run", help="the command")
    options = parser.parse_args()
    if not shutil.which(options.fuse_run):
        parser.error(f"there is no command {options.fuse_run!r}; name it with --fuse-run")

    folder = Path(options.model)
    if not folder.is_dir():
        patterns = ["model*.safetensors", "*config.json", "tokenizer.json", "*.index.json"]
        folder = Path(snapshot_download(options.model, allow_patterns=patterns))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer(options.prompt, return_tensors="pt").input_ids
    # torch.export cannot return the cache.
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, use_cache=False)
    wanted = model.eval().requires_grad_(False)(tokens).logits.numpy()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        torch.export.save(torch.export.export(model, (tokens,)), scratch / "model.pt2")
        mlir_fuse.import_model(scratch / "model.pt2", scratch / "model.mlir")
        np.save(scratch / "tokens.npy", tokens.numpy())
        command = [options.fuse_run, scratch / "model.mlir"]
        command += [f"--weights={path}" for path in sorted(folder.glob("model*.safetensors"))]
        command += [f"--input={scratch / 'tokens.npy'}", f"--output={scratch / 'logits.npy'}"]
        done = subprocess.run([*command, f"--device={options.device}"], stdout=subprocess.PIPE)
        if done.returncode:
            return done.returncode
        logits = np.load(scratch / "logits.npy")

    error = np.linalg.norm(logits - wanted) / np.linalg.norm(wanted)
    for source, scores in (("fuse-run", logits), ("transformers", wanted)):
        print(f"{source}: {options.prompt}[{tokenizer.decode(scores[0, -1].argmax())}]")
    print(f"relative error of the logits: {error:.1e} (allowed {TOLERANCE:.0e})")
    return 0 if error <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
