"""Checks on a GPU that calls follow PyTorch's current stream, and can be captured in a CUDA graph."""

import sys

import torch
from torch.testing import assert_close

import tenon

SIDE = 2048


def check_side_stream() -> None:
    """The long products keep the stream busy, so a call on any other stream would read x too early."""
    x, busy, side = torch.zeros(SIDE, SIDE), torch.ones(8192, 8192), torch.cuda.Stream()

    for value in 1, 3:  # The first round loads the kernels, which takes long or waits.
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            for _ in range(5):
                busy @ busy
            doubled = tenon.clip(x.fill_(value), max=2, backend="cuda") * 2

    if side.query():
        sys.exit("The stream was idle after the call, so the call has waited for it")
    torch.cuda.synchronize()
    assert_close(doubled, torch.full_like(x, 4))


def check_graph() -> None:
    x, clipped, product = (torch.zeros(SIDE, SIDE) for _ in range(3))
    total = torch.zeros(1, 1)
    steps = [
        tenon.clip.prepare(x, min=0, max=1, out=clipped, backend="cuda"),
        tenon.matmul.prepare(clipped, clipped, out=product, backend="cuda"),
        tenon.reduce_sum.prepare(product, out=total, backend="cuda"),
    ]
    for step in steps:
        step()  # What a first run sets up cannot be captured.

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for step in steps:
            step()

    for _ in range(3):
        x.normal_()
        graph.replay()
        expected = x.clamp(0, 1).double()
        assert_close(total, (expected @ expected).sum().float().reshape(1, 1), rtol=1e-4, atol=0)


def main() -> None:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    torch.set_default_device("cuda")
    check_side_stream()
    print("Calls follow PyTorch's current stream.")
    check_graph()
    print("clip, matmul and reduce_sum replay from a CUDA graph.")


if __name__ == "__main__":
    main()
