"""The process in which one provider runs one model."""

import os
import re
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import onnxruntime

from peers.process import time_turn

from .catalog import Inputs


def _open(provider: str, file: Path, threads: int) -> Any:
    if provider == "onnxruntime":
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    os.environ["TENON_THREADS"] = str(threads)
    import tenon.onnxruntime

    return tenon.onnxruntime.session(file)


def _peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def serve(pipe: Connection, provider: str, file: Path, inputs: Inputs, threads: int) -> None:
    """Sends some of the first output. Then answers each time with a run's, and None with its peak memory."""
    session = _open(provider, file, threads)
    output = session.run(None, inputs)[0]
    pipe.send(output.flat[:: output.size // 4001 + 1])
    del output
    while (seconds := pipe.recv()) is not None:
        pipe.send(time_turn(lambda: session.run(None, inputs), seconds))
    pipe.send(_peak_bytes())
