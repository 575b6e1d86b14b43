import argparse
import contextlib
import re
import statistics
import sys
from pathlib import Path

import numpy as np

from .contestant import Contestant
from .report import Result, draw_chart, format_progress, write_page
from .rows import ROWS

LIBRARIES = ("tenon", "numpy", "torch", "paddle", "onednn", "copy")


def measure(index: int, everyone: list[Contestant], rounds: int) -> Result | None:
    row = ROWS[index]
    invited = [
        each
        for each in everyone
        if each.name in ("tenon", *row.rivals) or (each.name == "copy" and row.beside_copy)
    ]
    loaded = {each: each.load(index) for each in invited}
    able = [each for each in invited if loaded[each][0]]
    if everyone[0] not in able or not any(each.name in row.rivals for each in able):
        return None
    ours = loaded[everyone[0]][1]
    for each in able:
        theirs, tolerance = loaded[each][1], 2e-2 if row.dtype == "bf16" else 2e-3
        if ours is not None and theirs is not None and not np.allclose(theirs, ours, tolerance, tolerance):
            sys.exit(
                f"{row.name}: {each.name} gives another answer, by up to {np.abs(theirs - ours).max():g}"
            )
    turns = [{each.name: each.time() for each in able} for _ in range(rounds)]
    return Result(row, {each.name: statistics.median(turn[each.name] for turn in turns) for each in able})


def main() -> None:
    parser = argparse.ArgumentParser(prog="peers", description="Times Tenon beside its peers.")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--only", default="", help="a regular expression for the rows; the page is then left alone"
    )
    parser.add_argument(
        "--page", type=Path, help="the page whose table is replaced; the chart goes beside it"
    )
    arguments = parser.parse_args()

    results, everyone = [], []
    with contextlib.ExitStack() as stack:
        for name in LIBRARIES:
            try:
                everyone.append(stack.enter_context(contextlib.closing(Contestant(name, arguments.threads))))
            except ImportError as error:
                if name == "tenon":
                    sys.exit(str(error))
                print(error, file=sys.stderr)
        for index, row in enumerate(ROWS):
            if re.search(arguments.only, row.name):
                result = measure(index, everyone, arguments.rounds)
                print(
                    format_progress(result)
                    if result
                    else f"| {row.name} | skipped: no backend or no rival here |",
                    flush=True,
                )
                results += [result] if result else []
    if arguments.page and not arguments.only:
        write_page(arguments.page, results, {each.name: each.version for each in everyone}, arguments.threads)
        draw_chart(arguments.page.with_suffix(".svg"), results)


if __name__ == "__main__":
    main()
