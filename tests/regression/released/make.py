#!/usr/bin/env python3
"""Makes the archive of one release's files for test_released.c. It needs h5py and strace.

    make.py PROGRAM ARCHIVE.tar.gz

0.1.0.tar.gz came from slabcorr 0.1.0 on an x86-64 CPU. An archive stands for the files that users
have, so it is never made again. For each case it holds a folder with

    arguments      the run's, less the devices
    whole.h5       the result of an unbroken run
    whole.csv      its export
    labels         the texts of its plot, which unlike the picture do not depend on the fonts
    *.partial      the same run, stopped by SIGTERM
    items_left     the items that the release computes on resuming, in all passes
"""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

# Results name their input by its path and time. test_released.c has these two as well.
FOLDER = Path("/tmp/slabcorr-released")
INPUT_TIME = 1_700_000_000

FRAMES, SIDE = 6, 24
DONE = 2  # items of the pass in which a run is stopped
FLOW = "flow in.h5 --window 16,12"

# The arguments, and the pass.
CASES = {
    "match": ("match in.h5 --template gauss:1 --peaks 3 -o out.h5", 0),
    "match_in_place": ("match in.h5 --template gauss:1 --peaks 3 -o in.h5:/results", 0),
    "align_measuring": ("align in.h5 --write-images -o out.h5", 1),
    "align_applying": ("align in.h5 --write-images -o out.h5", 2),
    "flow_min_summing": (f"{FLOW} --background min -o out.h5", 0),
    "flow_mean_summing": (f"{FLOW} --background mean -o out.h5", 0),
    "flow_mean_subtracting": (f"{FLOW} --background mean -o out.h5", 1),
    "flow_ensemble": (f"{FLOW} --ensemble -o out.h5", 1),
    "flow_first": (f"{FLOW} --pairs first -o out.h5", 1),
    "correlogram": ("correlogram in.h5 --bins 4 --distances 1,3 -o out.h5", 0),
}


def write_input(path):
    """Spots that drift, with noise."""
    random = np.random.default_rng(1)
    spots = random.uniform(-6, SIDE + 6, (90, 2))
    y, x = np.mgrid[:SIDE, :SIDE]
    frames = random.uniform(10, 16, (FRAMES, SIDE, SIDE))
    for index, frame in enumerate(frames):
        for spot_y, spot_x in spots + index * np.array([0.4, -0.7]):
            frame += 90 * np.exp(-((y - spot_y) ** 2 + (x - spot_x) ** 2) / 2)
    with h5py.File(path, "w") as file:
        file["images"] = frames.clip(0, 255).astype(np.uint8)


def start_afresh():
    for path in [*Path().glob("out.h5*"), *Path().glob("*.partial")]:
        path.unlink(missing_ok=True)
    shutil.copy("archive/in.h5", "in.h5")
    os.utime("in.h5", (INPUT_TIME, INPUT_TIME))


def run(arguments, before=""):
    line = f"{before} slabcorr {arguments} --devices cpu --threads 1 --batch 1 -q"
    return subprocess.run(line.split(), stderr=subprocess.DEVNULL).returncode


def checkpoint(partial):
    """The pass and its items that are done; see docs/formats.md."""
    data = partial.read_bytes()
    start, runs, _, sums, carried = struct.unpack("<5Q", data[-56:-16])
    slots = [start, start + 40 + 16 * runs + 8 * sums + carried]
    slot = max(slots, key=lambda at: struct.unpack_from("<Q", data, at + 8))
    pass_, _, count = struct.unpack_from("<3Q", data, slot + 16)
    return pass_, sum(struct.unpack_from(f"<{2 * count}Q", data, slot + 40)[1::2])


def stop(arguments, pass_):
    """Sends the signal at one write after another. Unlike a kill, it saves the pass's sums."""
    for write in range(1, 1000):
        start_afresh()
        strace = f"strace -o /dev/null -e inject=pwrite64:signal=TERM:when={write}"
        if run(arguments, strace) == 0:
            break
        for partial in Path().glob("*.partial"):
            if checkpoint(partial) == (pass_, DONE):
                return partial
    sys.exit(f"{arguments}: cannot be stopped in pass {pass_}")


def make_case(folder, arguments, pass_):
    folder.mkdir()
    (folder / "arguments").write_text(arguments)
    start_afresh()
    assert run(arguments) == 0
    shutil.copy("out.h5" if "out.h5" in arguments else "in.h5", folder / "whole.h5")
    subprocess.run(["slabcorr", "export", "whole.h5", "-o", "whole.csv"], cwd=folder, check=True)
    plot = ["slabcorr", "plot", folder / "whole.h5", "-o", "whole.svg", "--overwrite", "-q"]
    subprocess.run(plot, check=True)
    labels = re.findall(r"<text[^>]*>(.*)</text>", Path("whole.svg").read_text())
    (folder / "labels").write_text("".join(f"{label}\n" for label in labels))
    shutil.copy(stop(arguments, pass_), folder)
    assert run(f"{arguments} --resume --trace trace.json") == 0
    events = json.loads(Path("trace.json").read_text())
    left = sum(event["args"]["count"] for event in events if event["name"] == "kernels")
    (folder / "items_left").write_text(f"{left}\n")


def main():
    program, archive = (Path(argument).resolve() for argument in sys.argv[1:])
    os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"
    FOLDER.mkdir()
    os.chdir(FOLDER)
    Path("archive").mkdir()
    write_input("archive/in.h5")
    for name, (arguments, pass_) in CASES.items():
        make_case(Path("archive", name), arguments, pass_)
    options = f"--sort=name --owner=0 --group=0 --numeric-owner --mtime=@{INPUT_TIME}".split()
    subprocess.run(["tar", *options, "-Igzip -9", "-cf", archive, "-C", "archive", "."], check=True)
    shutil.rmtree(FOLDER)


main()
