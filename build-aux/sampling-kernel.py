#!/usr/bin/env python3
"""Prints the table of kernels/common/pair_source.h: a row a power, a column a tap of one half."""

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[np.float64]

TAPS = np.arange(-2.0, 4.0)
POWERS = np.arange(6)
BLUR_SIGMA = 0.5
BLUR_WEIGHT = 0.1  # of an error in the amplitude, against one in the phase
SPECTRUM_VARIANCE = 1.1  # the power of blurred particles falls as exp(-this * k * k)
EXACT = 1e4  # the weight of a condition that must hold


def at(place: float, factors: Array) -> Array:
    """What multiplies the table to give the sum of the taps' weights times the factors."""
    return np.outer((place - 0.5) ** POWERS, factors).ravel()


def fit() -> Array:
    equations: list[tuple[Array, float, float]] = []
    for place in np.linspace(0, 1, 41):
        for k in np.linspace(0.02, np.pi, 200):
            weight = np.exp(-k * k * SPECTRUM_VARIANCE / 2)
            blur = np.exp(-((BLUR_SIGMA * k) ** 2) / 2)
            equations.append((at(place, np.sin(k * (TAPS - place))), 0, weight))
            equations.append((at(place, np.cos(k * (TAPS - place))), blur, BLUR_WEIGHT * weight))
        equations.append((at(place, np.ones(len(TAPS))), 1, EXACT))
        equations.append((at(place, TAPS - place), 0, EXACT))
    # The kernel is continuous, and ends at 0.
    tap = np.eye(len(TAPS) + 2)[:, 1:-1]
    equations += [(at(0, tap[i]) - at(1, tap[i + 1]), 0, EXACT) for i in range(len(TAPS) + 1)]
    left = np.array([weight * row for row, _, weight in equations])
    right = np.array([weight * value for _, value, weight in equations])
    table: Array = np.linalg.lstsq(left, right, rcond=None)[0].reshape(len(POWERS), len(TAPS))
    # The other half is the mirror image. The weights must add up to 1 wherever the place is.
    table = table[:, : len(TAPS) // 2].round(7)
    table[::2, -1] += (POWERS[::2] == 0) / 2 - table[::2].sum(axis=1)
    return table


if __name__ == "__main__":
    for coefficients in fit():
        print("{" + ", ".join(f"{value:.7f}F" for value in coefficients) + "},")
