"""Compiled functions on any DLPack tensors."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from mlir_fuse import _arrays, _native, _weights

_BYTE = (1, 8)


def format_options(**options: str | bool | None) -> str:
    """Spells keyword arguments as the options of `fusePlanCompile`."""
    words = []
    for name, value in options.items():
        if value is None:
            continue
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if any(character.isspace() for character in text):
            raise ValueError(f"{name}={value!r} holds white space")
        words.append(f"{name.replace('_', '-')}={text}")
    return " ".join(words)


def encode_ir(ir: str | bytes) -> bytes:
    if not isinstance(ir, str | bytes):
        raise TypeError(f"ir must be the module's text or bytecode, not {type(ir).__name__}")
    return ir.encode() if isinstance(ir, str) else ir


class Function:
    """What `compile` returns. It must outlive any CUDA graph that has captured a call of it."""

    def __init__(
        self,
        plan: _native.Plan,
        weights: _weights.Paths | None = None,
        without_matmuls: "Callable[[], Function] | None" = None,
    ) -> None:
        self._plan, self._without_matmuls = plan, without_matmuls
        self._name, self._argument_types, self._result_types = plan.signature()
        self._weights = {} if weights is None else _weights.load(plan, weights)

    def __repr__(self) -> str:
        return f"<mlir_fuse.Function @{self._name}>"

    def __call__(
        self,
        *arguments: Any,
        out: Any = None,
        workspace: Any = None,
        device: str | None = None,
    ) -> Any:
        """Runs the function on the current stream of the device that owns the tensors.

        Args:
            arguments: DLPack tensors, and Python numbers for scalars. Those that `weights` gave
                are left out.
            out: a tensor for each result. By default they are allocated, by PyTorch or CuPy
                for their tensors and by NumPy for other tensors in host memory.
            workspace: a dense tensor of `workspace_size` bytes, otherwise allocated likewise.
            device: `cpu`, `cuda:N`, `hip:N` or `sim:CHIP`.

        Returns:
            The result, or a tuple where there is not exactly one.
        """
        outputs = None if out is None else tuple(out) if isinstance(out, tuple | list) else (out,)
        library, inputs = self._borrow(arguments, outputs or ())
        if outputs is None:
            shapes = self._plan.result_shapes(inputs)
            outputs = tuple(
                library.empty(_arrays.stored_shape(shape, element), element)
                for shape, (element, _, _) in zip(shapes, self._result_types, strict=True)
            )
        if workspace is not None:
            self._require_tensor("the workspace", workspace)
        elif size := self._plan.workspace_size(inputs, device):
            workspace = library.empty((size,), _BYTE)
        results = self._borrow_each(library, "result", outputs)
        scratch = (
            None if workspace is None else self._borrow_each(library, "workspace", [workspace])[0]
        )
        try:
            self._plan.run(inputs, results, device, library.stream, scratch)
        except ValueError as error:
            # A result may overwrite a matmul's factor only if the epilogue is a kernel apart.
            if not (self._without_matmuls and " overlaps argument " in str(error)):
                raise
            return self._without_matmuls()(*arguments, out=out, device=device)
        if out is not None:
            for tensor in outputs:
                _arrays.mark_written(tensor)
        return outputs[0] if len(outputs) == 1 else outputs

    def workspace_size(self, *arguments: Any, device: str | None = None) -> int:
        """The bytes of scratch memory that a call with these arguments needs."""
        return self._plan.workspace_size(self._borrow(arguments, ())[1], device)

    def _borrow(
        self, arguments: Sequence[Any], outputs: Sequence[Any]
    ) -> tuple[_arrays.Library, tuple[_native.Tensor, ...]]:
        if len(arguments) != (count := len(self._argument_types) - len(self._weights)):
            besides = " besides its weights" if self._weights else ""
            raise TypeError(
                f"@{self._name} takes {count} arguments{besides}, but {len(arguments)} were given"
            )
        values, tensors = list(arguments), []
        for index, (element, _, is_scalar) in enumerate(self._argument_types):
            if index in self._weights:
                values.insert(index, None)
                continue
            if is_scalar and _arrays.is_number(values[index]):
                values[index] = _arrays.make_scalar(values[index], element)
            self._require_tensor(f"argument {index}", values[index])
            if not is_scalar:
                tensors.append(values[index])
        for index, tensor in enumerate(outputs):
            self._require_tensor(f"result {index}", tensor)
        library = _arrays.find_library(next(iter([*tensors, *outputs]), None))
        for index, weight in self._weights.items():
            values[index] = weight.borrow(library)
        return library, self._borrow_each(library, "argument", values)

    def _borrow_each(
        self, library: _arrays.Library, role: str, tensors: Sequence[Any]
    ) -> tuple[_native.Tensor, ...]:
        views: list[_native.Tensor] = []
        try:
            for tensor in tensors:
                is_view = isinstance(tensor, _native.Tensor)
                views.append(tensor if is_view else library.borrow(tensor))
        except (BufferError, RuntimeError) as error:
            raise ValueError(
                f"{role} {len(views)} of @{self._name} cannot be passed by DLPack: {error}"
            ) from error
        return tuple(views)

    def _require_tensor(self, name: str, value: object) -> None:
        if not hasattr(value, "__dlpack__"):
            raise TypeError(
                f"{name} of @{self._name} must be a DLPack tensor, not {type(value).__name__}"
            )


def compile(
    ir: str | bytes,
    *,
    function: str | None = None,
    batch_invariant: bool = False,
    dependent_launch: bool = True,
    schedule: str | None = None,
    cache: bool = True,
    matmuls: bool = True,
    weights: _weights.Paths | None = None,
) -> Function:
    """Compiles one function of a module of linalg on tensors, given as text or bytecode.

    Code for a chip is made when the function first runs there.

    Args:
        function: its name. By default `main`, or the only public function.
        batch_invariant: makes a row's bits independent of the number of rows.
        dependent_launch: lets a launch overlap the previous kernel, where the chip can.
        schedule: a schedule to try before those of the rule.
        cache: keeps compiled code on disk.
        matmuls: gives matmuls kernels of their own, with the work on their results inside.
        weights: one or more safetensors files, which hold the arguments marked `fuse.weight`.
    """
    options = functools.partial(
        format_options,
        function=function,
        batch_invariant=batch_invariant,
        dependent_launch=dependent_launch,
        schedule=schedule,
        cache=cache,
    )
    source = encode_ir(ir)

    @functools.cache
    def without_matmuls() -> Function:
        return Function(_native.Plan(source, options(matmuls=False)), weights)

    plan = _native.Plan(source, options(matmuls=matmuls))
    return Function(plan, weights, without_matmuls if matmuls else None)
