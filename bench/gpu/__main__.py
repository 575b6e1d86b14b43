"""Times each row beside PyTorch and a copy. A row that fails does not stop the others."""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

import tenon

from ..calls import Call, Operand, read_calls
from ..peers.with_torch import prepare_for_gpu, torch_dtype
from ..timing import Run, take_turns, time_turn
from .encoder import Encoder

ROWS = Path(__file__).with_name("rows.txt")
ENCODER_BATCHES, ENCODER_TOKENS = (1, 32), 128
ROUNDS, BATCHES_PER_TURN = 3, 5


@dataclass(frozen=True)
class Bench:
    """Tensors are made under `torch.device`, and nothing is timed under it: it slows every call on a tensor."""

    device: str
    backend: str
    turn_seconds: float

    def milliseconds(self, **runs: Run) -> dict[str, float]:
        """Each function has run before. A function that takes longer than a turn gets a single turn."""
        wait = torch.cuda.synchronize if self.device == "cuda" else lambda: None
        batch_seconds = self.turn_seconds / BATCHES_PER_TURN
        turns = {
            name: partial(time_turn, run, self.turn_seconds, wait, batch_seconds)
            for name, run in runs.items()
        }
        times = take_turns(turns, ROUNDS, is_settled=lambda name, first: first[name] > self.turn_seconds)
        return {name: seconds * 1e3 for name, seconds in times.items()}

    def prepare(self, call: Call) -> tuple[list[Tensor], tuple[Tensor, ...], Run]:
        """The call's inputs and outputs on the device, and Tenon's plan for them."""
        with torch.device(self.device):
            inputs, outputs = [*map(draw, call.inputs)], (*map(allocate, call.outputs),)
        operator = tenon.default_context().operator(call.op)
        return inputs, outputs, operator.prepare(*inputs, out=outputs, backend=self.backend, **call.attrs)


def allocate(operand: Operand) -> Tensor:
    return torch.empty_strided(operand.shape, operand.strides, dtype=torch_dtype(operand.dtype))


def draw(operand: Operand) -> Tensor:
    """Draws an input on the default device. Indices that are as many as their range has are a permutation."""
    memory = torch.empty(operand.span, dtype=torch_dtype(operand.dtype))
    if operand.values:
        memory.copy_(torch.tensor(operand.values))
    elif memory.is_floating_point() or memory.is_complex():
        memory.uniform_(*operand.bounds)
    elif list(operand.bounds) == [0, operand.span - 1]:
        memory.copy_(torch.randperm(operand.span))
    else:
        memory.random_(int(operand.bounds[0]), int(operand.bounds[1]) + 1)
    return memory.as_strided(operand.shape, operand.strides)


def require_agreement(result: Tensor, expected: Tensor) -> None:
    tolerance = 1e-2 if expected.dtype == torch.bfloat16 else 1e-3
    result, expected = result.double().flatten(), expected.double().flatten()
    distance = float((result - expected).norm() / expected.norm())
    if not distance < tolerance:
        raise ArithmeticError(f"it differs from PyTorch's result by a relative {distance:.1e}")


def verdict(is_met: bool) -> str:
    return "target met" if is_met else "target MISSED"


def meets_targets(call: Call, speed_up: float, copy_share: float) -> bool:
    """Ratios count as they are printed, so 1.00x is no slower."""
    return round(speed_up, 2) >= call.target and round(copy_share, 2) >= call.copy_share


def measure_call(call: Call, bench: Bench) -> str:
    inputs, outputs, ours = bench.prepare(call)
    with torch.device(bench.device):
        theirs = prepare_for_gpu(call, inputs)
        source = torch.ones(sum(x.nbytes for x in (*inputs, *outputs)) // 2, dtype=torch.uint8)
        target = torch.empty_like(source)
    copy = partial(target.copy_, source)

    _, expected, _ = ours(), theirs(), copy()
    if call.op != "gaussian":
        require_agreement(outputs[0], expected)

    ms = bench.milliseconds(ours=ours, theirs=theirs, copy=copy)
    speed_up, share = ms["theirs"] / ms["ours"], ms["copy"] / ms["ours"]
    line = f"{ms['ours']:9.3f} ms {speed_up:8.2f}x PyTorch {share:6.0%} of a copy"
    return f"{line}  {verdict(meets_targets(call, speed_up, share))}"


def measure_eigvals(call: Call, bench: Bench) -> str:
    """PyTorch solves one matrix at a time, so it is timed on a few."""
    (x,), (w, _), ours = bench.prepare(call)
    few = x[: 64 if x.shape[1] <= 64 else 1]
    theirs = prepare_for_gpu(call, [few])
    on_host = tenon.eigvals.prepare(x.cpu(), backend="cpu_simd")

    _, expected, _ = ours(), theirs(), on_host()
    require_agreement(w[: len(few)].abs().sort().values, expected.abs().sort().values)

    ms = bench.milliseconds(ours=ours, theirs=theirs, on_host=on_host)
    speed_up = ms["theirs"] * len(x) / len(few) / ms["ours"]
    line = f"{ms['ours']:9.3f} ms {speed_up:8.1f}x PyTorch {ms['on_host'] / ms['ours']:6.2f}x cpu_simd"
    return f"{line}  {verdict(ms['ours'] <= call.max_ms)}" if call.max_ms else line


def measure_encoder(batch: int, bench: Bench) -> str:
    with torch.device(bench.device):
        encoder = Encoder(batch, ENCODER_TOKENS)
        ours = encoder.in_tenon(bench.backend)
    require_agreement(ours(), encoder.in_pytorch())

    ms = bench.milliseconds(ours=ours, theirs=encoder.in_pytorch)
    return f"{ms['ours']:9.3f} ms {ms['theirs'] / ms['ours']:8.2f}x PyTorch"


def measurements() -> Iterator[tuple[str, Callable[[Bench], str]]]:
    for call in read_calls(ROWS):
        yield call.title, partial(measure_eigvals if call.op == "eigvals" else measure_call, call)
    for batch in ENCODER_BATCHES:
        yield f"MiniLM, {batch} by {ENCODER_TOKENS} tokens", partial(measure_encoder, batch)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.gpu", description=__doc__)
    parser.add_argument("words", nargs="*", help="keep the rows that have one of these")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each timing")
    parser.add_argument("--host", action="store_true", help="try the rows on the CPU, with cpu_simd")
    given = parser.parse_args()
    if not given.host and not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")

    print(f"{'The host' if given.host else torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    device, backend = ("cpu", "cpu_simd") if given.host else ("cuda", "cuda")
    bench = Bench(device, backend, given.seconds / ROUNDS)
    torch.manual_seed(0)

    failures = 0
    for title, measure in measurements():
        if given.words and not any(word in title for word in given.words):
            continue
        try:
            line = measure(bench)
        except (tenon.Error, ArithmeticError, RuntimeError) as error:
            line = f"FAILED: {error}"
            failures += 1
        print(f"{title:36}{line}", flush=True)
    sys.exit(f"{failures} rows failed" if failures else 0)


if __name__ == "__main__":
    main()
