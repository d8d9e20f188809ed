"""The idioms in their many spellings, and programs that are one detail away from them.

Each function takes the generator and a value, and gives a value.
"""

import math

import ops


def _slip(g, *details):
    """The one detail to get wrong, or None."""
    return g.rng.choice(details) if g.rng.random() < 0.45 else None


def _widened(g, x):
    """16-bit idioms are mostly computed in f32."""
    return ops.cast(x, "f32") if ops.BITS[x.element] < 32 and g.rng.random() < 0.7 else x


def _row_axes(g, x):
    return list(range(x.rank - (2 if x.rank > 2 and g.rng.random() < 0.2 else 1), x.rank))


def _power(g, x, exponent):
    spelling = g.rng.choice(["mulf", "mulf", "powf", "fpowi"])
    if spelling == "powf":
        return g.apply("math.powf", x, exponent)
    if spelling == "fpowi":
        lines = [
            f"%n = arith.constant {exponent} : i64",
            f"%y = math.fpowi %x0, %n : {x.element}, i64",
        ]
        return ops.pointwise([ops.whole(x)], x.element, lambda _: lines)
    return g.apply("arith.mulf", x, x if exponent == 2 else _power(g, x, exponent - 1))


def _divide(g, x, divisor):
    if isinstance(divisor, float) and g.rng.random() < 0.5:
        return g.apply("arith.mulf", x, 1 / divisor)
    return g.apply("arith.divf", x, divisor)


def _mean(g, x, axes, **how):
    total, loops = ops.reduce(g.rng, "arith.addf", x, axes, **how)
    return _divide(g, total, ops.count(x, axes) or 1.0), loops


def _summable(x, axes):
    """A long sum would overflow f16."""
    is_long = math.prod(x.shape[axis].size for axis in axes) > 256
    return ops.cast(x, "f32") if x.element == "f16" and is_long else x


def _weigh(g, y, axes, element):
    is_cast_first = g.rng.random() < 0.5
    y = ops.cast(y, element) if is_cast_first else y
    if g.rng.random() < 0.8:
        weight = ops.cast(g.argument(tuple(y.shape[axis] for axis in axes), element), y.element)
        weight = g.apply("arith.addf", weight, 1.0) if g.rng.random() < 0.3 else weight
        y = g.apply("arith.mulf", y, (weight, axes))
    return ops.cast(y, element).knowing()


def rms_norm(g, source):
    slip = _slip(
        g, "axis", "square", "numerator", "length", "power", "start", "epsilon", "root", "centre"
    )
    axes = [g.rng.randrange(source.rank)] if slip == "axis" else _row_axes(g, source)
    x = _summable(_widened(g, source), axes)
    if slip == "centre":
        x = g.apply("arith.subf", x, _mean(g, x, axes))
    other = g.argument(x.shape, x.element)

    start = 0.5 if slip == "start" else None
    if slip == "square":
        product = g.apply("math.absf", g.apply("arith.mulf", x, other))
        mean, loops = _mean(g, product, axes)
    elif slip == "power":
        mean, loops = _mean(g, _power(g, g.apply("math.absf", x), 3), axes)
    elif g.rng.random() < 0.3:
        mean, loops = _mean(g, x, axes, start=start, times=x)
    else:
        mean, loops = _mean(g, _power(g, x, 2), axes, start=start)
    if slip == "length":
        mean = g.apply("arith.mulf", mean, g.rng.choice([0.5, 1.0625, 3.0]))

    # A large epsilon shows where it is added. It also tames a short row, or a centred one.
    is_short = math.prod(x.shape[axis].size for axis in axes) < 8
    is_tame = not is_short and slip is None and x.element != "f16"
    epsilon = g.rng.choice([1e-6, 1e-5, 0.25] if is_tame else [0.25])
    if g.rng.random() < 0.2:
        # It is known only at run time: one for all rows, or one for each.
        varies = list(range(mean.rank)) if g.rng.random() < 0.5 else []
        given = g.argument(tuple(mean.shape[loop] for loop in varies), mean.element)
        epsilon = (g.positive(given), varies)
    numerator = other if slip == "numerator" else x
    if slip == "epsilon":
        root = g.apply("arith.addf", g.apply("math.sqrt", mean), epsilon)
        return _weigh(g, g.apply("arith.divf", numerator, (root, loops)), axes, source.element)

    mean = g.apply("arith.addf", mean, epsilon)
    spelling = g.rng.choice(["rsqrt", "rsqrt", "reciprocal", "divide", "powf"])
    if slip == "root":
        factor = g.apply("math.powf", mean, g.rng.choice([0.5, -0.25, -1.0]))
    elif spelling == "rsqrt":
        factor = g.apply("math.rsqrt", mean)
    elif spelling == "powf":
        factor = g.apply("math.powf", mean, -0.5)
    else:
        factor = g.apply("math.sqrt", mean)
        if spelling == "divide":
            y = g.apply("arith.divf", numerator, (factor, loops))
            return _weigh(g, y, axes, source.element)
        factor = g.apply("arith.divf", factor, 1.0, swap=True)
    if g.rng.random() < 0.25:
        g.keep(factor)
    return _weigh(g, g.apply("arith.mulf", numerator, (factor, loops)), axes, source.element)


def rms_norm_backward(g, source):
    """Gives dx, and keeps dw as a result."""
    axes = [source.rank - 1]
    x = ops.cast(source, "f64" if source.element == "f64" else "f32")
    dy = ops.cast(g.argument(x.shape, source.element), x.element)
    mean, loops = _mean(g, _power(g, x, 2), axes)
    inverse = (g.apply("math.rsqrt", g.apply("arith.addf", mean, 0.25)), loops)
    normal = g.apply("arith.mulf", x, inverse)
    if x.rank > 1 and x.shape[-1].size >= g.MANY:
        rows = list(range(x.rank - 1))
        dw, _ = ops.reduce(g.rng, "arith.addf", g.apply("arith.mulf", dy, normal), rows)
        g.keep(ops.cast(dw, source.element))
    weight = ops.cast(g.argument(x.shape[-1:], source.element), x.element)
    scaled = g.apply("arith.mulf", dy, (weight, axes))
    along = g.apply("arith.mulf", normal, _mean(g, scaled, axes, times=normal))
    dx = g.apply("arith.mulf", g.apply("arith.subf", scaled, along), inverse)
    return ops.cast(dx, source.element).knowing()


def softmax(g, source):
    axes = [g.rng.randrange(source.rank)] if g.rng.random() < 0.3 else _row_axes(g, source)
    x = _summable(_widened(g, source), axes)
    greatest = ops.reduce(g.rng, "arith.maximumf", x, axes)
    powers = g.apply("math.exp", g.apply("arith.subf", x, greatest))
    y = g.apply("arith.divf", powers, ops.reduce(g.rng, "arith.addf", powers, axes))
    length = math.prod(x.shape[axis].size for axis in axes)
    return ops.cast(g.apply("arith.mulf", y, float(length)), source.element).knowing(least=0)


def _silu(g, x):
    slip = _slip(g, "sign", "one", "input", "numerator", "slope")
    inner = g.argument(x.shape, x.element) if slip == "input" else x
    if slip == "slope":
        inner = g.apply("arith.mulf", inner, 1.702)
    if slip != "sign":
        inner = g.rng.choice(
            [lambda: g.apply("arith.negf", inner), lambda: g.apply("arith.mulf", inner, -1.0)]
        )()
    below = g.apply("arith.addf", g.apply("math.exp", inner), 1.25 if slip == "one" else 1.0)
    if slip != "numerator" and g.rng.random() < 0.3:
        return g.apply("arith.divf", x, below)
    sigmoid = g.apply("arith.divf", below, 2.0 if slip == "numerator" else 1.0, swap=True)
    if g.rng.random() < 0.2:
        g.keep(sigmoid)
    return g.apply("arith.mulf", x, sigmoid)


def _gelu(g, x):
    slip = _slip(g, "half", "one", "scale", "cubic", "function", "input", "sign")
    inner = g.argument(x.shape, x.element) if slip == "input" else x
    is_tanh = g.rng.random() < 0.5
    if is_tanh:
        cube = _power(g, inner, 2 if slip == "cubic" else 3)
        inner = g.apply("arith.addf", inner, g.apply("arith.mulf", cube, 0.044715))
    scale = math.sqrt(2 / math.pi if is_tanh else 0.5) * (1.125 if slip == "scale" else 1)
    function = "math.tanh" if is_tanh != (slip == "function") else "math.erf"
    curve = g.apply(function, g.apply("arith.mulf", inner, scale))
    op = "arith.subf" if slip == "sign" else "arith.addf"
    raised = g.apply(op, curve, 1.25 if slip == "one" else 1.0, swap=True)
    first, second = g.rng.sample([x, raised], 2)
    half = 0.625 if slip == "half" else 0.5
    if g.rng.random() < 0.3:
        return g.apply("arith.mulf", g.apply("arith.mulf", first, second), half)
    return g.apply("arith.mulf", g.apply("arith.mulf", first, half), second)


def gate(g, source):
    axis, width = source.rank - 1, source.shape[-1].size // 2
    if width and source.can_be_sliced and g.rng.random() < 0.4:
        stride = g.rng.choice([1, 1, 2])
        offsets = g.rng.sample([0, width if stride == 1 else 1], 2)
        x, up = (ops.extract(source, axis, offset, width, stride) for offset in offsets)
    else:
        x, up = source, g.sibling(source)
    y = ops.cast(g.rng.choice([_silu, _gelu])(g, _widened(g, x)), x.element)
    if g.rng.random() < 0.25:
        y = ops.outline(y, [x])
    return g.apply("arith.mulf", y, up).knowing(max(x.scale * up.scale, 1))
