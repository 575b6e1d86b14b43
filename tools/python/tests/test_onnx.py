"""The ONNX operators against ONNX Runtime at opset 21, and NumPy where that has no kernel."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import helper

import tenon

RNG = np.random.default_rng(21)


def real(*shape, dtype=np.float32):
    return RNG.uniform(0.5, 9, shape).astype(dtype)


def whole(dtype, *shape):
    return np.asarray(
        RNG.integers(max(np.iinfo(dtype).min, -999), min(np.iinfo(dtype).max, 999), shape, dtype, True)
    )


def ints(*values):
    return np.array(values, np.int64)


def with_onnx_runtime(op, inputs, attrs):
    names = ["" if x is None else f"x{index}" for index, x in enumerate(inputs)]
    feeds = {name: x for name, x in zip(names, inputs, strict=True) if name}
    attrs = {
        name: helper.np_dtype_to_tensor_dtype(np.dtype(value)) if name == "to" else value
        for name, value in attrs.items()
    }
    onnx_name = {"cumsum": "CumSum"}.get(op, op.title().replace("_", "").replace("Matmul", "MatMul"))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    graph = helper.make_graph(
        [helper.make_node(onnx_name, names, ["y"], **attrs)],
        op,
        declared,
        [helper.make_empty_tensor_value_info("y")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    return onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"]).run(
        None, feeds
    )[0]


CASES = [
    *((op, [real(3, 1, 37), real(5, 1)], {}) for op in ("add", "sub", "mul", "div")),
    *((op, [whole(np.int32, 4, 37), np.array(-7, np.int32)], {}) for op in ("add", "sub", "mul", "div")),
    *(
        (op, [real(99, dtype=dtype)], {})
        for op in ("abs", "sqrt", "exp", "log")
        for dtype in (np.float32, np.float64)
    ),
    *(("cast", [real(99)], {"to": to}) for to in ("int8", "int64", "float16", "float64", "bool")),
    *(("cast", [whole(np.int32, 99)], {"to": to}) for to in ("uint8", "float16", "bool")),
    *(
        ("pad", [real(4, 5), ints(1, 3, 2, 0)], {"mode": mode})
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    ("pad", [real(4, 5, 2), ints(-1, 2), np.array(7, np.float32), ints(-2)], {}),
    *(
        (op, [real(3, 70, 5), ints(0, -1)], {"keepdims": keep})
        for op in ("reduce_sum", "reduce_max")
        for keep in (0, 1)
    ),
    *(
        (op, [whole(np.int64, 3, 70)], {"noop_with_empty_axes": noop})
        for op in ("reduce_sum", "reduce_max")
        for noop in (0, 1)
    ),
    *(
        ("cumsum", [real(9, 11), np.array(axis)], {"exclusive": flag % 2, "reverse": flag // 2})
        for axis in (0, -1)
        for flag in range(4)
    ),
    *(
        ("matmul", [real(*a), real(*b)], {})
        for a, b in [((2, 1, 5, 7), (3, 7, 4)), ((7,), (2, 7, 4)), ((5, 7), (7,))]
    ),
    ("matmul", [whole(np.int64, 5, 7), whole(np.int64, 7, 3)], {}),
    (
        "matmul_integer",
        [whole(np.uint8, 5, 70), whole(np.uint8, 70, 3), whole(np.uint8), whole(np.uint8, 3)],
        {},
    ),
    ("quantize_linear", [real(4, 50) * 90, real()], {}),
    ("quantize_linear", [real(4, 50) * 90, real(4), whole(np.int8, 4)], {"axis": 0}),
    ("dequantize_linear", [whole(np.uint8, 4, 50), real(50), whole(np.uint8, 50)], {}),
    ("dequantize_linear", [whole(np.int32, 50), real()], {}),
]


@pytest.mark.parametrize(("op", "inputs", "attrs"), CASES)
def test_it_is_onnx_runtimes(backend, op, inputs, attrs):
    expected = with_onnx_runtime(op, inputs, attrs)
    actual = getattr(tenon, op)(*inputs, **attrs, backend=backend)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    rounds = op in ("exp", "log", "reduce_sum", "cumsum", "matmul") and expected.dtype.kind == "f"
    assert_allclose(actual, expected, rtol=8 * np.finfo(expected.dtype).eps if rounds else 0)


@pytest.mark.parametrize(("op", "function"), [("add", np.add), ("sub", np.subtract), ("mul", np.multiply)])
def test_complex_arithmetic_is_numpys(backend, op, function):
    a, b = real(7, 66).view(np.complex64), real(66).view(np.complex64)
    assert_allclose(getattr(tenon, op)(a, b, backend=backend), function(a, b), rtol=3e-7)
    assert_allclose(tenon.abs(a, backend=backend), np.abs(a), rtol=3e-7)


@pytest.mark.parametrize("mode", ["reflect", "wrap"])
def test_long_borders_are_numpys(backend, mode):
    x = real(3, 4)
    assert (
        tenon.pad(x, pads=[9, 1, 2, 14], mode=mode, backend=backend) == np.pad(x, [(9, 2), (1, 14)], mode)
    ).all()


def test_zero_points_for_each_row_are_numpys(backend):
    a, b, p, q = (
        whole(np.int8, 2, 5, 70),
        whole(np.int8, 2, 70, 3),
        whole(np.int8, 2, 5, 1),
        whole(np.int8, 2, 1, 3),
    )
    assert (
        tenon.matmul_integer(a, b, p, q, backend=backend) == (a.astype(int) - p) @ (b.astype(int) - q)
    ).all()
