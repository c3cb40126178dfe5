"""The programme behind a noisy loading: a broken line that follows it, and averages its noise wherever it is dense.

The specimen did not feel the noise, so a fit to the loading as it was measured would make it too soft at short times.
"""

import math
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy import ndimage
from scipy.linalg import solveh_banded

from fraccore.inference.comparison import penalty

Series = Float[np.ndarray, " samples"]
Corners = Int[np.ndarray, " corners"]

_FINER = 4  # times as many pieces as the noise shows a need for, so that the line's own error is far below that noise
_SHORTEST = 8  # samples to a corner, on average. With fewer, the noise is too faint to matter or to be averaged.
_BRIEFEST = 17  # samples. A jump disturbs four differences, and must not move their median.
_LOUDER = 3.0  # times the usual noise, which chance alone does not make of that median
_MEDIAN_JERK = 0.675 * math.sqrt(70)  # the size of the fourth differences of unit noise
_FELT = 0.5  # a correlation beyond which the response follows the roughness, which then is no noise


def corners_of(t: Series, values: Series, noise: float, response: Series) -> Corners | None:
    """Those of the programme; None if the loading has no noise."""
    if noise <= 1e-6 * np.ptp(values):
        return None
    values, needed = values / noise, penalty(len(t)) * _bursts(values / noise, response) ** 2

    def grown(corners: Corners, more: Callable[[Corners], Corners]) -> Corners:
        while _SHORTEST * len(corners) <= len(t) and len(wider := more(corners)) > len(corners):
            corners = wider
        return corners

    def bent(corners: Corners) -> Corners:
        return _split(t, values, corners, needed)

    def mended(corners: Corners) -> Corners:
        """A jump needs two corners, and shows as the sample that the line misses most."""
        errors = (values - broken_line(t, values, corners)) ** 2
        worst = errors == np.maximum.reduceat(errors, corners[:-1])[_pieces(t, corners)[0]]
        missed = np.flatnonzero(worst & (errors > needed))
        return np.union1d(corners, np.clip(missed[:, None] + [-1, 0, 1], 0, len(t) - 1))

    corners = grown(np.array([0, len(t) - 1]), bent)
    corners = grown(corners, mended)
    if _SHORTEST * len(corners) > len(t):
        return np.arange(len(t))
    finer = np.interp(np.arange(_FINER * (len(corners) - 1) + 1) / _FINER, np.arange(len(corners)), corners)
    return np.unique(finer.round().astype(int))


def _bursts(loading: Series, response: Series) -> Series | float:
    """The noise of a loading in units of its usual one, where it is far louder for a while and is not felt."""
    if len(loading) < 2 * _BRIEFEST:
        return 1.0
    sizes = ndimage.median_filter(np.abs(np.diff(loading, 4)), _BRIEFEST) / _MEDIAN_JERK
    if not (loud := sizes > _LOUDER).any() or felt(loading, np.nan_to_num(response), loud):
        return 1.0
    return np.pad(ndimage.maximum_filter1d(np.where(loud, sizes, 1), 2 * _BRIEFEST), 2, "edge")


def felt(loading: Series, response: Series, where: np.ndarray | slice = slice(None)) -> bool:
    """Whether a loading's roughness shows in the response, at once or as a rate. `where` picks fourth differences.

    It must have its sign. Noise that the channels share, as they do after a correction for compliance, has the other.
    """
    if len(loading) < 10:
        return False
    steps, jerks = np.diff(loading, 3), np.diff(response, 4)
    causes = [np.diff(loading, 4), steps[1:], steps[1:] + steps[:-1]]
    # The programme's own corners are not at issue.
    jerks, *causes = (np.clip(one[where], *np.quantile(one[where], [0.05, 0.95])) for one in (jerks, *causes))
    needed = _FELT + 3 / math.sqrt(len(jerks))
    return any(cause @ jerks > needed * np.linalg.norm(cause) * np.linalg.norm(jerks) for cause in causes)


def _pieces(t: Series, corners: Corners) -> tuple[np.ndarray, Series]:
    """The piece that each sample lies in, and how far along it."""
    piece = np.repeat(np.arange(len(corners) - 1), np.diff(corners) + (corners[1:] == len(t) - 1))
    return piece, (t - t[corners[:-1]][piece]) / np.maximum(np.diff(t[corners]), 1e-300)[piece]


def broken_line(t: Series, values: Series, corners: Corners) -> Series:
    piece, along = _pieces(t, corners)
    terms = (1 - along) ** 2, along**2, along * (1 - along), (1 - along) * values, along * values
    first, last, both, at_first, at_last = (np.add.reduceat(term, corners[:-1]) for term in terms)
    bands = np.array([np.append(0, both), np.append(first, 0) + np.append(0, last) + 1e-9])
    heights = solveh_banded(bands, np.append(at_first, 0) + np.append(0, at_last))
    return heights[piece] + along * np.diff(heights)[piece]


def _split(t: Series, values: Series, corners: Corners, needed: Series | float) -> Corners:
    """With the corner in each piece that gains most chi-squared over a straight line, if that is as much as needed."""
    piece, along = _pieces(t, corners)

    def total(terms: Series) -> Series:
        return np.add.reduceat(terms, corners[:-1])[piece]

    def so_far(terms: Series) -> Series:
        sums = np.cumsum(terms)
        return sums - (sums - terms)[corners[:-1]][piece]

    def to_come(terms: Series) -> Series:
        return total(terms) - so_far(terms)

    def under_tents(terms: Series, power: int = 1) -> Series:
        """The sum of the terms times a tent that is 1 at each sample, and 0 at the ends of its piece."""
        rising, falling = along**power, (1 - along) ** power
        return so_far(rising * terms) / (rising + 1e-12) + to_come(falling * terms) / (falling + 1e-12)

    ones = np.ones(len(t))
    counts = total(ones)
    centred = along - total(along) / counts
    moments = total(centred**2) + 1e-300
    left = values - total(values) / counts - centred * total(centred * values) / moments
    lengths = under_tents(ones, 2) - under_tents(ones) ** 2 / counts - under_tents(centred) ** 2 / moments
    gains = under_tents(left) ** 2 / np.maximum(lengths, 0.1)
    gains[corners] = 0  # A tent there has no width on one side, so its gain is rounding error divided by zero.
    best = np.flatnonzero((gains == np.maximum.reduceat(gains, corners[:-1])[piece]) & (gains > needed))
    return np.union1d(corners, best)
