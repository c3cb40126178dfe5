"""One model on one specimen's tests, as a problem for the engine."""

import dataclasses
import functools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from fraccore.inference.noise import stabilised
from fraccore.inference.padding import bucket, pad
from fraccore.inference.parameters import Layout
from fraccore.inference.series.problem import AbstractProblem, Program, Residuals
from fraccore.inference.series.readings import Readings
from fraccore.rheology.experiments.curves import ReducedCurve
from fraccore.rheology.experiments.history import ReducedHistory
from fraccore.rheology.experiments.reduction import Reduction
from fraccore.rheology.models.measures import MOST_TERMS, AbstractMeasure
from fraccore.rheology.models.model import Model, Point
from fraccore.rheology.models.response import ROWS, Response, is_sweep, respond, slots_for

_MOST_DRAWN = 4  # elements, beyond which a guess is worth more than random starts
_FAINT = 3.0  # e-folds, at which an element adds 5 % to a response: little, yet enough for a search to bring it back
_LANES = 64  # starts, which share the cost of each call within the compiled program


class _ProgramShape(NamedTuple):
    slots: int  # for elements
    rows: int
    has_history: bool  # Then the mixing is a whole matrix.


class _Arrays(NamedTuple):
    network: Any  # its joints and reparametrisation, unless the program is specialised to them
    kind: Any
    log_time: Any
    floor_ratio: Any
    mixing: Any  # for curves alone, its diagonal
    columns: Any
    target: Any


@dataclass(frozen=True, eq=False)
class Task(AbstractProblem):
    """Its coordinates are the network's, and then those of the `measure` about which the tests are linearised."""

    model: Model
    tests: tuple[Reduction, ...]
    measure: AbstractMeasure | None = None
    guesses: Sequence[Point] = ()  # for the network
    centre: Float[np.ndarray, " shifts"] = field(init=False)
    _layout: Layout | None = field(init=False)

    def __post_init__(self) -> None:
        layout = None
        centre = np.zeros(0)
        if self.measure and any(test.columns.size for test in self.tests):
            layout = Layout.of(self.measure)
            centre = layout.pack(self.measure)
        shapes = tuple([(int(test.kind[0]), len(test.kind)) for test in self.tests])
        counts = [test.count for test in self.tests]
        vars(self).update(_shared_fields(self.model, layout, shapes), counts=counts, centre=centre, _layout=layout)

    @functools.cached_property
    def form(self) -> Hashable:
        """Only curves are stacked."""
        curves = [test.form for test in self.tests if isinstance(test, ReducedCurve)]
        return (self.model, len(self.guesses), *curves) if len(curves) == len(self.tests) else self

    @classmethod
    def stacked(cls, members: Sequence[Self]) -> Self:
        columns: Any = zip(*[one.tests for one in members], strict=True)
        guesses = np.swapaxes([one.guesses for one in members], 0, 1) if members[0].guesses else ()
        return dataclasses.replace(members[0], tests=tuple(map(ReducedCurve.stacked, columns)), guesses=[*guesses])

    @property
    def covered(self) -> tuple[float, float]:
        return min([test.covered[0] for test in self.tests]), max([test.covered[1] for test in self.tests])

    @functools.cached_property
    def log_span(self) -> Float[np.ndarray, "2 *stack"]:
        """The logarithms of the times that are covered."""
        ends = np.log([test.covered for test in self.tests])
        return np.array([ends[..., 0].min(0), ends[..., 1].max(0)])

    @property
    def unknowns(self) -> int:
        return int(np.count_nonzero(self.free)) + sum([test.extra_parameters for test in self.tests])

    @functools.cached_property
    def metric(self) -> Float[np.ndarray, "*stack coordinates coordinates"]:
        """Steps are measured by the elements' moduli in the middle of the data, so that units play no part."""
        size = len(self.model.lower)
        middle = self.log_span.mean(0)[..., None]
        inverse_scales = np.diag([1 / parameter.step_scale for parameter in self.parameters])
        root = np.tile(inverse_scales, (*middle.shape[:-1], 1, 1))
        # An element's log modulus at the time t is its log coefficient, less its order times log t.
        root[..., range(0, size, 2), range(1, size, 2)] = -middle
        root[..., :size, :size] = root[..., :size, :size] @ self.model.reparametrisation
        return root.mT @ root

    @property
    def readings(self) -> list[Readings]:
        return [test.readings for test in self.tests]

    @property
    def histories(self) -> list[ReducedHistory]:
        return [test for test in self.tests if isinstance(test, ReducedHistory)]

    def split(self, point: Point) -> tuple[Model, Point, np.ndarray]:
        """What a test needs to give its residuals: the model, its point, and the shift of the measure."""
        size = len(self.model.lower)
        return self.model, point[..., :size], point[..., size:] - self.centre

    def measure_at(self, point: Point) -> AbstractMeasure | None:
        return self._layout.unpack(point[len(self.model.lower) :]) if self._layout else self.measure

    def arrays(self) -> _Arrays:
        """The tests one after another, padded to the program's rows."""
        shape: Any = self.program.shape
        stack = self.tests[0].target.shape[:-1]
        by_row = (*stack, shape.rows)
        mixing = np.zeros((shape.rows, shape.rows) if shape.has_history else by_row)
        columns = np.zeros((*by_row, self.program.size - 2 * shape.slots))
        target, log_time, floor_ratio = np.zeros((3, *by_row))
        kind = np.zeros(by_row, int)
        first = 0
        for test, weight in zip(self.tests, self.weights, strict=True):
            count, shifts = test.columns.shape
            equations = slice(first, first + count)
            nodes = slice(first, first + len(test.kind))
            if shape.has_history:
                mixing[equations, nodes] = weight * (test.mixing if test.mixing.ndim == 2 else np.diag(test.mixing))
            else:
                mixing[..., equations] = weight * test.mixing
            columns[..., equations, :shifts] = weight * test.columns
            target[..., equations] = weight * (test.target + test.columns @ self.centre[:shifts])
            kind[..., nodes] = test.kind
            log_time[..., nodes] = test.log_time
            floor_ratio[..., first:] = np.expand_dims(test.readings.floor_ratio, -1)
            first = nodes.stop
        # The padding repeats the last node, which keeps its responses finite.
        kind[..., first:] = kind[..., first - 1, None]
        log_time[..., first:] = log_time[..., first - 1, None]
        network = None if self.model.specialised else _padded_network(self.model, shape.slots, stack)
        return _Arrays(network, kind, log_time, floor_ratio, mixing, columns, target)

    def starts(self, seed: int) -> Float[np.ndarray, "*stack starts coordinates"]:
        points = [guess[..., None, :] for guess in self.guesses]
        if not points or len(self.model.kinds) <= _MOST_DRAWN:
            points.append(self._random_starts(seed))
        network = np.concatenate(points, -2)
        return np.concatenate([network, np.tile(self.centre, (*network.shape[:-1], 1))], -1)

    def _random_starts(self, seed: int) -> Float[np.ndarray, "*stack starts 2*elements"]:
        """Give each element a random order, and make it as stiff as the data at a random time within them.

        Each element is faint in one of the starts, because a search cannot always carry a crossover out of the
        record: a relaxation overshoots its power law on the way.
        """
        model = self.model
        elements = len(model.kinds)
        lowest, highest = model.lower[1::2], model.upper[1::2]
        # Three springpots can swap their roles, which makes more local minima.
        for_each_pair = 2 if np.count_nonzero(lowest < highest) >= 3 else 1
        order_shares, time_shares = _latin_hypercube(elements, elements + for_each_pair * math.comb(elements, 2), seed)
        orders = lowest + (highest - lowest) * (0.05 + 0.9 * order_shares)
        early, late = self.log_span[..., None]
        log_times = early + (late - early) * time_shares.ravel()
        log_coefficients = self.log_level(log_times) + orders.ravel() * log_times
        log_coefficients = log_coefficients.reshape(*early.shape[:-1], *orders.shape)
        if elements > 1:
            each = np.arange(elements)
            log_coefficients[..., each, each] = self._faint_log_coefficients(orders[each, each])
        pairs = np.stack(np.broadcast_arrays(log_coefficients, orders), -1)
        return pairs.reshape(*log_coefficients.shape[:-1], -1) @ model.reparametrisation.T

    def _faint_log_coefficients(self, orders: Float[np.ndarray, " elements"]) -> Float[np.ndarray, "*stack elements"]:
        """Those with which each element is far stiffer than the data throughout, or if in parallel far softer."""
        ends = self.log_span.T
        as_stiff = self.log_level(ends)[..., None] + ends[..., None] * orders
        return np.where(self.model.in_series, as_stiff.max(-2) + _FAINT, as_stiff.min(-2) - _FAINT)

    def log_level(self, log_time: Float[np.ndarray, "*stack n"]) -> Float[np.ndarray, "*stack n"]:
        """The rough size of the modulus, from the readings nearest in time."""
        times = np.concatenate([test.log_time for test in self.tests], -1)
        levels = np.concatenate([test.log_level for test in self.tests], -1)
        distance = np.abs(times[..., None, :] - log_time[..., None])
        nearest = distance == distance.min(-1, keepdims=True)
        return np.matvec(nearest, levels) / nearest.sum(-1)

    def residuals(self, point: Point) -> list[Residuals]:
        return [test.residuals(*self.split(point)) for test in self.tests]

    def plausible(self, point: Point) -> bool:
        return not any(test.contradicted(*self.split(point)) for test in self.histories)

    def tidied(self, point: Point) -> Point:
        return self.model.tidied(point)


def _padded_network(model: Model, slots: int, stack: tuple[int, ...]) -> list[np.ndarray]:
    size = len(model.reparametrisation)
    reparametrisation = np.eye(2 * slots)
    reparametrisation[:size, :size] = model.reparametrisation
    return [np.tile(table, (*stack, 1, 1)) for table in (pad(model.joints, slots - 1, 0), reparametrisation)]


@functools.lru_cache(256)
def _shared_fields(model: Model, layout: Layout | None, tests: tuple[tuple[int, int], ...]) -> dict[str, Any]:
    """What tasks have in common that differ only in their readings. Each test is its first response and its nodes."""
    lower, upper = layout.box if layout else np.zeros((2, 0))
    kinds, nodes = np.array(tests).T
    slots = len(model.kinds) if model.specialised else slots_for(model)
    program = Program(
        linearise=_NetworkLinearisation(bool(is_sweep(kinds).all()), model if model.specialised else None),
        size=2 * slots + (MOST_TERMS if layout else 0),
        shape=_ProgramShape(slots, bucket(nodes.sum(), ROWS), bool((kinds >= Response.MEAN_MODULUS).any())),
        lanes=_LANES if model.specialised else 1,
    )
    return {
        "name": model.name,
        "parameters": (*model.parameters, *(layout.entries if layout else ())),
        "lower": np.append(model.lower, lower),
        "upper": np.append(model.upper, upper),
        "places": np.append(np.arange(len(model.lower)), 2 * slots + np.arange(len(lower))),
        "program": program,
    }


@functools.lru_cache(64)
def _latin_hypercube(elements: int, count: int, seed: int) -> Float[np.ndarray, "2 count elements"]:
    rng = np.random.default_rng(seed)
    strata = np.tile(np.arange(count), (elements, 1))
    return np.array([rng.permuted(strata, axis=1).T + rng.random((count, elements)) for _ in range(2)]) / count


@dataclass(frozen=True)
class _NetworkLinearisation:
    """Rheology's hook into the solver. It hands the Jacobian down the network, which is faster than autodiff."""

    sweeps: bool  # whether every test is one
    specialised_to: Model | None

    def __call__(self, point: Array, arrays: _Arrays) -> tuple[Array, Array]:
        model = self.specialised_to
        joints, reparametrisation = (model.joints, model.reparametrisation) if model else arrays.network
        network, shift = jnp.split(point, [len(reparametrisation)])
        is_identity = model and (reparametrisation == np.eye(len(reparametrisation))).all()
        elements = network if is_identity else reparametrisation @ network
        values, jacobian = respond(joints, elements, arrays.kind, arrays.log_time, self.sweeps)
        if not is_identity:
            jacobian = jacobian @ reparametrisation
        even = stabilised(values, arrays.floor_ratio, jnp)
        squares = values**2 + arrays.floor_ratio**2
        gains = jnp.sqrt(squares) / squares  # This root is shared with `stabilised`, whereas 1 / √ would be another.
        if arrays.mixing.ndim == 1:
            return arrays.mixing * even - arrays.target, (arrays.mixing * gains)[:, None] * jacobian
        is_curve = arrays.kind < Response.MEAN_MODULUS
        jacobian = jacobian * jnp.where(is_curve, gains, 1.0)[:, None]
        errors = arrays.mixing @ jnp.where(is_curve, even, values) + arrays.columns @ shift - arrays.target
        return errors, jnp.hstack([arrays.mixing @ jacobian, arrays.columns])
