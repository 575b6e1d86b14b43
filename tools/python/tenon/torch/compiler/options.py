"""torch.compile's `options`, and the session that they lead to."""

import os
from dataclasses import dataclass, fields
from typing import Any

import torch

from ..._context import Context
from ..._library import UNAVAILABLE, Error
from .._sessions import Settings


@dataclass(frozen=True)
class Options:
    backend: str | None = None
    precision: str | None = None
    freezing: bool = False
    profile: bool = False


def read_options(given: dict[str, Any]) -> Options:
    defaults = {field.name: field.default for field in fields(Options)}
    for name, value in given.items():
        if name not in defaults:
            raise Error(f"there is no option '{name}'; the options are {', '.join(defaults)}")
        if defaults[name] is None and not isinstance(value, str | None):
            raise Error(f"the option {name} is {value!r}; it must be a string")
        if defaults[name] is False and value not in (False, True):
            raise Error(f"the option {name} is {value!r}; it must be True or False")
    return Options(**given)


def _backends_on(device: torch.device, listed: str | None) -> str:
    """A tensor on a GPU stays there, so only the backends for CUDA devices take part."""
    context = Context()
    names = [name.strip().partition(":")[0] for name in listed.split(",")] if listed else context.backends()
    on_cuda = [f"{name}:{device.index}" for name in names if context._runs_on_cuda(name)]
    if not on_cuda:
        raise Error(f"none of the backends {', '.join(names)} runs on {device}", UNAVAILABLE)
    return ",".join(on_cuda)


def settings_for(options: Options, device: torch.device) -> Settings:
    backend = options.backend
    if device.type == "cuda":
        backend = _backends_on(device, backend or os.environ.get("TENON_BACKEND"))
    return Settings(backend, options.precision, bool(options.profile), torch.get_num_threads())
