"""One library in the benchmark: its answer to a row, and how answers are compared."""

import importlib
from typing import Any

import numpy as np

from ..answers import sample
from ..calls import Array, Call
from ..process import Contestant
from .jobs import Job
from .sweep import GROUP

COMPARED_MATRICES = 500
TOLERANCE, LOOSE_TOLERANCE = 2e-3, 2e-2


def digest(row: Call | Job, result: Any) -> Array:
    """A summary that the same answer gives in any library."""
    if isinstance(result, tuple):
        result = result[0]
    if hasattr(result, "is_floating_point") and "bfloat16" in str(result.dtype):
        result = result.float()
    values = np.asarray(result.numpy() if hasattr(result, "numpy") else result)

    # Random numbers share only their distribution, and eigenvalues come in any order.
    if row.op == "gaussian":
        return np.array([values.mean(dtype=np.float64), values.std(dtype=np.float64)])
    if row.op in ("eigvals", "roots"):
        some = values.reshape(-1, values.shape[-1])[:COMPARED_MATRICES]
        return np.array([np.sort(some.real), np.sort(some.imag)])
    return np.asarray(sample(values), np.complex128)


def agrees(row: Call | Job, theirs: Array, ours: Array) -> bool:
    is_16_bit = isinstance(row, Call) and row.dtypes & {"f16", "bf16"}
    is_small_draw = row.op == "gaussian" and row.group == GROUP
    tolerance = LOOSE_TOLERANCE if is_16_bit or is_small_draw else TOLERANCE
    return bool(np.allclose(theirs, ours, tolerance, tolerance))


class Library(Contestant):
    def __init__(self, name: str, threads: int) -> None:
        try:
            self._module = importlib.import_module(f"bench.peers.with_{name}")
        except (ImportError, OSError) as error:
            raise ImportError(f"{name} is left out: {error}") from None
        self._threads = threads

    def version(self) -> str:
        return str(self._module.VERSION)

    def load(self, row: Call | Job) -> Array | None:
        """Sets up a row and runs it. Gives the digest of the answer, or None if the library cannot do the row."""
        self.run = lambda: None  # Frees the last row's operands before the next are made.
        if isinstance(row, Job):
            run = row.build(self._module.job_functions(self._threads))
        else:
            run = self._module.build(row, row.draw_inputs(), self._threads)
        if run is None:
            return None

        self.run = run
        result = run()
        return np.empty(0) if result is None else digest(row, result)  # The copy and the peak have no answer.
