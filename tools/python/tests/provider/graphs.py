"""Small ONNX graphs, and comparing what the two providers make of them."""

import collections
import os
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import tenon.onnxruntime

BUILD = Path(os.environ["TENON_LIBRARY"]).parents[1]
QUIET = 4
MICROSOFT = "com.microsoft"


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


class Graph:
    """`g.Add(x, 1.0)` adds a node and gives its output's name. Any operand that is no name is a constant."""

    def __init__(self, opset=20, prefix=""):
        self.opset, self.prefix = opset, prefix
        self.nodes, self.constants, self.inputs, self.feeds = [], [], [], {}

    def input(self, array, name=None):
        """Its axes are free."""
        name = name or f"x{len(self.inputs)}"
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, kind, [None] * array.ndim))
        self.feeds[name] = array
        return name

    def operand(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.constants.append(numpy_helper.from_array(array, f"{self.prefix}c{len(self.constants)}"))
        return self.constants[-1].name

    def __getattr__(self, op):
        def add(*operands, outputs=1, name=None, **attributes):
            name = name or f"{self.prefix}{op}{len(self.nodes)}"
            names = [f"{name}:{index}" for index in range(outputs)]
            self.nodes.append(helper.make_node(op, [*map(self.operand, operands)], names, name, **attributes))
            return names if outputs > 1 else names[0]

        return add

    def graph(self, *outputs):
        results = [*map(helper.make_empty_tensor_value_info, outputs)]
        return helper.make_graph(self.nodes, self.prefix + "graph", self.inputs, results, self.constants)

    def model(self, *outputs):
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid(domain, 1) for domain in {node.domain for node in self.nodes} - {""}]
        return helper.make_model(
            self.graph(*outputs), opset_imports=opsets, ir_version=10
        ).SerializeToString()


def options(optimise=True, alone=False, threads=2):
    made = onnxruntime.SessionOptions()
    made.log_severity_level = QUIET
    made.intra_op_num_threads = threads
    made.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimise:
        made.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if alone:
        made.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return made


def ours(model, backend=None, profile=False, **settings):
    return tenon.onnxruntime.session(model, options(**settings), backend, profile=profile)


def theirs(model):
    return onnxruntime.InferenceSession(model, options(optimise=False), providers=["CPUExecutionProvider"])


def assert_agree(results, expected, tolerance=2e-5):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
            assert_allclose(result, wanted, tolerance, tolerance * largest)
        else:
            assert_array_equal(result, wanted)


def checked(graph, *outputs, **settings):
    """A session of ours that has run the graph, and has given ONNX Runtime's own answer."""
    model = graph.model(*outputs)
    session = ours(model, **settings)
    assert_agree(session.run(None, graph.feeds), theirs(model).run(None, graph.feeds))
    return session


def checked_alone(g, *outputs, **settings):
    """As `checked`, with ONNX Runtime's kernels and rewrites forbidden."""
    return checked(g, *outputs, alone=True, optimise=False, **settings)


def result_of(g, output):
    return ours(g.model(output), alone=True).run(None, g.feeds)[0]


def assert_agree_on(session, g, outputs, *feeds):
    """For more runs of a session that has been checked. Each of `feeds` has the inputs in order."""
    reference = theirs(g.model(*outputs))
    for arrays in feeds:
        named = dict(zip(g.feeds, arrays, strict=True))
        assert_agree(session.run(None, named), reference.run(None, named))


def session_without(model, passes):
    settings = options(optimise=False, alone=True, threads=1)
    settings.add_session_config_entry("ep.tenonexecutionprovider.disabled_passes", ",".join(passes))
    return tenon.onnxruntime.session(model, settings)


def left_copy(g, x, **naming):
    """x, from a node that the provider leaves to ONNX Runtime."""
    return g.Einsum(x, equation="...->...", **naming)


def calls(session, backend=None):
    """How many calls of each operator have run."""
    counts = collections.Counter()
    for node in tenon.onnxruntime.nodes(session):
        if node.runs and backend in (None, node.backend):
            counts[node.operator] += node.runs
    return dict(counts)


def left(session):
    return {node.type: node.note for node in tenon.onnxruntime.nodes(session) if not node.partition}


def partitions(session):
    return max(node.partition for node in tenon.onnxruntime.nodes(session))


def block(g, x, width=32, heads=4, seed=0):
    """A transformer's, on [batch, length, width]."""

    def layer(x, rows, columns, name):
        weights = normal(rows, columns, seed=seed + len(g.nodes)) / rows**0.5
        return g.Add(g.MatMul(x, weights, name=f"{name}{seed}"), normal(columns))

    def split(x, perm):
        return g.Transpose(g.Reshape(x, [0, 0, heads, width // heads]), perm=perm)

    q, v = (split(layer(x, width, width, name), [0, 2, 1, 3]) for name in ("query", "value"))
    k = split(layer(x, width, width, "key"), [0, 2, 3, 1])
    mixed = g.MatMul(g.Softmax(g.Mul(g.MatMul(q, k), 0.3), axis=-1), v)
    x = g.Add(x, layer(g.Reshape(g.Transpose(mixed, perm=[0, 2, 1, 3]), [0, 0, width]), width, width, "mix"))
    inner = g.Gelu(layer(g.LayerNormalization(x, normal(width)), width, 3 * width, "up"))
    return g.Add(x, layer(inner, 3 * width, width, "down"))
