"""One provider on one model."""

import importlib
import os
import re
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime

from ..answers import sample
from ..process import Contestant
from .generation import Inputs, next_inputs


class OpenVinoSession:
    """Compiled for the shapes of one run, on which OpenVINO is fastest."""

    def __init__(self, file: Path, threads: int, inputs: Inputs, in_f32: bool) -> None:
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # So that it sends no statistics.
        import openvino

        core = openvino.Core()
        model = core.read_model(file)
        model.reshape({name: list(value.shape) for name, value in inputs.items()})
        settings = {"INFERENCE_NUM_THREADS": threads} | (
            {"INFERENCE_PRECISION_HINT": "f32"} if in_f32 else {}
        )
        self.request = core.compile_model(model, "CPU", settings).create_infer_request()

    def run(self, _outputs: None, inputs: Inputs) -> Any:
        return self.request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple()


def open_session(provider: str, file: Path, threads: int) -> Any:
    """The provider is "onnxruntime", "tenon" or "tenon_reduced"."""
    if provider == "onnxruntime":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    os.environ["TENON_THREADS"] = str(threads)
    import tenon.onnxruntime

    return tenon.onnxruntime.session(file, precision="reduced" if provider == "tenon_reduced" else "full")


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
        """Besides open_session's, the provider may be "openvino" at its default precision, or "openvino_f32"."""
        importlib.import_module("tenon.onnxruntime" if provider.startswith("tenon") else "onnxruntime")
        start = time.perf_counter()
        if provider.startswith("openvino"):
            self.session = OpenVinoSession(file, threads, runs.inputs[0], provider.endswith("f32"))
        else:
            self.session = open_session(provider, file, threads)
        self.runs = runs
        self.run = lambda: self.session.run(None, runs.inputs[0])
        self.run()
        self._seconds_to_first_answer = time.perf_counter() - start

    def seconds_to_first_answer(self) -> float:
        return self._seconds_to_first_answer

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
        if self.runs.count == 1:
            return super().time_turn(seconds)

        means, end = self.time_runs(1), time.perf_counter() + seconds / 2
        while time.perf_counter() < end:
            means += self.time_runs(1)
        return statistics.median(means)

    def new_over_repeated(self) -> float:
        new, repeated = self.time_runs(2)
        return new / repeated

    def share_on_tenon(self) -> float:
        """Of one turn's time, the part that Tenon's calls take."""
        import tenon.onnxruntime

        def seconds_so_far() -> float:
            return sum(node.seconds for node in tenon.onnxruntime.nodes(self.session))

        before = seconds_so_far()
        seconds = self.time_runs(1)[0] * self.runs.count
        return (seconds_so_far() - before) / seconds
