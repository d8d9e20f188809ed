"""The arguments that safetensors files give.

The format's own library does not say which tensor of a file is cut short, so the header is read
here: its length as 8 bytes, then JSON such as

    {"w": {"dtype": "BF16", "shape": [2, 3], "data_offsets": [0, 12]}}
"""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from mlir_fuse import _arrays, _native

Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Sequence[Path]

_ELEMENTS: dict[str, _arrays.ElementType] = {
    **{f"I{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"F{bits}": (2, bits) for bits in (16, 32, 64)},
    "BF16": (4, 16),
    "BOOL": (6, 8),
    "F8_E4M3": (10, 8),
    "F8_E4M3FNUZ": (11, 8),
    "F8_E5M2": (12, 8),
    "F8_E5M2FNUZ": (13, 8),
    "F8_E8M0": (14, 8),
    "F4": _arrays.FP4,
}
_INTEGER_CODES = {0, 1}
#: Those that hold infinity, so that any float has a nearest one.
_FLOAT_CODES = {2, 4}
#: That of a GPU's widest load. A file's tensors may start at any byte.
_ALIGNMENT = 16


class Weight:
    """An array in host memory, which is copied once to each GPU that uses it."""

    def __init__(self, array: Any, element: _arrays.ElementType) -> None:
        self._array, self._element = array, element
        self._views: dict[object, _native.Tensor] = {}

    def borrow(self, library: _arrays.Library) -> _native.Tensor:
        """The view is kept, since making hundreds would take longer than a decoding step."""
        place = type(library), library.memory
        if place not in self._views:
            view = library.borrow(library.upload(self._array, self._element))
            return self._views.setdefault(place, view)
        return self._views[place]


@dataclass
class _Stored:
    path: str
    #: Where the file's data starts, and its bytes.
    start: int
    size: int
    entry: Any


def _read_header(path: str) -> dict[str, _Stored]:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        length = int.from_bytes(file.read(8), "little")
        if file.peek(1)[:1] != b"{":
            raise ValueError(f"{path!r} is not a safetensors file")
        if 8 + length > size:
            raise ValueError(f"{path!r} is cut short inside its header")
        try:
            header = json.loads(file.read(length))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the header of {path!r} is damaged: {error}") from None
    header.pop("__metadata__", None)
    start = 8 + length
    return {name: _Stored(path, start, size - start, entry) for name, entry in header.items()}


def _format_shape(shape: Sequence[int]) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape) or "scalar"


def _allocate(shape: Sequence[int], dtype: Any) -> Any:
    import numpy

    size = math.prod(shape) * numpy.dtype(dtype).itemsize
    room = numpy.empty(size + _ALIGNMENT, numpy.uint8)
    start = -room.ctypes.data % _ALIGNMENT
    return room[start : start + size].view(dtype).reshape(shape)


def _read(stored: _Stored, element: _arrays.ElementType, wanted: Sequence[int]) -> Any:
    import numpy

    match stored.entry:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [begin, end]} if all(
            type(number) is int and number >= 0 for number in (*shape, begin, end)
        ):
            pass
        case _:
            raise ValueError("its entry in the header is damaged")
    if len(shape) != len(wanted) or any(
        size not in (-1, own) for size, own in zip(wanted, shape, strict=True)
    ):
        raise ValueError(
            f"its shape is {_format_shape(shape)}, but the argument's is {_format_shape(wanted)}"
        )
    if dtype not in _ELEMENTS:
        raise ValueError(f"its elements have type {dtype!r}, which cannot be read; save it as F32")
    own = _ELEMENTS[dtype]
    if (needed := math.prod(shape) * own[1] // 8) != end - begin:
        raise ValueError(f"its shape and type need {needed} bytes, but it has {end - begin}")
    if end > stored.size:
        raise ValueError(
            f"the file is cut short: it ends at byte {end} of the data, but there are {stored.size}"
        )

    if (own == _arrays.FP4) != (element == _arrays.FP4):
        raise ValueError(f"it holds {dtype}, but fp4 is converted neither from nor to other types")
    shape = list(_arrays.stored_shape(shape, element))
    source, target = (numpy.dtype(_arrays.numpy_type(each)) for each in (own, element))
    keeps_bits = own[1] == element[1] and {own[0], element[0]} <= _INTEGER_CODES
    # ml_dtypes would round an f64 twice.
    rounds_once = {own[0], element[0]} <= _FLOAT_CODES and (dtype, element) != ("F64", (4, 16))
    if not (keeps_bits or rounds_once or numpy.can_cast(source, target)):
        raise ValueError(f"it holds {source}, but the argument holds {target}")
    array = _allocate(shape, target)
    data = numpy.fromfile(stored.path, numpy.uint8, needed, offset=stored.start + begin)
    array[...] = data.view(source).reshape(shape)
    return array


def load(plan: _native.Plan, paths: Paths) -> dict[int, Weight]:
    """Reads the arguments that are marked as weights, and gives them by their numbers."""
    function, types, _ = plan.signature()
    names = {index: name for index, name in enumerate(plan.weight_names()) if name is not None}
    if not names:
        raise ValueError(f"there is weights=, but no argument of @{function} is marked as a weight")
    tensors: dict[str, _Stored] = {}
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.fspath(given)
        for name, stored in _read_header(path).items():
            if tensors.setdefault(name, stored) is not stored:
                raise ValueError(f"both {tensors[name].path!r} and {path!r} hold {name!r}")

    weights = {}
    # Tied weights are several arguments of one name.
    known: dict[object, Weight] = {}
    for index, name in names.items():
        element, shape, is_scalar = types[index]
        about = f"cannot read weight {name!r}, argument {index} of @{function}"
        if name not in tensors:
            raise ValueError(f"{about}: no file has a tensor of that name")
        if is_scalar:
            raise ValueError(f"{about}: a weight must be a tensor, not a scalar")
        if (key := (name, element, shape)) not in known:
            try:
                known[key] = Weight(_read(tensors[name], element, shape), element)
            except ValueError as error:
                raise ValueError(f"{about}, from {tensors[name].path!r}: {error}") from None
        weights[index] = known[key]
    return weights
