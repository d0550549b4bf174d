#!/usr/bin/env python3
"""Prints the RMS error and the CPU time of `slabcorr flow` and of OpenPIV on the same pairs.

    tests/bench/flow_accuracy.py PROGRAM [--seed N]

Needs NumPy, h5py and OpenPIV.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import h5py
import numpy as np
from openpiv import smoothn, windef
from openpiv.settings import PIVSettings

SIDE, BORDER, MARGIN = 1024, 32, 24
DENSITY, SIGMA, REACH, HEIGHTS = 0.05, 0.7, 3, (70, 150)
DARK_LEVEL, READ_NOISE = 10, 2
CENTRE = (SIDE - 1) / 2


def uniform(y, x):
    return np.full_like(y, 2.3), np.full_like(x, -3.6)


def shear_wave(y, x):
    return 2 * np.sin(2 * np.pi * x / 256), 2 * np.sin(2 * np.pi * y / 256)


def vortex(y, x):
    """Lamb-Oseen, with a core of 128 px and a greatest speed of 5 px."""
    y, x = (y - CENTRE) / 128, (x - CENTRE) / 128
    squares = y * y + x * x + 1e-12
    turn = -7.835 * np.expm1(-squares) / squares
    return turn * x, -turn * y


def stretch(y, x):
    """1% along x with a Poisson's ratio of 0.3, and then a turn of one degree."""
    place = (x - CENTRE) + 1j * (y - CENTRE)
    moved = (1.01 * place.real + 0.997j * place.imag) * np.exp(-1j * np.radians(1)) - place
    return moved.imag, moved.real


FIELDS = {"Uniform": uniform, "Shear wave": shear_wave, "Vortex": vortex, "Stretch": stretch}


def draw_image(generator, centres, heights):
    taps = np.rint(centres)[..., None] + np.arange(-REACH, REACH + 1)
    is_inside = (taps >= 0) & (taps < SIDE)
    rows, columns = is_inside * np.exp(-0.5 * ((taps - centres[..., None]) / SIGMA) ** 2)
    y, x = taps.clip(0, SIDE - 1).astype(int)
    image = generator.normal(DARK_LEVEL, READ_NOISE, (SIDE, SIDE))
    spots = heights[:, None, None] * rows[:, :, None] * columns[:, None]
    np.add.at(image, (y[:, :, None], x[:, None]), spots)
    return np.rint(image).clip(0, 255).astype(np.uint8)


def draw_pair(generator, field):
    """The field is that of the particles' places halfway between the images."""
    count = round(DENSITY * (SIDE + 2 * MARGIN) ** 2)
    halfway = generator.uniform(-MARGIN, SIDE + MARGIN, (2, count))
    heights = generator.uniform(*HEIGHTS, count)
    half = np.array(field(*halfway)) / 2
    return np.array([draw_image(generator, halfway + way * half, heights) for way in (-1, 1)])


def cpu_seconds():
    return sum(os.times()[:4])


def run_slabcorr(program, options, pair):
    """Returns y, x, dy, dx and the seconds of the whole process."""
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "pair.h5"), Path(folder, "result.h5")
        with h5py.File(source, "w") as file:
            file["frames"] = pair
        options = [*options, "--devices", "cpu", "--threads", "1", "--quiet"]
        began = cpu_seconds()
        subprocess.run([program, "flow", source, "-o", result, *options], check=True)
        seconds = cpu_seconds() - began
        with h5py.File(result) as file:
            position, displacement = file["flow/position"][()], file["flow/displacement"][0]
    return *np.moveaxis(position, -1, 0), *np.moveaxis(displacement, -1, 0), seconds


def run_openpiv(windows, pair):
    """At OpenPIV's own coordinates, which its deformation converges to."""
    settings = PIVSettings()
    settings.windowsizes, settings.num_iterations = windows, len(windows)
    settings.overlap = tuple(side // 2 for side in windows)
    settings.normalized_correlation, settings.interpolation_order = True, 5
    settings.sig2noise_validate = False
    first, second = pair.astype(float)
    began = cpu_seconds()
    x, y, u, v, _ = windef.first_pass(first, second, settings)
    for index in range(1, len(windows)):
        u, v = (np.ma.array(smoothn.smoothn(part, s=0.5)[0], mask=False) for part in (u, v))
        x, y, u, v, _, _ = windef.multipass_img_deform(first, second, index, x, y, u, v, settings)
    return y, x, np.asarray(v), np.asarray(u), cpu_seconds() - began


def rms_error(field, y, x, dy, dx):
    """Of every vector away from the border, flagged or not."""
    y, x = y.astype(float), x.astype(float)
    true_dy, true_dx = field(y, x)
    is_inner = (np.minimum(y, x) >= BORDER) & (np.maximum(y, x) <= SIDE - 1 - BORDER)
    return np.sqrt(np.mean(np.hypot(dy - true_dy, dx - true_dx)[is_inner] ** 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    pairs = [(field, draw_pair(generator, field)) for field in FIELDS.values()]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peer = f"OpenPIV {version('openpiv')}"
    methods = {
        "slabcorr": partial(run_slabcorr, arguments.program, []),
        f"{peer}, four passes": partial(run_openpiv, (64, 32, 32, 32)),
        "slabcorr, `--window 32`": partial(run_slabcorr, arguments.program, ["--window", "32"]),
        f"{peer}, one pass": partial(run_openpiv, (32,)),
    }
    print("| |", " | ".join(FIELDS), "| Seconds |")
    print("|---" * (len(FIELDS) + 2) + "|")
    for name, method in methods.items():
        errors, times = [], []
        for field, pair in pairs:
            *vectors, seconds = method(pair)
            errors.append(f"{rms_error(field, *vectors):.4f}")
            times.append(seconds)
        print(f"| {name} |", " | ".join(errors), f"| {np.median(times):.2f} |")


if __name__ == "__main__":
    main()
