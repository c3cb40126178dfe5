"""A field made ready for fitting: scaled to order one, and pooled where it is finer than it needs to be."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.calculus.grids import along_axes
from fraccore.calculus.weak_form import sloping_cosines
from fraccore.data import Field, FraccoreError
from fraccore.diffusion.experiments.bleach import Unbleached
from fraccore.diffusion.experiments.gaps import fill_gaps
from fraccore.diffusion.physics.grid import walls
from fraccore.inference.field_noise import Noise, estimate_noise

MOST_FRAMES = 64
_CELLS = {1: (128, 256), 2: (32, 64, 128), 3: (16, 32)}  # the sizes that an axis may be pooled to, by dimension
# The share of the variance that pooling one axis may hide. In a linear fit that costs precision only.
_DETAIL_LOST = {False: 0.004, True: 0.02}


@dataclass(frozen=True)
class FieldScales:
    """The file's units: t = start + duration × scaled time, and c = amount × (scaled c - zero)."""

    start: float
    duration: float
    length: float
    amount: float
    zero: float = 0.0

    def concentration(self, c: np.ndarray) -> np.ndarray:
        return self.amount * (c - self.zero)


@dataclass(frozen=True, eq=False)
class FieldRecord:
    """Frames on the solver's grid. The concentrations that occur, noise apart, run from 0 to 1.

    Each value is the mean of `counts` measurements, and NaN if there are none.
    """

    scales: FieldScales
    frame_times: Float[np.ndarray, " times"]
    pooling: Float[np.ndarray, "frames times"]  # which of the file's frames each frame is the mean of
    space: tuple[Float[np.ndarray, " _"], ...]
    values: Float[np.ndarray, "frames *cells"]
    counts: Float[np.ndarray, "frames *cells"]
    filled: Float[np.ndarray, "frames *cells"]  # the values, with gaps filled from nearby
    source: Float[np.ndarray, "frames *cells"] | None  # per unit of the file's time to the power α
    noise: Noise  # of a typical value, as far as it is known yet
    roughness: Noise  # that noise as the data show it without a model
    detail_lost: float
    geometry: str
    inside: Float[np.ndarray, "*cells"] | None  # 1 within a specimen's outline
    grain: float  # the variance of a flat image that the frames were divided by, as a share of a frame's

    @property
    def t(self) -> Float[np.ndarray, " frames"]:
        return self.pooling @ self.frame_times

    @functools.cached_property
    def histogram(self) -> Float[np.ndarray, " 16"]:
        return np.histogram(np.clip(self.filled, 0, 1), 16, (0, 1))[0]

    @functools.cached_property
    def deviation(self) -> float:
        return float(np.nanstd(self.values))


def prepare(field: Field, start: float, geometry: str, constant: bool, specimen: Unbleached | None) -> FieldRecord:
    """The record of a field with two or more frames, none before `start`. D may be known to be `constant`."""
    space = [x for x in field.space if len(x) > 1]
    if not space or max(map(len, space)) < 5:
        raise FraccoreError("Diffusion shows in a profile, and this field has under five positions: give more.")
    if geometry != "slab" and len(space) > (2 if geometry == "cylinder" else 1):
        raise FraccoreError(f"This field has too many axes for a {geometry}, whose x is a radius: choose slab.")
    shape = (len(field.t), *map(len, space))
    frames = field.values.reshape(shape)
    linear = constant and not (specimen and specimen.outlined)
    sizes, losses = zip(*(_coarsest(frames, x, axis, linear) for axis, x in enumerate(space, 1)), strict=True)
    shares, centres = zip(*map(_overlaps, space, sizes), strict=True)
    duration, length = field.t[-1] - start, max(np.ptp(walls(x)) for x in space)
    times = (field.t - start) / duration
    groups = frame_groups(len(times))
    pooling = groups / groups.sum(1, keepdims=True)
    filled, counts = _pool(frames, shares, groups)
    inside = None
    if specimen is not None:
        means = [share / share.sum(1, keepdims=True) for share in shares]
        light = along_axes(means, specimen.light.reshape(shape[1:]))
        if specimen.outlined:
            inside = 1.0 * (along_axes(means, 1.0 * specimen.inside.reshape(shape[1:])) >= 0.5)
        counts = (
            counts * light * (1 if inside is None else inside)
        )  # A ratio of photon counts is surer where it is bright.
    values = np.where(counts > 0, filled, np.nan)
    noise = estimate_noise(values, [pooling @ times, *centres], in_time=False)
    low, high = _span(values, filled, noise)
    amount, typical = high - low, counts[counts > 0].mean()
    source = None if field.source is None else _pool(field.source.reshape(shape), shares, groups)[0] / amount
    growth = noise.growth[0], noise.growth[1] * amount, noise.growth[2] * amount**2
    noise = Noise(noise.level / amount, noise.correlations, growth, (noise.darkest - low) / amount)
    return FieldRecord(
        FieldScales(float(start), float(duration), float(length), amount, -low / amount),
        times,
        pooling,
        tuple(x / length for x in centres),
        (values - low) / amount,
        counts / typical,
        (filled - low) / amount,
        source,
        noise,
        noise,
        max(losses),
        geometry,
        inside,
        1 / specimen.frames if specimen and specimen.frames else 0.0,
    )


def interpolation(wanted: np.ndarray, given: np.ndarray) -> Float[np.ndarray, "wanted given"]:
    """The matrix of linear interpolation, which holds the end values beyond `given`."""
    return np.stack([np.interp(wanted, given, column) for column in np.eye(len(given))], 1)


def _overlaps(x: np.ndarray, size: int) -> tuple[Float[np.ndarray, "size points"], np.ndarray]:
    """The share of each point's cell that lies in each of `size` equal bins, and the bins' centres."""
    if size == len(x):
        return np.eye(size), x
    faces = walls(x)
    bins = np.linspace(faces[0], faces[-1], size + 1)
    below = np.clip((bins[:, None] - faces[:-1]) / np.diff(faces), 0, 1)
    return np.diff(below, axis=0), (bins[1:] + bins[:-1]) / 2


def _coarsest(frames: np.ndarray, x: np.ndarray, axis: int, linear: bool) -> tuple[int, float]:
    """The fewest cells along an axis that keep the detail of the field's change, and the share of it that they hide.

    If the equation is `linear`, the cells need only hold the waves that there are. Otherwise they must be so small
    that c is nearly even in each.
    """
    *smaller, largest = _CELLS[frames.ndim - 1]
    sizes = [size for size in smaller if 2 * size <= len(x)] + [min(largest, len(x))]
    if sizes == [len(x)]:
        return len(x), 0.0
    firsts = np.unique((np.linspace(0, 0.75, 4) ** 3 * (len(frames) - 2)).astype(int))
    pairs = np.array(
        [[fill_gaps(frame) for frame in frames[first : first + 2]] for first in (*firsts, len(frames) - 2)]
    )
    pairs = (pairs[:-1] - pairs[-1] * (len(frames) > 3)).swapaxes(axis + 1, -1)
    pairs -= pairs.mean(tuple(range(2, pairs.ndim)), keepdims=True)
    # Noise drops out of a product of two frames.
    whole = max(np.mean(pairs[:, 0] * pairs[:, 1]), np.finfo(float).tiny)
    lost = {}
    for size in sizes:
        kept = pairs @ (sloping_cosines(len(x), size).T if linear else np.linalg.qr(_overlaps(x, size)[0].T)[0])
        lost[size] = float(1 - np.clip(np.sum(kept[:, 0] * kept[:, 1]) / pairs[:, 0].size, 0, whole) / whole)
    return next(each for each in lost.items() if each[1] < lost[sizes[-1]] + _DETAIL_LOST[linear])


def frame_groups(count: int) -> Float[np.ndarray, "frames times"]:
    """Runs of consecutive frames. The early ones, which change fastest, stay single."""
    frames = min(count, MOST_FRAMES)
    ends = np.arange(frames + 1) + np.floor((count - frames) * np.linspace(0, 1, frames + 1) ** 3)
    return ((ends[:-1, None] <= np.arange(count)) & (np.arange(count) < ends[1:, None])).astype(float)


def _pool(frames: np.ndarray, shares: tuple[np.ndarray, ...], groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each bin and the number of measurements in it, a frame at a time to spare memory."""
    means = list(map(_unaliased, shares))
    filled = np.array([along_axes(means, fill_gaps(frame)) for frame in frames])
    counts = np.array([along_axes(shares, np.isfinite(frame).astype(float)) for frame in frames])
    # A bin at the rim of a mask would hold more filling than measurement.
    full = math.prod(share.sum(1).min() for share in shares)
    counts[counts < min(full, counts.max()) / 4] = 0
    return np.tensordot(groups / groups.sum(1, keepdims=True), filled, 1), np.tensordot(groups, counts, 1)


def _unaliased(shares: Float[np.ndarray, "bins points"]) -> Float[np.ndarray, "bins points"]:
    """The bins' means, without the waves that are too short for them and would pass for longer ones."""
    means, (bins, points) = shares / shares.sum(1, keepdims=True), shares.shape
    if bins == points or np.ptp(shares.sum(1)) > 0.01 * shares.sum(1).mean():
        return means
    waves = sloping_cosines(points, bins + 2)
    return means @ waves.T @ waves


def _span(values: np.ndarray, filled: np.ndarray, noise: Noise) -> tuple[float, float]:
    """The extremes of the smoothed field, or of the raw one less what its noise could add."""
    smoothing = [np.exp(-(np.subtract.outer(*[np.arange(size)] * 2) ** 2) / 4) for size in values.shape[1:]]
    smooth = along_axes([rows / rows.sum(1, keepdims=True) for rows in smoothing], filled)[np.isfinite(values)]
    noise_peak = math.sqrt(2 * math.log(values.size)) * noise.deviation(filled)
    low, high = min(smooth.min(), np.nanmin(values + noise_peak)), max(smooth.max(), np.nanmax(values - noise_peak))
    if not high > low:
        raise FraccoreError("The field is uniform and steady, so it shows no diffusion: check the array used.")
    return float(low), float(high)
