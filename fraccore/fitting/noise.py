"""The noise of a field: its level, its correlation between neighbours and its growth with the signal."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.fitting.grids import difference_weights

_SIGNIFICANT = 3.0  # standard errors, for a correlation
_GROWTH_EVIDENCE = 14.0  # chi-squared with two degrees of freedom passes this once in a thousand
_QUIETEST = 0.1  # of the mean variance; it keeps a few dark pixels from taking all the weight
_ENOUGH_FRAMES = 8


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise whose correlation is a product over the axes, time first, and whose variance is a + b s + c s².

    s is the signal's excess over `darkest`. Each correlation starts at lag 0 and ends where it is lost.
    """

    level: float  # the RMS
    correlations: tuple[Float[np.ndarray, " _"], ...]
    growth: tuple[float, float, float] = (1.0, 0.0, 0.0)  # a, b and c, in units of level²
    darkest: float = 0.0

    @property
    def inflation(self) -> float:
        """How many times more variance a smooth average has than it would with independent noise."""
        return math.prod(2 * lags.sum() - 1 for lags in self.correlations)

    @property
    def grows(self) -> bool:
        return any(self.growth[1:])

    def deviation(self, signal: np.ndarray) -> np.ndarray:
        """The standard deviation at each value of the signal."""
        excess = np.maximum(signal - self.darkest, 0)
        return self.level * np.sqrt(np.maximum(np.polyval(self.growth[::-1], excess), _QUIETEST))

    def correlate(self, fields: np.ndarray) -> np.ndarray:
        """The correlation matrix times each of `fields`, whose last axes are time and space."""
        for axis, lags in enumerate(self.correlations, -len(self.correlations)):
            if len(lags) > 1:
                fields = (fields.swapaxes(axis, -1) @ correlation_matrix(lags, fields.shape[axis])).swapaxes(axis, -1)
        return fields


def correlation_matrix(lags: Float[np.ndarray, " lags"], size: int) -> Float[np.ndarray, "size size"]:
    """The positive semidefinite matrix nearest to the one with these correlations at lags 0, 1, ..."""
    index = np.arange(size)
    values, vectors = np.linalg.eigh(np.pad(lags, (0, size))[abs(index[:, None] - index)])
    return vectors * np.maximum(values, 0) @ vectors.T


def estimate_noise(t: Float[np.ndarray, " times"], values: Float[np.ndarray, "times *space"]) -> Noise:
    """The noise of a field that no model has been fitted to. NaN marks a missing value.

    It is read from high differences in time, which keep its pattern in space, and so is taken as independent
    from frame to frame. With under eight frames it is read from differences in space, and taken as white.
    """
    if len(t) >= _ENOUGH_FRAMES:
        later = slice(len(t) // 4, None)  # Fields change fastest at the start.
        rough, signal = _roughness(t[later], values[later])
        if np.isfinite(rough).sum() > values[0].size / 4:
            return describe_noise(rough, signal, in_time=False)
    series = np.moveaxis(values, 1 + int(np.argmax(values.shape[1:])), 0)
    rough = abs(_roughness(np.arange(len(series)), series)[0]) if len(series) > 3 else np.empty(0)
    rough = rough[np.isfinite(rough)]
    level = 1.4826 * float(np.median(rough)) if rough.size else 0.0  # the median ignores fronts
    return Noise(level, (np.ones(1),) * values.ndim)


def describe_noise(
    residuals: Float[np.ndarray, "times *space"], signal: Float[np.ndarray, "times *space"], in_time: bool = True
) -> Noise:
    """The noise that `residuals` are a sample of, where the field is near `signal`. NaN marks a missing value."""
    seen = np.isfinite(residuals)
    white = (np.ones(1),) * residuals.ndim
    level = math.sqrt(np.mean(residuals[seen] ** 2)) if seen.any() else 0.0
    if not level:
        return Noise(0.0, white)
    darkest = float(np.quantile(signal[seen], 0.02))
    growth, evidence = _growth((residuals[seen] / level) ** 2, np.maximum(signal[seen] - darkest, 0))
    even = np.where(seen, residuals / Noise(level, white, growth, darkest).deviation(signal), 0)
    lags = tuple(_correlation(even, seen, axis) if axis or in_time else white[0] for axis in range(even.ndim))
    if evidence < _GROWTH_EVIDENCE * math.prod(2 * np.sum(each**2) - 1 for each in lags):
        return Noise(level, lags)
    return Noise(level, lags, growth, darkest)


def _roughness(x: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Third divided differences along the first axis, scaled to the noise's variance, and the local means."""
    weights, runs = difference_weights(x, 3), np.lib.stride_tricks.sliding_window_view(values, 4, axis=0)
    return np.einsum("n...k,nk->n...", runs, weights), np.einsum("n...k->n...", runs) / 4


def _correlation(residuals: np.ndarray, seen: np.ndarray, axis: int) -> np.ndarray:
    rows, known = (np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1) for array in (residuals, seen))
    variance, lags = np.vdot(rows, rows) / known.sum(), [1.0]
    for lag in range(1, len(rows) // 2):
        pairs = int(np.count_nonzero(known[lag:] & known[:-lag])) or 1
        value = np.vdot(rows[lag:], rows[:-lag]) / pairs / variance
        if value < (_SIGNIFICANT if lag == 1 else 1) / math.sqrt(pairs):
            break
        lags.append(min(value, lags[-1]))
    return np.array(lags)


def _growth(squares: np.ndarray, excess: np.ndarray) -> tuple[tuple[float, float, float], float]:
    """The most likely coefficients, none negative, and twice their gain in log likelihood over a constant."""
    top = excess.max()
    if not top > 0:
        return (1.0, 0.0, 0.0), 0.0
    bins = (32 * excess / top).astype(int)
    counts, totals = np.bincount(bins), np.bincount(bins, squares)
    powers = (np.bincount(bins, excess) / np.maximum(counts, 1) / top)[:, None] ** np.arange(3)
    coefficients = np.ones(3)
    for _ in range(200):  # multiplicative updates, which keep the signs
        variance = np.maximum(powers @ coefficients, _QUIETEST)
        coefficients *= np.sqrt((totals / variance**2) @ powers / ((counts / variance) @ powers))
    evidence = totals.sum() - np.sum(totals / variance + counts * np.log(variance))
    a, b, c = map(float, coefficients / top ** np.arange(3))
    return (a, b, c), float(evidence)
