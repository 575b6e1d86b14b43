"""memcpy of as many bytes in all as the operator reads and writes, split over the threads."""

import ctypes
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .rows import Array, Row

VERSION = " ".join(platform.libc_ver())


def build(row: Row, inputs: list[Array], threads: int) -> Callable[[], Any] | None:
    size = (len(inputs) + 1) * inputs[0].nbytes // 2 // threads
    source, target, pool = (
        np.ones((threads, size), np.uint8),
        np.ones((threads, size), np.uint8),
        ThreadPoolExecutor(threads),
    )

    def copy(part: int) -> None:
        ctypes.memmove(target[part].ctypes.data, source[part].ctypes.data, size)

    def call() -> None:
        others = [pool.submit(copy, part) for part in range(1, threads)]
        copy(0)
        for other in others:
            other.result()

    return call
