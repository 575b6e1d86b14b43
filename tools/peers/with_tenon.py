"""Tenon, through a prepared plan and into a preallocated output."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

import tenon

from . import jobs
from .rows import Array, Row

VERSION = "1.1.0"


def job_functions(threads: int) -> SimpleNamespace:
    on = tenon.Context(threads=threads)
    turns = np.exp(-2j * np.pi * np.outer(np.arange(201), np.arange(400)) / 400) * np.hanning(401)[:400]
    transform = np.array([turns.real, turns.imag], np.float32)

    def power(x: Array) -> Any:
        parts = on.matmul(
            transform, on.frame(on.pad(x, pads=(200, 40), mode="reflect"), frame_length=400, hop_length=160)
        )
        return on.reduce_sum(on.mul(parts, parts, out=parts), axes=0, keepdims=False)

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
    named = {"out": call.result, **row.attrs}
    return call if row.prepared else lambda: operator(*inputs, **named)
