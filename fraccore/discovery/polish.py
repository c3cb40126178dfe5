"""The most likely coefficients and orders of an equation whose terms are given.

The misfit is r' C^-1 r, where the covariance C of the residual r depends on the parameters too. Its gradient
is that of r alone at the nearest data that satisfy the equation (the Gauss-Helmert model), so that a
Gauss-Newton step costs one Cholesky factor and no derivative of C.
"""

from dataclasses import dataclass

import numpy as np

from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Objective, Weighing, pseudo_inverse

_SETTLED = 0.3  # in chi-squared
_LONGEST_STEP = 0.3  # of an order


@dataclass(frozen=True, eq=False)
class Fit:
    equation: Equation  # in scaled variables
    misfit: float  # chi-squared, with one degree of freedom for each row
    vacuous: bool  # see Weighing
    settled: bool  # whether more steps would gain little


def polish(form: Objective, library: Library, equation: Equation, steps: int = 4) -> Fit:
    """Take up to `steps` Gauss-Newton steps."""
    free, weighing = library.free_orders(equation), form.weigh(equation)
    for _ in range(steps):
        slopes = form.linearise(equation, free, weighing)[1]
        step = _bounded_step(slopes, weighing.residual, *_room(library, equation, free))
        gain = weighing.misfit - float(np.sum((weighing.residual + slopes @ step) ** 2))
        if 0 <= gain < _SETTLED:  # So short a step needs no check.
            return Fit(moved(equation, free, step), weighing.misfit - gain, weighing.vacuous, settled=True)
        if gain < 0.01 * (weighing.misfit - form.rows):  # A poor fit needs no precise misfit.
            return Fit(equation, weighing.misfit, weighing.vacuous, settled=True)
        if (better := _descend(form, equation, free, step, weighing)) is None:
            break
        equation, weighing = better
    return Fit(equation, weighing.misfit, weighing.vacuous, settled=False)


def moved(equation: Equation, orders: tuple[str, ...], step: np.ndarray) -> Equation:
    coefficients, changes = np.split(step, [len(equation.terms)])
    shifted = {name: round(equation.orders[name] + float(d), 12) for name, d in zip(orders, changes, strict=True)}
    return Equation(
        equation.terms, tuple((equation.coefficients + coefficients).tolist()), {**equation.orders, **shifted}
    )


def _room(library: Library, equation: Equation, orders: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """How far each parameter may move down and up."""
    ends = np.array([np.subtract(library.range_of(name, equation), equation.orders[name]) for name in orders])
    ends = np.clip(ends, -_LONGEST_STEP, _LONGEST_STEP).reshape(-1, 2)
    low, high = np.vstack([np.tile([-np.inf, np.inf], (len(equation.terms), 1)), ends]).T
    return low, high


def _bounded_step(slopes: np.ndarray, residual: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Least squares, in which a parameter that would leave its range stays at the end and the others make up for it."""
    step, free = np.zeros(len(low)), np.ones(len(low), bool)
    while free.any():
        step[free] = -pseudo_inverse(slopes[:, free]) @ (residual + slopes[:, ~free] @ step[~free])
        outside = (step < low) | (step > high)
        if not outside.any():
            break
        step, free = np.clip(step, low, high), free & ~outside
    return step


def _descend(
    form: Objective, equation: Equation, orders: tuple[str, ...], step: np.ndarray, now: Weighing
) -> tuple[Equation, Weighing] | None:
    for length in (1, 0.3, 0.1):
        trial = moved(equation, orders, length * step)
        if (weighing := form.weigh(trial)).misfit < now.misfit:
            return trial, weighing
    return None
