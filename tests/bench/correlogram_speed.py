#!/usr/bin/env python3
"""Prints the resident rates of `slabcorr correlogram`, in millions of pixels a second.

    tests/bench/correlogram_speed.py PROGRAM [DEVICES]

Needs NumPy and h5py. With scikit-image, it also sets one core beside graycomatrix.
Exits with 1 if a flat image is more than twice as slow as noise.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

try:
    from skimage.feature import graycomatrix
except ImportError:
    graycomatrix = None

USUAL, SMALL, LARGE = (8, 512, 512), (16384, 32, 32), (2, 4096, 4096)
LEVELS = 64
OFFSETS, ANGLES = "0,1;1,1;1,0;1,-1", np.arange(4) * np.pi / 4
MOST_SLOWDOWN = 2


def slabcorr_rate(program, devices, images, *options):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "images.h5")
        with h5py.File(source, "w") as file:
            file["images"] = images
        command = [program, "bench", "correlogram", source, "--devices", devices, "--quiet"]
        levels = ["--bins", str(LEVELS), "--range", f"0:{LEVELS}"]
        done = subprocess.run([*command, *levels, *options], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)["resident"] * images[0].size / 1e6


def skimage_rate(images):
    start = time.perf_counter()
    for image in images:
        graycomatrix(image, [1], ANGLES, levels=LEVELS)
    return images.size / (time.perf_counter() - start) / 1e6


def print_row(name, first, second):
    print(f"| {name} | {first:,.0f} | {second:,.0f} | {first / second:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("devices", nargs="?", default="auto")
    arguments = parser.parse_args()
    program, devices = arguments.program, arguments.devices
    generator = np.random.default_rng(1)
    noise, small, large = (
        generator.integers(LEVELS, size=shape, dtype=np.uint8) for shape in (USUAL, SMALL, LARGE)
    )
    print("| Mpixel/s | First | Second | Ratio |\n|---|---|---|---|")
    slowdown = 0
    for kind, distances in (("same", "1,3,5,7"), ("full", "1")):
        noisy, flat = (
            slabcorr_rate(program, devices, images, "--kind", kind, "--distances", distances)
            for images in (noise, np.full_like(noise, 7))
        )
        print_row(f"Noise, then flat: `--kind {kind} --distances {distances}`", noisy, flat)
        slowdown = max(slowdown, noisy / flat)
    rates = (slabcorr_rate(program, devices, images) for images in (small, large))
    print_row("32x32, then 4096x4096", *rates)
    if graycomatrix:
        options = ["--threads", "1", "--kind", "full", "--offsets", OFFSETS]
        own = slabcorr_rate(program, "cpu", noise, *options)
        print_row("One core, then `graycomatrix`", own, max(skimage_rate(noise) for _ in range(3)))
    if slowdown > MOST_SLOWDOWN:
        sys.exit(f"A flat image is {slowdown:.1f} times as slow as noise.")


if __name__ == "__main__":
    main()
