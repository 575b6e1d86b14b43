"""Lowering one node, once its operands have their values."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx import Node
from torch.fx.node import map_arg

from .fx import is_pick, value_of
from .listing import Kind, Listing, Unsupported, Value
from .lowerings import Context, lowering_for
from .sizes import shape_of, size_of

Results = Any  # A Value, or a list with a Value for each result that is used and None for the others.


def taken(listing: Listing, node: Node, kind: Kind = Kind.INPUT) -> Value:
    """A float that changes from call to call comes as a tensor of rank 0."""
    value = value_of(node)
    if isinstance(value, torch.SymFloat):
        return listing.take(kind, node, torch.float64, ())
    if not isinstance(value, torch.Tensor):
        raise Unsupported("an operand is neither a tensor nor a number")
    return listing.take(kind, node, value.dtype, shape_of(value.shape))


def _as_traced(result: Value, traced: torch.Tensor) -> Value:
    """A lowering may leave its result in a wider dtype."""
    return result.to(traced.dtype).with_shape(traced.shape)


def lower(listing: Listing, node: Node, operand_value: Callable[[Node], Results]) -> Results:
    if is_pick(node):
        return operand_value(node.args[0])[node.args[1]]

    def argument(operand: Node) -> Any:
        value = value_of(operand)
        if isinstance(value, torch.SymFloat) and value.node.expr.is_number:
            return float(value.node.expr)
        return size_of(value) if isinstance(value, torch.SymInt | int | float) else operand_value(operand)

    arguments, named = map_arg((node.args, node.kwargs), argument)
    results = lowering_for(node)(Context(listing, node), *arguments, **named)

    traced = value_of(node)
    if isinstance(traced, torch.Tensor):
        return _as_traced(results, traced)
    if not all(map(is_pick, node.users)):
        raise Unsupported("its results are used as one tuple")
    used = {user.args[1] % len(traced) for user in node.users}
    if max(used, default=0) >= len(results):
        raise Unsupported(f"its result {max(used)} is needed, as for a gradient")
    return [_as_traced(results[index], each) if index in used else None for index, each in enumerate(traced)]
