"""A few samples of PyTorch's operator database. `make test-models` runs them all."""

import functools

import pytest
import torch
from operator_database import Checker, aten, run_database
from torch.testing import make_tensor

from tenon.torch.compiler.listing import CODES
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


def calls_that_no_sample_makes(dtype):
    def drawn(*shape):
        return make_tensor(shape, dtype=dtype, device="cpu", low=1, high=9)

    x, rows, each_channel = drawn(2, 4, 6, 6), torch.tensor([1, -2]), [drawn(4) for _ in range(4)]
    vector, square = drawn(6), drawn(6, 6) / 20
    of_attention = drawn(18, 6) / 20, drawn(18), square, vector
    return [
        (aten._adaptive_avg_pool2d.default, x, [3, 2]),
        (aten._native_batch_norm_legit_no_training.default, x, *each_channel, 0.1, 1e-3),
        (aten._native_batch_norm_legit.no_stats, x[:1], *each_channel[:2], True, 0.1, 1e-3),
        (aten._native_multi_head_attention.default, *[x[0]] * 3, 6, 2, *of_attention, None, False),
        (
            aten._transformer_encoder_layer_fwd.default,
            x[0],
            6,
            2,
            *of_attention,
            True,
            False,
            1e-3,
            *[vector] * 4,
            *[square, vector] * 2,
        ),
        (aten._reshape_alias.default, x, [8, 36], [36, 1]),
        (aten._unsafe_index.Tensor, x, [rows, None, rows]),
        (aten._unsafe_index_put.default, x, [None, rows], drawn(6)),
        (aten.bitwise_and.Scalar, x, True),
        (aten.bitwise_or.Scalar, x, False),
        (aten.clamp_max.default, x, 3),
        (functools.partial(aten.div.Scalar_mode, rounding_mode="floor"), x, 4),
        (aten.true_divide.Tensor, x, vector),
        (aten.fill.Tensor, x, drawn()),
        (aten.fmod.Scalar, x, 4),
        (aten.upsample_nearest1d.default, x[0], [18]),
        (aten.upsample_nearest2d.default, x, [12, 6]),
        (torch.ops.prims.convert_element_type.default, x, torch.float16),
    ]


def test_the_lowerings_that_no_sample_reaches():
    checker = Checker()
    for dtype in CODES:
        for op, *arguments in calls_that_no_sample_makes(dtype):
            checker.check(getattr(op, "func", op), tuple(arguments), getattr(op, "keywords", {}))
    assert checker.wrong == []
    assert len({op for op, _ in checker.agreed}) == len(calls_that_no_sample_makes(torch.float32))
