"""ONNX's own node tests, for every operator of models that Tenon has."""

import collections
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import tenon

OPERATORS = (
    "relu", "leaky_relu", "sigmoid", "tanh", "erf", "gelu", "sin", "cos", "neg", "pow", "max", "min",
    "equal", "less", "less_or_equal", "greater", "greater_or_equal", "and", "or", "not", "is_nan", "where",
    "gather", "gather_nd", "softmax", "log_softmax", "layer_normalization", "rms_normalization",
    "reduce_mean", "arg_max", "attention", "conv", "max_pool", "average_pool", "dynamic_quantize_linear",
    "tensor_scatter", "conv_integer", "resize", "top_k", "scatter_nd", "mod", "floor", "ceil", "round", "elu",
    "softplus",
)  # fmt: skip
BY_LETTERS = {name.replace("_", ""): name for name in OPERATORS}
UNCLAIMED_DTYPES = ("int16", "uint16", "uint32", "uint64", "object")


def as_array(value):
    return numpy_helper.to_array(value) if hasattr(value, "raw_data") else np.asarray(value)


def attributes_of(node):
    values = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def is_plain_resize(node):
    """With align_corners and scales, ONNX's reference aligns to a fractional length, and ONNX Runtime does not."""
    attributes = attributes_of(node)
    transformation = attributes.get("coordinate_transformation_mode")
    has_scales = len(node.input) == 3
    if transformation == "tf_crop_and_resize" or (transformation == "align_corners" and has_scales):
        return False
    return not attributes.keys() & {"antialias", "axes", "keep_aspect_ratio_policy"}


def is_claimed(op, case):
    """Whether the case stays within what the manual promises."""
    node = case.model.graph.node[0]
    inputs = [as_array(value) for value in case.data_sets[0][0]]
    if any(x.dtype.name in UNCLAIMED_DTYPES or x.dtype.kind == "U" for x in inputs):
        return False
    if op in ("max", "min"):
        return len(inputs) == 2
    if op in ("max_pool", "average_pool", "conv"):
        return inputs[0].ndim <= 4 and len(node.output) == 1
    if op == "attention":
        has_scores = len(node.output) > 3
        return inputs[0].ndim == 4 and not (case.model.opset_import[0].version > 23 or has_scores)
    if op == "resize":
        return is_plain_resize(node)
    if op == "scatter_nd":
        return attributes_of(node).get("reduction") != "mean"  # It came in opset 29.
    return True


@pytest.fixture(scope="module")
def cases(onnx_node_tests):
    found = collections.defaultdict(list)
    for case in onnx_node_tests:
        nodes = case.model.graph.node
        op = BY_LETTERS.get(nodes[0].op_type.lower())
        if op and len(nodes) == 1 and not re.search("_expanded", case.name) and is_claimed(op, case):
            found[op].append(case)
    return found


def run(op, node, values, backend):
    given = iter(values)
    inputs = [as_array(next(given)) if name else None for name in node.input]
    if op == "resize":  # It has no roi, and takes scales or sizes only for the spatial axes.
        inputs = [inputs[0], *(None if each is None else each[2:] for each in inputs[2:])]
    function = tenon.default_context().operator(op)
    results = function(*inputs, out=(None,) * len(node.output), backend=backend, **attributes_of(node))
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("op", OPERATORS)
@pytest.mark.parametrize("backend", ["cpu_ref", "cpu_simd"])
def test_node_tests(cases, op, backend):
    assert cases[op]
    for case in cases[op]:
        for inputs, outputs in case.data_sets:
            results = run(op, case.model.graph.node[0], inputs, backend)
            for result, expected in zip(results, map(as_array, outputs), strict=True):
                assert (result.dtype, result.shape) == (expected.dtype, expected.shape), case.name
                if expected.dtype.kind in "biu":
                    assert_array_equal(result, expected, case.name)
                    continue
                # ONNX's reference rounds each step in 16 bits, and so errs by a few of their ulp.
                rtol = {"float16": 4 * 2**-10, "bfloat16": 4 * 2**-7}.get(expected.dtype.name, case.rtol)
                assert_allclose(
                    result.astype(float), expected.astype(float), rtol, case.atol, err_msg=case.name
                )
