"""The numbers that a rheologist quotes, each where the data fix it, and every mode."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from fraccore.data import Estimate, EstimateFlag
from fraccore.inference.intervals import band
from fraccore.rheology.models.catalogue import GEL, count_modes, modes_name
from fraccore.rheology.models.model import Model, Point


class _Quantity(NamedTuple):
    logarithm: Callable[[Point], Float[np.ndarray, " fits"]]
    unit: str
    shown: Any = True  # by each fit


_POINTS = 256
_STEP = 0.1  # in log frequency. The phase of no network has a narrower feature than a Maxwell element's, which spans 2.
_BEYOND = 10.0  # how far below the lowest frequency a terminal value is read, as the curves are drawn
_TERMINAL = 10.0  # a ratio of G'' to G', or of G' to G'', at which the smaller adds half a per cent to |G*|
_LEVEL = 0.1  # a change in the log, over that last decade, within which a value has reached its limit
_FOR_EVER = 1e-60  # a frequency, against the lowest, at which only springs still bear a load
_WIDEST = 2.0  # e-folds: beyond this a linearised interval is not to be trusted


def quantities(
    model: Model,
    points: Float[np.ndarray, "fits coordinates"],
    spreads: Float[np.ndarray, "fits coordinates coordinates"],
    log_spans: Float[np.ndarray, "fits 2"],
    unit: str,
    recoverable: bool = False,
) -> list[dict[str, Estimate]]:
    """For each of some fits, whose data cover those spans of time."""
    short, long = log_spans.T[..., None]
    steps = np.arange(math.ceil((long - short).max() / _STEP) + 3) * _STEP
    omega = np.exp(np.hstack([-long - math.log(_BEYOND), np.minimum(steps - long, -short)]))
    with np.errstate(all="ignore"):
        whole = _of_recovery if recoverable else _of_the_whole
        wanted = _of_elements(model, log_spans, unit) | whole(model, points, omega, unit)
        wanted = {name: one for name, one in wanted.items() if np.any(one.shown)}
        ends = band(
            lambda x: np.reshape([one.logarithm(x) for one in wanted.values()], (-1, len(x))).T, points, spreads
        )
        finite, narrow, ends = np.abs(ends[0]) < 200, ends[2] - ends[0] < _WIDEST, np.exp(ends).T
    found: list[dict[str, Estimate]] = [{} for _ in points]
    for (name, (_, unit, shown)), own, exists, known in zip(wanted.items(), ends, finite.T, narrow.T, strict=True):
        most = 1.0 if name.endswith("share") else math.inf
        numbers = own.clip(max=most).tolist()
        for fit in np.flatnonzero(shown & exists & known).tolist():
            found[fit][name] = Estimate.of(numbers[fit], unit, EstimateFlag.DERIVED)
        if name.startswith("mode_"):  # Modes trade against each other, yet they are the model.
            for fit in np.flatnonzero(exists & ~known).tolist():
                rough = Estimate.of([numbers[fit][0], 0, most], unit, EstimateFlag.UNDETERMINED)
                found[fit][name] = rough.flagged(EstimateFlag.DERIVED)
    return found


def _of_elements(model: Model, log_spans: np.ndarray, unit: str) -> dict[str, _Quantity]:
    """The time at which two elements are equally stiff, and that stiffness. A mode's share is of the area under G''."""

    def time(first: int, point: Point) -> np.ndarray:
        x = model.elements_at(point).T
        return (x[first] - x[first + 2]) / (x[first + 1] - x[first + 3])

    def modulus(first: int, point: Point) -> np.ndarray:
        x = model.elements_at(point).T
        return x[first] - x[first + 1] * time(first, point)

    def share(first: int, point: Point) -> np.ndarray:
        omega = np.exp(-np.linspace(log_spans[:, 0], log_spans[:, 1], _POINTS, axis=1))
        own = Model.of(modes_name(1)).modulus(point[:, first:], omega)
        return np.log(own.imag.sum(1) / model.modulus(point, omega).imag.sum(1))

    found = {"tau": _Quantity(partial(time, 0), "s")} if len(model.lower) == 4 else {}
    if model.name == GEL:
        found["modulus"] = _Quantity(partial(modulus, 0), unit)
    for mode in range(count_modes(model.name)):
        for word, function, own in (("modulus", modulus, unit), ("time", time, "s"), ("share", share, "")):
            found[f"mode_{mode + 1}_{word}"] = _Quantity(partial(function, 4 * mode), own)
    return found


def _of_recovery(model: Model, best: Point, omega: np.ndarray, unit: str) -> dict[str, _Quantity]:
    """The limit of a recovery curve, if it has one. All that would tell of flow is unknown."""

    def limit(point: Point) -> np.ndarray:
        return model.modulus(point, _FOR_EVER * omega[:, :1])[:, 0]

    solid = np.abs(np.angle(limit(best))) < 1e-3
    return {"recoverable_compliance": _Quantity(lambda x: -np.log(limit(x).real), unit and f"1/{unit}", solid)}


def _of_the_whole(model: Model, best: Point, omega: np.ndarray, unit: str) -> dict[str, _Quantity]:
    def at(point: Point, frequency: Float[np.ndarray, "fits 1"] = omega[:, :1]) -> np.ndarray:
        return model.modulus(point, frequency)[:, 0]

    moduli = model.modulus(best, omega)
    phase = np.clip(np.arctan2(moduli.imag, moduli.real), 1e-12, np.pi / 2 - 1e-12)
    (beyond, lowest), rise = phase[:, :2].T, np.log(np.abs(moduli[:, 1] / moduli[:, 0]))
    liquid = np.tan(np.minimum(beyond, lowest)) > _TERMINAL
    steady = liquid & (np.abs(np.log(np.cos(beyond) / np.cos(lowest)) + rise) < _LEVEL)
    solid = (np.tan(lowest) < 1 / _TERMINAL) & (rise < _LEVEL) & (beyond < lowest / 2)
    steps, elastic = np.diff(phase[:, 1:]), phase[:, 1:] < np.pi / 4
    troughs = (steps[:, :-1] < -1e-9) & (steps[:, 1:] > 1e-9) & elastic[:, 1:-1]
    crossings = np.diff(elastic) & (np.abs(steps) > 1e-9)
    trough, pair = troughs.argmax(1)[:, None], 1 + crossings.argmax(1)[:, None] + np.arange(2)
    fall, climb = (np.take_along_axis(steps, trough + side, 1) for side in (0, 1))
    # The phase is least at the vertex of the parabola through the three points around the trough.
    plateau = np.take_along_axis(omega, trough + 2, 1) * np.exp(_STEP * (fall / (fall - climb) - 0.5))

    def at_crossing(around: np.ndarray, frequency: bool, point: Point) -> np.ndarray:
        moduli = model.modulus(point, around)
        (before, after), (low, high) = np.angle(moduli.T) - np.pi / 4, np.log(around if frequency else moduli.real).T
        return (after * low - before * high) / (after - before)

    roughly = at_crossing(np.take_along_axis(omega, pair, 1), True, best)
    crossover = partial(at_crossing, np.exp(roughly[:, None] + [-_STEP / 100, _STEP / 100]))
    return {
        "zero_shear_viscosity": _Quantity(lambda x: np.log(abs(at(x)) / omega[:, 0]), unit and f"{unit}·s", liquid),
        "recoverable_compliance": _Quantity(lambda x: np.log((1 / at(x)).real), unit and f"1/{unit}", steady),
        "equilibrium_modulus": _Quantity(lambda x: np.log(at(x).real), unit, solid),
        "plateau_modulus": _Quantity(lambda x: np.log(at(x, plateau).real), unit, troughs.any(1)),
        "crossover_frequency": _Quantity(partial(crossover, True), "rad/s", crossings.any(1)),
        "crossover_modulus": _Quantity(partial(crossover, False), unit, crossings.any(1)),
    }
