"""Times torch.compile's backend beside eager mode, Inductor, and the same model through the ONNX Runtime provider."""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from ..answers import relative_error, sample
from ..process import Contestant, PausedProcess
from ..report import figure, processor
from ..timing import take_turns
from .files import onnx_file
from .generation import generate, next_inputs
from .options import TURN_SECONDS, model_options, show_table
from .timed_session import open_session
from .torch_models import STEPS, WORKS, Work
from .zoo import ENTRIES, F32_TOLERANCE

HEADING = [
    "| Model | Tenon, ms | Eager | Inductor | Speed-up | Time over the provider's | Without freezing, beside eager | First call, s | Inductor's |",
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|",
]
OPTIONS = {"tenon": {"freezing": True}, "inductor": {"freezing": True}, "tenon_unfrozen": {}}


class InPyTorch(Contestant):
    def __init__(self, name: str, work: Work, threads: int, cache: str) -> None:
        """Inductor's cache is an empty folder, so its compile is cold."""
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        model = eager = work.load()
        if name == "inductor":
            from torch._inductor import config

            config.freezing = True
        elif name != "eager":
            import tenon.torch  # noqa: F401

        if name != "eager":
            model = torch.compile(
                eager, backend=name.partition("_")[0], fullgraph=True, options=OPTIONS[name]
            )
        self.run = work.bind(model, eager, work.inputs)
        start = time.perf_counter()
        self.run()
        self._first_seconds = time.perf_counter() - start

    def first_seconds(self) -> float:
        return self._first_seconds

    def answer(self) -> Any:
        return sample(self.run().numpy())


class InProvider(Contestant):
    def __init__(self, work: Work, threads: int) -> None:
        file = ENTRIES[work.onnx_name].file if work.onnx_name in ENTRIES else onnx_file(work.onnx_name)
        session = open_session("tenon", file, threads)
        if work.steps == 1:
            self.run = partial(session.run, None, work.inputs)
            return

        tokens = work.inputs["input_ids"]
        prompt = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "position_ids": np.indices(tokens.shape)[1],
        }
        for past in session.get_inputs():
            if past.name.startswith("past"):
                prompt[past.name] = np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32)
        self.run = partial(generate, session, next_inputs(session, prompt, session.run(None, prompt)), STEPS)


def measure(work: Work, arguments: argparse.Namespace) -> list[str]:
    with ExitStack() as stack:
        cache = stack.enter_context(tempfile.TemporaryDirectory())
        processes = {
            name: stack.enter_context(PausedProcess(InPyTorch, name, work, arguments.threads, cache))
            for name in ("eager", *OPTIONS)
        }
        expected = processes["eager"].ask("answer")
        for name in OPTIONS:
            if not relative_error(processes[name].ask("answer"), expected) < F32_TOLERANCE:
                sys.exit(f"{work.title}: {name} differs from eager mode")
        first = [processes[name].ask("first_seconds") for name in ("tenon", "inductor")]

        processes["provider"] = stack.enter_context(PausedProcess(InProvider, work, arguments.threads))
        turns = {name: partial(process.ask, "time_turn", TURN_SECONDS) for name, process in processes.items()}
        seconds = take_turns(turns, arguments.rounds)

    ours, eager, inductor = (seconds[name] for name in ("tenon", "eager", "inductor"))
    return [
        *(figure(each * 1e3 / work.steps) for each in (ours, eager, inductor)),
        f"**{min(eager, inductor) / ours:.2f}×**",
        f"{ours / seconds['provider']:.2f}",
        f"{eager / seconds['tenon_unfrozen']:.2f}×",
        *(f"{each:.1f}" for each in first),
    ]


def measured_rows(arguments: argparse.Namespace) -> Iterator[str]:
    for work in WORKS:
        if re.search(arguments.only, work.title):
            yield "| " + " | ".join([work.title, *measure(work, arguments)]) + " |"


def main() -> None:
    arguments = model_options("bench.models.beside_inductor", __doc__).parse_args()
    setup = f"{processor()}, {arguments.threads} threads, PyTorch {torch.__version__.partition('+')[0]}."
    show_table(arguments, "bench-torch", setup, HEADING, measured_rows(arguments))


if __name__ == "__main__":
    main()
