"""The backend of torch.compile. AOTAutograd gives it graphs of ATen operators without side effects, but for copies
into inputs at their end. At its first call, each such graph goes through:

    frozen.py       which inputs are constants
    weights.py      which values follow from those
    claims.py       which nodes Tenon takes. It tries each of lowerings/ on its own
    stages.py       in which partition each of those runs, and when the others run
    partition.py    a partition's nodes as a listing, which tools/torch traces into the graph library
    outer_graph.py  the Python function that calls the partitions and PyTorch

Fusing, layouts, placement and new sizes are the graph library's work.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd

from .compiled import compiled_function
from .frozen import CompiledGraph, Positions, frozen_inputs, model_inputs
from .options import read_options
from .whole_operators import whole_upsampling


def compile_graph(graph: Any, example_inputs: Sequence[Any], given: dict[str, Any]) -> Callable[..., Any]:
    options = read_options(given)
    of_model = model_inputs(graph, example_inputs) if options.freezing else Positions()

    def for_training(module: Any, _: Sequence[Any]) -> Callable[..., Any]:
        return CompiledGraph(functools.partial(compiled_function, module, options), Positions())

    def for_inference(module: Any, _: Sequence[Any]) -> Callable[..., Any]:
        frozen = frozen_inputs(module.graph, of_model)
        return CompiledGraph(functools.partial(compiled_function, module, options), frozen)

    backend = aot_autograd(
        fw_compiler=for_training, inference_compiler=for_inference, keep_inference_input_mutations=True
    )
    with whole_upsampling():
        compiled: Callable[..., Any] = backend(graph, example_inputs)
    return compiled
