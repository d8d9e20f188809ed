"""Random programs from a seed.

The check compares a result's error with that of the source program taken literally.
That is fair only where rounding errors average out and are not magnified. So nothing
divides by what may be near zero, only exact values are compared, and terms may cancel
only where there are many results. A few results get the coarsest type that they have
been through, since the check's floor is in the result's type.
"""

import math
import random

import control
import idioms
import neighbours
import ops
import partial
import structures
import views
from graph import ONE, Dim, Program, Value, reachable

ELEMENTS = ["bf16"] * 5 + ["f16"] * 3 + ["f32"] * 4 + ["f64"]
PRECISION = {"f8E5M2": 3, "f8E4M3FN": 4, "bf16": 8, "f16": 11, "f32": 24, "f64": 53}
PRECISION |= {"f8E5M2FNUZ": 3, "f8E4M3FNUZ": 4, "f4E2M1FN": 2}
WIDTHS = [1, 2, 3, 7, 8, 12, 16, 24, 33, 41, 50, 64, 96, 128, 256, 341, 512, 1000, 1024]
WIDE = [2048, 4096, 4231, 8200, 16384, 33000]
HEIGHTS = [1, 1, 2, 2, 3, 4, 5, 8, 9, 16, 33, 70]
LAYOUTS = [
    "all:offset=1",
    "all:offset=3",
    "a0:offset=5",
    "r0:offset=2",
    "a0:padding=3",
    "a0:step=2",
]
COMMUTATIVE = {"arith.addf", "arith.mulf", "arith.maximumf", "arith.minimumf"}


class Generator:
    #: Among this many elements, the literal program's errors are typical ones.
    MANY = 24
    MOST_ELEMENTS = 70000

    def __init__(self, seed, favours_neighbours=False):
        self.rng = random.Random(seed)
        self.favours_neighbours = favours_neighbours
        self.values = []
        self.kept = []

    def argument(self, shape, element):
        return Value(shape, element).knowing(exact=True)

    def coarsest(self, value):
        """The least precise type in which `value` has been rounded."""
        rounded = [v.element for v in reachable([value]) if v.element in PRECISION and not v.exact]
        return min([value.element, *rounded], key=PRECISION.get)

    def is_overstated(self, value, element):
        """Whether `element` would show more digits of a few numbers than they have."""
        # A small slice may hold all that is rounded in a large tensor.
        pieces = [v for v in reachable([value]) if not v.exact and v.shape and ONE not in v.shape]
        size = min([value.size, *(v.size for v in pieces if v.rank == value.rank)])
        return size < self.MANY and PRECISION[self.coarsest(value)] < PRECISION[element]

    def as_result(self, value):
        if value.element in PRECISION and self.is_overstated(value, value.element):
            return ops.cast(value, self.coarsest(value))
        return value

    def keep(self, value):
        """Makes an intermediate a result too."""
        self.kept.append(value)

    def apply(self, op, x, *others, swap=False):
        """As `ops.elementwise`, but a broadcast may become an op of its own."""
        others = [
            ops.broadcast(self.rng, *other, x)
            if isinstance(other, tuple) and self.rng.random() < 0.4
            else other
            for other in others
        ]
        swap = self.rng.random() < 0.5 if op in COMMUTATIVE else swap
        return ops.elementwise(self.rng, op, x, *others, swap=swap)

    def sibling(self, x):
        """Another value of x's type."""
        same = [v for v in self.values if v.shape == x.shape and v is not x]
        if same and self.rng.random() < 0.6:
            return ops.cast(self.rng.choice(same), x.element)
        return self.argument(x.shape, x.element)

    def operand(self, x):
        """A value that can be broadcast to x, and the loop of each of its axes."""
        for other in self.rng.sample(self.values, len(self.values)):
            order = self.rng.sample(range(x.rank), x.rank)
            order = sorted(order, reverse=True) if self.rng.random() < 0.8 else order
            loops = []
            for dim in reversed(other.shape):
                free = [loop for loop in order if x.shape[loop] == dim and loop not in loops]
                if not free and dim != ONE:
                    break
                loops.insert(0, free[0] if free else None)
            else:
                if self.is_overstated(other, x.element):
                    continue
                if other is not x and self.rng.random() < 0.7:
                    return ops.cast(other, x.element), loops
        loops = [loop for loop in range(x.rank) if self.rng.random() < 0.6]
        if self.rng.random() < 0.15:
            self.rng.shuffle(loops)
        return self.argument(tuple(x.shape[loop] for loop in loops), x.element), loops

    def positive(self, x):
        if x.least >= 0.25:
            return x
        y = self.apply("arith.addf", self.apply("math.absf", x), 0.5)
        return y.knowing(x.scale + 0.5, 0.5)

    # Each step takes a value, and gives a new one or None.

    def unary(self, x):
        op = self.rng.choice(
            ["negf", "absf", "tanh", "erf", "exp", "sqrt", "rsqrt", "log1p", "atan"]
        )
        if op in ("negf", "absf"):
            y = self.apply("arith.negf" if op == "negf" else "math.absf", x)
            return y.knowing(x.scale, 0 if op == "absf" else -math.inf, x.exact)
        if op == "exp":
            return self.apply("math.exp", self.apply("math.tanh", x)).knowing(least=0.3)
        if op in ("sqrt", "rsqrt", "log1p"):
            return self.apply("math." + op, self.positive(x)).knowing(least=0)
        return self.apply("math." + op, x)

    def binary(self, x):
        op = self.rng.choice(
            ["addf", "addf", "subf", "mulf", "mulf", "divf", "maximumf", "minnumf"]
        )
        y, loops = self.operand(x)
        if op == "divf":
            y = self.positive(y)
        elif op in ("addf", "subf") and not y.exact and min(x.size, y.size) < self.MANY:
            op = "mulf"
        elif op in ("addf", "subf") and not x.exact and x.size < self.MANY:
            op = "maximumf"
        scale = x.scale * y.scale if op == "mulf" else max(x.scale, y.scale)
        return self.apply("arith." + op, x, (y, loops)).knowing(scale)

    def scalar(self, x):
        other = self.rng.choice([0.5, 3.0, -0.3, 1.0, 0.0, self.argument(None, x.element)])
        op = self.rng.choice(["mulf", "maximumf", *["addf"] * (x.size >= self.MANY)])
        return self.apply("arith." + op, x, other).knowing(x.scale + 1)

    def accumulate(self, x):
        """A body that reads its output."""
        other = self.sibling(x)
        result = Value(x.shape, x.element, (x, other)).knowing(x.scale * other.scale)
        body = [f"%y = arith.mulf %x0, %out : {x.element}"]
        return ops.generic(result, [ops.whole(x)], other.name, range(x.rank), body)

    def select(self, x):
        other, loops = self.operand(x)
        decider = x if x.exact else self.argument(x.shape, x.element)
        if x.rank and self.rng.random() < 0.4:
            body = [
                f"%i = linalg.index {self.rng.randrange(x.rank)} : index",
                f"%j = linalg.index {self.rng.randrange(x.rank)} : index",
                "%c = arith.cmpi ule, %i, %j : index",
            ]
        else:
            predicate = self.rng.choice(["ogt", "ole", "ult"])
            body = [
                f"%limit = arith.constant 0.25 : {x.element}",
                f"%c = arith.cmpf {predicate}, %x2, %limit : {x.element}",
            ]
        body.append(f"%y = arith.select %c, %x0, %x1 : {x.element}")
        inputs = [ops.whole(x), (other, loops), ops.whole(decider)]
        return ops.pointwise(inputs, x.element, lambda _: body).knowing(max(x.scale, other.scale))

    def select_rows(self, x):
        """By whether any element along some axes is an outlier, or whether all are not."""
        decider = x if x.exact else self.argument(x.shape, x.element)
        axes = sorted(self.rng.sample(range(x.rank), self.rng.choice([1, 1, x.rank // 2 + 1])))
        op, predicate, start = self.rng.choice([("ori", "ogt", "0"), ("andi", "ule", "1")])
        body = [
            f"%limit = arith.constant {self.rng.choice([0.5, 0.96875, 2.0])} : {x.element}",
            f"%y = arith.cmpf {predicate}, %x0, %limit : {x.element}",
        ]
        truths = ops.pointwise([ops.whole(decider)], "i1", lambda _: body)
        other = self.sibling(x)
        chosen = ops.reduce(self.rng, "arith." + op, truths, axes, start)
        select = [f"%y = arith.select %x2, %x0, %x1 : {x.element}"]
        y = ops.pointwise([ops.whole(x), ops.whole(other), chosen], x.element, lambda _: select)
        return y.knowing(max(x.scale, other.scale))

    def cast(self, x):
        return ops.cast(x, self.rng.choice(ELEMENTS))

    def quantize(self, x):
        if x.size < self.MANY and not x.exact:
            return None
        kind = self.rng.choice(["f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "i8"])
        y = self.apply("arith.maximumf", self.apply("arith.minimumf", x, 7.0), -7.0)
        if kind == "i8":
            y = self.apply("math.roundeven", self.apply("arith.mulf", y, 16.0))
            body = [f"%y = arith.fptosi %x0 : {x.element} to i8"]
            self.keep(ops.pointwise([ops.whole(y)], "i8", lambda _: body))
            return None
        y = ops.cast(y, kind)
        if self.rng.random() < 0.5:
            self.keep(y)
        return ops.cast(y, x.element).knowing(x.scale)

    def reduce(self, x):
        axes = sorted(self.rng.sample(range(x.rank), self.rng.choice([1, 1, 1, x.rank // 2 + 1])))
        length = math.prod(x.shape[axis].size for axis in axes)
        if length and self.rng.random() < 0.3:
            op = self.rng.choice(["maximumf", "maxnumf", "minimumf"])
            start = 0.5 if op == "minimumf" or self.rng.random() < 0.3 else None
            return ops.reduce(self.rng, "arith." + op, x, axes, start)[0].knowing(3 * x.scale)
        if x.element == "f16" and length > 256:
            x = ops.cast(x, "f32")
        times = self.sibling(x) if self.rng.random() < 0.25 else None
        if x.size < self.MANY * length and (x.least < 0 or times):
            x, times = self.apply("math.absf", x).knowing(x.scale, 0), None
        start = self.rng.choice([None, None, None, 1.5])
        y, _ = ops.reduce(self.rng, "arith.addf", x, axes, start, times)
        growth = length if x.least >= 0 else math.sqrt(length)
        return y.knowing(x.scale * max(growth, 1), 0 if x.least >= 0 and not times else -math.inf)

    def broadcast(self, x):
        return ops.broadcast(self.rng, *self.operand(x), x)

    def transpose(self, x):
        return ops.transpose(x, self.rng.sample(range(x.rank), x.rank))

    def reshape(self, x):
        axis = self.rng.randrange(x.rank)
        if axis + 1 < x.rank and self.rng.random() < 0.6:
            return ops.collapse(x, axis)
        factors = [n for n in (1, 2, 3, 4, 8, 16) if x.shape[axis].size % n == 0]
        return ops.expand(x, axis, self.rng.choice(factors), self.rng.random() < 0.5)

    def window(self, x):
        axis = self.rng.choice([x.rank - 1, self.rng.randrange(x.rank)])
        length, stride = x.shape[axis].size, self.rng.choice([1, 1, 1, 2, 3])
        if not length or not x.can_be_sliced:
            return None
        offset = self.rng.choice([0, length // 2, self.rng.randrange(length)])
        most = (length - offset + stride - 1) // stride
        size = self.rng.choice([most, self.rng.randint(1, most)])
        if self.rng.random() < 0.15:
            return ops.extract(x, axis, offset, 1, drops_axis=True)
        part = ops.extract(x, axis, offset, size, stride)
        if self.rng.random() < 0.25:
            return ops.insert(self.unary(part), x, axis, offset, stride)
        return part

    def join(self, x):
        axis = self.rng.choice([x.rank - 1, self.rng.randrange(x.rank)])
        length, other = x.shape[axis].size, self.sibling(x)
        how = self.rng.choice(["concat", "pads", "pad"])
        if how == "concat":
            return ops.concat(x, other, axis)
        if how == "pad":
            return ops.pad(x, axis, self.rng.randrange(3), self.rng.randrange(9), 0.5)
        halves = ops.pad(x, axis, 0, length, 0.0), ops.pad(other, axis, length, 0, 0.0)
        return self.apply("arith.addf", *halves).knowing(max(x.scale, other.scale))

    def unfusable(self, x):
        if x.rank == 2 and x.shape[0].size * 8 >= self.MANY and 0 < x.shape[1].size <= 512:
            columns = Dim(self.rng.choice([8, 24, 41]))
            return ops.matmul(x, self.argument((x.shape[1], columns), x.element))
        return ops.reverse(x, self.rng.randrange(x.rank))

    def call(self, x):
        y = self.rng.choice([self.unary, self.binary, self.scalar])(x)
        return ops.outline(y, self.values)

    def shape(self):
        is_wide = self.rng.random() < 0.12
        sizes = [self.rng.choice(WIDE if is_wide else WIDTHS)]
        if self.favours_neighbours and self.rng.random() < 0.7:
            sizes[0] = self.rng.choice([1, 1, 3]) << self.rng.randint(3, 14 if is_wide else 9)
        for _ in range(self.rng.choice([0, 1, 1, 1, 1, 2, 2, 3])):
            # Equal sizes let a mistaken axis get past the verifier.
            size = sizes[0] if self.rng.random() < 0.2 else self.rng.choice(HEIGHTS)
            if size * math.prod(sizes) <= self.MOST_ELEMENTS // 2:
                sizes.insert(0, size)
        if self.rng.random() < 0.04:
            sizes[self.rng.randrange(len(sizes))] = 0
        share = self.rng.choice([0, 0, 0, 0.5, 1])
        return tuple(Dim(size, self.rng.random() < share) for size in sizes)

    def step(self, x):
        any_rank = {self.unary: 5, self.binary: 10, self.scalar: 3, self.accumulate: 1}
        any_rank |= {self.select: 2, self.cast: 4, self.quantize: 1, self.call: 2}
        with_axes = {self.reduce: 6, self.broadcast: 1, self.transpose: 3, self.reshape: 4}
        with_axes |= {self.window: 4, self.join: 2, self.unfusable: 2, self.select_rows: 2}
        others = views.STEPS | structures.STEPS | control.STEPS | partial.STEPS
        boost = 25 if self.favours_neighbours else 1
        others |= {step: weight * boost for step, weight in neighbours.STEPS.items()}
        others |= idioms.STEPS if x.size >= self.MANY or x.size == 0 else {}
        steps = any_rank | (with_axes | others if x.rank else {})
        (step,) = self.rng.choices(list(steps), list(steps.values()))
        y = step(self, x) if step in others else step(x)
        if y and y.scale > 4:
            y = self.apply("arith.mulf", y, 1 / y.scale).knowing(1, min(y.least, 0))
        return y if y and y.size <= self.MOST_ELEMENTS and y.rank <= 5 else None

    def program(self):
        self.values.append(self.argument(self.shape(), self.rng.choice(ELEMENTS)))
        wanted = self.rng.randint(2, 8)
        while len(self.values) < wanted:
            x = self.values[-1] if self.rng.random() < 0.75 else self.rng.choice(self.values)
            if (y := self.step(x)) and y not in self.values:
                self.values.append(y)
        used = reachable(self.values[-1:])
        others = [v for v in self.values[1:-1] if self.rng.random() < (0.15 if v in used else 0.8)]
        flags = [f"--seed={self.rng.randrange(1000)}"]
        if self.rng.random() < 0.1:
            flags.append("--batch-invariant")
        if self.rng.random() < 0.15:
            flags.append(f"--test-layout={self.rng.choice(LAYOUTS)}")
        if self.rng.random() < 0.05:
            others.append(self.rng.choice(self.values))
        results = map(self.as_result, [self.values[-1], *others, *self.kept])
        return Program(tuple(results), tuple(flags))


def generate(seed, favours_neighbours=False):
    return Generator(seed, favours_neighbours).program()


def choose_schedule(seed, device):
    """Reaches, on small tensors, the kernels that the rule keeps for large ones.

    Some do not suit the program, and some are for another chip. The rule then chooses.
    """
    rng = random.Random(seed + 0.5)
    if rng.random() < 0.6:
        return None
    if rng.random() < 0.1:
        device = rng.choice(["cpu", "sim:sm_90", "sim:gfx942"])
    lanes = 1 if device == "cpu" else 64 if "gfx9" in device else 32
    threads = 1 if lanes == 1 else rng.choice([1, 4, 16, lanes, lanes, 2 * lanes, 3 * lanes])
    rows = 1 if lanes == 1 else max(lanes // threads, 1) * rng.choice([1, 1, 2])
    align = rng.choice(["aligned", "peeled", "shifted", *["any"] * (lanes == 1)])
    has_clusters = threads >= lanes and device.startswith(("cuda", "sim:sm_90"))
    cluster = rng.choice([1, 1, 2, 4]) if has_clusters else 1
    fields = {
        "vector": rng.choice([1, 2, 4, 8] if align == "aligned" else [4, 8]),
        "per_thread": rng.choice([1, 2, 3]),
        "threads": threads,
        "rows": rows,
        "align": align,
        "cluster": cluster,
        "blocks": rng.choice([0, 2, 16]) * cluster,
        "stream": rng.randrange(2),
        "early": rng.randrange(2),
        "warm": rng.randrange(2),
    }
    if lanes > 1 and rng.random() < 0.2:
        rows = rng.choice([4, lanes, 2 * lanes])
        threads = max(lanes // rows, 1) * rng.choice([1, 2, 3])
        fields |= {"transposed": 1, "rows": rows, "threads": threads, "per_thread": 9}
        fields |= {"vector": rng.choice([1, 1, 4]), "align": "aligned", "cluster": 1}
    if fields["blocks"] and not fields["stream"]:
        fields |= {"pipelined": rng.randrange(2), "prefetch": rng.randrange(3)}
    return ",".join(f"{name}:{value}" for name, value in fields.items())
