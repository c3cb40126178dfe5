"""A fitted equation as it is reported: in the data's units, with intervals."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraccore.data import Estimate
from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Objective, pseudo_inverse
from fraccore.discovery.polish import Fit, moved
from fraccore.discovery.terms import FRACTIONAL, Factor, Term, named_orders, spell, swapped
from fraccore.discovery.weak import WeakForm
from fraccore.fitting.intervals import student_factor

_NUDGE = 1e-6
_BELOW = 0.05


@dataclass(frozen=True, eq=False)
class Candidate:
    equation: Equation
    orders: Mapping[str, Estimate]
    coefficients: tuple[Estimate, ...]
    misfit: float  # reduced chi-squared: about 1 if only noise is left
    score: float  # the criterion; lower is better

    @property
    def size(self) -> int:
        return len(self.coefficients)

    def parameters(self) -> dict[str, Estimate]:
        return {**self.orders, **dict(zip(map(spell, self.equation.terms), self.coefficients, strict=True))}

    def terms_json(self, dimensions: int) -> list[dict[str, Any]]:
        return [
            {"name": spell(term), "coefficient": c.to_json(), "factors": [self._factor(f, dimensions) for f in term]}
            for term, c in zip(self.equation.terms, self.coefficients, strict=True)
        ]

    def _factor(self, factor: Factor, dimensions: int) -> dict[str, Any]:
        entry: dict[str, Any] = {"operator": factor.operator, "order": factor.at(self.equation.orders).order}
        if factor.operator in FRACTIONAL:
            order = self.orders.get(str(factor.order)) or Estimate.held(entry["order"])
            return entry | {"low": order.low, "high": order.high}
        return entry | ({"axes": factor.axes} if factor.axes and dimensions > 1 else {})


def report(form: Objective, library: Library, fit: Fit, score: float, units: Mapping[str, str]) -> Candidate:
    """Intervals from the misfit's curvature, widened if the misfit is larger than the noise explains."""
    equation = _tidied(fit.equation, library)
    if still := not equation.terms and form.sample.source is None:  # Nothing changes, at any order.
        equation = Equation((), (), {"alpha": float(np.clip(1, *library.bounds["alpha"]))})
    free, weighing = library.free_orders(equation), form.weigh(equation)
    freedom = max(form.rows - len(equation.terms) - len(free), 1)
    reach = student_factor(freedom) * math.sqrt(max(form.dependence * fit.misfit / freedom, 1))
    answers = np.zeros((0, form.rows))  # how each parameter answers to each whitened row
    if free or equation.terms:
        answers = reach * pseudo_inverse(form.linearise(equation, free, weighing)[1])
    halves = dict(zip(free, np.linalg.norm(answers[len(equation.terms) :], axis=1), strict=True))
    orders = {name: _order(equation, library, name, halves.get(name, 0)) for name in equation.orders}
    if still:
        orders["alpha"] = Estimate(equation.alpha, *library.bounds["alpha"], note="undetermined")
    elif "alpha" not in free and not library.held("alpha"):
        orders["alpha"] = _whole_alpha(form, library, equation, reach)
    unscaled = form.sample.scales.unscaled(equation)
    coefficients = _coefficients(
        form, equation, free, answers, [_unit(t, unscaled, units) for t in unscaled.products()]
    )
    return Candidate(unscaled, orders, coefficients, fit.misfit / freedom, score)


def _whole_alpha(form: Objective, library: Library, equation: Equation, reach: float) -> Estimate:
    """With the range that it could have if it were free.

    The weak form is asked a little below: at a whole order, noise in the first frames passes for a steep slope.
    """
    whole, below = equation.alpha, _BELOW * (isinstance(form, WeakForm) and not form.sample.exact)
    near = dataclasses.replace(equation, orders={**equation.orders, "alpha": whole - below})
    weighing, free = form.weigh(near), ("alpha", *library.free_orders(equation))
    answer = pseudo_inverse(form.linearise(near, free, weighing)[1])[len(equation.terms)]
    best, half = near.alpha - answer @ weighing.residual, reach * np.linalg.norm(answer)
    ends = np.clip([min(best, whole) - half, max(best, whole) + half], *library.bounds["alpha"])
    return Estimate.of([whole, *ends], note="whole")


def _tidied(equation: Equation, library: Library) -> Equation:
    """Beta names the lower space order, and terms stand by rising order of their derivatives."""
    terms, orders = equation.terms, dict(equation.orders)
    if library.interchangeable and orders.get("gamma", math.inf) < orders.get("beta", math.inf):
        terms, orders = (
            tuple(map(swapped, terms)),
            {{"beta": "gamma", "gamma": "beta"}.get(k, k): v for k, v in orders.items()},
        )

    def place(pair: tuple[Term, float]) -> tuple[float, int]:
        return sum(float(factor.at(orders).order) for factor in pair[0]), len(pair[0])

    pairs = sorted(zip(terms, equation.coefficients, strict=True), key=place)
    named = {name: orders[name] for name in ("alpha", *named_orders(*terms))}
    return Equation(tuple(term for term, _ in pairs), tuple(c for _, c in pairs), named)


def _order(equation: Equation, library: Library, name: str, half: float) -> Estimate:
    value, (low, high) = equation.orders[name], library.bounds[name]
    if library.held(name):
        return Estimate.held(value)
    note = "at its bound" if value in (low, high) else ""
    return Estimate(value, float(max(value - half, low)), float(min(value + half, high)), note=note)


def _coefficients(
    form: Objective, equation: Equation, free: tuple[str, ...], answers: np.ndarray, units: list[str]
) -> tuple[Estimate, ...]:
    """A coefficient's unit contains the orders, and so their uncertainty multiplies it."""
    scales, count = form.sample.scales, len(equation.terms)
    factors, estimates = scales.units(equation.terms, equation.orders), []
    nudged = (moved(equation, free, _NUDGE * step).orders for step in np.eye(len(answers))[count:])
    slopes = (
        np.reshape([np.log(scales.units(equation.terms, o) / factors) for o in nudged], (len(free), count)) / _NUDGE
    )
    through_units = slopes.T @ answers[count:]
    for value, factor, own, shared, unit in zip(
        equation.coefficients, factors, answers, through_units, units, strict=False
    ):
        half = np.linalg.norm(own + value * shared)
        if np.linalg.norm(own) < abs(value) / 2:  # Its sign is sure, and its error mostly a factor.
            low, high = sorted(value * np.exp(np.array([-1, 1]) * min(half / abs(value), 50)))
        else:
            half = max(half, np.linalg.norm(own))
            low, high = value - half, value + half
        estimates.append(Estimate(float(value * factor), float(low * factor), float(high * factor), unit))
    return tuple(estimates)


def _unit(term: Term, equation: Equation, units: Mapping[str, str]) -> str:
    """Nothing, unless the data name every unit in it."""
    powers = {"value": 1 - len(term), "x": sum(float(factor.order) for factor in term), "t": -equation.alpha}
    parts = [(units.get(name, ""), power) for name, power in powers.items() if power]
    if not all(unit for unit, _ in parts):
        return ""
    return " ".join((unit if unit.isalpha() else f"({unit})") + f"^{power:.3g}" * (power != 1) for unit, power in parts)
