"""Times language models on Tenon, on ONNX Runtime's CPU provider and on llama.cpp."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ..peers import with_peak
from ..process import Contestant, PausedProcess
from ..report import figure, processor
from ..timing import take_turns
from . import llama_files
from .decoders import PROMPT, LlamaDecoder, OnnxDecoder, SharedCacheDecoder, Work
from .files import SMOLLM2_FORMS, exports, made_once, onnx_file
from .options import model_options, show_table

LONG_PAST = 2048
FIRST_PROMPT = Work(f"prompt of {PROMPT}", 0, PROMPT)
DECODING = Work("decoding", 32, 1, 64)

# The engines round differently, and llama.cpp quantises SmolLM2 in its own way.
MIN_CORRELATION = 0.8

WEIGHT_BITS = {"int4": 4.5, "int8": 8}
FLOAT_BITS = 16  # SmolLM2 was trained in bf16, so even its f32 weights are packed in 16 bits.

HEADING = [
    "| Model | Work | Tenon, tokens/s | ONNX Runtime | llama.cpp | Speed-up | Of the bandwidth | Peak memory |",
    "|---|---|--:|--:|--:|--:|--:|--:|",
]


@dataclass(frozen=True)
class Model:
    title: str
    onnx: Callable[[], Path]
    works: list[Work]
    shares_cache: bool
    sizes: llama_files.Sizes
    weight_bits: float  # With their share of 16-bit scales.
    gguf: Callable[[], Path] | None = None


def _written(name: str, write: Callable[[Path], None]) -> Callable[[], Path]:
    return lambda: made_once(exports() / name, write)


def _batch_of(count: int) -> Work:
    return Work(f"decoding, batch of {count}", 32, 1, 16, count)


def _form(title: str, works: list[Work], gguf: Callable[[], Path] | None = None) -> Model:
    bits = next((bits for word, bits in WEIGHT_BITS.items() if word in title), FLOAT_BITS)
    onnx = partial(onnx_file, *SMOLLM2_FORMS[title])
    return Model(
        f"SmolLM2, {title}", onnx, works, title.startswith("builder"), llama_files.SMOLLM2_SIZES, bits, gguf
    )


HEADLINE_FORM = "builder's int4"
HEADLINE_WORKS = [
    FIRST_PROMPT,
    Work(f"prompt of {PROMPT} after {LONG_PAST:,}", LONG_PAST, PROMPT),
    DECODING,
    Work(f"decoding after {LONG_PAST:,}", LONG_PAST, 1, 32),
    *map(_batch_of, (2, 4, 8, 16)),
]
MODELS = [
    _form(HEADLINE_FORM, HEADLINE_WORKS, _written("smollm2.gguf", llama_files.write_smollm2_gguf)),
    Model(
        "Two layers of a 7B model, int4",
        _written("7b_layers.onnx", llama_files.write_7b_onnx),
        [FIRST_PROMPT, Work("decoding", 32, 1, 32), *map(_batch_of, (4, 16))],
        True,
        llama_files.LAYERS_OF_7B,
        WEIGHT_BITS["int4"],
        _written("7b_layers.gguf", llama_files.write_7b_gguf),
    ),
    *(
        _form(title, [FIRST_PROMPT, Work("decoding", 32, 1, 24)])
        for title in SMOLLM2_FORMS
        if title != HEADLINE_FORM
    ),
]


class Reader(Contestant):
    """Only reads as many bytes as a step of decoding must: each weight and each cached value, once."""

    def __init__(self, sizes: llama_files.Sizes, weight_bits: float, threads: int, work: Work) -> None:
        cached = (
            2
            * sizes.layers
            * sizes.key_heads
            * sizes.head_width
            * work.batch
            * (work.past + work.capacity)
            / 2
        )
        self.run = with_peak.fastest(
            with_peak.readings(int(sizes.weights * weight_bits / 8 + 4 * cached), threads)
        )
        self.work = work

    def seconds_per_token(self) -> float:
        return self.time_turn(0.05) / self.work.batch


def start_contestants(stack: ExitStack, model: Model, work: Work, threads: int) -> dict[str, PausedProcess]:
    decoder = SharedCacheDecoder if model.shares_cache else OnnxDecoder
    started = {
        provider: stack.enter_context(PausedProcess(decoder, provider, model.onnx(), threads, work))
        for provider in ("tenon", "onnxruntime")
    }
    for uses_flash in (False, True) if model.gguf else ():
        assert model.gguf
        process = PausedProcess(LlamaDecoder, model.gguf(), uses_flash, threads, work)
        started[f"llama.cpp, flash attention {uses_flash}"] = stack.enter_context(process)
    return started


def measure(model: Model, work: Work, arguments: argparse.Namespace) -> str:
    with ExitStack() as stack:
        contestants = start_contestants(stack, model, work, arguments.threads)
        answers = {name: each.ask("answer").ravel() for name, each in contestants.items()}
        for name, answer in answers.items():
            if not np.corrcoef(answer, answers["tenon"])[0, 1] > MIN_CORRELATION:
                sys.exit(f"{model.title}, {work.title}: the logits of {name} are not like Tenon's")

        if work.tokens == 1:
            reader = PausedProcess(Reader, model.sizes, model.weight_bits, arguments.threads, work)
            contestants["reading"] = stack.enter_context(reader)
        turns = {name: partial(each.ask, "seconds_per_token") for name, each in contestants.items()}
        seconds = take_turns(turns, arguments.rounds)
        memory_ratio = contestants["tenon"].ask("peak_bytes") / contestants["onnxruntime"].ask("peak_bytes")

    reading = seconds.pop("reading", None)
    ours, runtime, *llamas = seconds.values()
    cells = [
        model.title,
        work.title,
        figure(1 / ours),
        figure(1 / runtime),
        figure(1 / min(llamas)) if llamas else "",
    ]
    cells += [
        f"**{min([runtime, *llamas]) / ours:.2f}×**",
        f"{reading / ours:.0%}" if reading else "",
        f"{memory_ratio:.2f}×",
    ]
    return "| " + " | ".join(cells) + " |"


def measured_rows(arguments: argparse.Namespace) -> Iterator[str]:
    for model in MODELS:
        for work in model.works:
            if re.search(arguments.only, f"{model.title}: {work.title}", re.IGNORECASE):
                yield measure(model, work, arguments)


def main() -> None:
    arguments = model_options("bench.models.language", __doc__).parse_args()
    peers = f"ONNX Runtime {version('onnxruntime')}, llama-cpp-python {version('llama-cpp-python')}"
    setup = f"{processor()}, {arguments.threads} threads, {peers}."
    show_table(arguments, "bench-language", setup, HEADING, measured_rows(arguments))


if __name__ == "__main__":
    main()
