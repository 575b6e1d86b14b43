"""The computations of the four example jobs, written once over a small set of each library's functions."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..calls import Array, Operand, Row
from ..timing import Run


@dataclass(frozen=True, kw_only=True)
class Job(Row):
    build: Callable[[SimpleNamespace], Run]  # From a library's job_functions.


def _positive(dtype: str, *shape: int) -> Array:
    return Operand(dtype, shape, bounds=(0.0625, 1.0625)).draw_memory(seed=0).reshape(shape)


def log_mel(lib: SimpleNamespace) -> Run:
    """Any positive filters cost the same as Whisper's. Each library takes the power spectrum its own best way."""
    x = lib.tensor(_positive("f32", 480000))
    filters = lib.tensor(np.random.default_rng(0).random((80, 201), np.float32))

    def run() -> Any:
        level = lib.mul(lib.log(lib.clip(lib.matmul(filters, lib.power(x)), 1e-10, None)), 0.4342944819)
        return lib.mul(lib.add(lib.clip(level, lib.add(lib.largest(level), -8.0), None), 4.0), 0.25)

    return run


def int8_network(lib: SimpleNamespace) -> Run:
    rng = np.random.default_rng(0)
    first, second = (lib.tensor(rng.integers(-127, 128, shape, np.int8)) for shape in [(784, 256), (256, 16)])
    inputs = lib.tensor(_positive("f32", 4096, 784))
    return lambda: lib.layer(
        lib.clip(lib.layer(inputs, 2.0**-6, first, 2.0**-16), 0, 6), 2.0**-4, second, 2.0**-14
    )


def roots(lib: SimpleNamespace) -> Run:
    """The eigenvalues of the companion matrices of quintics."""
    coefficients = _positive("f64", 100000, 5, 1)
    matrices = np.eye(5, k=-1) - np.pad(coefficients, [(0, 0), (0, 0), (4, 0)])
    x = lib.tensor(matrices)
    return lambda: lib.eigvals(x)


def asian_option(lib: SimpleNamespace) -> Run:
    paths, batches, steps = 1 << 20, 32, 10

    def payoff() -> float:
        sums = lib.row_sums(lib.row_cumsum(lib.normal((paths // batches, steps), 0.001, 0.2 * 0.1**0.5)))
        return float(lib.total(lib.clip(lib.add(lib.exp(lib.mul(sums, 0.1)), -1.0), 0, None)))

    return lambda: np.array([sum(payoff() for _ in range(batches)) / paths])


def _job(build: Callable[[SimpleNamespace], Run], size: str, target: float = 1) -> Job:
    name = build.__name__
    return Job(op=name, title=f"{name} {size}", build=build, rivals=("numpy", "torch"), target=target)


JOBS = [
    _job(log_mel, "f32, 30 s", target=1.5),
    _job(int8_network, "f32, 4,096 inputs"),
    _job(roots, "f64, 100,000 polynomials"),
    _job(asian_option, "f64, 1M paths"),
]
