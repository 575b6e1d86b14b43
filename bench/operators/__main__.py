"""Times Tenon beside its peers."""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..calls import PEERS, Call, read_calls
from ..process import PausedProcess
from ..report import draw_bars
from ..timing import take_turns
from .contestant import Library, agrees
from .jobs import JOBS, Job
from .sweep import GROUP, sweep_calls
from .tables import Result, format_progress, summaries, worst_calls, write_page

TURN_SECONDS, SWEEP_TURN_SECONDS = 0.06, 0.02

# A peer that takes this many times as long as the best one gets a single turn.
FAR_BEHIND = 4

# The worst of many ratios are mostly bad luck with memory, so an ordinary call below this one is measured afresh.
DOUBTFUL_RATIO = 0.8


def sections(sweep_count: int, seed: int) -> dict[str, Sequence[Call | Job]]:
    """The rows under each heading of the page."""
    folder = Path(__file__).parent
    return {
        "Chosen rows": [*read_calls(folder / "chosen.txt"), *JOBS],
        "Products": read_calls(folder / "products.txt"),
        "The operators of models": read_calls(folder / "model_operators.txt"),
        "The worst of the ordinary calls": sweep_calls(sweep_count, seed),
    }


def start_libraries(stack: contextlib.ExitStack, threads: int) -> dict[str, PausedProcess]:
    for variable in "OMP", "OPENBLAS", "MKL":
        os.environ[f"{variable}_NUM_THREADS"] = str(threads)

    libraries = {}
    for name in "tenon", *PEERS, "copy", "peak":
        try:
            libraries[name] = stack.enter_context(PausedProcess(Library, name, threads))
        except ImportError as error:
            if name == "tenon":
                sys.exit(str(error))
            print(error, file=sys.stderr)
    return libraries


def measure(row: Call | Job, libraries: dict[str, PausedProcess], rounds: int) -> Result | None:
    invited = [name for name in libraries if name in ("tenon", *row.rivals, row.beside)]
    answers = {name: answer for name in invited if (answer := libraries[name].ask("load", row)) is not None}
    rivals = [name for name in answers if name in row.rivals]
    if "tenon" not in answers or not rivals:
        return None

    # In the sweep a peer with another answer sits out, since some keep long sums of 16-bit floats in 16 bits.
    differing = [name for name in rivals if not agrees(row, answers[name], answers["tenon"])]
    if differing and (row.group != GROUP or differing == rivals):
        sys.exit(f"{row.title}: {differing[0]} gives another answer")

    def is_far_behind(name: str, first_round: dict[str, float]) -> bool:
        best = min(first_round[rival] for rival in rivals if rival in first_round)
        return name != "tenon" and first_round[name] >= FAR_BEHIND * best

    seconds = SWEEP_TURN_SECONDS if row.group == GROUP else TURN_SECONDS
    timed = [name for name in answers if name not in differing]
    turns = {name: partial(libraries[name].ask, "time_turn", seconds) for name in timed}
    return Result(row, take_turns(turns, rounds, is_settled=is_far_behind))


def measure_all(rows: list[Call | Job], libraries: dict[str, PausedProcess], rounds: int) -> list[Result]:
    results = []
    for row in rows:
        result = measure(row, libraries, rounds)
        if result and row.group == GROUP and result.ratio < DOUBTFUL_RATIO:
            result = measure(row, libraries, 2 * rounds)

        if result:
            results.append(result)
            print(format_progress(result), flush=True)
        else:
            print(f"| {row.title} | skipped: no backend or no rival here |", flush=True)
    return results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench.operators", description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--sweep", type=int, default=1000, metavar="COUNT", help="how many ordinary calls to draw"
    )
    parser.add_argument("--seed", type=int, default=1, help="of those calls")
    parser.add_argument(
        "--only", default="", help='a regular expression for "GROUP: ROW"; the page is then left alone'
    )
    parser.add_argument(
        "--page", type=Path, help="the page whose tables are replaced; the chart goes beside it"
    )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    chosen = {
        heading: [row for row in rows if re.search(arguments.only, f"{row.group}: {row.title}")]
        for heading, rows in sections(arguments.sweep, arguments.seed).items()
    }

    with contextlib.ExitStack() as stack:
        libraries = start_libraries(stack, arguments.threads)
        versions = {name: library.ask("version") for name, library in libraries.items()}
        tables = {heading: measure_all(rows, libraries, arguments.rounds) for heading, rows in chosen.items()}

    results = [result for table in tables.values() for result in table]
    print("", *summaries(results), "", *worst_calls(results), sep="\n")
    if arguments.page and not arguments.only:
        write_page(arguments.page, tables, versions, arguments.threads)
        bars = {result.row.title: result.ratio for result in results if not result.row.group}
        draw_bars(arguments.page.with_suffix(".svg"), bars, "the fastest peer")


if __name__ == "__main__":
    main()
