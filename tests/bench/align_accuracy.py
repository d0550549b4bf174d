#!/usr/bin/env python3
"""Prints the median error of `slabcorr align` and of scikit-image on the same movies.

    tests/bench/align_accuracy.py PROGRAM [--devices LIST] [--seed N]

Needs NumPy, h5py and scikit-image.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
from skimage.registration import phase_cross_correlation

DOSES = (10000, 10, 1, 0.2)
FRAMES, SHAPE, REACH = 100, (120, 150), 6
CELL_SIGMA, CELL_DENSITY, BACKGROUND = 1.5, 0.02, 0.3


def draw_movie(generator, shifts):
    """Gaussian cells, drawn anew in each frame so that no interpolation shapes the truth."""
    margin = REACH + 5 * CELL_SIGMA
    extent = np.add(SHAPE, 2 * margin)
    centres = generator.random((int(CELL_DENSITY * extent.prod()), 2)) * extent - margin
    height = (1 - BACKGROUND) / (CELL_DENSITY * 2 * np.pi * CELL_SIGMA**2)

    def profiles(axis, shift):
        distances = np.arange(SHAPE[axis])[:, None] + shift[axis] - centres[:, axis]
        return np.exp(-0.5 * (distances / CELL_SIGMA) ** 2)

    return np.array([BACKGROUND + height * profiles(0, s) @ profiles(1, s).T for s in shifts])


def slabcorr_shifts(arguments, movie, reference):
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "movie.h5"), Path(folder, "result.h5")
        with h5py.File(source, "w") as file:
            file["frames"] = movie
        options = ["--reference", reference, "--devices", arguments.devices, "--quiet"]
        subprocess.run([arguments.program, "align", source, "-o", result, *options], check=True)
        with h5py.File(result) as file:
            return file["align/shift"][()]


def skimage_shifts(movie, normalization):
    options = {"upsample_factor": 100, "normalization": normalization}
    frames = movie.astype(float)
    return np.array([phase_cross_correlation(frames[0], frame, **options)[0] for frame in frames])


def median_error(found, shifts):
    """Less the offset that all frames share. A flagged frame counts as infinitely wrong."""
    misses = found - shifts
    lengths = np.hypot(*(misses - np.nanmedian(misses, axis=0)).T)
    return np.median(np.where(np.isnan(lengths), np.inf, lengths))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program")
    parser.add_argument("--devices", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator = np.random.default_rng(arguments.seed)
    shifts = generator.uniform(-REACH, REACH, (FRAMES, 2))
    scene = draw_movie(generator, shifts)
    movies = [generator.poisson(dose * scene).astype(np.uint32) for dose in DOSES]
    methods = {
        "slabcorr": lambda movie: slabcorr_shifts(arguments, movie, "mean"),
        "slabcorr, `--reference first`": lambda movie: slabcorr_shifts(arguments, movie, "first"),
        "scikit-image, `normalization=None`": lambda movie: skimage_shifts(movie, None),
        'scikit-image, `normalization="phase"`': lambda movie: skimage_shifts(movie, "phase"),
    }
    print("| Counts a pixel |", " | ".join(f"{dose:,}" for dose in DOSES), "|")
    print("|---" * (len(DOSES) + 1) + "|")
    for name, method in methods.items():
        errors = (median_error(method(movie), shifts) for movie in movies)
        print(f"| {name} |", " | ".join(f"{error:.4f}" for error in errors), "|")


if __name__ == "__main__":
    main()
