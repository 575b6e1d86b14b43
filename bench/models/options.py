"""The options that the benchmarks of models share, and the table that `--page` asks for."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import onnxruntime

from ..report import processor, replace_generated

TURN_SECONDS = 0.3


def model_options(program: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--only", default="", help="a regular expression for the models; the page is then left alone"
    )
    parser.add_argument("--page", type=Path, help="the page whose table is replaced")
    return parser


def setup_of(arguments: argparse.Namespace) -> str:
    return f"{processor()}, {arguments.threads} threads, ONNX Runtime {onnxruntime.__version__}"


def show_table(
    arguments: argparse.Namespace, target: str, setup: str, heading: list[str], rows: Iterable[str]
) -> None:
    """Prints each row as soon as it is measured. A whole table then replaces that of `make TARGET` in the page."""
    lines = [setup, "", *heading]
    print(*heading, sep="\n")
    for row in rows:
        print(row, flush=True)
        lines.append(row)

    if arguments.page and not arguments.only:
        replace_generated(arguments.page, target, lines)
