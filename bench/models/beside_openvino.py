"""Times models of fixed shapes beside OpenVINO: in f32, and at each library's faster precision."""

import argparse
import importlib.metadata
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from ..answers import relative_error
from ..process import PausedProcess
from ..report import figure
from ..timing import take_turns
from .catalog import images, sentences, spectrograms
from .generation import Inputs
from .options import TURN_SECONDS, model_options, setup_of, show_table
from .timed_session import Runs, TimedSession
from .zoo import ENTRIES

HEADING = [
    "| Model | Tenon, ms | ONNX Runtime | OpenVINO, f32 | Speed-up | Tenon, `reduced` | OpenVINO, default | Speed-up | Errors of those two |",
    "|---|--:|--:|--:|--:|--:|--:|--:|--:|",
]
IN_F32 = "tenon", "onnxruntime", "openvino_f32"
FASTER = "tenon_reduced", "openvino"

# A model of the zoo, the size's name, and the inputs.
ROWS = (
    ("resnet", "batch of 1", images(1, 224)),
    ("resnet", "batch of 8", images(8, 224)),
    ("resnet50", "batch of 1", images(1, 224)),
    ("resnet50", "batch of 8", images(8, 224)),
    ("unet", "256 × 256", images(1, 256)),
    ("minilm", "1 × 32", sentences(1, 32)),
    ("minilm", "8 × 128", sentences(8, 128)),
    ("whisper_encoder", "30 s", spectrograms(1, 3000)),
    ("vit", "batch of 1", images(1, 224)),
)


def measure(name: str, inputs: Inputs, arguments: argparse.Namespace) -> list[str]:
    work = ENTRIES[name].file, Runs([inputs], 1), arguments.threads
    with ExitStack() as stack:
        processes = {
            each: stack.enter_context(PausedProcess(TimedSession, each, *work)) for each in IN_F32 + FASTER
        }
        expected = processes["onnxruntime"].ask("answer")
        errors = [relative_error(processes[each].ask("answer"), expected) for each in FASTER]
        turns = {each: partial(process.ask, "time_turn", TURN_SECONDS) for each, process in processes.items()}
        seconds = take_turns(turns, arguments.rounds)

    cells = []
    for group in IN_F32, FASTER:
        ours, *theirs = times = [seconds[each] for each in group]
        cells += [*(figure(time * 1e3) for time in times), f"**{min(theirs) / ours:.2f}×**"]
    return [*cells, " / ".join(f"{error:.0e}" for error in errors)]


def measured_rows(arguments: argparse.Namespace) -> Iterator[str]:
    for name, size, inputs in ROWS:
        title = f"{ENTRIES[name].title}, {size}"
        if re.search(arguments.only, f"{name} {title}"):
            yield "| " + " | ".join([title, *measure(name, inputs, arguments)]) + " |"


def main() -> None:
    arguments = model_options("bench.models.beside_openvino", __doc__).parse_args()
    setup = f"{setup_of(arguments)}, OpenVINO {importlib.metadata.version('openvino')}."
    show_table(arguments, "bench-openvino", setup, HEADING, measured_rows(arguments))


if __name__ == "__main__":
    main()
