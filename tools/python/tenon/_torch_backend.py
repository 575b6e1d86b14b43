"""The entry point of torch.compile's backend. PyTorch registers it by loading this module.

It stands outside tenon.torch, since importing that package registers the backend too, and PyTorch refuses a second
registration.
"""

from collections.abc import Callable, Sequence
from typing import Any


def tenon(
    graph: Any, example_inputs: Sequence[Any], *, options: dict[str, Any] | None = None, **for_inductor: Any
) -> Callable[..., Any]:
    """A `mode` or a `name` means nothing here, and is ignored."""
    from .torch.compiler import compile_graph

    return compile_graph(graph, example_inputs, options or {})


def _reset() -> None:
    from .torch._sessions import forget_sessions

    forget_sessions()


# torch.compiler.reset() calls this.
vars(tenon)["reset"] = _reset
