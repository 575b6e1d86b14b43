"""tenon.torch."""

import pickle

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import tenon
import tenon.torch
from tenon._schema import functions, schemas


def normal(*shape, dtype=torch.float32):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(len(shape)))


X, ROW, IMAGE, HEADS = normal(3, 8), normal(8), normal(1, 2, 5, 5), normal(1, 2, 3, 4)
BYTES, WEIGHTS, HALF = (X.abs() * 9).to(torch.uint8), (X.T * 9).to(torch.int8), torch.tensor(0.5)

# Any other operator gets X for each input that it requires.
SAMPLES = {
    **dict.fromkeys(["and", "or"], ((X > 0, ROW > 0), {})),
    **dict.fromkeys(["average_pool", "max_pool"], ((IMAGE,), {"kernel_shape": [2, 2]})),
    **dict.fromkeys(["reduce_max", "reduce_mean", "reduce_sum"], ((X,), {"axes": [-1], "keepdims": False})),
    **dict.fromkeys(["layer_normalization", "rms_normalization", "add"], ((X, ROW), {})),
    **dict.fromkeys(["log", "sqrt"], ((X.abs(),), {})),
    **dict.fromkeys(
        ["qlinear_add", "qlinear_mul"], ((BYTES, HALF, None, BYTES[0], HALF, None, 9 * HALF), {})
    ),
    "attention": ((HEADS, HEADS, HEADS), {"is_causal": True}),
    "cast": ((X,), {"to": torch.int32}),
    "clip": ((X, HALF), {"max": 1}),
    "conv": ((IMAGE, normal(3, 2, 2, 2)), {"activation": "relu"}),
    "conv_integer": ((BYTES[None], WEIGHTS[:, :, None], BYTES[0, 0], None, HALF), {}),
    "copy": ((ROW,), {"shape": [2, 8]}),
    "cumsum": ((X,), {"axis": 1}),
    "dequantize_linear": ((BYTES, HALF), {}),
    "eigvals": ((normal(3, 3),), {}),
    "frame": ((X,), {"frame_length": 4, "hop_length": 2}),
    "frame_grad": ((X,), {"hop_length": 2}),
    "gather": ((X, torch.tensor([2, 0])), {}),
    "gather_nd": ((X, torch.tensor([[2, 0]])), {}),
    "gaussian": ((), {"shape": [2, 3], "seed": 5}),
    "irfft": ((normal(5, dtype=torch.complex64),), {}),
    "linear": ((X, X.T), {}),
    "linear_blocked": ((normal(2, 16), BYTES[:, None], normal(3, 1)), {}),
    "linear_integer": ((BYTES, WEIGHTS, HALF, HALF), {}),
    "look_up": ((BYTES, torch.arange(127, -129, -1).to(torch.int8)), {}),
    "matmul": ((X, ROW), {}),
    "matmul_integer": ((BYTES, WEIGHTS), {}),
    "not": ((X > 0,), {}),
    "pad": ((ROW,), {"pads": [1, 2], "constant_value": 3}),
    "pow": ((X.abs(), X), {}),
    "atan2": ((X, X.abs()), {}),
    "quantize_linear": ((X, HALF), {}),
    "requantize": ((BYTES,), {"scale_in": 2.0}),
    "resize": ((IMAGE,), {"sizes": [7, 3], "mode": "linear"}),
    "rotary_embedding": ((HEADS, normal(1, 3, 2), normal(1, 3, 2).cos()), {}),
    "scatter_nd": ((X, torch.tensor([2]), ROW), {"reduction": "add"}),
    "tensor_scatter": ((HEADS, normal(1, 2, 1, 4), torch.tensor([1])), {}),
    "top_k": ((X,), {"k": 2}),
    "where": ((X > 0, X, ROW), {}),
}


def sample(op):
    return SAMPLES.get(op) or ((X,) * sum(not field.flags & 1 for field in schemas()[op].inputs), {})


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name, op", functions().items())
def test_each_operator_gives_the_plain_result_and_passes_opcheck(name, op):
    inputs, attrs = sample(op)
    results, plain = (as_tuple(getattr(module, name)(*inputs, **attrs)) for module in (tenon.torch, tenon))
    assert_close(results, tuple(map(torch.from_numpy, plain)), rtol=0, atol=0)
    torch.library.opcheck(getattr(torch.ops.tenon, op if name == op else f"logical_{op}"), inputs, attrs)


def test_arguments_are_as_in_the_plain_functions():
    assert_close(tenon.torch.sub(1.0, X.bfloat16()), 1 - X.bfloat16())
    assert_close(tenon.torch.clip(X, 0, max=HALF), X.clip(0, 0.5))
    assert_close(tenon.torch.reduce_sum(X, torch.tensor([0]), keepdims=0), X.sum(0))
    assert tenon.torch.quantize_linear(HALF, 0.25, -7, output_dtype="i8") == -5
    assert_close(
        tenon.torch.gaussian(shape=3, seed=2**64 - 1, dtype=np.float64).numpy(),
        tenon.gaussian(shape=3, seed=2**64 - 1, dtype="f64"),
    )
    assert_close(tenon.torch.layer_normalization(X, ROW, residual=X, sum=True)[1], 2 * X)
    assert_close(
        tenon.torch.abs(normal(3, dtype=torch.complex64).conj().imag),
        normal(3, dtype=torch.complex64).imag.abs(),
    )
    assert pickle.loads(pickle.dumps(tenon.torch.clip)) is tenon.torch.clip
    assert isinstance(tenon.clip(X), np.ndarray)
    with pytest.raises(tenon.Error, match="unknown argument 'low'"):
        tenon.torch.clip(X, low=0)
    with pytest.raises(tenon.Error, match="greater than max"):
        tenon.torch.clip(X, min=2, max=1)


@pytest.mark.parametrize(
    "name, inputs, attrs",
    [
        ("clip", (), {"min": -0.5, "max": 0.7}),
        ("clip", (None, HALF.double()), {}),
        ("frame", (), {"frame_length": 3, "hop_length": 2}),
        ("frame", (), {"frame_length": 2, "hop_length": 3, "axis": 0}),
    ],
)
def test_gradients(name, inputs, attrs):
    x = normal(6, 8, dtype=torch.float64).requires_grad_()
    for check in torch.autograd.gradcheck, torch.autograd.gradgradcheck:
        assert check(lambda x: getattr(tenon.torch, name)(x, *inputs, **attrs), x)
    torch.library.opcheck(getattr(torch.ops.tenon, name), (x, *inputs), attrs)


def test_a_missing_gradient_is_named():
    x = X.clone().requires_grad_()
    for result, message in (
        (tenon.torch.gelu(x), "gelu has no gradient"),
        (tenon.torch.clip(X, x[0, 0]), "a bound of clip"),
    ):
        with pytest.raises(tenon.Error, match=message):
            result.sum().backward()


def test_compiling_traces_them_once_for_all_lengths():
    def energy(x):
        frames = tenon.torch.frame(tenon.torch.clip(x, -1, max=1), frame_length=4, hop_length=2)
        return frames.square().sum() + tenon.torch.mul(0.5, x.detach()).sum()

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(energy, backend=counter, fullgraph=True, dynamic=True)
    for length in 11, 20, 37:
        x = normal(3, length).requires_grad_()
        assert_close(compiled(x), energy(x))
        assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(energy(x), x))
    assert counter.frame_count == 1


def test_compiled_draws_without_a_seed_differ():
    def draw_twice():
        return tenon.torch.gaussian(shape=4), tenon.torch.gaussian(shape=4)

    first, second = torch.compile(draw_twice, backend="aot_eager", fullgraph=True)()
    assert not torch.equal(first, second)


def test_no_gradient_is_lost_in_silence():
    with pytest.raises(tenon.Error, match="no forward-mode gradient"):
        torch.func.jvp(lambda x: tenon.torch.clip(x, min=0), (X,), (X,))
    with pytest.raises(tenon.Error, match="the attribute alpha has no gradient"):
        tenon.torch.leaky_relu(X, alpha=HALF.clone().requires_grad_())


def test_compiling_needs_no_gradient_until_one_is_asked_for():
    x = X.clone().requires_grad_()
    y = torch.compile(
        lambda x: tenon.torch.softmax(tenon.torch.mul(x, np.float64(2))), backend="aot_eager", fullgraph=True
    )(x)
    assert_close(y, (2 * X).softmax(-1))
    with pytest.raises(tenon.Error, match="softmax has no gradient"):
        y.sum().backward()


def test_draws_follow_pytorchs_generator():
    w = torch.ones(3, requires_grad=True)
    y = checkpoint(lambda w: w * tenon.torch.gaussian(shape=3), w, use_reentrant=False)
    y.sum().backward()
    assert_close(w.grad, y)


def test_numpy_scalars_are_as_in_the_plain_functions():
    for name, *inputs in (
        ("quantize_linear", X, np.float64(0.5), np.int8(3)),
        ("quantize_linear", X, 0.5, np.int64(3)),
        ("dequantize_linear", BYTES, np.float16(0.5)),
        ("where", X > 0, np.float32(1), np.float32(0)),
        ("add", BYTES, np.int64(3)),
        ("clip", X, np.array([0.0], np.float32)),
        ("pow", 2, X),
    ):
        expected = torch.from_numpy(getattr(tenon, name)(*inputs))
        assert_close(getattr(tenon.torch, name)(*inputs, backend=["cpu_simd", "cpu_ref"]), expected)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: tenon.torch.less(BYTES, -1), "out of bounds"),
        (lambda: tenon.torch.quantize_linear(X, 0.5, -3), "out of bounds"),
        (lambda: tenon.torch.add(X, np.ma.masked_less(X.numpy(), 0)), "masked array"),
        (lambda: tenon.torch.add(X, X.to("meta")), "several devices"),
        (lambda: tenon.torch.reduce_sum(X, keepdims=0.5), "true or false"),
        (lambda: tenon.torch.matmul(X, tenon.constant(ROW)), "takes no constant"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(tenon.Error, match=message):
        call()


@pytest.mark.parametrize("compiles", [False, True])
@pytest.mark.parametrize("function", [tenon.torch.exp, torch.ops.tenon.exp, torch.ops.tenon.clip])
def test_no_tangent_is_dropped(function, compiles):
    def tangent(x):
        return torch.func.jvp(lambda x: function(x), (x,), (torch.ones_like(x),))[1]

    with pytest.raises(Exception, match="no forward-mode gradient"):
        (torch.compile(tangent, backend="aot_eager") if compiles else tangent)(torch.ones(3))


def test_no_tangent_of_an_attribute_is_dropped():
    with pytest.raises(tenon.Error, match="the attribute alpha has no forward-mode gradient"):
        torch.func.jvp(lambda a: tenon.torch.leaky_relu(X, alpha=a), (torch.ones(()),), (torch.ones(()),))


def test_gaussian_for_an_empty_batch():
    noisy = torch.vmap(lambda x: x + tenon.torch.gaussian(shape=[4]), randomness="different")
    assert noisy(torch.zeros(0, 4)).shape == (0, 4)


@pytest.mark.parametrize("compiles", [False, True])
def test_gaussian_follows_the_randomness_of_vmap(compiles):
    def distinct_rows(randomness, **settings):
        noisy = torch.vmap(lambda x: x + tenon.torch.gaussian(shape=[4], **settings), randomness=randomness)
        rows = (torch.compile(noisy, backend="aot_eager") if compiles else noisy)(torch.zeros(3, 4))
        return len(rows.unique(dim=0))

    assert distinct_rows("different") == 3
    assert distinct_rows("same") == distinct_rows("error", seed=5) == 1
    with pytest.raises(Exception, match="randomness"):
        distinct_rows("error")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name, number", [("mul", 65536.0), ("div", 70000), ("mul", 0.1), ("mul", 1e-9)])
def test_a_number_beside_16_bits_keeps_its_value(dtype, name, number):
    x = torch.tensor([2**-10, 0.7, 300], dtype=dtype)
    assert torch.equal(getattr(tenon.torch, name)(x, number), getattr(torch, name)(x, number))


def test_an_integer_division_by_zero_is_an_error():
    for div in tenon.torch.div, torch.ops.tenon.div, tenon.torch.mod:
        with pytest.raises(tenon.Error, match="division by zero"):
            div(torch.tensor([1, 2]), torch.tensor([1, 0]))


@pytest.mark.parametrize(
    "function",
    [
        tenon.torch.relu,
        lambda x: tenon.torch.add(x, x),
        lambda x: tenon.torch.reduce_sum(x),
        lambda x: tenon.torch.pad(x, pads=[1, 2]),
        lambda x: tenon.torch.rfft(x),
        lambda x: tenon.torch.matmul(x[:, None], torch.ones(1, 2)),
    ],
)
def test_export_with_a_length_that_depends_on_data(function):
    class Positives(torch.nn.Module):
        def forward(self, x):
            return function(x[x > 0])

    exported = torch.export.export(Positives(), (torch.tensor([1.0, -1, 2, 3]),)).module()
    x = torch.tensor([4.0, -1, -2, 5])
    assert torch.equal(exported(x), function(x[x > 0]))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tenon.torch.conv(x[None, None], torch.ones(1, 1, 5000)),
        lambda x: tenon.torch.max_pool(x[None, None], kernel_shape=[2], strides=[10000]),
        lambda x: tenon.torch.pad(x, pads=[0, -10000]),
        lambda x: tenon.torch.frame(x, frame_length=4097, hop_length=1000),
    ],
)
def test_export_freezes_no_length_that_depends_on_data(function):
    class Length(torch.nn.Module):
        def forward(self, x):
            return x[0] * function(x[x > 0]).shape[-1]

    x = torch.ones(20000)
    assert torch.export.export(Length(), (x,)).module()(x) == Length()(x)
