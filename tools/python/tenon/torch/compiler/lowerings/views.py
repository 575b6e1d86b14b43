"""Operators that only rearrange or convert elements."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._sympy.functions import Max, Min, PythonMod

from ..fx import tensors_of, value_of
from ..listing import Value
from ..sizes import Size, shape_of, size_of
from .context import LOWERINGS, Context, axis_of, lowers, require


@lowers("view _unsafe_view _reshape_alias unsqueeze squeeze squeeze.dim squeeze.dims alias detach")
@lowers("clone lift_fresh_copy")
def reshape(ctx: Context, x: Value, *_: Any, **__: Any) -> Value:
    return x.reshape(*ctx.shape)


@lowers("as_strided")
def as_strided(ctx: Context, x: Value, *_: Any) -> Value:
    """PyTorch sets the strides of axes of length 1 this way, to mark a result as channels-last."""

    def placement(tensor: torch.Tensor) -> Any:
        axes = zip(shape_of(tensor.shape), shape_of(tensor.stride()), strict=True)
        return size_of(tensor.storage_offset()), [axis for axis in axes if axis[0] != 1]

    require(
        placement(value_of(ctx.node)) == placement(value_of(ctx.node.args[0])),
        "it reads memory in another order",
    )
    return x.reshape(*ctx.shape)


@lowers("expand")
def expand(ctx: Context, x: Value, *_: Any, **__: Any) -> Value:
    return x.expand(*ctx.shape)


@lowers("permute")
def permute(ctx: Context, x: Value, dims: Sequence[int]) -> Value:
    return x.permute(*(axis_of(dim, x.rank) for dim in dims))


@lowers("t transpose.int")
def transpose(ctx: Context, x: Value, first: int = 0, second: int = -1) -> Value:
    swapped = {
        axis_of(first, x.rank): axis_of(second, x.rank),
        axis_of(second, x.rank): axis_of(first, x.rank),
    }
    return x.permute(*(swapped.get(axis, axis) for axis in range(x.rank)))


def position(index: Size, length: Size) -> Size:
    """A negative index counts from the end, and stops at the start. A size's sign may not be known."""
    if index is None:
        return 0
    if isinstance(index, int):
        return index if index >= 0 else size_of(Max(length + index, 0))
    return index if index.is_nonnegative else Max(index + length * Min(Max(-index, 0), 1), 0)


@lowers("slice.Tensor")
def slice_(
    ctx: Context, x: Value, dim: int = 0, start: Size = None, end: Size = None, step: int = 1
) -> Value:
    require(isinstance(step, int), "its step may change from call to call")
    axis = axis_of(dim, x.rank)
    return x.narrow(axis, position(start, x.shape[axis]), ctx.shape[axis], min(step, 2**40))


@lowers("select.int")
def select(ctx: Context, x: Value, dim: int, index: Size) -> Value:
    axis = axis_of(dim, x.rank)
    return x.narrow(axis, position(index, x.shape[axis]), 1).reshape(*ctx.shape)


@lowers("split.Tensor split_with_sizes")
def split(ctx: Context, x: Value, _: Any, dim: int = 0) -> list[Value]:
    axis = axis_of(dim, x.rank)
    lengths = [size_of(part.shape[axis]) for part in tensors_of(ctx.node)]
    starts = itertools.accumulate(lengths, initial=0)
    return [x.narrow(axis, start, length) for start, length in zip(starts, lengths, strict=False)]


@lowers("unbind.int")
def unbind(ctx: Context, x: Value, dim: int = 0) -> list[Value]:
    return [select(ctx, x, dim, index) for index in range(len(tensors_of(ctx.node)))]


@lowers("flip")
def flip(ctx: Context, x: Value, dims: Sequence[int]) -> Value:
    for axis in [axis_of(dim, x.rank) for dim in dims if x.rank > 0]:
        x = x.narrow(axis, x.shape[axis] - 1, x.shape[axis], -1)
    return x


@lowers("cat")
def cat(ctx: Context, parts: Sequence[Value], dim: int = 0) -> Value:
    """A part of the shape [0] may stand beside any others."""
    axis = axis_of(dim, len(ctx.shape))
    return ctx.listing.concat([ctx.cast(part) for part in parts if part.shape != (0,)], axis)


@lowers("stack")
def stack(ctx: Context, parts: Sequence[Value], dim: int = 0) -> Value:
    axis = axis_of(dim, len(ctx.shape))
    return cat(ctx, [part.reshape(*part.shape[:axis], 1, *part.shape[axis:]) for part in parts], axis)


@lowers("roll")
def roll(ctx: Context, x: Value, shifts: Sequence[Size], dims: Sequence[int] = ()) -> Value:
    require(dims and x.rank > 0, "it rolls the flattened tensor")
    for shift, dim in zip(shifts, dims, strict=True):
        axis = axis_of(dim, x.rank)
        length = x.shape[axis]
        moved = PythonMod(shift, length)
        parts = [x.narrow(axis, length - moved, moved), x.narrow(axis, 0, length - moved)]
        x = ctx.listing.concat(parts, axis).with_shape(x.shape)
    return x


@lowers("repeat")
def repeat(ctx: Context, x: Value, repeats: Sequence[Size]) -> Value:
    lengths = (1,) * (len(repeats) - x.rank) + x.shape
    x = x.reshape(*itertools.chain(*((1, length) for length in lengths)))
    return x.expand(*itertools.chain(*zip(repeats, lengths, strict=True))).reshape(*ctx.shape)


@lowers("pixel_shuffle")
def pixel_shuffle(ctx: Context, x: Value, factor: int) -> Value:
    *batch, _, height, width = x.shape
    parts = x.reshape(*batch, ctx.shape[-3], factor, factor, height, width)
    order = [len(batch) + axis for axis in (0, 3, 1, 4, 2)]
    return parts.permute(*range(len(batch)), *order).reshape(*ctx.shape)


def _converted(x: Value, dtype: torch.dtype) -> Value:
    """A cast of a float saturates, where PyTorch wraps a value that is too large for a small integer."""
    is_small_integer = not dtype.is_floating_point and dtype != torch.bool and dtype.itemsize < 4
    return (x.to(torch.int64) if x.dtype.is_floating_point and is_small_integer else x).to(dtype)


@lowers("_to_copy")
def to_copy(ctx: Context, x: Value, *_: Any, **__: Any) -> Value:
    return _converted(x, ctx.dtype)


LOWERINGS["prims.convert_element_type.default"] = to_copy


@lowers("copy copy_")
def copy(ctx: Context, _: Value, source: Value, non_blocking: bool = False) -> Value:
    require(source.rank <= len(ctx.shape), "its source has more axes than its target")
    return _converted(source, ctx.dtype).expand(*ctx.shape)


def _is_never_negative(size: Size) -> bool:
    return size >= 0 if isinstance(size, int) else bool(size.is_nonnegative)


def _cuts_only_data(length: Size, end: Size, other_end: Size) -> bool:
    """Tenon's pad cuts on into the other end's border, where PyTorch raises. If that end has no border, PyTorch's
    guard on the result's length covers the cut."""
    return any(map(_is_never_negative, (end, length + end, -other_end)))


@lowers("constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d")
def pad(ctx: Context, x: Value, pads: Sequence[Size], value: Any = 0) -> Value:
    """PyTorch lists both ends of the last axis first."""
    mode = {"constant": "constant", "reflection": "reflect", "replication": "edge"}[
        ctx.name.partition("_")[0]
    ]
    require(mode == "constant" or all(map(_is_never_negative, pads)), "it may cut before it pads")
    for length, before, after in zip(x.shape[::-1], pads[::2], pads[1::2], strict=False):
        require(
            _cuts_only_data(length, before, after) and _cuts_only_data(length, after, before),
            "it may cut more than an axis has",
        )

    untouched = [0] * (x.rank - len(pads) // 2)
    ends = ctx.listing.vector([*untouched, *pads[-2::-2], *untouched, *pads[::-2]])
    return x.call("pad", ends, ctx.cast(value) if mode == "constant" else None, mode=mode)
