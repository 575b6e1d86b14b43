"""Constants: the tensors that a model spells out, and with `freezing` its parameters and buffers."""

import operator
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.source import is_from_unspecialized_param_buffer_source
from torch._subclasses.fake_tensor import is_fake
from torch.fx import Node
from torch.fx.node import map_arg

from .._sessions import Session, native
from .fx import (
    has_side_effects,
    is_operator,
    is_pick,
    placeholders,
    storages_of,
    storages_written_by,
    value_of,
)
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


def _is_fixed_on_cpu(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.dtype not in CODES:
        return False
    return value.device.type == "cpu" and all(isinstance(length, int) for length in shape_of(value.shape))


# ---- Which inputs are frozen ----


def model_inputs(module: Any, example_inputs: Sequence[Any]) -> set[int]:
    """The positions of the parameters and buffers among the inputs of Dynamo's graph."""

    def is_models(node: Node, example: Any) -> bool:
        source = getattr(node.meta.get("grapharg"), "source", None)
        is_buffer = source is not None and is_from_unspecialized_param_buffer_source(source)
        return type(example) is torch.nn.Parameter or (is_buffer and type(example) is torch.Tensor)

    inputs = zip(placeholders(module.graph), example_inputs, strict=False)
    return {position for position, (node, example) in enumerate(inputs) if is_models(node, example)}


def frozen_inputs(graph: torch.fx.Graph, of_model: set[int]) -> list[int]:
    """Their positions in AOTAutograd's graph, without those that it writes to."""
    written = {storage for node in graph.nodes for storage in storages_written_by(node)}
    return [
        position
        for position, node in enumerate(placeholders(graph))
        if getattr(node.meta.get("desc"), "idx", None) in of_model
        and _is_fixed_on_cpu(value_of(node))
        and not storages_of(node) & written
    ]


def frozen_function(
    compile_for: Callable[[dict[int, torch.Tensor]], Callable[..., Any]], positions: Sequence[int]
) -> Callable[..., Any]:
    """The function that AOTAutograd calls. It compiles at its first call, when the weights are real.

    Dynamo uses one graph for all modules of a kind. So each set of frozen tensors has a compile of its own, which
    lasts as long as they do.
    """
    compiled: dict[tuple[int, ...], Callable[..., Any]] = {}
    lock = threading.Lock()
    frozen_of = operator.itemgetter(*positions, positions[0]) if positions else lambda _: ()

    def compile_once(key: tuple[int, ...], arguments: list[Any]) -> Callable[..., Any]:
        with lock:
            if key not in compiled:
                compiled[key] = compile_for({position: arguments[position] for position in positions})
                for position in positions:
                    weakref.finalize(arguments[position], _forget, weakref.ref(run), key).atexit = False
            return compiled[key]

    def run(arguments: list[Any]) -> Any:
        key = tuple(map(id, frozen_of(arguments)))
        return (compiled.get(key) or compile_once(key, arguments))(*arguments)

    run.__dict__.update(_boxed_call=True, compiled=compiled)
    return run


def _forget(reference: Callable[[], Any], key: tuple[int, ...]) -> None:
    if run := reference():
        run.compiled.pop(key, None)


# ---- What follows from the constants ----


def _is_literal(module: Any, node: Node) -> bool:
    """torch.tensor([1, 2]) becomes an attribute of the graph, which each run copies."""
    if node.op != "get_attr" or any(user.target is not aten.lift_fresh_copy.default for user in node.users):
        return False
    return not is_fake(operator.attrgetter(node.target)(module))


def _bytes_of(node: Node) -> int:
    value = value_of(node)
    return int(value.numel() * value.element_size())


class Weights:
    """The nodes whose values are known before any run. PyTorch computes them, once a partition needs them."""

    def __init__(self, module: Any, frozen: Mapping[int, torch.Tensor]) -> None:
        inputs = placeholders(module.graph)
        self._given = {inputs[position]: tensor for position, tensor in frozen.items()}
        self._constants = set(self._given)
        for node in module.graph.nodes:
            if _is_literal(module, node) and _is_fixed_on_cpu(value_of(node)):
                self._given[node] = operator.attrgetter(node.target)(module)
            if node in self._given or self._follows_from_constants(node):
                self._constants.add(node)

        self.nodes = {
            node
            for node in self._constants
            if node.target not in _WHOLE_VIEWS and _is_fixed_on_cpu(value_of(node))
        }

    def _follows_from_constants(self, node: Node) -> bool:
        """A result that is larger than its operands, as dequantised weights are, is computed in each run."""
        operands = node.all_input_nodes
        if not operands or not self._constants.issuperset(operands):
            return False
        if is_pick(node):
            return True
        if not is_operator(node) or node.target.namespace != "aten" or has_side_effects(node):
            return False
        if node.target in (aten.split.Tensor, aten.split_with_sizes.default, aten.unbind.int):
            return True
        is_random = torch.Tag.nondeterministic_seeded in node.target.tags
        return (
            _is_fixed_on_cpu(value_of(node))
            and not is_random
            and _bytes_of(node) <= sum(map(_bytes_of, operands))
        )

    def _computed(self, node: Node, known: dict[Node, Any]) -> Any:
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
            values = self._computed(node, dict(self._given)).detach().resolve_neg().contiguous()
        key = self._made_from(node), values.dtype, values.shape
        session.weights[key] = native().add_weight(session.handle, values, session.weights.get(key, 0))
        return session.weights[key]
