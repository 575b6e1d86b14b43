"""The ordinary calls of the operators of models and audio."""

import math

from .draw import (
    COMPLEXES,
    FLOATS,
    NUMBERS,
    SMALL_BYTES,
    Draw,
    Makers,
    Shape,
    binary,
    layout,
    reduction,
    tensor,
    unary,
    words,
)  # fmt: skip

WIDTHS = (8, 32, 64, 100, 256, 384, 768, 1024)
MOSTLY_F32 = ("f32", "f32", *FLOATS)


def _weights(dtype: str, shape: Shape, view: str = "", bounds: str = "-0.05:0.05") -> str:
    return f"const:{tensor(dtype, shape, view, bounds)}"


def _indices(shape: Shape, length: int) -> str:
    return tensor("i64", shape, bounds=f"0:{length - 1}")


def _activation(draw: Draw, dtype: str) -> str:
    return draw.tensor(dtype, draw.shape(), "-4:4")


def _where(draw: Draw, dtype: str) -> str:
    x_shape, y_shape = draw.broadcast_pair()
    x, y = draw.tensor(dtype, x_shape), draw.tensor(dtype, y_shape)
    return words(draw.tensor("bool", draw.broadcast(x_shape)), x, y)


def _gather(draw: Draw, dtype: str) -> str:
    shape = draw.shape()
    axis = draw.randrange(len(shape))
    count = math.ceil(shape[axis] * draw.choice((0.25, 1, 2)))
    return words(draw.tensor(dtype, shape), _indices((count,), shape[axis]), axis=axis)


def _gather_nd(draw: Draw, dtype: str) -> str:
    shape, depth = draw.shape(2), draw.randint(1, 2)
    count = math.ceil(math.prod(shape[:depth]) / 2)
    return words(draw.tensor(dtype, shape), _indices((count, depth), min(shape[:depth])))


def _along_axis(draw: Draw, dtype: str) -> str:
    shape = draw.shape()
    return words(draw.tensor(dtype, shape), axis=draw.axis(shape))


def _rms_normalization(draw: Draw, dtype: str, parameters: int = 1) -> str:
    shape = draw.shape(2)
    return words(draw.tensor(dtype, shape), *[f"const:{tensor(dtype, shape[-1:])}"] * parameters)


def _layer_normalization(draw: Draw, dtype: str) -> str:
    return _rms_normalization(draw, dtype, parameters=2)


def _layer_lengths(draw: Draw) -> tuple[int, int, int]:
    k, n = draw.choice(WIDTHS), draw.choice((10, 1000, *WIDTHS))
    return min(math.ceil(2 ** draw.uniform(19, 28) / k / n), 20000), k, n


def _linear(draw: Draw, dtype: str) -> str:
    m, k, n = _layer_lengths(draw)
    w = _weights(dtype, (k, n), draw.choice(("", "", "transposed")))
    activation = draw.choice(("none", "relu", "gelu"))
    return words(tensor(dtype, (m, k)), w, _weights(dtype, (n,)), activation=activation)


def _linear_integer(draw: Draw, dtype: str) -> str:
    m, k, n = _layer_lengths(draw)
    x = tensor(dtype, (m, k), bounds="0:255" if dtype == "u8" else "-128:127")
    scales = (_weights("f32", shape, bounds="0.001:0.01") for shape in ((), (n,)))
    return words(x, _weights("i8", (k, n), bounds=SMALL_BYTES), *scales)


def _attention(draw: Draw, dtype: str) -> str:
    keys, width = draw.choice((16, 50, 128, 197, 512)), draw.choice((32, 64, 64, 80, 128))
    queries = draw.choice((1, 8, keys, keys))
    batch, heads = draw.choice((1, 1, 2)), draw.choice((1, 6, 12))
    q, k, v = (tensor(dtype, (batch, heads, n, width), bounds="-1:1") for n in (queries, keys, keys))
    return words(q, k, v, is_causal=int(queries == keys and draw.random() < 0.5))


class Windows:
    """Square images or sequences, and the placement of a kernel on them."""

    def __init__(self, draw: Draw, dtype: str, kernels: Shape) -> None:
        self.dtype, self.axes = dtype, draw.choice((1, 2, 2, 2))
        self.batch, self.channels = draw.choice((1, 1, 2, 8)), draw.choice((1, 3, 16, 24, 64, 128, 256))
        pixels = 2 ** draw.uniform(15, 20) / self.batch / self.channels
        self.side = max(7, round(pixels ** (1 / self.axes)))
        self.view = draw.choice(("", "channels_last"))
        self.kernel = draw.choice(kernels)
        self.stride, self.pad = draw.choice((1, 2)), draw.choice((0, self.kernel // 2))

    def words(self, out_channels: int, *parameters: str, **attrs: object) -> str:
        """The output has the layout of the input."""
        x = tensor(self.dtype, (self.batch, self.channels, *[self.side] * self.axes), self.view)
        call = words(
            x, *parameters, strides=[self.stride] * self.axes, pads=[self.pad] * 2 * self.axes, **attrs
        )

        out_side = (self.side + 2 * self.pad - self.kernel) // self.stride + 1
        y = layout(self.dtype, (self.batch, out_channels, *[out_side] * self.axes), self.view)
        return f"{call} -o {y}" if self.view else call


def _conv(draw: Draw, dtype: str) -> str:
    windows = Windows(draw, dtype, kernels=(1, 3, 3, 3, 5, 7))
    channels = windows.channels
    groups = draw.choice((1, 1, 1, channels, math.gcd(channels, 4)))
    filters = channels if groups > 1 else draw.choice((1, 8, 32, 64))
    w = _weights(dtype, (filters, channels // groups, *[windows.kernel] * windows.axes))
    return windows.words(filters, w, _weights(dtype, (filters,)), group=groups)


def _pool(draw: Draw, dtype: str) -> str:
    windows = Windows(draw, dtype, kernels=(2, 3, 3, 7))
    return windows.words(windows.channels, kernel_shape=[windows.kernel] * windows.axes)


def _transform(draw: Draw, dtype: str) -> str:
    length = draw.choice((8, 16, 60, 64, 97, 256, 400, 1000, 1024, 4096, 10007, 44100, 65536))
    count = math.ceil(2 ** draw.uniform(14, 21) / length)
    axis = draw.choice((0, 1, 1, 1))
    shape = (count, length) if axis else (length, count)
    return words(draw.tensor(dtype, shape, "-0.25:0.25"), axis=axis)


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
