"""All that the package uses of PyTorch beyond its public API, and how releases differ in that.

Inductor takes seconds to import, so only the functions that need it import it.
"""

import contextvars
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad, profiler
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils.dlpack import to_dlpack

from mlir_fuse import _native
from mlir_fuse._arrays import check_torch_storage

# Going round the dispatcher.


def _is_lazy(tensor: Tensor) -> bool:
    """Whether its memory holds other values than its own, or none."""
    return (
        tensor.is_neg()
        or tensor._is_zerotensor()
        or torch._is_functional_tensor(tensor)
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    )


def _is_direct(*tensors: Tensor) -> bool:
    """Whether the call needs nothing but the tensors' memory read."""
    if torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
        return False
    return not (
        torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
        or torch._C._is_tracing()
        or any(map(_is_lazy, tensors))
    )


def _make_guard(*tensors: Tensor) -> tuple[Callable[..., bool], bool]:
    """Dynamo's guard compares `requires_grad` and the dispatch keys of tensors and thread.

    Each mode and lazy view that `_is_direct` asks about sets such a key. Dispatch modes are
    counted apart, because the guard overlooks those of the compiler's own tracers.
    """
    guards = getattr(torch._C._dynamo.guards, "TensorGuards", None)
    if guards is None:
        return _is_direct, False
    # The dispatcher has looked at the sizes and strides already.
    unchecked = [[None] * tensor.dim() for tensor in tensors]
    guard = guards(*tensors, dynamic_dims_sizes=unchecked, dynamic_dims_strides=unchecked)
    return guard.check, any(tensor.requires_grad for tensor in tensors)


def _to_capsule(tensor: Tensor) -> Any:
    try:
        return to_dlpack(tensor)
    except RuntimeError:
        # Older releases refuse a view of freed storage here, in terms of their own.
        check_torch_storage(tensor)
        raise


def describe_pytorch(use_exchange_api: bool = True) -> _native.Framework:
    """PyTorch as the native dispatcher sees it: when a call may go round it, and how to ask."""
    return _native.Framework(
        (Tensor, nn.Parameter),
        _is_direct,
        _make_guard,
        torch.is_grad_enabled,
        torch._C._len_torch_dispatch_stack,
        (vars(forward_ad), "_current_level", -1),
        _to_capsule,
        lambda index: torch.cuda.current_stream(index).cuda_stream,
        lambda like, size: like.new_empty(size, dtype=torch.uint8),
        check_torch_storage,
        use_exchange_api,
    )


def find_allocator(device: torch.device) -> Callable[[Any, Any, torch.dtype], Tensor]:
    """The cheapest `empty_strided`, since allocating is a quarter of an eager call."""

    def anywhere(shape: Any, strides: Any, dtype: torch.dtype) -> Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    # Inductor's own allocator goes round the dispatcher, but serves only the current device.
    on_current = getattr(torch._C._dynamo.guards, f"_empty_strided_{device.type}", anywhere)
    if device.type == "cpu" or torch.cuda.device_count() == 1:
        return on_current
    index, current = device.index, torch._C._cuda_getDevice
    return lambda *request: (on_current if current() == index else anywhere)(*request)


without_dispatch_modes = _disable_current_modes
are_transforms_active = torch._C._are_functorch_transforms_active


def is_in_forward_mode() -> bool:
    return forward_ad._current_level >= 0


def is_profiling() -> bool:
    return profiler._is_profiler_enabled


def find_bare_apply(function: Any) -> Callable[..., Any]:
    """`function.apply`, less the Python that prepares for `torch.func`."""
    return super(torch.autograd.Function, function).apply


#: `save_tensors(ctx, tensors)` is `ctx.save_for_backward(*tensors)`, less a call of Python.
save_tensors = vars(torch._C._FunctionBase)["to_save"].__set__


# Modules and jagged tensors.


def has_hooks(module: nn.Module) -> bool:
    return bool(
        module._forward_hooks
        or module._forward_pre_hooks
        or module._backward_hooks
        or module._backward_pre_hooks
    )


def is_plain_linear(module: nn.Module) -> bool:
    """Whether a call of it does nothing but `F.linear`."""
    hooks = torch.nn.modules.module
    return not (
        type(module) is not nn.Linear
        or "forward" in vars(module)
        or has_hooks(module)
        or hooks._global_forward_hooks
        or hooks._global_forward_pre_hooks
        or hooks._global_backward_hooks
        or hooks._global_backward_pre_hooks
    )


def children_of(module: nn.Module) -> dict[str, Any]:
    return module._modules


def make_twin(module: nn.Module, children: dict[str, Any], parameters: dict[str, Any]) -> Any:
    """A module of the same class and attributes, in which those that are given are replaced."""
    twin = object.__new__(type(module))
    vars(twin).update(vars(module))
    vars(twin)["_modules"] = module._modules | children
    vars(twin)["_parameters"] = module._parameters | parameters
    return twin


def jagged_dimension(jagged: Any) -> int:
    return jagged._ragged_idx


def make_jagged(values: Tensor, like: Any) -> Tensor:
    """Keeps the known lengths of `like`, which attention would wait for the GPU to find again."""
    return torch.nested.nested_tensor_from_jagged(
        values,
        like.offsets(),
        like.lengths(),
        like._ragged_idx,
        like._maybe_min_seqlen,
        like._maybe_max_seqlen,
    )


# Graphs.


def schema_of(target: object) -> Any:
    return target._schema if isinstance(target, torch._ops.OpOverload) else None


def expression_of(size: Any) -> Any:
    """A size as an int or as an expression of SymPy, which compare without adding a guard."""
    expression = size.node.expr if isinstance(size, torch.SymInt) else size
    return int(expression) if getattr(expression, "is_number", True) else expression.expand()


def hint_of(size: Any) -> int | None:
    """What a size was when the graph was traced, unless it depends on data."""
    return size.node.hint if isinstance(size, torch.SymInt) else size


def is_known(condition: Any) -> bool:
    """Whether it holds for all sizes that the graph may meet. Adds no guard."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true

    return statically_known_true(condition)


# Inductor.

POST_PASS = "post_grad_custom_post_pass"


def inductor_option(name: str) -> Any:
    from torch._inductor import config

    return getattr(config, name, None)


def set_post_pass(graph_pass: object) -> None:
    from torch._inductor import config

    setattr(config, POST_PASS, graph_pass)
    # Newer releases keep what is assigned for the current thread alone.
    entry = vars(config)["_config"][POST_PASS]
    if isinstance(entry.user_override, contextvars.ContextVar):
        entry.default = graph_pass


def _pass_types() -> tuple[Any, Any]:
    """The base of passes that Inductor's caches know, and of those that take `is_inference`."""
    from torch._inductor import custom_graph_pass

    aware = getattr(custom_graph_pass, "CustomInferenceAwareGraphPass", None)
    return custom_graph_pass.CustomGraphPass, aware


def register_pass(kind: type) -> None:
    plain, aware = _pass_types()
    (aware or plain).register(kind)


def run_pass(graph_pass: Any, graph: torch.fx.Graph, is_inference: bool) -> None:
    if isinstance(graph_pass, _pass_types()[1] or ()):
        graph_pass(graph, is_inference=is_inference)
    else:
        graph_pass(graph)


def is_compiling_for_inference() -> bool:
    """For a pass that is not told: whether the graph is neither a forward nor a backward one."""
    context = torch._guards.TracingContext.try_get()
    names = context.aot_graph_name if context else None
    return any(name.endswith("_inference") for name in names or ())


def identify_pass(graph_pass: Any) -> Any:
    return graph_pass.uuid() if isinstance(graph_pass, _pass_types()[0]) else None


def mode_options(mode: str) -> dict[str, Any]:
    from torch._inductor import list_mode_options

    return dict(list_mode_options(mode))


def compile_with_inductor(
    module: torch.fx.GraphModule, inputs: Sequence[Any], options: dict[str, Any], name: str | None
) -> Any:
    from torch._inductor.compile_fx import compile_fx

    takes_name = "compile_region_name" in inspect.signature(compile_fx).parameters
    naming: dict[str, Any] = {"compile_region_name": name} if takes_name else {}
    return compile_fx(module, inputs, config_patches=options, **naming)


def is_generating_python() -> bool:
    """Whether the code that Inductor is making can call ours."""
    from torch._inductor.virtualized import V

    is_other = inductor_option("cpp_wrapper") or inductor_option("fx_wrapper")
    return not is_other and V.aot_compilation is not True


@functools.cache
def call_directly(op: Any, load: Callable[[str], object]) -> None:
    """Makes Inductor's code run `op(text, *rest)` as `load(text)(*rest)`, and load only once."""
    from torch._inductor import ir, lowering

    class Kernel(ir.FallbackKernel):
        def codegen_args(self) -> list[str]:
            return super().codegen_args()[1:]

        def codegen(self, wrapper: Any) -> None:
            text = super().codegen_args()[0]
            name = f"mlir_fuse_{hashlib.sha256(text.encode()).hexdigest()[:16]}"
            if f"{name} = " not in wrapper.header.getvalue():
                wrapper.header.writeline(f"import {load.__module__}")
                wrapper.header.writeline(f"{name} = {load.__module__}.{load.__name__}({text})")
            self.python_kernel_name = name
            super().codegen(wrapper)

    def lower(*arguments: Any) -> list[Any]:
        results: Iterable[Any] = Kernel.create(op, *arguments)  # type: ignore[assignment]
        return [ir.TensorBox.create(result) for result in results]

    lowering.lowerings[op] = lower
    lowering.add_needs_realized_inputs(op)
