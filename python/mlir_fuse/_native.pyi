from collections.abc import Callable
from typing import Any, TypeAlias

# DLPack's type code and bits, the sizes (-1 if dynamic), and whether it is a scalar.
_Type: TypeAlias = tuple[tuple[int, int], tuple[int, ...], bool]
# A position in the call, or a function and its arguments that make a new tensor. Then the sizes
# and strides by which the plan sees that tensor.
_Source: TypeAlias = int | tuple[Callable[..., Any], tuple[Any, ...]]
_Operand: TypeAlias = tuple[_Source, tuple[int, ...], tuple[int, ...]]

class Tensor:
    def __new__(cls, capsule: object, type_code: int = -1, /) -> Tensor: ...

class Plan:
    def __new__(cls, ir: bytes, options: str, /) -> Plan: ...
    def signature(self) -> tuple[str, tuple[_Type, ...], tuple[_Type, ...]]: ...
    def result_shapes(self, arguments: tuple[Tensor, ...], /) -> tuple[tuple[int, ...], ...]: ...
    def workspace_size(self, arguments: tuple[Tensor, ...], device: str | None, /) -> int: ...
    def run(
        self,
        arguments: tuple[Tensor, ...],
        results: tuple[Tensor, ...],
        device: str | None,
        stream: int,
        workspace: Tensor | None,
        /,
    ) -> None: ...

class Framework:
    """A tensor library, as a dispatcher sees it.

    A call is direct if its tensors have `plain_types`, `is_direct(*tensors)` holds,
    `count_modes()` is 0, and the dictionary of `variable` has that very object under that name.

    `make_guard(*tensors)` is given a direct call. It returns a quicker test that implies
    `is_direct`, and whether that holds only while no gradients are recorded.

    `to_capsule` and `current_stream` serve where DLPack's exchange API is absent or unused.
    """

    def __new__(
        cls,
        plain_types: tuple[type, ...],
        is_direct: Callable[..., bool],
        make_guard: Callable[..., tuple[Callable[..., bool], bool]],
        is_recording_gradients: Callable[[], bool],
        count_modes: Callable[[], int],
        variable: tuple[dict[str, Any], str, object],
        to_capsule: Callable[[Any], object],
        current_stream: Callable[[int], int],
        new_bytes: Callable[[Any, int], object],
        use_exchange_api: bool,
        /,
    ) -> Framework: ...

class Dispatcher:
    """Calls `prepare` once for each geometry of a call, and launches what it returns."""

    def __new__(
        cls,
        framework: Framework,
        prepare: Callable[..., tuple[Plan, tuple[_Operand, ...], tuple[_Operand, ...]]],
        /,
    ) -> Dispatcher: ...
    def run(self, *arguments: object) -> tuple[Any, ...]: ...
    def try_run(self, *arguments: object) -> tuple[Any, ...] | None:
        """Does nothing and returns None where the framework must see the call."""
    def clear(self) -> None: ...
