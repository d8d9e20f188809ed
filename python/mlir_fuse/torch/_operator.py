"""One computation, reached directly, through autograd, or through PyTorch's dispatcher."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from mlir_fuse.torch._call import Call, check_tensor
from mlir_fuse.torch._launch import make_dispatcher

library = torch.library.Library("mlir_fuse", "FRAGMENT")


class _ReverseModeOnly:
    """Takes the kernel of `register_autograd`, which would drop tangents and leave them zero."""

    def impl(self, name: str, kernel: Callable[..., Any], *key: Any, **options: Any) -> None:
        def checked(keyset: Any, *arguments: Any) -> Any:
            if forward_ad._current_level >= 0 and any(map(_has_tangent, arguments)):
                raise NotImplementedError(f"{name} has no jvp: forward mode is unsupported")
            return kernel(keyset, *arguments)

        library.impl(name, checked, *key, **options)


_reverse_mode_only: Any = _ReverseModeOnly()


def _has_tangent(value: object) -> bool:
    return isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None


def _flatten(call: tuple[Any, ...]) -> tuple[Any, ...]:
    """The last parameter of an op may be a list of tensors."""
    return (*call[:-1], *call[-1]) if isinstance(call[-1], list) else call


class Operator:
    """Defines `torch.ops.mlir_fuse.<name>`, which tracing and tensor subclasses need.

    Going through it costs more than a small kernel takes, so plain eager calls use `try_run`.
    """

    def __init__(self, name: str, parameters: str, describe: Callable[..., Call]) -> None:
        dispatcher = make_dispatcher(describe)
        self.try_run = dispatcher.try_run
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout]
        library.define(f"{name}({parameters}) -> Tensor[]", tags=tags)
        self.op = getattr(torch.ops.mlir_fuse, name).default

        def run(*call: Any) -> list[torch.Tensor]:
            return list(dispatcher.run(*_flatten(call)))

        def run_fake(*call: Any) -> list[torch.Tensor]:
            return describe(*_flatten(call)).allocate(_flatten(call))

        library.impl(name, run, "CompositeExplicitAutograd")
        torch.library.register_fake(self.op, run_fake, lib=library)

    def run(self, *arguments: Any) -> Sequence[torch.Tensor]:
        return self.try_run(*arguments) or self.op(*arguments)

    def set_gradient(
        self,
        save: Callable[[Any, Sequence[Any], Sequence[torch.Tensor]], None],
        backward: Callable[[Any, Sequence[Any]], tuple[Any, ...]],
    ) -> None:
        """Gives the op and eager calls one formula, in the form of `register_autograd`."""

        def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[torch.Tensor]) -> None:
            save(ctx, inputs, output)

        def forward(ctx: Any, *arguments: Any) -> tuple[torch.Tensor, ...]:
            results = tuple(self.run(*arguments))
            save(ctx, arguments, results)
            return results

        torch.library.register_autograd(
            self.op, backward, setup_context=setup_context, lib=_reverse_mode_only
        )
        methods = {
            "forward": staticmethod(forward),
            "backward": staticmethod(lambda ctx, *gradients: backward(ctx, gradients)),
        }
        self._function: Any = type(self.op.name(), (torch.autograd.Function,), methods)

    def forbid_gradient(self) -> None:
        def backward(ctx: Any, gradients: Sequence[Any]) -> tuple[Any, ...]:
            raise RuntimeError(f"{self.op.name()} has no gradient: double backward is unsupported")

        torch.library.register_autograd(self.op, backward, lib=_reverse_mode_only)

    def apply(self, *arguments: Any) -> Sequence[torch.Tensor]:
        """Runs with autograd."""
        if is_dynamo_compiling():
            return self.op(*arguments)
        return self._function.apply(*arguments)


def write_out(
    results: Sequence[torch.Tensor], outs: dict[str, torch.Tensor | None]
) -> list[torch.Tensor]:
    """Honours `out=` off the direct path. A compiler fuses these copies away where it can."""
    given = [out for out in outs.values() if out is not None]
    if len(given) == 2 and given[0] is given[1]:
        raise ValueError(f"{' and '.join(outs)} overlap, but must be apart")
    pairs = list(zip(results[: len(outs)], outs.items(), strict=True))
    for result, (name, out) in pairs:
        if out is None:
            continue
        check_tensor(name, out, result, dtype=result.dtype)
        if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
            raise ValueError(f"{name}= does not support autograd, but a tensor requires a gradient")
    return [result if out is None else out.copy_(result) for result, (_, out) in pairs]
