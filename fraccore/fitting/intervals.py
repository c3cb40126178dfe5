"""How wide a 95 % interval is, when residuals may be correlated along a series."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

_FEWEST_FREEDOM = 8
_SIGNIFICANT = 2.6  # standard deviations; white residuals are taken for correlated about once in a hundred


def student_factor(freedom: float) -> float:
    """The 97.5 % point of Student's t, to 0.1 %, by its series in 1 / freedom, without the cost of importing SciPy."""
    return float(np.polyval([0.6733, 0.7329, 1.5895, 2.5558, 2.8225, 2.3723, 1.959964], 1 / max(freedom, 1)))


@dataclass(frozen=True)
class Scatter:
    """The residuals' variance at the low frequencies, which are those that move a smooth model's parameters."""

    variance: float
    freedom: float
    band: int  # how many cosines the variance is the mean of
    systematic: float  # the RMS of the part of the residuals that is not white

    def scaled(self, factor: float) -> "Scatter":
        return Scatter(self.variance * factor**2, self.freedom, self.band, self.systematic * factor)


def cosine_transform(series: Float[np.ndarray, "rows columns"]) -> Float[np.ndarray, "rows columns"]:
    """The orthonormal DCT-II of each column."""
    rows = len(series)
    spectrum = np.fft.rfft(np.concatenate([series, series[::-1]]), axis=0)[:rows]
    cosines = (spectrum * np.exp(-0.5j * np.pi * np.arange(rows) / rows)[:, None]).real / math.sqrt(2 * rows)
    cosines[0] /= math.sqrt(2)
    return cosines


def scatter(residuals: Float[np.ndarray, " rows"], fitted: Float[np.ndarray, "rows directions"]) -> Scatter:
    """Average the residuals' power over the widest band, from zero frequency, in which it does not fall.

    White residuals give the usual variance. Smooth ones give a variance that grows with the density of the
    samples, so that sampling the same misfit more finely narrows no interval.
    `fitted` holds the orthonormal directions that the fit has removed from the residuals.
    """
    cosines = cosine_transform(np.column_stack([residuals, fitted])) ** 2
    power, freedom = np.cumsum(cosines[:, 0]), np.cumsum(np.maximum(1 - cosines[:, 1:].sum(1), 1e-9))
    last = len(residuals) - 1
    edge = min(int(np.searchsorted(freedom, _FEWEST_FREEDOM)), last // 2)
    while edge < last:
        wider = min(4 * edge + 3, last)
        inner, outer = freedom[edge], freedom[wider] - freedom[edge]
        ratio = power[edge] / inner / max((power[wider] - power[edge]) / outer, 1e-300)
        if min(inner, outer) >= 2 and _f_score(ratio, inner, outer) > _SIGNIFICANT:
            break
        edge = min(2 * edge + 1, last)
    white = (power[-1] - power[edge]) / (freedom[-1] - freedom[edge]) if edge < last else np.inf
    systematic = math.sqrt(max(power[edge] - white * freedom[edge], 0) / len(residuals))
    return Scatter(power[edge] / max(freedom[edge], 0.5), freedom[edge], edge + 1, systematic)


def _f_score(ratio: float, top: float, bottom: float) -> float:
    """A variance ratio as a normal deviate, by Paulson's cube root."""
    root, a, b = ratio ** (1 / 3), 2 / (9 * top), 2 / (9 * bottom)
    return ((1 - b) * root - (1 - a)) / math.sqrt(a + b * root**2)
