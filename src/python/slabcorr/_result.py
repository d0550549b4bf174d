"""What an analysis returns."""

import itertools
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _dlpack, _library

Array = npt.NDArray[Any]


class Result(Mapping[str, Array]):
    """The result's arrays by their names, which are attributes too.

    `attrs` has the result's own attributes, such as "config" and "warnings", and
    `attrs_of[NAME]` those of an array, such as "units" and "description".
    """

    __module__ = "slabcorr"

    def __init__(self, handle: _library.Handle) -> None:
        self.attrs: dict[str, Any] = json.loads(_library.result_attributes(handle, None))
        self.attrs_of: dict[str, dict[str, Any]] = {}
        self._arrays: dict[str, Array] = {}
        for index in itertools.count():
            name = _library.result_name(handle, index)
            if name is None:
                break
            key = os.fsdecode(name)
            self._arrays[key] = _dlpack.from_tensor(_library.result_array(handle, name)[0], handle)
            self.attrs_of[key] = json.loads(_library.result_attributes(handle, name))

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __getattr__(self, name: str) -> Array:
        # While it is being unpickled it has no arrays yet.
        arrays: dict[str, Array] = vars(self).get("_arrays", {})
        if name not in arrays:
            raise AttributeError(f"the result has no {name}, but {', '.join(arrays) or 'nothing'}")
        return arrays[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        if not self:
            return f"slabcorr result with only the attrs {', '.join(self.attrs)}"
        lines = [f"slabcorr result, from {self.attrs.get('devices')}"]
        width = max(map(len, self))
        for name, array in self.items():
            about = self.attrs_of[name]
            notes = [f"{'x'.join(map(str, array.shape))} {array.dtype}"]
            if about.get("units") not in (None, "1"):
                notes.append(about["units"])
            for mask, flag in zip(
                about.get("flag_masks", ()), about.get("flag_meanings", "").split(), strict=False
            ):
                if count := np.count_nonzero(array & mask):
                    notes.append(f"{count} {flag}")
            lines.append(f"  {name:{width}}  {', '.join(notes)}")
        return "\n".join(lines)


def open(result: str | os.PathLike[str]) -> Result:
    """Reads all of a result, named as FILE or FILE:/group. The file does not stay open."""
    name = _library.encode(result)
    return Result(_library.Handle(_library.result_open, _library.result_free, name))
