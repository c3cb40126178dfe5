"""From tracks of beads to a rheology result."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from fraccore.data import Ambiguous, Estimate, FraccoreError, Measurement, portion
from fraccore.data.deferred import Deferred
from fraccore.data.findings import Finding, LowSignalToNoise
from fraccore.data.tracks import MsdTable, Tracks
from fraccore.data.units import conversion, typed_size
from fraccore.inference.comparison import TIE, criterion_differences
from fraccore.inference.series.ranking import Rival
from fraccore.rheology.beads.joint import RheometerTests
from fraccore.rheology.beads.medium import (
    ZERO_CELSIUS,
    BeadMotion,
    coordinates_of,
    displacement_per_compliance,
    is_solid,
)
from fraccore.rheology.beads.ranking import rank_networks
from fraccore.rheology.beads.record import Beads
from fraccore.rheology.derived.quantities import quantities
from fraccore.rheology.findings import Unfixed
from fraccore.rheology.models.material import Material
from fraccore.rheology.models.model import Model
from fraccore.rheology.models.response import ROWS, Response
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.settings import RheologySettings
from fraccore.tracks import findings
from fraccore.tracks.checks import uncertainty_of
from fraccore.tracks.drift import WANDERING
from fraccore.tracks.estimates import Estimator
from fraccore.tracks.motion import STUCK, Motion
from fraccore.tracks.observed import Observed
from fraccore.tracks.pieces import LONGEST, Pieces
from fraccore.tracks.preparation import Prepared, exposure_share
from fraccore.tracks.search import Fit, MotionSearch, fit_motion, shows_motion

_BEYOND = 10.0  # how far past the data a reported curve reaches
_OPTIONS = frozenset({"model", "fix", "bound", "bead", "trap", "exposure", "window"})
_OF_A_RHEOMETER = frozenset({"start", "imposed", "initial", "preload", "seed"})


class Probe(NamedTuple):
    """The bead, and the data's units, in SI."""

    radius: float
    celsius: float
    metres: float
    seconds: float

    @classmethod
    def of(cls, data: Tracks | MsdTable, bead: str | None) -> Self:
        if not bead:
            raise Ambiguous("A modulus needs the radius of the beads.", "bead", flags="--bead RADIUS, such as 0.5um")
        radius, unit = typed_size(bead, "bead's radius", "length")
        if not unit:
            raise FraccoreError(f"The bead's radius needs its unit: write it as {bead}um, for instance.")
        if data.temperature is None:
            words = "The beads' motion is thermal, so a modulus needs the temperature."
            raise Ambiguous(words, "temperature", flags="--temperature CELSIUS")
        if data.temperature <= -ZERO_CELSIUS:
            raise FraccoreError(f"The temperature cannot be {data.temperature:g} °C: give it in degrees Celsius.")
        metres, seconds = conversion(data.units.get("x", ""), "m"), conversion(data.units.get("t", ""), "s")
        if not (metres and seconds):
            raise FraccoreError(
                "A modulus needs tracks in units of length and of time: give the pixel size and the interval, each "
                "with its unit.",
                flags="--pixel 0.16um --interval 50ms",
            )
        return cls(radius * (conversion(unit, "m") or 1), data.temperature, metres, seconds)

    @property
    def compliance_per_msd(self) -> float:
        """In 1/Pa, for an MSD along one axis in the data's unit."""
        return self.metres**2 / displacement_per_compliance(self.radius, self.celsius)


def require_heeded(settings: RheologySettings, jointly: bool) -> None:
    heeded = _OPTIONS | _OF_A_RHEOMETER if jointly else _OPTIONS
    if idle := sorted(settings.given().keys() - heeded):
        raise FraccoreError(f"The {idle[0]} setting has no meaning for tracks of beads: leave it out.")


def creep_of_table(table: MsdTable, settings: RheologySettings) -> Measurement:
    """A table of MSD is a creep curve, which is fitted like any other."""
    if settings.trap or settings.exposure:
        raise FraccoreError("A trap and an exposure can be allowed for only in the tracks themselves: give those.")
    probe = Probe.of(table, settings.bead)
    note = (
        "The table's MSD was turned into a creep compliance, as if it held no noise, blur or drift. The intervals rest "
        "on its scatter about the fit, which understates the errors that neighbouring lags share: give the tracks "
        "for those."
    )
    compliance = probe.compliance_per_msd * table.msd / table.axes
    described = {"temperature": probe.celsius, "name": table.name, "provenance": table.provenance}
    return Measurement("creep", probe.seconds * table.lag, compliance, notes=(*table.notes, note), **described)  # type: ignore[arg-type]


def fit_beads(
    data: Tracks, models: Sequence[Model], settings: RheologySettings, tests: Mapping[str, RheometerTests] | None = None
) -> RheologyResult:
    """Rank the `models` on the likelihood of the steps, and on any `tests` that come with each."""
    probe = Probe.of(data, settings.bead)
    if settings.trap and not tests:
        models = [model for model in models if not is_solid(model.network)]
        if not models:
            raise FraccoreError("A solid's own spring cannot be told from the trap: choose a model that flows.")
    # In a joint fit, the window is the rheometer's.
    window = [None if end is None else end / probe.seconds for end in settings.window or ()]
    prepared = Prepared.of(data, None if tests else window)
    exposure = exposure_share(settings.exposure, data)
    held = {} if exposure is None else {"exposure": exposure}
    notes: list[Finding] = [*prepared.notes, *([] if held else [findings.UnknownExposure()])]

    pieces = Pieces.of(prepared.steps)
    plain = Motion(held=held, wandering=prepared.drift.kind == WANDERING)
    guide = MotionSearch(pieces, plain, portion(settings.monitor, 0, 0.3)).run()[0]
    assert isinstance(guide.motion, Motion)
    if not (tests or shows_motion(pieces, guide)):
        notes.append(LowSignalToNoise())
    if STUCK in guide.motion.kinds:
        stuck = guide.on(pieces).memberships[guide.motion.kinds.index(STUCK)] > 0.5
        notes.append(findings.StuckTracks(int(stuck.sum()), data.count))
        if stuck[prepared.steps.track].all():
            raise FraccoreError("No bead moves by more than the noise: use smaller beads, or a longer interval.")
        prepared = dataclasses.replace(prepared, steps=prepared.steps.where(~stuck[prepared.steps.track]))
        pieces = Pieces.of(prepared.steps)

    scale = 1 / (probe.compliance_per_msd * prepared.length**2)
    motions = []
    for model in models:
        if tests is None or model.name in tests:
            own = tests[model.name] if tests else None
            interval = probe.seconds * data.interval
            motion = BeadMotion(
                model=model, interval=interval, scale=scale, trapped=settings.trap, held=held, other_data=own
            )
            motions.append((motion, [own.alone.point] if own else []))
    fits = rank_networks(pieces, motions, guide, portion(settings.monitor, 0.3, 0.95))
    if not fits:
        raise FraccoreError("The model overflows on these tracks: check the units, and any values that are held.")
    return _result(data, probe, prepared, pieces, fits, notes)


def _result(
    data: Tracks, probe: Probe, prepared: Prepared, pieces: Pieces, fits: Sequence[Fit], notes: list[Finding]
) -> RheologyResult:
    def estimator(fit: Fit) -> Estimator:
        motion = _motion(fit)
        tidy = dataclasses.replace(fit, at={**fit.at, **coordinates_of(motion.model.tidied(motion.point(fit.at)))})
        return Estimator(motion, tidy.at, uncertainty_of(tidy.on(pieces)), prepared.length, data.interval, data.units)

    variance = estimator(min(fits, key=lambda fit: fit.score)).uncertainty.usual_inflation
    scores = criterion_differences([fit.cost for fit in fits], [fit.penalty for fit in fits], variance)
    ranked = sorted(zip(scores.round(3).tolist(), fits, strict=True), key=lambda pair: pair[0])
    best = ranked[0][1] if ranked[0][1].converged else fit_motion(pieces, ranked[0][1].motion, ranked[0][1].at)
    own, motion = estimator(best), _motion(best)
    rivals = tuple(_material(estimator(fit), 1 - score / TIE) for score, fit in ranked[1:] if score < TIE)
    material = dataclasses.replace(_material(own), rivals=rivals)

    observed = Observed.of(data, prepared.steps, prepared.length, prepared.drift, best.on(pieces))
    creep, fitted = _creep(data, probe, observed, own)
    covered = float(creep.x[0]), float(min(creep.x[-1], LONGEST * motion.interval))
    assert best.misfit
    tests, misfit = [creep], best.misfit
    parts: dict[str, tuple] = {"fitted": (fitted,), "misfits": (misfit.total,), "imposed": ("",)}
    if isinstance(motion.other_data, RheometerTests):
        other = motion.other_data.result_at(material.point)
        assert other.misfit
        tests += other.data
        parts = {name: (*first, *getattr(other, name)) for name, first in parts.items()}
        covered = min(covered[0], other.covered[0]), max(covered[1], other.covered[1])
        misfit = max(misfit, other.misfit, key=lambda each: each.systematic / each.tolerable)
        notes += other.notes
    if own.uncertainty.by_particle:
        notes.append(findings.CountsParticles())
    network = _network_estimates(own)
    if loose := tuple(name for name, estimate in network.items() if estimate.is_open):
        notes.append(Unfixed(loose))
    span = np.log([covered])
    (derived,) = quantities(motion.model, material.point[None], material.covariance[None], span, "Pa")
    return RheologyResult(
        method="direct",
        parameters=network | _apparatus(own, probe) | derived,
        adequate=misfit.explained and LowSignalToNoise() not in notes,
        converged=best.converged,
        misfit=misfit,
        curves=Deferred(_curves, material, covered),
        notes=tuple(notes),
        data=tuple(tests),
        covered=covered,
        material=material,
        ranking=tuple(_rival(fit, score) for score, fit in ranked) if len(ranked) > 1 else (),
        beads=Beads(data, probe.radius, motion.trapped, observed),
        **parts,  # type: ignore[arg-type]
    )


def _motion(fit: Fit | Estimator) -> BeadMotion:
    assert isinstance(fit.motion, BeadMotion)
    return fit.motion


def _rival(fit: Fit, score: float) -> Rival:
    assert fit.misfit
    motion = _motion(fit)
    count = int(motion.model.free.sum()) + motion.persistent + motion.flows
    return Rival(motion.model.name, count, fit.misfit.total, score)


def _material(estimator: Estimator, share: float = 1.0) -> Material:
    """A rival gets only the `share` of its covariance that its score leaves it."""
    motion = _motion(estimator)
    free = np.flatnonzero(motion.model.free)
    places = [estimator.uncertainty.names.index(f"element_{place}") for place in free]
    covariance = np.zeros((len(motion.model.free),) * 2)
    covariance[np.ix_(free, free)] = share * estimator.uncertainty.covariance[np.ix_(places, places)]
    return Material(motion.model, motion.point(estimator.at), covariance, (), "Pa")


def _network_estimates(estimator: Estimator) -> dict[str, Estimate]:
    model, found = _motion(estimator).model, {}
    for place, parameter in enumerate(model.parameters):
        if model.free[place]:
            found[parameter.name] = estimator.own(f"element_{place}", model.unit(place, "Pa"))
        elif parameter.name:  # Rounded, to undo the logarithm's own rounding.
            found[parameter.name] = Estimate.held(float(f"{parameter.low:.13g}"), model.unit(place, "Pa"))
    return found


def _apparatus(estimator: Estimator, probe: Probe) -> dict[str, Estimate]:
    motion = _motion(estimator)
    found = {"noise": estimator.noise()}
    if motion.trapped:
        found["trap_stiffness"] = estimator.own("trap").scaled(6 * math.pi * probe.radius, "N/m")
    if motion.persistent:
        found["persistence"] = estimator.own("persistence")
    if motion.flows:
        found["speed"] = estimator.speed()
    return found


def _creep(data: Tracks, probe: Probe, observed: Observed, estimator: Estimator) -> tuple[Measurement, np.ndarray]:
    """The compliance that the measured MSD shows, once the apparatus, any flow and any trap are taken out."""
    corrected = observed.corrected
    time = probe.seconds * corrected.x
    fitted = _motion(estimator).compliance(estimator.at, time, trap=False)
    creep = Measurement("creep", time, fitted * corrected.value / corrected.fitted, temperature=probe.celsius)
    return dataclasses.replace(creep, name=data.name), fitted[:, None]


def _curves(material: Material, covered: tuple[float, float]) -> dict:
    times = np.geomspace(covered[0] / _BEYOND, covered[1] * _BEYOND, ROWS)
    in_time = Response.RELAXATION_MODULUS, Response.CREEP_COMPLIANCE
    return {
        kind.name.lower(): material.curve(kind, times if kind in in_time else 1 / times[::-1])
        for kind in (*in_time, Response.STORAGE_MODULUS, Response.LOSS_MODULUS)
    }
