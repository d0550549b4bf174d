"""Python's values, as the library's options."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _dlpack, _library
from ._library import Handle, Refused

Name = str | bytes | os.PathLike[str]
NAMES = (str, bytes, os.PathLike)
LISTS = (list, tuple, range)
ARRAY_PROTOCOLS = ("__dlpack__", "__array__", "__array_interface__")


@dataclass(frozen=True)
class Option:
    """A row of the library's tables."""

    name: str
    help: str
    value: str | None
    default: str | None
    takes_array: bool

    @property
    def keyword(self) -> str:
        return self.name.replace("-", "_")

    @property
    def separators(self) -> str:
        """Those of its form, the innermost first: ":," for Y0:Y1,X0:X1.

        A:B[:STEP] has none, or a list of three frames would be taken for a range.
        """
        form = self.value or ""
        if form == "SIZE[UNIT]":
            return "x"
        found = re.findall(r"(?<=[A-Z0-9])[:,;x](?=[A-Z])", form)
        return "".join(dict.fromkeys(found)) if found and "[:" not in form else ","


def plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def text_of(option: Option, value: Any) -> str:
    if isinstance(value, np.floating):
        return str(value)
    value = plain(value)
    if isinstance(value, bool):
        if option.value:
            raise TypeError(f"{option.keyword} takes {option.value}, or None; not {value}")
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, slice):
        ends = value.start, value.stop, *([] if value.step is None else [value.step])
        return ":".join("" if end is None else text_of(option, end) for end in ends)
    if not isinstance(value, LISTS):
        raise TypeError(f"{option.keyword} cannot be a {type(value).__name__}")
    items = [plain(item) for item in value]
    if not items and option.default == "none":
        return option.default
    separators = option.separators
    if any(isinstance(item, LISTS) for item in items) and len(separators) < 2:
        raise Refused(f"{option.keyword} takes {option.value}, not an array or a list of lists")
    is_outer = any(isinstance(item, (*LISTS, slice)) for item in items)
    return separators[-1 if is_outer else 0].join(text_of(option, item) for item in items)


def name_of(name: Name) -> bytes:
    """A Path called "none" or "mean" is no keyword."""
    text = _library.encode(name)
    return os.path.join(b".", text) if isinstance(name, os.PathLike) else text


def names_in(option: Option, value: Any) -> Sequence[Name] | None:
    if isinstance(value, NAMES):
        return [value]
    if isinstance(value, list | tuple) and value and all(isinstance(v, NAMES) for v in value):
        return value if option.name == "input" else None
    return None


def give(job: Handle, option: Option, value: Any) -> object:
    """Returns what must be kept until the job has run."""
    key = option.name.encode()
    if names := names_in(option, value):
        for name in names:
            _library.job_set(job, key, name_of(name))
        return None
    if isinstance(value, Mapping):
        kind = type(value).__name__
        raise TypeError(f"{option.keyword} cannot be a {kind}; give the name of its file")
    is_array = isinstance(value, LISTS) or any(hasattr(value, name) for name in ARRAY_PROTOCOLS)
    if not (option.takes_array and is_array and getattr(value, "ndim", 1) > 0):
        _library.job_set(job, key, _library.encode(text_of(option, value)))
        return None
    try:
        tensor, owner = _dlpack.to_tensor(value)
    except (ValueError, BufferError, RuntimeError) as error:
        raise Refused(f"{option.keyword}: {error}") from error
    _library.job_set_array(job, key, tensor)
    return owner
