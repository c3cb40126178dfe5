"""Maximum likelihood for a mixture of Gaussian populations, by Fisher scoring."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy import linalg

from fraccore.inference.descent import Quadratic, descend
from fraccore.tracks.likelihood import Whitened
from fraccore.tracks.motion import UNKNOWN_SHARE, AbstractMotion, Coordinates, OtherResiduals
from fraccore.tracks.pieces import Pieces

_MOST_ITERATIONS = 60
_NUDGE = 1e-6  # of a coordinate's step scale, for differences of the autocovariance
_LEAST_LEFT = 0.02  # of the information: far from the optimum, Louis's formula can leave none, or less than none


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model at one point. A track belongs to one population throughout, so the likelihoods of tracks are mixed."""

    pieces: Pieces
    motion: AbstractMotion
    point: Float[np.ndarray, " parameters"]
    populations: tuple[Whitened, ...]  # none, if the model is impossible here
    cost: float  # -2 log L
    others: tuple[OtherResiduals, ...]  # of whatever else is known
    memberships: Float[np.ndarray, "populations tracks"]  # the probability that each track belongs to each

    @classmethod
    def of(cls, pieces: Pieces, motion: AbstractMotion, point: np.ndarray) -> Self:
        at = motion.coordinates(point)
        try:
            populations = tuple(Whitened.of(pieces, row) for row in motion.autocovariances(at, pieces.width))
        except np.linalg.LinAlgError:
            return cls(pieces, motion, point, (), math.inf, (), np.zeros((0, pieces.tracks)))
        logs = motion.log_shares(at)[:, None] - np.array([population.costs for population in populations]) / 2
        totals = np.logaddexp.reduce(logs)
        others = [motion.other_data(at)] if motion.other_data else []
        mean, deviation = UNKNOWN_SHARE
        weight = np.array([1 / deviation])
        others += [OtherResiduals(weight * (at[name] - mean), {name: weight}) for name in motion.unknown_shares]
        cost = float(sum(other.values @ other.values for other in others) - 2 * totals.sum())
        memberships = np.exp(logs - totals) * (pieces.counts > 0)
        return cls(pieces, motion, point, populations, cost, tuple(others), memberships)

    @property
    def at(self) -> dict[str, float]:
        return self.motion.coordinates(self.point)


@dataclass(frozen=True, eq=False)
class Linearisation:
    point: Evaluation

    @functools.cached_property
    def jacobians(self) -> Float[np.ndarray, "populations parameters 1+width"]:
        """Of each population's log share, and then of its autocovariance."""
        motion, width = self.point.motion, self.point.pieces.width

        def both(point: np.ndarray) -> np.ndarray:
            at = motion.coordinates(point)
            return np.column_stack([motion.log_shares(at), motion.autocovariances(at, width)])

        return differences(both, motion, self.point.point).transpose(1, 0, 2)

    @functools.cached_property
    def gradients(self) -> Float[np.ndarray, "populations tracks parameters"]:
        """Of -log L for each track, were it known to belong to each population."""
        pairs = zip(self.point.populations, self.jacobians, strict=True)
        return np.array([population.gradients(jacobian[:, 1:]) - jacobian[:, 0] for population, jacobian in pairs])

    @functools.cached_property
    def track_gradients(self) -> Float[np.ndarray, "tracks parameters"]:
        return np.einsum("kt,ktp->tp", self.point.memberships, self.gradients)

    def information(self, of_population: Callable[..., np.ndarray]) -> Float[np.ndarray, "parameters parameters"]:
        """That which known memberships would give, less what is lost by not knowing them (Louis 1982)."""
        evaluation = self.point
        complete = self._of_others[1].copy()
        for population, jacobian, weights in zip(
            evaluation.populations, self.jacobians, evaluation.memberships, strict=True
        ):
            own = np.flatnonzero(jacobian[:, 1:].any(1))
            if own.size:
                complete[np.ix_(own, own)] += of_population(population, jacobian[own, 1:], weights)
            complete += weights.sum() * np.outer(jacobian[:, 0], jacobian[:, 0])
        if len(evaluation.populations) == 1:
            return complete
        spread = (self.gradients - self.track_gradients) * np.sqrt(evaluation.memberships)[..., None]
        spread = spread.reshape(-1, len(complete))
        return complete - bounded_by(spread.T @ spread, complete, 0, 1 - _LEAST_LEFT)

    @functools.cached_property
    def quadratic(self) -> Quadratic:
        gradient = self.track_gradients.sum(0) + self._of_others[0]
        return quadratic_of(self.point.motion, self.point.point, self.information(Whitened.rough_information), gradient)

    def trial(self, step: np.ndarray, length: float) -> Evaluation:
        return Evaluation.of(self.point.pieces, self.point.motion, self.point.point + length * step)

    @functools.cached_property
    def _of_others(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the information of the other residuals."""
        names = self.point.motion.parameters
        gradient, information = np.zeros(len(names)), np.zeros((len(names), len(names)))
        for values, derivatives in self.point.others:
            jacobian = np.array([derivatives.get(name, np.zeros(len(values))) for name in names])
            gradient += jacobian @ values
            information += jacobian @ jacobian.T
        return gradient, information


def maximise(
    pieces: Pieces, motion: AbstractMotion, start: Coordinates, rival: float = math.inf
) -> tuple[Linearisation, bool]:
    """The best point near `start`, and whether it was reached. A fit that cannot come near `rival` is given up."""
    first = Evaluation.of(pieces, motion, point_of(motion, start))
    if not first.populations:
        return Linearisation(first), False
    if not motion.parameters:
        return Linearisation(first), True
    found = descend(lambda point, _: Linearisation(point), first, steps=_MOST_ITERATIONS, rival=rival)
    return found.local, found.converged


def point_of(motion: AbstractMotion, at: Coordinates) -> Float[np.ndarray, " parameters"]:
    return np.clip([at[name] for name in motion.parameters], *box_of(motion))


def box_of(motion: AbstractMotion) -> Float[np.ndarray, "2 parameters"]:
    ends = [[each.coordinate(each.low), each.coordinate(each.high)] for each in motion.parameters.values()]
    return np.reshape(ends, (-1, 2)).T


def step_scales_of(motion: AbstractMotion) -> Float[np.ndarray, " parameters"]:
    return np.array([parameter.step_scale for parameter in motion.parameters.values()])


def quadratic_of(motion: AbstractMotion, point: np.ndarray, information: np.ndarray, gradient: np.ndarray) -> Quadratic:
    return Quadratic(information, gradient, box_of(motion) - point, step_scales_of(motion))


def differences(
    function: Callable[[np.ndarray], np.ndarray], motion: AbstractMotion, point: np.ndarray
) -> Float[np.ndarray, "parameters *values"]:
    """The derivatives of a function of the point, by differences that stay within the bounds."""
    nudges = _NUDGE * step_scales_of(motion)
    nudges[point + nudges > box_of(motion)[1]] *= -1
    value = function(point)
    slopes = [(function(point + shift) - value) / shift.sum() for shift in np.diag(nudges)]
    return np.reshape(slopes, (len(point), *value.shape))


def bounded_by(matrix: np.ndarray, reference: np.ndarray, low: float, high: float) -> np.ndarray:
    """A symmetric matrix, changed so that in every direction it is from `low` to `high` times the `reference`."""
    sizes = np.sqrt(np.maximum(np.diag(reference), 1e-300))
    scale = np.outer(sizes, sizes)
    regular = reference / scale + 1e-10 * np.eye(len(sizes))  # A parameter may have no effect at all.
    ratios, vectors = linalg.eigh(matrix / scale, regular)
    duals = regular @ vectors
    return (duals * ratios.clip(low, high)) @ duals.T * scale
