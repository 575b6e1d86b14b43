"""Times the models on Tenon and on ONNX Runtime's CPU provider."""

import argparse
import random
import re
import statistics
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..peers import with_peak
from ..process import PausedProcess
from ..report import draw_bars, figure, replace_generated
from ..timing import take_turns, time_turn
from .catalog import MODELS, Model, Size
from .contest import check_and_time
from .files import onnx_file
from .options import model_options, setup_of
from .timed_session import Runs, TimedSession

HEADING = [
    "| Model | Batch × length | Tenon, ms | ONNX Runtime, ms | Speed-up | New ÷ repeated shape | Of the FMA peak | Peak memory |",
    "|---|--:|--:|--:|--:|--:|--:|--:|",
]


@dataclass(frozen=True)
class Result:
    title: str
    size: str
    ours: float
    theirs: float
    new_over_repeated: float | None
    at_peak: float | None
    memory_ratio: float

    def line(self) -> str:
        share = f"{self.at_peak / self.ours:.0%}" if self.at_peak else ""
        cost = f"{self.new_over_repeated:.2f}" if self.new_over_repeated else ""
        cells = [self.title, self.size, figure(self.ours * 1e3), figure(self.theirs * 1e3)]
        cells += [f"**{self.theirs / self.ours:.2f}×**", cost, share, f"{self.memory_ratio:.2f}×"]
        return "| " + " | ".join(cells) + " |"


def seconds_at_peak(multiply_adds: float, threads: int) -> float:
    """Scaled from the best of several times for a fixed count."""
    count = 2e9
    turn = partial(time_turn, partial(with_peak.multiply_add, count, threads), seconds=0)
    return take_turns({"peak": turn}, 9, min)["peak"] * multiply_adds / count


def draw_runs(model: Model, size: Size) -> Runs:
    lengths = [size.shortest] if model.decodes else random.Random(0).sample(size.lengths, size.count)
    return Runs([model.inputs(size.batch, length) for length in lengths], size.count)


def measure(model: Model, size: Size, arguments: argparse.Namespace) -> Result:
    work = onnx_file(model.name), draw_runs(model, size), arguments.threads
    with (
        PausedProcess(TimedSession, "tenon", *work) as ours,
        PausedProcess(TimedSession, "onnxruntime", *work) as theirs,
    ):
        seconds = check_and_time(ours, theirs, model.title, model.tolerance, arguments.rounds)
        memory_ratio = ours.ask("peak_bytes") / theirs.ask("peak_bytes")
        cost = statistics.median(ours.ask("new_over_repeated") for _ in range(3)) if size.count > 1 else None

    at_peak = None
    if model.multiply_adds:
        multiply_adds = size.batch * statistics.mean(map(model.multiply_adds, size.lengths))
        at_peak = seconds_at_peak(multiply_adds, arguments.threads)
    return Result(model.title, str(size), seconds["ours"], seconds["theirs"], cost, at_peak, memory_ratio)


def parse_arguments() -> argparse.Namespace:
    parser = model_options("bench.models", __doc__)
    parser.add_argument("--chart", type=Path, help="its chart")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    results = []
    print(*HEADING, sep="\n")
    for model in MODELS:
        if re.search(arguments.only, f"{model.name} {model.title}"):
            for size in model.sizes:
                results.append(measure(model, size, arguments))
                print(results[-1].line(), flush=True)

    if arguments.page and not arguments.only:
        setup = f"{setup_of(arguments)}."
        replace_generated(arguments.page, "bench-models", [setup, "", *HEADING, *map(Result.line, results)])
    if arguments.chart and not arguments.only:
        bars = {f"{each.title}, {each.size}": each.theirs / each.ours for each in results}
        draw_bars(arguments.chart, bars, "ONNX Runtime's CPU provider")


if __name__ == "__main__":
    main()
