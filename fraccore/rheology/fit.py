"""The verbs of rheology."""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from typing import Any

from fraccore._runtime import one_blas_thread
from fraccore.data import FraccoreError, Measurement, Monitor, silent
from fraccore.data.errors import require_choice
from fraccore.data.settings import require_times, require_whole
from fraccore.fitting.verb import verb
from fraccore.rheology.catalogue import GEL, RANKED
from fraccore.rheology.curves import reduce_curve
from fraccore.rheology.direct import fit_direct
from fraccore.rheology.history import ReducedHistory, reduce_history
from fraccore.rheology.loading import loading_of
from fraccore.rheology.model import Model
from fraccore.rheology.network import Network
from fraccore.rheology.reduction import Reduction
from fraccore.rheology.report import modulus_unit
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.search import Task

Data = Measurement | Mapping[str, Any]
Span = Sequence[float | None]

_MOST_JOINED = 24


@verb
def fit_rheology(
    data: Data | Sequence[Data],
    *,
    model: str | Network | None = None,
    method: str = "direct",
    window: Span | None = None,
    start: float | None = None,
    fix: Mapping[str, float] | None = None,
    bound: Mapping[str, Span] | None = None,
    imposed: str | None = None,
    initial: str | None = None,
    preload: str = "auto",
    recipe: str = "improved",
    steps: int | None = None,
    seed: int = 0,
    monitor: Monitor = silent,
) -> RheologyResult:
    """Fit a springpot network to a test, or one network jointly to a list of tests.

    Args:
        data: what `read_measurement` returns, or a mapping of SI arrays such as `time` and `relaxation_modulus`.
        model: a name in `CATALOGUE`, a network or its notation. By default the catalogue is ranked.
        method: "direct", or "pinn" for the paper's neural network, which needs a history.
        window: the times (s) or angular frequencies (rad/s) to fit; either end may be None.
        start: when the loading began, on the data's clock, in s.
        fix, bound: parameters to hold, and the ranges to keep others in, in SI units.
        imposed: "strain" or "stress", for a history. By default, the one nearer to clean ramps and sinusoids.
        initial: what a history's first strain is: a "step", a point on a "ramp", an "offset" or a "length".
        preload: whether a history's response has an unknown offset: "fit", "none", or "auto" to let the data say.
        recipe, steps: how the PINN is trained: "improved" or "published", and for how many steps.
    """
    require_choice("method", method, ("direct", "pinn"))
    require_whole("number of steps", 1 if steps is None else steps, least=1)
    require_whole("seed", seed)
    given: Sequence[Any] = data if isinstance(data, list | tuple) else [data]
    measurements = [Measurement.of(one) for one in given]
    if method == "direct":
        tests = [reduce(measurement, window, start, imposed, initial) for measurement in measurements]
        return fit_direct([_tasks(tests, _models(model, fix, bound), preload)], seed, monitor)[0]

    from fraccore.rheology import pinn  # Only this method needs Optax.

    require_choice("recipe", recipe, pinn.RECIPES)
    (gel,) = _models(model or GEL, fix, bound)
    if reason := why_no_pinn([measurement.test for measurement in measurements], gel.name):
        raise FraccoreError(reason)
    (task,) = _tasks([reduce(measurements[0], window, start, imposed, initial)], [gel], "none")
    return pinn.fit_pinn(task, recipe, steps, seed, monitor)


@one_blas_thread()
def fit_samples(
    samples: Sequence[Data],
    *,
    model: str | Network | None = None,
    window: Span | None = None,
    start: float | None = None,
    fix: Mapping[str, float] | None = None,
    bound: Mapping[str, Span] | None = None,
    imposed: str | None = None,
    initial: str | None = None,
    preload: str = "auto",
    seed: int = 0,
    monitor: Monitor = silent,
) -> list[RheologyResult | FraccoreError]:
    """Fit each sample on its own, all with the same model so that they can be compared, in one batch.

    The keywords are those of `fit_rheology`. A sample that cannot be fitted gets its error in place of a result.
    """
    began, models = time.perf_counter(), _models(model, fix, bound)
    prepared: list[list[Task] | FraccoreError] = []
    for sample in samples:
        try:
            prepared.append(_tasks([reduce(Measurement.of(sample), window, start, imposed, initial)], models, preload))
        except FraccoreError as error:
            prepared.append(error)
    usable = [tasks for tasks in prepared if isinstance(tasks, list)]
    results = iter(fit_direct(usable, seed, monitor) if usable else [])
    seconds = (time.perf_counter() - began) / max(len(usable), 1)
    return [dataclasses.replace(next(results), seconds=seconds) if isinstance(one, list) else one for one in prepared]


def why_no_pinn(tests: Sequence[str], model: str) -> str:
    """The reason that the paper's method does not apply, if there is one."""
    if list(tests) != ["history"]:
        return (
            "The PINN learns stress and strain as functions of time, so it needs one stress-strain history; a "
            "modulus curve or a sweep has no such loading in it. Use the direct method."
        )
    return "" if model == GEL else f"The PINN's equation is the {GEL} model: name that one, or use the direct method."


def reduce(
    measurement: Measurement, window: Span | None, start: float | None, imposed: str | None, initial: str | None
) -> Reduction:
    require_times(window, start)
    measurement = measurement.within(*window) if window else measurement
    if start is not None and measurement.test in ("relaxation", "creep"):
        measurement = dataclasses.replace(measurement, x=measurement.x - start)
    if (count := measurement.used.sum()) < 3:
        causes = "".join(f"; {rows} left out as {reason}" for reason, rows in measurement.omissions().items())
        raise FraccoreError(f"Only {count} rows can be fitted{causes}: give at least three.")
    if measurement.test == "history":
        return reduce_history(measurement, loading_of(measurement, imposed, initial, start))
    return reduce_curve(measurement)


def _models(
    model: str | Network | None, fix: Mapping[str, float] | None, bound: Mapping[str, Span] | None
) -> list[Model]:
    if model is None and (fix or bound):
        raise FraccoreError(
            "Each model has its own parameters, so name the model whose parameters are held or bounded."
        )
    return [Model.of(one, fix, bound) for one in (RANKED if model is None else [model])]


def _tasks(tests: Sequence[Reduction], models: Sequence[Model], preload: str) -> list[Task]:
    """Each model that the data have enough values for, with and without a preload."""
    require_choice("preload", preload, ("auto", "fit", "none"))
    if not 0 < len(tests) <= _MOST_JOINED:
        raise FraccoreError(f"A joint fit takes from 1 to {_MOST_JOINED} tests, not {len(tests)}: fit them as samples.")
    if len({(test.measurement.deformation, modulus_unit(test)) for test in tests}) > 1:
        raise FraccoreError("The tests mix shear with tension, or stresses with forces: fit each kind on its own.")
    readings = [tuple(tests)]
    if preload != "none" and any(isinstance(test, ReducedHistory) for test in tests):
        preloaded = tuple(test.with_preload() if isinstance(test, ReducedHistory) else test for test in tests)
        readings = [preloaded] if preload == "fit" else [*readings, preloaded]
    count = sum(test.count for test in tests)
    tasks = [task for model in models for reading in readings if (task := Task(model, reading)).unknowns < count]
    if not tasks:
        raise FraccoreError(f"{count} values are too few for this model: measure more, or choose a simpler one.")
    return tasks
