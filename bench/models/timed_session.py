"""One provider on one model."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from ..answers import sample
from ..process import Contestant
from .generation import Inputs, next_inputs


def open_session(provider: str, file: Path, threads: int) -> Any:
    if provider == "onnxruntime":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    os.environ["TENON_THREADS"] = str(threads)
    import tenon.onnxruntime

    return tenon.onnxruntime.session(file)


@dataclass(frozen=True)
class Runs:
    """The runs of one turn. If there are fewer inputs than runs, the later runs decode."""

    inputs: list[Inputs]
    count: int


class Measured(Contestant):
    def peak_bytes(self) -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class TimedSession(Measured):
    def __init__(self, provider: str, file: Path, runs: Runs, threads: int) -> None:
        self.session = open_session(provider, file, threads)
        self.runs = runs
        self.run = lambda: self.session.run(None, runs.inputs[0])

    def answer(self) -> Any:
        return sample(self.run()[0])

    def time_runs(self, repeats: int) -> list[float]:
        """Makes each run `repeats` times in a row. Returns the mean seconds of the first time, the second, and so on."""
        totals = [0.0] * repeats
        inputs = self.runs.inputs[0]
        results: list[Any] = []
        for index in range(self.runs.count):
            is_given = index < len(self.runs.inputs)
            inputs = self.runs.inputs[index] if is_given else next_inputs(self.session, inputs, results)
            for repeat in range(repeats):
                start = time.perf_counter()
                results = self.session.run(None, inputs)
                totals[repeat] += time.perf_counter() - start
        return [total / self.runs.count for total in totals]

    def time_turn(self, seconds: float) -> float:
        return super().time_turn(seconds) if self.runs.count == 1 else self.time_runs(1)[0]

    def new_over_repeated(self) -> float:
        new, repeated = self.time_runs(2)
        return new / repeated
