"""A function for each analysis, made from the library's option tables. So is this file's stub."""

import difflib
import inspect
import json
import textwrap
from collections.abc import Callable
from typing import Any

from . import _calls, _library, _options
from ._options import Option
from ._result import Result

TABLES = {
    own["name"]: (own["purpose"], [Option(**option) for option in own["options"]])
    for own in json.loads(_library.analyses())
}
PROGRESS = Option(
    "progress",
    "Called with what is done and the total; or, if it takes one argument as tqdm's update does, "
    "with what was done since the last call",
    "FUNCTION",
    "none",
    takes_array=False,
)
# These options have the library's help but for where a call differs from the program.
NOTES = {
    "input": "An array of NumPy or DLPack, on the host or a GPU. Or a path, or a list of them:",
    "output": "Only with this is a file written. For the program:",
    "print-config": 'Gives it as attrs["config"]. For the program:',
    "quiet": "A call is always quiet. For the program:",
}


def docstring(purpose: str, options: list[Option]) -> str:
    lines = [textwrap.fill(purpose, 88), "", "Parameters", "----------"]
    for option in sorted([*options, PROGRESS], key=lambda option: option.name != "input"):
        form = f"{option.value}{', or an array' * option.takes_array}" if option.value else "bool"
        lines.append(
            f"{option.keyword} : {form}{f', default {option.default}' * bool(option.default)}"
        )
        text = f"{NOTES.get(option.name, '')} {option.help}.".strip()
        lines.append(textwrap.indent(textwrap.fill(text, 84), "    "))
    return "\n".join(lines)


def make_function(name: str, purpose: str, options: list[Option]) -> Callable[..., Result]:
    known = {option.keyword: option for option in options}

    def analyse(
        input: Any = None, *, progress: _calls.Progress | None = None, **keywords: Any
    ) -> Result:
        job = _library.Handle(_library.job_new, _library.job_free, name.encode())
        arrays = []
        for keyword, value in {"input": input, **keywords}.items():
            if keyword not in known:
                nearest = difflib.get_close_matches(keyword, [*known, "progress"], 1, 0)[0]
                raise TypeError(f"{name}() has no keyword {keyword}; the nearest is {nearest}")
            if value is not None:
                arrays.append(_options.give(job, known[keyword], value))
        return _calls.call(job, arrays, progress)

    kinds = dict.fromkeys(["input", *known, "progress"], inspect.Parameter.KEYWORD_ONLY)
    parameters = [
        inspect.Parameter(
            key, inspect.Parameter.POSITIONAL_OR_KEYWORD if key == "input" else kind, default=None
        )
        for key, kind in kinds.items()
    ]
    vars(analyse)["__signature__"] = inspect.Signature(parameters, return_annotation=Result)
    analyse.__name__ = analyse.__qualname__ = name
    analyse.__module__ = "slabcorr"
    analyse.__doc__ = docstring(purpose, options)
    return analyse


STUB_HEAD = """from collections.abc import Sequence
from os import PathLike
from typing import Any, Protocol

import numpy as np
import numpy.typing as npt

from ._calls import Progress
from ._result import Result

class _DLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...

_Item = str | float | slice | np.generic
_Value = _Item | PathLike[str] | Sequence[_Item | Sequence[_Item]] | npt.NDArray[Any]
_Image = str | PathLike[str] | Sequence[str | PathLike[str]] | npt.ArrayLike | _DLPack
"""


def stub() -> str:
    lines = [STUB_HEAD, f"__all__ = {list(TABLES)}"]
    for name, (purpose, options) in TABLES.items():
        lines += [f"\ndef {name}(", "    input: _Image | None = None,", "    *,"]
        for option in options:
            kind = "_Image" if option.takes_array else "_Value" if option.value else "bool | str"
            if option.name != "input":
                lines.append(f"    {option.keyword}: {kind} | None = None,")
        lines += ["    progress: Progress | None = None,", ") -> Result:"]
        lines.append(textwrap.indent(f'r"""{docstring(purpose, options)}\n"""', "    "))
    return "\n".join(lines) + "\n"


__all__ = list(TABLES)
globals().update({name: make_function(name, *table) for name, table in TABLES.items()})
