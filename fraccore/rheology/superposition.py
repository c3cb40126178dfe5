"""Master curves by time-temperature superposition."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraccore.data import Estimate, FraccoreError, Measurement
from fraccore.data.measurement import ROLES
from fraccore.fitting.intervals import scatter, student_factor
from fraccore.rheology.shift_laws import ShiftLaw, shift_laws

_KNOTS_APART = 1.0  # decades
_LEAST_OVERLAP = 0.1  # of an isotherm's range
_TETHER = 0.1  # decades
_TOLERABLE = 0.05

_Logs = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class MasterCurve:
    """Isotherms on one reduced axis: ω a for a sweep, and t / a otherwise. `measurement` can be fitted."""

    isotherms: tuple[Measurement, ...]  # shifted, from cold to hot
    reference: float  # °C
    log_shifts: tuple[Estimate, ...]  # log10 a
    laws: tuple[ShiftLaw, ...]  # the better first
    misfit: float  # RMS relative distance of the points from one smooth curve
    storage_only: bool = False  # whether the loss modulus failed to superpose, and so had no say

    @property
    def temperatures(self) -> list[float]:
        return [isotherm.temperature or 0.0 for isotherm in self.isotherms]

    @property
    def measurement(self) -> Measurement:
        x, y = (np.concatenate([getattr(one, part)[one.used] for one in self.isotherms]) for part in "xy")
        first = self.isotherms[0]
        return Measurement(first.test, x, y, {}, first.deformation, self.reference, name="master curve")

    def findings(self) -> tuple[str, ...]:
        decades = math.log10(self.measurement.x[-1] / self.measurement.x[0])
        lines = [
            f"{len(self.isotherms)} isotherms span {decades:.1f} decades at {self.reference:.4g} °C, and superpose to "
            f"{100 * self.misfit:.2g} % (RMS)."
        ]
        if self.storage_only:
            lines.append(
                "That is for the storage modulus alone: the loss modulus does not superpose, so the material may not "
                "be thermorheologically simple, or the instrument is at its limits."
            )
        elif not self.adequate:
            lines.append("That is poor: the material may not be thermorheologically simple, or some points are bad.")
        for law in self.laws:
            values = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in law.parameters.items())
            lines.append(f"{law.name}: {values}; off by {law.misfit:.2g} decades (RMS).")
        return tuple(lines)

    @property
    def adequate(self) -> bool:
        return self.misfit <= _TOLERABLE and not self.storage_only

    def shift_rows(self) -> list[dict[str, float]]:
        pairs = zip(self.temperatures, self.log_shifts, strict=True)
        return [{"temperature_C": t, "log10_shift": one.value, "low": one.low, "high": one.high} for t, one in pairs]

    def curve_rows(self) -> list[dict[str, float]]:
        """The master curve as a table that `read_measurement` reads back."""
        curve, symbol = self.measurement, self.measurement.symbol
        titles = {
            "relaxation": ("time (s)", f"{symbol}(t) (Pa)"),
            "creep": ("time (s)", "D(t) (1/Pa)" if symbol == "E" else "J(t) (1/Pa)"),
            "oscillation": ("angular frequency (rad/s)", f"{symbol}' (Pa)", f"{symbol}'' (Pa)"),
        }[curve.test]
        return [dict(zip(titles, row, strict=True)) for row in np.column_stack([curve.x, curve.y]).tolist()]

    def to_json(self) -> dict[str, Any]:
        laws = {
            law.name: {name: one.to_json() for name, one in law.parameters.items()} | {"misfit": law.misfit}
            for law in self.laws
        }
        curve = dict(
            zip(
                ROLES[self.measurement.test], [self.measurement.x.tolist(), *self.measurement.y.T.tolist()], strict=True
            )
        )
        summary = {"reference": self.reference, "misfit": self.misfit, "adequate": self.adequate}
        return summary | {"shifts": self.shift_rows(), "laws": laws, "curve": curve}


def master_curve(isotherms: Sequence[Measurement], reference: float | None = None) -> MasterCurve:
    """Shift isotherms along the log axis until they lie on one smooth curve. No model is assumed.

    `reference` picks the nearest isotherm, in °C, as the one that stays put. By default it is the middle one.
    """
    isotherms = [one for one in isotherms if len(np.unique(one.x[one.used])) > 2]
    if len(isotherms) < 2 or any(one.temperature is None for one in isotherms):
        raise FraccoreError("A master curve needs two or more isotherms, each with its temperature in the file.")
    if len({(one.test, one.deformation) for one in isotherms}) > 1 or isotherms[0].test == "history":
        raise FraccoreError("The isotherms must all be sweeps, all relaxation curves or all creep curves.")
    isotherms.sort(key=lambda one: one.temperature or 0.0)
    temperatures = np.array([one.temperature for one in isotherms], float)
    anchor = len(isotherms) // 2 if reference is None else int(np.argmin(np.abs(temperatures - reference)))
    logs = [(np.log10(one.x[one.used]), np.log(one.y[one.used])) for one in isotherms]
    moves, spread, misfit = _superpose(logs, anchor)
    storage_only = False
    if misfit > _TOLERABLE and isotherms[0].test == "oscillation":
        # A small loss modulus is the first to show an instrument's resonance, or a secondary relaxation.
        alone = _superpose([(x, y[:, :1]) for x, y in logs], anchor)
        if storage_only := alone[2] <= _TOLERABLE:
            moves, spread, misfit = alone
    widths = np.linalg.norm(spread, axis=1)
    shifts = moves * (1 if isotherms[0].test == "oscillation" else -1) + 0.0
    return MasterCurve(
        tuple(dataclasses.replace(one, x=one.x * 10**move) for one, move in zip(isotherms, moves, strict=True)),
        float(temperatures[anchor]),
        tuple(
            Estimate(shift, shift - width, shift + width)
            for shift, width in zip(shifts.tolist(), widths.tolist(), strict=True)
        ),
        shift_laws(temperatures, shifts, spread, temperatures[anchor]),
        misfit,
        storage_only,
    )


def _pair_move(fixed: _Logs, moving: _Logs) -> float:
    """The move, in decades, that best lays an isotherm on its neighbour."""
    (x, y), (other_x, other_y) = fixed, moving
    margin = _LEAST_OVERLAP * min(np.ptp(x), np.ptp(other_x))
    # Each channel counts by how much it changes along an isotherm, against how rough it is.
    roughness = np.median(np.abs(np.diff(np.concatenate([y, other_y]), 2, axis=0)), axis=0) + 1e-3

    def distance(move: float) -> float:
        common = np.linspace(max(x[0], other_x[0] + move), min(x[-1], other_x[-1] + move), 20)
        gaps = [
            np.interp(common, x, a) - np.interp(common, other_x + move, b) for a, b in zip(y.T, other_y.T, strict=True)
        ]
        return float(np.mean(np.abs(gaps) / roughness[:, None]))

    return min(np.linspace(x[0] - other_x[-1] + margin, x[-1] - other_x[0] - margin, 200).tolist(), key=distance)


def _superpose(logs: Sequence[_Logs], anchor: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Fit all moves and one spline together, by Gauss-Newton with Huber's weights, from neighbours' moves.

    Returns the moves, a root of their covariance that is scaled to 95 % half-widths, and the misfit.
    """
    from scipy.interpolate import BSpline

    pairs = np.array([*itertools.starmap(_pair_move, itertools.pairwise(logs))])
    moves = np.r_[0, np.cumsum(pairs)]
    moves -= moves[anchor]
    x, y = (np.concatenate(parts) for parts in zip(*logs, strict=True))
    member = np.repeat(np.eye(len(logs)), [len(one[0]) for one in logs], axis=0)
    free, weights = np.arange(len(logs)) != anchor, np.ones_like(y)
    spacing = min(_KNOTS_APART, float(np.median([np.ptp(one[0]) for one in logs])) / 2)
    count = math.ceil(np.ptp(x + member @ moves) / spacing)
    for _ in range(40):
        reduced = x + member @ moves
        knots = reduced.min() + np.ptp(reduced) * np.arange(-3, count + 4) / count
        basis = BSpline.design_matrix(reduced, knots, 3, extrapolate=True).toarray()
        residuals, jacobians = [], []
        for values, weight in zip(y.T, weights.T, strict=True):
            inverse = np.linalg.pinv(weight[:, None] * basis, rcond=1e-8)
            spline = BSpline(knots, inverse @ (weight * values), 3)
            slopes = (weight * spline(reduced, 1))[:, None] * member[:, free]
            residuals.append(spline(reduced) - values)
            jacobians.append(slopes - weight[:, None] * basis @ (inverse @ slopes))
        errors, jacobian = np.column_stack(residuals), np.concatenate(jacobians)
        weighted = (weights * errors).T.ravel()
        # Untethered, isotherms that match badly would drift apart until they no longer overlap.
        tether = np.diff(np.eye(len(logs)), axis=0)[:, free] / _TETHER
        step = -np.linalg.lstsq(np.r_[jacobian, tether], np.r_[weighted, (np.diff(moves) - pairs) / _TETHER])[0]
        moves[free] += step * min(0.7, 0.2 / (np.abs(step).max() + 1e-300))
        noise_level = 1.48 * np.median(np.abs(errors), axis=0) + 1e-9
        weights = 1 / np.sqrt(np.maximum(np.abs(errors) / (1.5 * noise_level), 1)) / noise_level
    directions, triangle = np.linalg.qr(jacobian)
    noise, spread = scatter(weighted, directions), np.zeros((len(logs), free.sum()))
    spread[free] = student_factor(noise.freedom) * math.sqrt(noise.variance) * np.linalg.pinv(triangle)
    return moves, spread, float(np.sqrt(np.mean(errors**2)))
