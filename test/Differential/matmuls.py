"""Random programs around matmuls, which get kernels of their own."""

import math

import idioms
import ops
from generator import Generator
from graph import Dim, Program, Value

ELEMENTS = ["bf16"] * 6 + ["f16"] * 4 + ["f32"] * 2 + ["f64"]
ROWS = [1, 1, 1, 2, 3, 4, 5, 8, 9, 13, 16, 17, 33, 70]
COLUMNS = [1, 3, 7, 8, 12, 16, 24, 25, 32, 41, 48, 64, 72, 130]
TERMS = [1, 2, 7, 8, 16, 24, 33, 40, 64, 96, 128, 136, 256, 341, 520, 1024, 2200]
#: An argument that is not the first is often a weight.
LAYOUTS = [
    *(f"{tensor}:offset={n}" for tensor in ("all", "a0", "a1") for n in (1, 4, 8)),
    *(f"{tensor}:padding={n}" for tensor in ("all", "a1", "r0") for n in (3, 8)),
    *(f"{tensor}:step=2" for tensor in ("a0", "a1", "r0")),
]
NAMED = {
    ("mk", "kn", "mn"): "matmul",
    ("bmk", "bkn", "bmn"): "batch_matmul",
    ("k", "kn", "n"): "vecmat",
    ("nk", "k", "n"): "matvec",
}


class MatmulGenerator(Generator):
    """Loops are letters: b for the batch, l and m for rows, n for columns, j and k for terms."""

    def dim(self, sizes):
        size = self.rng.choice(sizes) if self.rng.random() > 0.01 else 0
        return Dim(size, self.rng.random() < self.dynamic_share)

    def tensor(self, loops, element):
        return self.argument(tuple(self.dims[loop] for loop in loops), element)

    def stored(self, loops, wanted, element):
        """A new argument with `loops`, transposed to have the `wanted` order."""
        x = self.tensor(loops, element)
        return x if wanted == loops else ops.transpose(x, list(map(loops.index, wanted))), wanted

    def contract(self, factors, element, addend):
        """`factors` and `addend` pair values with their loops."""
        loops = self.result_loops
        values = [value for value, _ in factors]
        result = Value(tuple(self.dims[loop] for loop in loops), element, (*values,))
        sources = [next((v, own.index(n)) for v, own in factors if n in own) for n in loops]
        if addend:
            model = Value(result.shape, element, (*values,))
            model.name = ops.empty(model, sources)
            model.has_holes = True
            start = ops.broadcast(self.rng, addend[0], list(map(loops.index, addend[1])), model)
            result.operands += (start,)
            init = start.name
        else:
            init = result.let(ops.fill(result, 0.0, ops.empty(result, sources)))

        operands = f"{ops.ins(values)} outs({init} : {result.type}) -> {result.type}"
        all_loops = [*(own for _, own in factors), loops]
        if (name := NAMED.get(tuple(all_loops))) and self.rng.random() < 0.8:
            return result.define(f"linalg.{name} {operands}")
        order = sorted(set("".join(all_loops)))
        self.rng.shuffle(order)
        if self.rng.random() < 0.5:
            maps = [f"affine_map<({', '.join(order)}) -> ({', '.join(own)})>" for own in all_loops]
            return result.define(f"linalg.contract indexing_maps = {ops.listed(maps)} {operands}")
        body, names = [], ["%x0", "%x1"]
        for i, value in enumerate(values):
            if value.element != element:
                body.append(f"%wide{i} = arith.extf %x{i} : {value.element} to {element}")
                names[i] = f"%wide{i}"
        body.append(f"%term = arith.mulf {', '.join(self.rng.sample(names, 2))} : {element}")
        body.append(
            f"%y = arith.addf {', '.join(self.rng.sample(['%term', '%out'], 2))} : {element}"
        )
        inputs = [(value, list(map(order.index, own))) for value, own in factors]
        return ops.generic(result, inputs, init, list(map(order.index, loops)), body, len(order))

    def project(self, x, loops, element, is_transposed):
        """x times a new weight, perhaps on top of a bias."""
        batch = "b" if "b" in loops else ""
        terms = "".join(loop for loop in loops if loop in "jk")
        layout = batch + ("n" + terms if is_transposed else terms + "n")
        wanted = self.rng.choice([layout, batch + terms + "n"])
        factors = [(x, loops), self.stored(layout, wanted, element)]
        is_wide = ops.BITS[element] < 32 and (x.element != element or self.rng.random() < 0.5)
        sum_type = "f32" if is_wide else max(x.element, element, key=ops.BITS.get)
        if x.element == "f64":
            sum_type = "f64"
        if self.rng.random() < 0.1:
            factors = [(ops.cast(value, sum_type), own) for value, own in factors]
        if self.rng.random() < 0.1:
            factors.reverse()
        addend = None
        if self.rng.random() < 0.15:
            own = self.rng.choice(["n", self.result_loops])
            addend = self.tensor(own, sum_type), own
        y = self.contract(factors, sum_type, addend)
        return ops.cast(y, element) if self.rng.random() < 0.8 else y

    def reshaped(self, y):
        """Splits heads or rows, or adds a dimension of size 1."""
        if self.rng.random() < 0.7 or not y.size:
            return y
        axis = self.rng.randrange(y.rank)
        factors = [n for n in (1, 2, 4) if y.shape[axis].size % n == 0]
        return ops.expand(y, axis, self.rng.choice(factors), self.rng.random() < 0.5)

    def epilogue(self, y):
        for _ in range(self.rng.choice([0, 1, 1, 2, 3])):
            if self.rng.random() < 0.1:
                # A region that the step opens must see y as defined outside.
                self.values.append(y)
                y = self.step(y) or y
            elif y.size >= self.MANY and y.rank:
                steps = [self.binary] * 4 + [self.unary, self.scalar, self.select, self.cast]
                y = self.rng.choice([*steps, self.quantize, self.transpose, self.window])(y) or y
            if self.rng.random() < 0.1:
                self.keep(y)
        return y

    def program(self):
        rng = self.rng
        self.dynamic_share = rng.choice([0, 0, 0, 0.3, 1])
        loops = rng.choice(["mk"] * 8 + ["bmk", "bmk", "lmk", "mjk", "km", "k"])
        self.dims = {"m": self.dim(ROWS), "k": self.dim(TERMS)}
        self.dims |= {loop: self.dim([1, 2, 3]) for loop in "blj"}
        if self.dims["m"].size > 16 and self.dims["k"].size > 400:
            self.dims["k"] = Dim(128)
        if rng.random() < 0.2:
            self.dims["m"] = self.dims["m"]._replace(dynamic=True)
        self.result_loops = "".join(loop for loop in loops if loop not in "jk") + "n"
        element, is_transposed = rng.choice(ELEMENTS), rng.random() < 0.6
        x = self.tensor(loops, element if rng.random() < 0.9 else "f32")
        rows = math.prod(self.dims[loop].size for loop in self.result_loops[:-1])

        results = []
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            # Among too few results, the errors of a sum are not typical ones.
            self.dims["n"] = self.dim([n for n in COLUMNS if n * max(rows, 1) >= 2 * self.MANY])
            y = self.project(x, loops, element, is_transposed)
            self.values = []
            how = rng.choice(["none", "none", "packed", "pair"])
            if how == "pair":
                up = self.project(x, loops, element, is_transposed ^ (rng.random() < 0.1))
                self.values.append(up)
            y = self.reshaped(y) if how != "pair" else y
            if how != "none" and y.size >= 2 * self.MANY:
                y = idioms.gate(self, y)
            results.append(self.epilogue(y))

        flags = [f"--seed={rng.randrange(1000)}"]
        if rng.random() < 0.1:
            flags.append("--batch-invariant")
        if rng.random() < 0.3:
            flags.append(f"--test-layout={rng.choice(LAYOUTS)}")
        return Program(tuple(map(self.as_result, [*results, *self.kept])), tuple(flags))


def generate(seed):
    return MatmulGenerator(seed).program()
