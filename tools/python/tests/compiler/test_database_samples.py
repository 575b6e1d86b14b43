"""A few samples of PyTorch's operator database. `make test-models` runs them all."""

import pytest
from operator_database import Checker, run_database

from tenon.torch.compiler.lowerings import LOWERINGS

pytestmark = pytest.mark.filterwarnings("ignore")

# Entries whose calls the models of the other tests do not make.
ENTRIES = "^(gather|index_(put|copy|select)|__getitem__|(slice|select)_scatter|roll|tril|var|clamp|div|addmm|repeat)$"


def test_the_first_samples_agree():
    checker = Checker()
    run_database(checker, samples=3, only=ENTRIES)
    assert checker.wrong == []
    assert checker.agreed.total() > 800


@pytest.mark.parametrize(
    "fault", [lambda ctx, x: ctx.cast(x).call("sin"), lambda ctx, x: ctx.widened(x).call("tanh") * 1.05]
)
def test_a_wrong_lowering_is_caught_in_every_dtype(monkeypatch, fault):
    monkeypatch.setitem(LOWERINGS, "aten.tanh.default", fault)
    checker = Checker()
    run_database(checker, only="^tanh$")
    assert checker.wrong
    assert not [dtype for op, dtype in checker.agreed if op == "aten.tanh.default"]
