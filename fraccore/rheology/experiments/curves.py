"""Relaxation curves, creep curves and sweeps."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fraccore.data import FraccoreError, Measurement
from fraccore.data.mechanical_tests import (
    TESTS,
)
from fraccore.inference.series.panels import Panels
from fraccore.inference.series.problem import Residuals
from fraccore.inference.series.readings import Readings, all_revised, among
from fraccore.inference.series.reduced import ReducedSeries
from fraccore.inference.stacks import by_stacks, gathered
from fraccore.inference.verdict import TOLERABLE
from fraccore.rheology.experiments.reduction import Reduction
from fraccore.rheology.models.model import Model, Point
from fraccore.rheology.models.response import ROWS, Response, evaluate

_WIDEST_PANEL = 1.5  # in log time; a response is a cubic across it to about 1e-4
_FEWEST_LATE, _CLEAR = 8, 5.0  # readings, and the standard errors by which they must lie below zero
_FLAT = "The data do not vary, so no model can be fitted: check which columns are used."
_NEGATIVE = "The values are mostly not positive, as a modulus or a compliance is: check the columns."


@dataclass(frozen=True, eq=False, kw_only=True)
class ReducedCurve(Reduction):
    panels: Panels  # the same for each channel
    load_error: Any

    @functools.cached_property
    def form(self) -> Hashable:
        """Curves of one form can be stacked."""
        return self.measurement.test, len(self.readings.x), id(self.panels.bases)

    @classmethod
    def stacked(cls, tests: Sequence[Self]) -> Self:
        """The first keeps the stack, which every rival model and every later step asks for again."""
        known, others = tests[0]._stacks, tuple(tests[1:])
        if others not in known:
            arrays = gathered(tests, "log_time", "mixing", "target", "log_level", "covered", "load_error")
            readings = Readings.stacked([one.readings for one in tests])
            known[others] = dataclasses.replace(tests[0], readings=readings, **arrays)
        return known[others]

    @functools.cached_property
    def _stacks(self) -> dict[tuple[Self, ...], Self]:
        """By their other members."""
        return {}

    def residuals(self, model: Model, point: Point, shift: np.ndarray) -> Residuals:
        values, jacobian = evaluate(model, point, self.kind, self.log_time)
        unmoved = np.zeros((*values.shape, shift.shape[-1]))  # A curve is linear, whatever the strain measure.
        readings = self.readings
        residuals = ReducedSeries(readings, self.panels).residuals(values, np.concatenate([jacobian, unmoved], -1))
        if not np.any(self.load_error):
            return residuals
        # Any error in the size of the step scales every reading alike.
        y = readings.values.reshape(residuals.values.shape)
        sizes = np.hypot(y, np.expand_dims(readings.floor_ratio, -1))
        return residuals._replace(shared=np.expand_dims(self.load_error / readings.signal, -1) * y / sizes)

    def with_readings(self, readings: Readings) -> "ReducedCurve":
        return _reduced([self.measurement], [readings])[0]

    def fitted(self, model: Model, point: Point, shift: np.ndarray) -> np.ndarray:
        return among(_at_every_row(self, model, point, self.readings.x)[0], self.readings.kept).mT

    @classmethod
    def revised(cls, tests: Sequence[Self], model: Model, points: Point, shifts: np.ndarray) -> list[Any]:
        old, found = [one.readings for one in tests], list(tests)
        values, jacobian = _at_every_row(tests[0], model, points, np.array([one.x for one in old]))
        new = all_revised(old, values, jacobian[..., model.free])
        changed = [n for n in range(len(old)) if new[n] is not old[n]]
        again: Any = _reduced([tests[n].measurement for n in changed], [new[n] for n in changed])
        for n, test in zip(changed, again, strict=True):
            found[n] = test
        return found


def _at_every_row(test: ReducedCurve, model: Model, point: Point, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kinds, shape = responses_of(test.measurement.test), (*x.shape[:-1], -1, x.shape[-1])
    values, jacobian = evaluate(model, point, np.repeat(kinds, x.shape[-1]), np.tile(x, len(kinds)))
    return values.reshape(shape), jacobian.reshape(*shape, jacobian.shape[-1])


def responses_of(test: str) -> list[Response]:
    return [Response[role.upper()] for role in TESTS[test].roles[1:]]


def reduce_curves(measurements: Sequence[Measurement]) -> list[ReducedCurve | FraccoreError]:
    """Each has three rows or more."""
    return by_stacks(_screened, ((one.test, np.count_nonzero(one.used)) for one in measurements), measurements)


def _screened(measurements: Sequence[Measurement]) -> list[ReducedCurve | FraccoreError]:
    measurements = [_zeroed(one) if one.kind.held == "strain" else one for one in measurements]
    used = np.concatenate([one.used for one in measurements])
    x = np.concatenate([one.x for one in measurements])[used].reshape(len(measurements), -1)
    y = np.concatenate([one.y for one in measurements])[used].reshape(*x.shape, -1).mT.copy()
    flat = (x[:, 0] == x[:, -1]) | ~np.ptp(y, axis=2).any(1)
    negative = (y > 0).sum(2).min(1) < max(3, x.shape[1] / 3)  # Noise about zero would leave half of them.
    log_time, good = np.log(x) * (-1 if measurements[0].kind.in_frequency else 1), ~(flat | negative)
    readings = Readings.all_screened(log_time[good], y[good], relative=True) if good.any() else []
    curves = iter(_reduced([*itertools.compress(measurements, good)], readings))
    return [
        next(curves) if ok else FraccoreError(_FLAT if same else _NEGATIVE) for ok, same in zip(good, flat, strict=True)
    ]


def _zeroed(measurement: Measurement) -> Measurement:
    """No material relaxes below zero, so a curve that settles there shows the error of the transducer's zero."""
    y = measurement.y[measurement.used, 0]
    crossed = np.count_nonzero(y > 0)
    if crossed == len(y) or len(late := y[(3 * crossed + len(y)) // 4 :]) < _FEWEST_LATE:
        return measurement
    zero, error = np.median(late), late.std() / math.sqrt(len(late))
    if not -TOLERABLE * np.median(y[:3]) < zero < -_CLEAR * error:
        return measurement
    level = f"{zero:.3g} {measurement.unit}".strip()
    note = f"The modulus settles at {level}, below zero. That was taken as the transducer's zero, and subtracted."
    return dataclasses.replace(measurement, y=measurement.y - zero, notes=(*measurement.notes, note))


def _reduced(measurements: Sequence[Measurement], readings: Sequence[Readings]) -> list[ReducedCurve]:
    """They are of one kind of test, and have as many rows."""
    panels = [Panels.over(one.x[one.kept], ROWS // len(one.y), _WIDEST_PANEL) for one in readings]
    return by_stacks(_on_panels, (id(one.bases) for one in panels), measurements, readings, panels)


def _on_panels(
    measurements: Sequence[Measurement], members: Sequence[Readings], shared: Sequence[Panels]
) -> Iterator[ReducedCurve]:
    test = measurements[0].kind
    readings = Readings.stacked(members)
    series = ReducedSeries(readings, shared[0])
    weights, target = series.weights, series.target
    kinds = responses_of(test.name)
    x = among(readings.x[:, None], readings.kept)[:, 0]
    nodes = np.array([panels.nodes for panels in shared])
    levels = np.minimum(target / weights, np.log(readings.values.max((1, 2)))[:, None])
    if test.is_compliance:
        levels = -levels
    covered = np.exp([x.min(1), x.max(1)]).T.tolist()
    times = np.tile(nodes, len(kinds))
    kind = np.repeat(kinds, nodes.shape[1])
    columns = np.zeros((times.shape[1], 0))
    for n, one in enumerate(measurements):
        yield ReducedCurve(
            measurement=one,
            rows=one.used,
            readings=members[n],
            kind=kind,
            log_time=times[n],
            mixing=weights[n],
            columns=columns,
            target=target[n],
            log_level=levels[n],
            covered=tuple(covered[n]),
            count=x.shape[1] * len(kinds),
            panels=shared[n],
            load_error=one.load_error,
        )
