"""NumPy, with `out=` wherever it has one. Only its BLAS and LAPACK calls use threads."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..calls import Array, Call, numpy_dtype
from ..timing import Run

VERSION = np.__version__


def gaussian(shape: list[int], dtype: str, seed: int) -> Run | None:
    rng, out = np.random.Generator(np.random.SFC64(seed)), np.empty(shape, numpy_dtype(dtype))
    return (lambda: rng.standard_normal(dtype=out.dtype, out=out)) if out.itemsize > 2 else None


def eigvals(x: Array) -> Run:
    return lambda: np.linalg.eigvals(x)


def frame(x: Array, frame_length: int, hop_length: int) -> Run:
    return copy(sliding_window_view(x, frame_length, -1)[:, ::hop_length].swapaxes(-1, -2))


def frame_grad(dy: Array, hop_length: int) -> Run:
    """Adds one hop's worth of every frame at a time."""
    batch, length, frames = dy.shape
    out = np.empty((batch, frames + length // hop_length, hop_length), dy.dtype)

    def run() -> Array:
        out.fill(0)
        for shift, first in enumerate(range(0, length, hop_length)):
            part = dy[:, first : first + hop_length].swapaxes(-1, -2)
            out[:, shift : shift + frames, : part.shape[-1]] += part
        return out.reshape(batch, -1)[:, : (frames - 1) * hop_length + length]

    return run


def requantize(x: Array, scale_in: float, scale_out: float) -> Run:
    table = np.rint(np.arange(256, dtype=np.float32) * np.float32(scale_out / scale_in)).astype(np.uint8)
    out = np.empty(x.shape, x.dtype)
    return lambda: np.take(table, x, out=out, mode="clip")


def clip(x: Array, min: float, max: float) -> Run:
    out, low, high = np.empty(x.shape, x.dtype), x.dtype.type(min), x.dtype.type(max)
    return lambda: x.clip(low, high, out=out)


def clip_grad(x: Array, dy: Array, min: float, max: float) -> Run:
    out = np.empty(x.shape, x.dtype)
    return lambda: np.multiply(dy, (x > min) & (x < max), out=out)


def with_output(function: Callable[..., Any], *inputs: Any, **named: Any) -> Run:
    """The output is row-major, like Tenon's."""
    out = np.array(function(*inputs, **named), order="C")
    return lambda: function(*inputs, out=out, **named)


SAME_NAMES = "add abs sqrt exp log tanh sin cos equal less greater"
PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in SAME_NAMES.split()},
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "pow": np.power,
    "atan2": np.arctan2,
    "max": np.maximum,
    "min": np.minimum,
    "less_or_equal": np.less_equal,
    "greater_or_equal": np.greater_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "is_nan": np.isnan,
    "arg_max": np.argmax,
    **{name: getattr(np.fft, name) for name in ("fft", "ifft", "rfft", "irfft")},
}


def div(a: Array, b: Array) -> Run:
    return with_output(np.floor_divide if a.dtype.kind in "iu" else np.divide, a, b)


def copy(x: Array, to: str = "") -> Run:
    out = np.empty(x.shape, numpy_dtype(to) if to else x.dtype)

    def run() -> Array:
        np.copyto(out, x, "unsafe")
        return out

    return run


cast = copy


def pad(x: Array, pads: list[int], mode: Any) -> Run:
    return lambda: np.pad(x, list(zip(pads[: x.ndim], pads[x.ndim :], strict=True)), mode)


def reduce_sum(x: Array, axes: list[int]) -> Run:
    return with_output(np.add.reduce, x, tuple(axes), x.dtype)


def reduce_max(x: Array, axes: list[int]) -> Run:
    return with_output(np.maximum.reduce, x, tuple(axes))


def cumsum(x: Array, axis: int) -> Run:
    return with_output(np.add.accumulate, x, axis, x.dtype)


def matmul(a: Array, b: Array) -> Run | None:
    """NumPy has no BLAS for 16-bit floats, and would take minutes."""
    return with_output(np.matmul, a, b) if a.itemsize > 2 else None


def relu(x: Array) -> Run:
    return with_output(np.maximum, x, x.dtype.type(0))


def where(condition: Array, x: Array, y: Array) -> Run:
    return lambda: np.where(condition, x, y)


def gather(x: Array, indices: Array, axis: int) -> Run:
    """In its default mode, take would copy its result."""
    return with_output(np.take, x, indices, axis, mode="wrap")


def gather_nd(x: Array, indices: Array) -> Run:
    columns = tuple(indices.T)
    return lambda: x[columns]


def reduce_mean(x: Array, axes: list[int]) -> Run:
    return with_output(np.mean, x, tuple(axes))


def along(scale: Array, x: Array, axis: int) -> Array:
    return scale.reshape(-1, *[1] * (x.ndim - 1 - axis)) if scale.ndim else scale


def quantize_linear(x: Array, scale: Array, axis: int = 0) -> Run:
    wide, out, steps = np.empty(x.shape, np.float32), np.empty(x.shape, np.uint8), along(scale, x, axis)
    return lambda: np.rint(np.divide(x, steps, out=wide), out=wide).clip(0, 255, out=out, casting="unsafe")


def dequantize_linear(x: Array, scale: Array, axis: int = 0) -> Run:
    return with_output(np.multiply, x, along(scale, x, axis))


def job_functions(threads: int) -> SimpleNamespace:
    """NumPy's integer product has no BLAS, and f32 holds these sums exactly."""
    window, rng = np.hanning(401)[:400].astype(np.float32), np.random.Generator(np.random.SFC64(1))

    def power(x: Array) -> Any:
        frames = sliding_window_view(np.pad(x, (200, 40), "reflect"), 400)[::160]
        return np.abs(np.fft.rfft(frames * window)).T ** 2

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


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    if call.op in PLAIN:
        return with_output(PLAIN[call.op], *inputs, **call.attrs)
    make = globals().get(call.op)
    return make(*inputs, **call.attrs) if make else None
