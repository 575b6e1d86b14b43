"""The CUDA backend beside PyTorch and a device copy, on one GPU. It needs only NumPy and PyTorch."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import tenon

from . import with_torch
from .contestant import digest
from .rows import BOUNDS, SCALES, M, Row

FRAMING = {"frame_length": 400, "hop_length": 160}
PEER_MATRICES = 500

# Here the target is the fraction of the copy's rate, or for the last two the speed over PyTorch.
ROWS = [
    Row("clip", "f32", "256M", ((256 * M,),), 0.85, BOUNDS, beside_copy=True),
    Row("clip_grad", "f32", "256M", ((256 * M,), (256 * M,)), 0.85, BOUNDS, beside_copy=True),
    Row("requantize", "u8", "256M", ((256 * M,),), 0.85, SCALES, beside_copy=True),
    Row("frame", "f32", "128x480,000", ((128, 480000),), 0.6, FRAMING, beside_copy=True),
    Row("frame_grad", "f32", "128x480,000", ((128, 400, 2998),), 0.6, {"hop_length": 160}, beside_copy=True),
    Row("gaussian", "f32", "256M", (), 1, {"shape": 256 * M, "dtype": "f32"}),
    Row("eigvals", "f32", "100,000 of 8x8", ((100000, 8, 8),), 100),
]


def seconds(call: Callable[[], Any], repeats: int, wait: Callable[[], None]) -> float:
    samples = []
    for _ in range(5):
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        samples.append((time.perf_counter() - start) / repeats)
    return statistics.median(samples)


def measure(row: Row, backend: str, wait: Callable[[], None]) -> str:
    host = row.inputs()
    on_cpu = getattr(tenon, row.op).prepare(*host, backend="cpu_simd", **row.attrs)
    inputs = [with_torch.from_numpy(x).to(torch.get_default_device()) for x in host]
    out = torch.empty(on_cpu.result.shape, dtype=with_torch.from_numpy(on_cpu.result).dtype)
    ours = getattr(tenon, row.op).prepare(*inputs, out=out, backend=backend, **row.attrs)
    share = len(inputs[0]) // PEER_MATRICES if row.op == "eigvals" else 1
    theirs = getattr(with_torch, row.op)(*(x[: len(x) // share] for x in inputs), **row.attrs)
    if not np.allclose(digest(row, ours()), digest(row, theirs()), 2e-3, 2e-3):
        sys.exit(f"{row.name}: PyTorch gives another answer")

    own, peer = seconds(ours, 10, wait), seconds(theirs, 10 if share == 1 else 1, wait) * share
    line = f"{row.name:32}{own * 1e3:9.3f} ms {peer / own:8.2f}x PyTorch"
    reached = peer / own
    if row.beside_copy:
        source = torch.ones(sum(x.nbytes for x in (*inputs, out)) // 2, dtype=torch.uint8)
        target = torch.empty_like(source)
        reached = seconds(lambda: target.copy_(source), 10, wait) / own
        line += f" {reached:6.0%} of the copy rate"
    if row.op == "eigvals":
        line += f" {seconds(on_cpu, 1, wait) / own:6.2f}x cpu_simd"
    return f"{line}  (target {row.target:g}: {'met' if reached >= row.target else 'MISSED'})"


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    torch.set_default_device("cuda")
    for row in ROWS:
        print(measure(row, "cuda", torch.cuda.synchronize), flush=True)


if __name__ == "__main__":
    main()
