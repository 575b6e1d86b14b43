"""Times every model of the zoo on Tenon and on ONNX Runtime's CPU provider, with shapes that change."""

import argparse
import re
import statistics
from collections.abc import Iterator

from ..process import PausedProcess
from ..report import figure
from .contest import check_and_time
from .options import model_options, setup_of, show_table
from .timed_session import Runs, TimedSession
from .zoo import ZOO, Entry

HEADING = [
    "| Model | Tenon, ms | ONNX Runtime, ms | Speed-up | Time in Tenon's calls | Time to a first answer | Peak memory |",
    "|---|--:|--:|--:|--:|--:|--:|",
]


def measure(entry: Entry, arguments: argparse.Namespace) -> tuple[float, str]:
    """The speed-up, and the table's line."""
    inputs = entry.runs()
    work = entry.file, Runs(inputs, len(inputs)), arguments.threads
    entry.file.read_bytes()  # So that neither waits for the disk.
    with (
        PausedProcess(TimedSession, "tenon", *work) as ours,
        PausedProcess(TimedSession, "onnxruntime", *work) as theirs,
    ):
        seconds = check_and_time(ours, theirs, entry.title, entry.tolerance, arguments.rounds)
        ratios = [ours.ask(cost) / theirs.ask(cost) for cost in ("seconds_to_first_answer", "peak_bytes")]
        share = ours.ask("share_on_tenon")

    speed_up = seconds["theirs"] / seconds["ours"]
    cells = [
        entry.title,
        figure(seconds["ours"] * 1e3),
        figure(seconds["theirs"] * 1e3),
        f"**{speed_up:.2f}×**",
    ]
    cells += [f"{share:.0%}", *(f"{ratio:.2f}×" for ratio in ratios)]
    return speed_up, "| " + " | ".join(cells) + " |"


def measured_rows(arguments: argparse.Namespace) -> Iterator[str]:
    speed_ups = []
    for entry in ZOO:
        if re.search(arguments.only, f"{entry.name} {entry.title}"):
            speed_up, row = measure(entry, arguments)
            speed_ups.append(speed_up)
            yield row
    yield f"| Geometric mean of {len(speed_ups)} | | | **{statistics.geometric_mean(speed_ups):.2f}×** | | | |"


def main() -> None:
    arguments = model_options("bench.models.breadth", __doc__).parse_args()
    show_table(arguments, "bench-breadth", f"{setup_of(arguments)}.", HEADING, measured_rows(arguments))


if __name__ == "__main__":
    main()
