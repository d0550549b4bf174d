"""Builds libslabcorr by Autotools for the Python package's wheel, and writes its type stub.

SLABCORR_CONFIGURE has more options for configure. SLABCORR_BUILD names a configured folder to
use instead.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Each program, and the package that has it on Debian and Ubuntu.
TOOLS = {"make": "make", "pkg-config": "pkg-config"}
AUTOTOOLS = {"autoreconf": "autoconf", "automake": "automake", "libtoolize": "libtool"}
OPTIONS = ["--quiet", "--without-mpi", "--without-cairo", "--with-cuda-arch=native"]


def require(tools: dict[str, str]) -> None:
    missing = [package for tool, package in tools.items() if not shutil.which(tool)]
    if missing:
        sys.exit(f"slabcorr cannot be built: install {' '.join(missing)}")


def run(folder: Path, *command: str | Path) -> None:
    """The command's own message is the last that pip shows, with no traceback after it."""
    if subprocess.run(command, cwd=folder, check=False).returncode:
        sys.exit(f"slabcorr cannot be built: {Path(command[0]).name} failed, as it says above")


def configure(sources: Path, build: Path) -> None:
    require(TOOLS)
    if not all((sources / name).exists() for name in ("configure", "build-aux/ltmain.sh")):
        require(AUTOTOOLS)
        run(sources, "autoreconf", "--install")
    options = shlex.split(os.environ.get("SLABCORR_CONFIGURE", ""))
    flags = [] if "CFLAGS" in os.environ else ["CFLAGS=-O3"]
    run(build, sources / "configure", *OPTIONS, *flags, *options)


class AutotoolsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("slabcorr cannot be installed as editable, since its library is compiled")
        self.scratch = tempfile.TemporaryDirectory()
        sources, scratch = Path(self.root), Path(self.scratch.name)
        build = Path(os.environ.get("SLABCORR_BUILD") or scratch / "build")
        if not os.environ.get("SLABCORR_BUILD"):
            build.mkdir()
            configure(sources, build)
        run(build, "make", f"-j{len(os.sched_getaffinity(0))}", "libslabcorr.la")

        package = shutil.copytree(sources / "src/python/slabcorr", scratch / "slabcorr")
        shutil.copy(build / ".libs/libslabcorr.so", package)
        write_stub = (
            "import slabcorr._analyses as own; open(own.__file__ + 'i', 'w').write(own.stub())"
        )
        run(scratch, sys.executable, "-c", f"import sys; sys.path.insert(0, '.'); {write_stub}")
        for name in "libslabcorr.so", "_analyses.pyi":
            build_data["force_include"][str(package / name)] = f"slabcorr/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{sysconfig.get_platform().replace('-', '_')}"
