"""The timing loop of every benchmark.

A sample is the time of one call. A turn is the median of a contestant's samples over a short while. In a round, each
contestant takes one turn, so that a slow spell of the machine falls on all of them.
"""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

Run = Callable[[], Any]

MIN_SAMPLES = 4


def time_turn(run: Run, seconds: float, wait: Run = lambda: None, batch_seconds: float = 0) -> float:
    """The median seconds of one call. The first sample wakes the threads, and counts only if it is the only one.

    On a device, `wait` waits for the queued calls, and a sample is the mean of a batch that lasts `batch_seconds`.
    """
    samples: list[float] = []
    batch = range(1)
    wait()
    end = time.perf_counter() + seconds

    while True:
        start = time.perf_counter()
        for _ in batch:
            run()
        wait()
        now = time.perf_counter()
        samples.append((now - start) / len(batch))

        is_long_call = samples[0] >= 2 * seconds
        if now >= end and (len(samples) >= MIN_SAMPLES or is_long_call):
            return statistics.median(samples[1:] or samples)
        batch = range(1 + int(batch_seconds / samples[-1]))


def take_turns(
    turns: Mapping[str, Callable[[], float]],
    rounds: int,
    summary: Callable[[list[float]], float] = statistics.median,
    is_settled: Callable[[str, dict[str, float]], bool] = lambda name, first_round: False,
) -> dict[str, float]:
    """The summary of each contestant's turns. A contestant whose time is settled by the first round takes no more."""
    first_round = {name: turn() for name, turn in turns.items()}
    times = {name: [seconds] for name, seconds in first_round.items()}

    for _ in range(rounds - 1):
        for name, turn in turns.items():
            if not is_settled(name, first_round):
                times[name].append(turn())
    return {name: summary(seconds) for name, seconds in times.items()}
