"""The operators as PyTorch's own checkers and compilers see them."""

import mlir_fuse.torch as fused
import pytest
import torch
from support import GATES, run_with_gradients
from torch.testing import assert_close

ops = torch.ops.mlir_fuse


def make(device, *shapes, dtype=torch.float32, grad=True):
    return [torch.randn(shape, device=device, dtype=dtype, requires_grad=grad) for shape in shapes]


def test_opcheck_forward(device, compiler):
    x, other, weight = make(device, (3, 2, 64), (3, 2, 64), (64,))
    torch.library.opcheck(ops.rms_norm, (x, None, weight, 1e-6, 0.0, "llama"))
    torch.library.opcheck(ops.rms_norm, (x, other, None, 1e-6, 0.0, "gemma"))
    torch.library.opcheck(ops.gated_mul, (x, other, "silu"))
    torch.library.opcheck(ops.gated_mul, (x, None, "gelu_tanh"))


def test_opcheck_backward(device, compiler):
    x, dy, root, weight = make(device, (6, 64), (6, 64), (6, 1), (64,), grad=False)
    torch.library.opcheck(ops.rms_norm_backward, (dy, x, root, weight, None, 0.0, "llama", True))
    torch.library.opcheck(ops.gated_mul_backward, (x, None, dy[:, :32], "gelu_tanh"))


ROWS = (2, 3, 6)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (fused.rms_norm, [ROWS, (6,)]),
        (lambda x, w: fused.rms_norm(x, w, 0.1, offset=1.0, casting="gemma"), [ROWS, (6,)]),
        (fused.add_rms_norm, [ROWS, ROWS, (6,)]),
        *((gate, [ROWS, ROWS]) for gate, _ in GATES.values()),
        (fused.silu_and_mul, [ROWS]),
        (fused.gelu_and_mul, [ROWS]),
    ],
)
def test_gradcheck(device, function, shapes):
    inputs = make(device, *shapes, dtype=torch.float64)
    assert torch.autograd.gradcheck(function, inputs, atol=1e-8, rtol=1e-6)


def block(x, residual, weight):
    y, total = fused.add_rms_norm(x, residual, weight)
    return fused.silu_and_mul(fused.gelu_mul(fused.rms_norm(y, weight), total, approximate="tanh"))


@pytest.mark.parametrize("backend", ["inductor", "mlir_fuse"])
def test_compiles_without_graph_breaks_for_any_row_count(device, compiler, backend):
    compiled = torch.compile(block, fullgraph=True, dynamic=True, backend=backend)
    for rows, stance in [(5, "default"), (9, "fail_on_recompile")]:
        inputs = make(device, (rows, 64), (rows, 64), (64,))
        with torch.compiler.set_stance(stance):
            assert_close(run_with_gradients(compiled, *inputs), run_with_gradients(block, *inputs))


def test_in_place_calls_compile(device, compiler):
    def update(x, residual):
        fused.add_rms_norm(x, residual, out=x, residual_out=residual)

    x, residual = make(device, (5, 64), (5, 64), grad=False)
    wanted = fused.add_rms_norm(x, residual)
    torch.compile(update, fullgraph=True, backend="aot_eager")(x, residual)
    assert_close((x, residual), wanted)
