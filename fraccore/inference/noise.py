"""The noise of a series: its level, from differences between neighbours, and its floor and growth."""

import math
from typing import Any

import numpy as np
from jaxtyping import Float

from fraccore.inference.comparison import PENALTY

Series = Float[np.ndarray, " rows"]
Stack = Float[np.ndarray, "*stack rows"]
Several = Float[np.ndarray, "series rows"]
Each = Float[np.ndarray, " series"]

_MAD = 1.4826  # the standard deviation of a Gaussian, over the median of its absolute value
_ENOUGH = 20_000  # samples, which fix a deviation to 1 %
_STRETCH = 32  # samples, which fix a deviation to a fifth
_TRIAL_RATIOS = 32
_IN_CACHE = 7500  # samples, whose sizes under all the trial ratios stay within 2 MB
_ORDER = 4  # Differences of this order remove a smooth signal that has ten or so readings to a feature.


def deviation(samples: np.ndarray) -> float:
    """The standard deviation of noise about zero, leaving out what lies beyond four times its robust size."""
    known = samples[np.isfinite(samples)]
    return float(_trimmed(np.abs(known)[None])) if known.size else 0.0


def uneven_deviation(samples: Stack) -> Float[np.ndarray, "*stack"]:
    """The RMS of noise whose size drifts along a series. Only what stands out of its own stretch is left out."""
    *stack, count = samples.shape
    length = _STRETCH if count >= 2 * _STRETCH else count
    return _trimmed(np.abs(samples[..., : count // length * length]).reshape(*stack, -1, length))


def _trimmed(sizes: Float[np.ndarray, "*stack stretches samples"]) -> Float[np.ndarray, "*stack"]:
    ordered, count = np.sort(sizes), sizes.shape[-1]  # np.median takes five times as long on short rows.
    median = (ordered[..., (count - 1) // 2, None] + ordered[..., count // 2, None]) / 2
    usual = sizes <= 4 * _MAD * median
    return np.sqrt((np.where(usual, sizes, 0) ** 2).sum((-2, -1)) / np.maximum(usual.sum((-2, -1)), 1))


def roughness(x: Series, values: Series, order: int = _ORDER) -> tuple[Series, np.ndarray]:
    """Divided differences, scaled so that white noise keeps its size, and the row at the middle of each.

    Readings at one place are taken as evenly spaced. A long series is thinned.
    """
    if len(x) <= order:
        return np.zeros(0), np.zeros(0, int)
    middles = np.arange(order // 2, len(x) - (order + 1) // 2, max(len(x) // _ENOUGH, 1))
    rows = middles[:, None] + np.arange(order + 1) - order // 2
    nodes = np.where((np.diff(x[rows]) != 0).all(1, keepdims=True), x[rows], rows)
    gaps = (nodes[:, :, None] - nodes[:, None, :]) / np.ptp(nodes, axis=1)[:, None, None]
    weights = 1 / (gaps + np.eye(order + 1)).prod(2)
    return (weights * (values[rows] - values[middles, None])).sum(1) / np.linalg.norm(weights, axis=1), middles


def rounding_step(values: np.ndarray) -> float:
    """The step to which values were rounded, if they repeat and lie on a ladder of equal steps; else 0."""
    return float(rounding_steps(values[np.isfinite(values)]))


def rounding_steps(values: Stack) -> Float[np.ndarray, "*stack"]:
    """That of each series."""
    some = values[..., :: max(values.shape[-1] // _ENOUGH, 1)]
    gaps = np.diff(np.sort(some))
    count, step = (gaps > 0).sum(-1), np.where(gaps > 0, gaps, np.inf).min(-1, initial=np.inf)
    rungs = gaps / step[..., None]
    missed = (np.abs(rungs - np.rint(rungs)) >= 0.02).sum(-1)
    return np.where((count >= 3) & (count < 0.9 * some.shape[-1]) & (missed < 0.05 * count), step, 0.0)


def noise_level(x: Series, values: Series) -> float:
    """The standard deviation of white noise on a smooth signal. Kinks and spikes do not count."""
    return deviation(roughness(x, values)[0])


def stabilised(values: Any, floor_ratio: Any, xp: Any = np) -> Any:
    """The scale on which noise of variance b² (knee² + value²) is even: a logarithm far above the knee, linear below.

    It is asinh(value / knee), less a constant that keeps it finite at a knee of 0. `xp` is NumPy or its JAX twin.
    """
    size = (xp.abs(values) + xp.sqrt(values**2 + floor_ratio**2)) / 2
    return xp.log(xp.where(values < 0, floor_ratio**2 / 4 / size, size))


def fit_floor_ratio(samples: Several, signal: Several, usual: Each) -> tuple[Each, Each]:
    """The most likely knee and b for `samples` of the noise at each `signal`. The `usual` knee needs no evidence."""
    count = min(len(samples), math.ceil(samples.size / _IN_CACHE))
    pieces = map(_fit_floor_ratio, *(np.array_split(whole, max(count, 1)) for whole in (samples, signal, usual)))
    floor_ratios, shares = map(np.concatenate, zip(*pieces, strict=True))
    return floor_ratios, shares


def _fit_floor_ratio(samples: Several, signal: Several, usual: Each) -> tuple[Each, Each]:
    floor_ratios, sizes, heard, shares = _trial_sizes(samples, signal, usual)
    scores = np.log(np.matvec(1 / sizes, shares * heard) + 1e-300) + np.matvec(np.log(sizes), shares)
    scores = 2 * np.count_nonzero(shares, 1)[:, None] * scores + PENALTY / 2 * (floor_ratios != usual[:, None])
    best, noisy = (np.arange(len(floor_ratios)), scores.argmin(1)), samples.any(1) & signal.any(1)
    ratios = heard / sizes[best]
    share = np.zeros(len(floor_ratios))
    for count in np.unique(counts := np.count_nonzero(shares, 1)):
        share[counts == count] = _trimmed(ratios[counts == count, None, :count])
    return np.where(noisy, floor_ratios[best], usual), share * noisy


def floor_ratio_with_misfit(
    residuals: Several, signal: Several, floor_ratio: Each, share: Each, usual: Each, shared: int
) -> Each:
    """The knee once a model's own error is counted as noise of the `usual` kind: relative for 0, and else a floor.

    Otherwise the quietest readings would take all the weight, however wrong the model is there. Each `shared`
    residuals in a row count as one.
    """
    found = usual.copy()
    if not (moved := (floor_ratio != usual) & (share > 0)).any():
        return found
    floor_ratios, sizes, heard, shares = _trial_sizes(residuals[moved], signal[moved], floor_ratio[moved])
    floor_ratio, share, usual = floor_ratio[moved, None], share[moved, None], usual[moved, None]
    sizes *= (
        math.sqrt(2 / math.pi)
        * (share * np.where(usual, 1, floor_ratio / (floor_ratios + (floor_ratios == 0))))[..., None]
    )
    scores = 2 * residuals.shape[1] / shared * np.matvec(heard[:, None] / sizes + np.log(sizes), shares)
    scores = np.where(
        (floor_ratios - floor_ratio) * (floor_ratios - usual) <= 0,
        scores + PENALTY / 2 * (floor_ratios != floor_ratio),
        np.inf,
    )
    found[moved] = floor_ratios[np.arange(len(floor_ratios)), scores.argmin(1)]
    return found


def _trial_sizes(samples: Several, signal: Several, first: Each) -> tuple[np.ndarray, np.ndarray, Several, Several]:
    """Knees to try, the noise's size under each, the sizes of some samples, and the share of each in a mean.

    They are judged by Laplace's likelihood, which a few large samples cannot sway.
    """
    every = max(samples.shape[1] // _ENOUGH, 1)
    samples, signal = np.abs(samples[:, ::every]), np.abs(signal[:, ::every])
    top = 10 * signal.max(1, keepdims=True) + 1e-100
    low = np.maximum(signal.min(1, keepdims=True) / 10, 1e-12 * top)
    floor_ratios = np.column_stack([first, low * (top / low) ** np.linspace(0, 1, _TRIAL_RATIOS)])
    heard = np.ones(signal.shape, bool)
    if signal.shape[1] > 2 * _STRETCH:
        # The law is only roughly true, so no level of the signal gets more say for being sampled densely.
        levels = np.ceil((_TRIAL_RATIOS - 1) * np.log(np.maximum(signal, low) / low) / np.log(top / low)).astype(int)
        levels += (_TRIAL_RATIOS + 1) * np.arange(len(levels))[:, None]
        heard = np.arange(levels.shape[1]) % np.ceil(np.bincount(levels.ravel()) / (2 * _STRETCH))[levels] == 0
        order = np.argsort(~heard, kind="stable")[:, : heard.sum(1).max()]
        samples, signal, heard = (np.take_along_axis(one, order, 1) for one in (samples, signal, heard))
    variances = signal[:, None] ** 2 + (floor_ratios**2 + (1e-30 * top) ** 2)[..., None]
    return floor_ratios, np.sqrt(variances, out=variances), samples, heard / heard.sum(1, keepdims=True)
