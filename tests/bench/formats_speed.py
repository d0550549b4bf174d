#!/usr/bin/env python3
"""How fast users' own files are read, each beside the same pixels in HDF5.

    formats_speed.py PROGRAM FOLDER DEVICES [rates] [length] [each] [--scale S]

rates   streams the `align` workload of peers.py from each format, in turn with its HDF5 twin
length  the seconds and the peak memory of a run on 1,000 to 100,000 small pages or files
each    the seconds for 100 small inputs under --each, and for one

It prints a line of JSON for each case, and needs h5py, SciPy, tifffile and mrcfile.
"""

import argparse
import itertools
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import h5py
import mrcfile
import numpy as np
import peers
import tifffile

REPEATS = 5
PACKED_FRAMES = 64  # compressed frames repeat after this many, to keep the writing quick


def packed(frames):
    some = [zlib.compress(frame.tobytes(), 4) for frame in frames[:PACKED_FRAMES]]
    return itertools.islice(itertools.cycle(some), len(frames))


def write_tiff(path, frames):
    tifffile.imwrite(path, frames, photometric="minisblack", bigtiff=True)


def write_packed_tiff(path, frames):
    layout = {"shape": frames.shape, "dtype": frames.dtype, "rowsperstrip": frames.shape[1]}
    tifffile.imwrite(path, packed(frames), photometric="minisblack", compression="zlib", **layout)


def write_mrc(path, frames):
    with mrcfile.new_mmap(path, frames.shape, mrc_mode=6) as file:
        file.data[:] = frames


def write_zarr(path, frames, compressor=None):
    path.mkdir()
    metadata = {"zarr_format": 2, "shape": frames.shape, "chunks": (1, *frames.shape[1:])}
    metadata |= {"dtype": frames.dtype.str, "order": "C", "fill_value": 0, "filters": None}
    (path / ".zarray").write_text(json.dumps(metadata | {"compressor": compressor}))
    for index, chunk in enumerate(packed(frames) if compressor else frames):
        (path / f"{index}.0.0").write_bytes(chunk)


def write_folder(path, frames):
    path.mkdir()
    for index, frame in enumerate(frames):
        tifffile.imwrite(path / f"f{index}.tif", frame)


def write_hdf5(path, frames):
    with h5py.File(path, "w") as file:
        file.create_dataset("images", data=frames, chunks=(1, *frames.shape[1:]))


WRITERS = {
    "plain.tif": write_tiff,
    "plain.mrc": write_mrc,
    "plain.npy": np.save,
    "plain.zarr": write_zarr,
    "folder-of-tiffs": write_folder,
    "zlib.tif": write_packed_tiff,
    "zlib.zarr": lambda path, frames: write_zarr(path, frames, {"id": "zlib"}),
}


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def report(**figures):
    print(json.dumps(figures), flush=True)


def run(options, *words, output="result.h5"):
    """Gives what it printed, its seconds, and its peak memory in MB."""
    flags = ["--devices", options.devices, "--quiet", "--overwrite", "-o", options.folder / output]
    began = time.perf_counter()
    # Noise has no good vector, and each input would say so.
    with (
        tempfile.TemporaryFile("w+") as warnings,
        subprocess.Popen(
            [options.program, *words, *flags], stdout=subprocess.PIPE, stderr=warnings
        ) as process,
    ):
        # A child's rusage would count this process's memory too.
        status, peak = Path(f"/proc/{process.pid}/status"), 0
        while process.poll() is None:
            peaks = [line for line in status.read_text().splitlines() if line.startswith("VmHWM")]
            peak = int(peaks[0].split()[1]) if peaks else peak
            time.sleep(0.002)
        seconds, text = time.perf_counter() - began, process.stdout.read()
        if process.returncode:
            warnings.seek(0)
            raise SystemExit(f"{words[0]} ended with {process.returncode}: {warnings.read()}")
    return text, seconds, peak / 1000


def measure_rates(options):
    twin = options.folder / "align.h5"
    peers.make(twin, peers.WORKLOADS["align"], options.scale, "none")
    with h5py.File(twin) as file:
        frames = file["images"][()]

    def rate(name):
        text, _, _ = run(options, "bench", "align", name, "--reference", f"{twin}:/reference")
        return json.loads(text)["streamed"]

    for name, write in WRITERS.items():
        path = options.folder / name
        write(path, frames)
        os.sync()  # or the result would queue behind it for the disk
        pairs = [(rate(path), rate(f"{twin}:/images")) for _ in range(REPEATS)]
        own, hdf5 = map(statistics.median, zip(*pairs, strict=True))
        report(format=name, streamed=round(own), hdf5=round(hdf5), ratio=round(own / hdf5, 2))
        remove(path)
    remove(twin)


def measure_length(options):
    frames = np.random.default_rng(1).integers(0, 999, (100_000, 32, 32), "u2")
    for name, write in {"plain.h5": write_hdf5, **WRITERS}.items():
        figures = {}
        for count in (1_000, 10_000, 100_000):
            write(path := options.folder / name, frames[:count])
            os.sync()
            _, seconds, peak = run(options, "match", path, "--template", "gauss:1", "--peaks", "1")
            figures[str(count)] = {"seconds": round(seconds, 2), "MB": round(peak)}
            remove(path)
        report(format=name, **figures)


def measure_each(options):
    peers.make(blobs := options.folder / "blobs.h5", peers.WORKLOADS["align"], 1 / 1024, "none")
    with h5py.File(blobs) as file:
        measure_movies(options, "blobs", file["images"][:, :256, :256])
    remove(blobs)
    measure_movies(options, "noise", np.random.default_rng(1).integers(0, 999, (8, 256, 256), "u2"))


def measure_movies(options, content, frames):
    paths = [options.folder / f"movie{index}.mrc" for index in range(100)]
    for path in paths:
        write_mrc(path, frames)
    os.sync()
    for job in (["match", "--template", "gauss:2"], ["align"], ["flow"]):
        one, hundred = (
            statistics.median(
                run(options, *job, "--each", *some, output="each")[1] for _ in range(3)
            )
            for some in (paths[:1], paths)
        )
        ratio = round(hundred / one, 1)
        seconds = {"one": round(one, 2), "hundred": round(hundred, 2)}
        report(job=job[0], content=content, **seconds, ratio=ratio)
    for path in (*paths, options.folder / "each"):
        remove(path)


def main():
    parts = {"rates": measure_rates, "length": measure_length, "each": measure_each}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("devices")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
