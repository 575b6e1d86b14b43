"""Which nodes Tenon takes. Each is lowered alone and traced, and must give the dtypes and shapes that PyTorch has."""

import array
import enum
import functools
from collections.abc import Collection
from typing import Any

import torch
from torch.fx import Node

from ..._library import INVALID_ARGUMENT, UNSUPPORTED, Error
from .._sessions import Session, native
from .fx import SYMBOLIC_NUMBERS, is_copy_in_place, is_operator, is_pick, is_view, tensors_of, value_of
from .listing import CODES, Finished, Listing, Unsupported, Value
from .lower import lower, taken
from .lowerings import lowering_for
from .sizes import Sizes, shape_of, size_of


class Role(enum.Enum):
    CLAIMED = enum.auto()  # It runs in one partition.
    LEFT = enum.auto()  # PyTorch runs it, or it is an input.

    # A view, a factory, a weight or a size is made again wherever it is read: in a partition, or by PyTorch. So a
    # view that leaves a partition is a view of its base, as in eager mode.
    FLOATING = enum.auto()


class Claims:
    def __init__(
        self, graph: torch.fx.Graph, session: Session, device: torch.device, weights: Collection[Node]
    ) -> None:
        self.session, self.device, self.weights, self.sizes = session, device, weights, Sizes(graph)
        self.roles: dict[Node, Role] = {}
        self.operands: dict[Node, list[Node]] = {}  # Those that a node's lowering reads.
        self.reasons: dict[Node, str] = {}
        self._traced: dict[Any, Any] = {}
        for node in graph.nodes:
            self.operands[node] = []
            self.roles[node] = self._role_of(node)

    def new_listing(self) -> Listing:
        return Listing(lambda op, dtype: bool(native().lists_kernel(self.session.handle, op, CODES[dtype])))

    def is_known_size(self, node: Node) -> bool:
        value = value_of(node)
        return isinstance(value, torch.SymInt) and self.sizes.is_known(size_of(value))

    def _role_of(self, node: Node) -> Role:
        if node in self.weights or (node.op == "call_function" and self.is_known_size(node)):
            return Role.FLOATING
        if node.op != "call_function" or isinstance(value_of(node), SYMBOLIC_NUMBERS):
            return Role.LEFT
        if is_pick(node):
            self.operands[node] = [node.args[0]]
            return self.roles[node.args[0]]

        try:
            self.operands[node] = self._try(node)
        except (Unsupported, Error) as refusal:
            if isinstance(refusal, Error) and refusal.status not in (INVALID_ARGUMENT, UNSUPPORTED):
                raise
            self.reasons[node] = str(refusal)
            return Role.LEFT
        return Role.FLOATING if is_view(node) or not self.operands[node] else Role.CLAIMED

    def _check_tensor(self, tensor: torch.Tensor) -> None:
        if tensor.device != self.device:
            raise Unsupported(f"it has a tensor on {tensor.device}")
        if tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg() or tensor._is_zerotensor():
            raise Unsupported("it has a tensor that is not plain memory")
        if tensor.dtype not in CODES:
            raise Unsupported(f"{tensor.dtype} stays with PyTorch")
        if not all(map(self.sizes.is_known, shape_of([*tensor.shape, *tensor.stride()]))):
            raise Unsupported("a length depends on data")

    def _check_form(self, node: Node) -> None:
        lowering_for(node)
        results = tensors_of(node)
        if not is_operator(node) or not results or node.kwargs.get("pin_memory"):
            raise Unsupported("it gives no ordinary tensor")
        if is_copy_in_place(node) and node.args[0].op != "placeholder":
            raise Unsupported("it writes to no input")

        operands = [tensor for operand in node.all_input_nodes for tensor in tensors_of(operand)]
        for tensor in [results[0], *operands]:
            self._check_tensor(tensor)

        # cat takes empty parts, as of a cache that starts.
        others = [] if node.target is torch.ops.aten.cat.default else operands
        if any(0 in shape_of(tensor.shape) for tensor in [results[0], *others]):
            raise Unsupported("it has an empty tensor")

    def _try(self, node: Node) -> list[Node]:
        self._check_form(node)
        listing = self.new_listing()
        lowered = lower(listing, node, functools.partial(taken, listing))
        results = [lowered] if isinstance(lowered, Value) else [each for each in lowered if each]
        finished = Finished(listing, results)
        if not results or not all(map(self.sizes.is_known, finished.sizes)):
            raise Unsupported("a length depends on data")

        expected = [(CODES[each.dtype], list(map(self.sizes.traced, each.shape))) for each in results]
        if self._trace(finished) != expected:
            raise Unsupported("Tenon's result would have another shape")
        return finished.inputs

    def _trace(self, finished: Finished) -> Any:
        """The layers of a model repeat, and so do their listings."""
        key = finished.written(lambda _: 0), tuple(map(self.sizes.traced, finished.sizes))
        if key not in self._traced:
            shapes = native().output_shapes(native().make_partition(self.session.handle, key[0]), key[1])
            self._traced[key] = [(code, array.array("q", lengths).tolist()) for code, lengths in shapes]
        return self._traced[key]
