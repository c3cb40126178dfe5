"""Profile-likelihood intervals, which stay true where a parameter runs off towards a limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Monitor, Progress
from fraccore.inference.series.diagnostics import Diagnostics
from fraccore.inference.series.problem import BATCH, Batch, Point
from fraccore.inference.stacks import by_stacks, gathered

_UNBOUNDED = 20.0  # strides
_ROUNDS = 14
_NONLINEAR = 0.15  # An end that lies this much beyond the linearised one takes part in the bands.


@dataclass(frozen=True, eq=False)
class Intervals:
    half_widths: Float[
        np.ndarray, "coordinates 2"
    ]  # the distances down and up to the ends; infinite where there is none
    extremes: tuple[Point, ...]  # the fits at those ends that the linearised spread would miss


class _Ends:
    """Both ends of each free parameter's interval in each of some fits, as they are closed in on."""

    def __init__(self, all_diagnostics: Sequence[Diagnostics]) -> None:
        optima, problem = [one.optimum for one in all_diagnostics], all_diagnostics[0].optimum.problem
        covariance, thresholds = gathered(all_diagnostics, "covariance", "thresholds").values()
        best, cost, lower, upper = gathered(optima, "point", "cost", "problem.lower", "problem.upper").values()
        box = np.stack([lower, upper], -1)
        self.owner, self.index, self.side = own = np.nonzero(np.stack([lower < upper] * 2, -1))
        self.sign, self.own = 2 * self.side - 1, np.eye(best.shape[1], dtype=bool)[self.index]
        self.best, self.cost, self.thresholds = best[self.owner], cost[self.owner], thresholds[own[:2]]
        self.valley = covariance[own[:2]]  # as the covariance points
        self.linear = np.sqrt(self.valley[self.own])
        self.step_scale = np.array([one.step_scale for one in problem.parameters])[self.index]
        self.half_widths = np.minimum(np.abs(box[own] - best[own[:2]]), _UNBOUNDED * self.step_scale)
        guess = self.linear * np.sqrt(self.thresholds / thresholds.max(1)[self.owner])
        self.distance, self.done = np.minimum.reduce([guess, self.half_widths, self.step_scale]), self.half_widths == 0
        self.point = self.best.copy()  # the fit with the parameter held at the farthest distance known to be inside
        # Each is a distance, and the root of the cost's rise there, 1 being the end.
        self.inside, self.outside = np.zeros((2, len(guess))), np.full((2, len(guess)), np.nan)

    def starts(self) -> Point:
        """The other parameters start where the valley has led so far."""
        direction = np.where(self.inside[0, :, None], self.point - self.best, self.valley)
        with np.errstate(divide="ignore", invalid="ignore"):
            move = direction * (self.sign * self.distance / direction[self.own])[:, None]
        near = np.abs(move).max(1) < 3 * np.maximum(self.distance, 1)
        start = np.where(near[:, None], self.best + move, self.point)
        return np.where(self.own, self.best + (self.sign * self.distance)[:, None], start)

    def observe(self, some: np.ndarray, costs: np.ndarray, points: Point) -> None:
        height = np.sqrt((costs - self.cost[some]) / self.thresholds[some]).clip(1e-9, 1e6)
        distance, half_widths, within = self.distance[some], self.half_widths[some], height < 1.1
        self.inside[:, some[within]], self.point[some[within]] = (distance[within], height[within]), points[within]
        self.outside[:, some[~within]] = distance[~within], height[~within]
        (near, low), (far, high), there = self.inside[:, some], self.outside[:, some], np.abs(height - 1) < 0.1
        farther = distance * np.where(there, 1 / height, np.minimum(1.05 / height, 4))
        between = near + (far - near) * ((1 - low) / (high - low)).clip(0.15, 0.85)
        self.distance[some] = np.where(there | np.isnan(far), np.minimum(farther, half_widths), between)
        self.done[some] = there | (np.isnan(far) & (distance >= half_widths))

    def intervals(self, count: int) -> list[Intervals]:
        half_widths = np.zeros((count, self.best.shape[1], 2))
        bounded = self.distance < _UNBOUNDED * self.step_scale
        half_widths[self.owner, self.index, self.side] = np.where(bounded, self.distance, np.inf)
        extremes: dict[int, list[Point]] = {}
        for end in np.flatnonzero(self.distance > np.minimum((1 + _NONLINEAR) * self.linear, self.step_scale)):
            extremes.setdefault(self.owner[end], []).append(self.point[end])
        return [Intervals(own, tuple(extremes.get(owner, ()))) for owner, own in enumerate(half_widths)]


def profile(all_diagnostics: Sequence[Diagnostics], monitor: Monitor) -> list[Intervals]:
    """Hold each parameter farther and farther off, fitting the others again, until the cost has risen by its slack."""

    def profiled(all_diagnostics: Sequence[Diagnostics]) -> list[Intervals]:
        problems, ends = [one.optimum.problem for one in all_diagnostics], _Ends(all_diagnostics)
        batch, first = Batch(problems), problems[0]
        for number in range(_ROUNDS):
            if not (some := np.flatnonzero(~ends.done)).size:
                break
            monitor(Progress(number / _ROUNDS, "Finding the intervals"))
            starts, held = (batch.padded(first, part[some]) for part in (ends.starts(), ends.own))
            found = batch.solve(ends.owner[some], starts, held, steps=60, tolerance=1e-4)
            ends.observe(some, np.maximum(found.cost, ends.cost[some]), found.parameters[:, first.places])
        return ends.intervals(len(all_diagnostics))

    forms = (
        (problem.program, problem.name, len(problem.lower)) for problem in (a.optimum.problem for a in all_diagnostics)
    )
    return by_stacks(profiled, forms, all_diagnostics, most=BATCH)
