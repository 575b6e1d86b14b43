"""The GPU benchmark's rows are valid calls, and agree with their peers. Here they run on the CPU, much smaller."""

import re
import sys

import pytest
import torch

from bench.calls import Operand, read_calls
from bench.gpu import __main__ as gpu

# Each large number in the rows, and what replaces it. Strides, ranges and frame counts shrink with their shapes.
SMALLER = {
    8192: 80, 8191: 79, 8256: 144, 204: 2, 4096: 40, 16384: 160, 65536: 64, 67108864: 6400, 480000: 1680, 2998: 9,
    1000000: 100, 200000: 20, 50000: 5, 20000: 2, 1000: 1, 256: 2, 512: 70, 1024: 80,
}  # fmt: skip


def test_every_row_agrees_with_pytorch(monkeypatch, capsys, tmp_path):
    row_count = len(read_calls(gpu.ROWS))
    small_rows = tmp_path / "rows.txt"
    small_rows.write_text(
        re.sub(r"\d+", lambda number: str(SMALLER.get(int(number[0]), number[0])), gpu.ROWS.read_text())
    )
    monkeypatch.setattr(gpu, "ROWS", small_rows)
    monkeypatch.setattr(gpu, "ENCODER_BATCHES", (1,))
    monkeypatch.setattr(sys, "argv", ["gpu", "--host", "--seconds", "0"])

    with pytest.raises(SystemExit) as ended:
        gpu.main()
    printed = capsys.readouterr().out
    assert ended.value.code == 0, printed
    assert printed.count("x PyTorch") == row_count + 1
    assert "MiniLM" in printed


def test_a_wrong_answer_fails_its_row(monkeypatch, capsys):
    monkeypatch.setattr(gpu, "prepare_for_gpu", lambda call, inputs: inputs[0].neg)
    monkeypatch.setattr(sys, "argv", ["gpu", "--host", "1,024 elements"])
    with pytest.raises(SystemExit, match="1 rows failed"):
        gpu.main()
    assert "FAILED: it differs" in capsys.readouterr().out


def test_a_ratio_that_prints_as_one_is_no_slower():
    add = read_calls(gpu.ROWS)[0]
    assert gpu.meets_targets(add, speed_up=0.996, copy_share=0.846)
    assert not gpu.meets_targets(add, speed_up=0.994, copy_share=1)
    assert not gpu.meets_targets(add, speed_up=1, copy_share=0.844)


def test_a_gather_reads_every_row_once():
    indices = gpu.draw(Operand("i64", [80], bounds=[0, 79]))
    assert torch.equal(indices.sort().values, torch.arange(80))
