"""The operators and their gradients, with the order and roundings of PyTorch's CUDA kernels.

A bf16 MLP agrees with eager only if its activation does almost bit for bit, so nothing here may
be rearranged. Each `math.fma` stands where nvcc contracts eager's source.
"""

import math
import struct

from mlir_fuse._linalg import Value, apply, promote

_SQRT_HALF = math.sqrt(0.5)
_TWO_OVER_SQRT_PI = 1.12837916709551257390
_GELU_SCALE = math.sqrt(2) * _TWO_OVER_SQRT_PI * 0.5
_GELU_CUBIC = 0.044715
_NORMAL_PEAK = _TWO_OVER_SQRT_PI * _SQRT_HALF * 0.5


def norm_types(x: str, weight: str, casting: str) -> tuple[str, str]:
    """The type in which the normalized value meets the weight, and that of the result.

    The private castings are for patched modules whose weight has another type than their input.
    """
    return {
        "llama": (x, x),
        "gemma": (promote(x, "f32"), x),
        "_promoted": (x, promote(x, weight)),
        "_weight": (weight, weight),
    }[casting]


def _scale(weight: Value, offset: float, casting: str) -> Value:
    if casting == "gemma":
        weight = weight.widened()
    return offset + weight if offset else weight


def _inverse_root(wide: Value, eps: float) -> Value:
    return apply("math.rsqrt", wide.builder.row_mean(wide * wide) + eps)


def rms_norm(
    x: Value, weight: Value | None, eps: float, offset: float, casting: str
) -> tuple[Value, Value]:
    """The normalized rows, and their inverse roots."""
    wide = x.widened()
    inverse_root = _inverse_root(wide, eps)
    y = wide * inverse_root
    if weight is None:
        return y.to(x.dtype), inverse_root
    inner, result = norm_types(x.dtype, weight.dtype, casting)
    return (y.to(inner) * _scale(weight, offset, casting)).to(result), inverse_root


def rms_norm_backward(
    dy: Value,
    x: Value,
    weight: Value | None,
    root_or_eps: Value | float,
    offset: float,
    casting: str,
    with_dw: bool,
) -> list[Value]:
    """The gradient of x and, if asked, of the weight. Given epsilon, it finds the inverse root."""
    wide, has_root = x.widened(), isinstance(root_or_eps, Value)
    inverse_root = (
        root_or_eps if isinstance(root_or_eps, Value) else _inverse_root(wide, root_or_eps)
    )
    normalized = wide * inverse_root
    inner, result = norm_types(x.dtype, (weight or x).dtype, casting)
    dy = scaled = dy.to(promote(inner, result))
    if weight is not None:
        scaled = (dy * _scale(weight, offset, casting)).to(inner)
    scaled = scaled.widened()
    # One sweep takes both sums, if this one does not wait for the root.
    mean = x.builder.row_mean(scaled * (normalized if has_root else wide))
    dx = (scaled - normalized * (mean if has_root else mean * inverse_root)) * inverse_root
    if weight is None or not with_dw:
        return [dx.to(x.dtype)]
    factor = normalized.to(inner)
    product = dy * factor if weight.dtype == inner else dy.widened() * factor.widened()
    return [dx.to(x.dtype), x.builder.column_sum(product).to(weight.dtype)]


def _activate(x: Value, activation: str) -> Value:
    if activation == "silu":
        return x / (1.0 + apply("math.exp", -x))
    if activation == "gelu":
        return x * 0.5 * (1.0 + apply("math.erf", x * _SQRT_HALF))
    return 0.5 * x * (1.0 + apply("math.tanh", _GELU_SCALE * (x + _GELU_CUBIC * (x * x * x))))


def _activate_with_gradient(dy: Value, x: Value, activation: str) -> tuple[Value, Value]:
    """The activation and its input's gradient, which share one exp, erf or tanh."""
    if activation == "silu":
        denominator = 1.0 + apply("math.exp", -x)
        sigmoid = 1.0 / denominator
        return x / denominator, dy * sigmoid * apply("math.fma", x, 1.0 - sigmoid, 1.0)

    half = x * 0.5
    if activation == "gelu":
        step = 1.0 + apply("math.erf", x * _SQRT_HALF)
        slope = x * (apply("math.exp", -0.5 * x * x) * _NORMAL_PEAK)
    else:
        square = x * x
        tanh = apply("math.tanh", _GELU_SCALE * apply("math.fma", square * x, _GELU_CUBIC, x))
        step = 1.0 + tanh
        # Eager triples the constant after rounding it.
        cubic = _round_to_f32(_GELU_CUBIC) if x.dtype == "f32" else _GELU_CUBIC
        inner_slope = _GELU_SCALE * apply("math.fma", square, 3 * cubic, 1.0)
        slope = half * apply("math.fma", -tanh, tanh, 1.0) * inner_slope
    return half * step, dy * apply("math.fma", step, 0.5, slope)


def _round_to_f32(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def gated_mul(gate: Value, up: Value, activation: str) -> Value:
    """`activation` is `silu`, `gelu` or `gelu_tanh`. It is rounded before the product."""
    return _activate(gate.widened(), activation).to(gate.dtype) * up


def gated_mul_backward(dy: Value, gate: Value, up: Value, activation: str) -> list[Value]:
    """The gradients of gate and up."""
    d_activated = (dy * up).to(gate.dtype).widened()
    activated, d_gate = _activate_with_gradient(d_activated, gate.widened(), activation)
    return [d_gate.to(gate.dtype), (dy * activated.to(gate.dtype)).to(up.dtype)]
