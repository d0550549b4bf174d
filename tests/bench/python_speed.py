#!/usr/bin/env python3
"""The Python package: a second call on one frame, and arrays beside the same file and the kernels.

    python_speed.py PROGRAM DIR [NAME...] [--devices 0]      DIR as written by `peers.py make`

Rates are in items a second, for whole calls, in the median of five. `file`, `numpy` and `gpu` say
where the frames are; `gpu` needs CuPy, and holds the stack `--repeat` times. `resident` is from
`PROGRAM bench`.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import slabcorr

JOBS = {
    "match-small": ("match", {"template": "{f}:/template", "peaks": 32}),
    "match-large": ("match", {"template": "{f}:/template", "peaks": 100}),
    "align": ("align", {"reference": "{f}:/reference"}),
    "flow": ("flow", {"pairs": "ab", "window": 32}),
    "flow-3d": ("flow", {"pairs": "ab", "window": 32, "axes": "tzyx"}),
    "correlogram": ("correlogram", {"space": "rgb", "bins": "4x4x4", "distances": "1,3,5,7"}),
}


def timed(count: int, analysis: str, source: object, **options: object) -> tuple[float, int]:
    """The median seconds of the calls after the first, and their items."""
    seconds = []
    for _ in range(count + 1):
        start = time.perf_counter()
        result = getattr(slabcorr, analysis)(source, **options)
        seconds.append(time.perf_counter() - start)
        items = len(result.frame_index)
        del result
    return statistics.median(seconds[1:]), items


def time_one_frame(devices: str) -> dict[str, float]:
    frame = np.random.default_rng(1).poisson(50, (256, 256)).astype("u2")
    calls = {
        "match": (frame, {"template": "disk:5"}),
        "align": (frame, {"reference": frame}),
        "flow": (np.stack([frame, frame]), {}),
        "correlogram": (frame, {}),
    }
    return {
        f"{name}_ms": round(1e3 * timed(50, name, source, devices=devices, **options)[0], 2)
        for name, (source, options) in calls.items()
    }


def time_stack(args: argparse.Namespace, name: str) -> dict[str, float]:
    path = args.folder / f"{name}.none.h5"
    analysis, given = JOBS[name]
    options = {key: str(value).format(f=path) for key, value in given.items()}
    options["devices"] = args.devices
    words = [f"--{key}={value}" for key, value in options.items()]
    bench = [args.program, "bench", analysis, f"{path}:/images", *words, "-q"]
    rates = {"resident": json.loads(subprocess.check_output(bench, cwd=args.folder))["resident"]}
    with h5py.File(path) as file:
        sources = {"file": f"{path}:/images", "numpy": file["images"][()]}
    if args.devices != "cpu":
        import cupy

        sources["gpu"] = cupy.concatenate([cupy.asarray(sources["numpy"])] * args.repeat)
    for place, source in sources.items():
        seconds, items = timed(5, analysis, source, **options)
        rates[place] = items / seconds
    return {key: round(rate, 1) for key, rate in rates.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(JOBS))
    parser.add_argument("--devices", default="0")
    parser.add_argument("--repeat", type=int, default=1)
    args = parser.parse_intermixed_args()
    args.program, args.folder = args.program.resolve(), args.folder.resolve()
    print(json.dumps(time_one_frame(args.devices)), flush=True)
    for name in args.names or JOBS:
        print(json.dumps({"workload": name} | time_stack(args, name)), flush=True)


if __name__ == "__main__":
    main()
