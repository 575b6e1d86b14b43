"""The options that the benchmarks of models share."""

import argparse
from pathlib import Path

import onnxruntime

from ..report import processor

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
