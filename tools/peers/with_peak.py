"""The least time that a product could take, through peak.c: its arithmetic, or reading its larger factor."""

import ctypes
import os
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from .product_rows import peak_demands
from .rows import Array, Row

_peak = ctypes.CDLL(os.environ["PEERS_LIBRARIES"] + "/peak.so")
_peak.peak_multiply.restype = _peak.peak_read.restype = None

VERSION = ""


def multiply(operations: int, threads: int) -> None:
    _peak.peak_multiply(ctypes.c_int64(operations), threads)


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    operations, size = map(int, peak_demands(row))
    memory = np.ones(size + 64, np.uint8)
    start = ctypes.c_void_p(memory.ctypes.data + -memory.ctypes.data % 64)

    def read(_alive: Array = memory) -> None:
        _peak.peak_read(start, ctypes.c_int64(size), threads)

    limits: list[Callable[[], None]] = [lambda: multiply(operations, threads), read]
    return max(limits, key=lambda limit: min(timeit.repeat(limit, number=1, repeat=3)))
