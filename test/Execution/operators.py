"""The operators under test. Each takes a `Program` and an element type, and finishes it."""

import math

EPSILON = 1e-6


def inverse_root(x):
    return ((x * x).mean() + EPSILON).apply("math.rsqrt")


def normalize(x):
    wide = x.to("f32")
    return wide * inverse_root(wide)


def sigmoid(x):
    return 1 / ((-x).apply("math.exp") + 1)


def silu(x):
    return x * sigmoid(x)


def silu_slope(x):
    s = sigmoid(x)
    return s * (x * (-s + 1) + 1)


def gelu_inner(x, scale=math.sqrt(2 / math.pi)):  # noqa: B008
    return ((x + x * x * x * 0.044715) * scale).apply("math.tanh")


def gelu_tanh(x):
    return x * 0.5 * (gelu_inner(x) + 1)


def gelu_tanh_slope(x):
    t = gelu_inner(x)
    inner_slope = (x * x * (3 * 0.044715) + 1) * math.sqrt(2 / math.pi)
    return (t + 1) * 0.5 + x * 0.5 * (-(t * t) + 1) * inner_slope


def gelu_erf(x):
    return x * 0.5 * ((x * math.sqrt(0.5)).apply("math.erf") + 1)


def llama_norm(p, t):
    x, w = p.argument("rc", t), p.argument("c", t)
    return p.finish(normalize(x).to(t) * w)


def gemma_norm(p, t):
    x, w = p.argument("rc", t), p.argument("c", t)
    return p.finish((normalize(x) * (w.to("f32") + 1)).to(t))


def plain_norm(p, t):
    return p.finish(normalize(p.argument("rc", t)).to(t))


def add_norm(p, t):
    total = p.argument("rc", t) + p.argument("rc", t)
    return p.finish(normalize(total).to(t) * p.argument("c", t), total)


def training_norm(p, t):
    x, w = p.argument("rc", t).to("f32"), p.argument("c", t)
    r = inverse_root(x)
    return p.finish((x * r).to(t) * w, r)


def norm_gradients(x, w, dy):
    x, w, dy = x.to("f32"), w.to("f32"), dy.to("f32")
    r = inverse_root(x)
    n, g = x * r, dy * w
    return (g - n * (g * n).mean()) * r, (dy * n).sum("r")


def norm_backward(p, t):
    dx, dw = norm_gradients(p.argument("rc", t), p.argument("c", t), p.argument("rc", t))
    return p.finish(dx.to(t), dw.to(t))


def add_norm_backward(p, t):
    total = p.argument("rc", t) + p.argument("rc", t)
    dx, dw = norm_gradients(total, p.argument("c", t), p.argument("rc", t))
    return p.finish((dx + p.argument("rc", t).to("f32")).to(t), dw.to(t))


def gate_inputs(p, t, packing):
    if packing is None:
        return p.argument("rc", t), p.argument("rc", t)
    return p.unpack(p.argument("rp", t), packing == "interleaved")


def gate(activation, packing=None):
    def build(p, t):
        x, up = gate_inputs(p, t, packing)
        return p.finish(activation(x.to("f32")).to(t) * up)

    return build


def gate_backward(activation, slope, packing=None):
    def build(p, t):
        x, up = gate_inputs(p, t, packing)
        x, dy = x.to("f32"), p.argument("rc", t)
        gradients = [((dy * up).to("f32") * slope(x)).to(t), dy * activation(x).to(t)]
        if packing is None:
            return p.finish(*gradients)
        return p.finish(p.pack(gradients, packing == "interleaved"))

    return build


def layer_norm(p, t):
    x = p.argument("rc", t).to("f32")
    centered = x - x.mean()
    scaled = centered * inverse_root(centered) * p.argument("c", t).to("f32")
    return p.finish((scaled + p.argument("c", t).to("f32")).to(t))


def layer_norm_backward(p, t):
    x, w, dy = (p.argument(axes, t).to("f32") for axes in ("rc", "c", "rc"))
    centered = x - x.mean()
    r = inverse_root(centered)
    n, g = centered * r, dy * w
    dx = (g - g.mean() - n * (g * n).mean()) * r
    return p.finish(dx.to(t), (dy * n).sum("r").to(t), dy.sum("r").to(t))


def softmax(p, t):
    x = p.argument("rc", t).to("f32")
    e = (x - x.max()).apply("math.exp")
    return p.finish((e / e.sum()).to(t))


def quantized_norm(element, largest):
    def build(p, t):
        y = normalize(p.argument("rc", t)) * p.argument("c", t).to("f32")
        scale = y.apply("math.absf").max().apply("arith.maximumf", 1e-12) / largest
        q = (y / scale).apply("arith.maximumf", -largest).apply("arith.minimumf", largest)
        return p.finish((q.apply("math.roundeven") if element == "i8" else q).to(element), scale)

    return build


OPERATORS = {
    "llama_norm": llama_norm,
    "gemma_norm": gemma_norm,
    "plain_norm": plain_norm,
    "add_norm": add_norm,
    "training_norm": training_norm,
    "norm_backward": norm_backward,
    "add_norm_backward": add_norm_backward,
    "silu_mul": gate(silu),
    "gelu_erf_mul": gate(gelu_erf),
    "packed_silu_mul": gate(silu, "halves"),
    "packed_gelu_mul": gate(gelu_tanh, "halves"),
    "interleaved_silu_mul": gate(silu, "interleaved"),
    "silu_mul_backward": gate_backward(silu, silu_slope),
    "packed_gelu_backward": gate_backward(gelu_tanh, gelu_tanh_slope, "halves"),
    "interleaved_silu_backward": gate_backward(silu, silu_slope, "interleaved"),
    "layer_norm": layer_norm,
    "layer_norm_backward": layer_norm_backward,
    "softmax": softmax,
    "fp8_norm": quantized_norm("f8E4M3FN", 448),
    "int8_norm": quantized_norm("i8", 127),
}
