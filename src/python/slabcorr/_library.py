"""slabcorr.h, for ctypes, which releases the GIL during each call."""

import ctypes
import os
import weakref
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from ._dlpack import Tensor

REFUSED = 2
Progress = ctypes.CFUNCTYPE(c_int, c_void_p, c_int, c_size_t, c_size_t)
Notice = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class Refused(ValueError):
    """The request was wrong: an option, or an input. The program's status 2."""

    __module__ = "slabcorr"


class Failed(RuntimeError):
    """The run went wrong: a disk, a device, or damaged data. The program's status 1."""

    __module__ = "slabcorr"


library = ctypes.CDLL(str(Path(__file__).with_name("libslabcorr.so")))


def function(name: str, returns: Any, *takes: Any) -> Any:
    return ctypes.CFUNCTYPE(returns, *takes)((f"slabcorr_{name}", library))


def raise_error(error: int | None, *_: object) -> None:
    if error:
        kind = Refused if error_status(error) == REFUSED else Failed
        message = os.fsdecode(error_message(error))
        error_free(error)
        raise kind(message)


def fallible(name: str, *takes: Any) -> Any:
    own = function(name, c_void_p, *takes)
    own.errcheck = raise_error
    return own


version = function("version", c_char_p)
analyses = function("analyses", c_char_p)
error_status = function("error_status", c_int, c_void_p)
error_message = function("error_message", c_char_p, c_void_p)
error_free = function("error_free", None, c_void_p)
session_new = fallible("session_new", POINTER(c_void_p))
session_free = function("session_free", None, c_void_p)
job_new = fallible("job_new", c_char_p, POINTER(c_void_p))
job_free = function("job_free", None, c_void_p)
job_set = fallible("job_set", c_void_p, c_char_p, c_char_p)
job_set_array = fallible("job_set_array", c_void_p, c_char_p, POINTER(Tensor))
job_watch = function("job_watch", None, c_void_p, Progress, Notice, c_void_p)
job_cancel = function("job_cancel", None, c_void_p)
run = fallible("run", c_void_p, c_void_p, POINTER(c_void_p))
result_open = fallible("result_open", c_char_p, POINTER(c_void_p))
result_free = function("result_free", None, c_void_p)
result_name = function("result_name", c_char_p, c_void_p, c_size_t)
result_array = function("result_array", POINTER(Tensor), c_void_p, c_char_p)
result_attributes = function("result_attributes", c_char_p, c_void_p, c_char_p)


class Handle:
    """What `make` gives, until nothing refers to it."""

    def __init__(self, make: Any, free: Any, *arguments: object) -> None:
        self._as_parameter_ = c_void_p()
        make(*arguments, ctypes.byref(self._as_parameter_))
        # At exit another thread may still be using it.
        weakref.finalize(self, free, self._as_parameter_).atexit = False


def encode(text: str | bytes | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Refused(f"{text!r} has a null character")
    return encoded
