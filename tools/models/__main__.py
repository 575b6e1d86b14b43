"""Times the models on Tenon and on ONNX Runtime's CPU provider."""

import argparse
import contextlib
import re
import statistics
import sys
import timeit
from dataclasses import dataclass
from pathlib import Path

import onnxruntime

from peers import with_peak
from peers.process import PausedProcess
from peers.report import draw_bars, figure, processor, replace_generated

from .catalog import MODELS, Model, onnx_file
from .compare import relative_error
from .timed_session import serve

HEADING = [
    "| Model | Batch × length | Tenon, ms | ONNX Runtime, ms | Speed-up | Of the FMA peak | Peak memory |",
    "|---|--:|--:|--:|--:|--:|--:|",
]


@dataclass(frozen=True)
class Result:
    title: str
    size: str
    ours: float
    theirs: float
    at_peak: float | None
    memory_ratio: float

    def line(self) -> str:
        share = f"{self.at_peak / self.ours:.0%}" if self.at_peak else ""
        cells = [self.title, self.size, figure(self.ours * 1e3), figure(self.theirs * 1e3)]
        cells += [f"**{self.theirs / self.ours:.2f}×**", share, f"{self.memory_ratio:.2f}×"]
        return "| " + " | ".join(cells) + " |"


def seconds_at_peak(multiply_adds: float, threads: int) -> float:
    sample = 2e9
    best = min(timeit.repeat(lambda: with_peak.multiply(int(2 * sample), threads), number=1, repeat=9))
    return best * multiply_adds / sample


def measure(model: Model, batch: int, length: int, arguments: argparse.Namespace) -> Result:
    file, inputs = onnx_file(model.name), model.inputs(batch, length)
    with contextlib.ExitStack() as stack:
        ours, theirs = (
            stack.enter_context(
                contextlib.closing(PausedProcess(serve, provider, file, inputs, arguments.threads))
            )
            for provider in ("tenon", "onnxruntime")
        )
        error = relative_error(ours.greeting, theirs.greeting)
        if not error < (1e-4 if model.multiply_adds else 0.3):
            sys.exit(f"{model.title}: the two answers differ by {error:.2g}")
        turns = [(ours.ask(0.3), theirs.ask(0.3)) for _ in range(arguments.rounds)]
        memory_ratio = ours.ask(None) / theirs.ask(None)
    our_time, their_time = map(statistics.median, zip(*turns, strict=True))
    at_peak = (
        seconds_at_peak(batch * model.multiply_adds(length), arguments.threads)
        if model.multiply_adds
        else None
    )
    return Result(model.title, f"{batch} × {length}", our_time, their_time, at_peak, memory_ratio)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="models", description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--only", default="", help="a regular expression for the models; the page is then left alone"
    )
    parser.add_argument("--page", type=Path, help="the page whose table is replaced")
    parser.add_argument("--chart", type=Path, help="its chart")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    results = []
    print(*HEADING, sep="\n")
    for model in MODELS:
        if re.search(arguments.only, f"{model.name} {model.title}"):
            for batch, length in model.sizes:
                results.append(measure(model, batch, length, arguments))
                print(results[-1].line(), flush=True)
    if arguments.page and not arguments.only:
        setup = f"{processor()}, {arguments.threads} threads, ONNX Runtime {onnxruntime.__version__}."
        replace_generated(arguments.page, "bench-models", [setup, "", *HEADING, *map(Result.line, results)])
    if arguments.chart and not arguments.only:
        bars = {f"{each.title}, {each.size}": each.theirs / each.ours for each in results}
        draw_bars(arguments.chart, bars, "ONNX Runtime's CPU provider")


if __name__ == "__main__":
    main()
