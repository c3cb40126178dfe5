"""One hypothesis on one specimen's readings, and the search for its best fit."""

import abc
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import jax
import numpy as np
from jaxtyping import Float, Int

from fraccore.data import Monitor, portion, silent
from fraccore.inference.least_squares import Linearise, Solution, least_squares
from fraccore.inference.parameters import Parameter
from fraccore.inference.series.readings import Readings
from fraccore.inference.stacks import alike, by_stacks

Point = Float[np.ndarray, "*stack coordinates"]

BATCH = 4096  # problems, whose arrays take some tens of MB


class Residuals(NamedTuple):
    """Model minus data along one series, whitened, and as shares of its signal."""

    values: Float[np.ndarray, "*stack count"]
    jacobian: Float[np.ndarray, "*stack count coordinates"]
    gradient: Point  # half the gradient of the series' cost
    tolerable: Any  # the largest systematic part that does not matter
    strength: Any  # the RMS of the model itself, or of its change if the readings go by their spread, on that scale
    shared: Float[np.ndarray, "*stack count"] | None = None  # the effect of one deviation of an error that all share
    replicates: Int[np.ndarray, "*stack count"] | None = None  # the specimen that each is of
    # For each stage that is also judged on its own scale: its first row, its end, and the spread of its readings.
    stages: Float[np.ndarray, "*stack stages 3"] | None = None


class Program(NamedTuple):
    """The compiled form of a problem. Problems with equal programs are solved in one batch."""

    linearise: Linearise
    size: int  # of its padded vector of coordinates
    shape: Hashable  # whatever else sets the shapes of its arrays
    lanes: int = 1  # how many starts a processor should take side by side


class AbstractProblem(abc.ABC):
    """The cost is the sum of each series' squared residuals times its weight squared, less a constant.

    Problems of one `form` can be `stacked` into one, whose arrays, points and metric have a leading axis.
    """

    name: str
    parameters: Sequence[Parameter]  # one for each coordinate
    lower: Point
    upper: Point  # Equal bounds hold a coordinate.
    counts: Sequence[int]  # of the readings in each series
    program: Program
    places: Int[np.ndarray, " coordinates"]  # where the coordinates stand in the program's vector
    # The steps and the tolerance that tell which starts are worth finishing, how many are, and those that finish them.
    stages: ClassVar[tuple[tuple[int, float, int], ...]] = ((20, 1e-4, 2), (300, 1e-7, 1))

    @property
    @abc.abstractmethod
    def metric(self) -> Float[np.ndarray, "*stack coordinates coordinates"]:
        """In which a step of length 1 is large."""

    @property
    @abc.abstractmethod
    def readings(self) -> Sequence[Readings]:
        """Of each series."""

    @property
    def form(self) -> Hashable:
        return self

    @classmethod
    def stacked(cls, members: Sequence[Self]) -> Self:
        raise NotImplementedError

    @property
    def free(self) -> np.ndarray:
        return self.lower < self.upper

    @property
    def unknowns(self) -> int:
        return int(self.free.sum())

    @property
    def weights(self) -> list[float]:
        """Each series counts equally, whatever its length, since its model's error does not fall with that."""
        return [(sum(self.counts) / len(self.counts) / count) ** 0.5 for count in self.counts]

    @abc.abstractmethod
    def arrays(self) -> Any:
        """What the program's `linearise` takes besides a point."""

    @abc.abstractmethod
    def starts(self, seed: int) -> Float[np.ndarray, "*stack starts coordinates"]: ...

    @abc.abstractmethod
    def residuals(self, point: Point) -> Sequence[Residuals]: ...

    def plausible(self, point: Point) -> bool:
        """Whether a fit agrees with what is known besides its cost. If not, its namesakes go before it."""
        return True

    def tidied(self, point: Point) -> Point:
        """Of the points that describe the same fit, the one that is reported."""
        return point


P = TypeVar("P", bound=AbstractProblem)


@dataclass(frozen=True, eq=False)
class Optimum(Generic[P]):
    problem: P
    point: Point
    cost: float
    converged: bool = True


class Stack(Generic[P]):
    """Problems of one form, as one `problem`. One alone stands for itself, and `each` gives its arrays their axis."""

    def __init__(self, members: Sequence[P]) -> None:
        self.count = len(members)
        self.problem = members[0].stacked(members) if self.count > 1 else members[0]

    def each(self, tree: Any) -> Any:
        return tree if self.count > 1 else jax.tree.map(lambda leaf: np.asarray(leaf)[None], tree)

    def at(self, method: Callable[[Point], Any], points: Point) -> Any:
        """A method of the problem, at one point for each member."""
        return self.each(method(points if self.count > 1 else points[0]))


class Batch:
    """Problems of one program, to be solved from any starts. Points here are the program's padded vectors."""

    def __init__(self, problems: Sequence[AbstractProblem]) -> None:
        self.program, count = problems[0].program, len(problems)
        self._problems = problems
        numbers = [*alike(one.form for one in problems)]
        self._stacks = [(np.array(some), Stack([problems[number] for number in some])) for some in numbers]
        self._box = np.zeros((2, count, self.program.size))
        self._metrics = np.tile(np.eye(self.program.size), (count, 1, 1))
        self._rows = np.argsort(np.concatenate(numbers))  # of each problem in the arrays
        parts = [stack.each(stack.problem.arrays()) for _, stack in self._stacks]
        self._arrays = jax.tree.map(lambda *leaves: np.concatenate(leaves), *parts)
        for some, stack in self._stacks:
            problem, places = stack.problem, stack.problem.places
            self._box[:, some[:, None], places] = np.array([problem.lower, problem.upper])[:, None]
            self._metrics[np.ix_(some, places, places)] = problem.metric

    def starts(self, seed: int) -> tuple[Int[np.ndarray, " starts"], Float[np.ndarray, "starts size"]]:
        """Whose each is, and where. Like starts of like problems take about as many steps, so they stand together."""
        owners, points = [], []
        for some, stack in self._stacks:
            own = stack.each(stack.problem.starts(seed)).swapaxes(0, 1)
            owners.append(np.tile(some, len(own)))
            points.append(self.padded(stack.problem, own.reshape(-1, own.shape[2])))
        return np.concatenate(owners), np.concatenate(points)

    def padded(self, problem: AbstractProblem, points: Point) -> np.ndarray:
        padded = np.zeros((len(points), self.program.size))
        padded[:, problem.places] = points
        return padded

    def optima(self, found: Solution) -> list[Optimum]:
        """From one solution for each problem."""
        points: dict[int, Point] = {}
        for some, stack in self._stacks:
            own = found.parameters[np.ix_(some, stack.problem.places)]
            points.update(zip(some.tolist(), stack.at(stack.problem.tidied, own), strict=True))
        rows = zip(self._problems, found.cost.tolist(), found.converged.tolist(), strict=True)
        return [Optimum(problem, points[n], cost, converged) for n, (problem, cost, converged) in enumerate(rows)]

    def solve(self, owners: np.ndarray, starts: np.ndarray, held: Any = False, **settings: Any) -> Solution:
        """Start i belongs to problem `owners[i]`, and keeps as they are the coordinates that `held[i]` marks."""
        lower, upper = np.where(held, starts, self._box[:, owners])
        return least_squares(
            self.program.linearise, starts, self._arrays, owners=self._rows[owners], lower=lower, upper=upper,
            metric=self._metrics[owners], lanes=self.program.lanes, **settings,
        )  # fmt: skip


def refit(problem: P, starts: Sequence[Point], **settings: Any) -> list[Optimum[P]]:
    """Where each of these starts leads."""
    batch = Batch([problem])
    found = batch.solve(np.zeros(len(starts), int), batch.padded(problem, np.array(starts)), **settings)
    rows = zip(found.parameters[:, problem.places], found.cost.tolist(), found.converged.tolist(), strict=True)
    return [Optimum(problem, *row) for row in rows]


def search(problems: Sequence[P], seed: int = 0, monitor: Monitor = silent) -> list[Optimum[P]]:
    """The best fit of each problem: a few steps from each of its starts, and then the best to the end."""
    done = 0

    def searched(problems: Sequence[P]) -> list[Optimum[P]]:
        nonlocal done
        share = portion(monitor, done / count, (done := done + len(problems)) / count)
        batch, (rough, fine) = Batch(problems), problems[0].stages
        owners, points = batch.starts(seed)
        stages = [(rough, portion(share, 0, 0.7))] if np.bincount(owners).max() > rough[2] else []
        for (steps, tolerance, keep), watch in (*stages, (fine, portion(share, 0.7, 1))):
            found = batch.solve(owners, points, steps=steps, tolerance=tolerance, monitor=watch)
            order = np.lexsort((found.cost, owners))
            best = order[np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) < keep]
            owners, points = owners[best], found.parameters[best]
        return batch.optima(Solution(*(values[best] for values in found)))

    count = len(problems)
    return by_stacks(searched, (one.program for one in problems), problems, most=BATCH)
