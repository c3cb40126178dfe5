"""From the fit in scaled units to estimates with 95 % intervals in the file's."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Curve, Estimate
from fraccore.diffusion import laws
from fraccore.diffusion.descent import Fit, Problem
from fraccore.diffusion.model import (
    ALPHA,
    FADING,
    FLOOR,
    IMMOBILE,
    LEVEL,
    LOG_SCALE,
    PARAMETERS,
    PROBES,
    RATE,
    SHAPE,
    SUPPLY,
)
from fraccore.diffusion.question import Question
from fraccore.diffusion.record import Record
from fraccore.diffusion.residuals import residual_noise, unfitted_share
from fraccore.fitting.intervals import student_factor

_SOLVER_ERROR = {ALPHA: 0.001, LOG_SCALE: 0.003}  # what remains on data without noise
_CURVE_POINTS = 101


@dataclass(frozen=True, eq=False)
class Posterior:
    """The parameters in scaled units, with D and the rate per duration^α, and their 95 % ellipsoid."""

    value: Float[np.ndarray, " parameters"]
    reach: Float[np.ndarray, "parameters parameters"]  # the covariance times the square of Student's factor
    unbounded_alpha: float  # where α would go if it could pass 1 and were not held there

    def half_width(self, index: int) -> float:
        return math.sqrt(self.reach[index, index])


def posterior(problem: Problem, fit: Fit, columns: Float[np.ndarray, "free values"]) -> Posterior:
    """The sandwich covariance, whose filling has the residuals' own level and correlation."""
    real = ~np.isin(fit.free, PROBES)
    free, columns, precision = fit.free[real], columns[real], fit.precision[real][:, real]
    noise = residual_noise(problem, fit)
    scaled = columns.reshape(-1, *problem.weights.shape) * noise.deviation(fit.point.frames)
    filling = np.tensordot(scaled, noise.correlate(scaled), (range(1, scaled.ndim),) * 2)
    bread = np.linalg.inv(precision)
    covariance = np.zeros((PARAMETERS, PARAMETERS))
    covariance[np.ix_(free, free)] = bread @ (filling + precision - columns @ columns.T) @ bread
    value, step = fit.point.x[:PARAMETERS].copy(), np.zeros(PARAMETERS)
    step[free] = -bread @ fit.slope[real]
    for index, error in _SOLVER_ERROR.items():
        covariance[index, index] += error**2 * (index in free)
    value[LOG_SCALE] += value[ALPHA] * problem.model.clocks[0]
    value[RATE] *= math.exp(value[ALPHA] * problem.model.clocks[1])
    freedom = np.count_nonzero(problem.weights) * unfitted_share(problem, fit) / noise.inflation
    return Posterior(value, covariance * student_factor(freedom) ** 2, float(value[ALPHA] + step[ALPHA]))


def unit_names(units: Mapping[str, str], alpha: float) -> dict[str, str]:
    """The units of the parameters, as far as the file gave those of its columns."""
    time, length, amount = (units.get(role, "") for role in ("t", "x", "value"))
    per = time if alpha == 1 else f"{time}^α"
    return {
        "D": f"{length}²/{per}" if length and time else "",
        "rate": f"1/{per}" if time else "",
        "fading": f"1/{time}" if time else "",
        "amount": amount,
    }


def diffusivity_curve(
    known: Posterior, record: Record, covered: tuple[float, float], units: Mapping[str, str]
) -> Curve:
    """D(c) over the scaled concentrations `covered`. The band is that of D × duration^α."""
    c = np.linspace(*covered, _CURVE_POINTS)
    value, low, high = _diffusivities(known, record, laws.shape_basis(c - record.span[0]))
    names = unit_names(units, known.value[ALPHA])
    return Curve(c * record.scales.amount, value, low, high, names["amount"], names["D"])


def estimates(
    known: Posterior, record: Record, covered: tuple[float, float], question: Question, units: Mapping[str, str]
) -> dict[str, Estimate]:
    """Every parameter that was fitted or held. D is the mean of D(c) over the concentrations `covered`."""
    scales, alpha = record.scales, float(known.value[ALPHA])
    names = unit_names(units, alpha)

    def linear(index: int, scale: float, unit: str = "", least: float = -math.inf, most: float = math.inf) -> Estimate:
        ends = np.clip(known.value[index] + known.half_width(index) * np.array([0, -1, 1]), least, most)
        return Estimate.of(scale * ends, unit)

    mean = laws.shape_basis(np.linspace(*covered, _CURVE_POINTS) - record.span[0]).mean(0, keepdims=True)
    found = {
        "alpha": _alpha(known),
        "D": Estimate.of(_diffusivities(known, record, mean)[:, 0], names["D"]),
    }
    if question.reaction != "none":
        found["rate"] = linear(RATE, scales.duration**-alpha, names["rate"])
        found["capacity"] = linear(LEVEL, scales.amount, names["amount"])
    if known.half_width(SUPPLY):
        found["capacity"] = Estimate.of(scales.amount * _ratio(known, SUPPLY, RATE), names["amount"])
    if question.reaction == "logistic":
        found["capacity"] = _reciprocal(linear(LEVEL, 1 / scales.amount, names["amount"]))
    effects: dict[str, tuple[int, Callable[[], Estimate]]] = {
        "immobile": (IMMOBILE, lambda: linear(IMMOBILE, 1, least=0, most=1)),
        "fading": (FADING, lambda: linear(FADING, 1 / scales.duration, names["fading"], least=0)),
        "offset": (FLOOR, lambda: linear(FLOOR, scales.amount, names["amount"])),
    }
    found |= {name: make() for name, (index, make) in effects.items() if known.value[index] or name in question.held}
    return found | {name: Estimate.held(value, found[name].unit) for name, value in question.held.items()}


def varies(known: Posterior) -> bool:
    """Whether D depends on c: by Wald's test at three standard errors, and by enough to see."""
    free = SHAPE[np.diag(known.reach)[SHAPE] > 0]
    if not len(free):
        return False
    statistic = 1.96**2 * known.value[free] @ np.linalg.solve(known.reach[np.ix_(free, free)], known.value[free])
    return bool(statistic > 7 + 2 * len(free) and np.ptp(laws.shape_basis(laws.NODES) @ known.value[SHAPE]) > 0.05)


def _alpha(known: Posterior) -> Estimate:
    value, width = float(known.value[ALPHA]), known.half_width(ALPHA)
    low = max(min(value, known.unbounded_alpha) - width, 0)
    return Estimate(value, low, min(value + width, 1), note="at its bound" if value == 1 else "")


def _diffusivities(known: Posterior, record: Record, basis: np.ndarray) -> Float[np.ndarray, "3 points"]:
    """The value, low and high of D where the shape's polynomials are `basis`."""
    level = 1 + basis @ known.value[SHAPE]
    value = laws.positive(np, level)
    # D is linear in the coefficients except near zero, so the band is laid out before they are made positive.
    gradient = np.zeros((len(basis), PARAMETERS))
    gradient[:, SHAPE], gradient[:, LOG_SCALE] = basis, value
    width = np.sqrt(np.einsum("ni,ij,nj->n", gradient, known.reach, gradient))
    share = min(known.half_width(LOG_SCALE), 30)
    # An uncertain scale is uncertain by a factor.
    low, high = width * -math.expm1(-share) / (share or 1), width * math.expm1(share) / (share or 1)
    ends = [
        value,
        laws.positive(np, level - (low if share else width)),
        laws.positive(np, level + (high if share else width)),
    ]
    scales = record.scales
    return np.array(ends) * math.exp(known.value[LOG_SCALE]) * scales.length**2 / scales.duration ** known.value[ALPHA]


def _ratio(known: Posterior, top: int, bottom: int) -> Float[np.ndarray, " 3"]:
    """The ratio of two parameters with Fieller's interval, which is unbounded if the lower one may be zero."""
    value = known.value[[bottom, top]]
    (a, b), (_, c) = np.outer(value, value) - known.reach[np.ix_([bottom, top], [bottom, top])]
    ends = (b + np.array([-1, 1]) * math.sqrt(max(b**2 - a * c, 0))) / a if a > 0 else [-math.inf, math.inf]
    return np.r_[value[1] / value[0], ends]


def _reciprocal(estimate: Estimate) -> Estimate:
    """1 / x, for an x that is meaningful only above zero."""
    value, low, high = (1 / x if x > 0 else math.inf for x in (estimate.value, estimate.high, estimate.low))
    return Estimate(value, low, high, estimate.unit)
