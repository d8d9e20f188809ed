"""One computation, reached directly, through autograd, or through PyTorch's dispatcher."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from mlir_fuse._arrays import check_torch_storage
from mlir_fuse.torch._call import Call, check_tensor
from mlir_fuse.torch._launch import make_dispatcher, prepare
from mlir_fuse.torch._private import are_transforms_active, find_bare_apply, is_in_forward_mode

library = torch.library.Library("mlir_fuse", "FRAGMENT")


class _ReverseModeOnly:
    """Takes the kernel of `register_autograd`, which would drop tangents and leave them zero."""

    def impl(self, name: str, kernel: Callable[..., Any], *key: Any, **options: Any) -> None:
        def checked(keyset: Any, *arguments: Any) -> Any:
            if is_in_forward_mode() and any(map(_has_tangent, arguments)):
                raise NotImplementedError(f"{name} has no jvp: forward mode is unsupported")
            return kernel(keyset, *arguments)

        library.impl(name, checked, *key, **options)


_reverse_mode_only: Any = _ReverseModeOnly()


def _has_tangent(value: object) -> bool:
    return isinstance(value, torch.Tensor) and forward_ad.unpack_dual(value).tangent is not None


def _make_function(name: str, **methods: Callable[..., Any]) -> Any:
    static = {key: staticmethod(method) for key, method in methods.items()}
    return type(name, (torch.autograd.Function,), static)


class Operator:
    """Defines `torch.ops.mlir_fuse.<name>`, which tracing and tensor subclasses need.

    Going through it costs more than a small kernel takes, so eager calls first use `try_run`, which
    gives None unless the tensors are plain. Those that need a gradient use it in `make_direct`.
    """

    def __init__(self, name: str, parameters: str, describe: Callable[..., Call]) -> None:
        dispatcher = make_dispatcher(lambda call, sizes: prepare(describe(*call), call, sizes))
        self.try_run, self._describe = dispatcher.try_run, describe
        tags = [torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout]
        library.define(f"{name}({parameters}) -> Tensor[]", tags=tags)
        self.op = getattr(torch.ops.mlir_fuse, name).default
        library.impl(name, lambda *call: list(dispatcher.run(*call)), "CompositeExplicitAutograd")
        torch.library.register_fake(
            self.op, lambda *call: describe(*call).allocate(call), lib=library
        )
        torch.library.register_vmap(self.op, partial(self._run_batch, self.op), lib=library)

    def run(self, *arguments: Any) -> Sequence[Tensor]:
        return self.try_run(*arguments) or self.apply(*arguments)

    def apply(self, *arguments: Any) -> Sequence[Tensor]:
        """Takes any tensors that the op does, with autograd and under `torch.func`."""
        if not is_dynamo_compiling() and are_transforms_active():
            return self._transformable.apply(*arguments)
        return self.op(*arguments)

    def make_direct(
        self, forward: Callable[..., Any], backward: Callable[..., Any]
    ) -> Callable[..., Any]:
        """The cheapest call of these two through autograd. It does not serve `torch.func`."""
        methods = {"forward": forward, "backward": backward, "jvp": self._refuse_tangents}
        return find_bare_apply(_make_function(self.op.name(), **methods))

    def _refuse_tangents(self, ctx: Any, *tangents: Any) -> None:
        raise NotImplementedError(f"{self.op.name()} has no jvp: forward mode is unsupported")

    def _run_batch(self, run: Any, info: Any, dims: Sequence[int | None], *arguments: Any) -> Any:
        """The rule for `vmap`. A batch is more rows, unless a sample has its own weight or sum."""
        size, batched = info.batch_size, list(arguments)
        samples = list(arguments)
        for position, (value, dim) in enumerate(zip(arguments, dims, strict=True)):
            if isinstance(value, Tensor):
                moved = value.expand(size, *value.shape) if dim is None else value.movedim(dim, 0)
                batched[position] = moved
                samples[position] = torch.empty(moved.shape[1:], dtype=value.dtype, device="meta")
        call = self._describe(*samples)
        shared = [argument.position for argument in call.arguments if argument.is_shared]
        if all(dims[p] is None for p in shared) and not any(r.is_shared for r in call.results):
            results = run(*(arguments[p] if p in shared else x for p, x in enumerate(batched)))
        else:
            each = [
                run(*(x[index] if isinstance(x, Tensor) else x for x in batched))
                for index in range(size)
            ]
            results = [torch.stack(parts) for parts in zip(*each, strict=True)]
        return tuple(results), (0,) * len(results)

    def set_gradient(
        self,
        save: Callable[[Any, Sequence[Any], Sequence[Tensor]], int],
        backward: Callable[..., tuple[Any, ...]],
    ) -> None:
        """`save` tells how many of the results have gradients, which `backward` is then given."""

        def setup_context(ctx: Any, inputs: Sequence[Any], output: Sequence[Tensor]) -> None:
            ctx.mark_non_differentiable(*output[save(ctx, inputs, output) :])
            ctx.set_materialize_grads(False)

        torch.library.register_autograd(
            self.op,
            lambda ctx, gradients: backward(ctx, *gradients),
            setup_context=setup_context,
            lib=_reverse_mode_only,
        )
        self._transformable = _make_function(
            self.op.name(),
            forward=lambda *arguments: tuple(self.op(*arguments)),
            setup_context=setup_context,
            vmap=partial(self._run_batch, self.apply),
            backward=backward,
            jvp=self._refuse_tangents,
        )

    def forbid_gradient(self) -> None:
        def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
            raise RuntimeError(f"{self.op.name()} has no gradient: double backward is unsupported")

        self.set_gradient(lambda ctx, arguments, results: len(results), backward)


def needs_gradient(first: object, second: object, third: object = None) -> bool:
    return is_grad_enabled() and (
        getattr(first, "requires_grad", False)
        or getattr(second, "requires_grad", False)
        or getattr(third, "requires_grad", False)
    )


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
        # The copy would not notice.
        if not is_dynamo_compiling() and type(out) is Tensor and not are_transforms_active():
            check_torch_storage(out)
        if result.requires_grad or (out.requires_grad and torch.is_grad_enabled()):
            raise ValueError(f"{name}= does not support autograd, but a tensor requires a gradient")
    return [result if out is None else out.copy_(result) for result, (_, out) in pairs]
