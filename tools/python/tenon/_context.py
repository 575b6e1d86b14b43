"""Contexts."""

import ctypes
import functools
import itertools
import weakref
from ctypes import byref, c_uint64, c_void_p
from typing import TYPE_CHECKING, Any

from . import _library as c
from ._constants import Constant
from ._library import Error, check, library
from ._memory import DeviceTensor, copy_to_device
from ._operator import Operator
from ._packages import config_folders
from ._schema import functions, look_up, schemas
from ._tensors import dtype_code, from_python, host_array, numpy_dtypes
from ._values import is_tensor

if TYPE_CHECKING:
    from ._operators import _Methods
else:
    _Methods = object


class _Handle:
    """Owns a tn_context. Operators keep it alive, without a cycle through their Context."""

    def __init__(
        self, threads: int, isa: str | None, config: str | None, precision: str | None, default_dtype: int = 0
    ) -> None:
        options = c.ContextOptions(
            ctypes.sizeof(c.ContextOptions),
            threads,
            c.encoded(isa),
            c.encoded(config),
            precision=c.encoded(precision),
        )
        if config is None:
            options.config_folders = c.encoded(config_folders() or None)
        self.pointer, self.is_default, self._settings = c_void_p(), False, (threads, isa, config, precision)
        check(library().tn_context_create(byref(options), byref(self.pointer)))
        weakref.finalize(self, library().tn_context_destroy, self.pointer).atexit = False
        if default_dtype:
            check(library().tn_set_default_dtype(self.pointer, default_dtype))

    def operator(self, name: str) -> Operator:
        return Operator(self, schemas().get(name) or look_up(self.pointer, name))

    def __reduce__(self) -> Any:
        """The generator is left behind, or each worker would draw the same numbers."""
        if self.is_default:
            return _default_handle, ()
        return _Handle, (*self._settings, library().tn_default_dtype(self.pointer))


class Context(_Methods):
    """A configuration with its own backends, generator and default dtype. Each operator is a method.

    With `config`, that ini text is the whole configuration.
    `precision="reduced"` lets plans run that declare less than full precision, such as products in bf16.
    """

    def __init__(
        self,
        *,
        threads: int = 0,
        isa: str | None = None,
        config: str | None = None,
        precision: str | None = None,
    ) -> None:
        if abs(threads) >= 2**31:
            raise Error(f"threads is {threads}, which is out of range")
        self._handle = _Handle(threads, isa, config, precision)
        self._operators: dict[str, Operator] = {}

    def operator(self, name: str) -> Operator:
        """One of Tenon's own operators, or a vendor's such as "acme.hard_swish"."""
        if name not in self._operators:
            self._operators[name] = self._handle.operator(name)
        return self._operators[name]

    def constant(self, values: Any) -> Constant:
        """Copies an array or a tensor, and declares that the copy never changes. It serves this context alone."""
        if isinstance(values, Constant):
            raise Error("the values are a constant already")
        tensor = values if is_tensor(values) else from_python(values, None)
        return Constant(self._handle.pointer, tensor)

    def to_device(self, values: Any, device: str) -> DeviceTensor:
        """Copies an array, a list or a tensor on the host to a device, such as "cuda" or "acme:1"."""
        array = host_array(values) if is_tensor(values) else from_python(values, None)
        return copy_to_device(self._handle.pointer, array, device)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Operator:
            if name not in functions():
                raise AttributeError(f"a Context has no operator or attribute '{name}'")
            self.__dict__[name] = found = self.operator(functions()[name])
            return found

    def backends(self) -> list[str]:
        """Those that load on this machine, by priority."""
        configs = (library().tn_backend_at(self._handle.pointer, index) for index in itertools.count())
        names = [config.contents.name for config in itertools.takewhile(bool, configs)]
        return [
            name.decode()
            for name in names
            if library().tn_backend_load(self._handle.pointer, name, None) == 0
        ]

    def _runs_on_cuda(self, backend: str) -> bool:
        info = ctypes.POINTER(c.BackendInfo)()
        check(library().tn_backend_load(self._handle.pointer, c.encoded(backend), byref(info)))
        return bool(info.contents.device.type == c.CUDA)

    @property
    def threads(self) -> int:
        return int(library().tn_context_threads(self._handle.pointer))

    @property
    def default_dtype(self) -> Any:
        """What gaussian gives when no dtype is named."""
        return numpy_dtypes()[library().tn_default_dtype(self._handle.pointer)]

    @default_dtype.setter
    def default_dtype(self, dtype: Any) -> None:
        check(library().tn_set_default_dtype(self._handle.pointer, dtype_code(dtype)))

    @property
    def generator_state(self) -> tuple[int, int]:
        """The seed and the offset that serve calls without a seed."""
        seed, offset = c_uint64(), c_uint64()
        check(library().tn_generator_get(self._handle.pointer, byref(seed), byref(offset)))
        return seed.value, offset.value

    @generator_state.setter
    def generator_state(self, state: tuple[int, int]) -> None:
        if not all(0 <= number < 2**64 for number in state):
            raise Error(f"the generator's state is {state}; both numbers must be from 0 to 2^64 - 1")
        check(library().tn_generator_set(self._handle.pointer, *state))

    def seed(self, seed: int) -> None:
        self.generator_state = seed, 0


@functools.cache
def default_context() -> Context:
    """The context behind the module's functions. It reads the usual files and variables."""
    context = Context()
    context._handle.is_default = True
    return context


def _default_handle() -> _Handle:
    return default_context()._handle
