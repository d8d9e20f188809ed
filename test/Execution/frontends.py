"""The files under examples/, as torch-mlir and JAX wrote them."""

from pathlib import Path

from harness import add_case, case

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

#: Those with matmuls, and the idiom of each of their kernels that has one.
LAYERS = {
    "torch/llama_mlp": ["silu"],
    "torch/gemma_mlp": ["gelu"],
    "torch/llama_decoder_layer": ["rms_norm", "rms_norm", "silu"],
}
IDIOMS = ("rms_norm", "silu", "gelu")


def find_idioms(kernels):
    return [idiom for kernel in kernels for idiom in IDIOMS if idiom in kernel]


def check_example(tester, name):
    path = EXAMPLES / f"{name}.mlir"
    source = path.read_text()
    outcome = tester.run_file(path, ["5x4231"] if "tensor<?x?" in source else [])
    if name in LAYERS:
        assert find_idioms(outcome.kernels) == LAYERS[name]
        return
    assert len(outcome.kernels) == 1, "it is not one kernel"
    # torch-mlir's reciprocal asserts on its operand, which leaves one flag a row to test.
    left = "not fused: 1 linalg.generic" if "tensor with zero element" in source else None
    assert tester.printed("not fused") in (None, left), "part of it is not fused"
    if not name.endswith("backward"):
        assert find_idioms(outcome.kernels) == [idiom for idiom in IDIOMS if idiom in name]


for path in sorted(EXAMPLES.glob("*/*.mlir")):
    if path.parent.name in ("torch", "jax"):
        name = f"{path.parent.name}/{path.stem}"
        add_case(f"frontends/{name}", check_example, name)


@case
def residual_add_is_in_its_norm(tester):
    """The second norm reads two full tensors and the weight, and also writes their sum."""
    outcome = tester.run_file(EXAMPLES / "torch/llama_decoder_layer.mlir", check=False)
    inputs, outputs = [kernel for kernel in outcome.kernels if "rms_norm" in kernel][1].split("->")
    assert (inputs.count("16x128x"), outputs.count("16x128xbf16")) == (2, 2)
