"""Whole models: one partition, the fusions of the graph library, every precision, changing shapes and training."""

import gc

import pytest
import torch
from compiling import calls, check, compiled, left, partitions
from small_models import Decoder, Encoder, Residual, cache, tokens
from torch._dynamo.utils import counters
from torch.testing import assert_close

import tenon.torch


@pytest.mark.parametrize("freezing", [False, True])
def test_an_encoder_is_one_partition(freezing):
    check(Encoder().eval(), tokens(2, 9), freezing=freezing)
    assert (partitions(), left()) == (1, {})
    assert {op: calls()[op] for op in ("linear", "attention", "layer_normalization")} == {
        "linear": 4,
        "attention": 1,
        "layer_normalization": 2,
    }
    assert not {"gelu", "matmul", "copy"} & set(calls())


def test_frozen_batch_norms_are_folded_into_their_convolutions():
    check(Residual().eval(), torch.randn(2, 3, 40, 40), freezing=True)
    assert calls() == {"copy": 1, "conv": 3, "max_pool": 1, "reduce_mean": 1, "linear": 1}


def test_a_batch_norm_that_may_change_is_one_pass_with_its_activation():
    check(Residual().eval(), torch.randn(2, 3, 40, 40).to(memory_format=torch.channels_last))
    assert (calls()["conv"], left()) == (6, {})
    assert not {"relu", "sigmoid", "copy"} & set(calls())


@pytest.mark.parametrize(
    "settings, masks",
    [
        ({}, {}),
        (
            {"norm_first": True, "activation": "gelu"},
            {"src_key_padding_mask": torch.arange(7) >= torch.tensor([[7], [3]])},
        ),
        ({}, {"src_mask": torch.ones(7, 7, dtype=torch.bool).triu(1)}),
    ],
)
def test_pytorchs_own_encoder_layer(settings, masks):
    layer = torch.nn.TransformerEncoderLayer(32, 4, 48, batch_first=True, **settings).eval()
    attend = torch.nn.MultiheadAttention(32, 2, batch_first=True).eval()
    check(lambda x: (layer(x, **masks), attend(x, x, x, need_weights=False)[0]), torch.randn(2, 7, 32))
    assert (calls()["attention"], left()) == (2, {})


def test_what_follows_from_frozen_weights_is_computed_once():
    layers = torch.nn.Sequential(
        torch.nn.utils.parametrizations.weight_norm(torch.nn.Conv1d(8, 8, 3)), torch.nn.InstanceNorm1d(8)
    )
    check(layers.eval(), torch.randn(2, 8, 20), freezing=True)
    assert (set(calls()) - {"copy"}, left()) == ({"conv", "layer_normalization"}, {})


def test_changing_shapes_compile_once(monkeypatch, capfd):
    monkeypatch.setenv("TENON_LOG", "info")
    model = Encoder().eval()
    fast = compiled(model, dynamic=True)
    counters.clear()
    for batch, length in (2, 9), (3, 70), (5, 5), (2, 131):
        check(model, tokens(batch, length), fast=fast)
    assert counters["stats"]["unique_graphs"] == 1
    assert capfd.readouterr().err.count("compiling a graph") == 1


WRITES = {
    "a growing cache": (0, lambda cached, _, new: torch.cat([cached, new], 2)),
    "index_copy": (12, lambda cached, positions, new: cached.index_copy_(2, positions, new)),
    "index_put": (
        12,
        lambda cached, positions, new: cached.__setitem__((..., positions, slice(None)), new) or cached,
    ),
}


@pytest.mark.parametrize("form", WRITES)
def test_decoding(form):
    model, (capacity, write) = Decoder().eval(), WRITES[form]
    prompt = tokens(2, 5)

    def generate(step):
        given, start, caches, every = prompt, 0, (cache(capacity), cache(capacity)), []
        for _ in range(5):
            logits, *caches = step(given, torch.tensor(start), *caches, write)
            given, start = logits.argmax(-1, keepdim=True), start + given.shape[1]
            every.append(logits)
        return every, caches

    with torch.no_grad():
        assert_close(generate(compiled(model, freezing=True)), generate(model), rtol=1e-4, atol=1e-4)
    assert left() == {}
    assert {"rotary_embedding", "rms_normalization"} <= set(calls())

    # A step writes its cache in place.
    last = max(node.partition for node in tenon.torch.nodes())
    of_step = [node.operator for node in tenon.torch.nodes() if node.partition == last and node.runs]
    assert capacity == 0 or (of_step.count("tensor_scatter") == 2 and "move" not in of_step)


@pytest.mark.parametrize(
    "dtype, tolerance", [(torch.bfloat16, 6e-2), (torch.float16, 8e-3), (torch.float64, 1e-10)]
)
def test_other_dtypes(dtype, tolerance):
    check(Encoder().eval().to(dtype), tokens(2, 9), tolerance=tolerance)
    check(
        Residual().eval().to(dtype),
        torch.randn(2, 3, 24, 24, dtype=dtype),
        tolerance=tolerance,
        freezing=True,
    )
    assert (partitions(), left()) == (2, {})


def test_an_activation_in_16_bits_joins_its_product():
    layers = torch.nn.Sequential(torch.nn.Linear(40, 80), torch.nn.SiLU()).bfloat16()
    check(layers, torch.randn(3, 40, dtype=torch.bfloat16), tolerance=2e-2)
    assert calls() == {"linear": 1}


@pytest.mark.parametrize("freezing", [False, True])
def test_autocast(freezing):
    with torch.autocast("cpu"):
        check(Encoder().eval(), tokens(2, 9), tolerance=6e-2, freezing=freezing)
    assert left() == {}
    assert (calls()["cast"] < 8) == freezing


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "make, draw", [(Encoder, lambda: tokens(3, 7)), (Residual, lambda: torch.randn(3, 3, 20, 20))]
)
def test_training_gives_eager_modes_gradients(make, draw, dynamic):
    ours, eagers = make(), make()
    eagers.load_state_dict(ours.state_dict())
    fast = compiled(ours, dynamic=dynamic, freezing=True)
    for _ in range(2):
        given = draw()
        for run, model in (fast, ours), (eagers, eagers):
            model.zero_grad()
            run(given).sin().sum().backward()
            torch.optim.SGD(model.parameters(), 0.01).step()
        assert_close(
            [each.grad for each in ours.parameters()],
            [each.grad for each in eagers.parameters()],
            rtol=1e-3,
            atol=1e-4,
        )
    assert_close(ours.state_dict(), eagers.state_dict(), rtol=1e-4, atol=1e-4)
    assert calls()["matmul"] >= 2


# ---- Weights ----


def test_a_changed_weight_is_followed():
    model, images = Residual().eval(), torch.randn(1, 3, 24, 24)
    fast = compiled(model)
    for change in (
        lambda each: None,
        lambda each: each.data.mul_(1.1),
        lambda each: setattr(each, "data", each * 0.9),
    ):
        with torch.no_grad():
            for tensor in [*model.parameters(), model.stem[0][1].running_mean]:
                change(tensor)
        check(model, images, fast=fast)


def test_frozen_weights_are_those_of_the_first_call_until_the_next_compile():
    layer, x = torch.nn.Linear(40, 40).requires_grad_(False), torch.randn(3, 40)
    fast = compiled(layer, freezing=True)
    first = fast(x)
    for tensor in layer.parameters():
        tensor.data.mul_(2)
    assert torch.equal(fast(x), first)

    # This graph shares the first one's session.
    check(layer, torch.randn(2, 3, 40), fast=fast)


def test_modules_that_share_a_graph_keep_their_own_frozen_weights():
    layers, x = [torch.nn.Sequential(torch.nn.Linear(40, 40)) for _ in range(3)], torch.randn(3, 40)
    fast = compiled(lambda layer, x: layer(x), freezing=True)
    for index in 0, 1, 2, 0:
        check(lambda x, index=index: layers[index](x), x, fast=lambda x, index=index: fast(layers[index], x))
    assert partitions() == 3

    del layers[1:]
    gc.collect()
    assert partitions() == 1


class Counting(torch.nn.Module):
    def __init__(self, form):
        super().__init__()
        self.form, self.step = form, torch.nn.Parameter(torch.ones(100))
        self.register_buffer("count", torch.zeros(100))

    def forward(self, x):
        if self.form == "replaced":
            self.count = self.count + self.step
        else:
            self.count += 1
        if self.form == "written by another graph":
            torch._dynamo.graph_break()
        return x * self.step * self.count


@pytest.mark.parametrize("form", ["written", "written by another graph", "replaced"])
@torch.no_grad()
def test_a_buffer_that_changes_is_not_frozen(form):
    fast = compiled(Counting(form), fullgraph=False, freezing=True)
    assert [fast(torch.ones(100))[0].item() for _ in range(6)] == [1, 2, 3, 4, 5, 6]
    assert partitions() <= 3


@torch.no_grad()
def test_a_replaced_parameter_is_followed_and_its_copy_freed():
    layers, x = torch.nn.Sequential(torch.nn.Linear(90, 40), torch.nn.Linear(40, 40)), torch.randn(3, 90)
    fast = compiled(layers, freezing=True)
    for _ in range(3):
        layers[1].weight = torch.nn.Parameter(torch.randn(40, 40))
        check(layers, x, fast=fast)
    gc.collect()
    assert partitions() <= 2
