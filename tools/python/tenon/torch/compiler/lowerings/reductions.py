"""Reductions and softmax. A tensor of rank 0 counts as one of a single element."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from ..listing import Value
from ..sizes import Shape
from .context import Context, at_least_1d, axis_of, lowers, require

Dims = Sequence[int] | int | None


def _axes(x: Value, dims: Dims) -> list[int]:
    """No dims means all."""
    listed = dims if isinstance(dims, list | tuple) else [] if dims is None else [dims]
    return sorted(axis_of(dim, x.rank) for dim in listed) or list(range(x.rank))


def _reduced(op: str, x: Value, dims: Dims) -> Value:
    """The reduced axes stay, with a length of 1."""
    x = at_least_1d(x)
    axes = _axes(x, dims)
    kept: Shape = tuple(1 if axis in axes else length for axis, length in enumerate(x.shape))
    return x.call(op, axes=axes).with_shape(kept)


@lowers("sum sum.dim_IntList mean mean.dim")
def sum_or_mean(ctx: Context, x: Value, dims: Dims = None, *_: Any, **__: Any) -> Value:
    require(ctx.name == "sum" or ctx.dtype.is_floating_point, "it is a mean of integers")
    return _reduced(f"reduce_{ctx.name}", ctx.cast(x), dims).reshape(*ctx.shape)


@lowers("amax max")
def maximum(ctx: Context, x: Value, dims: Dims = None, keepdim: bool = False) -> Value:
    return _reduced("reduce_max", x, dims).reshape(*ctx.shape)


def _negated(x: Value) -> Value:
    require(x.dtype.is_floating_point, "it is a minimum of integers")
    return x.call("neg").with_shape(x.shape)


@lowers("amin min")
def minimum(ctx: Context, x: Value, dims: Dims = None, keepdim: bool = False) -> Value:
    return _negated(maximum(ctx, _negated(x), dims))


@lowers("any any.dim all all.dim")
def any_or_all(ctx: Context, x: Value, dims: Dims = None, keepdim: bool = False) -> Value:
    x = x.to(torch.bool)
    if ctx.name == "any":
        return maximum(ctx, x, dims)
    return maximum(ctx, x.call("not").with_shape(x.shape), dims).call("not")


@lowers("argmax argmin")
def arg_max(ctx: Context, x: Value, dim: int | None = None, keepdim: bool = False) -> Value:
    x = x.reshape(math.prod(x.shape)) if dim is None else at_least_1d(x)
    x = _negated(x) if "min" in ctx.name else x
    return x.call("arg_max", dtype=torch.int64, axis=axis_of(dim or 0, x.rank)).reshape(*ctx.shape)


@lowers("max.dim min.dim")
def extreme_with_index(ctx: Context, x: Value, dim: int, keepdim: bool = False) -> list[Value]:
    return [(maximum if ctx.name == "max" else minimum)(ctx, x, dim), arg_max(ctx, x, dim)]


@lowers("cumsum")
def cumsum(ctx: Context, x: Value, dim: int, **_: Any) -> Value:
    return at_least_1d(ctx.cast(x)).call("cumsum", axis=axis_of(dim, x.rank)).reshape(*ctx.shape)


@lowers("var.correction var_mean.correction")
def variance(ctx: Context, x: Value, dims: Dims = None, correction: Any = None, keepdim: bool = False) -> Any:
    x = at_least_1d(ctx.widened(x))
    mean = _reduced("reduce_mean", x, dims)
    centred = x - mean
    squares = _reduced("reduce_sum", (centred * centred).with_shape(x.shape), dims)

    count = ctx.widened(math.prod(x.shape[axis] for axis in _axes(x, dims)))
    freedom = (count - ctx.widened(1 if correction is None else correction)).call("max", 0)
    result = (squares / freedom).reshape(*ctx.shape)
    return result if ctx.name == "var" else [result, mean.reshape(*ctx.shape)]


@lowers("linalg_vector_norm")
def vector_norm(ctx: Context, x: Value, order: Any = 2, dims: Dims = None, *_: Any, **__: Any) -> Value:
    require(order == 2, "it is not the 2-norm")
    x = ctx.widened(x)
    return _reduced("reduce_sum", (x * x).with_shape(x.shape), dims).call("sqrt").reshape(*ctx.shape)


@lowers("_softmax _log_softmax")
def softmax(ctx: Context, x: Value, dim: int, half_to_float: bool = False) -> Value:
    op = "log_softmax" if "log" in ctx.name else "softmax"
    return at_least_1d(ctx.cast(x)).call(op, axis=axis_of(dim, x.rank)).reshape(*ctx.shape)


@lowers("_safe_softmax")
def safe_softmax(ctx: Context, x: Value, dim: int, dtype: Any = None) -> Value:
    """A line of nothing but -inf gives zeros."""
    sees_nothing = _reduced("reduce_max", ctx.cast(x), dim).test("equal", -math.inf)
    return sees_nothing.choose(0, softmax(ctx, x, dim), ctx.dtype).reshape(*ctx.shape)


@lowers("_softmax_backward_data")
def softmax_backward(ctx: Context, gradient: Value, y: Value, dim: int, _: Any) -> Value:
    gradient, y = ctx.widened(gradient), ctx.widened(y)
    along_y = _reduced("reduce_sum", (gradient * y).with_shape(y.shape), dim)
    return (y * (gradient - along_y)).reshape(*ctx.shape)


@lowers("_log_softmax_backward_data")
def log_softmax_backward(ctx: Context, gradient: Value, y: Value, dim: int, _: Any) -> Value:
    gradient, y = ctx.widened(gradient), ctx.widened(y)
    return (gradient - y.call("exp") * _reduced("reduce_sum", gradient, dim)).reshape(*ctx.shape)
