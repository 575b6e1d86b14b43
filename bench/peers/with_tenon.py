"""Tenon, through a prepared plan and into a preallocated output."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tenon

from ..calls import Array, Call, aligned, numpy_dtype
from ..timing import Run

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


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    context = tenon.Context(threads=threads)
    if call.backend and call.backend not in context.backends():
        return None

    operator, named, output = context.operator(call.op), dict(call.attrs), call.outputs[0]
    given = [
        context.constant(x) if operand.is_constant else x
        for x, operand in zip(inputs, call.inputs, strict=True)
    ]
    if output.given_strides:
        named["out"] = output.view_of(aligned(np.empty(output.span, numpy_dtype(output.dtype))))

    try:
        prepared = operator.prepare(*given, backend=call.backend, **named)
    except tenon.Error:
        return None
    named["out"] = prepared.result
    return prepared if call.prepared else lambda: operator(*inputs, **named)
