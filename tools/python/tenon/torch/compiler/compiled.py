"""From one of AOTAutograd's graphs to the function that runs it."""

import functools
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch

from .._sessions import Session, Settings, native, shared_sessions
from .claims import Claims
from .fx import name_of, tensors_of, type_of
from .options import Options, settings_for
from .outer_graph import OuterGraph
from .weights import Weights


def _device_of(graph: torch.fx.Graph) -> torch.device:
    """The first GPU that the graph uses, or else the CPU. Nodes on other devices are left."""
    devices = (tensor.device for node in graph.nodes for tensor in tensors_of(node))
    return next((device for device in devices if device.type == "cuda"), torch.device("cpu"))


def _session_for(settings: Settings, frozen: Mapping[int, torch.Tensor]) -> Session:
    """A model has several graphs, as for its prompt and its decoding. They share their packed weights.

    A session frees no weight. So once a tensor of the model is gone, later compiles start another.
    """
    if not frozen:
        return Session(settings)
    key = settings, id(max(frozen.values(), key=torch.numel))
    session = shared_sessions[key] = shared_sessions.get(key) or Session(settings)
    for tensor in frozen.values():
        weakref.finalize(tensor, shared_sessions.pop, key, None).atexit = False
    return session


def compiled_function(
    module: Any, options: Options, frozen: Mapping[int, torch.Tensor]
) -> Callable[..., Any]:
    device = _device_of(module.graph)
    session = _session_for(settings_for(options, device), frozen)
    weights = Weights(module, frozen)
    claims = Claims(module.graph, session, device, weights.nodes)
    outer = OuterGraph(module.graph, claims, functools.cache(functools.partial(weights.address_in, session)))

    for node, reason in claims.reasons.items():
        native().record_node(session.handle, name_of(node), type_of(node), 0, 0, reason)

    # The report needs the session, even if it has no partition.
    replaced = torch.fx.GraphModule(module, outer.graph)
    replaced.tenon_session = session
    forward: Callable[..., Any] = replaced.forward
    return forward
