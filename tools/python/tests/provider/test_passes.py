"""Properties of the graph passes, on seeded random graphs.

With all passes, with none, and without each one that fires, a graph gives ONNX Runtime's results within rounding.
Each pass fires on every spelling of its pattern, and on no near miss.
"""

import re

import numpy as np
import onnx
import pytest
from graphs import Graph, calls, normal, session_without, theirs
from numpy.testing import assert_allclose, assert_array_equal
from patterns import PATTERNS
from random_graphs import RandomGraph

import tenon.onnxruntime

PASSES = list(dict.fromkeys(pattern.pass_name for pattern in PATTERNS.values()))
TOLERANCE = 2e-5

# The shortest axis in each graph of a pattern. More graphs follow until every spelling has fired.
SHORTEST_AXES = [0, 1, 1, 1, 2, 2]
MAX_GRAPHS = 60


def assert_close(results, expected, message):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), message
        if wanted.dtype.kind != "f":
            assert_array_equal(result, wanted, message)
            continue
        # A result may cancel to 0, but its error follows the values on the way, which are near 1.
        largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        assert_allclose(result, wanted, TOLERANCE, TOLERANCE * largest, err_msg=message)


def check(graph):
    """Compares the results. Returns the instances whose pass has fired, and the calls that remain after fusion."""
    model = graph.model(*graph.outputs)
    print(onnx.printer.to_text(onnx.load_from_string(model).graph))  # pytest shows it after a failure.
    expected = theirs(model).run(None, graph.feeds)

    def calls_without(*passes):
        session = session_without(model, passes)
        assert_close(session.run(None, graph.feeds), expected, f"with the passes {passes} disabled")
        return {(node.name, node.operator) for node in tenon.onnxruntime.nodes(session)}

    # Precomputing removes any call on constants, and so would hide what another pass does to that call.
    made = calls_without("precompute")
    calls_without(*PASSES)
    changed_by = {"precompute": made ^ calls_without()}

    # Most passes find nothing in a graph, and one session shows that for all of them.
    expected_to_fire = {"layout", "concat_in_place", *(each.pattern.pass_name for each in graph.instances)}
    others = [name for name in PASSES if name not in expected_to_fire]
    are_others_idle = calls_without(*others, "precompute") == made
    for name in PASSES:
        if name != "precompute" and (name in expected_to_fire or not are_others_idle):
            changed_by[name] = made ^ calls_without(name, "precompute")
    fired = [each for each in graph.instances if each.call in changed_by[each.pattern.pass_name]]
    assert not [(each.miss, each.witness) for each in fired if each.must_not_fire]
    return fired, made


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_fires_in_every_spelling(name):
    offered, covered = set(), set()
    for index in range(MAX_GRAPHS):
        shortest = SHORTEST_AXES[index] if index < len(SHORTEST_AXES) else 2
        graph = RandomGraph(f"{name} {index}", PATTERNS[name], shortest=shortest)
        fired, _ = check(graph)

        root = graph.instances[0]
        offered |= root.offered
        if root in fired:
            covered |= root.chosen
        if index + 1 >= len(SHORTEST_AXES) and covered == offered:
            break
    assert covered and covered == offered


@pytest.mark.parametrize("name, miss", [(name, miss) for name in PATTERNS for miss in PATTERNS[name].misses])
def test_a_near_miss_stays_as_it_is(name, miss):
    """More graphs follow until one has kept the witness: constant folding or another pass may remove it."""
    for index in range(MAX_GRAPHS):
        graph = RandomGraph(f"{name} {miss} {index}", PATTERNS[name], miss, shortest=2 if index else 1)
        _, made = check(graph)
        if index >= 2 and graph.instances[0].call in made:
            return
    pytest.fail("the near miss never reached its pass")


def test_an_unknown_pass_is_refused_and_every_pass_has_a_pattern():
    g = Graph()
    with pytest.raises(Exception, match="there is no pass 'gel'") as refusal:
        session_without(g.model(g.Neg(g.input(normal(3)))), ["norm", "gel"])
    assert re.search(r"the passes are (\w+(?:, \w+)*)", str(refusal.value))[1].split(", ") == PASSES


def test_several_passes_are_disabled_at_once():
    g = Graph()
    y = g.Relu(g.MatMul(g.Transpose(g.input(normal(20, 6))), normal(20, 12)))
    session = session_without(g.model(y), ["activation", " layout"])
    session.run(None, g.feeds)
    assert calls(session) == {"copy": 1, "matmul": 1, "relu": 1}
