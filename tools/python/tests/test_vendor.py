"""An operator that a plugin defines."""

import os
from pathlib import Path

import numpy as np
import pytest

import tenon


@pytest.fixture
def context():
    plugin = Path(os.environ["TENON_LIBRARY"]).parents[1] / "tests" / "vendor.so"
    return tenon.Context(
        config=f"[backend.rich]\nlibrary = {plugin}\n[backend.cpu_ref]\nlibrary = cpu_ref.so\n"
    )


def test_required_outputs_are_returned_and_optional_ones_asked_for(context):
    masked = context.operator("rich.masked")
    mask, x = np.array([True, False, True]), np.array([1, 2, 3], np.float32)
    for _ in range(2):
        y, total = masked(mask, x, scale=3)
        assert (y.tolist(), total) == ([3, 0, 9], 3)
    assert masked(mask, x, kept=True)[2] == 2
    assert masked(mask, x, out=x)[0] is x
    assert x.tolist() == [2, 0, 6]


def test_errors_are_the_librarys(context):
    with pytest.raises(tenon.Error, match=r"backend rich defines rich\.masked"):
        context.operator("rich.mask")
    with pytest.raises(tenon.Error, match=r"rich\.same: x is f64; it must be one of f32"):
        context.operator("rich.same")(np.zeros(2))
