"""Times each row beside PyTorch and a copy. A row that fails does not stop the others."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

import tenon

from .encoder import Encoder
from .rows import EIGVALS, Row, rows

FULL_SIDE = 8192


@dataclass(frozen=True)
class Bench:
    """Tensors are made under `torch.device`, and nothing is timed under it: it slows every call on a tensor."""

    device: str
    backend: str
    budget: float  # Seconds for each timing.

    def _seconds_for(self, call: Callable[[], Any], repeats: int) -> float:
        wait = torch.cuda.synchronize if self.device == "cuda" else lambda: None
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        return (time.perf_counter() - start) / repeats

    def milliseconds(self, call: Callable[[], Any]) -> float:
        """The median of five stretches, after a first call."""
        self._seconds_for(call, 1)
        once = self._seconds_for(call, 1)
        if once > self.budget:
            return once * 1e3
        repeats = 1 + int(self.budget / 5 / once)
        return statistics.median(self._seconds_for(call, repeats) for _ in range(5)) * 1e3


def require_agreement(result: Tensor, expected: Tensor) -> None:
    distance = float((result.double() - expected.double()).norm() / expected.double().norm())
    if not distance < (1e-2 if expected.dtype == torch.bfloat16 else 1e-3):
        raise ArithmeticError(f"it differs from PyTorch's result by a relative {distance:.1e}")


def verdict(is_met: bool) -> str:
    return "target met" if is_met else "target MISSED"


def measure_row(row: Row, bench: Bench) -> str:
    with torch.device(bench.device):
        inputs = row.make_inputs()
    expected = row.peer(*inputs)
    out = expected.new_empty(expected.shape)
    ours = bench.milliseconds(
        getattr(tenon, row.op).prepare(*inputs, out=out, backend=bench.backend, **row.attrs)
    )
    if inputs:
        require_agreement(out, expected)
    speed = bench.milliseconds(lambda: row.peer(*inputs)) / ours
    source = torch.ones(sum(x.nbytes for x in (*inputs, out)) // 2, dtype=torch.uint8, device=bench.device)
    share = bench.milliseconds(partial(torch.empty_like(source).copy_, source)) / ours
    is_met = speed >= row.over_peer and share >= row.share_of_copy
    return f"{ours:9.3f} ms {speed:8.2f}x PyTorch {share:6.0%} of a copy  {verdict(is_met)}"


def measure_eigvals(shape: tuple[int, ...], dtype: torch.dtype, target: float, bench: Bench) -> str:
    """PyTorch solves one matrix at a time, so it is timed on a few."""
    x = torch.randn(shape, dtype=dtype, device=bench.device)
    w, info = x.new_empty(shape[:2], dtype=dtype.to_complex()), x.new_empty(len(x), dtype=torch.int32)
    ours = bench.milliseconds(tenon.eigvals.prepare(x, out=(w, info), backend=bench.backend))
    few = x[: 64 if shape[1] <= 64 else 1]
    require_agreement(w[: len(few)].abs().sort().values, torch.linalg.eigvals(few).abs().sort().values)
    peer = bench.milliseconds(partial(torch.linalg.eigvals, few)) * len(x) / len(few)
    on_host = bench.milliseconds(tenon.eigvals.prepare(x.cpu(), backend="cpu_simd"))
    line = f"{ours:9.3f} ms {peer / ours:8.1f}x PyTorch {on_host / ours:6.2f}x cpu_simd"
    return f"{line}  {verdict(ours <= target)}" if target else line


def measure_encoder(batch: int, bench: Bench) -> str:
    with torch.device(bench.device):
        encoder = Encoder(batch, 128)
        run = encoder.in_tenon(bench.backend)
    require_agreement(run(), encoder.in_pytorch())
    ours = bench.milliseconds(run)
    return f"{ours:9.3f} ms {bench.milliseconds(encoder.in_pytorch) / ours:8.2f}x PyTorch"


def measurements(side: int, device: str) -> Iterator[tuple[str, Callable[[Bench], str]]]:
    for row in rows(side, device):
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
    bench = Bench("cpu", "cpu_simd", given.seconds) if given.host else Bench("cuda", "cuda", given.seconds)
    failures = 0
    for name, measure in measurements(given.side, bench.device):
        if given.words and not any(word in name for word in given.words):
            continue
        try:
            line = measure(bench)
        except (tenon.Error, ArithmeticError, RuntimeError) as error:
            line = f"FAILED: {error}"
            failures += 1
        print(f"{name.replace('torch.', ''):36}{line}", flush=True)
    sys.exit(f"{failures} rows failed" if failures else 0)


if __name__ == "__main__":
    main()
