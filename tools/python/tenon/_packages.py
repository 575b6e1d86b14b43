"""Backends that are installed as Python packages."""

import importlib.metadata
import importlib.util
import os
import warnings

GROUP = "tenon.backends"


def _folders_of(entry: importlib.metadata.EntryPoint) -> list[str]:
    try:
        spec = importlib.util.find_spec(entry.value)
    except (ImportError, ValueError):
        spec = None
    if spec and spec.submodule_search_locations:
        return [os.path.abspath(folder) for folder in spec.submodule_search_locations]
    if entry.dist and not entry.dist.read_text("METADATA"):
        return []  # It is not installed. A build has left an egg-info in the current folder.
    warnings.warn(
        f"the backend {entry.name} is skipped: its entry point names {entry.value!r}, which is no package",
        stacklevel=1,
    )
    return []


def config_folders() -> str:
    """The folder of each package that an entry point names, as the library takes them."""
    entries = sorted(importlib.metadata.entry_points(group=GROUP), key=lambda entry: entry.name)
    return ":".join(folder for entry in entries for folder in _folders_of(entry))
