"""Tenon beside ONNX Runtime's CPU provider, on one model."""

import sys
from functools import partial

from ..answers import relative_error
from ..process import PausedProcess
from ..timing import take_turns
from .options import TURN_SECONDS


def check_and_time(
    ours: PausedProcess, theirs: PausedProcess, title: str, tolerance: float, rounds: int
) -> dict[str, float]:
    """The seconds of "ours" and "theirs". Exits if their answers differ."""
    error = relative_error(ours.ask("answer"), theirs.ask("answer"))
    if not error < tolerance:
        sys.exit(f"{title}: the two answers differ by {error:.2g}")

    processes = {"ours": ours, "theirs": theirs}
    turns = {name: partial(each.ask, "time_turn", TURN_SECONDS) for name, each in processes.items()}
    return take_turns(turns, rounds)
