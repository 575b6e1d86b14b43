"""One provider on one model."""

import os
import re
from pathlib import Path
from typing import Any

import onnxruntime

from ..answers import sample
from ..process import Contestant
from .catalog import Inputs


def _open(provider: str, file: Path, threads: int) -> Any:
    if provider == "onnxruntime":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    os.environ["TENON_THREADS"] = str(threads)
    import tenon.onnxruntime

    return tenon.onnxruntime.session(file)


class TimedSession(Contestant):
    def __init__(self, provider: str, file: Path, inputs: Inputs, threads: int) -> None:
        session = _open(provider, file, threads)
        self.run = lambda: session.run(None, inputs)

    def answer(self) -> Any:
        return sample(self.run()[0])

    def peak_bytes(self) -> int:
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
