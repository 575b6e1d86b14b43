"""ONNX models on Tenon's backends, through ONNX Runtime.

session = tenon.onnxruntime.session("model.onnx")
session.run(None, inputs)
print(tenon.onnxruntime.report(session))
"""

import functools
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime

from ._library import UNAVAILABLE, Error, library_file
from ._packages import config_folders
from ._report import MissingKernel, Node, describe, read_kernels, read_nodes

__all__ = [
    "PROVIDER",
    "MissingKernel",
    "Node",
    "library_path",
    "missing_kernels",
    "nodes",
    "register",
    "report",
    "session",
    "session_options",
]

PROVIDER = "TenonExecutionProvider"

# The first whose Python session takes a plugin among its `providers`.
_OLDEST_RUNTIME = (1, 25)
# ONNX Runtime's own rewrites that give wrong graphs. Tenon fuses the norm itself.
_FAULTY_REWRITES = ["LayerNormFusionL1", "FuseReluClip"]
_registering = threading.Lock()


def library_path() -> str:
    """The provider's file, for a program that registers it with an ONNX Runtime of its own."""
    path = library_file().with_name("libtenon_onnxruntime.so")
    if not path.exists():
        raise Error(f"{path} is missing: Tenon was built without ONNX Runtime's headers", UNAVAILABLE)
    return str(path)


def register() -> None:
    """Lets any InferenceSession name PROVIDER among its providers. `session` does this itself."""
    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < _OLDEST_RUNTIME:
        oldest = ".".join(map(str, _OLDEST_RUNTIME))
        raise Error(
            f"Tenon needs onnxruntime {oldest} or later, and this is {onnxruntime.__version__}", UNAVAILABLE
        )
    with _registering:
        if not any(device.ep_name == PROVIDER for device in onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(PROVIDER, library_path())


def session_options(threads: int = 0) -> Any:
    """Registers the provider, and gives the options for a library that makes its sessions itself.

    With these and PROVIDER, such a session runs as one of `session` does. 0 threads is Tenon's usual budget.
    """
    register()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("optimization.disable_specified_optimizers", ";".join(_FAULTY_REWRITES))
    # Its idle threads would spin on the cores that ours need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    ours = {"config_folders": config_folders(), "keep_initializers": "0", "threads": str(threads)}
    for key, value in ours.items():
        options.add_session_config_entry(f"ep.{PROVIDER.lower()}.{key}", value)
    return options


# ONNX Runtime takes locks of its own in a run, which a fork would leave locked in the child. So a fork shuts
# the gate, and waits for the other threads' runs.
_gate = threading.Lock()
_running_threads: list[int] = []


def _wait_for_runs() -> None:
    _gate.acquire()
    while set(_running_threads) - {threading.get_ident()}:
        time.sleep(1e-4)


os.register_at_fork(before=_wait_for_runs, after_in_parent=_gate.release, after_in_child=_gate.release)


def _between_forks(run: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(run)
    def counted(*arguments: Any, **named: Any) -> Any:
        thread = threading.get_ident()
        with _gate:
            _running_threads.append(thread)
        try:
            return run(*arguments, **named)
        finally:
            _running_threads.remove(thread)

    return counted


class _Session(onnxruntime.InferenceSession):  # type: ignore[misc]
    run = _between_forks(onnxruntime.InferenceSession.run)
    run_with_iobinding = _between_forks(onnxruntime.InferenceSession.run_with_iobinding)
    run_with_ort_values = _between_forks(onnxruntime.InferenceSession.run_with_ort_values)


def _rewrites_to_disable(sess_options: Any) -> list[str]:
    """This list takes the place of the one in the options."""
    try:
        callers = sess_options.get_session_config_entry("optimization.disable_specified_optimizers")
    except RuntimeError:
        callers = ""
    return _FAULTY_REWRITES + re.findall(r"\w+", callers)


def session(
    path: str | bytes | os.PathLike[str],
    sess_options: Any = None,
    backend: str | None = None,
    *,
    precision: str | None = None,
    profile: bool = False,
) -> Any:
    """An onnxruntime.InferenceSession whose first provider is Tenon's, for a model's file or its bytes.

    `backend` is a list such as "acme,cpu_simd", and by default the configuration ranks the backends.
    `intra_op_num_threads` of the options is Tenon's thread budget too.
    `precision` is "full" or "reduced", and by default the configuration's.
    With `profile`, a run waits after each call on a device, so that the report has each call's own time.
    """
    register()
    options = {"config_folders": config_folders()}
    if backend is not None:
        options["backend"] = backend
    if precision is not None:
        options["precision"] = precision
    if profile:
        options["profile"] = "1"
    providers: list[Any] = [(PROVIDER, options)]
    if sess_options is None:
        sess_options = onnxruntime.SessionOptions()
        # Its idle threads would spin on the cores that ours need.
        sess_options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Unless this is named, it warns of the nodes that we leave. A caller's options may forbid it.
        providers.append("CPUExecutionProvider")
        # Only a caller's options can replace a weight.
        options["keep_initializers"] = "0"
    options["threads"] = str(sess_options.intra_op_num_threads)
    # With its fallback, a session answers a failure by leaving Tenon for good.
    return _Session(
        path,
        sess_options,
        providers,
        enable_fallback=0,
        disabled_optimizers=_rewrites_to_disable(sess_options),
    )


def _ask_for_rows(session: Any, key: str) -> str:
    if PROVIDER not in session.get_providers():
        raise Error(f"the session does not use {PROVIDER}")
    with tempfile.NamedTemporaryFile() as file:
        session.set_ep_dynamic_options({key: file.name})
        return Path(file.name).read_text("utf-8", "replace")


def nodes(session: Any) -> list[Node]:
    """What has become of each node of a session so far."""
    return read_nodes(_ask_for_rows(session, "tenon.report"))


def missing_kernels(session: Any) -> list[MissingKernel]:
    """The kernels that would each save transfers, with the one that saves most first."""
    return read_kernels(_ask_for_rows(session, "tenon.missing_kernels"))


def report(session: Any) -> str:
    """What ran where and for how long, over all runs so far, and why any node was left to ONNX Runtime."""
    return describe(nodes(session), missing_kernels(session), "ONNX Runtime")
