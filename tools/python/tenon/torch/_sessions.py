"""The sessions of the graph library that compiled graphs run in, and the report on them."""

import ctypes
import functools
import importlib.machinery
import importlib.util
import itertools
import re
import weakref
from dataclasses import dataclass, replace
from typing import Any

import torch

from .. import _library as c
from .._library import Error, library_file
from .._packages import config_folders
from .._report import MissingKernel, Node, describe, read_kernels, read_nodes

# PyTorch refuses a negative index in an embedding, and gather does not. So such an index is replaced by this one.
REFUSED_INDEX = -(2**63)


class RunError(Error, RuntimeError):
    """Eager mode would have raised a RuntimeError."""


class BadIndex(RunError, IndexError):
    pass


def _make_error(message: bytes, status: int) -> Error:
    text = message.decode(errors="replace").replace(f"holds {REFUSED_INDEX}", "holds a negative index")
    return (BadIndex if re.search(r"indices holds", text) else RunError)(text, status)


@functools.cache
def native() -> Any:
    """The extension that tools/torch builds. Its headers describe its functions."""
    path = library_file().with_name("libtenon_torch.so")
    if not path.exists():
        raise Error(f"{path} is missing: Tenon was built without Python's headers", c.UNAVAILABLE)
    loader = importlib.machinery.ExtensionFileLoader(path.stem, str(path))
    return importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(path.stem, loader, origin=str(path))
    )


def _torch_interfaces() -> tuple[int, int]:
    """The addresses of DLPack's exchange API and of PyTorch's parallel loop."""
    if torch.__version__ < "2.10":
        raise Error(
            f"the backend needs PyTorch 2.10 or later, and this is {torch.__version__}", c.UNAVAILABLE
        )
    pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    parallel_for = ctypes.CDLL(torch._C.__file__).torch_parallel_for
    exchange_api = pointer_in(torch.Tensor.__dlpack_c_exchange_api__, b"dlpack_exchange_api")
    return exchange_api, ctypes.cast(parallel_for, ctypes.c_void_p).value or 0


# Reading every package's entry points takes longer than compiling a small graph.
_config_folders = functools.cache(config_folders)


@dataclass(frozen=True)
class Settings:
    backend: str | None = None
    precision: str | None = None
    profile: bool = False
    threads: int = 0


class Session:
    """One graph's backends, weights and records. The graphs of one frozen model share theirs."""

    def __init__(self, settings: Settings) -> None:
        self.handle = native().begin_session(
            settings.backend,
            settings.precision,
            settings.threads,
            _config_folders() or None,
            settings.profile,
            *_torch_interfaces(),
            _make_error,
        )
        self.partition_numbers = itertools.count(1)
        self.weights: dict[Any, int] = {}  # The address of each, by what it was made from.
        _sessions[next(_session_numbers)] = self


_session_numbers = itertools.count()
_sessions: weakref.WeakValueDictionary[int, Session] = weakref.WeakValueDictionary()

# Those of frozen models, by the settings and the id of a model's largest tensor.
shared_sessions: weakref.WeakValueDictionary[tuple[Settings, int], Session] = weakref.WeakValueDictionary()


def forget_sessions() -> None:
    """The report then starts afresh."""
    _sessions.clear()
    shared_sessions.clear()


def nodes() -> list[Node]:
    """What has become of each node, in all compiled graphs that have run and are still in use."""
    every: list[Node] = []
    for session in list(_sessions.values()):
        earlier = max((node.partition for node in every), default=0)
        for node in read_nodes(native().report_rows(session.handle, False)):
            every.append(replace(node, partition=node.partition + earlier) if node.partition else node)
    return every


def missing_kernels() -> list[MissingKernel]:
    """The kernels that would each save transfers in those graphs, with the one that saves most first."""
    transfers: dict[MissingKernel, int] = {}
    for session in list(_sessions.values()):
        for kernel in read_kernels(native().report_rows(session.handle, True)):
            key = replace(kernel, transfers=0)
            transfers[key] = transfers.get(key, 0) + kernel.transfers
    found = [replace(kernel, transfers=count) for kernel, count in transfers.items()]
    return sorted(found, key=lambda kernel: -kernel.transfers)


def report() -> str:
    """What ran where and for how long, and why any node was left to PyTorch. torch.compiler.reset() starts afresh."""
    return describe(nodes(), missing_kernels(), "PyTorch")
