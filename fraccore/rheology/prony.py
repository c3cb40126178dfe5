"""A fitted relaxation modulus as a Prony series, for finite-element programs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import FraccoreError
from fraccore.rheology.response import Response
from fraccore.rheology.result import RheologyResult

_MOST_TERMS = 64
_POINTS_PER_DECADE = 24
_DEEPEST = 1e-7  # of the first modulus: an exponential tail is followed no further


@dataclass(frozen=True, eq=False)
class PronySeries:
    """G(t) = `equilibrium` + Σ `moduli` exp(-t / `times`), within `error` of the fit over `window`."""

    equilibrium: float
    moduli: Float[np.ndarray, " terms"]
    times: Float[np.ndarray, " terms"]
    window: tuple[float, float]
    error: float
    deformation: str
    unit: str

    @property
    def instantaneous(self) -> float:
        return self.equilibrium + float(self.moduli.sum())

    def __call__(self, t: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        return self.equilibrium + np.exp(-np.asarray(t)[..., None] / self.times) @ self.moduli

    def rows(self) -> list[dict[str, float | str]]:
        """A table whose last row, with no time, is the equilibrium modulus."""
        terms = zip([*self.times, math.inf], [*self.moduli, self.equilibrium], strict=True)
        return [
            {"time_s": time, "modulus": modulus, "relative_modulus": modulus / self.instantaneous, "unit": self.unit}
            for time, modulus in terms
        ]


def prony_series(
    result: RheologyResult, window: Sequence[float | None] | None = None, tolerance: float = 0.01
) -> PronySeries:
    """The fewest positive terms found that stay within `tolerance` of the fitted G(t) over a window of times.

    The window defaults to the times that the data cover. Both the weights and the times are optimised.
    """
    low, high = (
        usual if given is None else given for given, usual in zip(window or (None, None), result.covered, strict=True)
    )
    if not (0 < low < high < 1e40 * low and 1e-4 <= tolerance < 1):
        raise FraccoreError("Give a window of rising, positive times, and a tolerance from 0.0001 to below 1.")
    t = np.geomspace(low, high, 48 + math.ceil(_POINTS_PER_DECADE * math.log10(high / low)))
    modulus = result.material.curve(Response.RELAXATION_MODULUS, t).value
    t, modulus = (values[modulus > _DEEPEST * modulus[0]] for values in (t, modulus))
    tried: dict[int, tuple[float, np.ndarray]] = {}

    def suffices(terms: int) -> bool:
        tried[terms] = _best_terms(t / t[0], modulus / modulus[0], terms, tolerance)
        return tried[terms][0] <= 0.995 * tolerance  # The error between the points is a little larger.

    too_few, enough = 0, max(round(0.7 * math.log10(t[-1] / t[0])), 1)
    while not suffices(enough):
        if enough >= _MOST_TERMS:
            raise FraccoreError(f"{_MOST_TERMS} terms do not reach this tolerance: narrow the window, or loosen it.")
        too_few, enough = enough, min(math.ceil(1.4 * enough), _MOST_TERMS)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
    error, logarithms = tried[enough]
    equilibrium, moduli, times = np.split(np.exp(logarithms), [1, 1 + enough])
    order = np.argsort(times)
    series = float(equilibrium[0] * modulus[0]), moduli[order] * modulus[0], times[order] * t[0]
    return PronySeries(*series, (float(t[0]), float(t[-1])), error, result.data[0].deformation, result.material.unit)


def _best_terms(t: np.ndarray, modulus: np.ndarray, terms: int, tolerance: float) -> tuple[float, np.ndarray]:
    """The largest relative error, and the logarithms of the equilibrium modulus, the moduli and the times."""
    from scipy.optimize import least_squares

    def errors(logarithms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ages = t[:, None] * np.exp(-logarithms[1 + terms :])
        parts = np.exp(logarithms[: 1 + terms] - np.column_stack([0 * t, ages])) / modulus[:, None]
        return parts.sum(1) - 1, np.column_stack([parts, parts[:, 1:] * ages])

    # Terms are needed where the modulus falls: roughly, their density goes with the logarithm of its slope.
    slope = np.maximum(-np.gradient(np.log(modulus), np.log(t)), 0)
    need = np.cumsum(np.log1p(np.minimum(slope, 1) / tolerance) + 1e-9)
    edges = np.interp(np.linspace(need[0], need[-1], terms + 1), need, np.log(t))
    drops = -np.diff(np.interp(edges, np.log(t), modulus))
    floor = math.log(1e-3 * tolerance * modulus.min())
    lower, upper = (
        np.r_[np.full(1 + terms, floor), np.full(terms, -2.0)],
        np.r_[np.full(1 + terms, 6.0), np.full(terms, math.log(t[-1]) + 3)],
    )
    best = np.r_[np.log(np.maximum(np.r_[modulus[-1] / 2, drops], 2 * math.exp(floor))), (edges[:-1] + edges[1:]) / 2]
    for power in (1, 4, 16):  # Rising powers of the error lead to the best largest error.
        scale = np.abs(errors(best)[0]).max() + 1e-300

        def powered(logarithms: np.ndarray, power: int = power, scale: float = scale) -> tuple[np.ndarray, np.ndarray]:
            error, slopes = errors(logarithms)
            weight = np.minimum(np.abs(error / scale), 1e4) ** (power - 1) / scale
            return weight * error, power * weight[:, None] * slopes

        best = least_squares(
            lambda x: powered(x)[0], best, lambda x: powered(x)[1], (lower, upper), ftol=1e-4, max_nfev=100
        ).x
    return float(np.abs(errors(best)[0]).max()), best
