"""Tensor operators on interchangeable backends.

Every operator of the loaded library is a function here, built from its schema:

    y = tenon.clip(x, min=0, max=6)
    tenon.clip(x, min=0, max=6, out=y, backend="cpu_simd")

Inputs are NumPy arrays or any DLPack producer, and are not copied. `help(tenon.clip)` shows a schema. The
functions share one context, which is made at first use. `Context` makes others. `tenon.torch` has the operators for
PyTorch, and `tenon.onnxruntime` runs models.
"""

import typing

from ._constants import Constant
from ._context import Context, default_context
from ._library import Error, library
from ._memory import DeviceTensor
from ._operator import Operator
from ._prepared import Prepared
from ._schema import functions, schemas

__all__ = [
    "Constant",
    "Context",
    "DeviceTensor",
    "Error",
    "Operator",
    "Prepared",
    "backends",
    "constant",
    "default_context",
    "operators",
    "to_device",
]

__version__: str = library().tn_version().decode()


def backends() -> list[str]:
    """Those that load on this machine, by priority."""
    return default_context().backends()


def constant(values: typing.Any) -> Constant:
    """Copies weights that never change, so that a backend can pack them once for all calls."""
    return default_context().constant(values)


def to_device(values: typing.Any, device: str) -> DeviceTensor:
    """Copies values from the host to a device, such as "cuda" or "acme:1". Calls on the copy run there."""
    return default_context().to_device(values, device)


def operators() -> list[str]:
    """The names of all operators."""
    return list(schemas())


def __dir__() -> list[str]:
    return [*__all__, *functions()]


if typing.TYPE_CHECKING:
    from ._operators import *  # noqa: F403
else:

    def __getattr__(name: str) -> Operator:
        if name not in functions():
            raise AttributeError(f"tenon has no operator '{name}'; it has {', '.join(functions())}")
        globals()[name] = found = default_context().operator(functions()[name])
        return found
