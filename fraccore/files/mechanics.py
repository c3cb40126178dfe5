"""One block of a file to the mechanical test that it holds."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fraccore.data import Ambiguous, FraccoreError, Measurement
from fraccore.files import misleading, vocabulary
from fraccore.files.blocks import FEWEST_ROWS, ISOTHERMAL
from fraccore.files.casting import Cast, spoken
from fraccore.files.cells import parse
from fraccore.files.hints import Reading
from fraccore.files.layouts import COMPLEX_MODULUS, LOAD, MOTION, find_layout
from fraccore.files.misleading import REASONS, Hold
from fraccore.files.names import MECHANICAL, words
from fraccore.files.specimen import Specimen, fact, quantity
from fraccore.files.table import Column, Table, Unrecognised, temperature_in
from fraccore.files.units import dimensions

Columns = Mapping[str, Column]

_CURVES = {"relaxation": "relaxation_modulus", "creep": "creep_compliance"}
_LONGEST_RAMP, _LONGEST_RAMP_OF_A_NAMED_CURVE = 0.01, 0.1  # of the record; with a longer one it is a history


@dataclass(frozen=True)
class Hints:
    """The checked keywords of `read_measurement`."""

    test: str | None
    column: Mapping[str, str]
    unit: Mapping[str, str]
    specimen: Specimen
    step: str
    deformation: str | None
    keep: frozenset[str]

    def cast(self, table: Table) -> Cast:
        return Cast(table, MECHANICAL, self.column, self.unit)


def read_block(table: Table, name: str, hints: Hints) -> Reading[Measurement]:
    cast = hints.cast(table)
    columns = {role: cast.single(role, candidates) for role, candidates in find_layout(cast, hints.test).items()}
    with np.errstate(all="ignore"):  # What is not finite counts as missing.
        data = _timed(cast, columns, hints) if "time" in columns else _sweep(cast, columns)
        temperature = _temperature(cast, columns)
    cast.require_units_used()
    if cast.assumed:
        taken = ", ".join(f"{spoken(role)} in {unit}" for role, unit in cast.assumed.items())
        cast.notes.append(f"The file does not give every unit, so SI was assumed: {taken}.")
    put_back = {REASONS[reason] for reason in hints.keep}
    data = dataclasses.replace(
        data,
        left_out={reason: rows for reason, rows in data.left_out.items() if reason not in put_back},
        deformation=hints.deformation or _deformation(table, columns),
        temperature=temperature,
        name=name,
        notes=tuple(cast.notes),
    )
    _require_usable(data)
    return Reading(data, cast.parts)


def _sweep(cast: Cast, columns: Columns) -> Measurement:
    omega, first, second = (cast.in_si(role, column) for role, column in columns.items())
    _, *pair = columns
    modulus = COMPLEX_MODULUS[pair[0], pair[1]](omega, first, second)
    raw_phase = cast.outright("raw_phase")
    inertia, rows = np.zeros(len(omega), bool), _in_order(omega, (omega > 0) & (np.abs(modulus) > 0))
    if len(rows) >= FEWEST_ROWS:
        phases = None if raw_phase is None else cast.in_si("raw_phase", raw_phase)[rows]
        inertia[rows] = misleading.inertia(omega[rows], np.abs(modulus[rows]), phases)
    y = np.c_[first, second] if pair == ["storage_modulus", "loss_modulus"] else np.c_[modulus.real, modulus.imag]
    return Measurement("oscillation", omega, y, {REASONS["inertia"]: inertia})


def _in_order(x: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The usable rows, by rising x."""
    rows = np.flatnonzero(usable & np.isfinite(x))
    return rows[np.argsort(x[rows], kind="stable")]


def _timed(cast: Cast, columns: Columns, hints: Hints) -> Measurement:
    t, (_, role, *_) = cast.in_si("time", columns["time"]), columns
    if role not in LOAD + MOTION:
        values = cast.in_si(role, columns[role])
        test = "relaxation" if role in ("modulus", "relaxation_modulus") else "creep"
        return _curve(cast, test, t, 1 / values if role == "creep_modulus" else values)
    channels, units = _channels(cast, columns, hints.specimen)
    if units and (len(channels) == 1 or hints.test in _CURVES):
        raise Unrecognised(
            "A modulus from forces and displacements needs the specimen's size: give, for example, --specimen "
            "length=20mm --specimen area=12mm2, or read the record as a history.",
            "specimen",
        )
    if len(channels) == 1:
        test = "relaxation" if role in LOAD else "creep"
        return _curve(cast, test, t, _same_sign(cast, next(iter(channels.values())) / _step(cast, test, hints.step)))
    stress, strain = channels["stress"], channels["strain"]
    step = None if units or hints.test == "history" else _step_test(cast, t, stress, strain, hints.test)
    return step or Measurement("history", t, np.c_[stress, strain], units=units)


def _channels(cast: Cast, columns: Columns, specimen: Specimen) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """Stress and strain; and their units if, for want of the specimen's size, either is still as in the file."""
    channels, units = {}, {}
    stated = Specimen.stated(cast.table.facts)
    for role, column in list(columns.items())[1:]:
        name, size, dimension = ("stress", "area", "force") if role in LOAD else ("strain", "length", "length")
        measured = dimensions(text := cast.unit_text(role, column))
        if dimension not in measured and (role == name or measured):
            channels[name] = cast.in_si(role, column)
            if name == "strain" and not text and np.nanmax(np.abs(channels[name])) > 1:
                cast.notes.append("The strain has no unit and exceeds 1: if it is in percent, give --unit strain=%.")
        elif divisor := getattr(specimen, size) or getattr(stated, size):
            channels[name] = cast.in_si(role, column) / divisor - (role == "length")
            if not getattr(specimen, size):
                shown = f"{1e6 * divisor:.4g} mm²" if size == "area" else f"{1e3 * divisor:.4g} mm"
                cast.notes.append(f"The specimen's {size}, {shown}, was taken from the lines above the table.")
        else:
            channels[name], units[name] = cast.as_written(role, column), text
    return channels, units and {"stress": "Pa", "strain": ""} | units


def _step(cast: Cast, test: str, given: str) -> float:
    """The strain of a relaxation test or the stress of a creep test, where no column has it."""
    held, dimension, example = ("strain", "strain", "2%") if test == "relaxation" else ("stress", "pressure", "50Pa")
    text = given or fact(cast.table.facts, held)
    value = number if type(number := parse(text, ".,")) is float else quantity(text, dimension)
    perhaps_percent = not given and held == "strain" and type(number) is float and abs(number) >= 1
    if not value or not np.isfinite(value) or perhaps_percent:
        other = "stress" if held == "strain" else "strain"
        raise Unrecognised(
            f"The file has the {other} but not the {held} that was held: give it, as in --step {example}, or pick "
            f"a column with --column {held}=NAME or --column {_CURVES[test]}=NAME.",
            "step",
        )
    if not given:
        cast.notes.append(f"The held {held}, {text}, was taken from the lines above the table.")
    return value


def _step_test(
    cast: Cast, t: np.ndarray, stress: np.ndarray, strain: np.ndarray, test: str | None
) -> Measurement | None:
    """The relaxation or creep curve of a record in which the strain or the stress is a step."""
    rows = _in_order(t, np.isfinite(stress + strain))
    if len(rows) < FEWEST_ROWS:
        return None
    drives, responses = {"relaxation": strain, "creep": stress}, {"relaxation": stress, "creep": strain}
    holds = {name: hold for name in drives if (hold := misleading.find_hold(t[rows], drives[name][rows]))}
    if test and test not in holds:
        cast.notes.append(f"Nothing is held as in a {test} test, so stress and strain were divided row by row.")
        return _curve(cast, test, t, responses[test] / drives[test])
    if not holds:
        return None
    name = test or min(holds, key=lambda name: holds[name].spread)
    # The instrument's own curve is best, unless the user has said something about the stress or the strain.
    hold, column = holds[name], None if {*LOAD, *MOTION} & {*cast.picks, *cast.units} else cast.outright(_CURVES[name])
    if not test and hold.ramp > (_LONGEST_RAMP if column is None else _LONGEST_RAMP_OF_A_NAMED_CURVE):
        return None
    y, unsettled = np.full(len(t), np.nan), np.zeros(len(t), bool)
    unsettled[rows] = hold.unsettled
    if column is None:
        y[rows] = _same_sign(cast, _zeroed(cast, responses[name][rows], hold) / hold.level)
    else:
        y = cast.in_si(_CURVES[name], column)
    if hold.origin:
        cast.notes.append(f"Time is counted from the middle of the loading ramp, at {hold.origin:.4g} s.")
    return _curve(cast, name, t - hold.origin, y, unsettled)


def _zeroed(cast: Cast, response: np.ndarray, hold: Hold) -> np.ndarray:
    before = response[hold.at_rest]
    if len(before) < FEWEST_ROWS or abs(before.mean()) <= 4 * before.std(ddof=1) / np.sqrt(len(before)):
        return response
    cast.notes.append(f"The response before the step, {before.mean():.4g} in SI units, was subtracted.")
    return response - before.mean()


def _same_sign(cast: Cast, ratio: np.ndarray) -> np.ndarray:
    if (ratio < 0).mean() < 0.9:
        return ratio
    cast.notes.append("Stress and strain have opposite signs, which was taken as the instrument's convention.")
    return -ratio


def _curve(cast: Cast, test: str, t: np.ndarray, y: np.ndarray, ramp: np.ndarray | None = None) -> Measurement:
    masks = {name: np.zeros(len(t), bool) for name in ("ramp", "ringing", "recovery")}
    if ramp is not None:
        masks["ramp"] = ramp
    if len(rows := _in_order(t, (t > 0) & np.isfinite(y) & ~masks["ramp"])) >= FEWEST_ROWS:
        masks["ringing"][rows] = misleading.start_up(t[rows], y[rows], rising=test == "creep")
        if test == "creep":
            masks["recovery"][rows] = misleading.recovery(t[rows], y[rows])
        first, second = t[t > 0].min(), t[rows[1]]
        if first > 10 * (second - first) and first > 0.1 * t[rows[-1]]:
            cast.notes.append(f"The times begin late, at {first:g} s: if the step was not made at 0, give --start.")
    return Measurement(test, t, y, {REASONS[name]: rows for name, rows in masks.items()})


def temperatures_of(cast: Cast, taken: list[Column]) -> np.ndarray | None:
    """Each row's temperature in °C, if a column has it."""
    column = cast.optional("temperature", taken)
    try:
        return None if column is None else cast.in_si("temperature", column)
    except Ambiguous:
        if "temperature" in cast.units:
            raise
        return None  # An unknown unit here must not hold up a fit that does not need it.


def _temperature(cast: Cast, columns: Columns) -> float | None:
    temperatures = temperatures_of(cast, list(columns.values()))
    if temperatures is None:
        stated = fact(cast.table.facts, "temperature")
        found = map(temperature_in, (cast.table.title, stated, f"{stated} °C"))
        return next((degrees for degrees in found if degrees is not None), None)
    low, middle, high = np.nanpercentile(temperatures, [5, 50, 95])
    if high - low > 3 * ISOTHERMAL:
        cast.notes.append(f"The temperature runs from {low:.1f} to {high:.1f} °C, but the rows count as one test.")
    return float(middle)


def _deformation(table: Table, columns: Columns) -> str:
    names = [" ".join(words(column.name)) for column in list(columns.values())[1:]]
    fixtures = [value for key, value in table.facts.items() if key and re.fullmatch(vocabulary.FIXTURE_KEYS, key)]
    for texts, tension in ((names, vocabulary.TENSION), (fixtures, vocabulary.TENSION_FIXTURES)):
        if any(re.search(vocabulary.SHEAR, text.casefold()) for text in texts):
            return "shear"
        if any(re.search(tension, text.casefold()) for text in texts):
            return "tension"
    return "tension" if {"force", "displacement", "length"} & set(columns) else "shear"


def _require_usable(data: Measurement) -> None:
    x, y = data.x[data.used], data.y[data.used]
    if len(x) < FEWEST_ROWS:
        why = "".join(f", and in {count} {reason}" for reason, count in data.omissions().most_common(1))
        raise FraccoreError(
            f"Only {len(x)} of the {len(data.x)} rows can be used{why}: check the file and its columns."
        )
    if np.ptp(x) <= 0.01 * np.abs(x).max() * (data.test == "oscillation"):
        axis = "frequency" if data.test == "oscillation" else "time"
        raise FraccoreError(f"The {axis} is the same in every row: export a test in which it varies.")
    if not np.ptp(y, axis=0).any() or not y.any(axis=0).all():
        raise FraccoreError("The measured values are constant, so they show no viscoelasticity: check the columns.")
