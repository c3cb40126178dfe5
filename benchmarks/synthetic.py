"""Data of any size whose model is known."""

import dataclasses
from typing import Any

import numpy as np
import scipy.fft
from scipy import ndimage, special

from fraccore import Curve, Equation, Field, ForceMap, mittag_leffler, solve_diffusion
from fraccore.calculus.grids import along_axes
from fraccore.data.force_curves import ProbeHeader
from fraccore.discovery import solve
from fraccore.discovery.preparation.grid import interpolation
from sample_data import make_probes

BLOB_ALPHA = 0.5
GEL_NU = 0.4
PLUME = Equation.of({"u_x": -1, "riesz(beta)": 0.3}, 0.8, beta=1.6)


def rising(c: Any) -> Any:
    return 0.01 + 0.02 * c**2


def blob_diffusivity() -> Curve:
    """Over the concentrations at which a fit is judged."""
    c = np.linspace(0.05, 0.8, 50)
    return Curve(c, rising(c), rising(c), rising(c))


def blob(size: int = 32, frames: int = 51, dimensions: int = 2) -> Field:
    """A Gaussian spot in a closed box. A large one is solved on 64 cells a side, and interpolated."""
    t, (nodes, x) = np.linspace(0, 1, frames), ((np.arange(n) + 0.5) / n for n in (min(size, 64), size))
    squares = [(nodes - centre) ** 2 for centre in (0.45, 0.55, 0.5)[:dimensions]]
    first = np.exp(-sum(np.ix_(*squares)) / 0.045)
    c = np.asarray(solve_diffusion(first, t, [nodes] * dimensions, alpha=BLOB_ALPHA, diffusivity=rising, steps=600))
    return Field(t, (x,) * dimensions, along_axes([interpolation(nodes, x, periodic=False)] * dimensions, c))


def plume(frames: int, *points: int) -> Field:
    """A hump on a ring or a torus that obeys `PLUME`."""
    t, nodes = np.linspace(0, 3, frames), np.linspace(-6, 6, 129 if len(points) == 1 else 33, endpoint=False)
    known = np.full((frames, *[len(nodes)] * len(points)), np.nan)
    known[0] = np.exp(-sum(axis**2 for axis in np.ix_(*[nodes] * len(points))) / 2)
    u = solve(PLUME, t, [nodes] * len(points), known, periodic=True, steps=1000)
    space = tuple(np.linspace(-6, 6, count, endpoint=False) for count in points)
    return Field(t, space, along_axes([interpolation(nodes, x, periodic=True) for x in space], u))


def noisy(field: Field, level: float, seed: int = 0) -> Field:
    noise = np.random.default_rng(seed).standard_normal(field.values.shape)
    return dataclasses.replace(field, values=field.values + level * field.values.std() * noise)


def relaxation(points: int = 100, seed: int = 0, nu: float = GEL_NU) -> dict[str, np.ndarray]:
    """A fractional Maxwell gel of random stiffness and relaxation time, with 2 % noise."""
    rng, t = np.random.default_rng(seed), np.geomspace(0.01, 100, points)
    modulus = 10 ** rng.uniform(3, 5) * np.asarray(mittag_leffler(-((t / rng.uniform(0.3, 3)) ** nu), nu))
    return {"time": t, "relaxation_modulus": modulus * np.exp(0.02 * rng.standard_normal(points))}


def history(points: int, even: bool = True) -> dict[str, np.ndarray]:
    """The same gel through a ramp and a hold, with 5 % noise on the stress."""
    rng = np.random.default_rng(0)
    t = np.linspace(0, 10, points) if even else np.r_[0, np.sort(rng.uniform(0, 10, points - 1))]
    rise, hold = (age * np.asarray(mittag_leffler(-(age**GEL_NU), GEL_NU, 2)) for age in (t, np.maximum(t - 1, 0)))
    stress = 100 * (rise - hold)
    return {
        "time": t,
        "strain": 0.01 * t.clip(0, 1),
        "stress": stress + 0.05 * stress.std() * rng.standard_normal(points),
    }


def speckle(size: int, frames: int, dimensions: int = 2) -> Field:
    """Spots a fiftieth of the view across, or three cells if that is more. D is twice the square of their radius."""
    t, x, rng = np.linspace(0, 1, frames), (np.arange(size) + 0.5) / size, np.random.default_rng(0)
    width, squares = max(0.01, 1.5 / size), sum(np.ix_(*[(np.pi * np.arange(size)) ** 2] * dimensions))
    modes = rng.standard_normal((size,) * dimensions) * np.exp(-squares * width**2 / 2)
    distinct, places = np.unique(squares, return_inverse=True)
    decays = np.asarray(mittag_leffler(-2 * width**2 * distinct * t[:, None] ** BLOB_ALPHA, BLOB_ALPHA))
    c = scipy.fft.idctn(modes * decays[:, places], axes=range(1, dimensions + 1), norm="ortho")
    return Field(t, (x,) * dimensions, (c - c.min()) / np.ptp(c))


def front() -> Field:
    """Barenblatt's solution for D = c, from a narrow start. Its edge is a corner that moves at a finite speed."""
    t, x = np.linspace(0.01, 1, 101), np.linspace(-3.5, 3.5, 201)
    return Field(t, (x,), np.maximum(t[:, None] ** (-1 / 3) - x**2 / (6 * t[:, None]), 0))


def growing_front(seed: int = 0) -> Field:
    """The travelling wave of c_t = (c c_x)_x + c (1 - c), which ends in a corner (Newman 1980), with 2 % noise."""
    t, x = np.linspace(0, 10, 101), np.linspace(0, 20, 201)
    behind = np.minimum(x - 8 - t[:, None] / 2**0.5, 0)
    return noisy(Field(t, (x,), -np.expm1(behind / 2**0.5)), 0.02, seed)


def eddies(seed: int = 0) -> Field:
    """Smooth patches that come and go at random, on 32 × 32 pixels in 30 frames. No model of diffusion fits them."""
    t, x = np.linspace(0, 1, 30), np.linspace(0, 1, 32)
    c = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal((30, 32, 32)), 2.5)
    return noisy(Field(t, (x, x), c - c.min()), 0.03, seed + 1)


def bleached_stack(speed: float = 0.0, black: float = 0.0, seed: int = 0) -> Field:
    """Photon counts from a bleached disc-shaped cell, in which D = 0.5, on 64 × 64 pixels in 45 frames.

    The cell moves by `speed` in each unit of time. The camera takes off the level `black`, and clips at zero.
    """
    t, x = np.arange(45) / 4, (np.arange(64) + 0.5) * 0.4
    since = (t - t[5])[:, None, None]
    squares = (x[:, None] - 12 - speed * t[:, None, None]) ** 2 + (x - 12.8) ** 2
    width = 2 + 2 * since.clip(0)
    c = special.erfc((squares**0.5 - 10) / 0.3) / 2 * (1 - (since >= 0) * 1.8 / width * np.exp(-squares / width))
    return Field(t, (x, x), np.maximum(np.random.default_rng(seed).poisson(20 + 200 * c) - black, 0.0))


def force_map(side: int, rows: int = 1000) -> tuple[ForceMap, np.ndarray]:
    """A cell on a gel, and each pixel's true order. `rows` is the length of the approach, and of the retraction."""
    curves = []
    for (duration, *approach), (_, *retraction) in make_probes.curves_of_a_cell(side, rows):
        height, force = np.hstack([approach, retraction])
        curves.append(np.array([np.arange(2 * rows) * duration / rows, -height, force], np.float32))
    y, x = np.divmod(np.arange(side**2), side)
    x = np.where(y % 2, side - 1 - x, x)
    probe = ProbeHeader(make_probes.STIFFNESS, f"sphere={make_probes.RADIUS}m")
    data = ForceMap(tuple(curves), np.column_stack([x, y]), (make_probes.WIDTH / side,) * 2, probe)
    return data, make_probes.cell_on_gel(side, x, y)[2]
