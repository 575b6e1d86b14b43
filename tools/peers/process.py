"""Each library lives in its own process, which is stopped while another is timed. So no spinning thread, allocator
or BLAS of one can touch another."""

import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from typing import Any


def time_turn(call: Callable[[], Any], seconds: float) -> float:
    """The median of one call. The first wakes the threads, and counts only if it is a long one."""
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or (len(samples) < 4 and samples[0] < 2 * seconds):
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[1:] or samples)


class PausedProcess:
    """Runs `serve(pipe, *arguments)`, which sends a greeting and then answers each message."""

    def __init__(self, serve: Callable[..., None], *arguments: Any) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, *arguments))
        self._process.start()
        theirs.close()
        self.greeting = self._pipe.recv()
        self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        os.kill(self._process.pid or os.getpid(), number)

    def ask(self, message: Any) -> Any:
        self._signal(signal.SIGCONT)
        self._pipe.send(message)
        answer = self._pipe.recv()
        self._signal(signal.SIGSTOP)
        return answer

    def close(self) -> None:
        self._process.kill()
