"""Plans, and running them on tensors whose memory may have moved."""

import ctypes
import weakref
from collections.abc import Iterable, Sequence
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from . import _library as c
from . import _pytorch
from ._kinds import native
from ._library import Error, check, library
from ._tensors import Described, View
from ._values import is_tensor

Views = Sequence[View | None]


def stream_for(operands: Iterable[Any], given: int | None) -> int | None:
    """By default, PyTorch's current one if it has any of the operands on a GPU."""
    if given is not None:
        return given
    streams = map(_pytorch.current_stream, operands)
    return next((stream for stream in streams if stream is not None), None)


def _addresses(views: Views) -> Any:
    return (c_void_p * len(views))(*(view.tensor.data if view else None for view in views))


def _sources(views: Views) -> tuple[Any, ...]:
    return tuple(view.source if view else None for view in views)


def _layouts(views: Views) -> list[Any]:
    return [view.layout() if view else None for view in views]


def _values_of(tensor: Any) -> str:
    return repr((tensor if hasattr(tensor, "tolist") else np.from_dlpack(tensor)).tolist())


class Plan:
    def __init__(self, context: c_void_p, request: int, options: c.Options) -> None:
        self._context, self.handle = context, c_void_p()
        check(library().tn_prepare(context, c_void_p(request), byref(options), byref(self.handle)))
        weakref.finalize(self, library().tn_plan_destroy, self.handle).atexit = False

    def precision(self) -> str:
        words = ctypes.create_string_buffer(96)
        library().tn_precision_describe(library().tn_plan_precision(self.handle), words, len(words))
        return words.value.decode()

    def run(self, inputs: Views, outputs: Views, stream: int | None) -> None:
        options = c.Options(ctypes.sizeof(c.Options), stream=stream)
        for tensor in filter(_pytorch.is_tensor, _sources(outputs)):
            _pytorch.note_write(tensor)  # A run that fails may write too.
        check(library().tn_plan_run(self.handle, _addresses(inputs), _addresses(outputs), byref(options)))
        # The work must end before an operand's memory is reused. PyTorch sees to that on its current stream.
        for view in (*inputs, *outputs):
            if view and view.device and _pytorch.current_stream(view.source) != (stream or 0):
                check(library().tn_synchronize(self._context, view.device, c_void_p(stream)))
                return


class Prepared:
    """A call bound to its tensors. Calling it runs the operator again on their current values.

    It follows a tensor whose memory has moved. One with another dtype, shape or strides is an error.
    So is one that has changed after it decided the plan, as axes, pads and attributes do.
    """

    def __init__(
        self, name: str, plan: Plan, inputs: Views, outputs: Views, result: Any, stream: int | None
    ) -> None:
        self.result = result
        self.backend: str = library().tn_plan_backend(plan.handle).decode()
        self._name, self._plan, self._stream = name, plan, stream
        self._inputs, self._outputs = _sources(inputs), _sources(outputs)
        self._layouts = _layouts([*inputs, *outputs])
        self._torch_outputs = [*filter(_pytorch.is_tensor, self._outputs)]
        self._run_natively = native.BoundPlan(plan.handle.value or 0, self._inputs, self._outputs)
        self._watched: list[tuple[str, Any, str]] = []
        self._is_plain = stream is None and not self._torch_outputs

    @property
    def precision(self) -> str:
        """What the backend has declared for this call, such as "FLUSH, operand_bits = 8". Empty if nothing."""
        return self._plan.precision()

    def _watch(self, read_once: list[tuple[str, Any]]) -> None:
        self._watched = [
            (name, item, _values_of(item))
            for name, value in read_once
            for item in (value if isinstance(value, list | tuple) else [value])
            if is_tensor(item) and not isinstance(item, Described)
        ]
        self._is_plain &= not self._watched

    def __call__(self) -> Any:
        if not (self._is_plain and self._run_natively()):
            self._run_with_care()
        return self.result

    def _run_with_care(self) -> None:
        for name, tensor, before in self._watched:
            if (now := _values_of(tensor)) != before:
                raise Error(
                    f"{self._name}: {name} was {before} when the call was prepared, and is now {now}; prepare it again"
                )
        for tensor in self._torch_outputs:
            _pytorch.note_write(tensor)
        if self._stream is not None or not self._run_natively():
            self._run_generally()

    def _run_generally(self) -> None:
        """Sharing a tensor again also makes its producer order the stream after its own work."""
        stream = stream_for([*self._inputs, *self._outputs], self._stream)
        inputs = [None if each is None else View(each, stream) for each in self._inputs]
        outputs = [None if each is None else View.of_output(each, stream) for each in self._outputs]
        for before, now in zip(self._layouts, _layouts([*inputs, *outputs]), strict=True):
            if now != before:
                raise Error(
                    f"{self._name}: a tensor was {before} when the call was prepared, and is now {now}"
                )
        self._plan.run(inputs, outputs, stream)
