"""All of ONNX's node tests, with ONNX Runtime's own kernels forbidden."""

import copy
import re

import numpy as np
import pytest
from graphs import ours
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper

# Each has a test that the provider must claim.
OPERATORS = """Abs Add And ArgMax ArgMin Atan Attention AveragePool BatchNormalization Cast CastLike Ceil Clip
Concat ConstantOfShape Conv ConvInteger ConvTranspose Cos CumSum DFT DepthToSpace DequantizeLinear Div Dropout
DynamicQuantizeLinear Elu Equal Erf Exp Expand Flatten Floor Gather GatherElements GatherND Gelu Gemm
GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity
InstanceNormalization IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax MatMul MatMulInteger
Max MaxPool Mean Min Mod Mul Neg Not Or PRelu Pad Pow QLinearConv QLinearMatMul QuantizeLinear
RMSNormalization Range Reciprocal ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare
Relu Reshape Resize RotaryEmbedding Round STFT ScatterND Shape Sigmoid Sign Sin Size Slice Softmax Softplus
SpaceToDepth Split Sqrt Squeeze Sub Sum Swish Tanh TensorScatter Tile TopK Transpose Trilu Unsqueeze Upsample
Where Xor"""

# The fewest tests that it must claim, of those in ONNX 1.24. Raise these with the figure in docs/onnxruntime.md.
# ONNX's own shape inference refuses test_negative_pad_axes once its i32 axes are a constant.
MIN_CLAIMED = {"inputs": 1286, "constants": 1285}

# Those of ONNX Runtime's errors which say that it cannot load a model, or that we have left a node.
NOT_CLAIMED = "fallback to CPU EP has been explicitly disabled|is not a registered function|official support for domain|ShapeInferenceError"

# Its Python session takes and gives these as arrays, but for bf16.
TYPES = [
    getattr(TensorProto, name)
    for name in (
        "BOOL",
        "INT8",
        "UINT8",
        "INT16",
        "UINT16",
        "INT32",
        "INT64",
        "FLOAT16",
        "BFLOAT16",
        "FLOAT",
        "DOUBLE",
    )
]


def as_array(value):
    return numpy_helper.to_array(value) if hasattr(value, "raw_data") else np.asarray(value)


def make_constant(model, inputs):
    """Every input but the first becomes an initializer."""
    for described, value in zip(model.graph.input[1:], inputs[1:], strict=True):
        model.graph.initializer.append(numpy_helper.from_array(value, described.name))
    del model.graph.input[1:]


def pass_bf16_as_f32(graph):
    for described in [*graph.input, *graph.output]:
        if described.type.tensor_type.elem_type != TensorProto.BFLOAT16:
            continue
        inside, outside = described.name, described.name + " as f32"
        if described in graph.input:
            graph.node.insert(0, helper.make_node("Cast", [outside], [inside], to=TensorProto.BFLOAT16))
        else:
            graph.node.append(helper.make_node("Cast", [inside], [outside], to=TensorProto.FLOAT))
        described.name, described.type.tensor_type.elem_type = outside, TensorProto.FLOAT


def widened(array):
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def assert_right(case, result, expected):
    assert (result.dtype, result.shape) == (widened(expected).dtype, expected.shape), case.name
    if expected.dtype.kind in "biu":
        assert_array_equal(result, expected, case.name)
        return
    # ONNX's reference rounds each step in 16 bits, and so errs by a few of their ulp.
    rtol = {"float16": 4 * 2**-10, "bfloat16": 4 * 2**-7}.get(expected.dtype.name, case.rtol)
    atol = case.atol
    # It makes its spectra in f64. The bound of a transform in f32 is relative to the largest element.
    if case.model.graph.node[0].op_type in ("DFT", "STFT"):
        atol = 2**-21 * np.abs(expected).max()
    assert_allclose(result.astype(float), expected.astype(float), rtol, atol, err_msg=case.name)


@pytest.mark.parametrize("operands", ["inputs", "constants"])
def test_it_claims_enough_and_none_is_wrong(onnx_node_tests, operands, capsys):
    claimed = []
    for case in onnx_node_tests:
        model = copy.deepcopy(case.model)
        graph = model.graph
        if any(each.type.tensor_type.elem_type not in TYPES for each in [*graph.input, *graph.output]):
            continue
        inputs, outputs = ([*map(as_array, values)] for values in case.data_sets[0])
        if operands == "constants":
            make_constant(model, inputs)
        # The tests of these three have moved to an opset that ONNX Runtime may not load yet. Most hold for the one before.
        if (
            re.fullmatch(r"test_(gemm_(?!linear|high)|gathernd_example)\w*(?<!_expanded)", case.name)
            and len(graph.node) == 1
        ):
            model.opset_import[0].version = 13
        if re.fullmatch(r"test_scatternd(_(add|multiply|max|min)\w*)?", case.name):
            model.opset_import[0].version = 18
        pass_bf16_as_f32(graph)
        try:
            session = ours(model.SerializeToString(), alone=True, optimise=False, threads=1)
        except Exception as error:
            assert re.search(NOT_CLAIMED, str(error)), case.name
            continue
        results = session.run(
            None, {each.name: widened(value) for each, value in zip(graph.input, inputs, strict=False)}
        )
        for result, expected in zip(results, outputs, strict=True):
            assert_right(case, result, expected)
        claimed.append(case)
    alone = {case.model.graph.node[0].op_type for case in claimed if len(case.model.graph.node) == 1}
    assert set(OPERATORS.split()) - alone == set()
    with capsys.disabled():
        print(
            f"\nWith {operands} as operands, the provider claims {len(claimed)} of {len(onnx_node_tests)} node tests."
        )
    assert len(claimed) >= MIN_CLAIMED[operands]
