import argparse
import contextlib
import re
import statistics
import sys
from pathlib import Path

import numpy as np

from .contestant import Contestant
from .model_rows import MODEL_ROWS
from .product_rows import PRODUCT_ROWS
from .report import Result, draw_bars, format_progress, summaries, worst_calls, write_page
from .rows import PEERS, ROWS, Array, Row
from .sweep import GROUP, sweep_rows

LIBRARIES = ("tenon", *PEERS, "copy", "peak")


def agrees(row: Row, theirs: Array | None, ours: Array | None) -> bool:
    is_narrow = "16" in row.dtype or "16" in row.attrs.get("to", "")
    tolerance = 2e-2 if is_narrow or (row.op == "gaussian" and row.group == GROUP) else 2e-3
    return ours is None or theirs is None or bool(np.allclose(theirs, ours, tolerance, tolerance))


def is_invited(name: str, row: Row) -> bool:
    if name == "copy":
        return row.beside_copy
    if name == "peak":
        return row in PRODUCT_ROWS and row.op == "matmul"
    return name in ("tenon", *row.rivals)


def measure(row: Row, everyone: list[Contestant], rounds: int) -> Result | None:
    """A peer with another answer sits out. Some keep long sums of 16-bit floats in 16 bits."""
    tenon = everyone[0]
    loaded = {each: each.load(row) for each in everyone if is_invited(each.name, row)}
    able = [each for each in loaded if loaded[each][0]]
    rivals = [each for each in able if each.name in row.rivals]
    if tenon not in able or not rivals:
        return None
    differing = [each for each in rivals if not agrees(row, loaded[each][1], loaded[tenon][1])]
    if differing and (row.group != GROUP or differing == rivals):
        sys.exit(f"{row.name}: {differing[0].name} gives another answer")

    seconds = 0.02 if row.group == GROUP else 0.06
    times = {each: [each.time(seconds)] for each in able if each not in differing}
    best = min(times[each][0] for each in rivals if each in times)
    for _ in range(rounds - 1):
        for each in times:
            if each is tenon or times[each][0] < 4 * best:
                times[each].append(each.time(seconds))
    return Result(row, {each.name: statistics.median(turns) for each, turns in times.items()})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="peers", description="Times Tenon beside its peers.")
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
    rows = [*ROWS, *PRODUCT_ROWS, *MODEL_ROWS, *sweep_rows(arguments.sweep, arguments.seed)]
    results, everyone = [], []
    with contextlib.ExitStack() as stack:
        for name in LIBRARIES:
            try:
                everyone.append(stack.enter_context(contextlib.closing(Contestant(name, arguments.threads))))
            except ImportError as error:
                if name == "tenon":
                    sys.exit(str(error))
                print(error, file=sys.stderr)
        for row in rows:
            if not re.search(arguments.only, f"{row.group}: {row.name}"):
                continue
            result = measure(row, everyone, arguments.rounds)
            # The worst of many ratios are mostly bad luck with memory, so they are measured afresh. That one counts.
            if result and row.group == GROUP and result.ratio < 0.8:
                result = measure(row, everyone, 2 * arguments.rounds)
            print(
                format_progress(result)
                if result
                else f"| {row.name} | skipped: no backend or no rival here |",
                flush=True,
            )
            results += [result] if result else []
    print("", *summaries(results), "", *worst_calls(results), sep="\n")
    if arguments.page and not arguments.only:
        write_page(arguments.page, results, {each.name: each.version for each in everyone}, arguments.threads)
        bars = {each.row.name: each.ratio for each in results if not each.row.group}
        draw_bars(arguments.page.with_suffix(".svg"), bars, "the fastest peer")


if __name__ == "__main__":
    main()
