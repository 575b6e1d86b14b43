"""Tenon, through a prepared plan and into a preallocated output."""

from collections.abc import Callable
from typing import Any

import tenon

from .rows import Array, Row

VERSION = "1.0.0"


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    context = tenon.Context(threads=threads)
    if row.backend not in context.backends():
        return None
    operator = context.operator(row.op)
    try:
        call = operator.prepare(*inputs, backend=row.backend, **row.attrs)
    except tenon.Error:
        return None
    named = {"out": call.result, **row.attrs}
    return call if row.prepared else lambda: operator(*inputs, **named)
