"""Gauss-Newton with a few parameters and thousands of nuisance unknowns.

A hypothesis is a vector `spread` of prior standard deviations, in which zero holds an unknown at its value.
At each step, block conjugate gradients find how the nuisance unknowns follow the parameters. What remains is
a small quadratic in the parameters alone, which gives the step, the intervals and the tests.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from fraccore.diffusion.model import (
    ALPHA,
    FADING,
    IMMOBILE,
    LOG_SCALE,
    PARAMETERS,
    RATE,
    SHAPE,
    Model,
    differentiate,
    predict,
)
from fraccore.diffusion.nuisance import Curvature, typical_diffusivity
from fraccore.diffusion.record import Record

LOWER, UPPER, _STRIDE = np.outer([-1, 1, 1], np.full(PARAMETERS, np.inf))
LOWER[[ALPHA, LOG_SCALE, IMMOBILE, FADING]] = 0.02, -np.inf, 0, 0
UPPER[[ALPHA, IMMOBILE]] = 1, 0.95
_STRIDE[[ALPHA, LOG_SCALE, RATE, IMMOBILE, FADING]] = 0.25, 1, 2, 0.25, 1  # the longest step that is trusted
_STRIDE[SHAPE] = 0.6
_SETTLED = 0.05  # a gain in chi-squared that moves no parameter by more than a quarter of its standard error
_TIGHT, _LOOSE = 0.15, 0.5  # tolerances on the curvature, for a fit that leads and for one that trails
_MOST_SWEEPS = 16
MOST_STEPS = 16


@dataclass(frozen=True, eq=False)
class Problem:
    record: Record
    model: Model
    weights: Float[np.ndarray, "frames *cells"]  # zero where a value is missing
    tick: Callable[[], None]  # called between sweeps of the solver, so that the fit can be cancelled
    defect: Float[np.ndarray, "frames *cells"] | float = 0.0  # what a finer mesh would add to the frames

    def at(self, x: np.ndarray, spread: np.ndarray) -> "Point":
        frames, states = predict(self.model, x, self.weights.shape)
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may blow up.
            frames = frames + self.defect
            residual = self.weights * (frames - self.record.filled)
            cost = np.vdot(residual, residual) + np.sum((x[spread > 0] / spread[spread > 0]) ** 2)
        return Point(x, spread, frames, states, residual, float(cost) if np.isfinite(cost) else math.inf)

    def cells(self, modes: np.ndarray) -> np.ndarray:
        """The values on the record's grid, without the padding."""
        inside: tuple[Any, ...] = (..., *(slice(len(x)) for x in self.record.space))
        return self.model.grid.to_cells(modes)[inside]

    def curvature(self, x: np.ndarray, spread: np.ndarray) -> Curvature:
        return Curvature(self.model, x, spread, self.weights, typical_diffusivity(self.model, self.record, x))


@dataclass(frozen=True, eq=False)
class Point:
    x: Float[np.ndarray, " unknowns"]
    spread: Float[np.ndarray, " unknowns"]
    frames: Float[np.ndarray, "frames *cells"]
    states: Float[np.ndarray, "steps+1 *modes"]
    residual: Float[np.ndarray, "frames *cells"]  # weighted
    cost: float  # chi-squared, with the priors


@dataclass(frozen=True, eq=False)
class Fit:
    """A point, and the cost near it as a function of the free parameters, with the nuisance at its best."""

    point: Point
    free: Int[np.ndarray, " free"]
    quadratic: Float[np.ndarray, "free+1 free+1"]  # of (step, 1), without the parameters' own priors
    following: Float[np.ndarray, "parameters+1 nuisance"]  # its change for each parameter's; last, for none
    gradient: Float[np.ndarray, " nuisance"]  # of half the misfit
    freedom: float  # of the nuisance

    @property
    def precision(self) -> Float[np.ndarray, "free free"]:
        return self.quadratic[:-1, :-1] + np.diag(self.point.spread[self.free] ** -2.0)

    @property
    def slope(self) -> Float[np.ndarray, " free"]:
        return self.quadratic[:-1, -1] + self.point.x[self.free] / self.point.spread[self.free] ** 2

    def step(self) -> Float[np.ndarray, " free"]:
        """The parameters' Newton step, within their bounds, and damped until it is short enough to trust."""
        room = np.array([LOWER, UPPER])[:, self.free] - self.point.x[self.free]
        for damping in (0, *np.geomspace(1e-2, 1e12, 43)):
            step = _bounded_newton(self.precision + np.diag(damping / _STRIDE[self.free] ** 2), self.slope, room)
            if (abs(step) <= _STRIDE[self.free]).all():
                break
        return step

    def gain(self, step: Float[np.ndarray, " free"]) -> float:
        """The fall in cost that the step promises, with the nuisance following."""
        prior = np.sum((self.point.x[self.free] / self.point.spread[self.free]) ** 2)
        return self.point.cost - (self.quadratic[-1, -1] + prior + step @ (2 * self.slope + self.precision @ step))

    def moved(self, step: Float[np.ndarray, " free"]) -> Float[np.ndarray, " unknowns"]:
        change = np.zeros(PARAMETERS + 1)
        change[self.free], change[-1] = step, 1
        return self.point.x + np.concatenate([change[:-1], change @ self.following])

    def directions(self) -> Float[np.ndarray, "free unknowns"]:
        return np.hstack([np.eye(PARAMETERS)[self.free], self.following[self.free]])


def descend(
    problem: Problem,
    x: np.ndarray,
    spread: np.ndarray,
    near: Fit | None,
    rival: float = math.inf,
    steps: int = MOST_STEPS,
) -> Fit:
    """The best fit from `x`. It is given up early if its cost cannot come near `rival`."""
    point = problem.at(x, spread)
    for count in range(steps):
        if count in (0, 3, 10):
            curvature = problem.curvature(point.x, spread)
        near = fit = linearise(problem, point, near, curvature, _LOOSE if point.cost > rival else _TIGHT)
        gain = fit.gain(step := fit.step())
        hopeless = point.cost - 3 * gain > rival and (count > 1 or (abs(step) < _STRIDE[fit.free] / 2).all())
        if gain < _SETTLED or hopeless or count == steps - 1:
            break
        change = fit.moved(step) - point.x
        trials = (problem.at(point.x + change / 2**halvings, spread) for halvings in range(8))
        point = next((trial for trial in trials if trial.cost < fit.point.cost), point)
        if fit.point.cost - point.cost < _SETTLED / 5:
            break
    return fit


def linearise(problem: Problem, point: Point, near: Fit | None, curvature: Curvature, tolerance: float) -> Fit:
    """The fit at `point`. The curvature of its parameters is right to the relative `tolerance`."""
    free, scale = np.flatnonzero(point.spread[:PARAMETERS]), point.spread[PARAMETERS:]
    unscale = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    rows = np.append(free, PARAMETERS)
    following = np.zeros((PARAMETERS + 1, len(scale))) if near is None else near.following * (scale > 0)
    following[-1] = 0
    directions = np.hstack([np.eye(PARAMETERS + 1, PARAMETERS)[rows], following[rows]])
    columns, back = differentiate(problem.model, point.x, problem.weights, directions, point.residual)
    # From here on each nuisance unknown is in units of its spread, so that its prior is the identity.
    priors = np.vstack([following[free], point.x[PARAMETERS:]]) * unscale
    quadratic, gradients = columns @ columns.T + priors @ priors.T, back * scale + priors
    basis = products = np.zeros((0, len(scale)))
    for _ in range(_MOST_SWEEPS):
        problem.tick()
        fit = Fit(point, free, quadratic, following, back[-1], curvature.freedom)
        search = _worst_directions(fit, gradients, curvature, tolerance)
        if not len(search):
            break
        search -= search @ products.T @ basis
        moves = np.pad(search * scale, [(0, 0), (PARAMETERS, 0)])
        product = differentiate(problem.model, point.x, problem.weights, moves)[1] * scale + search
        conjugate = _whitening(search @ product.T)
        search, product = conjugate @ search, conjugate @ product
        basis, products = np.vstack([basis, search]), np.vstack([products, product])
        amounts = gradients @ search.T
        following[rows] -= amounts @ search * scale
        gradients, quadratic = gradients - amounts @ product, quadratic - amounts @ amounts.T
    return Fit(point, free, quadratic, following, back[-1], curvature.freedom)


def _worst_directions(fit: Fit, gradients: np.ndarray, curvature: Curvature, tolerance: float) -> np.ndarray:
    """Up to six nuisance directions along which the step or the curvature is most wrong; none if both are right."""
    step = fit.step()
    allowed = max(_SETTLED, tolerance * fit.gain(step))
    curving = np.pad(_whitening(fit.precision), [(0, 0), (0, 1)]) / math.sqrt(tolerance)
    errors = np.vstack([curving, np.append(step, 1) / math.sqrt(allowed)]) @ gradients
    search = curvature.solve(errors)
    sizes, mixtures = np.linalg.eigh(errors @ search.T)
    return (mixtures.T @ search)[-6:] if sizes[-1] > 1 else search[:0]


def _whitening(matrix: np.ndarray) -> np.ndarray:
    """Rows W with W matrix Wᵀ = 1, leaving out the directions that rounding has swamped."""
    scale = np.maximum(np.diag(matrix), np.finfo(float).tiny) ** -0.5
    values, vectors = np.linalg.eigh(matrix * np.outer(scale, scale))
    keep = values > 1e-6
    return (vectors[:, keep] / np.sqrt(values[keep])).T * scale


def _bounded_newton(precision: np.ndarray, slope: np.ndarray, room: Float[np.ndarray, "2 free"]) -> np.ndarray:
    """The minimum of the quadratic within `room`, by pinning parameters at their bounds and releasing them."""
    step, pinned = np.zeros(len(slope)), np.zeros(len(slope), bool)
    for _ in range(8):
        loose = ~pinned
        pull = slope[loose] + precision[loose][:, pinned] @ step[pinned]
        step[loose] = -np.linalg.solve(precision[loose][:, loose], pull)
        outside = (step < room[0]) | (step > room[1])
        step = np.clip(step, *room)
        force = -(slope + precision @ step)
        released = pinned & np.where(step == room[0], force > 0, force < 0) & ~outside.any()
        if not (outside | released).any():
            break
        pinned = (pinned | outside) & ~released
    return step
