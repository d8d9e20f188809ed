"""PyTorch as the native dispatcher sees it: when a call may go round it, and how to ask."""

from collections.abc import Callable

import torch
from torch.autograd import forward_ad
from torch.utils.dlpack import to_dlpack

from mlir_fuse import _native


def _is_lazy(tensor: torch.Tensor) -> bool:
    """Whether its memory holds other values than its own, or none."""
    return (
        tensor.is_neg()
        or tensor._is_zerotensor()
        or torch._is_functional_tensor(tensor)
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    )


def _is_direct(*tensors: torch.Tensor) -> bool:
    """Whether the call needs nothing but the tensors' memory read."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return False
    return not (
        torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
        or torch._C._is_tracing()
        or any(map(_is_lazy, tensors))
    )


def _make_guard(*tensors: torch.Tensor) -> tuple[Callable[..., bool], bool]:
    """Dynamo's guard compares `requires_grad` and the dispatch keys of tensors and thread.

    Each mode and lazy view that `_is_direct` asks about sets such a key. Dispatch modes are
    counted apart, because the guard overlooks those of the compiler's own tracers.
    """
    guards = getattr(torch._C._dynamo.guards, "TensorGuards", None)
    if guards is None:
        return _is_direct, False
    # The dispatcher has compared the sizes and strides already.
    unchecked = [[None] * tensor.dim() for tensor in tensors]
    guard = guards(*tensors, dynamic_dims_sizes=unchecked, dynamic_dims_strides=unchecked)
    return guard.check, any(tensor.requires_grad for tensor in tensors)


def describe_pytorch(use_exchange_api: bool = True) -> _native.Framework:
    return _native.Framework(
        (torch.Tensor, torch.nn.Parameter),
        _is_direct,
        _make_guard,
        torch.is_grad_enabled,
        torch._C._len_torch_dispatch_stack,
        (vars(forward_ad), "_current_level", -1),
        to_dlpack,
        lambda index: torch.cuda.current_stream(index).cuda_stream,
        lambda like, size: like.new_empty(size, dtype=torch.uint8),
        use_exchange_api,
    )
