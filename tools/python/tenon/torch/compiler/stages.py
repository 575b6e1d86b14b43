"""When each node runs. Partition s runs at time 2 s, and the nodes that are left run at the odd times between.

A claimed node runs as early as it can. The nodes that are left keep their order, as random numbers and collectives
need. A write to memory comes after all earlier readers of that memory, and before all later ones.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node

from .claims import Claims, Role
from .fx import is_copy_in_place, is_pick, storages_read_by, storages_written_by

START = -1


def _latest(times: Iterable[int]) -> int:
    return max(times, default=START)


class Stages:
    def __init__(self, graph: torch.fx.Graph, claims: Claims) -> None:
        self.claims = claims
        self.times: dict[Node, int] = {}

        # For a floating node, `times` counts what its lowering reads, and this all that PyTorch would read.
        self._times_outside: dict[Node, int] = {}
        self._last_left = START
        self._last_read: dict[Any, int] = {}
        self._first_safe_read: dict[Any, int] = {}

        for node in graph.nodes:
            if claims.roles[node] == Role.FLOATING:
                self._place_floating(node)
            elif node.op == "call_function":
                self._place(node)
            else:
                self.times[node] = self._times_outside[node] = START

    def _after_operands_outside(self, node: Node) -> int:
        return _latest(self._times_outside[operand] for operand in node.all_input_nodes)

    def _place_floating(self, node: Node) -> None:
        self.times[node] = _latest(self.times[operand] for operand in self.claims.operands[node])
        self._times_outside[node] = (
            START if self.claims.is_known_size(node) else self._after_operands_outside(node)
        )

    def _after_other_accesses(self, node: Node) -> int:
        after_writes = _latest(
            self._first_safe_read.get(storage, START) for storage in storages_read_by(node)
        )
        after_reads = _latest(self._last_read.get(storage, START) for storage in storages_written_by(node))
        return max(after_writes, after_reads)

    def _time_if_claimed(self, node: Node) -> int:
        earliest = _latest(
            [self._after_other_accesses(node), *(self.times[each] for each in self.claims.operands[node])]
        )
        return max(earliest + earliest % 2, 0)

    def _copies_for_nothing(self, node: Node) -> bool:
        """A copy into an input gains only if its partition computes the value, and so can do that in place."""
        if not is_copy_in_place(node):
            return False
        return bool(self.times[node.args[1]] != self._time_if_claimed(node))

    def _place(self, node: Node) -> None:
        claims = self.claims
        if is_pick(node):
            self.times[node] = self._times_outside[node] = self.times[node.args[0]]
            return

        if claims.roles[node] == Role.CLAIMED and self._copies_for_nothing(node):
            claims.roles[node], claims.reasons[node] = (
                Role.LEFT,
                "its value does not come from the last partition that could write it",
            )

        if claims.roles[node] == Role.CLAIMED:
            time = self._time_if_claimed(node)
        else:
            earliest = max(
                self._last_left, self._after_operands_outside(node), self._after_other_accesses(node)
            )
            time = self._last_left = earliest | 1

        for storage in storages_read_by(node):
            self._last_read[storage] = max(self._last_read.get(storage, START), time)
        written = storages_written_by(node)
        self._first_safe_read.update(dict.fromkeys(written, time | 1))
        self.times[node] = self._times_outside[node] = time
