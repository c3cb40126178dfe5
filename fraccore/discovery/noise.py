"""A field's noise before any model is known, from fourth differences, in which a smooth signal vanishes."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.fitting.grids import difference_weights

_MAD = 1.4826  # the standard deviation of a Gaussian, over the median of its absolute value
_LAGS = 10
_LEAST_GAIN = 2e-4  # What fourth differences shrink more than this is too smooth to be noise.
_WHITE = 0.02  # the share of any noise that counts as white, so that no frequency is trusted without limit
_BINS = (0, 0.2, 0.4, 0.6, 0.75, 0.87, 0.95, 1)  # quantiles of the signal; its large values are few
_QUIETEST = 0.05  # of the mean variance, so that no region is trusted without limit


@dataclass(frozen=True, eq=False)
class Noise:
    """Noise whose correlation is a product over the axes, and whose size may follow the signal."""

    variance: Float[np.ndarray, "times *space"]
    correlations: tuple[Float[np.ndarray, " lags"], ...]  # along each axis, from lag 0

    @property
    def level(self) -> float:
        return math.sqrt(self.variance.mean())


def estimate_noise(values: Float[np.ndarray, "times *space"], axes: list[np.ndarray], floor: float) -> Noise:
    """The noise in `values`, which may hold NaN; white with deviation `floor` if it is smaller than that."""
    white = Noise(np.full(values.shape, floor**2), tuple(np.eye(1, len(axis))[0] for axis in axes))
    rough = [_differences(values, axis, dimension) for dimension, axis in enumerate(axes)]
    if any(np.isnan(differences).all() for differences in rough):
        return white
    # Differences along one axis leave the correlation along the others as it was.
    correlations = tuple(_correlation(rough[0 if dimension else 1], dimension) for dimension in range(len(axes)))
    variance = _by_signal(_rescaled(rough, axes, correlations), values)
    correlations = tuple((1 - _WHITE) * c + _WHITE * w for c, w in zip(correlations, white.correlations, strict=True))
    return Noise(np.maximum(variance, floor**2), correlations) if variance.mean() > floor**2 else white


def _rescaled(rough: list[np.ndarray], axes: list[np.ndarray], correlations: tuple[np.ndarray, ...]) -> np.ndarray:
    """Differences that are as large as the noise: along an axis on which it is white, if there is one."""
    if white := [each for each, correlation in zip(rough, correlations, strict=True) if not correlation[1]]:
        return min(white, key=_variance)
    # The share that differences along one axis let through shows in what they do to those along another.
    twice = _variance(_differences(rough[0], axes[1], 1))
    gains = [twice / (_variance(rough[other]) or 1) for other in (1, 0)]
    if min(gains) < _LEAST_GAIN:
        return min(rough, key=_variance)
    return rough[int(np.argmax(gains))] / math.sqrt(max(gains))


def _differences(values: np.ndarray, axis: np.ndarray, dimension: int) -> np.ndarray:
    """Divided differences scaled to keep the size of white noise, and padded with NaN to the shape of `values`."""
    order, windows = min(4, len(axis) - 2), np.lib.stride_tricks.sliding_window_view
    weights = difference_weights(axis, order)
    padded = np.full_like(np.moveaxis(values, dimension, -1), np.nan)
    inner = np.einsum("...nw,nw->...n", windows(np.moveaxis(values, dimension, -1), order + 1, -1), weights)
    padded[..., order // 2 :][..., : len(weights)] = inner
    return np.moveaxis(padded, -1, dimension)


def _variance(samples: np.ndarray) -> float:
    known = samples[np.isfinite(samples)]
    return float(_MAD * np.median(np.abs(known))) ** 2 if known.size else 0.0


def _correlation(noise: np.ndarray, dimension: int) -> Float[np.ndarray, " lags"]:
    """The best fit of share * exp(-(lag / length)^shape), which is a valid correlation, to the first lags.

    They are measured by signs alone (the arcsine law), so that a few sharp features of the signal do not count.
    """
    signs = np.moveaxis(np.sign(np.nan_to_num(noise)), dimension, 0)
    lags = np.arange(len(signs))
    pairs = (signs[lag:] * signs[:-lag] for lag in lags[1 : min(_LAGS, len(lags) // 2) + 1])
    measured = np.array([math.sin(math.pi / 2 * pair.sum() / max(np.abs(pair).sum(), 1)) for pair in pairs])
    # Neighbouring differences share points, which about doubles the standard error of a correlation.
    if measured[0] < 6 / math.sqrt(int(np.count_nonzero(signs)) or 1):
        return (lags == 0).astype(float)
    forms = itertools.product((0.1, 0.25, 0.5, 0.7, 0.85, 0.95, 0.999), np.geomspace(0.3, 30, 80), (1, 1.25, 1.5, 2))
    share, length, shape = np.array(list(forms)).T[..., None]
    first = lags[1 : len(measured) + 1]
    best = np.argmin((((share * np.exp(-((first / length) ** shape)) - measured) / first) ** 2).sum(1))
    return np.where(lags == 0, 1, share[best] * np.exp(-((lags / length[best]) ** shape[best])))


def _by_signal(noise: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The variance at each point: a function of the signal there if it clearly is one, and else a constant."""
    from scipy.ndimage import uniform_filter

    known = np.isfinite(values)
    signal = uniform_filter(np.where(known, values, 0), 5) / np.maximum(uniform_filter(known * 1.0, 5), 1e-9)
    usable = np.isfinite(noise)
    rising = np.argsort(signal[usable])
    bins = [rising[int(low * len(rising)) : int(high * len(rising))] for low, high in itertools.pairwise(_BINS)]
    fewest = min(map(len, bins))
    if fewest >= 20:
        variances = np.array([_variance(noise[usable][members]) for members in bins])
        if variances.max() > variances.min() * (1.3 + 12 / math.sqrt(fewest)):  # beyond their sampling error
            centres = np.array([np.median(signal[usable][members]) for members in bins])
            variance = np.maximum(np.interp(signal, centres, variances), _beyond(signal, centres, variances))
            return np.maximum(variance, _QUIETEST * variance.mean())
    return np.full(values.shape, _variance(noise))


def _beyond(signal: np.ndarray, centres: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The variance past the outer bins, if the deviation keeps its slope. The few peaks there say the most."""
    deviations, extended = np.sqrt(variances), np.zeros_like(signal)
    for end, inner in ((0, 2), (-1, -3)):
        if gap := centres[end] - centres[inner]:
            steps = (signal - centres[end]) / gap
            extended += (steps > 0) * (deviations[end] + steps * max(deviations[end] - deviations[inner], 0))
    return extended**2
