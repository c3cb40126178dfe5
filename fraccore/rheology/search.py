"""The direct method: least squares from many starts, for many models and specimens in one batch."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fraccore.data import Monitor, portion, silent
from fraccore.fitting.least_squares import least_squares
from fraccore.fitting.padding import bucket, pad
from fraccore.rheology.model import Model, Point
from fraccore.rheology.reduction import Reduction
from fraccore.rheology.response import ROWS, padded_joints, respond, slots_for

_FIRST_STEPS = 20  # enough to tell which starts are worth finishing
_FINALISTS = 2
_ORDER_STEP = 0.25  # a change in an order that counts as much as one e-fold in a coefficient


@dataclass(frozen=True, eq=False)
class Task:
    """One model on one specimen's tests. Each test counts equally, whatever its length."""

    model: Model
    tests: tuple[Reduction, ...]

    @functools.cached_property
    def weights(self) -> list[float]:
        mean = np.mean([test.count for test in self.tests])
        return [float(np.sqrt(mean / test.count)) for test in self.tests]

    @functools.cached_property
    def covered(self) -> tuple[float, float]:
        return min(test.covered[0] for test in self.tests), max(test.covered[1] for test in self.tests)

    @property
    def unknowns(self) -> int:
        return int(self.model.free.sum()) + sum(test.extra_parameters for test in self.tests)

    @functools.cached_property
    def metric(self) -> Float[np.ndarray, "parameters parameters"]:
        """Steps are measured by the elements' moduli in the middle of the data, so that units play no part."""
        per_element = [[1, -np.log(self.covered).mean()], [0, 1 / _ORDER_STEP]]
        root = np.kron(np.eye(len(self.model.lower) // 2), per_element) @ self.model.chart
        return root.T @ root

    def cost(self, point: Point) -> float:
        errors = [test.mixing @ test.linearise(self.model, point)[0] - test.target for test in self.tests]
        return sum(weight**2 * error @ error for weight, error in zip(self.weights, errors, strict=True))


class Optimum(NamedTuple):
    task: Task
    point: Point
    cost: float


class _Problem(NamedTuple):
    joints: Any
    chart: Any
    kind: Any
    log_time: Any
    logarithmic: Any
    mixing: Any
    target: Any


class Solver:
    """Tasks padded to one shape, to be solved from any starts within any bounds."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self.tasks, self.size = tasks, 2 * max(slots_for(task.model) for task in tasks)
        rows = bucket(max(sum(len(test.kind) for test in task.tests) for task in tasks), ROWS)
        problems = [_problem(task, self.size // 2, rows) for task in tasks]
        self.problems = _Problem(*map(np.stack, zip(*problems, strict=True)))
        self.metrics = np.stack([_embedded(task.metric, self.size) for task in tasks])

    def solve(
        self,
        owners: Sequence[int],
        starts: Sequence[Point],
        held: Sequence[int] | None = None,
        **settings: Any,
    ) -> list[Optimum]:
        """Start i belongs to task `owners[i]`, and keeps its coordinate `held[i]` as it is."""
        box = np.zeros((3, len(owners), self.size))
        for row, (owner, start) in enumerate(zip(owners, starts, strict=True)):
            box[:, row, : len(start)] = start, self.tasks[owner].model.lower, self.tasks[owner].model.upper
            if held is not None:
                box[:, row, held[row]] = start[held[row]]
        index = np.asarray(owners)
        found = least_squares(
            _linearise, box[0], self.problems, owners=index, lower=box[1], upper=box[2], metric=self.metrics[index],
            **settings,
        )  # fmt: skip
        solutions = zip(owners, starts, *found, strict=True)
        return [Optimum(self.tasks[owner], point[: len(start)], cost) for owner, start, point, cost in solutions]


def search(tasks: Sequence[Task], seed: int = 0, monitor: Monitor = silent) -> list[Optimum]:
    """The best fit of each task."""
    solver, starts = Solver(tasks), [_starts(task, seed) for task in tasks]
    owners = [owner for owner, points in enumerate(starts) for _ in points]
    points = [point for points in starts for point in points]
    rough = iter(solver.solve(owners, points, steps=_FIRST_STEPS, tolerance=1e-4, monitor=portion(monitor, 0, 0.7)))
    finalists = [sorted((next(rough) for _ in points), key=lambda found: found.cost)[:_FINALISTS] for points in starts]
    owners = [owner for owner, best in enumerate(finalists) for _ in best]
    points = [found.point for best in finalists for found in best]
    polished = iter(solver.solve(owners, points, steps=300, monitor=portion(monitor, 0.7, 1)))
    winners = [min((next(polished) for _ in best), key=lambda found: found.cost) for best in finalists]
    return [found._replace(point=found.task.model.tidied(found.point)) for found in winners]


def _starts(task: Task, seed: int) -> Float[np.ndarray, "starts parameters"]:
    """Give each element a random order, and make it as stiff as the data at a random time within them."""
    model, rng = task.model, np.random.default_rng(seed)
    elements = len(model.lower) // 2
    count = max(5 * (elements - 1), 1)

    def stratified() -> np.ndarray:
        return (
            rng.permuted(np.tile(np.arange(count), (elements, 1)), axis=1).T + rng.random((count, elements))
        ) / count

    log_time, log_level = (np.concatenate([getattr(t, name) for t in task.tests]) for name in ("log_time", "log_level"))
    rising = np.argsort(log_time)
    orders = model.lower[1::2] + (model.upper - model.lower)[1::2] * (0.05 + 0.9 * stratified())
    pivots = np.log(task.covered[0]) + np.ptp(np.log(task.covered)) * stratified()
    sizes = np.interp(pivots, log_time[rising], log_level[rising]) + orders * pivots
    return np.stack([sizes, orders], axis=2).reshape(count, -1) @ model.chart.T


def _problem(task: Task, slots: int, rows: int) -> _Problem:
    mixing, target, first = np.zeros((rows, rows)), np.zeros(rows), 0
    for test, weight in zip(task.tests, task.weights, strict=True):
        equations, columns = test.mixing.shape
        mixing[first : first + equations, first : first + columns] = weight * test.mixing
        target[first : first + equations] = weight * test.target
        first += columns
    kind, log_time, logarithmic = (
        pad(np.concatenate([getattr(test, name) for test in task.tests]), rows)
        for name in ("kind", "log_time", "logarithmic")
    )
    chart = _embedded(task.model.chart, 2 * slots)
    return _Problem(padded_joints(task.model, slots), chart, kind, log_time, logarithmic, mixing, target)


def _embedded(matrix: np.ndarray, size: int) -> np.ndarray:
    larger = np.eye(size)
    larger[: len(matrix), : len(matrix)] = matrix
    return larger


def _linearise(point: Array, problem: _Problem) -> tuple[Array, Array]:
    values, slopes = respond(problem.joints, problem.chart @ point, problem.kind, problem.log_time)
    slopes /= jnp.where(problem.logarithmic, values, 1.0)[:, None]
    values = jnp.where(problem.logarithmic, jnp.log(values), values)
    return problem.mixing @ values - problem.target, problem.mixing @ slopes @ problem.chart
