"""One library in the benchmark, in a process of its own."""

import importlib
import os
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from .process import PausedProcess, time_turn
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


def _serve(pipe: Connection, name: str, threads: int) -> None:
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


class Contestant(PausedProcess):
    def __init__(self, name: str, threads: int) -> None:
        for variable in "OMP", "OPENBLAS", "MKL":
            os.environ[f"{variable}_NUM_THREADS"] = str(threads)
        super().__init__(_serve, name, threads)
        self.name, self.version = name, self.greeting
        if isinstance(self.version, Exception):
            self.close()
            raise ImportError(f"{name} is left out: {self.version}")

    def load(self, row: Row) -> tuple[bool, Array | None]:
        """Whether it can do the row, and the digest of its answer."""
        able, answer = self.ask(row)
        return able, answer

    def time(self, seconds: float) -> float:
        return float(self.ask(seconds))
