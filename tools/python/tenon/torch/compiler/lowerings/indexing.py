"""Reading and writing by index."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._sympy.functions import Min

from ..._sessions import REFUSED_INDEX
from ..listing import Kind, Value
from ..sizes import Shape, Size, size_of
from .context import Context, at_least_1d, axis_of, lowers, require
from .views import position


def _without_negatives(indices: Value) -> Value:
    """For the operators in which PyTorch does not count a negative index from the end."""
    indices = indices.to(torch.int64)
    if indices.instruction.kind == Kind.RANGE and indices.instruction.sizes[1:] == (0, 1):
        return indices
    return indices.test("less", 0).choose(REFUSED_INDEX, indices, torch.int64).with_shape(indices.shape)


def _with_length(shape: Shape, axis: int, length: Size) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def _inverse(order: Sequence[int]) -> list[int]:
    return [order.index(axis) for axis in range(len(order))]


# ---- Reading ----


@lowers("embedding")
def embedding(ctx: Context, table: Value, indices: Value, *_: Any) -> Value:
    return table.call("gather", _without_negatives(indices))


@lowers("index_select")
def index_select(ctx: Context, x: Value, dim: int, indices: Value) -> Value:
    taken = at_least_1d(x).call("gather", _without_negatives(indices), axis=axis_of(dim, x.rank))
    return taken.reshape(*ctx.shape)


@lowers("gather")
def gather(ctx: Context, x: Value, dim: int, indices: Value, sparse_grad: bool = False) -> Value:
    """With the axis last, all other axes are a batch."""
    x, indices = at_least_1d(x), at_least_1d(_without_negatives(indices))
    axis = axis_of(dim, x.rank)
    order = [*range(axis), *range(axis + 1, x.rank), axis]
    lines = x.slice(_with_length(indices.shape, axis, x.shape[axis]), [0] * x.rank, [1] * x.rank).permute(
        *order
    )
    indices = indices.permute(*order)

    taken = lines.call("gather_nd", indices.reshape(*indices.shape, 1), batch_dims=x.rank - 1)
    return taken.with_shape(indices.shape).permute(*_inverse(order)).reshape(*ctx.shape)


class _Indexing:
    """x[indices], where None keeps an axis. gather_nd and scatter_nd want the indexed axes first."""

    def __init__(self, x: Value, indices: Sequence[Value | None]) -> None:
        self.axes = [axis for axis, each in enumerate(indices) if each is not None]
        self.indices = [each for each in indices if each is not None]
        require(self.indices, "it has no index")
        require(
            all(each.dtype in (torch.int32, torch.int64) for each in self.indices), "it is indexed by a mask"
        )

        others = [axis for axis in range(x.rank) if axis not in self.axes]
        self.order = [*self.axes, *others]
        self.joint = self._joint_shape()
        self.slices = (*self.joint, *(x.shape[axis] for axis in others))

        # PyTorch puts the indices' axes in place of neighbouring indexed axes, and else first.
        are_neighbours = self.axes[-1] - self.axes[0] == len(self.axes) - 1
        count, before = len(self.joint), self.axes[0] if are_neighbours else 0
        self.as_pytorch = [
            *range(count, count + before),
            *range(count),
            *range(count + before, len(self.slices)),
        ]

    def _joint_shape(self) -> Shape:
        rank = max(each.rank for each in self.indices)
        shapes = [(1,) * (rank - each.rank) + each.shape for each in self.indices]
        return tuple(
            next((length for length in lengths if length != 1), 1) for lengths in zip(*shapes, strict=True)
        )

    def tuples(self) -> Value:
        columns = [each.to(torch.int64).expand(*self.joint).reshape(*self.joint, 1) for each in self.indices]
        return columns[0].listing.concat(columns, len(self.joint))


@lowers("index.Tensor _unsafe_index.Tensor")
def index(ctx: Context, x: Value, indices: Sequence[Value | None]) -> Value:
    by = _Indexing(x, indices)
    if len(by.axes) == 1:
        return x.call("gather", by.indices[0], axis=by.axes[0])
    return x.permute(*by.order).call("gather_nd", by.tuples()).with_shape(by.slices).permute(*by.as_pytorch)


# ---- Writing. tensor_scatter updates a cache in place, where scatter_nd would copy it. ----


def _can_write_run(x: Value, axis: int) -> bool:
    """tensor_scatter takes the first axis as a batch."""
    return axis > 0 and x.listing.has_kernel("tensor_scatter", x.dtype)


def _written_from(x: Value, axis: int, start: Value, update: Value) -> Value:
    return x.call("tensor_scatter", update, start.to(torch.int64).expand(x.shape[0]), axis=axis)


def _start_of_run(indices: Value) -> Value | None:
    """The first index, if it is the only one or if they were made as arange(n) + start."""
    if indices.shape in ((), (1,)):
        return indices
    listing = indices.listing
    if indices.instruction.op != "add":
        return None

    for counter, start in (indices.instruction.operands, indices.instruction.operands[::-1]):
        counting, first = listing.instructions[counter], listing.instructions[start]
        counts_up = counting.kind == Kind.RANGE and counting.sizes == (*indices.shape, 0, 1)
        if counts_up and first.kind == Kind.INPUT and first.sizes in ((), (1,)):
            return Value(listing, start, first.dtype, first.sizes)
    return None


def _scattered(x: Value, by: _Indexing, values: Value, reduction: str = "none") -> Value:
    """The values broadcast to the shape of x[indices]."""
    values = values.expand(*(by.slices[axis] for axis in by.as_pytorch)).permute(*_inverse(by.as_pytorch))
    front = x.permute(*by.order)
    written = front.call("scatter_nd", by.tuples(), values, reduction=reduction)
    return written.with_shape(front.shape).permute(*_inverse(by.order))


@lowers("index_put _unsafe_index_put")
def index_put(
    ctx: Context, x: Value, indices: Sequence[Value | None], values: Value, adds: bool = False
) -> Value:
    by = _Indexing(x, indices)
    require(values.rank <= len(by.slices), "its values have more axes than their target")
    axis = by.axes[0]
    if adds or len(by.axes) > 1 or by.joint != (1,) or not _can_write_run(x, axis):
        return _scattered(x, by, ctx.cast(values), "add" if adds else "none")

    given = by.indices[0].to(torch.int64)
    start = given.test("less", 0).choose(given + x.shape[axis], given, torch.int64)
    return _written_from(x, axis, start, ctx.cast(values).expand(*_with_length(x.shape, axis, 1)))


@lowers("index_copy")
def index_copy(ctx: Context, x: Value, dim: int, indices: Value, source: Value) -> Value:
    require(x.rank == source.rank > 0, "it copies a scalar")
    axis = axis_of(dim, x.rank)
    start = _start_of_run(indices)
    if start and _can_write_run(x, axis):
        return _written_from(x, axis, start, source)
    return _scattered(x, _Indexing(x, [*[None] * axis, at_least_1d(_without_negatives(indices))]), source)


def _replaced(x: Value, axis: int, start: Size, update: Value) -> Value:
    if _can_write_run(x, axis):
        return _written_from(x, axis, x.listing.scalar(start, torch.int64), update)
    end = start + update.shape[axis]
    return x.listing.concat(
        [x.narrow(axis, 0, start), update, x.narrow(axis, end, x.shape[axis] - end)], axis
    )


@lowers("slice_scatter")
def slice_scatter(
    ctx: Context, x: Value, source: Value, dim: int = 0, start: Size = None, end: Size = None, step: int = 1
) -> Value:
    require(step == 1, "it has a step")
    axis = axis_of(dim, x.rank)
    first = Min(position(start, x.shape[axis]), x.shape[axis])
    return _replaced(x, axis, size_of(first), ctx.cast(source))


@lowers("select_scatter")
def select_scatter(ctx: Context, x: Value, source: Value, dim: int, index: Size) -> Value:
    axis = axis_of(dim, x.rank)
    update = ctx.cast(source).reshape(*_with_length(x.shape, axis, 1))
    return _replaced(x, axis, position(index, x.shape[axis]), update)
