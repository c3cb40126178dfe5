"""How shift factors depend on temperature: the WLF and Arrhenius laws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fraccore.data import Estimate
from fraccore.fitting.intervals import scatter, student_factor

_KELVIN = 273.15
_GAS_CONSTANT = 8.314462618e-3  # kJ/(mol K)


@dataclass(frozen=True, eq=False)
class ShiftLaw:
    name: str
    parameters: Mapping[str, Estimate]
    log_shifts: np.ndarray  # log10 of the shift factor at each isotherm
    misfit: float  # RMS, in decades


def shift_laws(temperatures: np.ndarray, log_shifts: np.ndarray, reference: float) -> tuple[ShiftLaw, ...]:
    """The laws that the isotherms are enough for, the better first (by BIC)."""
    count, others = len(temperatures), np.count_nonzero(temperatures != reference)
    laws = [
        law(temperatures, log_shifts, reference) for law, unknowns in ((_arrhenius, 1), (_wlf, 2)) if others > unknowns
    ]
    return tuple(
        sorted(laws, key=lambda law: 2 * count * math.log(law.misfit + 1e-9) + len(law.parameters) * math.log(count))
    )


def _arrhenius(temperatures: np.ndarray, log_shifts: np.ndarray, reference: float) -> ShiftLaw:
    """ln a = E / R (1 / T - 1 / T_ref)."""
    slope = (1 / (temperatures + _KELVIN) - 1 / (reference + _KELVIN)) / _GAS_CONSTANT / math.log(10)
    energy = slope @ log_shifts / (slope @ slope)
    return _law("Arrhenius", {"activation_energy": (energy, "kJ/mol")}, energy * slope, slope[:, None], log_shifts)


def _wlf(temperatures: np.ndarray, log_shifts: np.ndarray, reference: float) -> ShiftLaw:
    """log10 a = -C1 (T - T_ref) / (C2 + T - T_ref). Given C2 it is linear, so only C2 is searched."""
    rise = temperatures - reference
    trials = np.geomspace(1e-2, 1e3, 20_000) * np.ptp(rise) - rise.min()
    shapes = -rise / (trials[:, None] + rise)
    best = np.argmax((shapes @ log_shifts) ** 2 / (shapes**2).sum(1))
    shape, c2 = shapes[best], trials[best]
    c1 = shape @ log_shifts / (shape @ shape)
    jacobian = np.column_stack([shape, -c1 * shape / (c2 + rise)])
    return _law("WLF", {"C1": (c1, ""), "C2": (c2, "K")}, c1 * shape, jacobian, log_shifts)


def _law(
    name: str, values: Mapping[str, tuple[float, str]], fitted: np.ndarray, jacobian: np.ndarray, log_shifts: np.ndarray
) -> ShiftLaw:
    noise = scatter(fitted - log_shifts, np.linalg.qr(jacobian)[0])
    widths = student_factor(noise.freedom) * np.sqrt(noise.variance * (np.linalg.pinv(jacobian) ** 2).sum(1))
    parameters = {
        key: Estimate(float(value), float(value - width), float(value + width), unit)
        for (key, (value, unit)), width in zip(values.items(), widths, strict=True)
    }
    return ShiftLaw(name, parameters, fitted, float(np.sqrt(np.mean((fitted - log_shifts) ** 2))))
