"""Cross-correlates image stacks on every GPU of a machine, or on its CPU.

Each analysis is a function of an array or a file, whose keywords are the program's long options:

    found = slabcorr.match(frames, template="disk:5", min_distance=4)
    found.position, found["score"], found.attrs["config"]
"""

from . import _library
from ._analyses import *  # noqa: F403
from ._calls import release as release
from ._library import Failed as Failed
from ._library import Refused as Refused
from ._result import Result as Result
from ._result import open as open

__version__: str = _library.version().decode()
