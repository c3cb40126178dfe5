"""The samples with more readings, and fresh noise."""

import io
from itertools import product

import numpy as np
import pandas as pd

from fraccore.calculus.grids import along_axes
from fraccore.discovery.preparation.grid import interpolation
from fraccore.files.formats.npz import to_npz
from fraccore.samples import Sample

_BEND = 0.675 * 70**0.5  # the median size of the fourth differences of unit noise


def enlarged(sample: Sample, factor: int, axis: int, seed: int) -> bytes:
    """A table is interpolated along its column `axis`, and an array in space.

    The new noise is four times the old, so that the old, now smooth, is only a slight fault of the model.
    """
    content, rng = sample.upload(0).content, np.random.default_rng(seed)
    if sample.file.endswith(".csv"):
        table = pd.read_csv(io.BytesIO(content), comment="#")
        runs = np.split(table.to_numpy(float), np.flatnonzero(np.diff(table.iloc[:, axis]) < 0) + 1)
        rows = np.concatenate([_denser(run, factor, axis, rng) for run in runs])
        return pd.DataFrame(rows, columns=table.columns).to_csv(index=False, float_format="%.7g").encode()
    arrays = dict(np.load(io.BytesIO(content)))
    t, old = arrays.pop("t"), [arrays.pop(name) for name in "xyz" if name in arrays]
    periodic, new = bool(sample.settings.get("periodic")), []
    for x in old:
        end = x[-1] + periodic * (x[1] - x[0])
        new.append(np.linspace(x[0], end, round(len(x) * factor ** (1 / len(old))), endpoint=not periodic))
    for name, values in arrays.items():
        roughness = np.median(np.abs(np.diff(values.astype(float), 4))) / _BEND
        level = sample.noise["level"] * values.std(dtype=float) if sample.noise else _share(factor) * roughness
        values = along_axes([interpolation(*pair, periodic) for pair in zip(old, new, strict=True)], values)
        arrays[name] = rng.normal(values, level)
    return to_npz(t, new, **arrays)


def _denser(run: np.ndarray, factor: int, axis: int, rng: np.random.Generator) -> np.ndarray:
    """Columns that span decades are interpolated in their logarithms, and a jump stays a jump."""
    wide = (run.min(0) > 0) & (run.max(0) > 30 * run.min(0))
    table = pd.DataFrame(np.where(wide, np.log(np.abs(run) + 1e-300), run))
    bends = pd.DataFrame(np.abs(np.diff(table, 4, 0))).rolling(9, 1, center=True).median().to_numpy()
    noise = _share(factor) * np.pad(bends, [(2, 2), (0, 0)], "edge") / _BEND * (np.arange(run.shape[1]) > axis)
    row, part = np.divmod(np.arange(factor * (len(run) - 1)), factor)
    steps = np.diff(table, axis=0)
    steps *= np.abs(steps) < 0.5 * np.ptp(table.to_numpy(), axis=0)
    dense = rng.normal(table.to_numpy()[row] + steps[row] * part[:, None] / factor, noise[row])
    return np.where(wide, np.exp(dense * wide), dense)


def _share(factor: int) -> float:
    """Of the old noise. At its own size, a sample needs only enough to be a new file."""
    return 4.0 if factor > 1 else 0.1


def bleached_cell(sample: Sample, factor: int, axis: int, seed: int) -> bytes:
    """Its outline cannot be interpolated, so it is solved anew, by explicit steps."""
    size, t = round(32 * factor**0.5), np.arange(30) / 2
    x, steps = (np.arange(size) + 0.5) * 16 / size, size**2 // 100
    inside = np.hypot(x[:, None] - 8, x - 8) < 6.5
    c = first = inside * (1 - 0.8 * np.exp(-((x[:, None] - 10) ** 2 + (x - 8) ** 2) / 6))
    frames, rate = [1.0 * inside] * 5, 0.8 / 2 / steps * (size / 16) ** 2
    for step in range(25 * steps):
        frames += [0.8 * c + 0.2 * first] * (step % steps == 0)
        c = c + rate * inside * sum(np.roll(inside, *way) * (np.roll(c, *way) - c) for way in product((1, -1), (0, 1)))
    counts = np.random.default_rng(seed).poisson(100 + 4000 * np.array(frames) * np.exp(-0.01 * t)[:, None, None])
    return to_npz(t, [x, x], c=counts)
