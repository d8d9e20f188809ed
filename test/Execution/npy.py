"""Enough of NumPy's file format that the tests need nothing installed."""

import ast
import math
import struct

CODES = {"f2": "e", "f4": "f", "f8": "d", "b1": "?", "i1": "b", "u1": "B", "i4": "i", "i8": "q"}


def encode(shape, values, descr="<f8", version=1, fortran_order=False):
    """The elements are stored as given, whatever the header says."""
    header = repr({"descr": descr, "fortran_order": fortran_order, "shape": tuple(shape)}) + "\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    data = struct.pack(f"{descr[0].replace('|', '<')}{len(values)}{CODES[descr[1:]]}", *values)
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


def decode(contents):
    """Gives the type, the shape and the flat elements of what fuse-run wrote."""
    assert contents.startswith(b"\x93NUMPY\x01\x00")
    start = 10 + struct.unpack_from("<H", contents, 8)[0]
    assert start % 64 == 0
    header = ast.literal_eval(contents[10:start].decode())
    assert not header["fortran_order"]
    descr, shape = header["descr"], header["shape"]
    layout = f"{descr[0]}{math.prod(shape)}{CODES[descr[1:]]}"
    return descr, shape, list(struct.unpack(layout, contents[start:]))
