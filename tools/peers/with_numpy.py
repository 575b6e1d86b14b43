"""NumPy, with `out=` wherever it has one. Only its BLAS and LAPACK calls use threads."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import jobs
from .rows import DTYPES, Array, Row

VERSION = np.__version__
Call = Callable[[], Any]


def gaussian(shape: int, dtype: str) -> Call:
    rng, out = np.random.Generator(np.random.SFC64(1)), np.empty(shape, DTYPES[dtype])
    return lambda: rng.standard_normal(dtype=out.dtype, out=out)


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
    out = np.empty_like(x)
    return lambda: np.take(table, x, out=out, mode="clip")


def clip(x: Array, min: float, max: float) -> Call:
    out, low, high = np.empty(x.shape, x.dtype), x.dtype.type(min), x.dtype.type(max)
    return lambda: x.clip(low, high, out=out)


def clip_grad(x: Array, dy: Array, min: float, max: float) -> Call:
    out = np.empty_like(x)
    return lambda: np.multiply(dy, (x > min) & (x < max), out=out)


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
    make = globals().get(row.op)
    return make(*inputs, **row.attrs) if make else None
