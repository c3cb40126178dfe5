"""The linearisation of a fit with a few parameters and thousands of nuisance unknowns.

Block conjugate gradients find how the nuisance follows the parameters. What remains is a small quadratic in the
parameters alone, which gives the step, the intervals and the tests.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from fraccore.diffusion.experiments.exposure import Exposure
from fraccore.diffusion.experiments.imaging import LAYOUT, PARAMETERS, Imaging
from fraccore.diffusion.experiments.record import FieldRecord
from fraccore.diffusion.methods.direct.hypothesis import NEUTRAL, FieldHypothesis
from fraccore.diffusion.methods.direct.nuisance import Curvature
from fraccore.diffusion.methods.direct.point import Point
from fraccore.diffusion.methods.direct.preconditioner import Preconditioner, Products, whitening
from fraccore.inference.descent import SETTLED, Quadratic, descend

_TIGHT, _LOOSE = 0.15, 0.5  # tolerances on the curvature, for a fit that leads and for one that trails
_MOST_SWEEPS = 16
MOST_STEPS = 24
FEWEST_FRAMES = 4  # With fewer, each is needed to tell α from D at all.
_NEAR = 0.3  # in each coordinate: the nuisance's curvature then serves as it is
_FEW_SWEEPS = 4  # A linearisation that needs no more has nothing to teach the next.
_REMEMBERED = 6  # linearisations


@dataclass(frozen=True, eq=False)
class FieldProblem:
    record: FieldRecord
    imaging: Imaging
    weights: Float[np.ndarray, "frames *cells"]  # zero where a value is missing
    tick: Callable[[], None]  # called between sweeps of the solver, so that the fit can be cancelled
    defect: Float[np.ndarray, "frames *cells"] | float = 0.0  # what a finer mesh would add to the frames
    settled: float = SETTLED  # the gain in chi-squared that is not worth a step

    def at(self, hypothesis: FieldHypothesis) -> Point:
        exposure, free = Exposure.of(self.imaging, hypothesis.x), hypothesis.prior_sd > 0
        with np.errstate(over="ignore", invalid="ignore"):  # A trial step may blow up.
            frames = exposure.frames + self.defect
            residual = self.weights * (frames - self.record.filled)
            cost = np.vdot(residual, residual) + np.sum((hypothesis.x[free] / hypothesis.prior_sd[free]) ** 2)
        cost = float(cost) if np.isfinite(cost) else math.inf
        return Point(self.record, self.weights, hypothesis, exposure, frames, residual, cost)

    def without_frames(self, block: Bool[np.ndarray, " frames"]) -> Self:
        weights = self.weights.copy()
        weights[block] = 0
        return dataclasses.replace(self, weights=weights)

    def curvature(self, hypothesis: FieldHypothesis) -> Curvature:
        return Curvature(self.imaging, self.record, hypothesis, self.weights)

    def fit(
        self,
        hypothesis: FieldHypothesis,
        near: "FieldFit | None" = None,
        rival: float = math.inf,
        steps: int = MOST_STEPS,
    ) -> "FieldFit":
        """The best fit from `hypothesis`. It is given up early if its cost cannot come near `rival`."""

        def linearise(point: Point, before: FieldFit | None) -> FieldFit:
            # The preconditioner need only be rough, and so is kept while the parameters stay near.
            kept = before and _is_near(point.hypothesis.x, before.curvature.x)
            curvature = before.curvature if before and kept else self.curvature(point.hypothesis)
            return self.linearise(
                point, before or near, curvature, _LOOSE if point.cost > rival else _TIGHT, for_step=True
            )

        fit, _, converged = descend(linearise, self.at(hypothesis), steps=steps, rival=rival, settled=self.settled)
        return dataclasses.replace(fit, converged=converged)

    def linearise(
        self, point: Point, near: "FieldFit | None", curvature: Curvature, tolerance: float, for_step: bool = False
    ) -> "FieldFit":
        """The fit at `point`. The curvature of its parameters is right to the relative `tolerance`.

        If it is only `for_step`, that is not asked of a step that gains most of the cost anyway.
        """
        x, prior_sd = point.hypothesis.x, point.hypothesis.prior_sd
        free, scale = np.flatnonzero(prior_sd[:PARAMETERS]), prior_sd[PARAMETERS:]
        unscale = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
        rows = np.append(free, PARAMETERS)
        following = np.zeros((PARAMETERS + 1, len(scale))) if near is None else near.following * (scale > 0)
        following[-1] = 0
        directions = np.hstack([np.eye(PARAMETERS)[free], following[free]])
        exposure, weights = point.exposure, self.weights
        columns = exposure.columns(weights, directions, point.residual)
        back = exposure.back(weights, columns)
        # From here on each nuisance unknown is in units of its prior deviation, so that its prior is the identity.
        priors = np.vstack([following[free], x[PARAMETERS:]]) * unscale
        products, gradients = columns @ columns.T + priors @ priors.T, back * scale + priors
        basis = images = np.zeros((0, len(scale)))
        known = [each for each in (near.known if near else ()) if _is_near(x, each.parameters)]
        power = float(np.vdot(weights, weights))
        preconditioner = Preconditioner(curvature.solve, known, scale, power)
        for sweeps in range(_MOST_SWEEPS + 1):
            self.tick()
            fit = FieldFit(self, point, free, products, following, back[-1], curvature)
            search = _worst_directions(fit, preconditioner, gradients, tolerance, for_step)
            if not len(search) or sweeps == _MOST_SWEEPS:
                break
            search -= search @ images.T @ basis
            moves = np.pad(search * scale, [(0, 0), (PARAMETERS, 0)])
            image = exposure.back(weights, exposure.columns(weights, moves)) * scale + search
            conjugate = whitening(search @ image.T)
            search, image = conjugate @ search, conjugate @ image
            basis, images = np.vstack([basis, search]), np.vstack([images, image])
            amounts = gradients @ search.T
            following[rows] -= amounts @ search * scale
            gradients, products = gradients - amounts @ image, products - amounts @ amounts.T
        if sweeps > _FEW_SWEEPS:
            known.append(Products(x[:PARAMETERS], basis * scale, (images - basis) * unscale / power))
        return dataclasses.replace(fit, known=tuple(known[-_REMEMBERED:]))


@dataclass(frozen=True, eq=False)
class FieldFit:
    """A point, and the cost near it as a function of the free parameters, with the nuisance at its best."""

    problem: FieldProblem
    point: Point
    free: Int[np.ndarray, " free"]
    products: Float[np.ndarray, "free+1 free+1"]  # the cost is their form in (step, 1), but for the parameters' priors
    following: Float[np.ndarray, "parameters+1 nuisance"]  # its change for each parameter's; last, for none
    gradient: Float[np.ndarray, " nuisance"]  # of half the misfit
    curvature: Curvature
    converged: bool = False
    known: tuple[Products, ...] = ()  # what this and the linearisations before it found of the curvature

    @property
    def hypothesis(self) -> FieldHypothesis:
        return self.point.hypothesis

    @property
    def record(self) -> FieldRecord:
        return self.problem.record

    @functools.cached_property
    def quadratic(self) -> Quadratic:
        x, prior_sd = self.hypothesis.x[self.free], self.hypothesis.prior_sd[self.free]
        return Quadratic(
            _positive(self.products[:-1, :-1]) + np.diag(prior_sd**-2.0),
            self.products[:-1, -1] + x / prior_sd**2,
            LAYOUT.box[:, self.free] - x,
            np.minimum(LAYOUT.step_scales[self.free], prior_sd * 1e3),
            self.point.cost - self.products[-1, -1] - np.sum((x / prior_sd) ** 2),
        )

    def among(self, *names: str) -> np.ndarray:
        """Which of the free parameters have these names."""
        return LAYOUT.mask(*names)[self.free]

    def moved(self, step: Float[np.ndarray, " free"], length: float = 1.0) -> FieldHypothesis:
        change = np.zeros(PARAMETERS + 1)
        change[self.free], change[-1] = step, 1
        x = self.hypothesis.x + length * np.concatenate([change[:-1], change @ self.following])
        return dataclasses.replace(self.hypothesis, x=x)

    def trial(self, step: np.ndarray, length: float) -> Point:
        return self.problem.at(self.moved(step, length))

    def step_with(self, pinned: np.ndarray, moves: np.ndarray | float = 0.0) -> Float[np.ndarray, " free"]:
        """Newton's step, if the parameters that are `pinned` make the given `moves`."""
        precision, step = self.quadratic.precision, np.where(pinned, moves, 0.0)
        step[~pinned] = -np.linalg.solve(
            precision[~pinned][:, ~pinned], (self.quadratic.gradient + precision @ step)[~pinned]
        )
        return step

    def gain_with(self, free: np.ndarray, dropped: np.ndarray) -> float:
        """The fall in the cost, to second order, if only the `free` parameters move, and the `dropped` ones go."""
        whole, free = self.quadratic, free & ~dropped
        step = np.where(dropped, (NEUTRAL - self.hypothesis.x[:PARAMETERS])[self.free], 0.0)
        gradient = whole.gradient + whole.precision @ step
        if free.any():
            limits = whole.to_bounds[:, free], np.full(free.sum(), np.inf)
            step[free] = Quadratic(whole.precision[np.ix_(free, free)], gradient[free], *limits).step()
        return whole.gain(step)

    def again(self, hypothesis: FieldHypothesis | None = None, steps: int = MOST_STEPS, **changes: Any) -> "FieldFit":
        """The best fit from here, under another hypothesis or with changes to the problem."""
        return dataclasses.replace(self.problem, **changes).fit(hypothesis or self.hypothesis, self, steps=steps)

    def widened(self, hypothesis: FieldHypothesis, tolerance: float = 0.1, **changes: Any) -> "FieldFit":
        """The same point with more parameters freed: what would happen, to second order, if they were fitted."""
        problem = dataclasses.replace(self.problem, **changes)
        return problem.linearise(problem.at(hypothesis), self, self.curvature, tolerance)


def _is_near(x: np.ndarray, other: np.ndarray) -> bool:
    return bool(abs(x[:PARAMETERS] - other[:PARAMETERS]).max() < _NEAR)


def _worst_directions(
    fit: FieldFit, preconditioner: Preconditioner, gradients: np.ndarray, tolerance: float, for_step: bool
) -> np.ndarray:
    """The nuisance directions along which the step or the curvature is wrong; none if both are right."""
    quadratic = fit.quadratic
    step = quadratic.step()
    gain = quadratic.gain(step)
    errors = np.append(step, 1)[None] @ gradients / math.sqrt(max(fit.problem.settled, tolerance * gain))
    # A step that gains a third of the cost has at least a third of what any could.
    if not for_step or gain < fit.point.cost / 3:
        errors = np.vstack([whitening(quadratic.precision) @ gradients[:-1] / math.sqrt(tolerance), errors])
    search = preconditioner(errors)
    sizes, mixtures = np.linalg.eigh(errors @ search.T)
    return mixtures.T[sizes > 1] @ search


def _positive(matrix: np.ndarray) -> np.ndarray:
    """Without the negative curvature that single precision leaves where the nuisance cancels a parameter."""
    scale = np.sqrt(abs(np.diag(matrix))) + 1e-6
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    return vectors * np.maximum(values, 0) @ vectors.T * np.outer(scale, scale)
