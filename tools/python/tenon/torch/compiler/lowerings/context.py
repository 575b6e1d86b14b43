"""What every lowering gets, and the table of lowerings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch.fx import Node

from ..._registration import SCHEMAS
from ..fx import is_pick, tensors_of
from ..listing import Listing, Unsupported, Value
from ..sizes import Shape, shape_of

Lowering = Callable[..., Any]
AnyLowering = TypeVar("AnyLowering", bound=Lowering)
HALVES = (torch.float16, torch.bfloat16)

# By names such as "aten.add.Tensor". All of torch.ops.tenon share the lowering "tenon".
LOWERINGS: dict[str, Lowering] = {}


def lowers(names: str) -> Callable[[AnyLowering], AnyLowering]:
    """A name without an overload is the default one."""

    def register(lowering: AnyLowering) -> AnyLowering:
        LOWERINGS.update(
            {f"aten.{name}" + ("" if "." in name else ".default"): lowering for name in names.split()}
        )
        return lowering

    return register


def lowering_for(node: Node) -> Lowering:
    lowering = LOWERINGS.get("tenon" if node.target in SCHEMAS else str(node.target))
    require(lowering is not None, "Tenon has no such operator")
    assert lowering
    return lowering


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)


def axis_of(dim: Any, rank: int) -> int:
    require(isinstance(dim, int), "its axis may change from call to call")
    return int(dim % max(rank, 1))


def at_least_1d(x: Value) -> Value:
    return x.reshape(*x.shape or [1])


@dataclass(frozen=True)
class Context:
    listing: Listing
    node: Node

    @property
    def name(self) -> str:
        """Of the operator, without its overload."""
        return str(self.node.target.overloadpacket.__name__)

    @property
    def dtype(self) -> torch.dtype:
        """Of the first result."""
        return tensors_of(self.node)[0].dtype

    @property
    def shape(self) -> Shape:
        return shape_of(tensors_of(self.node)[0].shape)

    @property
    def working(self) -> torch.dtype:
        """In which a node of several calls computes, so that it rounds once."""
        return torch.float32 if self.dtype in HALVES else self.dtype

    def wants(self, *results: int) -> bool:
        return any(is_pick(user) and user.args[1] in results for user in self.node.users)

    def cast(self, given: Any, dtype: torch.dtype | None = None) -> Value:
        """A value or a number in that dtype, which by default is the result's."""
        return self.listing.as_value(given, dtype or self.dtype).to(dtype or self.dtype)

    def widened(self, given: Any) -> Value:
        return self.cast(given, self.working)
