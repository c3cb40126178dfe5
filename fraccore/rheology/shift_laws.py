"""How shift factors depend on temperature: the WLF and Arrhenius laws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fraccore.data import Estimate
from fraccore.fitting.intervals import scatter, student_factor

_KELVIN = 273.15
_GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)

_Fit = tuple[Mapping[str, tuple[float, str]], np.ndarray, np.ndarray]
"""The parameters with their units, the fitted shifts, and their Jacobian."""


@dataclass(frozen=True, eq=False)
class ShiftLaw:
    name: str
    parameters: Mapping[str, Estimate]
    log_shifts: np.ndarray  # log10 of the shift factor at each isotherm
    misfit: float  # RMS, in decades


def shift_laws(
    temperatures: np.ndarray, log_shifts: np.ndarray, spread: np.ndarray, reference: float
) -> tuple[ShiftLaw, ...]:
    """The laws that the isotherms are enough for, the better first (by BIC).

    `spread` is a root of the shifts' covariance. Their errors add up away from the reference, smoothly enough
    for a law to absorb them, so its residuals alone would give intervals that are too narrow.
    """
    count, others = len(temperatures), np.count_nonzero(temperatures != reference)
    laws = [
        _law(name, fit(temperatures, log_shifts, reference), log_shifts, spread)
        for name, fit, unknowns in (("Arrhenius", _arrhenius, 1), ("WLF", _wlf, 2))
        if others > unknowns
    ]
    return tuple(
        sorted(laws, key=lambda law: 2 * count * math.log(law.misfit + 1e-9) + len(law.parameters) * math.log(count))
    )


def _arrhenius(temperatures: np.ndarray, log_shifts: np.ndarray, reference: float) -> _Fit:
    """ln a = E / R (1 / T - 1 / T_ref)."""
    slope = (1 / (temperatures + _KELVIN) - 1 / (reference + _KELVIN)) / _GAS_CONSTANT / math.log(10)
    energy = slope @ log_shifts / (slope @ slope)
    return {"activation_energy": (energy, "kJ/mol")}, energy * slope, slope[:, None]


def _wlf(temperatures: np.ndarray, log_shifts: np.ndarray, reference: float) -> _Fit:
    """log10 a = -C1 (T - T_ref) / (C2 + T - T_ref). Given C2 it is linear, so only C2 is searched."""
    rise = temperatures - reference
    trials = np.geomspace(1e-2, 1e3, 20_000) * np.ptp(rise) - rise.min()
    shapes = -rise / (trials[:, None] + rise)
    best = np.argmax((shapes @ log_shifts) ** 2 / (shapes**2).sum(1))
    shape, c2 = shapes[best], trials[best]
    c1 = shape @ log_shifts / (shape @ shape)
    return {"C1": (c1, ""), "C2": (c2, "K")}, c1 * shape, np.column_stack([shape, -c1 * shape / (c2 + rise)])


def _law(name: str, fit: _Fit, log_shifts: np.ndarray, spread: np.ndarray) -> ShiftLaw:
    values, fitted, jacobian = fit
    noise, effects = scatter(fitted - log_shifts, np.linalg.qr(jacobian)[0]), np.linalg.pinv(jacobian)
    from_misfit = student_factor(noise.freedom) * math.sqrt(noise.variance) * np.linalg.norm(effects, axis=1)
    widths = np.hypot(from_misfit, np.linalg.norm(effects @ spread, axis=1))
    parameters = {
        key: Estimate(float(value), float(value - width), float(value + width), unit)
        for (key, (value, unit)), width in zip(values.items(), widths, strict=True)
    }
    return ShiftLaw(name, parameters, fitted, float(np.sqrt(np.mean((fitted - log_shifts) ** 2))))
