"""Tensor operators on interchangeable backends.

Every operator of the loaded library is a function here, built from its schema:

    y = tenon.clip(x, min=0, max=6)
    tenon.clip(x, min=0, max=6, out=y, backend="cpu_simd")

Inputs are NumPy arrays or any DLPack producer, and are not copied. `help(tenon.clip)` shows a schema. The
functions share one context, which is made at first use. `Context` makes others.
"""

import functools
from typing import Any

from ._constants import Constant
from ._context import Context, Operator
from ._library import Error, library
from ._schema import functions, schemas

__all__ = ["Constant", "Context", "Error", "Operator", "constant", "default_context", "operators"]

library()


@functools.cache
def default_context() -> Context:
    """The context behind the module's functions. It reads the usual files and variables."""
    return Context()


def constant(values: Any) -> Constant:
    """Copies weights that never change, so that a backend can pack them once for all calls."""
    return default_context().constant(values)


def operators() -> list[str]:
    """The names of all operators."""
    return list(schemas())


def __getattr__(name: str) -> Operator:
    if name not in functions():
        raise AttributeError(f"tenon has no operator '{name}'; it has {', '.join(functions())}")
    globals()[name] = found = default_context().operator(functions()[name])
    return found


def __dir__() -> list[str]:
    return [*__all__, *functions()]
