"""Writes the files that the examples in the docs name, into a folder that has the demo's."""

from pathlib import Path

import h5py
import numpy as np
from PIL import Image


def demo_frames(analysis):
    with h5py.File(f"slabcorr-demo/{analysis}.h5") as file:
        return file["images"][()]


def write(name, **datasets):
    with h5py.File(name, "w") as file:
        for path, values in datasets.items():
            file[path] = values


def write_scan(spots):
    write("scan.h5", images=spots, **{"entry/data": spots})
    with h5py.File("scan.h5", "a") as file:
        file.attrs["default"] = "entry"
        file["entry"].attrs.update(NX_class="NXdata", signal="data")


def write_pictures(frames):
    Path("frames").mkdir()
    pictures = [Image.fromarray(frame) for frame in frames]
    pictures[0].save("movie.tif", save_all=True, append_images=pictures[1:])
    for index, picture in enumerate(pictures):
        picture.save(f"frames/f{index}.tif")
        picture.save(f"frames/f{index}.png")


def write_probe_and_tomogram():
    write("vacuum.h5", probe=1.0 * (np.hypot(*np.indices((64, 64)) - 32) < 6))
    particle = np.zeros((12, 12, 12), "f4")
    particle[3:9, 4:7, 5:7] = 1
    noise = np.random.default_rng(1).normal(0, 0.1, (24, 32, 32))
    write("particle.h5", particle=particle)
    write("tomogram.h5", tomogram=noise - np.pad(particle, ((6, 6), (8, 12), (12, 8))))


def main():
    spots, cells, particles, textures = map(demo_frames, ("match", "align", "flow", "correlogram"))
    write_scan(spots[:8])
    write_probe_and_tomogram()
    write_pictures(cells[:12])
    write("mask.h5", mask=np.zeros(spots.shape[1:], np.uint8))
    tall = np.tile(spots[:104, :, :64], (1, 2, 1))
    write(
        "movie.h5",
        frames=cells[:8],
        green=cells[:8],
        red=cells[:8],
        imaging=tall.transpose(1, 2, 0),
    )
    write("jet.h5", frames=particles[:, :192, :192])
    speckles = particles[0, :192, :192]
    write("test.h5", frames=[np.roll(speckles, shift, axis=1) for shift in range(3)])
    write("outline.h5", mask=np.pad(np.zeros((160, 160), np.uint8), 16, constant_values=1))
    write("photos.h5", images=textures)
    write("speckle.h5", images=np.random.default_rng(1).poisson(demo_frames("dynamics") / 100))
    write("scans.h5", images=textures[..., 1])


if __name__ == "__main__":
    main()
