"""NumPy, with `out=` wherever it has one. Only its BLAS and LAPACK calls use threads."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import jobs
from .rows import Array, Row, numpy_dtype

VERSION = np.__version__
Call = Callable[[], Any]


def gaussian(shape: int, dtype: str) -> Call | None:
    rng, out = np.random.Generator(np.random.SFC64(1)), np.empty(shape, numpy_dtype(dtype))
    return (lambda: rng.standard_normal(dtype=out.dtype, out=out)) if out.itemsize > 2 else None


def eigvals(x: Array) -> Call:
    return lambda: np.linalg.eigvals(x)


def frame(x: Array, frame_length: int, hop_length: int) -> Call:
    view = sliding_window_view(x, frame_length, -1)[:, ::hop_length].swapaxes(-1, -2)
    out = np.empty(view.shape, x.dtype)

    def call() -> Array:
        np.copyto(out, view)
        return out

    return call


def frame_grad(dy: Array, hop_length: int) -> Call:
    """Adds one hop's worth of every frame at a time."""
    batch, length, frames = dy.shape
    out = np.empty((batch, frames + length // hop_length, hop_length), dy.dtype)

    def call() -> Array:
        out.fill(0)
        for shift, first in enumerate(range(0, length, hop_length)):
            part = dy[:, first : first + hop_length].swapaxes(-1, -2)
            out[:, shift : shift + frames, : part.shape[-1]] += part
        return out.reshape(batch, -1)[:, : (frames - 1) * hop_length + length]

    return call


def requantize(x: Array, scale_in: float, scale_out: float) -> Call:
    table = np.rint(np.arange(256, dtype=np.float32) * np.float32(scale_out / scale_in)).astype(np.uint8)
    out = np.empty(x.shape, x.dtype)
    return lambda: np.take(table, x, out=out, mode="clip")


def clip(x: Array, min: float, max: float) -> Call:
    out, low, high = np.empty(x.shape, x.dtype), x.dtype.type(min), x.dtype.type(max)
    return lambda: x.clip(low, high, out=out)


def clip_grad(x: Array, dy: Array, min: float, max: float) -> Call:
    out = np.empty(x.shape, x.dtype)
    return lambda: np.multiply(dy, (x > min) & (x < max), out=out)


def with_output(function: Callable[..., Any], *inputs: Any, **named: Any) -> Call:
    """The output is row-major, like Tenon's."""
    out = np.array(function(*inputs, **named), order="C")
    return lambda: function(*inputs, out=out, **named)


PLAIN: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "abs": np.abs,
    "neg": np.negative,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "pow": np.power,
    "atan2": np.arctan2,
    "max": np.maximum,
    "min": np.minimum,
    "equal": np.equal,
    "less": np.less,
    "less_or_equal": np.less_equal,
    "greater": np.greater,
    "greater_or_equal": np.greater_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "is_nan": np.isnan,
    "arg_max": np.argmax,
    **{name: getattr(np.fft, name) for name in ("fft", "ifft", "rfft", "irfft")},
}


def div(a: Array, b: Array) -> Call:
    return with_output(np.floor_divide if a.dtype.kind in "iu" else np.divide, a, b)


def cast(x: Array, to: str) -> Call:
    out = np.empty(x.shape, numpy_dtype(to))

    def call() -> Array:
        np.copyto(out, x, "unsafe")
        return out

    return call


def pad(x: Array, pads: list[int], mode: Any) -> Call:
    return lambda: np.pad(x, list(zip(pads[: x.ndim], pads[x.ndim :], strict=True)), mode)


def reduce_sum(x: Array, axes: list[int]) -> Call:
    return with_output(np.add.reduce, x, tuple(axes), x.dtype)


def reduce_max(x: Array, axes: list[int]) -> Call:
    return with_output(np.maximum.reduce, x, tuple(axes))


def cumsum(x: Array, axis: int) -> Call:
    return with_output(np.add.accumulate, x, axis, x.dtype)


def matmul(a: Array, b: Array) -> Call | None:
    """It has no BLAS for 16-bit floats, and would take minutes."""
    return with_output(np.matmul, a, b) if a.itemsize > 2 else None


def relu(x: Array) -> Call:
    return with_output(np.maximum, x, x.dtype.type(0))


def where(condition: Array, x: Array, y: Array) -> Call:
    return lambda: np.where(condition, x, y)


def copy(x: Array) -> Call:
    out = np.empty(x.shape, x.dtype)

    def call() -> Array:
        np.copyto(out, x)
        return out

    return call


def gather(x: Array, indices: Array, axis: int) -> Call:
    """In its default mode it would copy its result."""
    return with_output(np.take, x, indices, axis, mode="wrap")


def gather_nd(x: Array, indices: Array) -> Call:
    columns = tuple(indices.T)
    return lambda: x[columns]


def reduce_mean(x: Array, axes: list[int]) -> Call:
    return with_output(np.mean, x, tuple(axes))


def along(scale: Array, x: Array, axis: int) -> Array:
    return scale.reshape(-1, *[1] * (x.ndim - 1 - axis)) if scale.ndim else scale


def quantize_linear(x: Array, scale: Array, axis: int = 0) -> Call:
    wide, out, steps = np.empty(x.shape, np.float32), np.empty(x.shape, np.uint8), along(scale, x, axis)
    return lambda: np.rint(np.divide(x, steps, out=wide), out=wide).clip(0, 255, out=out, casting="unsafe")


def dequantize_linear(x: Array, scale: Array, axis: int = 0) -> Call:
    return with_output(np.multiply, x, along(scale, x, axis))


def job_functions() -> SimpleNamespace:
    """NumPy's integer product has no BLAS, and f32 holds these sums exactly."""
    window, rng = np.hanning(401)[:400].astype(np.float32), np.random.Generator(np.random.SFC64(1))

    def power(x: Array) -> Any:
        return (
            np.abs(np.fft.rfft(sliding_window_view(np.pad(x, (200, 40), "reflect"), 400)[::160] * window)).T
            ** 2
        )

    return SimpleNamespace(
        tensor=lambda x: x.astype(np.float32) if x.dtype == np.int8 else x,
        add=np.add,
        mul=np.multiply,
        log=np.log,
        exp=np.exp,
        clip=np.clip,
        matmul=np.matmul,
        eigvals=np.linalg.eigvals,
        power=power,
        largest=np.max,
        total=np.sum,
        row_sums=lambda x: x.sum(1),
        row_cumsum=lambda x: x.cumsum(1),
        normal=lambda shape, mean, std: rng.normal(mean, std, shape),
        layer=lambda x, step, weights, scale: np.rint(x / step) @ weights * scale,
    )


def build(row: Row, inputs: list[Array], threads: int) -> Call | None:
    if row.is_job:
        return jobs.build(job_functions(), row, inputs)
    if row.op in PLAIN:
        return with_output(PLAIN[row.op], *inputs, **row.attrs)
    make = globals().get(row.op)
    return make(*inputs, **row.attrs) if make else None
