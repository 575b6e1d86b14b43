"""The FX graph that replaces PyTorch's. It runs the nodes that are left, allocates each partition's outputs with the
strides of eager mode, and calls the partitions. It takes its inputs as one list."""

import collections
import operator
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.fx import Node

from .claims import Claims, Role
from .fx import is_copy_in_place, placeholders, value_of
from .listing import Finished
from .partition import Partition
from .sizes import Size, evaluator, shape_of, size_of
from .stages import Stages

# Inductor's own allocation, which skips the dispatcher.
_empty_on_cpu = torch._C._dynamo.guards._empty_strided_cpu


class OuterGraph:
    def __init__(
        self, original: torch.fx.Graph, claims: Claims, address_of_weight: Callable[[Node], int]
    ) -> None:
        self.graph, self._claims, self._address_of_weight = torch.fx.Graph(), claims, address_of_weight
        self._arguments = self.graph.placeholder("arguments")
        self._positions = {node: position for position, node in enumerate(placeholders(original))}
        self._nodes: dict[Node, Node] = {}
        self._sizes: dict[Size, Node] = {}

        by_time = collections.defaultdict(list)
        for node, time in Stages(original, claims).times.items():
            if node.op == "call_function" and claims.roles[node] != Role.FLOATING:
                by_time[time].append(node)

        calls = self._plan_partitions(by_time, original.output_node())
        for time in sorted(by_time):
            if time in calls:
                self._add_partition(*calls[time])
            elif time % 2:
                for node in by_time[time]:
                    self._add_copy(node)
        self._add_copy(original.output_node())

    # ---- Which values leave their partitions ----

    def _note_needed(self, nodes: Iterable[Node], needed: set[Node]) -> None:
        """PyTorch makes a floating node from its operands."""
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if node in needed or self._claims.is_known_size(node):
                continue
            needed.add(node)
            if self._claims.roles[node] == Role.FLOATING:
                pending += node.all_input_nodes

    def _plan_partitions(self, by_time: dict[int, list[Node]], output: Node) -> dict[int, tuple[Any, ...]]:
        """From the last to the first, since a partition's outputs are what later work needs."""
        needed: set[Node] = set()
        self._note_needed(output.all_input_nodes, needed)
        partitions = {
            time: Partition(self._claims, by_time[time]) for time in sorted(by_time) if time % 2 == 0
        }

        calls = {}
        for time, members in sorted(by_time.items(), reverse=True):
            if time not in partitions:
                self._note_needed((operand for node in members for operand in node.all_input_nodes), needed)
                continue

            # A write to an input comes first, so that its call writes there and not to another output.
            outputs = [node for node in members if is_copy_in_place(node)]
            outputs += [node for node in members if node in needed and not is_copy_in_place(node)]
            if outputs:
                finished = partitions[time].finish(outputs)
                self._note_needed(finished.inputs, needed)
                calls[time] = partitions[time], finished, outputs
        return calls

    # ---- Adding nodes ----

    def _size(self, size: Size) -> Any:
        if isinstance(size, int):
            return size

        if size not in self._sizes:
            if size in self._claims.sizes.sources:
                node, method, axis = self._claims.sizes.sources[size]
                source = self._node(node)
                self._sizes[size] = self.graph.call_method(method, (source, axis)) if method else source
            else:
                symbols = sorted(size.free_symbols, key=str)
                self._sizes[size] = self.graph.call_function(
                    evaluator(size, symbols), tuple(map(self._size, symbols))
                )
        return self._sizes[size]

    def _node(self, node: Node) -> Any:
        """An input, a floating node or an attribute is added where it is first needed."""
        if node in self._positions and node not in self._nodes:
            self._nodes[node] = self.graph.call_function(
                operator.getitem, (self._arguments, self._positions[node])
            )
        if node not in self._nodes:
            if self._claims.is_known_size(node):
                return self._size(size_of(value_of(node)))
            self._add_copy(node)
        return self._nodes[node]

    def _add_copy(self, node: Node) -> None:
        self._nodes[node] = self.graph.node_copy(node, self._node)

    def _input(self, node: Node) -> Any:
        if isinstance(value_of(node), torch.SymFloat):
            return self.graph.call_function(
                torch.scalar_tensor, (self._node(node),), {"dtype": torch.float64, "device": "cpu"}
            )
        return self._node(node)

    def _inputs(self, nodes: list[Node]) -> Any:
        """Hundreds of weights are picked from the list in one call."""
        are_given = all(node in self._positions and torch.is_tensor(value_of(node)) for node in nodes)
        if len(nodes) < 2 or not are_given:
            return tuple(map(self._input, nodes))
        getter = operator.itemgetter(*(self._positions[node] for node in nodes))

        def pick(arguments: list[Any]) -> Any:
            return getter(arguments)

        return self.graph.call_function(pick, (self._arguments,))

    def _output(self, node: Node) -> Any:
        if is_copy_in_place(node):
            return self._node(node.args[0])

        traced = value_of(node)
        shape, strides = (
            tuple(map(self._size, shape_of(sizes))) for sizes in (traced.shape, traced.stride())
        )
        if traced.device.type == "cpu":
            return self.graph.call_function(_empty_on_cpu, (shape, strides, traced.dtype))
        named = {"dtype": traced.dtype, "device": traced.device}
        return self.graph.call_function(torch.empty_strided, (shape, strides), named)

    def _add_partition(self, partition: Partition, finished: Finished, outputs: list[Node]) -> None:
        sizes, inputs = tuple(map(self._size, finished.sizes)), self._inputs(finished.inputs)
        results = tuple(map(self._output, outputs))
        self.graph.call_function(
            partition.runner(finished, self._address_of_weight), (sizes, inputs, results)
        )
        self._nodes.update(zip(outputs, results, strict=True))
