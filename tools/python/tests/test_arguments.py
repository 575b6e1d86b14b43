"""Numbers, masks and repeated calls, in the C extension alone and with a site."""

import pickle
import subprocess
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

import tenon

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["usual", "at a site"])
def run(request):
    """A call with a stream has a site."""
    path = {"stream": 0} if request.param != "usual" else {}
    return lambda name, *inputs, **named: getattr(tenon, name)(*inputs, **named, **path)


def assert_same(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64, np.int8, np.int64])
@pytest.mark.parametrize(
    "number",
    [3, np.int64(3), np.uint8(3), np.uint64(3), True, 0.1, np.float64(0.1), np.float16(0.5)],
    ids=repr,
)
def test_a_number_on_either_side_takes_the_arrays_dtype(run, dtype, number):
    x = X.astype(dtype)
    if x.dtype.kind == "i" and isinstance(number, float | np.floating):
        for operands in (x, number), (number, x):
            with pytest.raises(tenon.Error, match="f32"):
                run("sub", *operands)
        return
    same = np.asarray(np.asarray(number).item(), dtype)
    assert_same(run("sub", number, x), run("sub", same, x))
    assert_same(run("sub", x, number), run("sub", x, same))
    assert_same(run("where", X > 2, number, x), np.where(X > 2, same, x))


def test_a_number_that_does_not_fit_is_refused(run):
    for number in 128, np.int64(-129), 2**70:
        with pytest.raises(tenon.Error, match="cannot be an input"):
            run("add", X.astype(np.int8), number)


def test_a_scalar_keeps_its_dtype_where_the_operator_takes_that(run):
    assert run("add", 1.0, 2.0).dtype == np.float64
    assert_same(run("pow", 2, X - 2), 2 ** (X - 2))
    assert run("quantize_linear", X[0], np.float64(0.5), np.int8(-3)).tolist() == [-3, -1, 1]
    assert run("dequantize_linear", X.astype(np.uint8), np.float16(2), np.int64(0)).dtype == np.float16
    assert run("dequantize_linear", X.astype(np.uint8), np.float16(2)).dtype == np.float16
    assert run("quantize_linear", X, np.float32(0.5), np.int8(-1)).dtype == np.int8
    assert run("quantize_linear", X, np.float64(0.5)).tolist() == (2 * X).tolist()


def test_a_number_is_rounded_to_bf16_once(run):
    assert run("add", np.zeros(1, ml_dtypes.bfloat16), 1 + 2**-8 + 2**-30) == 1 + 2**-7


def test_numbers_and_lists_that_keep_their_own_dtype(run):
    assert_same(run("pow", X, 2), X * X)
    assert_same(run("gather", X, [1, np.int32(0)]), X[[1, 0]])
    assert_same(run("where", X > 2, 1.0, 0.0), np.where(X > 2, 1.0, 0.0))
    assert_same(run("gather", X, list(np.uint8([1, 0]))), X[[1, 0]])
    assert_same(run("pow", X, True), X)
    assert run("where", True, True, 0) == 1
    assert_same(run("and_", X > 2, True), X > 2)
    assert_same(run("mul", X + 1j, 2.0, out=X + 0j), 2 * X + 2j)
    assert_same(run("quantize_linear", X, 1.0, 3, out=np.empty(X.shape, np.uint8)), (X + 3).astype(np.uint8))


def test_a_failed_call_counts_as_a_write(run):
    out = torch.zeros(2, dtype=torch.complex128)
    with pytest.raises(tenon.Error, match="not finite"):
        run("eigvals", np.full((2, 2), np.nan), out=out)
    assert out._version > 0


def test_no_call_depends_on_an_earlier_one(run):
    for _ in range(3):
        for zero in 0.0, -0.0:
            assert np.signbit(run("pad", X[0], pads=(1, 0), constant_value=zero)[0]) == np.signbit(zero)
            assert np.signbit(run("mul", X, zero)).all() == np.signbit(zero)
        with pytest.raises(tenon.Error, match="whole numbers"):
            run("pad", X[0], pads=(1.0, 0))
        with pytest.raises(tenon.Error, match="no number"):
            run("clip", X, min=b"1")
        for axes in [0], [1], (0, 1), 1, np.array([0]), np.array([1]):
            assert_same(
                run("reduce_sum", X, axes=axes, keepdims=False), np.asarray(X.sum(tuple(np.atleast_1d(axes))))
            )
        for dtype, size in ("f64", 8), ("i32", 4), (np.float16, 2), (np.dtype(np.uint8), 1), (torch.int64, 8):
            assert run("cast", X, to=dtype).itemsize == size


@pytest.mark.parametrize(
    "call",
    [
        lambda masked: tenon.abs(masked),
        lambda masked: tenon.add(X, [masked[0], masked[1]]),
        lambda masked: tenon.abs(X, out=masked),
        lambda masked: tenon.leaky_relu(X, alpha=masked[0, :1]),
        lambda masked: tenon.add(X, np.ma.masked),
        lambda masked: tenon.constant(masked),
    ],
)
def test_a_masked_array_is_refused(call):
    with pytest.raises(tenon.Error, match="masked array"):
        call(np.ma.masked_greater(X, 3))


def test_one_channel_is_read_and_the_other_written(run):
    stereo = np.arange(20000, dtype=np.float32).reshape(-1, 2)
    run("neg", stereo[:, 0], out=stereo[:, 1])
    assert_array_equal(stereo, np.arange(0, 20000, 2)[:, None] * [1, -1])


def test_usual_calls_run_no_python():
    tensor, weights, out = torch.ones(2, 3), tenon.constant(X.T), np.empty_like(X)
    add, clip, total, matmul, cast = tenon.add, tenon.clip, tenon.reduce_sum, tenon.matmul, tenon.cast
    power, gather, complex_x = tenon.pow, tenon.gather, X + 1j
    quantize, norm = tenon.dynamic_quantize_linear, tenon.layer_normalization
    parameter, from_a_file = torch.nn.Parameter(tensor, requires_grad=False), {"".join("axes"): [np.int64(0)]}

    def calls():
        add(X, X, out=out), add(1, X), add(X, np.float64(2)), add(tensor, tensor), matmul(X, weights)
        clip(X, 0, max=1.5, backend="cpu_simd"), total(X, axes=[0, 1], keepdims=False), cast(X, to=np.int32)
        power(X, 2), gather(X, [1, 0]), add(complex_x, 2.0), add(parameter, tensor), total(X, **from_a_file)
        power([[1.0, 2], (3, np.float32(4))], 2), quantize(X), norm(X, X[0], mean=True)

    calls()
    entered = []
    sys.setprofile(lambda frame, event, _: event == "call" and entered.append(frame.f_code.co_name))
    calls()
    sys.setprofile(None)
    assert entered == ["calls"]


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_a_prepared_call_refuses_settings_that_have_changed(make):
    pads, axis, alpha = make([1, 0]), make(0), make([0.5])
    calls = {
        "pads": (tenon.pad.prepare(X[0], pads, pads=None), pads),
        "axis": (tenon.cumsum.prepare(X, axis=axis), axis),
        "alpha": (tenon.leaky_relu.prepare(X, alpha=[alpha]), alpha),
    }
    for name, (prepared, setting) in calls.items():
        prepared()
        setting += 1
        with pytest.raises(tenon.Error, match=f"{name} was .* when the call was prepared"):
            prepared()
        setting -= 1
        prepared()


def test_a_free_threaded_python_is_told_so():
    script = "import sysconfig; sysconfig.get_config_vars()['Py_GIL_DISABLED'] = 1; import tenon"
    said = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ImportError: Tenon does not run on a free-threaded Python" in said


def test_calls_leave_no_references():
    x, tensor = X.copy(), torch.ones(2, 3)
    counts = []
    for _ in range(2):
        for rows in range(1000):
            (
                tenon.add(x, tensor),
                tenon.neg(tensor, out=tensor),
                tenon.neg(x[: rows % 2]),
                tenon.neg.prepare(x)(),
            )
            with pytest.raises(tenon.Error):
                tenon.add(x, x[:, :2])
        counts.append((sys.getrefcount(x), sys.getrefcount(tensor), sys.getrefcount(x.dtype)))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("prepares", [False, True])
def test_other_threads_run_during_long_work(prepares):
    """With no switching by the clock, the other thread runs only if the call lets go of the interpreter."""
    x = np.ones((300, 300))
    call = tenon.matmul.prepare(x, x) if prepares else lambda matmul=tenon.matmul: matmul(x, x)
    may_start, ran = threading.Event(), []
    other = threading.Thread(target=lambda: may_start.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    other.start()
    may_start.set()
    overlapped = any(call() is not None and ran for _ in range(2000))
    sys.setswitchinterval(interval)
    other.join()
    assert overlapped


def test_operators_and_contexts_pickle():
    own = tenon.Context(threads=1, config="[backend.only]\nlibrary = cpu_simd.so")
    own.default_dtype = "f64"
    script = """
import pickle, sys
clip, gaussian, context = pickle.load(sys.stdin.buffer)
print(clip([1.0, 5.0], max=2), gaussian(shape=1).dtype, context.backends(), context.neg(1))
"""
    pickled = pickle.dumps((tenon.clip, own.gaussian, own))
    assert (
        subprocess.check_output([sys.executable, "-c", script], input=pickled).strip()
        == b"[1. 2.] float64 ['only'] -1"
    )


def test_explain():
    lines = tenon.clip.explain(X, min=0, backend="cpu_ref,cpu_simd").splitlines()
    assert lines[0].split()[:3] == ["1.", "cpu_ref", "chosen:"]
    assert lines[2].split()[:3] == ["2.", "cpu_simd", "outranked:"]
    with pytest.raises(tenon.Error, match="greater than max"):
        tenon.clip.explain(X, min=2, max=1)


def test_an_editor_knows_each_operators_arguments(tmp_path):
    from mypy import api

    lines = [
        "import tenon",
        "tenon.frame([], frame_length=4, hop_length=2)",
        "tenon.frame([], frame_length=4, hop=2)",
        "tenon.Context().gelu([], approximate=1)",
        "tenon.clipp",
        "tenon.Context().clipp",
    ]
    (tmp_path / "user.py").write_text("\n".join(lines))
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {tenon.__path__[0]}/..\ncache_dir = {tmp_path}\n[mypy-numpy.*]\nfollow_imports = skip\nfollow_imports_for_stubs = True\n"
    )
    said = api.run(
        [f"--config-file={tmp_path}/mypy.ini", "--follow-imports=silent", str(tmp_path / "user.py")]
    )[0]
    assert {line.split(":")[1] for line in said.splitlines() if ": error:" in line} == {"3", "4", "5", "6"}
