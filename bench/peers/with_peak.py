"""The shortest time that a product could take, through peak.c: its arithmetic, or reading its larger factor."""

import ctypes
import math
from functools import partial

import numpy as np

from ..calls import BUILD, Array, Call, aligned
from ..timing import Run, take_turns, time_turn

_peak = ctypes.CDLL(str(BUILD / "peak.so"))
_peak.peak_multiply.restype = _peak.peak_read.restype = None

VERSION = ""


def multiply_add(count: float, threads: int) -> None:
    """Does `count` f32 multiply-adds, on registers."""
    _peak.peak_multiply(ctypes.c_int64(int(2 * count)), threads)


def readings(count: int, threads: int) -> dict[str, Run]:
    """The ways to read `count` bytes once."""
    start = aligned(np.ones(count, np.uint8)).ctypes.data_as(ctypes.c_void_p)  # It keeps the memory alive.
    return {
        f"{ways} streams": partial(_peak.peak_read, start, ctypes.c_int64(count), ways, threads)
        for ways in (1, 2, 4)
    }


def fastest(runs: dict[str, Run]) -> Run:
    seconds = take_turns({name: partial(time_turn, run, seconds=0) for name, run in runs.items()}, 3, min)
    return runs[min(seconds, key=seconds.__getitem__)]


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    a, b = inputs
    f32_per_element = a.itemsize / 4  # A vector holds half as many f64.
    multiply_adds = math.prod(call.outputs[0].shape) * a.shape[-1] * f32_per_element

    limits: dict[str, Run] = {
        "arithmetic": partial(multiply_add, multiply_adds, threads),
        "reading": fastest(readings(max(a.nbytes, b.nbytes), threads)),
    }
    seconds = take_turns({name: partial(time_turn, run, seconds=0) for name, run in limits.items()}, 3, min)
    return limits[max(seconds, key=seconds.__getitem__)]
