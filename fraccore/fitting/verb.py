"""The bookkeeping around each job's verb."""

import dataclasses
import functools
import inspect
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from fraccore._runtime import current_device, one_blas_thread
from fraccore.data import Result

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


def verb(fit: Callable[P, R]) -> Callable[P, R]:
    """Stamp the result of `fit(data, *, ...)` with its settings, its device and the time that it took."""
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(fit).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and name != "monitor"
    }

    @functools.wraps(fit)
    def stamped(*args: P.args, **kwargs: P.kwargs) -> R:
        began = time.perf_counter()
        with one_blas_thread():
            result = fit(*args, **kwargs)
        settings = {name: value for name, value in kwargs.items() if value != defaults.get(name, value)}
        seconds = time.perf_counter() - began
        return dataclasses.replace(result, settings=settings, device=current_device().device_kind, seconds=seconds)

    return stamped
