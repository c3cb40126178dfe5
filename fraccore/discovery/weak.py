"""An equation's residual against smooth test functions, and how the noise reaches it.

Row (k, m) is the integral of psi_k(t) phi_m(x) (D_t^alpha u - terms - source). Products are linearised
about the smoothed field s, as in u^2 ~ s^2 + 2 s (u - s). Every row is then linear in the noisy
values: it has no bias from powers of the noise, and its covariance is known.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from fraccore.discovery.covariance import Separable
from fraccore.discovery.equation import Equation
from fraccore.discovery.objective import Rows, Weighing, cholesky, nudged, pseudo_inverse, solve_lower
from fraccore.discovery.sample import Sample
from fraccore.discovery.space import Fields
from fraccore.discovery.terms import Factor, Term, U, product_rule
from fraccore.fitting.weak_form import Spline, bumps, gauss_rule, power_derivative

_MOST_RANKS = 8
_NEGLIGIBLE_RANK = 0.03  # The expansion sets only the weights, which need not be exact.
_NUDGE = 1e-4  # of an order, for finite differences
_TYPICAL_RATE = 2.0  # in units of the record's duration
_NEARLY = 1e-6
_CLEARLY = 4  # standard deviations


class WeakForm:
    """With `at_rest`, which is for alpha > 1, one more row for each space test says that u_t starts at zero."""

    dependence = 1.0

    def __init__(self, sample: Sample, at_rest: bool = False) -> None:
        self.sample, self.space, self.at_rest = sample, sample.space, at_rest
        self._spline = Spline(sample.t)
        self._times, weights = gauss_rule(sample.t[sample.unseen :])
        self._time_tests = bumps(sample.t[sample.unseen :], sample.time_tests, self._times) * weights
        self._average = np.pad(self._time_tests @ self._spline.at(self._times), ((0, int(at_rest)), (0, 0)))
        self.rows = len(self._average) * len(sample.space_tests)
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

    def weigh(self, equation: Equation, values: Fields | None = None) -> Weighing:
        values = self.sample.values if values is None else values
        residual = self.residual(equation, values) - self.source
        if self.sample.exact:
            # Weights that followed the equation would let it hide a misfit behind noise that is not there.
            lower = self._neutral(False)
            return Weighing(lower, solve_lower(lower, residual), values)
        sensitivity = self._sensitivity(equation)
        lower = self._factor(sensitivity)
        whitened = solve_lower(lower, residual)
        values = values - self.sample.covariance.times(sensitivity.transposed(solve_lower(lower, whitened, True)))
        left = solve_lower(lower, self.time_derivative(equation.alpha, values) - self.source)
        vacuous = bool(equation.terms) and (left @ left < self.rows / 2 or self._still)
        return Weighing(lower, whitened, values, vacuous=bool(vacuous))

    def linearise(
        self, equation: Equation, orders: tuple[str, ...], weighing: Weighing
    ) -> tuple[Rows, Float[np.ndarray, "rows parameters"]]:
        columns = self.columns(equation.products(), weighing.values)
        residual = self.time_derivative(equation.alpha, weighing.values) - columns @ equation.coefficients
        others = (nudged(equation, name, _NUDGE) for name in orders)
        slopes = [(self.residual(other, weighing.values) - residual) / change for other, change in others]
        whitened = weighing.whiten(np.column_stack([residual, -columns, *slopes]))
        return whitened[:, 0], whitened[:, 1:]

    def reconciled(self, equation: Equation) -> tuple[Fields, Float[np.ndarray, " points"] | None]:
        """The smoothed field, moved as little as possible to satisfy `equation`; and its rate as `_caputo` sees it."""
        values = self.sample.values if self.sample.exact else self.weigh(equation, self.sample.smooth).values
        return values, None if equation.alpha <= 1 or self.at_rest else self._initial_rate(equation.alpha) @ values

    def with_best_coefficients(self, equation: Equation, weighing: Weighing) -> Equation:
        """Linear least squares at the equation's orders, with the weights and values of `weighing`."""
        left = weighing.whiten(self.time_derivative(equation.alpha, weighing.values) - self.source)
        coefficients = pseudo_inverse(weighing.whiten(self.columns(equation.products(), weighing.values))) @ left
        return Equation(equation.terms, tuple(coefficients.tolist()), equation.orders)

    def neutral_weighing(self, alpha: float) -> Weighing:
        """Weights that favour no equation of about this time order, with the smoothed field and no residual."""
        return Weighing(self._neutral(alpha > 1 and not self.sample.exact), np.zeros(self.rows), self.sample.smooth)

    @functools.cached_property
    def _still(self) -> bool:
        """Whether u_t = 0 leaves only noise. Others meet other parts of it, and may do better by luck."""
        misfit = self.weigh(Equation((), (), {"alpha": 1.0})).misfit
        return self.sample.source is None and misfit < self.rows + _CLEARLY * math.sqrt(2 * self.rows)

    def _build_neutral(self, above_one: bool) -> Float[np.ndarray, "rows rows"]:
        alpha = 0.9 + above_one
        decay = Equation(((U,),), (-_TYPICAL_RATE * self.sample.scales.inertia(alpha),), {"alpha": alpha})
        return self._factor(self._sensitivity(decay))

    def _factor(self, sensitivity: Separable) -> Float[np.ndarray, "rows rows"]:
        covariance = self.sample.covariance.of_rows(sensitivity)
        covariance += self._source_covariance
        return cholesky(covariance)

    def _project(self, fields: Fields) -> Rows:
        return (self._average @ fields @ self.sample.space_tests.T).ravel()

    def _smooth_product(self, term: Term) -> Fields:
        return functools.reduce(np.multiply, map(self._of_smooth, term)) if term else np.ones_like(self.sample.smooth)

    def _partners(self, term: Term) -> list[tuple[Factor, Fields]]:
        return [(factor, self._smooth_product(others)) for factor, others in product_rule(term)]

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
        matrix += np.outer(error, detector)
        return np.vstack([matrix, *[self._initial_rate(alpha)] * self.at_rest]) * self.sample.scales.inertia(alpha)

    def _initial_rate(self, alpha: float) -> Float[np.ndarray, " nodes"]:
        slope, (start, detector) = self._spline.at(0, 1), self._singular_start(alpha)
        return slope - slope @ start * detector

    def _singular_start(self, alpha: float) -> tuple[np.ndarray, np.ndarray]:
        """t^alpha / Gamma(alpha + 1) at the nodes, and the weights that measure how much of it a series holds."""
        t, detector = self.sample.t, np.zeros(len(self.sample.t))
        start = power_derivative(t, alpha, 0)
        if not self.sample.unseen and alpha != round(alpha):
            third = np.linalg.inv(np.vander(t[:4] / t[3]))[0]
            detector[:4] = third / (third @ start[:4])
        return start, detector
