"""The claimed nodes of one stage, as a graph of the graph library."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import Node

from .._sessions import native
from .claims import Claims, Role
from .fx import is_pick, name_of, tensors_of, type_of
from .listing import CODES, Finished, Kind
from .lower import Results, lower, taken


class Partition:
    """`inputs` and `sizes` say what a run takes. It may be asked for any of its nodes as an output."""

    def __init__(self, claims: Claims, members: Sequence[Node]) -> None:
        self._claims, self._listing = claims, claims.new_listing()
        self._number = next(claims.session.partition_numbers)
        self._values: dict[Node, Results] = {}
        for node in members:
            self._values[node] = self._lowered(node)

    def _record(self, node: Node) -> int:
        dtype = CODES[tensors_of(node)[0].dtype]
        handle = self._claims.session.handle
        return int(native().record_node(handle, name_of(node), type_of(node), dtype, self._number, None))

    def _lowered(self, node: Node) -> Results:
        if is_pick(node):
            return self._value(node.args[0])[node.args[1]]

        # The operands come first, since a floating one has a record of its own.
        read = {operand: self._value(operand) for operand in self._claims.operands[node]}
        self._listing.origin = self._record(node)
        return lower(self._listing, node, lambda operand: read.get(operand) or taken(self._listing, operand))

    def _value(self, node: Node) -> Results:
        if node not in self._values:
            if node in self._claims.weights:
                self._values[node] = taken(self._listing, node, Kind.WEIGHT)
            elif self._claims.roles[node] == Role.FLOATING:
                self._values[node] = self._lowered(node)
            else:
                self._values[node] = taken(self._listing, node)
        return self._values[node]

    def finish(self, outputs: Sequence[Node]) -> Finished:
        return Finished(self._listing, [self._values[node] for node in outputs])

    def runner(self, finished: Finished, address_of_weight: Callable[[Node], int]) -> Callable[..., None]:
        """The function takes the sizes, the inputs and the outputs as tuples."""
        session = self._claims.session
        handle, run = (
            native().make_partition(session.handle, finished.written(address_of_weight)),
            native().run_partition,
        )

        def run_on_tenon(sizes: Any, inputs: Any, outputs: Any) -> None:
            run(handle, sizes, inputs, outputs)

        return run_on_tenon
