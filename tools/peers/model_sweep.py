"""The ordinary calls of the operators of models and audio."""

import math
from dataclasses import replace
from typing import Any

from .draw import COMPLEXES, FLOATS, NUMBERS, Call, Draw, Makers, binary, reduction, unary
from .model_rows import weights
from .rows import Operand

WIDTHS = (8, 32, 64, 100, 256, 384, 768, 1024)
MOSTLY_F32 = ("f32", "f32", *FLOATS)


def _activation(draw: Draw, dtype: str) -> Call:
    return [replace(draw.operand(draw.shape(), dtype), bounds=(-4, 4))], {}


def _where(draw: Draw, dtype: str) -> Call:
    (x, y), _ = binary(draw, dtype)
    return [draw.operand(draw.broadcast(x.shape), "bool"), x, y], {}


def _indices(shape: tuple[int, ...], length: int) -> Operand:
    return Operand(shape, "i64", bounds=(0, length - 1))


def _gather(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    axis = draw.randrange(len(shape))
    count = math.ceil(shape[axis] * draw.choice((0.25, 1, 2)))
    return [draw.operand(shape, dtype), _indices((count,), shape[axis])], {"axis": axis}


def _gather_nd(draw: Draw, dtype: str) -> Call:
    shape = draw.shape(2)
    depth = draw.randint(1, 2)
    count = math.ceil(math.prod(shape[:depth]) / 2)
    return [draw.operand(shape, dtype), _indices((count, depth), min(shape[:depth]))], {}


def _along_axis(draw: Draw, dtype: str) -> Call:
    shape = draw.shape()
    return [draw.operand(shape, dtype)], {"axis": draw.choice((-1, draw.randrange(len(shape))))}


def _rms_normalization(draw: Draw, dtype: str) -> Call:
    shape = draw.shape(2)
    return [draw.operand(shape, dtype), Operand(shape[-1:], is_constant=True)], {}


def _layer_normalization(draw: Draw, dtype: str) -> Call:
    (x, scale), _ = _rms_normalization(draw, dtype)
    return [x, scale, scale], {}


def _layer_lengths(draw: Draw) -> tuple[int, int, int]:
    inner, columns = draw.choice(WIDTHS), draw.choice((10, 1000, *WIDTHS))
    return min(math.ceil(2 ** draw.uniform(19, 28) / inner / columns), 20000), inner, columns


def _linear(draw: Draw, dtype: str) -> Call:
    rows, inner, columns = _layer_lengths(draw)
    w = replace(weights(inner, columns), view=draw.choice(("", "", "transposed")))
    activation = draw.choice(("none", "relu", "gelu"))
    return [Operand((rows, inner)), w, weights(columns)], {"activation": activation}


def _linear_integer(draw: Draw, dtype: str) -> Call:
    rows, inner, columns = _layer_lengths(draw)
    w = Operand((inner, columns), "i8", is_constant=True, bounds=(-64, 63))
    scales = [Operand(shape, "f32", is_constant=True, bounds=(0.001, 0.01)) for shape in ((), (columns,))]
    return [Operand((rows, inner)), w, *scales], {}


def _attention(draw: Draw, dtype: str) -> Call:
    keys, width = draw.choice((16, 50, 128, 197, 512)), draw.choice((32, 64, 64, 80, 128))
    queries = draw.choice((1, 8, keys, keys))
    outer = (draw.choice((1, 1, 2)), draw.choice((1, 6, 12)))
    operands = [Operand((*outer, length, width), bounds=(-1, 1)) for length in (queries, keys, keys)]
    return operands, {"is_causal": int(queries == keys and draw.random() < 0.5)}


def _windows(draw: Draw, kernels: tuple[int, ...]) -> tuple[Operand, list[int], dict[str, Any]]:
    """Images or sequences, a kernel, and its placement."""
    axes = draw.choice((1, 2, 2, 2))
    batch, channels = draw.choice((1, 1, 2, 8)), draw.choice((1, 3, 16, 24, 64, 128, 256))
    side = max(7, round((2 ** draw.uniform(15, 20) / batch / channels) ** (1 / axes)))
    x = Operand((batch, channels, *[side] * axes), view=draw.choice(("", "channels_last")))
    kernel = draw.choice(kernels)
    placement = {"strides": [draw.choice((1, 2))] * axes, "pads": [draw.choice((0, kernel // 2))] * 2 * axes}
    return x, [kernel] * axes, placement


def _conv(draw: Draw, dtype: str) -> Call:
    x, kernel, placement = _windows(draw, (1, 3, 3, 3, 5, 7))
    channels = x.shape[1]
    groups = draw.choice((1, 1, 1, channels, math.gcd(channels, 4)))
    filters = channels if groups > 1 else draw.choice((1, 8, 32, 64))
    return [x, weights(filters, channels // groups, *kernel), weights(filters)], {
        **placement,
        "group": groups,
    }


def _pool(draw: Draw, dtype: str) -> Call:
    x, kernel, placement = _windows(draw, (2, 3, 3, 7))
    return [x], {"kernel_shape": kernel, **placement}


def _transform(draw: Draw, dtype: str) -> Call:
    length = draw.choice((8, 16, 60, 64, 97, 256, 400, 1000, 1024, 4096, 10007, 44100, 65536))
    count = math.ceil(2 ** draw.uniform(14, 21) / length)
    axis = draw.choice((0, 1, 1, 1))
    shape = (count, length) if axis else (length, count)
    return [replace(draw.operand(shape, dtype), bounds=(-0.25, 0.25))], {"axis": axis}


MODEL_MAKERS: Makers = {
    **dict.fromkeys(
        ("relu", "leaky_relu", "sigmoid", "tanh", "erf", "gelu", "sin", "cos"), (_activation, FLOATS, 1)
    ),
    **dict.fromkeys(
        ("max", "min", "equal", "less", "less_or_equal", "greater", "greater_or_equal"), (binary, NUMBERS, 1)
    ),
    **dict.fromkeys(("and", "or"), (binary, ("bool",), 1)),
    "not": (unary, ("bool",), 1),
    "is_nan": (unary, FLOATS, 1),
    "atan2": (binary, FLOATS, 1),
    "pow": (binary, (*FLOATS, "i32"), 1),
    "where": (_where, NUMBERS, 1),
    "copy": (unary, (*NUMBERS, *COMPLEXES), 1),
    "gather": (_gather, NUMBERS, 2),
    "gather_nd": (_gather_nd, NUMBERS, 1),
    **dict.fromkeys(("softmax", "log_softmax"), (_along_axis, FLOATS, 1)),
    "layer_normalization": (_layer_normalization, FLOATS, 1),
    "rms_normalization": (_rms_normalization, FLOATS, 1),
    "reduce_mean": (reduction, FLOATS, 1),
    "arg_max": (_along_axis, NUMBERS, 2),
    "linear": (_linear, MOSTLY_F32, 2),
    "linear_integer": (_linear_integer, ("u8", "i8"), 1),
    "attention": (_attention, MOSTLY_F32, 2),
    "conv": (_conv, MOSTLY_F32, 4),
    **dict.fromkeys(("max_pool", "average_pool"), (_pool, MOSTLY_F32, 1)),
    "dynamic_quantize_linear": (unary, ("f32",), 1),
    **dict.fromkeys(("fft", "ifft", "irfft"), (_transform, COMPLEXES, 1)),
    "rfft": (_transform, ("f32", "f64"), 1),
}
