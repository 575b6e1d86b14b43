"""libtenon and the structs of <tenon/tenon.h>, as ctypes sees them."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_double, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from pathlib import Path

INVALID_ARGUMENT, UNSUPPORTED, UNAVAILABLE, OUT_OF_MEMORY = 1, 2, 3, 5
CPU, CUDA = 1, 2
READ_ONLY = 1
NONE, I64, U64, F64, BOOL, STRING, DTYPE, LIST, NUMBER = range(9)
OPTIONAL, HOST, VARIADIC, RUN_TIME, OWN_DTYPE, SAME_DTYPE = 1, 2, 4, 16, 32, 64


class Error(Exception):
    """What the library reports. `status` is its tn_status: 1 for an invalid argument, 2 for unsupported,
    3 for unavailable, 4 for failed and 5 for out of memory."""

    def __init__(self, message: str, status: int = INVALID_ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


class Tensor(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("flags", c_uint32), ("data", c_void_p), ("byte_offset", c_uint64),
        ("device_type", c_int32), ("device_index", c_int32), ("dtype", c_uint32), ("rank", c_int32),
        ("shape", POINTER(c_int64)), ("strides", POINTER(c_int64)),
    )  # fmt: skip


class Device(ctypes.Structure):
    _fields_ = (("type", c_int32), ("index", c_int32))


class Payload(ctypes.Union):
    _fields_ = (
        ("i", c_int64),
        ("u", c_uint64),
        ("f", c_double),
        ("string", c_char_p),
        ("list", POINTER(c_int64)),
    )


class Value(ctypes.Structure):
    _fields_ = (("type", c_uint32), ("count", c_uint32), ("payload", Payload))


class Options(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("attr_count", c_uint32), ("attrs", c_void_p), ("backends", c_char_p),
        ("stream", c_void_p), ("workspace", c_void_p), ("workspace_size", c_uint64), ("chosen", c_void_p),
    )  # fmt: skip


class ContextOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("threads", c_int32), ("isa", c_char_p), ("config_text", c_char_p),
        ("settings", c_void_p), ("log", c_void_p), ("parallel_for", c_void_p), ("user", c_void_p),
        ("config_folders", c_char_p), ("precision", c_char_p),
    )  # fmt: skip


class Field(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("flags", c_uint32), ("name", c_char_p), ("summary", c_char_p), ("type", c_uint64),
        ("default_value", Value), ("dtype_like", c_uint32), ("dtype", c_uint32), ("dtype_attr", c_char_p),
    )  # fmt: skip


class Schema(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("version", c_uint32), ("name", c_char_p), ("summary", c_char_p),
        ("dtypes", POINTER(c_uint32)), ("inputs", POINTER(POINTER(Field))), ("outputs", POINTER(POINTER(Field))),
        ("attrs", POINTER(POINTER(Field))), ("ranked_input", c_uint64), ("shape_rule", c_uint32), ("layout", c_uint32),
    )  # fmt: skip


class BackendConfig(ctypes.Structure):
    _fields_ = (("size", c_uint32), ("enabled", c_int32), ("priority", c_int64), ("name", c_char_p))


class BackendInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("abi_version", c_uint32), ("version", c_char_p), ("isa", c_char_p),
        ("device_name", c_char_p), ("device", Device),
    )  # fmt: skip


class Candidate(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32), ("verdict", c_uint32), ("backend", c_char_p), ("reason", c_char_p), ("rule", c_char_p),
        ("origin", c_char_p),
    )  # fmt: skip


@functools.cache
def library() -> ctypes.CDLL:
    """Handles are always passed as c_void_p, so only results and 64-bit numbers need declaring."""
    in_wheel = Path(__file__).with_name("_installed") / "lib" / "libtenon.so.1"
    path = os.environ.get("TENON_LIBRARY") or (str(in_wheel) if in_wheel.exists() else in_wheel.name)
    try:
        loaded = ctypes.CDLL(path)
        loaded.tn_last_error.restype = c_char_p
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load Tenon's library: {error}. Install it, or set TENON_LIBRARY."
        ) from None
    loaded.tn_version.restype = loaded.tn_dtype_name.restype = loaded.tn_plan_backend.restype = c_char_p
    loaded.tn_schema_at.restype = POINTER(Schema)
    loaded.tn_backend_at.restype = POINTER(BackendConfig)
    loaded.tn_generator_set.argtypes = (c_void_p, c_uint64, c_uint64)
    if loaded.tn_schema_at(0).contents.size < ctypes.sizeof(Schema):
        raise ImportError(f"{path} is Tenon {loaded.tn_version().decode()}, which is older than this package")
    loaded.tn_plan_precision.restype = c_void_p
    loaded.tn_precision_describe.argtypes = (c_void_p, c_char_p, c_uint64)
    return loaded


class SymbolInfo(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("base", c_void_p), ("name", c_char_p), ("address", c_void_p))


def library_file() -> Path:
    """Where the loader found it. Tenon's other libraries lie beside it."""
    info = SymbolInfo()
    ctypes.CDLL(None).dladdr(library().tn_version, ctypes.byref(info))
    return Path(os.fsdecode(info.file)).resolve()


def check(status: int) -> None:
    if status:
        raise Error(library().tn_last_error().decode(errors="replace"), status)


def encoded(text: str | None) -> bytes | None:
    if text is not None and "\0" in text:
        raise Error(f"{text!r} holds a zero character")
    return None if text is None else os.fsencode(text)
