"""Which inputs `freezing` turns into constants, and the function that keeps a compile for each set of them."""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._dynamo.source import is_from_unspecialized_param_buffer_source
from torch.fx import Node

from .._sessions import native
from .fx import placeholders, storages_of, storages_written_by, value_of
from .weights import is_fixed_on_cpu

# From the frozen tensors, by their positions, to a function of the list of all inputs.
Compiler = Callable[[dict[int, torch.Tensor]], Callable[..., Any]]


@dataclass(frozen=True)
class Positions:
    """Among the inputs of a graph."""

    parameters: Sequence[int] = ()
    buffers: Sequence[int] = ()


def _is_buffer(node: Node, example: Any) -> bool:
    source = getattr(node.meta.get("grapharg"), "source", None)
    return (
        type(example) is torch.Tensor
        and source is not None
        and is_from_unspecialized_param_buffer_source(source)
    )


def model_inputs(module: Any, example_inputs: Sequence[Any]) -> Positions:
    """In Dynamo's graph."""
    inputs = list(enumerate(zip(placeholders(module.graph), example_inputs, strict=False)))
    return Positions(
        [position for position, (_, example) in inputs if type(example) is torch.nn.Parameter],
        [position for position, (node, example) in inputs if _is_buffer(node, example)],
    )


def frozen_inputs(graph: torch.fx.Graph, of_model: Positions) -> Positions:
    """In AOTAutograd's graph, without those that it writes to."""
    written = {storage for node in graph.nodes for storage in storages_written_by(node)}
    positions = {
        getattr(node.meta.get("desc"), "idx", None): position
        for position, node in enumerate(placeholders(graph))
        if is_fixed_on_cpu(value_of(node)) and not storages_of(node) & written
    }
    return Positions(
        *(
            [positions[each] for each in kind if each in positions]
            for kind in (of_model.parameters, of_model.buffers)
        )
    )


@dataclass(frozen=True)
class _Compile:
    function: Callable[..., Any]
    buffers: list[tuple[int, torch.Tensor, int | None]]  # Each frozen one's position, tensor and any version.

    def unchanged_buffers(self, arguments: list[Any]) -> list[int]:
        return [
            position
            for position, buffer, version in self.buffers
            if arguments[position] is buffer and (version is None or buffer._version == version)
        ]


class CompiledGraph:
    """What AOTAutograd calls. It compiles at its first call, when the weights are real.

    Dynamo uses one graph for all modules of a kind. So each set of parameters has a compile of its own, which lasts
    as long as they do. A buffer may be a model's state, which another graph writes or replaces. Once that has
    happened, it is an ordinary input.
    """

    def __init__(self, compiler: Compiler, frozen: Positions) -> None:
        self._boxed_call = True  # AOTAutograd then passes the inputs as one list.
        self._compiler, self._frozen, self._lock = compiler, frozen, threading.Lock()
        self._compiles: dict[bytes, _Compile] = {}
        self._parameters, self._identities = tuple(frozen.parameters), native().identities

    def __call__(self, arguments: list[Any]) -> Any:
        key = self._identities(arguments, self._parameters)
        found = self._compiles.get(key)
        if not found or (found.buffers and len(found.unchanged_buffers(arguments)) < len(found.buffers)):
            found = self._compile(key, arguments)
        return found.function(arguments)

    def _compile(self, key: bytes, arguments: list[Any]) -> _Compile:
        with self._lock:
            earlier = self._compiles.get(key)
            buffers = earlier.unchanged_buffers(arguments) if earlier else self._frozen.buffers
            if earlier and len(buffers) == len(earlier.buffers):
                return earlier  # Another thread has compiled it.

            frozen = {position: arguments[position] for position in [*self._frozen.parameters, *buffers]}
            watched = [
                (each, frozen[each], None if frozen[each].is_inference() else frozen[each]._version)
                for each in buffers
            ]
            made = self._compiles[key] = _Compile(self._compiler(frozen), watched)

        for position in self._frozen.parameters:
            weakref.finalize(arguments[position], _forget, weakref.ref(self), key).atexit = False
        return made


def _forget(reference: Callable[[], CompiledGraph | None], key: bytes) -> None:
    if graph := reference():
        graph._compiles.pop(key, None)
