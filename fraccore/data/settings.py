"""Checks of the settings that the three jobs share."""

import math
from numbers import Integral, Real
from typing import Any

from fraccore.data.errors import FraccoreError

Window = tuple[float | None, float | None]


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def require_whole(setting: str, value: Any, least: int = 0) -> None:
    if not (isinstance(value, Integral) and least <= int(value) < 2**32):
        raise FraccoreError(f"The {setting} cannot be {value!r}: give a whole number from {least} to {2**32 - 1}.")


def require_times(window: Any, start: Any) -> None:
    """`window` and `start` as every verb takes them. Either may be None."""
    pair = isinstance(window, list | tuple) and len(window) == 2
    if not (window is None or (pair and all(end is None or is_number(end) for end in window))):
        raise FraccoreError("The window must be a pair, low then high, either of which may be None.")
    if not (start is None or is_number(start)):
        raise FraccoreError(f"The start cannot be {start!r}: give the time at which the process began.")
