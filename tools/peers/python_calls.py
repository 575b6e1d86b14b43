"""Whole Python calls on 16 elements, beside NumPy's or PyTorch's own."""

import timeit
from typing import Any

import numpy as np
import torch

import tenon
import tenon.torch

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


def main() -> None:
    x = np.ones((4, 4), np.float32)
    names: dict[str, Any] = {"np": np, "tenon": tenon, "torch": torch, "x": x, "y": x.copy()}
    names |= {"t": torch.ones(4, 4), "u": torch.ones(4, 4)}
    print("| Call | µs | Beside | µs | Ratio of times |\n|---|--:|---|--:|--:|")
    for pair in PAIRS:
        turns = [[timeit.timeit(call, number=1000, globals=names) * 1e3 for call in pair] for _ in range(30)]
        ours, theirs = map(min, zip(*turns, strict=True))
        print(f"| `{pair[0]}` | {ours:.2f} | `{pair[1]}` | {theirs:.2f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
