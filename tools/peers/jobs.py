"""The computations of the four example jobs, written once over a small set of each library's functions."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .rows import Array, Row

Call = Callable[[], Any]


def log_mel(lib: SimpleNamespace, audio: Array) -> Call:
    """Any positive filters cost the same as Whisper's. Each library takes the power spectrum its own best way."""
    x, filters = lib.tensor(audio), lib.tensor(np.random.default_rng(0).random((80, 201), np.float32))

    def call() -> Any:
        level = lib.mul(lib.log(lib.clip(lib.matmul(filters, lib.power(x)), 1e-10, None)), 0.4342944819)
        return lib.mul(lib.add(lib.clip(level, lib.add(lib.largest(level), -8.0), None), 4.0), 0.25)

    return call


def int8_network(lib: SimpleNamespace, x: Array) -> Call:
    rng = np.random.default_rng(0)
    first, second = (lib.tensor(rng.integers(-127, 128, shape, np.int8)) for shape in [(784, 256), (256, 16)])
    inputs = lib.tensor(x)
    return lambda: lib.layer(
        lib.clip(lib.layer(inputs, 2.0**-6, first, 2.0**-16), 0, 6), 2.0**-4, second, 2.0**-14
    )


def roots(lib: SimpleNamespace, coefficients: Array) -> Call:
    matrices = np.eye(5, k=-1) - np.pad(coefficients, [(0, 0), (0, 0), (4, 0)])
    x = lib.tensor(matrices)
    return lambda: lib.eigvals(x)


def asian_option(lib: SimpleNamespace, paths: int) -> Call:
    def payoff() -> float:
        sums = lib.row_sums(lib.row_cumsum(lib.normal((paths // 32, 10), 0.001, 0.2 * 0.1**0.5)))
        return float(lib.total(lib.clip(lib.add(lib.exp(lib.mul(sums, 0.1)), -1.0), 0, None)))

    return lambda: np.array([sum(payoff() for _ in range(32)) / paths])


def build(lib: SimpleNamespace, row: Row, inputs: list[Array]) -> Call:
    call: Call = globals()[row.op](lib, *inputs, **row.attrs)
    return call
