"""Compiles linalg on tensors to fused kernels, and runs them on DLPack tensors.

PyTorch users want `mlir_fuse.torch`, or `torch.compile(model, backend="mlir_fuse")`.
"""

from mlir_fuse._function import Function, compile

__all__ = ["Function", "compile"]
