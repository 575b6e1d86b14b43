"""What has become of the nodes of a graph, as the graph library's rows and as text."""

import collections
from dataclasses import dataclass


@dataclass(frozen=True)
class Node:
    """A node of a model, with one of the calls that it has led to."""

    name: str
    type: str
    partition: int  # From 1, or 0 if it was left to ONNX Runtime or PyTorch.
    backend: str  # "onnxruntime" or "torch" if it was left, and empty if it needs no call of its own.
    operator: str
    runs: int
    seconds: float
    note: str  # Why it was left, what it was fused into, or that it was "timed until enqueued".


@dataclass(frozen=True)
class MissingKernel:
    """A kernel that a backend on a device lacks, or has refused a call of."""

    backend: str
    operator: str
    dtype: str
    transfers: int  # Those that it would have saved, over all runs so far.


def _fields(rows: str) -> list[list[str]]:
    return [line.split("\t") for line in rows.split("\n")[1:-1]]


def read_nodes(rows: str) -> list[Node]:
    return [
        Node(name, kind, int(partition), backend, operator, int(runs), int(nanoseconds) / 1e9, note)
        for name, kind, partition, backend, operator, runs, nanoseconds, note in _fields(rows)
    ]


def read_kernels(rows: str) -> list[MissingKernel]:
    """With the one that saves most first."""
    found = [
        MissingKernel(backend, operator, dtype, int(count))
        for backend, operator, dtype, count in _fields(rows)
    ]
    return sorted(found, key=lambda kernel: -kernel.transfers)


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _totals(calls: list[Node]) -> str:
    groups = collections.defaultdict(list)
    for call in calls:
        groups[call.backend, call.operator].append(call)
    seconds = {key: sum(call.seconds for call in group) for key, group in groups.items()}
    rows = [["BACKEND", "OPERATOR", "NODES", "TIME ms", "SHARE"]]
    for key in sorted(groups, key=seconds.__getitem__, reverse=True):
        share = seconds[key] / sum(seconds.values())
        rows.append([*key, str(len(groups[key])), f"{seconds[key] * 1e3:.3f}", f"{share:.1%}"])
    return _table(rows)


def _each_call(calls: list[Node]) -> str:
    rows = [
        [call.name, call.type, call.backend, call.operator, str(call.runs), f"{call.seconds * 1e3:.3f}"]
        for call in calls
    ]
    return _table([["NODE", "TYPE", "BACKEND", "OPERATOR", "RUNS", "TIME ms"], *rows])


def _savings(kernels: list[MissingKernel], transfers: int) -> str:
    rows = [
        [each.backend, f"{each.operator}.{each.dtype}", f"{each.transfers} of {transfers}"]
        for each in kernels
    ]
    return _table([["BACKEND", "MISSING KERNEL", "WOULD SAVE TRANSFERS"], *rows])


def describe(every: list[Node], kernels: list[MissingKernel], front_end: str) -> str:
    left = [node for node in every if not node.partition]
    calls = [node for node in every if node.runs]
    claimed = len({(node.partition, node.name) for node in every if node.partition})
    partitions = len({node.partition for node in every if node.partition})
    plural = "" if partitions == 1 else "s"
    parts = [f"Tenon has {claimed} of {claimed + len(left)} nodes, in {partitions} partition{plural}."]
    if calls:
        parts.append(_totals(calls))

    transfers = sum(call.runs for call in calls if call.operator in ("upload", "download"))
    if any(call.note == "timed until enqueued" for call in calls):
        parts.append(
            "A call on a device was timed only until it was enqueued. For its own time, give profile=True."
        )
    if kernels:
        parts.append(_savings(kernels, transfers))
    if left:
        parts.append(
            _table(
                [
                    [f"LEFT TO {front_end.upper()}", "TYPE", "BECAUSE"],
                    *([node.name, node.type, node.note] for node in left),
                ]
            )
        )
    if calls:
        parts.append(_each_call(calls))
    return "\n\n".join(parts)
