"""memcpy of as many bytes in all as the operator reads and writes, split over the threads."""

import ctypes
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..calls import Array, Call
from ..timing import Run

VERSION = " ".join(platform.libc_ver())


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    size = (len(inputs) + 1) * inputs[0].nbytes // 2 // threads
    source, target = np.ones((threads, size), np.uint8), np.ones((threads, size), np.uint8)
    pool = ThreadPoolExecutor(threads)

    def copy(part: int) -> None:
        ctypes.memmove(target[part].ctypes.data, source[part].ctypes.data, size)

    def run() -> None:
        others = [pool.submit(copy, part) for part in range(1, threads)]
        copy(0)
        for other in others:
            other.result()

    return run
