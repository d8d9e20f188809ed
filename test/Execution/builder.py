"""Writes linalg as a frontend does: one op for each step of a formula.

A value's `axes` name its dimensions: "r" for rows, "c" for columns, and "p" for the
columns of two tensors packed into one.
"""

import re
from dataclasses import dataclass

LOWEST = {"f16": "0xFC00", "bf16": "0xFF80", "f32": "0xFF800000"}


def count_bits(element):
    return int(re.search(r"\d+", element)[0])


@dataclass(frozen=True)
class Value:
    program: "Program"
    name: str
    axes: str
    element: str

    @property
    def type(self):
        return self.program.tensor_type(self.axes, self.element)

    def apply(self, op, *others):
        return self.program.elementwise(op, [self, *others], self.element)

    def to(self, element):
        if element == self.element:
            return self
        if element.startswith("i"):
            op = "arith.fptosi"
        else:
            op = "arith.extf" if count_bits(element) > count_bits(self.element) else "arith.truncf"
        return self.program.elementwise(op, [self], element)

    def sum(self, axis="c"):
        return self.program.reduce("arith.addf", "0.0", self, axis)

    def mean(self):
        return self.sum() / self.program.width(self.element)

    def max(self, axis="c"):
        return self.program.reduce("arith.maximumf", LOWEST[self.element], self, axis)

    def __add__(self, other):
        return self.apply("arith.addf", other)

    def __sub__(self, other):
        return self.apply("arith.subf", other)

    def __mul__(self, other):
        return self.apply("arith.mulf", other)

    def __truediv__(self, other):
        return self.apply("arith.divf", other)

    def __rtruediv__(self, other):
        return self.program.elementwise("arith.divf", [other, self], self.element)

    def __neg__(self):
        return self.apply("arith.negf")


class Program:
    """A function on `rows` by `columns` elements. Axes in `dynamic` are `?` in its types."""

    def __init__(self, rows, columns, dynamic=""):
        self.sizes = {"r": rows, "c": columns, "p": 2 * columns}
        self.dynamic = dynamic.replace("c", "cp")
        self.arguments = []
        self.lines = []

    def tensor_type(self, axes, element):
        sizes = ["?" if axis in self.dynamic else str(self.sizes[axis]) for axis in axes]
        return f"tensor<{'x'.join([*sizes, element])}>"

    def emit(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def argument(self, axes, element):
        self.arguments.append(Value(self, f"%arg{len(self.arguments)}", axes, element))
        return self.arguments[-1]

    def shapes(self):
        return ["x".join(str(self.sizes[axis]) for axis in a.axes) for a in self.arguments]

    def index(self, value):
        return self.emit(f"arith.constant {value} : index")

    def size(self, axis):
        """A number, or an index that is read from the first argument."""
        if axis not in self.dynamic:
            return self.sizes[axis]
        first = self.arguments[0]
        if axis in first.axes:
            position = self.index(first.axes.index(axis))
            return self.emit(f"tensor.dim {first.name}, {position} : {first.type}")
        op, other = ("arith.divui", "p") if axis == "c" else ("arith.muli", "c")
        return self.emit(f"{op} {self.size(other)}, {self.index(2)} : index")

    def width(self, element):
        if "c" not in self.dynamic:
            return self.sizes["c"]
        integer = self.emit(f"arith.index_cast {self.size('c')} : index to i64")
        return self.emit(f"arith.sitofp {integer} : i64 to {element}")

    def empty(self, axes, element):
        sizes = ", ".join(self.size(axis) for axis in axes if axis in self.dynamic)
        name = self.emit(f"tensor.empty({sizes}) : {self.tensor_type(axes, element)}")
        return Value(self, name, axes, element)

    def generic(self, inputs, init, body, before=""):
        """In `body`, the elements are %x0, %x1, ..., and the last is the init's."""
        operands = [*inputs, init]
        loops = [axis for axis in "rcp" if any(axis in value.axes for value in operands)]
        maps = [f"affine_map<({', '.join(loops)}) -> ({', '.join(v.axes)})>" for v in operands]
        kinds = ['"parallel"' if axis in init.axes else '"reduction"' for axis in loops]
        elements = [f"%x{i}: {value.element}" for i, value in enumerate(operands)]
        name = self.emit(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} "
            f"ins({', '.join(v.name for v in inputs)} : {', '.join(v.type for v in inputs)}) "
            f"outs({init.name} : {init.type}) {{\n  ^bb0({', '.join(elements)}):\n"
            f"    {before} %y = {body}\n    linalg.yield %y : {init.element}\n  }} -> {init.type}"
        )
        return Value(self, name, init.axes, init.element)

    def elementwise(self, op, operands, element):
        """An operand is a value, a number, or the name of a scalar."""
        inputs, names = [], []
        for operand in operands:
            if isinstance(operand, Value):
                names.append(f"%x{len(inputs)}")
                inputs.append(operand)
            elif isinstance(operand, str):
                names.append(operand)
            else:
                names.append(self.emit(f"arith.constant {operand:.17e} : {element}"))
        axes = "".join(axis for axis in "rcp" if any(axis in value.axes for value in inputs))
        source = inputs[0].element
        types = element if source == element else f"{source} to {element}"
        return self.generic(inputs, self.empty(axes, element), f"{op} {', '.join(names)} : {types}")

    def fill(self, number, axes, element):
        start = self.emit(f"arith.constant {number} : {element}")
        empty = self.empty(axes, element)
        outs = f"outs({empty.name} : {empty.type}) -> {empty.type}"
        filled = self.emit(f"linalg.fill ins({start} : {element}) {outs}")
        return Value(self, filled, axes, element)

    def reduce(self, op, identity, value, axis):
        init = self.fill(identity, value.axes.replace(axis, ""), value.element)
        return self.generic([value], init, f"{op} %x0, %x1 : {value.element}")

    def dot(self, a, b):
        """One op that multiplies and sums, along the row."""
        init = self.fill("0.0", "r", a.element)
        product = f"arith.mulf %x0, %x1 : {a.element}"
        return self.generic([a, b], init, f"arith.addf %x2, %p : {a.element}", f"%p = {product}")

    def column(self, value, index):
        where = f"[0, {index}] [{self.size('r')}, 1] [1, 1]"
        result = self.tensor_type("r", value.element)
        name = self.emit(f"tensor.extract_slice {value.name}{where} : {value.type} to {result}")
        return Value(self, name, "r", value.element)

    def half(self, which, interleaved):
        offset = which if interleaved or not which else self.size("c")
        return f"[0, {offset}] [{self.size('r')}, {self.size('c')}] [1, {1 + interleaved}]"

    def unpack(self, packed, interleaved):
        result = self.tensor_type("rc", packed.element)
        for which in (0, 1):
            where = self.half(which, interleaved)
            name = self.emit(
                f"tensor.extract_slice {packed.name}{where} : {packed.type} to {result}"
            )
            yield Value(self, name, "rc", packed.element)

    def pack(self, halves, interleaved):
        packed = self.empty("rp", halves[0].element)
        for which, half in enumerate(halves):
            where = self.half(which, interleaved)
            name = self.emit(
                f"tensor.insert_slice {half.name} into {packed.name}{where} "
                f": {half.type} into {packed.type}"
            )
            packed = Value(self, name, "rp", packed.element)
        return packed

    def finish(self, *results):
        arguments = ", ".join(f"{value.name}: {value.type}" for value in self.arguments)
        types = ", ".join(value.type for value in results)
        lines = [*self.lines, f"return {', '.join(value.name for value in results)} : {types}"]
        body = "\n  ".join(lines)
        self.text = f"func.func @main({arguments}) -> ({types}) {{\n  {body}\n}}\n"
        self.results = results
        return self
