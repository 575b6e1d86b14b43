"""The GPU benchmark's rows are valid calls, and agree with their peers. Here they run on the CPU."""

import sys

import pytest

from peers.gpu.__main__ import main


def test_every_row_agrees_with_pytorch(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--host", "--side", "80", "--seconds", "0"])
    with pytest.raises(SystemExit) as ended:
        main()
    printed = capsys.readouterr().out
    assert ended.value.code == 0, printed
    assert "MiniLM" in printed
