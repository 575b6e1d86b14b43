"""Each library lives in its own process, which is stopped while another is timed. So no spinning thread, allocator
or BLAS of one can touch another."""

import importlib
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from .rows import Array, Row


def digest(row: Row, result: Any) -> Array:
    """A summary that the same answer gives in any library."""
    if isinstance(result, tuple):
        result = result[0]
    if hasattr(result, "is_floating_point") and "bfloat16" in str(result.dtype):
        result = result.float()
    values = np.asarray(result.cpu().numpy() if hasattr(result, "cpu") else result)
    if row.op == "gaussian":
        return np.array([values.mean(dtype=np.float64), values.std(dtype=np.float64)])
    if row.op in ("eigvals", "roots"):
        some = values.reshape(-1, values.shape[-1])[:500]
        return np.array([np.sort(some.real), np.sort(some.imag)])
    return values.flat[:: values.size // 4001 + 1].astype(np.complex128)


def time_turn(call: Callable[[], Any], seconds: float) -> float:
    """The median of one call. The first wakes the threads, and counts only if it is a long one."""
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end or (len(samples) < 4 and samples[0] < 2 * seconds):
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[1:] or samples)


def _serve(name: str, threads: int, pipe: Connection) -> None:
    try:
        module = importlib.import_module(f"peers.with_{name}")
    except (ImportError, OSError) as error:
        pipe.send(error)
        return
    pipe.send(module.VERSION)
    call: Any = None
    while True:
        request = pipe.recv()
        if not isinstance(request, Row):
            pipe.send(time_turn(call, request))
            continue
        call = None
        call = module.build(request, request.inputs(), threads)
        result = call() if call else None
        pipe.send((call is not None, None if result is None else digest(request, result)))


class Contestant:
    def __init__(self, name: str, threads: int) -> None:
        for variable in "OMP", "OPENBLAS", "MKL":
            os.environ[f"{variable}_NUM_THREADS"] = str(threads)
        self.name = name
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(name, threads, theirs)
        )
        self._process.start()
        theirs.close()
        self.version = self._pipe.recv()
        if isinstance(self.version, Exception):
            raise ImportError(f"{name} is left out: {self.version}")
        self._signal(signal.SIGSTOP)

    def _signal(self, number: int) -> None:
        os.kill(self._process.pid or os.getpid(), number)

    def _ask(self, message: Row | float) -> Any:
        self._signal(signal.SIGCONT)
        self._pipe.send(message)
        answer = self._pipe.recv()
        self._signal(signal.SIGSTOP)
        return answer

    def load(self, row: Row) -> tuple[bool, Array | None]:
        """Whether it can do the row, and the digest of its answer."""
        able, answer = self._ask(row)
        return able, answer

    def time(self, seconds: float) -> float:
        return float(self._ask(seconds))

    def close(self) -> None:
        self._process.kill()
