"""Running the three jobs by name: from a file, through a cache, one at a time or many at once."""

import dataclasses
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

import fraccore
from fraccore._runtime import keep_compiled_programs
from fraccore.data import Cancelled, FraccoreError, Monitor, Origin, Result, silent
from fraccore.data.errors import require_choice
from fraccore.files import Upload
from fraccore.files.cache import Cache, fingerprint

T = TypeVar("T")
File = str | os.PathLike[str] | Upload
Outcome = Result | FraccoreError


@dataclass(frozen=True)
class Job:
    """The names that a job goes by. Its command is its key in `JOBS`."""

    name: str  # of its package, page, charts and samples
    reader: str
    verb: str


JOBS = {
    "rheology": Job("rheology", "read_measurement", "fit_rheology"),
    "diffusion": Job("diffusion", "read_field", "fit_diffusion"),
    "discover": Job("discovery", "read_field", "discover"),
}


def fit_data(
    job: str,
    data: Any,
    settings: Mapping[str, Any],
    origins: Sequence[Origin],
    cache: Cache | None = None,
    monitor: Monitor = silent,
) -> Result:
    """The job's verb, unless `cache` already holds its answer."""
    key = fingerprint(job, data, settings) if cache else ""
    if cache and (found := cache.get(key)):
        return dataclasses.replace(found, origins=tuple(origins), cached=True)
    result = getattr(fraccore, JOBS[job].verb)(data, **settings, monitor=monitor)
    result = dataclasses.replace(result, origins=tuple(origins))
    if cache:
        cache.put(key, result)
    return result


def fit_alike(
    samples: Sequence[Any], settings: Mapping[str, Any], origins: Sequence[Origin], monitor: Monitor = silent
) -> list[Outcome]:
    """Rheology samples, each fitted on its own with the one model that serves them all best."""
    if settings.get("method", "direct") != "direct":
        raise FraccoreError("The PINN always fits the same model: fit each file on its own.")
    keywords = {name: value for name, value in settings.items() if name not in ("method", "recipe", "steps")}
    outcomes = fraccore.fit_samples(samples, **keywords, monitor=monitor)
    return [
        one
        if isinstance(one, FraccoreError)
        else dataclasses.replace(one, origins=(origin,), settings=keywords | {"model": one.model})
        for one, origin in zip(outcomes, origins, strict=True)
    ]


def read_file(job: str, file: File, reading: Mapping[str, Any]) -> tuple[Any, Origin]:
    name = file.name if isinstance(file, Upload) else os.fspath(file)
    return getattr(fraccore, JOBS[job].reader)(file, **reading), Origin(name, dict(reading))


def fit_file(
    job: str,
    file: File,
    reading: Mapping[str, Any],
    settings: Mapping[str, Any],
    cache: Cache | None = None,
    monitor: Monitor = silent,
) -> Result:
    began = time.perf_counter()
    data, origin = read_file(job, file, reading)
    result = fit_data(job, data, settings, [origin], cache, monitor)
    return dataclasses.replace(result, seconds=time.perf_counter() - began)


def fit_files(
    job: str,
    files: Iterable[File],
    *,
    executor: Executor | None = None,
    reading: Mapping[str, Any] | None = None,
    cache: Cache | None = None,
    **settings: Any,
) -> Iterator[Outcome]:
    """Fit each file, and yield its result or its error, in order. One bad file never loses the others.

    Args:
        job: "rheology", "diffusion" or "discover".
        files: paths that the workers can open, or `Upload`s.
        executor: any `concurrent.futures.Executor`, such as a Dask client's `get_executor()`.
        reading, settings: the keywords of the job's reader, and of its verb.
    """
    require_choice("job", job, JOBS)
    if executor is None:
        return (attempt(fit_file, job, file, reading or {}, settings, cache) for file in files)
    futures = [executor.submit(_in_worker, job, file, reading or {}, settings, cache) for file in files]
    return (attempt(future.result) for future in futures)


def _in_worker(*arguments: Any) -> Outcome:
    keep_compiled_programs()
    return attempt(fit_file, *arguments)


def attempt(work: Callable[..., T], *arguments: Any) -> T | FraccoreError:
    """The value of `work`, or an error that is fit to show to a user."""
    try:
        return work(*arguments)
    except FraccoreError as error:
        return error.with_traceback(None)  # A traceback would keep the data alive.
    except (Cancelled, BrokenPipeError):
        raise
    except MemoryError:
        return FraccoreError("There is not enough memory for these data: crop them, or fit a window.")
    except Exception as error:
        logging.getLogger("fraccore").debug("An unexpected error", exc_info=True)
        return FraccoreError(
            f"fraccore failed on these data ({type(error).__name__}), which is its own fault: please report it, "
            "with the details that FRACCORE_DEBUG=1 prints."
        )
