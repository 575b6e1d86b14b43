"""ONNX Runtime's CPU provider, on a model of one node with its inputs and output bound beforehand. A constant is
an initializer, which it packs once. It has no strides, so it sits out the rows with views."""

from typing import Any

import numpy as np
import onnxruntime
from onnx import defs, helper, numpy_helper

from ..calls import Array, Call, numpy_dtype
from ..timing import Run

VERSION = onnxruntime.__version__
SPELLINGS = {
    "cumsum": "CumSum",
    "matmul": "MatMul",
    "matmul_integer": "MatMulInteger",
    "rms_normalization": "RMSNormalization",
    "is_nan": "IsNaN",
    "gather_nd": "GatherND",
    "linear": "Gemm",
    "linear_integer": "MatMulInteger",
}


def _onnx_name(op: str) -> str:
    return SPELLINGS.get(op, op.title().replace("_", ""))


def _onnx_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))


def _split_attributes(call: Call, dtype: Any) -> tuple[list[Array], dict[str, Any]]:
    """ONNX takes some of Tenon's attributes as further inputs."""
    attrs = dict(call.attrs)
    if "to" in attrs:
        attrs["to"] = _onnx_type(numpy_dtype(attrs["to"]))
    as_inputs = {"min": dtype, "max": dtype, "axes": np.int64}
    if call.op == "pad":
        as_inputs["pads"] = np.int64
    if call.op == "cumsum":
        as_inputs["axis"] = np.int64
    return [np.array(attrs.pop(name), kind) for name, kind in as_inputs.items() if name in attrs], attrs


def _nodes(op: str, names: list[str], attrs: dict[str, Any]) -> list[Any]:
    """ONNX Runtime fuses the nodes of linear and linear_integer itself."""
    if op == "linear_integer":
        return [
            helper.make_node(_onnx_name(op), names[:2], ["sums"]),
            helper.make_node("Cast", ["sums"], ["floats"], to=_onnx_type(np.dtype(np.float32))),
            helper.make_node("Mul", names[2:], ["scale"]),
            *_nodes("mul", ["floats", "scale"], {}),
        ]
    activation = attrs.pop("activation", "none")
    if activation != "none":
        return [helper.make_node(_onnx_name(op), names, ["sums"]), *_nodes(activation, ["sums"], {})]
    outputs = ["y", "scale", "zero_point"] if op == "dynamic_quantize_linear" else ["y"]
    return [helper.make_node(_onnx_name(op), names, outputs, **attrs)]


def _model(call: Call, inputs: list[Array]) -> bytes:
    further, attrs = _split_attributes(call, inputs[0].dtype)
    values = {f"x{index}": x for index, x in enumerate([*inputs, *further])}
    variable = [f"x{index}" for index, operand in enumerate(call.inputs) if not operand.is_constant]

    graph = helper.make_graph(
        _nodes(call.op, list(values), attrs),
        call.op,
        [
            helper.make_tensor_value_info(key, _onnx_type(values[key].dtype), values[key].shape)
            for key in variable
        ],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(x, key) for key, x in values.items() if key not in variable],
    )
    return bytes(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11
        ).SerializeToString()
    )


def build(call: Call, inputs: list[Array], threads: int) -> Run | None:
    if not defs.has(_onnx_name(call.op)) or call.has_views or call.dtypes & {"bf16", "c64", "c128"}:
        return None

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    errors = onnxruntime.capi.onnxruntime_pybind11_state
    try:
        session = onnxruntime.InferenceSession(_model(call, inputs), options, ["CPUExecutionProvider"])
    except (errors.NotImplemented, errors.InvalidGraph, errors.Fail):  # No kernel has these dtypes.
        return None

    feeds = {each.name: np.asarray(inputs[int(each.name[1:])], order="C") for each in session.get_inputs()}
    out = session.run(None, feeds)[0]
    binding = session.io_binding()
    for name, x in feeds.items():
        binding.bind_cpu_input(name, x)
    binding.bind_output("y", "cpu", 0, out.dtype, out.shape, out.ctypes.data)

    def run(_alive: dict[str, Array] = feeds) -> Any:
        session.run_with_iobinding(binding)
        return out

    return run
