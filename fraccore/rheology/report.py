"""From an optimum and its intervals to a result in the user's terms."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fraccore.data import Estimate
from fraccore.rheology.catalogue import GEL
from fraccore.rheology.curves import responses_of
from fraccore.rheology.history import ReducedHistory
from fraccore.rheology.material import Material
from fraccore.rheology.reduction import Reduction
from fraccore.rheology.response import ROWS, Response
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.uncertainty import Appraisal

_BEYOND = 10.0  # how far past the data a reported curve reaches


def summarise(
    appraisal: Appraisal,
    method: str,
    material: Material,
    reach: Mapping[tuple[int, int], float],
    notes: Sequence[str] = (),
) -> RheologyResult:
    """`reach` maps a free coordinate and a sign to the distance to that end of its interval."""
    task, point, _ = appraisal.optimum
    model, tests = task.model, task.tests
    parameters = {
        name: _estimate(material, index, reach.get((index, -1), 0.0), reach.get((index, 1), 0.0))
        for index, name in enumerate(model.names)
        if name
    }
    loose = [name for name, estimate in parameters.items() if "limit" in estimate.note or "not" in estimate.note]
    unfixed = [f"The data do not fix {', '.join(loose)}: use a simpler model or a wider window."] * bool(loose)
    times = np.geomspace(task.covered[0] / _BEYOND, task.covered[1] * _BEYOND, ROWS)
    measured = [kind for test in tests if not _imposed(test) for kind in responses_of(test.measurement.test)]
    curves = {
        kind.name.lower(): material.curve(kind, times if kind < Response.STORAGE_MODULUS else 1 / times[::-1])
        for kind in dict.fromkeys([Response.RELAXATION_MODULUS, *measured])
    }
    remarks = [line for test, values in zip(tests, appraisal.responses, strict=True) for line in _remarks(test, values)]
    return RheologyResult(
        method=method,
        parameters=parameters | _derived(material),
        adequate=appraisal.adequate,
        curves=curves,
        warnings=tuple(dict.fromkeys([*(notes or unfixed), *remarks])),
        data=tuple(test.measurement for test in tests),
        fitted=tuple(test.fitted(model, point) for test in tests),
        misfits=tuple(test.relative(misfit) for test, misfit in zip(tests, appraisal.misfits, strict=True)),
        imposed=tuple(map(_imposed, tests)),
        covered=task.covered,
        material=material,
    )


def modulus_unit(test: Reduction) -> str:
    """Pa, unless the file held forces or lengths and no dimensions."""
    units = test.measurement.units
    stress = units.get("stress", "Pa")
    if "strain" not in units or (isinstance(test, ReducedHistory) and test.loading.length):
        return stress
    return f"({stress}/{units['strain']})" if stress and units["strain"] else ""


def _imposed(test: Reduction) -> str:
    return test.loading.imposed if isinstance(test, ReducedHistory) else ""


def _estimate(material: Material, index: int, below: float, above: float) -> Estimate:
    model, centre = material.model, float(material.point[index])
    unit, natural = model.unit(index, material.unit), float if index % 2 else math.exp
    if not model.free[index]:
        return Estimate.held(float(f"{natural(centre):.13g}"), unit)  # Undo the rounding of the logarithm.
    low, high = max(centre - below, model.lower[index]), min(centre + above, model.upper[index])
    open_ends = (low == -math.inf, high == math.inf) if not index % 2 else (high - low > 0.99,) * 2
    notes = {(True, True): "not determined", (True, False): "only an upper limit", (False, True): "only a lower limit"}
    note = notes.get(open_ends, "at its bound" * (centre in (model.lower[index], model.upper[index])))
    return Estimate(natural(centre), natural(low) if math.isfinite(low) else low, natural(high), unit, note)


def _derived(material: Material) -> dict[str, Estimate]:
    """The time at which two elements are equally stiff, and the gel's instantaneous modulus."""
    model, derived = material.model, {}
    if len(material.point) != 4:
        return {}
    size, order, other_size, other_order = model.chart @ material.point
    if abs(gap := order - other_order) > 0.01:
        log_time = (size - other_size) / gap
        derived["tau"] = log_time, np.array([1, -log_time, -1, log_time]) / gap, "s"
    if model.name == GEL:
        derived["modulus"] = other_size, np.array([0, 0, 1, 0]), material.unit
    estimates = {}
    for name, (logarithm, slopes, unit) in derived.items():
        slopes = slopes @ model.chart
        half_width = math.sqrt(max(slopes @ material.spread @ slopes, 0))
        if half_width < 2 and abs(logarithm) < 200:  # Wider than this, a linearised interval is not to be trusted.
            estimates[name] = Estimate.of(np.exp(logarithm + np.array([0, -1, 1]) * half_width), unit, "derived")
    return estimates


def _remarks(test: Reduction, responses: np.ndarray) -> list[str]:
    measurement = test.measurement
    lines = [*measurement.notes]
    for reason, count in measurement.omissions().items():
        lines.append(f"{count} {'row is' if count == 1 else 'rows are'} left out: {reason}.")
    if isinstance(test, ReducedHistory) and test.preloaded:
        channel = "stress" if test.loading.imposed == "strain" else "strain"
        unit = measurement.units.get(channel, "Pa" * (channel == "stress"))
        name = {"stress": "force", "strain": "length"}[channel] if channel in measurement.units else channel
        offset = f"{test.preload(responses):.3g} {unit}".strip()
        lines.append(f"The {name} has an offset of {offset}, which was fitted.")
    return lines
