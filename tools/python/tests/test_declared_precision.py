"""Declared precision, on a mock of hardware that multiplies in bf16."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import tenon

HARDWARE = Path(os.environ["TENON_LIBRARY"]).parents[1] / "tests/hardware.so"
CONFIG = f"""
[backend.npu]
library = {HARDWARE}
priority = 1

[backend.cpu_ref]
library = cpu_ref.so
priority = 0
"""

# In bf16 this is 1.
X = np.full((1, 1), 1 + 2**-10, np.float32)
ONE = np.ones((1, 1), np.float32)


@pytest.fixture(autouse=True)
def npu(monkeypatch):
    monkeypatch.setenv("HARDWARE", "npu")


@pytest.mark.parametrize(("precision", "product"), [(None, X), ("full", X), ("reduced", ONE)])
def test_only_reduced_precision_reaches_it(precision, product):
    context = tenon.Context(config=CONFIG, precision=precision)
    assert context.matmul(X, ONE) == product
    assert pickle.loads(pickle.dumps(context)).matmul(X, ONE) == product


def test_a_prepared_call_has_its_declaration():
    def declared(precision):
        return tenon.Context(config=CONFIG, precision=precision).matmul.prepare(X, ONE).precision

    assert declared("reduced") == "FLUSH, operand_bits = 8, function_error = 0.0007"
    assert declared("full") == ""


def test_errors_name_the_key():
    with pytest.raises(tenon.Error, match="which needs precision = reduced"):
        tenon.Context(config=CONFIG, precision="full").matmul(X, ONE, backend="npu")
    with pytest.raises(tenon.Error, match="'bf16'; it must be full or reduced"):
        tenon.Context(precision="bf16")
