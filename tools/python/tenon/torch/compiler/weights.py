"""Constants: the tensors that a model spells out, those that are frozen, and what follows from them."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.fx import Node
from torch.fx.node import map_arg

from .._sessions import Session, native
from .fx import has_side_effects, is_operator, is_pick, placeholders, tensors_of, value_of
from .listing import CODES
from .sizes import shape_of

aten = torch.ops.aten

# A view of the whole of a weight shares its packed forms.
_WHOLE_VIEWS = (
    aten.t.default,
    aten.transpose.int,
    aten.permute.default,
    aten.view.default,
    aten._unsafe_view.default,
    aten.expand.default,
    aten.unsqueeze.default,
    aten.detach.default,
    aten.alias.default,
)


def is_fixed_on_cpu(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.dtype not in CODES:
        return False
    return value.device.type == "cpu" and all(isinstance(length, int) for length in shape_of(value.shape))


def _is_literal(module: Any, node: Node) -> bool:
    """torch.tensor([1, 2]) becomes an attribute of the graph, which each run copies."""
    if node.op != "get_attr" or any(user.target is not aten.lift_fresh_copy.default for user in node.users):
        return False
    return not is_fake(operator.attrgetter(node.target)(module))


def _bytes_of(node: Node) -> int:
    return sum(int(tensor.numel() * tensor.element_size()) for tensor in tensors_of(node))


class Weights:
    """The nodes whose values are known before any run. PyTorch computes them, once a partition needs them."""

    def __init__(self, module: Any, frozen: Mapping[int, torch.Tensor]) -> None:
        inputs = placeholders(module.graph)
        self._given = {inputs[position]: tensor for position, tensor in frozen.items()}
        self._constants = set(self._given)
        for node in module.graph.nodes:
            if _is_literal(module, node) and is_fixed_on_cpu(value_of(node)):
                self._given[node] = operator.attrgetter(node.target)(module)
            if node in self._given or self._follows_from_constants(node):
                self._constants.add(node)

        self.nodes = {node for node in self._constants if node.target not in _WHOLE_VIEWS}

    def _follows_from_constants(self, node: Node) -> bool:
        """A result that is larger than its operands, as dequantised weights are, is computed in each run."""
        operands = node.all_input_nodes
        if not operands or not self._constants.issuperset(operands):
            return False
        if is_pick(node):
            return True
        if not is_operator(node) or node.target.namespace != "aten" or has_side_effects(node):
            return False
        if torch.Tag.nondeterministic_seeded in node.target.tags:
            return False

        results = tensors_of(node)
        if not results or not all(map(is_fixed_on_cpu, results)):
            return False
        return bool(
            max(each.numel() * each.element_size() for each in results) <= sum(map(_bytes_of, operands))
        )

    def _computed(self, node: Node, known: dict[Node, Any]) -> Any:
        if node in self._given:
            return self._given[node]
        if node not in known:
            arguments, named = map_arg(
                (node.args, node.kwargs), lambda operand: self._computed(operand, known)
            )
            known[node] = node.target(*arguments, **named)
        return known[node]

    def _made_from(self, node: Node) -> Any:
        """What tells a weight from the others, in any graph of the model."""
        if node in self._given:
            return id(self._given[node])
        return hash(
            (
                node.target,
                str(map_arg(node.args, lambda _: None)),
                *map(self._made_from, node.all_input_nodes),
            )
        )

    def address_in(self, session: Session, node: Node) -> int:
        """The session compares the bytes with those of an earlier weight, so an equal key alone shares nothing."""
        with torch.no_grad():
            values = self._computed(node, {}).detach().resolve_neg().contiguous()
        key = self._made_from(node), values.dtype, values.shape
        session.weights[key] = native().add_weight(session.handle, values, session.weights.get(key, 0))
        return session.weights[key]
