"""An equation's residual against smooth test functions, and how the noise reaches it.

Row (k, m) is the integral of psi_k(t) phi_m(x) (D_t^alpha u - terms - source). Products are linearised
about the smoothed field s, as in u^2 ~ s^2 + 2 s (u - s). Every row is then linear in the noisy
values: it has no bias from powers of the noise, and its covariance is known.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.discovery.covariance import Separable
from fraccore.discovery.equation import Equation
from fraccore.discovery.sample import Sample
from fraccore.discovery.space import Fields
from fraccore.discovery.terms import Factor, Term, U
from fraccore.fitting.weak_form import Spline, bumps, gauss_rule, power_derivative

Rows = Float[np.ndarray, " rows"]

_MOST_RANKS = 8
_NEGLIGIBLE_RANK = 0.03  # The expansion sets only the weights, which need not be exact.
_JITTER = 1e-11
_TYPICAL_RATE = 2.0  # in units of the record's duration
_NEARLY = 1e-6


@dataclass(frozen=True, eq=False)
class Weighing:
    """An equation's residual weighed by its own covariance, and the nearest data that satisfy the equation."""

    cholesky: Float[np.ndarray, "rows rows"]
    residual: Rows  # whitened: independent and of variance 1 if the equation is right
    values: Fields

    @property
    def misfit(self) -> float:
        return float(self.residual @ self.residual)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        return _solve(self.cholesky, columns)


def _solve(lower: np.ndarray, columns: np.ndarray, transpose: str = "N") -> np.ndarray:
    from scipy.linalg import solve_triangular

    return solve_triangular(lower, columns, transpose, lower=True, check_finite=False)


class WeakForm:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.space = sample, sample.space
        self._spline = Spline(sample.t)
        self._times, weights = gauss_rule(sample.t[sample.unseen :])
        self._time_tests = bumps(sample.t[sample.unseen :], sample.time_tests, self._times) * weights
        self._average = self._time_tests @ self._spline.at(self._times)
        self.rows = sample.time_tests * len(sample.space_tests)
        self.source, self._source_covariance = np.zeros(self.rows), np.zeros(())
        if sample.source is not None and sample.source_covariance is not None:
            self.source = self._project(sample.source)
            tests = Separable(self._average[None], sample.space_tests[None])
            self._source_covariance = sample.source_covariance.of_rows(tests)
        self._neutral = functools.cache(self._build_neutral)
        self._caputo = functools.lru_cache(32)(self._build_caputo)
        self._of_smooth = functools.lru_cache(32)(lambda factor: self.space.apply(factor, sample.smooth))

    def time_derivative(self, alpha: float, values: Fields) -> Rows:
        return (self._caputo(alpha) @ values @ self.sample.space_tests.T).ravel()

    def columns(self, terms: Sequence[Term], values: Fields) -> Float[np.ndarray, "rows terms"]:
        """The rows of each term, whose orders are numbers, for the field `values`."""
        change = values - self.sample.smooth
        of_change = functools.lru_cache(8)(lambda factor: self.space.apply(factor, change))
        columns = np.empty((self.rows, len(terms)))
        for index, term in enumerate(terms):
            if len(term) == 1:  # Averaging first is far cheaper.
                column = self.space.apply(term[0], self._average @ values) @ self.sample.space_tests.T
            else:
                first_order = sum(partner * of_change(factor) for factor, partner in self._partners(term))
                column = self._project(self._smooth_product(term) + first_order)
            columns[:, index] = column.ravel()
        return columns

    def residual(self, equation: Equation, values: Fields) -> Rows:
        """Without the source."""
        right = self.columns(equation.products(), values) @ equation.coefficients
        return self.time_derivative(equation.alpha, values) - right

    def reconciled(self, equation: Equation) -> Fields:
        """The best estimate of the true field: the smoothed one, moved as little as possible to satisfy `equation`."""
        return self.sample.values if self.sample.exact else self.weigh(equation, self.sample.smooth).values

    def initial_rate(self, alpha: float, values: Fields) -> Float[np.ndarray, " points"]:
        """du/dt at the start, as the tested Caputo derivative of an order above 1 takes it."""
        slope = self._spline.at(0, 1)
        start, detector = self._singular_start(alpha)
        return (slope - slope @ start * detector) @ values

    def weigh(self, equation: Equation, values: Fields | None = None) -> Weighing:
        values = self.sample.values if values is None else values
        residual = self.residual(equation, values) - self.source
        if self.sample.exact:
            # Weights that followed the equation would let it hide a misfit behind noise that is not there.
            lower = self._neutral(0.5 if equation.alpha <= 1 else 1.5)
            return Weighing(lower, _solve(lower, residual), values)
        sensitivity = self._sensitivity(equation)
        lower = self._factor(sensitivity)
        whitened = _solve(lower, residual)
        noise = self.sample.covariance.times(sensitivity.transposed(_solve(lower, whitened, "T")))
        return Weighing(lower, whitened, values - noise)

    def neutral_weighing(self, alpha: float) -> Weighing:
        """Weights that favour no equation of about this time order, with the smoothed field and no residual."""
        return Weighing(self._neutral(0.5 if alpha <= 1 else 1.5), np.zeros(self.rows), self.sample.smooth)

    def _build_neutral(self, alpha: float) -> Float[np.ndarray, "rows rows"]:
        decay = Equation(((U,),), (-_TYPICAL_RATE * self.sample.scales.inertia(alpha + 0.4),), {"alpha": alpha + 0.4})
        return self._factor(self._sensitivity(decay))

    def _factor(self, sensitivity: Separable) -> Float[np.ndarray, "rows rows"]:
        from scipy.linalg import cholesky

        covariance = self.sample.covariance.of_rows(sensitivity)
        covariance += self._source_covariance
        covariance[np.diag_indices(self.rows)] *= 1 + _JITTER
        return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)

    def _project(self, fields: Fields) -> Rows:
        return (self._average @ fields @ self.sample.space_tests.T).ravel()

    def _smooth_product(self, term: Term) -> Fields:
        return math.prod(map(self._of_smooth, term), start=np.ones_like(self.sample.smooth))

    def _partners(self, term: Term) -> list[tuple[Factor, Fields]]:
        """The product rule: each factor, with the smooth field that multiplies a change in it."""
        return [(factor, self._smooth_product(term[:index] + term[index + 1 :])) for index, factor in enumerate(term)]

    def _sensitivity(self, equation: Equation) -> Separable:
        """The derivative of the residual with respect to the values."""
        multipliers: dict[Factor, np.ndarray] = defaultdict(lambda: np.zeros_like(self.sample.smooth))
        for coefficient, term in zip(equation.coefficients, equation.products(), strict=True):
            for factor, partner in self._partners(term):
                multipliers[factor] += coefficient * partner
        tests = self.sample.space_tests
        time, space = [self._caputo(equation.alpha)], [tests]
        if multipliers:
            shapes = self._time_shapes(multipliers)
            weighted = {f: ((shapes @ m)[:, None] * tests).reshape(-1, self.space.size) for f, m in multipliers.items()}
            moved = np.sum([self.space.apply(f, fields, transpose=True) for f, fields in weighted.items()], 0)
            time += list(-self._average * shapes[:, None])
            space += list(moved.reshape(len(shapes), *tests.shape))
        return Separable(np.stack(time), np.stack(space))

    def _time_shapes(self, multipliers: dict[Factor, Fields]) -> Float[np.ndarray, "ranks nodes"]:
        """A few orthonormal functions of time in which every multiplier can be expanded: a constant, then the SVD's."""
        sizes = {factor: np.sum(self._of_smooth(factor) ** 2) for factor in multipliers}
        changes = {factor: fields - fields.mean(0) for factor, fields in multipliers.items()}
        energy, shapes = np.linalg.eigh(np.sum([sizes[f] * change @ change.T for f, change in changes.items()], 0))
        total = sum(sizes[factor] * np.sum(fields**2) for factor, fields in multipliers.items())
        ranks = min(int((energy > _NEGLIGIBLE_RANK**2 * total).sum()), _MOST_RANKS - 1)
        return np.vstack([np.full(len(shapes), len(shapes) ** -0.5), shapes.T[::-1][:ranks]])

    def _build_caputo(self, alpha: float) -> Float[np.ndarray, "k nodes"]:
        """The tested Caputo derivative, with a weight on the first third difference that makes it exact for t^alpha."""
        matrix = self._time_tests @ self._spline.caputo(self._times, alpha)
        power = alpha - _NEARLY * (alpha == round(alpha))  # The weight is 0 / 0 at whole orders.
        start, detector = self._singular_start(power)
        error = self._time_tests @ (1 - self._spline.caputo(self._times, power) @ start)
        return (matrix + np.outer(error, detector)) * self.sample.scales.inertia(alpha)

    def _singular_start(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """t^alpha / Gamma(alpha + 1) at the nodes, and the weights that measure how much of it a series holds."""
        t, detector = self.sample.t, np.zeros(len(self.sample.t))
        start = power_derivative(t, alpha, 0)
        if not self.sample.unseen and alpha != round(alpha):
            third = np.linalg.inv(np.vander(t[:4] / t[3]))[0]
            detector[:4] = third / (third @ start[:4])
        return start, detector
