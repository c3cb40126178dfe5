"""A field made ready for fitting: scaled to order one, and pooled where it is finer than it needs to be."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Field, FraccoreError
from fraccore.fitting.grids import along_axes
from fraccore.fitting.noise import Noise, estimate_noise

MOST_FRAMES = 64
_CELLS = {1: (128, 256), 2: (32, 64, 128), 3: (16, 32)}  # the sizes that an axis may be pooled to, by dimension
_DETAIL_LOST = 0.002  # the share of the field's variance that pooling one axis may hide


@dataclass(frozen=True)
class Scales:
    """The file's units: t = start + duration × scaled time, and likewise for lengths and amounts."""

    start: float
    duration: float
    length: float
    amount: float


@dataclass(frozen=True, eq=False)
class Record:
    """Frames on the solver's grid. Each value is the mean of `counts` measurements, and NaN if there are none."""

    scales: Scales
    frame_times: Float[np.ndarray, " times"]
    pooling: Float[np.ndarray, "frames times"]  # which of the file's frames each frame is the mean of
    space: tuple[Float[np.ndarray, " _"], ...]
    values: Float[np.ndarray, "frames *cells"]
    counts: Float[np.ndarray, "frames *cells"]
    filled: Float[np.ndarray, "frames *cells"]  # the values, with gaps filled from nearby
    source: Float[np.ndarray, "frames *cells"] | None  # per unit of the file's time to the power α
    span: tuple[float, float]  # the concentrations that occur, noise apart
    noise: Noise  # of one measurement, as far as it can be told before fitting
    detail_lost: float

    @property
    def t(self) -> Float[np.ndarray, " frames"]:
        return self.pooling @ self.frame_times

    @property
    def spread(self) -> float:
        return float(np.nanstd(self.values))


def prepare(field: Field, start: float) -> Record:
    """The record of a field with two or more frames, none before `start`."""
    space = [x for x in field.space if len(x) > 1]
    if not space or max(map(len, space)) < 5:
        raise FraccoreError("Diffusion shows in a profile, and this field has under five positions: give more.")
    shape = (len(field.t), *map(len, space))
    frames = field.values.reshape(shape)
    sizes, losses = zip(*(_coarsest(frames, x, axis, len(space)) for axis, x in enumerate(space, 1)), strict=True)
    shares, centres = zip(*map(_overlaps, space, sizes), strict=True)
    duration, length = field.t[-1] - start, max(np.ptp(walls(x)) for x in space)
    times = (field.t - start) / duration
    groups = frame_groups(len(times))
    pooling = groups / groups.sum(1, keepdims=True)
    filled, counts = _pool(frames, shares, groups)
    values = np.where(counts > 0, filled, np.nan)
    low, high = _span(values, filled, estimate_noise(pooling @ times, values))
    amount, typical = high - low, counts[counts > 0].mean()
    source = None if field.source is None else _pool(field.source.reshape(shape), shares, groups)[0] / amount
    return Record(
        Scales(float(start), float(duration), float(length), amount),
        times,
        pooling,
        tuple(x / length for x in centres),
        values / amount,
        counts / typical,
        filled / amount,
        source,
        (low / amount, high / amount),
        estimate_noise(pooling @ times, values / amount),
        max(losses),
    )


def walls(x: Float[np.ndarray, " cells"]) -> Float[np.ndarray, " cells+1"]:
    """The faces of the cells around the points `x`."""
    return np.convolve(np.pad(x, 1, "reflect", reflect_type="odd"), [0.5, 0.5], "valid")


def interpolation(wanted: np.ndarray, given: np.ndarray) -> Float[np.ndarray, "wanted given"]:
    """The matrix of linear interpolation, which holds the end values beyond `given`."""
    return np.stack([np.interp(wanted, given, column) for column in np.eye(len(given))], 1)


def fill_gaps(frame: np.ndarray) -> np.ndarray:
    """The frame with each NaN replaced by a mean of its neighbours, or in a large hole by the nearest value."""
    missing = np.isnan(frame)
    if missing.all() or not missing.any():
        return np.nan_to_num(frame)
    from scipy import ndimage

    nearest = frame[tuple(ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True))]
    return np.where(missing, ndimage.uniform_filter(nearest, 3, mode="nearest"), frame)


def _overlaps(x: np.ndarray, size: int) -> tuple[Float[np.ndarray, "size points"], np.ndarray]:
    """The share of each point's cell that lies in each of `size` equal bins, and the bins' centres."""
    if size == len(x):
        return np.eye(size), x
    faces = walls(x)
    bins = np.linspace(faces[0], faces[-1], size + 1)
    below = np.clip((bins[:, None] - faces[:-1]) / np.diff(faces), 0, 1)
    return np.diff(below, axis=0), (bins[1:] + bins[:-1]) / 2


def _coarsest(frames: np.ndarray, x: np.ndarray, axis: int, dimensions: int) -> tuple[int, float]:
    """The fewest cells along an axis that keep the field's detail, and the share of its variance that they hide."""
    *smaller, largest = _CELLS[dimensions]
    sizes = [size for size in smaller if 2 * size <= len(x)] + [min(largest, len(x))]
    if sizes == [len(x)]:
        return len(x), 0.0
    firsts = np.unique((np.linspace(0, 1, 5) ** 3 * (len(frames) - 2)).astype(int))
    pairs = np.array([[fill_gaps(frame) for frame in frames[first : first + 2]] for first in firsts])
    pairs = pairs.swapaxes(axis + 1, -1)
    for size in sizes:
        shares, _ = _overlaps(x, size)
        hidden = pairs - pairs @ (shares.T / shares.sum(1)) @ shares
        # Noise drops out of a product of two frames.
        lost = float(np.mean(hidden[:, 0] * hidden[:, 1]) / max(pairs.var(), np.finfo(float).tiny))
        if lost < _DETAIL_LOST:
            break
    return size, lost


def frame_groups(count: int) -> Float[np.ndarray, "frames times"]:
    """Runs of consecutive frames. The early ones, which change fastest, stay single."""
    frames = min(count, MOST_FRAMES)
    ends = np.arange(frames + 1) + np.floor((count - frames) * np.linspace(0, 1, frames + 1) ** 3)
    return ((ends[:-1, None] <= np.arange(count)) & (np.arange(count) < ends[1:, None])).astype(float)


def _pool(frames: np.ndarray, shares: tuple[np.ndarray, ...], groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each bin and the number of measurements in it, a frame at a time to spare memory."""
    means = [share / share.sum(1, keepdims=True) for share in shares]
    filled = np.array([along_axes(means, fill_gaps(frame)) for frame in frames])
    counts = np.array([along_axes(shares, np.isfinite(frame).astype(float)) for frame in frames])
    # A bin at the rim of a mask would hold more filling than measurement.
    full = math.prod(share.sum(1).min() for share in shares)
    counts[counts < min(full, counts.max()) / 4] = 0
    return np.tensordot(groups / groups.sum(1, keepdims=True), filled, 1), np.tensordot(groups, counts, 1)


def _span(values: np.ndarray, filled: np.ndarray, noise: Noise) -> tuple[float, float]:
    """The extremes of the smoothed field, or of the raw one less what its noise could add."""
    smoothing = [np.exp(-(np.subtract.outer(*[np.arange(size)] * 2) ** 2) / 4) for size in values.shape[1:]]
    smooth = along_axes([rows / rows.sum(1, keepdims=True) for rows in smoothing], filled)[np.isfinite(values)]
    reach = math.sqrt(2 * math.log(values.size)) * noise.deviation(filled)
    low, high = min(smooth.min(), np.nanmin(values + reach)), max(smooth.max(), np.nanmax(values - reach))
    if not high > low:
        raise FraccoreError("The field is uniform and steady, so it shows no diffusion: check the array used.")
    return float(low), float(high)
