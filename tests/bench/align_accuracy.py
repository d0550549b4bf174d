#!/usr/bin/env python3
"""Prints the median error and the rate of `slabcorr align` and its peers on the same movies.

    tests/bench/align_accuracy.py PROGRAM [--devices LIST] [--seed N]

Needs NumPy, h5py and scikit-image. PyTorch is timed too, where it has a GPU.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from skimage.registration import phase_cross_correlation

try:
    import torch
except ImportError:
    torch = None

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
        job = ["align", source, "-o", result, *options]
        subprocess.run([arguments.program, *job], check=True)
        with h5py.File(result) as file:
            shifts = file["align/shift"][()]
        rates = subprocess.check_output([arguments.program, "bench", *job, "--overwrite"])
    return shifts, json.loads(rates)["resident"]


def timed(work, frames):
    work()
    start = time.perf_counter()
    shifts = work()
    return shifts, frames / (time.perf_counter() - start)


def skimage_shifts(movie, normalization):
    options = {"upsample_factor": 100, "normalization": normalization}
    frames = movie.astype(float)
    return timed(
        lambda: np.array([phase_cross_correlation(frames[0], f, **options)[0] for f in frames]),
        len(frames),
    )


def torch_shifts(movie):
    """The method of peers.py: plain correlation with frame 0, upsampled 20 times about its peak."""
    frames = torch.tensor(movie.astype(np.float32), device="cuda")
    sides = torch.tensor(SHAPE, device="cuda")
    fine = (torch.arange(30, device="cuda") - 15) / 20
    cycles = [torch.fft.fftfreq(side, device="cuda") for side in SHAPE]

    def work():
        spectra = torch.fft.fft2(frames - frames.mean((1, 2), keepdim=True))
        product = spectra[0] * spectra.conj()
        peak = torch.fft.ifft2(product).real.flatten(1).argmax(1)
        whole = (torch.stack((peak // SHAPE[1], peak % SHAPE[1]), 1) + sides // 2) % sides
        whole -= sides // 2
        rows, columns = (
            torch.exp(2j * torch.pi * (whole[:, axis, None] + fine)[..., None] * cycles[axis])
            for axis in (0, 1)
        )
        best = (rows @ product @ columns.mT).real.flatten(1).argmax(1)
        return (whole + fine[torch.stack((best // len(fine), best % len(fine)), 1)]).cpu().numpy()

    return timed(work, len(frames))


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
    if torch and torch.cuda.is_available():
        methods["PyTorch"] = torch_shifts
    print("| Counts a pixel |", " | ".join(f"{dose:,}" for dose in DOSES), "| Frames a second |")
    print("|---" * (len(DOSES) + 2) + "|")
    for name, method in methods.items():
        found, rates = zip(*map(method, movies), strict=True)
        errors = " | ".join(f"{median_error(own, shifts):.4f}" for own in found)
        print(f"| {name} | {errors} | {np.median(rates):,.0f} |")


if __name__ == "__main__":
    main()
