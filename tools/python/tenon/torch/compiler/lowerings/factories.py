"""Operators that make a tensor from numbers, or keep a triangle of one."""

from typing import Any

import torch

from ..listing import Value
from ..sizes import Size
from .context import Context, lowers, require


@lowers("zeros zeros_like new_zeros ones ones_like new_ones")
def zeros_or_ones(ctx: Context, *_: Any, **__: Any) -> Value:
    return ctx.cast(int("ones" in ctx.name)).expand(*ctx.shape)


@lowers("full full_like new_full scalar_tensor fill.Scalar fill.Tensor")
def full(ctx: Context, *arguments: Any, **_: Any) -> Value:
    return ctx.cast(arguments[-1]).expand(*ctx.shape)


@lowers("arange arange.start arange.start_step")
def arange(ctx: Context, *bounds: Any, **_: Any) -> Value:
    start = bounds[0] if len(bounds) > 1 else 0
    step = bounds[2] if len(bounds) > 2 else 1
    if not any(isinstance(number, float | Value) for number in (start, step)):
        return ctx.listing.range(ctx.shape[0], start, step).to(ctx.dtype)

    require(ctx.dtype.is_floating_point, "its start or step is not an integer")
    steps = ctx.listing.range(ctx.shape[0]).to(torch.float64)
    return steps * ctx.cast(step, torch.float64) + ctx.cast(start, torch.float64)


@lowers("tril triu")
def triangle(ctx: Context, x: Value, diagonal: Size = 0) -> Value:
    rows, columns = x.shape[-2:]
    require(not isinstance(diagonal, int) or abs(diagonal) < 2**62, "its diagonal is too far out")
    limits = ctx.listing.range(rows, diagonal).reshape(rows, 1)
    is_kept = ctx.listing.range(columns).test(
        "less_or_equal" if ctx.name == "tril" else "greater_or_equal", limits
    )
    return is_kept.choose(x, 0, x.dtype)
