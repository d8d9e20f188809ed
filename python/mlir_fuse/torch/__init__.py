"""Fused norms and gated activations for PyTorch, with autograd."""

from mlir_fuse.torch._gate import gelu_and_mul, gelu_mul, silu_and_mul, silu_mul
from mlir_fuse.torch._launch import options
from mlir_fuse.torch._modules import GatedMLP, RMSNorm
from mlir_fuse.torch._norm import add_rms_norm, rms_norm

__all__ = [
    "GatedMLP",
    "RMSNorm",
    "add_rms_norm",
    "gelu_and_mul",
    "gelu_mul",
    "options",
    "rms_norm",
    "silu_and_mul",
    "silu_mul",
]
