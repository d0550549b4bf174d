#!/usr/bin/env python3
"""Prints how many of `slabcorr flow`'s vectors are good, wrong, and within their uncertainty.

    tests/bench/flow_trust.py PROGRAM [--seed N]

Needs NumPy, SciPy and h5py.
"""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from scipy import ndimage

SIDE, MARGIN, PAIRS = 512, 16, 8
SHIFT = np.array([2.3, -3.6])
TAPS = np.arange(-3, 4)


def particles(generator, lost=0.0, density=0.05, noise=2):
    """A share `lost` of the first image's particles is replaced by strangers in the second."""
    count = round(density * (SIDE + 2 * MARGIN) ** 2)
    places = generator.uniform(-MARGIN, SIDE + MARGIN, (2, count, 2))
    heights = generator.uniform(70, 150, (2, count))
    stays = generator.random(count) >= lost
    places[1, stays], heights[1, stays] = places[0, stays] + SHIFT, heights[0, stays]
    pair = generator.normal(20, noise, (2, SIDE, SIDE))
    for image, centres, height in zip(pair, places, heights, strict=True):
        taps = np.rint(centres.T)[..., None] + TAPS
        is_inside = (taps >= 0) & (taps < SIDE)
        rows, columns = is_inside * np.exp(-0.5 * ((taps - centres.T[..., None]) / 0.7) ** 2)
        y, x = taps.clip(0, SIDE - 1).astype(int)
        spots = height[:, None, None] * rows[:, :, None] * columns[:, None]
        np.add.at(image, (y[:, :, None], x[:, None]), spots)
    return pair


def speckles(generator, grain=1.5, noise=4, is_related=True):
    def paint():
        coat = ndimage.gaussian_filter(generator.normal(size=(SIDE, SIDE)), grain, mode="wrap")
        return coat / coat.std()

    first = paint()
    moved = np.fft.ifft2(ndimage.fourier_shift(np.fft.fft2(first), SHIFT)).real
    return generator.normal(128 + 40 * np.stack([first, moved if is_related else paint()]), noise)


SCENES = {
    "Unrelated particles": partial(particles, lost=1),
    "Unrelated particles, a fifth as dense": partial(particles, lost=1, density=0.01),
    "Unrelated speckles": partial(speckles, is_related=False),
    "Particles, noise 8": partial(particles, noise=8),
    "Particles, 30% lost": partial(particles, lost=0.3),
    "Particles, 60% lost": partial(particles, lost=0.6),
    "Speckles of sigma 1.5": speckles,
    "Speckles of sigma 4": partial(speckles, grain=4),
}


def measure(program, frames, method):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "pairs.h5"), Path(folder, "result.h5")
        with h5py.File(source, "w") as file:
            file["frames"] = frames
        words = [program, "flow", source, "--pairs", "ab", "--method", method, "-o", result]
        subprocess.run([*words, "--devices", "cpu"], check=True, capture_output=True)
        with h5py.File(result) as file:
            good = file["flow/status"][()] == 0
            errors = file["flow/displacement"][()][good] - SHIFT
            sigmas = file["flow/uncertainty"][()][good]
    wrong = (np.linalg.norm(errors, axis=-1) > 1).sum() / good.size
    covered = f"{(np.abs(errors) < sigmas).mean():.0%}" if good.sum() > 100 else ""
    return f"{good.mean():.1%} | {wrong:.2%} | {covered}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    print("| |", *(f"`{m}`: good | Wrong | Covered |" for m in ("piv", "dic")))
    print("|---" * 7 + "|")
    for name, draw in SCENES.items():
        frames = np.concatenate([draw(generator) for _ in range(PAIRS)]).astype("f4")
        print(
            f"| {name} |", *(f"{measure(arguments.program, frames, m)} |" for m in ("piv", "dic"))
        )


if __name__ == "__main__":
    main()
