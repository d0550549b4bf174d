#!/usr/bin/env python3
"""Searches with the options of real use, and on one core beside SciPy.

    search_speed.py PROGRAM DIR DEVICES CASE...      DIR as written by `peer_search.py make`

options   the two workloads with a wedge, whitening, a mask that turns and partial edges, and a scan
tomogram  512x1024x1024 under --memory 8G
scipy     one core, against a bare float32 correlation that keeps the frame's spectrum

Each case prints JSON lines, with rates in orientations a second.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from scipy import fft

program, folder, devices = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
extras, result = folder / "search-extras.h5", folder / "search-result.h5"


def report(case, **rates):
    print(json.dumps({"case": case} | {key: round(rate, 2) for key, rate in rates.items()}))


def slabcorr(*words):
    command = [program, *map(str, words), "--devices", devices, "-o", result, "--overwrite", "-q"]
    return json.loads(subprocess.check_output(command))


def job(name, rotations):
    """With the first of the workload's rotations."""
    path = folder / f"{name}.h5"
    with h5py.File(path) as file, h5py.File(extras, "w") as extra:
        extra["angles"] = file["angles"][:rotations]
        mask = file["mask"][()]
        extra["oval"] = mask * np.roll(mask, len(mask) // 6, 0)
    axes = "t" + "zyx"[-mask.ndim :]
    words = ["match", f"{path}:/images", "--axes", axes, "--template", f"{path}:/template"]
    return [*words, "--rotations", f"{extras}:/angles", "--peaks", 100]


def options():
    for name, rotations in ("search-3d", 512), ("search-2d", 1440):
        wedge = ["--tilt-range", "-60:60"] if name == "search-3d" else []
        for label, words in {
            "whiten": ["--whiten", "--false-alarms", 1, *wedge],
            "turning-mask": ["--template-mask", f"{extras}:/oval"],
            "partial-edges": ["--edges", "partial"],
        }.items():
            report(f"{name}/{label}", **slabcorr("bench", *job(name, rotations), *words))
    rng = np.random.default_rng(1)
    with h5py.File(extras, "w") as extra:
        extra["scan"] = rng.integers(0, 99, (64, 64, 128, 128), "u2")
        extra["template"] = rng.random((16, 16))
    scan = ["match", f"{extras}:/scan", "--template", f"{extras}:/template", "--rotations", 10]
    report("scan", **slabcorr("bench", *scan))


def tomogram():
    words = job("search-3d", 256)
    with h5py.File(folder / "search-3d.h5") as file, h5py.File(extras, "a") as extra:
        extra["images"] = np.tile(file["images"][()], (1, 2, 2, 2))
    words[1] = f"{extras}:/images"
    words += ["--whiten", "--tilt-range", "-60:60", "--memory", "8G", "--stats", "-"]
    stats = slabcorr(*words)
    seconds = stats["stage_seconds"]["kernels"]
    gibibytes = stats["devices"][0]["arena_bytes"] / 2**30
    report("tomogram", resident=256 / seconds, seconds=stats["seconds"], gibibytes=gibibytes)


def scipy():
    for name, rotations in ("search-3d", 64), ("search-2d", 360):
        with h5py.File(folder / f"{name}.h5") as file:
            frame, template = file["images"][0], file["template"][()]
        spectrum, seconds = fft.rfftn(frame), []
        for _ in range(3):
            start = time.perf_counter()
            fft.irfftn(spectrum * fft.rfftn(template, frame.shape).conj(), frame.shape)
            seconds.append(time.perf_counter() - start)
        stats = slabcorr(*job(name, rotations), "--frames", "0:1", "--threads", 1, "--stats", "-")
        ours = rotations / stats["seconds"]
        report(name, scipy=1 / min(seconds), slabcorr=ours, ratio=ours * min(seconds))


for case in sys.argv[4:]:
    {"options": options, "tomogram": tomogram, "scipy": scipy}[case]()
    extras.unlink()
    result.unlink()
