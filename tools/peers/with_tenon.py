"""Tenon, through a prepared plan and into a preallocated output."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tenon

from . import jobs
from .rows import Array, Row, aligned

VERSION = tenon.__version__


def job_functions(threads: int) -> SimpleNamespace:
    on = tenon.Context(threads=threads)
    window = np.hanning(401)[:400].astype(np.float32)

    def power(x: Array) -> Any:
        padded = on.pad(x, pads=(200, 40), mode="reflect")
        spectrum = on.abs(on.rfft(on.mul(sliding_window_view(padded, 400)[::160], window)))
        return on.mul(spectrum, spectrum, out=spectrum).T

    return SimpleNamespace(
        tensor=np.asarray,
        add=on.add,
        mul=on.mul,
        log=on.log,
        exp=on.exp,
        clip=on.clip,
        matmul=on.matmul,
        eigvals=on.eigvals,
        power=power,
        largest=on.reduce_max,
        total=lambda x: on.reduce_sum(x, keepdims=False),
        row_sums=lambda x: on.reduce_sum(x, axes=1),
        row_cumsum=lambda x: on.cumsum(x, axis=1, out=x),
        normal=lambda shape, mean, std: on.gaussian(shape=shape, mean=mean, std=std, dtype="f64"),
        layer=lambda x, step, weights, scale: on.dequantize_linear(
            on.matmul_integer(on.quantize_linear(x, step), weights), scale
        ),
    )


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    if row.is_job:
        return jobs.build(job_functions(threads), row, inputs)
    context = tenon.Context(threads=threads)
    if row.backend and row.backend not in context.backends():
        return None
    operator = context.operator(row.op)
    given = [
        context.constant(x) if operand.is_constant else x
        for x, operand in zip(inputs, row.operands, strict=True)
    ]
    try:
        call = operator.prepare(*given, backend=row.backend, **row.attrs)
    except tenon.Error:
        return None
    if row.operands and row.operands[0].view == "channels_last":
        channels_last = np.moveaxis(aligned(np.moveaxis(call.result, 1, -1)), -1, 1)
        return operator.prepare(*given, out=channels_last, backend=row.backend, **row.attrs)
    named = {"out": call.result, **row.attrs}
    return call if row.prepared else lambda: operator(*inputs, **named)
