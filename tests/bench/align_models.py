#!/usr/bin/env python3
"""Frames a second of `align`'s models on the `align` workload, beside OpenCV's ECC and suite2p.

    align_models.py PROGRAM FOLDER [DEVICE]      cpu, for one core, or a GPU's number

Each measures against the workload's reference, and moves the frames. It prints a line of JSON for
each model, and needs h5py, SciPy, OpenCV, PyTorch and suite2p; a peer that is missing gives null.
"""

import argparse
import contextlib
import importlib.util
import io
import json
import subprocess
import sys
import time
import types
from pathlib import Path
from unittest import mock

import h5py
import numpy as np
import peers


def rate(work, count):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        work()
        start = time.perf_counter()
        work()
    return round(count / (time.perf_counter() - start), 1)


def ecc(frames, reference, model):
    """From a phase correlation's shift, until the correlation gains under 1e-5."""
    import cv2

    cv2.setNumThreads(1)
    kind = cv2.MOTION_EUCLIDEAN if model == "rigid" else cv2.MOTION_AFFINE
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-5)
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP

    def work():
        for frame in frames.astype("f4"):
            start = np.c_[np.eye(2), cv2.phaseCorrelate(reference, frame)[0]].astype("f4")
            _, matrix = cv2.findTransformECC(reference, frame, start, kind, until)
            cv2.warpAffine(frame, matrix, frame.shape[::-1], flags=flags)

    return rate(work, len(frames))


def suite2p(frames, reference, device):
    """Its packages are stood in for, so that its windows and cell finders need not be installed."""
    import torch

    for package in "suite2p", "suite2p.registration":
        found = importlib.util.find_spec(package)
        module = sys.modules[package] = types.ModuleType(package)
        module.__path__ = list(found.submodule_search_locations)
        module.default_settings = sys.modules["cellpose"] = mock.MagicMock()
    from suite2p.registration.register import register_frames

    torch.set_num_threads(1)
    place = torch.device("cpu" if device == "cpu" else f"cuda:{device}")
    frames, reference = frames.astype("i2"), reference.astype("i2")
    moved = np.empty_like(frames)
    return rate(
        lambda: register_frames(frames, reference, moved, 500, nonrigid=True, device=place),
        len(frames),
    )


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("device", nargs="?", default="cpu")
    options = parser.parse_args()
    on_cpu = options.device == "cpu"
    options.folder.mkdir(parents=True, exist_ok=True)
    path, result = options.folder / "models.h5", options.folder / "models.align.h5"
    peers.make(path, peers.WORKLOADS["align"], 1 / 256 if on_cpu else 1 / 4, "none")
    with h5py.File(path) as file:
        frames, reference = file["images"][()], file["reference"][()].astype("f4")
    for model in "rigid", "affine", "nonrigid":
        job = ["align", f"{path}:/images", "--reference", f"{path}:/reference", "--model", model]
        job += ["--devices", options.device, *["--threads", "1"] * on_cpu]
        said = subprocess.check_output(
            [options.program, "bench", *job, "-o", result, "--overwrite", "--quiet"]
        )
        peer = None
        if model == "nonrigid" and importlib.util.find_spec("suite2p"):
            peer = suite2p(frames, reference, options.device)
        elif model != "nonrigid" and on_cpu and importlib.util.find_spec("cv2"):
            peer = ecc(frames, reference, model)
        print(json.dumps({"model": model, **json.loads(said), "peer": peer}), flush=True)
    path.unlink()
    result.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
