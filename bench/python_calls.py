"""Whole Python calls on 16 elements, beside NumPy's or PyTorch's own."""

from functools import partial
from timeit import Timer
from typing import Any

import numpy as np
import torch

import tenon
import tenon.torch

from .timing import take_turns, time_turn

PAIRS = [
    ("tenon.add(x, x)", "np.add(x, x)"),
    ("tenon.add(x, x, out=y)", "np.add(x, x, out=y)"),
    ("tenon.exp(x)", "np.exp(x)"),
    ("tenon.sub(1.0, x)", "np.subtract(1.0, x)"),
    ("tenon.clip(x, min=0, max=6)", "np.clip(x, 0, 6)"),
    ("tenon.reduce_sum(x, axes=[1])", "x.sum(axis=(1,), keepdims=True)"),
    ("tenon.cast(x, to=np.float64)", "x.astype(np.float64)"),
    ("tenon.matmul(x, x)", "np.matmul(x, x)"),
    ("tenon.exp([1.0, 2.0, 3.0])", "np.exp([1.0, 2.0, 3.0])"),
    ("tenon.dynamic_quantize_linear(x)", "np.modf(x)"),
    ("tenon.add(t, t)", "torch.add(t, t)"),
    ("tenon.add(t, t, out=u)", "torch.add(t, t, out=u)"),
    ("tenon.exp(t)", "torch.exp(t)"),
    ("tenon.torch.add(t, t)", "torch.add(t, t)"),
]

CALLS, ROUNDS = 1000, 30


def main() -> None:
    x = np.ones((4, 4), np.float32)
    names: dict[str, Any] = {"np": np, "tenon": tenon, "torch": torch, "x": x, "y": x.copy()}
    names |= {"t": torch.ones(4, 4), "u": torch.ones(4, 4)}

    print("| Call | µs | Beside | µs | Ratio of times |\n|---|--:|---|--:|--:|")
    for pair in PAIRS:
        # Timer compiles a statement into a loop. A function around each call would add too much to its time.
        loops = {statement: partial(Timer(statement, globals=names).timeit, CALLS) for statement in pair}
        turns = {statement: partial(time_turn, loop, seconds=0) for statement, loop in loops.items()}
        ours, theirs = (seconds / CALLS * 1e6 for seconds in take_turns(turns, ROUNDS, min).values())
        print(f"| `{pair[0]}` | {ours:.2f} | `{pair[1]}` | {theirs:.2f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
