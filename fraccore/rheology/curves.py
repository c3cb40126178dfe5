"""Relaxation curves, creep curves and sweeps, fitted in log residuals."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import FraccoreError, Measurement
from fraccore.data.measurement import ROLES
from fraccore.rheology.model import Model, Point
from fraccore.rheology.reduction import Reduction
from fraccore.rheology.response import ROWS, Response, evaluate

_PANEL_NODES = 4
_WIDEST_PANEL = 1.5  # in log time; a response is a cubic across it to about 1e-4
_TOLERABLE = 0.05
_TOLERABLE_SHARE = 0.1  # of the data's own spread, for curves that are nearly flat


@dataclass(frozen=True, eq=False, kw_only=True)
class ReducedCurve(Reduction):
    """Each panel of points is replaced by the Gauss rule of those points, which has the same sums of squares
    for any smooth model. So a file of any length runs in the same compiled program, at the same cost."""

    data: Float[np.ndarray, " count"]  # logarithms, one channel after another
    data_log_time: Float[np.ndarray, " used"]
    panels: tuple[Float[np.ndarray, "points nodes"], ...]  # orthonormal polynomials, one for each node

    @property
    def count(self) -> int:
        return len(self.data)

    @property
    def tolerable(self) -> float:
        return min(_TOLERABLE, _TOLERABLE_SHARE * self.data.std())

    def residuals(self, responses: np.ndarray) -> np.ndarray:
        return self.lift((self.mixing @ responses)[:, None])[:, 0] - self.data

    def lift(self, vectors: np.ndarray) -> np.ndarray:
        ends = np.cumsum([panel.shape[1] for panel in self.panels])
        return np.concatenate([p @ vectors[end - p.shape[1] : end] for p, end in zip(self.panels, ends, strict=True)])

    def fitted(self, model: Model, point: Point) -> np.ndarray:
        kinds = [np.full(len(self.data_log_time), kind) for kind in responses_of(self.measurement.test)]
        return np.column_stack([evaluate(model, point, kind, self.data_log_time)[0] for kind in kinds])


def responses_of(test: str) -> list[Response]:
    return [Response[role.upper()] for role in ROLES[test][1:]]


def log_times(test: str, x: np.ndarray) -> np.ndarray:
    return -np.log(x) if test == "oscillation" else np.log(x)


def reduce_curve(measurement: Measurement) -> ReducedCurve:
    x, y = measurement.x[measurement.used], np.log(measurement.y[measurement.used])
    if x[0] == x[-1] or not np.ptp(y, axis=0).any():
        raise FraccoreError("The data do not vary, so no model can be fitted: check which columns are used.")
    log_time, kinds = log_times(measurement.test, x), responses_of(measurement.test)
    rules = _rules(log_time, ROWS // len(kinds))
    nodes, panels = np.concatenate([nodes for nodes, _ in rules]), [panel for _, panel in rules] * len(kinds)
    data, weights = y.T.ravel(), np.concatenate([panel.sum(0) for panel in panels])
    parts = np.split(data, np.cumsum([len(panel) for panel in panels])[:-1])
    target = np.concatenate([part @ panel for part, panel in zip(parts, panels, strict=True)])
    return ReducedCurve(
        measurement=measurement,
        kind=np.repeat(kinds, len(nodes)),
        log_time=np.tile(nodes, len(kinds)),
        mixing=np.diag(weights),
        target=target,
        log_level=(-1 if measurement.test == "creep" else 1) * target / weights,
        covered=(math.exp(log_time.min()), math.exp(log_time.max())),
        data=data,
        data_log_time=log_time,
        panels=tuple(panels),
    )


def _rules(log_time: np.ndarray, rows: int) -> list[tuple[np.ndarray, np.ndarray]]:
    if len(log_time) <= rows:
        return [(log_time, np.eye(len(log_time)))]
    count = max(rows // _PANEL_NODES, math.ceil(np.ptp(log_time) / _WIDEST_PANEL))
    index = np.minimum((log_time - log_time.min()) / np.ptp(log_time) * count, count - 1).astype(int)
    return [_gauss_rule(panel) for panel in np.split(log_time, np.flatnonzero(np.diff(index)) + 1)]


def _gauss_rule(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and the orthonormal polynomials on `points` that each vanish at all nodes but one (Golub-Welsch)."""
    centre, radius = points.mean(), np.ptp(points) or 1.0
    scaled = (points - centre) / radius
    basis = np.linalg.qr(np.vander(scaled, min(_PANEL_NODES, len(np.unique(points))), True))[0]
    nodes, turn = np.linalg.eigh(basis.T @ (scaled[:, None] * basis))
    return centre + radius * nodes, basis @ turn
