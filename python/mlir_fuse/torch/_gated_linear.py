"""A gate and the plain linear layer after it, which together need not save the product.

The weight's gradient needs the product, and the kernel of the gate's gradient writes it again.
That frees a third of what a gated MLP keeps for its backward pass.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlir_fuse.torch._gate import backward, forward
from mlir_fuse.torch._private import are_transforms_active, is_plain_linear


def _run_and_save(
    ctx: Any, gate: Tensor, up: Tensor | None, weight: Tensor, activation: str
) -> Tensor | None:
    if not (results := forward.try_run(gate, up, activation)):
        return None
    ctx.activation = activation
    ctx.save_for_backward(gate, up, weight)
    return F.linear(results[0], weight)


def _differentiate(ctx: Any, dy: Tensor) -> tuple[Any, ...]:
    gate, up, weight = ctx.saved_tensors
    call = gate, up, dy @ weight, ctx.activation
    d_gate, *d_up, product = backward.try_run(*call, True) or [
        *backward.apply(*call),
        *forward.apply(gate, up, ctx.activation),
    ]
    del call
    rows = product.shape[:-1].numel()
    d_weight = dy.reshape(rows, len(weight)).T @ product.reshape(rows, weight.shape[1])
    return d_gate, d_up[0] if d_up else None, d_weight, None


_apply = forward.make_direct(_run_and_save, _differentiate)


def try_gated_linear(gate: Tensor, up: Tensor | None, activation: str, layer: Any) -> Tensor | None:
    """`layer(gated_mul(gate, up, activation))`, or None where that has to be called."""
    if not (torch.is_grad_enabled() and is_plain_linear(layer)) or are_transforms_active():
        return None
    weight, kind = layer.weight, gate.device.type
    # With a bias the result would be a view, which autograd would forbid the caller to change.
    if layer.bias is not None or type(weight) not in (Tensor, nn.Parameter):
        return None
    is_cast = torch.is_autocast_enabled(kind) and weight.dtype != torch.float64
    dtype = torch.get_autocast_dtype(kind) if is_cast else weight.dtype
    if not weight.requires_grad or gate.dtype != dtype or (up is not None and up.dtype != dtype):
        return None
    return _apply(gate, up, weight.to(dtype), activation)
