import functools

import mlir_fuse.torch as fused
import pytest
import torch
from mlir_fuse.torch import _gate
from support import (
    GATES,
    assert_as_accurate,
    assert_one_kernel,
    needs_gpu,
    record_modules,
    run_with_gradients,
)
from torch import bfloat16, float16, float32
from torch.testing import assert_close

PACKED = {
    "silu": fused.silu_and_mul,
    "gelu": fused.gelu_and_mul,
    "gelu_tanh": functools.partial(fused.gelu_and_mul, approximate="tanh"),
}

each_gate = pytest.mark.parametrize("name", GATES)


def all_values(dtype, device):
    """Eight rows, each with every bit pattern of a 16-bit type."""
    return torch.arange(-(2**15), 2**15, dtype=torch.int16, device=device).view(dtype).repeat(8, 1)


@needs_gpu
@each_gate
@pytest.mark.parametrize("dtype", [bfloat16, float16])
def test_every_16_bit_gate_gives_eagers_bits(name, dtype):
    ours, activation = GATES[name]
    gate = all_values(dtype, "cuda")
    up = torch.randn_like(gate)
    wanted = run_with_gradients(lambda gate, up: activation(gate) * up, gate, up)
    same = functools.partial(assert_close, rtol=0, atol=0, equal_nan=True)
    same(run_with_gradients(ours, gate, up), wanted)
    y, d_gate, d_up = wanted
    packed = run_with_gradients(PACKED[name], torch.cat([gate, up], -1))
    same(packed, [y, torch.cat([d_gate, d_up], -1)])


@each_gate
def test_every_bf16_gate_is_within_a_bound_of_float64_on_cpu(name):
    """Eager's own bits depend on the CPU. 1 + tanh and 1 + erf cancel, hence the absolute term."""
    ours, activation = GATES[name]
    gate = all_values(bfloat16, "cpu")[:1]
    # Past this the square overflows f32, and eager's tanh gradient is NaN as ours is.
    gate = gate.where(gate.abs() < 1e19, 0).requires_grad_()
    exact = gate.detach().double().requires_grad_()
    got, wanted = (
        [y.double(), torch.autograd.grad(y.sum(), x)[0].double()]
        for x, y in ((gate, ours(gate, torch.ones_like(gate))), (exact, activation(exact)))
    )
    assert_close(got, wanted, rtol=2**-8, atol=2e-6)


@each_gate
@pytest.mark.parametrize(
    ("dtype", "up_dtype"), [(float32, float32), (float16, float16), (bfloat16, float32)]
)
def test_results_and_gradients(device, name, dtype, up_dtype):
    ours, activation = GATES[name]
    gate, up = 3 * torch.randn(2, 3, 5, 41, device=device)
    assert_as_accurate(ours, lambda a, b: activation(a) * b, gate.to(dtype), up.to(up_dtype))


@each_gate
@pytest.mark.parametrize("shape", [(3, 24), (2, 3, 6840), (2,)])
def test_packed_results_and_gradients(device, name, shape):
    activation, half = GATES[name][1], shape[-1] // 2
    x = torch.randn(shape, device=device, dtype=float16)
    assert_as_accurate(PACKED[name], lambda x: activation(x[..., :half]) * x[..., half:], x)


@each_gate
def test_extremes_give_no_nan(device, name):
    gate = torch.tensor([-100.0, -40, 40, 100], device=device, requires_grad=True)
    y = GATES[name][0](gate, torch.ones_like(gate))
    y.sum().backward()
    assert_close([y.tolist(), gate.grad.tolist()], [[0.0, 0.0, 40.0, 100.0], [0.0, 0.0, 1.0, 1.0]])


def test_backward_twice_finds_its_tensors_unchanged(device):
    t = torch.zeros(2, device=device, requires_grad=True)
    a = t.exp()
    y, dy = fused.silu_mul(a, a), torch.ones(2, device=device)
    for _ in range(2):
        (dt,) = torch.autograd.grad(y, t, dy, retain_graph=True)
        assert dt.tolist() == pytest.approx([1.6587] * 2, abs=1e-4)
    assert a.eq(1).all() and dy.eq(1).all()


def test_empty_batch(device):
    x = torch.empty(0, 256, device=device, requires_grad=True)
    y = fused.silu_and_mul(x)
    y.sum().backward()
    assert y.shape == (0, 128) and x.grad.shape == (0, 256)


@each_gate
def test_packed_forward_and_backward_are_one_group_each(name):
    with record_modules() as modules:
        PACKED[name](torch.randn(3, 24, dtype=float16, requires_grad=True)).sum().backward()
    forward, backward = map(assert_one_kernel, modules)
    assert f"fuse.{name[:4]}" in forward and "tensor.concat" not in backward


X = torch.ones(2, 5)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fused.silu_and_mul(X), ValueError, "5 columns"),
        (lambda: fused.silu_mul(X, X[:1]), ValueError, r"up has shape \[1, 5\]"),
        (lambda: fused.silu_mul(X, None), TypeError, "up must be a tensor"),
        (lambda: fused.gelu_mul(X, X, approximate="fast"), ValueError, "'fast'"),
        (lambda: fused.GatedMLP(2, 2, activation="relu"), ValueError, "'relu'"),
    ],
)
def test_refuses_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("activation", GATES)
@pytest.mark.parametrize("is_packed", [False, True], ids=["apart", "packed"])
def test_the_gradients_kernel_can_write_the_product_again(device, activation, is_packed):
    both, dy = torch.randn(2, 5, 48, device=device).bfloat16()
    factors = (both, None) if is_packed else both.chunk(2, -1)
    with record_modules() as modules:
        *gradients, product = _gate.backward.try_run(*factors, dy[:, :24], activation, True)
    assert_one_kernel(*modules)
    assert product.equal(_gate.forward.run(*factors, activation)[0])
    wanted = _gate.backward.run(*factors, dy[:, :24], activation)
    assert all(got.equal(each) for got, each in zip(gradients, wanted, strict=True))
