"""What the residuals at an optimum say: how well the model fits, and how far its parameters could move."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Monitor, Progress
from fraccore.fitting.intervals import Scatter, cosine_transform, scatter, student_factor
from fraccore.rheology.model import Point
from fraccore.rheology.search import Optimum, Solver

_PRECISION = 1e-7  # No residual is trusted below this: the responses are no more exact.
_VAGUE = 10.0  # a step, in the task's metric, beyond which linearising means nothing
_UNBOUNDED = 20.0  # e-folds of a coefficient
_PROFILE_ROUNDS = 14


@dataclass(frozen=True, eq=False)
class Appraisal:
    """An optimum with the statistics of its residuals, which may be correlated and of unequal size."""

    optimum: Optimum
    responses: tuple[np.ndarray, ...]  # of each test
    misfits: tuple[float, ...]  # the RMS residual of each test
    scatters: tuple[Scatter, ...]
    variance: float  # what one needless parameter would gain in the cost
    slack: Float[np.ndarray, " parameters"]  # the rise in the cost at the ends of each parameter's interval
    spread: Float[np.ndarray, "parameters parameters"]  # the covariance, scaled so that it gives 95 % half-widths
    influence: Float[np.ndarray, " elements"]  # the RMS effect of an e-fold in each element's coefficient
    descent: Float[np.ndarray, " parameters"]  # the Gauss-Newton step that is left to take

    @property
    def adequate(self) -> bool:
        pairs = zip(self.optimum.task.tests, self.scatters, strict=True)
        return all(noise.systematic <= test.tolerable for test, noise in pairs)


def appraise(optimum: Optimum) -> Appraisal:
    task, free = optimum.task, optimum.task.model.free
    responses, jacobians = zip(*(test.linearise(task.model, optimum.point) for test in task.tests), strict=True)
    jacobians = tuple(weight * jacobian for weight, jacobian in zip(task.weights, jacobians, strict=True))
    whole, metric = np.concatenate(jacobians), task.metric[np.ix_(free, free)]
    # In these coordinates the metric is the identity and the curvature is diagonal.
    unscale = np.linalg.inv(np.linalg.cholesky(metric).T)
    _, sizes, turn = np.linalg.svd(whole[:, free] @ unscale, full_matrices=False)
    axes, sizes = unscale @ turn.T, np.maximum(sizes, 1e-9 * sizes.max(initial=1e-100))

    misfits, scatters, variances, gradients, lengths = [], [], [], [], np.zeros(free.sum())
    for test, weight, values, jacobian in zip(task.tests, task.weights, responses, jacobians, strict=True):
        residuals, directions = weight * test.residuals(values), test.lift(jacobian[:, free] @ axes / sizes)
        effects = directions @ (axes / sizes).T  # of each residual on each parameter
        noise = scatter(residuals, directions)
        variance = _parameter_variance(residuals, effects, noise) + (weight * test.shared_error(values) @ effects) ** 2
        misfits.append(math.sqrt(np.mean(residuals**2)) / weight)
        scatters.append(noise.scaled(1 / weight))
        variances.append(variance * student_factor(noise.freedom) ** 2)
        gradients.append(weight * (test.mixing @ values - test.target) @ jacobian[:, free] @ axes / sizes**2 @ axes.T)
        lengths += (effects**2).sum(0)

    count = sum(test.count for test in task.tests)
    slack, spread, descent = np.zeros(len(free)), np.zeros((len(free),) * 2), np.zeros(len(free))
    squared_widths = np.maximum(np.sum(variances, 0), _between_tests(np.array(gradients)))
    slack[free] = np.maximum(squared_widths / np.maximum(lengths, 1e-300), count * _PRECISION**2)
    spread[np.ix_(free, free)] = axes / (sizes**2 / (slack.max() or 1) + _VAGUE**-2) @ axes.T
    descent[free] = -np.sum(gradients, 0)
    pooled = np.mean([noise.variance * weight**2 for noise, weight in zip(scatters, task.weights, strict=True)])
    influence = np.linalg.norm((whole @ task.model.chart)[:, ::2], axis=0) / math.sqrt(count)
    variance = max(float(pooled), count * _PRECISION**2)
    return Appraisal(optimum, responses, tuple(misfits), tuple(scatters), variance, slack, spread, influence, descent)


def _parameter_variance(residuals: np.ndarray, effects: np.ndarray, noise: Scatter) -> np.ndarray:
    """The larger of the usual estimate and a sandwich one, which sees where the large residuals lie."""
    scores = effects * residuals[:, None]
    low = scores if noise.band == len(scores) else cosine_transform(scores)[: noise.band]
    return np.maximum(noise.variance * (effects**2).sum(0), len(scores) * (low**2).sum(0) / max(noise.freedom, 0.5))


def _between_tests(pulls: Float[np.ndarray, "tests parameters"]) -> np.ndarray:
    """Squared half-widths from the way that replicates or different tests pull the parameters apart."""
    count = len(pulls)
    return count / max(count - 1, 1) * pulls.var(0) * count * student_factor(count - 1) ** 2


@dataclass
class End:
    """One end of a parameter's profile-likelihood interval, as it is closed in on."""

    owner: int
    index: int
    sign: int
    reach: float  # how far the parameter may go
    distance: float
    point: Point  # the fit with the parameter held at the farthest distance known to be inside
    inside: tuple[float, float] = (0.0, 0.0)  # a distance, and the root of the cost's rise there, 1 being the end
    outside: tuple[float, float] | None = None
    done: bool = False

    def observe(self, height: float, point: Point) -> None:
        if height < 1.1:
            self.inside, self.point = (self.distance, height), point
        else:
            self.outside = self.distance, height
        if abs(height - 1) < 0.1:
            self.distance, self.done = min(self.distance / height, self.reach), True
        elif self.outside is None:
            self.done = self.distance >= self.reach
            self.distance = min(self.distance * min(1.05 / max(height, 1e-9), 4), self.reach)
        else:
            (near, low), (far, high) = self.inside, self.outside
            self.distance = near + (far - near) * min(max((1 - low) / (high - low), 0.15), 0.85)

    @property
    def unbounded(self) -> bool:
        return self.distance >= _UNBOUNDED


def profile(appraisals: Sequence[Appraisal], monitor: Monitor) -> list[list[End]]:
    """Hold each parameter farther and farther off, fitting the others again, until the cost has risen by its slack."""
    solver = Solver([appraisal.optimum.task for appraisal in appraisals])
    ends = [_first_guesses(owner, appraisal) for owner, appraisal in enumerate(appraisals)]
    for number in range(_PROFILE_ROUNDS):
        if not (unsettled := [end for own in ends for end in own if not end.done]):
            break
        monitor(Progress(number / _PROFILE_ROUNDS, "Finding the intervals"))
        starts = [_moved(appraisals[end.owner], end) for end in unsettled]
        owners, held = [end.owner for end in unsettled], [end.index for end in unsettled]
        for end, found in zip(unsettled, solver.solve(owners, starts, held, steps=60, tolerance=1e-5), strict=True):
            appraisal = appraisals[end.owner]
            rise = max(found.cost - appraisal.optimum.cost, 0) / appraisal.slack[end.index]
            end.observe(min(math.sqrt(rise), 1e6), found.point)
    return ends


def _first_guesses(owner: int, appraisal: Appraisal) -> list[End]:
    model, point, ends = appraisal.optimum.task.model, appraisal.optimum.point, []
    for index in np.flatnonzero(model.free):
        linear = math.sqrt(appraisal.spread[index, index] * appraisal.slack[index] / appraisal.slack.max())
        for sign, limit in ((-1, model.lower), (1, model.upper)):
            reach = min(abs(limit[index] - point[index]), _UNBOUNDED)
            distance = min(linear, reach, 0.2 if index % 2 else 2.0)
            ends.append(End(owner, int(index), sign, reach, distance, point, done=not reach))
    return ends


def _moved(appraisal: Appraisal, end: End) -> Point:
    """The other parameters start where the valley has led so far, or at first where the covariance points."""
    best = appraisal.optimum.point
    direction = end.point - best if end.inside[0] else appraisal.spread[end.index]
    move = direction * end.sign * end.distance / direction[end.index]
    held = best[end.index] + end.sign * end.distance
    start = best + move if np.abs(move).max() < 3 * max(end.distance, 1) else end.point.copy()
    start[end.index] = held
    return start
