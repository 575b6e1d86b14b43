"""The rows of the benchmarks, read from call lists.

read_calls.c parses the calls. What a row needs beyond its call is in comments, so `tenon bench --calls` takes the
same files:

    #: group="tiny products" target=2                       Settings for the rows up to the next such line.
    matmul f32[9,2,2] f32[9,2,2]  # A title                 Without a title, the call is the title.
    matmul f32[9,4,4] f32[9,4,4]  # Another #: target=3     Settings for one row.
"""

import json
import math
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BUILD = Path(os.environ.get("BENCH_BUILD", "build/bench"))
PEERS = ("numpy", "torch", "paddle", "onednn", "onnxruntime")
CACHE_LINE = 64

# NumPy and PyTorch agree on these names.
DTYPE_NAMES = {
    "bool": "bool", "i8": "int8", "u8": "uint8", "i32": "int32", "i64": "int64", "f16": "float16",
    "bf16": "bfloat16", "f32": "float32", "f64": "float64", "c64": "complex64", "c128": "complex128",
}  # fmt: skip


def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bf16":
        import ml_dtypes  # noqa: F401 (it gives NumPy the dtype's name)
    return np.dtype(DTYPE_NAMES[name])


def aligned(memory: Array) -> Array:
    """A copy of a vector that starts on a cache line."""
    padded = np.empty(memory.nbytes + CACHE_LINE, np.uint8)
    copy = padded[-padded.ctypes.data % CACHE_LINE :][: memory.nbytes].view(memory.dtype)
    copy[...] = memory
    return copy


@dataclass(frozen=True)
class Operand:
    dtype: str
    shape: Sequence[int]
    given_strides: Sequence[int] = ()  # Empty for a row-major operand.
    values: Sequence[float] = ()  # Empty if they are drawn from `bounds`.
    bounds: Sequence[float] = ()
    is_constant: bool = False

    @property
    def span(self) -> int:
        """The elements from the first to the last, with the gaps."""
        if not self.given_strides:
            return math.prod(self.shape)
        return 1 + sum((n - 1) * stride for n, stride in zip(self.shape, self.given_strides, strict=True))

    @property
    def strides(self) -> list[int]:
        """The parser gives an axis of length 1 the stride 0, with which PyTorch would not see channels-last."""
        if not self.given_strides:
            return [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        return [
            stride if n > 1 else self.span for n, stride in zip(self.shape, self.given_strides, strict=True)
        ]

    def view_of(self, memory: Array) -> Array:
        strides = [stride * memory.itemsize for stride in self.strides]
        return np.ndarray(self.shape, memory.dtype, memory.view(np.uint8), strides=strides)

    def draw_memory(self, seed: int) -> Array:
        dtype, rng = numpy_dtype(self.dtype), np.random.default_rng(seed)
        if self.values:
            return np.array(self.values, dtype)

        low, high = self.bounds
        if dtype.kind in "biu":
            return np.asarray(rng.integers(int(low), int(high), self.span, dtype, endpoint=True))

        def uniform() -> Array:
            return rng.random(self.span, np.float32) * np.float32(high - low) + np.float32(low)

        return (uniform() + 1j * uniform() if dtype.kind == "c" else uniform()).astype(dtype, copy=False)


@dataclass(frozen=True, kw_only=True)
class Row:
    op: str  # Or the name of a job.
    title: str
    group: str = ""  # The rows of a group are summed up together.
    target: float = 1  # The speed that Tenon should reach, relative to the fastest rival.
    rivals: Sequence[str] = PEERS
    beside: str = ""  # A limit of the machine that is timed too: "copy" or "peak".


@dataclass(frozen=True, kw_only=True)
class Call(Row):
    inputs: Sequence[Operand]
    outputs: Sequence[Operand]
    attrs: dict[str, Any]
    backend: str | None = "cpu_simd"  # None leaves it to the ranking.
    prepared: bool = True  # False times Tenon's whole Python call, with its argument handling.
    copy_share: float = 0  # On a GPU: the share of a copy's speed that Tenon should reach.
    max_ms: float = 0  # On a GPU: the target of an eigvals row.

    @property
    def dtypes(self) -> set[str]:
        return {operand.dtype for operand in (*self.inputs, *self.outputs)}

    @property
    def is_channels_last(self) -> bool:
        return self.op in ("conv", "max_pool", "average_pool") and bool(self.inputs[0].given_strides)

    @property
    def has_views(self) -> bool:
        """Channels-last does not count, since a peer may take its images in the layout that it prefers."""
        return not self.is_channels_last and any(operand.given_strides for operand in self.inputs)

    def draw_inputs(self) -> list[Array]:
        """The same in every process. An image starts on a cache line, as it does in a runtime's own memory."""
        memories = [operand.draw_memory(seed) for seed, operand in enumerate(self.inputs)]
        if self.is_channels_last:
            memories[0] = aligned(memories[0])
        return [operand.view_of(memory) for operand, memory in zip(self.inputs, memories, strict=True)]


# How each setting's text becomes the field of that name.
SETTINGS: dict[str, Callable[[str], Any]] = {
    "group": str,
    "target": float,
    "rivals": lambda text: text.split(","),
    "beside": str,
    "backend": lambda text: None if text == "any" else text,
    "prepared": json.loads,
    "copy_share": float,
    "max_ms": float,
}


def _settings(text: str) -> dict[str, Any]:
    pairs = (word.split("=", 1) for word in shlex.split(text))
    return {name: SETTINGS[name](value) for name, value in pairs}


def _parse(path: Path) -> dict[int, dict[str, Any]]:
    """The fields of each call, by line number."""
    reader = subprocess.run([BUILD / "read_calls", path], capture_output=True, text=True)
    if reader.returncode:
        sys.exit(reader.stderr.strip())

    calls = {call.pop("line"): call for call in map(json.loads, reader.stdout.splitlines())}
    for call in calls.values():
        for side in "inputs", "outputs":
            call[side] = [Operand(**fields) for fields in call[side]]
    return calls


def read_calls(path: Path) -> list[Call]:
    parsed, calls = _parse(path), []
    shared: dict[str, Any] = {}

    for number, line in enumerate(path.read_text().splitlines(), 1):
        text, has_settings, settings = line.partition("#:")
        if number in parsed:
            call_text, _, title = text.partition("#")
            title = title.strip() or re.sub(r"@\S+", "", call_text.strip())
            calls.append(Call(title=title, **parsed[number], **shared | _settings(settings)))
        elif has_settings and not text:
            shared = _settings(settings)
    return calls
