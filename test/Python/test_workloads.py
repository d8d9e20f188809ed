"""Cases from the test suites of other kernel libraries, at their shapes, types and tolerances."""

import itertools

import mlir_fuse.torch as fused
import pytest
import torch
import torch.nn.functional as F
from support import GATES, eager_norm, run_with_gradients
from torch.testing import assert_close

gelu_mul, gelu = GATES["gelu_tanh"]


@pytest.mark.parametrize(
    ("batch", "length", "hidden", "inner"), [(2, 2048, 2048, 4096), (9, 41, 341, 4231)]
)
@pytest.mark.parametrize(
    ("dtype", "atol", "rtol"), [(torch.float32, 1.0, 2e-6), (torch.bfloat16, 1e-2, 1e-2)]
)
def test_geglu_mlp(device, batch, length, hidden, inner, dtype, atol, rtol):
    """Liger-Kernel's. In bf16 it passes only if the gate has nearly all of eager's bits."""
    if device == "cpu":
        batch, length, hidden = 2, 5, hidden // 16
    mlp = fused.GatedMLP(hidden, inner, activation="gelu_tanh", device=device, dtype=dtype)
    names = [name for name, _ in mlp.named_parameters()]
    weights = [torch.randn_like(weight.T.contiguous()).T for weight in mlp.parameters()]
    x = torch.randn(batch, length, hidden, device=device, dtype=dtype)

    def ours(x, *weights):
        return torch.func.functional_call(mlp, dict(zip(names, weights, strict=True)), x)

    def eager(x, gate, up, down):
        return F.linear(gelu(F.linear(x, gate)) * F.linear(x, up), down)

    got, wanted = (run_with_gradients(model, x, *weights) for model in (ours, eager))
    assert_close(got, wanted, atol=atol, rtol=rtol)


@pytest.mark.parametrize("shape", [(2, 2, 8), (9, 7, 41)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
def test_bare_geglu_leaves_its_tensors_alone(device, shape, dtype, tolerance):
    tensors = torch.randn(3, *shape, device=device, dtype=dtype)
    originals = tensors.clone()
    gate, up, dy = tensors[0].requires_grad_(), tensors[1].requires_grad_(), tensors[2]
    got, wanted = (
        [y, *torch.autograd.grad(y, [gate, up], dy)] for y in (gelu_mul(gate, up), gelu(gate) * up)
    )
    assert_close(got, wanted, atol=tolerance, rtol=tolerance)
    assert tensors.equal(originals)


@pytest.mark.parametrize(
    "shape", [(2, 8), (1024, 1024), (16, 8192), (2, 128, 2048), (8, 1, 4096), (2, 4, 16, 256)]
)
@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float16, 1e-3), (torch.bfloat16, 1e-2), (torch.float32, 1e-6)]
)
def test_packed_silu_mul(device, shape, dtype, tolerance):
    """InfiniCore's."""
    x = torch.randn(shape, device=device, dtype=dtype)
    gate, up = x.chunk(2, -1)
    out = torch.zeros(gate.shape, device=device, dtype=dtype)
    fused.silu_and_mul(x, out=out)
    assert_close(out, F.silu(gate) * up, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("width", [4096, 8192, 16384, 32768, 65536])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_add_and_norm(device, width, dtype):
    """AITER's: into given tensors, and in place."""
    weight = torch.randn(width, device=device, dtype=dtype)
    counts = [2**power for power in range(9 if device == "cuda" else 5)]
    for rows, in_place in itertools.product(counts, (False, True)):
        x, residual = torch.randn(2, rows, width, device=device, dtype=dtype)
        total = x + residual
        out, total_out = (x, residual) if in_place else (torch.empty_like(x), torch.empty_like(x))
        fused.add_rms_norm(x, residual, weight, 1e-5, out=out, residual_out=total_out)
        assert total_out.equal(total)
        assert_close(out, F.rms_norm(total, (width,), weight, 1e-5), atol=0.03, rtol=1e-2)


def test_f32_norm_under_autograd(device):
    """From a university course."""
    x = torch.randn(10, 20, 50, device=device, requires_grad=True)
    weight = torch.randn(50, device=device, requires_grad=True)
    dy = 0.1 * torch.randn_like(x)
    got, wanted = (
        [y, *torch.autograd.grad(y, [x, weight], dy)]
        for y in (fused.rms_norm(x, weight, 1e-5), eager_norm(x, weight, 1e-5))
    )
    assert_close(got, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs; see test_devices.py")
def test_tensors_of_a_gpu_that_is_not_current():
    """From a report against Liger-Kernel."""
    torch.cuda.set_device(0)
    for device in ("cuda:0", "cuda:1"):
        a, b = torch.randn(2, 8, 4096, device=device, dtype=torch.bfloat16)
        assert_close(fused.rms_norm(a, b[0]), eager_norm(a, b[0]))
        for ours, activation in GATES.values():
            assert ours(a, b).equal(activation(a) * b)
        assert torch.cuda.current_device() == 0
