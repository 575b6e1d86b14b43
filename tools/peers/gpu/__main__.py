"""Times each row beside PyTorch and a copy. A row that fails does not stop the others."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tenon

from .encoder import Encoder
from .rows import EIGVALS, Row, rows

FULL_SIDE = 8192


def seconds_for(call: Callable[[], Any], repeats: int) -> float:
    wait = torch.cuda.synchronize if torch.get_default_device().type == "cuda" else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats


def milliseconds(call: Callable[[], Any], budget: float) -> float:
    """The median of five stretches, after a first call."""
    seconds_for(call, 1)
    once = seconds_for(call, 1)
    if once > budget:
        return once * 1e3
    repeats = 1 + int(budget / 5 / once)
    return statistics.median(seconds_for(call, repeats) for _ in range(5)) * 1e3


def require_agreement(result: Tensor, expected: Tensor) -> None:
    distance = float((result.double() - expected.double()).norm() / expected.double().norm())
    if not distance < (1e-2 if expected.dtype == torch.bfloat16 else 1e-3):
        raise ArithmeticError(f"it differs from PyTorch's result by a relative {distance:.1e}")


def verdict(is_met: bool) -> str:
    return "target met" if is_met else "target MISSED"


def measure_row(row: Row, backend: str, budget: float) -> str:
    inputs = row.make_inputs()
    expected = row.peer(*inputs)
    out = torch.empty(expected.shape, dtype=expected.dtype)
    ours = milliseconds(
        getattr(tenon, row.op).prepare(*inputs, out=out, backend=backend, **row.attrs), budget
    )
    if inputs:
        require_agreement(out, expected)
    speed = milliseconds(lambda: row.peer(*inputs), budget) / ours
    source = torch.ones(sum(x.nbytes for x in (*inputs, out)) // 2, dtype=torch.uint8)
    share = milliseconds(partial(torch.empty_like(source).copy_, source), budget) / ours
    is_met = speed >= row.over_peer and share >= row.share_of_copy
    return f"{ours:9.3f} ms {speed:8.2f}x PyTorch {share:6.0%} of a copy  {verdict(is_met)}"


def measure_eigvals(
    shape: tuple[int, ...], dtype: torch.dtype, target: float, backend: str, budget: float
) -> str:
    """PyTorch solves one matrix at a time, so it is timed on a few."""
    x = torch.randn(shape, dtype=dtype)
    w, info = torch.empty(shape[:2], dtype=dtype.to_complex()), torch.empty(len(x), dtype=torch.int32)
    ours = milliseconds(tenon.eigvals.prepare(x, out=(w, info), backend=backend), budget)
    few = x[: 64 if shape[1] <= 64 else 1]
    require_agreement(w[: len(few)].abs().sort().values, torch.linalg.eigvals(few).abs().sort().values)
    peer = milliseconds(partial(torch.linalg.eigvals, few), budget) * len(x) / len(few)
    on_host = milliseconds(tenon.eigvals.prepare(x.cpu(), backend="cpu_simd"), budget)
    line = f"{ours:9.3f} ms {peer / ours:8.1f}x PyTorch {on_host / ours:6.2f}x cpu_simd"
    return f"{line}  {verdict(ours <= target)}" if target else line


def measure_encoder(batch: int, backend: str, budget: float) -> str:
    encoder = Encoder(batch, 128)
    run = encoder.in_tenon(backend)
    require_agreement(run(), encoder.in_pytorch())
    ours = milliseconds(run, budget)
    return f"{ours:9.3f} ms {milliseconds(encoder.in_pytorch, budget) / ours:8.2f}x PyTorch"


def measurements(side: int) -> Iterator[tuple[str, Callable[[str, float], str]]]:
    for row in rows(side):
        yield row.name, partial(measure_row, row)
    for dtype, count, n, target in EIGVALS:
        shape = (max(count * side**2 // FULL_SIDE**2, 1), min(n, side), min(n, side))
        yield f"eigvals {dtype}, {shape[0]} of {shape[1]}", partial(measure_eigvals, shape, dtype, target)
    for batch in sorted({1, max(side // 256, 1)}):
        yield f"MiniLM, {batch} by 128 tokens", partial(measure_encoder, batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the rows that have one of these")
    parser.add_argument("--side", type=int, default=FULL_SIDE, help="of the square tensors")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each timing")
    parser.add_argument("--host", action="store_true", help="try the rows on the CPU, with cpu_simd")
    given = parser.parse_args()
    if not given.host and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    print(f"{'The host' if given.host else torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    torch.set_default_device("cpu" if given.host else "cuda")
    failures = 0
    for name, measure in measurements(given.side):
        if given.words and not any(word in name for word in given.words):
            continue
        try:
            line = measure("cpu_simd" if given.host else "cuda", given.seconds)
        except (tenon.Error, ArithmeticError, RuntimeError) as error:
            line = f"FAILED: {error}"
            failures += 1
        print(f"{name.replace('torch.', ''):36}{line}", flush=True)
    sys.exit(f"{failures} rows failed" if failures else 0)


if __name__ == "__main__":
    main()
