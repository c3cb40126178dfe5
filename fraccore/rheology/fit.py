"""The verbs of rheology."""

import dataclasses
import functools
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fraccore._runtime import current_device, one_blas_thread, without_collections
from fraccore.data import Ambiguous, FraccoreError, Measurement, portion
from fraccore.data.arrays import settle
from fraccore.data.force_curves import ForceMap
from fraccore.data.mechanical_tests import (
    TESTS,
)
from fraccore.data.posterior import require_samplable
from fraccore.data.settings import takes
from fraccore.data.tracks import MsdTable, Tracks
from fraccore.inference.verb import verb
from fraccore.inference.verdict import concluded
from fraccore.rheology.beads import fit as beads
from fraccore.rheology.beads.joint import RheometerTests
from fraccore.rheology.derived.measured import require_place
from fraccore.rheology.experiments.curves import reduce_curves
from fraccore.rheology.experiments.history import ReducedHistory, reduce_history
from fraccore.rheology.experiments.reduction import Reduction
from fraccore.rheology.master.curve import MasterCurve, master_curve
from fraccore.rheology.methods.claims import within_reach
from fraccore.rheology.methods.direct import fit_direct
from fraccore.rheology.methods.report import modulus_unit
from fraccore.rheology.methods.specimen import RheologySpecimen
from fraccore.rheology.methods.straining import strain_span
from fraccore.rheology.models.catalogue import GEL, RANKED
from fraccore.rheology.models.measures import HYPERELASTIC, LAWS, first_measure
from fraccore.rheology.models.model import Model
from fraccore.rheology.models.network import Network
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.settings import RheologySettings

Data = Measurement | Tracks | MsdTable | ForceMap | Mapping[str, Any]

_Curves = Mapping[Measurement, Reduction | FraccoreError]

_MOST_JOINED = 24
_CROWD = 256  # samples for each model, from which the models' own programs save more time than they take to compile


@verb(RheologySettings)
def fit_rheology(data: Data | Sequence[Data], settings: RheologySettings) -> RheologyResult:
    """Fit a springpot network to a test, or one network jointly to a list of tests.

    `data` is what `read_measurement` returns, or a mapping of SI arrays such as `time` and `relaxation_modulus`.
    With a `bead`, it may be what `read_tracks` returns, alone or in a list with a rheometer's tests.

    Args:
        data: one test, or a list of tests of one material. Arrays are in s, rad/s, Pa and 1/Pa.

    Returns:
        The best model, with its parameters in SI units, their 95 % intervals and the verdict.

    Example:
        fit = fraccore.fit_rheology(fraccore.read_measurement("sample_data/relaxation.csv"))
        print(fit.model, fit.standing, fit.parameters["order_1"])
    """
    require_samplable(settings)
    if any(isinstance(part, Tracks) for part in _parts(data)):
        return _fit_tracks(_parts(data), settings)
    if _is_indentation(_parts(data), settings):
        return _fit_indentation(_parts(data), settings)
    measurements, master = _measurements(data, settings)
    _require_settings_used(measurements, settings)
    if settings.method == "direct":
        result = _ranked(measurements, _models(settings.model, settings), settings, may_grow=settings.model is None)
        return _with_master(result, master)

    from fraccore.rheology.methods import pinn  # Only this method needs Optax.

    (gel,) = _models(settings.model or GEL, settings)
    if reason := why_no_pinn([measurement.test for measurement in measurements], gel.name):
        raise FraccoreError(reason)
    if settings.nonlinear in LAWS:
        raise FraccoreError("The PINN's equation is linear: use the direct method for a strain measure.")
    test = _test(measurements[0], settings, _curves(measurements, settings))
    (task,) = RheologySpecimen((test,), "none").offered([(gel, ())]).problems
    return pinn.fit_pinn(task, settings)


@one_blas_thread()
def fit_among(measurements: list[Measurement], names: Sequence[str], settings: RheologySettings) -> RheologyResult:
    """The best of only these models, for data that have already ruled out the others."""
    models = [model for name in names for model in _models(name, settings)]
    return concluded(_ranked(measurements, models, settings, may_grow=False))


def _ranked(
    measurements: list[Measurement], models: list[Model], settings: RheologySettings, may_grow: bool
) -> RheologyResult:
    specimen = _specimen(measurements, models, settings, _curves(measurements, settings))
    free = dataclasses.replace(specimen, may_grow=may_grow, may_bend=settings.nonlinear == "auto")
    return within_reach(fit_direct([free], settings)[0], may_be_nonlinear=free.may_bend)


@takes(RheologySettings)
@one_blas_thread()
@without_collections()
def fit_samples(samples: Sequence[Data], settings: RheologySettings) -> list[RheologyResult | FraccoreError]:
    """Fit each sample on its own, all with the same model so that they can be compared, in one batch.

    A sample that cannot be fitted gets its error in place of a result.

    Args:
        samples: the tests, each as `fit_rheology` takes one.

    Returns:
        A list with a result or an error for each sample, in their order.

    Example:
        files = sorted(pathlib.Path("sample_data").glob("tissue-*-relaxation.csv"))
        tests = [fraccore.read_measurement(file) for file in files]
        print(fraccore.compare(fraccore.fit_samples(tests)))
    """
    if settings.method != "direct" or settings.resume:
        raise FraccoreError("The PINN always fits the same model: fit each file on its own.")
    require_samplable(settings)
    parts = [part for sample in samples for part in _parts(sample)]
    if any(isinstance(part, Tracks) for part in parts) or _is_indentation(parts, settings):
        return _fit_samples_in_turn(samples, settings)
    began, models = time.perf_counter(), _models(settings.model, settings)
    read = [_attempt(_measurements, sample, settings) for sample in samples]
    every_test = [test for tests in read if isinstance(tests, tuple) for test in tests[0]]
    if every_test:
        _require_settings_used(every_test, settings)
    if len(samples) >= _CROWD * len(models):
        # For tests in time, the shared program is the faster one from three elements on.
        are_sweeps = all(test.kind.in_frequency for test in every_test)
        models = [_specialised(model) if are_sweeps or len(model.kinds) <= 2 else model for model in models]
    curves = _curves(every_test, settings)
    prepared = [
        _attempt(_specimen, one[0], models, settings, curves) if isinstance(one, tuple) else one for one in read
    ]
    usable = [one for one in prepared if isinstance(one, RheologySpecimen)]
    results = iter(fit_direct(usable, settings) if usable else [])
    seconds = (time.perf_counter() - began) / max(len(usable), 1)
    stamp = {"settings": settings.given(), "seconds": seconds, "device": current_device().device_kind}
    outcomes = []
    for outcome, tests in zip(prepared, read, strict=True):
        if isinstance(outcome, RheologySpecimen):
            outcome = concluded(_with_master(next(results), tests[1]))
            settle(outcome, **stamp)  # Nothing else holds this result yet, so it needs no copy.
        outcomes.append(outcome)
    return outcomes


def _parts(data: Any) -> Sequence[Any]:
    return data if isinstance(data, list | tuple) else [data]


def _fit_tracks(parts: Sequence[Any], settings: RheologySettings) -> RheologyResult:
    """One set of tracks, and any tests of the same medium in a rheometer."""
    tracks, *more = (part for part in parts if isinstance(part, Tracks))
    others = [part for part in parts if not isinstance(part, Tracks)]
    if more:
        raise FraccoreError("A joint fit takes one set of tracks: fit several as samples, or as a group.")
    beads.require_heeded(settings, jointly=bool(others))
    models = _models(settings.model, settings)
    if settings.model is None:
        models.insert(0, Model.of("dashpot"))  # No rheometer is needed for a simple liquid, but beads often meet one.
    if not others:
        return beads.fit_beads(tracks, models, settings)
    measurements = [Measurement.of(part) for part in others]
    _require_settings_used(measurements, settings)
    specimen = _specimen(measurements, models, settings, _curves(measurements, settings))
    if measurements[0].deformation != "shear" or measurements[0].recoverable or modulus_unit(specimen.tests[0]) != "Pa":
        raise FraccoreError("Beads show the whole shear modulus in Pa: fit them jointly with a test that does too.")
    tests = RheometerTests.for_each_model(specimen, settings.seed, portion(settings.monitor, 0, 0))
    return beads.fit_beads(tracks, models, settings, tests)


def _is_indentation(parts: Sequence[Any], settings: RheologySettings) -> bool:
    return bool(settings.indenter) or any(isinstance(part, Measurement | ForceMap) and part.probe for part in parts)


def _fit_indentation(parts: Sequence[Any], settings: RheologySettings) -> RheologyResult:
    """One map, or force curves of one material."""
    from fraccore.rheology.probes.fit import fit_curves  # It needs parts of SciPy that are slow to import.
    from fraccore.rheology.probes.maps import fit_map

    models = _models(settings.model, settings)
    named = models[0] if settings.model is not None else None
    if any(isinstance(part, ForceMap) for part in parts):
        if len(parts) > 1:
            raise FraccoreError("A map has a material in each pixel, so it joins no other test: fit it on its own.")
        return fit_map(parts[0], named, settings)
    if not 0 < (count := len(parts)) <= _MOST_JOINED:
        raise FraccoreError(f"A joint fit takes from 1 to {_MOST_JOINED} tests, not {count}: fit them as samples.")
    return fit_curves([Measurement.of(part) for part in parts], named, settings)


def _fit_samples_in_turn(samples: Sequence[Data], settings: RheologySettings) -> list[RheologyResult | FraccoreError]:
    """Each is ranked on its own, and fitted again if another model has the lowest sum of scores."""

    def fitted(place: int, model: str | Network | None) -> RheologyResult | FraccoreError:
        monitor = portion(settings.monitor, place / len(samples), (place + 1) / len(samples))
        keywords: dict[str, Any] = settings.given() | {"model": model, "monitor": monitor}
        return _attempt(lambda: fit_rheology(samples[place], **keywords))

    outcomes = [fitted(place, settings.model) for place in range(len(samples))]
    scores = [
        {rival.model: rival.score for rival in fit.ranking} for fit in outcomes if isinstance(fit, RheologyResult)
    ]
    if not scores or not scores[0]:
        return outcomes
    winner = min(scores[0], key=lambda name: sum(own.get(name, math.inf) for own in scores))
    return [
        fitted(place, winner) if isinstance(fit, RheologyResult) and fit.model != winner else fit
        for place, fit in enumerate(outcomes)
    ]


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except FraccoreError as error:
        return error


@functools.lru_cache(64)
def _specialised(model: Model) -> Model:
    return dataclasses.replace(model, specialised=True)


def _measurements(data: Any, settings: RheologySettings) -> tuple[list[Measurement], MasterCurve | None]:
    parts = _parts(data)
    stray = sorted(settings.given().keys() & {"bead", "trap", "exposure"})
    if stray and not any(isinstance(part, MsdTable) for part in parts):
        raise FraccoreError(f"The {stray[0]} setting belongs to tracks of beads: give those, or leave it out.")
    measurements = [
        beads.creep_of_table(part, settings) if isinstance(part, MsdTable) else Measurement.of(part) for part in parts
    ]
    if settings.master:
        options: dict[str, Any] = {"vertical": settings.vertical, "within": settings.isotherms}
        master = master_curve(measurements, settings.reference, settings.temperatures, **options)
        return [master.measurement], master
    if stray := sorted(settings.given().keys() & {"reference", "temperatures", "isotherms", "vertical"}):
        raise FraccoreError(f"The {stray[0]} setting belongs to a master curve: ask for one, or leave it out.")
    return measurements, None


def _require_settings_used(measurements: Sequence[Measurement], settings: RheologySettings) -> None:
    """A setting is obeyed or refused, never passed over."""
    require_place(settings.at, measurements)
    has_history = not all(measurement.kind.is_curve for measurement in measurements)
    has_time = not all(measurement.kind.in_frequency for measurement in measurements)
    unused = {
        "the pinn method: choose that": ("recipe", "steps") if settings.method != "pinn" else (),
        "a history: read the file as one": ("imposed", "initial", "preload") if not has_history else (),
        "a test in time: give one": ("start",) if not has_time else (),
    }
    for owner, names in unused.items():
        if stray := sorted(settings.given().keys() & set(names)):
            raise FraccoreError(f"The {stray[0]} setting belongs to {owner}, or leave it out.")


def _with_master(result: RheologyResult, master: MasterCurve | None) -> RheologyResult:
    """Isotherms that do not superpose would pass for one noisy curve."""
    if master is None:
        return result
    return dataclasses.replace(result, superposition=master, adequate=result.adequate and master.adequate)


def why_no_pinn(tests: Sequence[str], model: str) -> str:
    """The reason that the paper's method does not apply, if there is one."""
    if len(tests) != 1 or TESTS[tests[0]].is_curve:
        return (
            "The PINN learns stress and strain as functions of time, so it needs one stress-strain history; a "
            "modulus curve or a sweep has no such loading in it. Use the direct method."
        )
    return "" if model == GEL else f"The PINN's equation is the {GEL} model: name that one, or use the direct method."


def _curves(measurements: Sequence[Measurement], settings: RheologySettings) -> _Curves:
    """Those that are curves, reduced together."""
    found = {one: _attempt(_trimmed, one, settings) for one in measurements if one.kind.is_curve}
    usable = {given: one for given, one in found.items() if isinstance(one, Measurement)}
    return found | dict(zip(usable, reduce_curves([*usable.values()]), strict=True))


def _test(measurement: Measurement, settings: RheologySettings, curves: _Curves) -> Reduction:
    if not measurement.kind.is_curve:
        return reduce_history(_trimmed(measurement, settings), settings.imposed, settings.initial, settings.start)
    if isinstance(curve := curves[measurement], FraccoreError):
        raise curve
    return curve


def _trimmed(measurement: Measurement, settings: RheologySettings) -> Measurement:
    measurement = measurement.within(*settings.window) if settings.window else measurement
    if settings.start is not None and measurement.kind.held:
        measurement = dataclasses.replace(measurement, x=measurement.x - settings.start)
    _require_rows(measurement)
    return measurement


def _require_rows(measurement: Measurement) -> None:
    if (count := np.count_nonzero(measurement.used)) < 3:
        causes = "".join(f"; {rows} left out as {reason}" for reason, rows in measurement.omissions().items())
        raise FraccoreError(f"Only {count} rows can be fitted{causes}: give at least three.")


def _models(model: str | Network | None, settings: RheologySettings) -> list[Model]:
    if model is None and (settings.fix or settings.bound):
        raise FraccoreError(
            "Each model has its own parameters, so name the model whose parameters are held or bounded."
        )
    return [Model.of(one, settings.fix, settings.bound) for one in (RANKED if model is None else [model])]


def _specimen(
    measurements: Sequence[Measurement], models: Sequence[Model], settings: RheologySettings, curves: _Curves
) -> RheologySpecimen:
    if not 0 < (count := len(measurements)) <= _MOST_JOINED:
        raise FraccoreError(f"A joint fit takes from 1 to {_MOST_JOINED} tests, not {count}: fit them as samples.")
    if stray := sorted(settings.given().keys() & {"poisson", "cantilever", "thickness"}):
        raise FraccoreError(f"The {stray[0]} setting belongs to an indentation: give the indenter, or leave it out.")
    tests, measure = tuple(_test(measurement, settings, curves) for measurement in measurements), None
    if len({(test.measurement.deformation, modulus_unit(test)) for test in tests}) > 1:
        raise FraccoreError("The tests mix shear with tension, or stresses with forces: fit each kind on its own.")
    if len({measurement.recoverable for measurement in measurements}) > 1:
        raise FraccoreError("A recovery curve leaves out the flow that the other tests show: fit it on its own.")
    if settings.nonlinear in LAWS:
        if not any(isinstance(test, ReducedHistory) for test in tests):
            raise FraccoreError("Only a stress-strain history shows a strain measure: add one, or fit a linear model.")
        if settings.nonlinear in HYPERELASTIC:
            _require_known_deformation(measurements, settings.nonlinear)
        measure = first_measure(settings.nonlinear, strain_span(tests), measurements[0].deformation)
        tests = tuple(test.strained(measure) if isinstance(test, ReducedHistory) else test for test in tests)
    return RheologySpecimen(tests, settings.preload, measure).offered((model, ()) for model in models)


def _require_known_deformation(measurements: Sequence[Measurement], law: str) -> None:
    """A hyperelastic law has another shape in shear, in tension and in compression."""
    for measurement in measurements:
        if measurement.kind.is_curve or not measurement.deformation_assumed:
            continue
        if measurement.deformation == "shear" or np.nanmean(measurement.y[:, 1]) > 0:
            raise Ambiguous(
                f"The {law} law depends on how the specimen was deformed, which the file does not say.",
                "deformation",
                ("shear", "tension", "compression"),
                flags="--deformation shear, tension or compression",
            )
