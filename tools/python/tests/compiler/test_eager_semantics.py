"""A compiled function behaves as in eager mode, whatever part of it Tenon has."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from compiling import calls, check, compiled, left, partitions
from torch.nn import functional
from torch.testing import assert_close

# ---- Writes and aliases ----


def test_an_input_is_reversed_in_place():
    def reverse(x):
        x.copy_(x.clone().flip(0))
        return 2 * x

    x = torch.arange(4.0)
    assert compiled(reverse)(x).tolist() == [6, 4, 2, 0]
    assert x.tolist() == [3, 2, 1, 0]


def swap(a, b):
    kept = a.clone()
    a.copy_(b)
    b.copy_(kept)


def read_by_pytorch_before_the_write(a, b):
    new, old = a + 1, torch.special.entr(torch.special.entr(b * 2) + a)
    a.copy_(new)
    return old


def old_value_after_the_write(a, b):
    old = a * 1
    a.mul_(b)
    return torch.special.i0(a) + old


def write_to_parts(a, b):
    a[1:, ::2] = b[:-1, ::2] * 2
    a[0] += 1
    a[:, 1:3] = b.T[:, :2]
    a.T[2].neg_()
    return a.sum(0)


def shift(a, b):
    a[:, 1:] = a[:, :-1].clone()
    b.add_(b.T.clone())
    return a @ b


def written_by_pytorch(a, b):
    b.add_(a)
    a.copy_(a.lgamma())
    return b * 2


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        swap,
        read_by_pytorch_before_the_write,
        old_value_after_the_write,
        write_to_parts,
        shift,
        written_by_pytorch,
    ],
)
def test_writes_to_inputs(function, is_transposed):
    a, b = torch.rand(2, 9, 9).unbind()
    check(function, a.T.clone() if is_transposed else a.clone(), b.clone())


@pytest.mark.parametrize(
    "first, second",
    [(slice(0, 8), slice(0, 8)), (slice(0, 8), slice(3, 11)), (slice(0, 16, 2), slice(1, 17, 2))],
)
def test_inputs_that_overlap(first, second):
    def update(a, b):
        a.mul_(2)
        return a + b

    ours, eagers = torch.arange(20.0), torch.arange(20.0)
    assert_close(compiled(update)(ours[first], ours[second]), update(eagers[first], eagers[second]))
    assert_close(ours, eagers)


def test_a_write_counts_for_autograd():
    x, w = torch.ones(3), torch.ones(3, requires_grad=True)
    y = (x * w).sum()
    compiled(lambda x: x.add_(1))(x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


def test_results_alias_as_in_eager_mode():
    def views(x):
        y = x + 1
        return x[1:], y, y.T, y[2], x.clone(), x + 1, x.exp().expand(2, -1, -1)

    x = torch.randn(4, 5)
    check(views, x)
    results = compiled(views)(x)
    storages = [each.untyped_storage().data_ptr() for each in (x, *results)]
    assert [storages.index(each) for each in storages] == [0, 0, 2, 2, 2, 5, 6, 7]
    assert results[3].storage_offset() == 10


def test_results_of_two_runs_are_apart():
    fast = compiled(lambda x: (x * 2, torch.zeros(3), torch.tensor([1.0, 2.0])))
    for result in fast(torch.ones(3)):
        result.add_(5)
    assert [each.tolist() for each in fast(torch.ones(3))] == [[2, 2, 2], [0, 0, 0], [1, 2]]


@pytest.mark.parametrize("dynamic", [False, True])
def test_strides(dynamic):
    def layouts(x, w):
        turned = x.permute(3, 0, 1, 2)
        strided = (x * 2).as_strided((2, 3), (5, 1), 1)
        return (
            x.relu(),
            turned + 1,
            turned.contiguous(),
            functional.conv2d(x, w),
            strided + 1,
            x[..., ::2].sin(),
        )

    x, w = torch.randn(2, 3, 6, 7), torch.randn(4, 3, 3, 3)
    for given in x, x.to(memory_format=torch.channels_last), x[:1].expand(2, -1, -1, -1):
        check(layouts, given, w, dynamic=dynamic)


# ---- Numbers and dtypes ----


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int32, torch.float16, torch.bfloat16, torch.float64]
)
def test_type_promotion(dtype):
    def promoted(x, wide, integers):
        arithmetic = (
            x + 1,
            x * 0.1,
            x / 3,
            x * 1e-9 * 1e5,
            x * wide,
            x + integers,
            2**x if dtype != torch.bool else x,
        )
        return (
            *arithmetic,
            x > 2.5,
            x == 300,
            x < integers,
            x.sum(),
            x.sqrt(),
            torch.where(x > 1, x, 0.5),
            torch.cat([x, integers]),
        )

    check(
        promoted,
        torch.arange(100).to(dtype),
        torch.tensor(0.3, dtype=torch.float64),
        torch.arange(100).flip(0),
    )


def test_special_values():
    def of_all(x):
        pairs = x[:, None], x[None]
        extremes = (
            torch.maximum(*pairs),
            torch.minimum(*pairs),
            x.amax(),
            x.argmax(),
            x.argmin(),
            x[:-1].min(0),
        )
        activations = (
            x.relu(),
            x.clamp(-1, 1),
            functional.hardswish(x),
            functional.silu(x),
            functional.softplus(x),
        )
        pooled = functional.max_pool2d((pairs[0] * pairs[1])[None], 2)
        return extremes, activations, pooled, x**0.5, x**-0.5, x**2, torch.remainder(*pairs), x.bool(), x != x

    check(of_all, torch.tensor([0.0, -0.0, 1, -2.5, 1e30, -math.inf, math.inf, math.nan]))
    assert left() == {}


def test_numbers_that_change_compile_once():
    def with_numbers(x, count, factor):
        return (
            x[:count] * factor + count,
            x[-count:] / x.shape[0],
            x[count - 4],
            functional.pad(x, (count, 0)).roll(count, 0),
        )

    fast, x = compiled(with_numbers, dynamic=True), torch.randn(12, 3)
    for count, factor in (5, 0.5), (7, 2.5), (6, -1.0):
        check(with_numbers, x, count, factor, fast=fast)
    assert (partitions(), left()) == (1, {})


def test_sizes_that_are_computed_in_floats():
    def resized(x):
        n = len(x)
        padded = functional.pad(x, (0, math.ceil(n / 4) * 4 - n))
        return x[: int(n * 0.7)] * 2, x[round(n / 3) :] + 1, x[: int(math.sqrt(n))].exp(), padded

    fast = compiled(resized, dynamic=True)
    for length in 10, 13, 31:
        check(resized, torch.randn(length), fast=fast)


def test_a_changing_number_does_not_wrap_into_a_small_dtype():
    fast, x = (
        compiled(lambda x, bound: x.clamp(max=bound), dynamic=True),
        torch.tensor([200], dtype=torch.uint8),
    )
    assert [fast(x, bound).item() for bound in (100, 300)] == [100, 200]


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_interpolation_is_one_call(mode):
    def resized(x):
        return [functional.interpolate(x, mode=mode, scale_factor=factor) for factor in (2, 0.7)]

    fast = compiled(resized)
    for shape in (1, 3, 8, 8), (1, 3, 10, 13), (1, 3, 21, 9):
        check(resized, torch.randn(shape), fast=fast)
    assert calls("cpu_simd") == {"resize": 2}

    x = torch.randn(2, 3, 5, 6, requires_grad=True)
    assert_close(
        *(torch.autograd.grad(run(x)[0].square().sum(), x) for run in (fast, resized)), rtol=1e-4, atol=1e-4
    )


def test_floats_wrap_into_small_integers():
    check(lambda x: (x.to(torch.uint8), x.to(torch.int8), x.long()), torch.tensor([-1.5, 0.9, 200.0, 300.0]))


def test_nearest_upsampling_picks_eager_modes_pixels():
    x = torch.arange(3000.0).reshape(1, 1, -1)
    check(lambda x: [functional.interpolate(x, scale_factor=ratio) for ratio in range(2, 33)], x)
    assert calls() == {"resize": 31}


# ---- What is left to PyTorch ----


def test_what_tenon_lacks_runs_in_the_same_function():
    def mixed(x, w):
        return (
            torch.fft.fft((x @ w).lgamma() @ w).real.relu(),
            (x > 0).short().sum(0, dtype=torch.int16),
            x[:0] * 2,
        )

    check(mixed, torch.rand(5, 8), torch.rand(8, 8), tolerance=1e-4)
    assert (calls()["matmul"], partitions()) == (2, 3)
    assert left()["aten.lgamma"] == "Tenon has no such operator"
    assert "data is i16" in left()["aten.sum.dim_IntList"]
    assert left()["aten.mul.Tensor"] == "it has an empty tensor"


def test_random_numbers_come_in_eager_modes_order():
    def noisy(x):
        first = torch.rand_like((x + 1).lgamma() * 2)
        return first + torch.randn(9), functional.dropout(x * 2, 0.5)

    check(noisy, torch.rand(9))


def test_a_length_that_depends_on_data():
    def positives(x):
        doubled = x * 2
        return doubled[doubled > 0].exp().sum() + doubled.new_ones((x > 0).sum().item()).sum() + x

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True):
        fast = compiled(positives)
        for x in torch.randn(9), -torch.rand(9):
            check(positives, x, fast=fast)
    assert left()["aten.exp"] == "a length depends on data"


def test_control_flow_and_graph_breaks():
    def branching(x):
        y = torch.cond(x.sum() > 0, lambda x: x * 2, lambda x: x - 1, (x.tanh(),))
        return y + 1 if y.sum().item() > 0 else y * y

    for x in torch.rand(5), -torch.rand(5):
        check(branching, x, fullgraph=False)


def test_a_pending_negation_is_honoured():
    fast = compiled(lambda x: x + 1)
    assert fast(torch.tensor([1 + 2j]).conj().imag).tolist() == [-1]


def test_inference_mode_and_threads():
    layer = torch.nn.Linear(300, 300)
    fast, inputs = (
        compiled(layer, dynamic=True, freezing=True),
        [torch.randn(rows, 300) for rows in range(2, 30)],
    )

    @torch.inference_mode()
    def difference(x):
        return (fast(x) - layer(x)).abs().max()

    difference(inputs[0])
    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(difference, inputs)) < 1e-4


# ---- Errors ----


@pytest.mark.parametrize("index, message", [(-1, "holds a negative index"), (7, "holds 7")])
def test_a_bad_index_names_its_module_and_line(index, message):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.words = torch.nn.Embedding(7, 3)

        def forward(self, tokens):
            return self.words(tokens) + 1

    line = Model.forward.__code__.co_firstlineno + 1
    with pytest.raises(IndexError, match=f"'words/embedding at test_eager_semantics.py:{line}'.* {message}"):
        compiled(Model())(torch.tensor([2, index]))


def test_an_integer_division_by_zero_is_an_error():
    with pytest.raises(RuntimeError, match="div"):
        compiled(lambda a, b: a // b)(torch.tensor([4, 5]), torch.tensor([2, 0]))


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_a_pad_that_cuts_more_than_the_length_is_an_error(order, dynamic):
    def padded(x, cut):
        return functional.pad(x, (-cut, 3)[::order]) * 2

    fast, x = compiled(padded, dynamic=dynamic), torch.randn(8)
    check(padded, x, 2, fast=fast)
    for cut in 9, 11:
        with pytest.raises(RuntimeError):
            fast(x, cut)
