"""How the time and the memory of discovery grow with the field: `python -m benchmarks.discovery_scaling`.

The equation is D_t^0.8 u = -u_x + 0.3 riesz(1.6), with 10 % noise. Each size has a process of its own, which fits
twice: the first fit includes compiling, with no cache. Memory is that process's peak, so this needs a Unix.
"""

import multiprocessing
import resource
import sys
import time

import numpy as np

from fraccore import discover
from fraccore.discovery import Equation, solve
from fraccore.discovery.grid import interpolation
from fraccore.fitting.grids import along_axes

TRUTH = Equation.of({"u_x": -1, "riesz(beta)": 0.3}, 0.8, beta=1.6)
SHAPES = ((100, 256), (320, 800), (1000, 1000), (30, 64, 64), (75, 128, 128))
_COARSE = {1: 129, 2: 33}  # points along each axis, on which the equation is solved


def field(frames: int, *points: int) -> dict[str, np.ndarray]:
    t, nodes = np.linspace(0, 3, frames), np.linspace(-6, 6, _COARSE[len(points)], endpoint=False)
    known = np.full((frames, *[len(nodes)] * len(points)), np.nan)
    known[0] = np.exp(-sum(axis**2 for axis in np.ix_(*[nodes] * len(points))) / 2)
    coarse = solve(TRUTH, t, [nodes] * len(points), known, periodic=True, steps=1000)
    axes = [np.linspace(-6, 6, count, endpoint=False) for count in points]
    u = along_axes([interpolation(nodes, axis, periodic=True) for axis in axes], coarse)
    u += 0.1 * u.std() * np.random.default_rng(0).standard_normal(u.shape)
    return {"t": t, **dict(zip("xy", axes, strict=False)), "u": u}


def _measure(data: dict[str, np.ndarray]) -> str:
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        result = discover(data, periodic=True)
        seconds.append(f"{time.perf_counter() - began:.1f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return f"| {' x '.join(map(str, data['u'].shape))} | {' | '.join(seconds)} | {peak:.0f} | {result.text()} |"


def main() -> None:
    print("| field | cold seconds | warm seconds | peak MB | equation |\n|---|---:|---:|---:|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for shape in SHAPES:
            print(pool.apply(_measure, (field(*shape),)), flush=True)


if __name__ == "__main__":
    main()
