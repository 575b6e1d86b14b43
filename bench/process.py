"""Each library lives in its own process, which is stopped while another is timed. So no spinning thread, allocator
or BLAS of one library can touch another."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from .timing import Run, time_turn


class Contestant:
    """The object that a PausedProcess holds. A subclass sets `run` to the work that is timed."""

    run: Run

    def time_turn(self, seconds: float) -> float:
        return time_turn(self.run, seconds)


def _serve(pipe: Connection, make: Callable[..., Contestant], *arguments: Any) -> None:
    try:
        contestant = make(*arguments)
    except ImportError as error:
        pipe.send(error)
        return
    pipe.send(None)

    while True:
        method, *given = pipe.recv()
        pipe.send(getattr(contestant, method)(*given))


class PausedProcess:
    """Holds `make(*arguments)` in a process that runs only while it is asked something."""

    def __init__(self, make: Callable[..., Contestant], *arguments: Any) -> None:
        self._pipe, child_end = multiprocessing.Pipe()
        spawning = multiprocessing.get_context("spawn")
        self._process = spawning.Process(target=_serve, args=(child_end, make, *arguments))
        self._process.start()
        child_end.close()

        if error := self._pipe.recv():
            raise error
        self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        assert self._process.pid
        os.kill(self._process.pid, number)

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the contestant, and returns the result."""
        self._signal(signal.SIGCONT)
        self._pipe.send((method, *arguments))
        answer = self._pipe.recv()
        self._signal(signal.SIGSTOP)
        return answer

    def __enter__(self) -> "PausedProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
