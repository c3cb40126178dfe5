"""Turning what a caller passed into arrays that a record can keep."""

import datetime
from typing import Any

import numpy as np

from fraccore.data.errors import FraccoreError


def real_numbers(values: Any, what: str) -> np.ndarray:
    """A float64 copy of an array, a list, or a pandas or xarray object.

    What is masked or missing becomes NaN. Durations are in seconds, and dates in seconds since the earliest.
    """
    try:
        array: np.ndarray = _typed(values)
        if array.dtype.kind == "c":
            raise FraccoreError(f"The {what} must be real numbers, not complex: pass each part on its own.")
        if array.dtype.kind == "M":
            array = array - np.sort(array, axis=None)[:1]  # Missing dates sort last.
        copy = np.array(array / np.timedelta64(1, "s") if array.dtype.kind == "m" else array, float, order="C")
    except FraccoreError:
        raise
    except (TypeError, ValueError):
        raise FraccoreError(f"The {what} must be real numbers: check for text or ragged rows.") from None
    copy[np.ma.getmask(array)] = np.nan
    return copy


def is_clock(values: Any) -> bool:
    """Whether these are dates or durations, which `real_numbers` gives in seconds."""
    try:
        return _typed(values).dtype.kind in "mM"
    except (TypeError, ValueError):
        return False


def _typed(values: Any) -> np.ma.MaskedArray:
    array = np.ma.asarray(values)
    if array.dtype != object:
        return array
    items = [None if _is_missing(item) else item for item in array.ravel().tolist()]
    first = next((item for item in items if item is not None), None)
    if isinstance(first, datetime.date):  # Subtracting heeds time zones, which NumPy's dates lack.
        earliest = min(item for item in items if item is not None)
        items = [None if item is None else item - earliest for item in items]
    kind = "m8[us]" if isinstance(first, datetime.date | datetime.timedelta) else float
    return np.ma.asarray(np.array(items, kind).reshape(array.shape))


def _is_missing(item: Any) -> bool:
    return (item == item) is not True and (item == item) is not np.True_  # Neither NaN, NaT nor NA equals itself.


def frozen_numbers(values: Any, what: str) -> np.ndarray:
    """`real_numbers`, read-only, in which infinities count as missing."""
    frozen = type(values) is np.ndarray and values.base is None and not values.flags.writeable
    if frozen and values.dtype == float and values.flags.c_contiguous and not np.isinf(values).any():
        return values  # A record that is made from another shares its arrays.
    array = real_numbers(values, what)
    array[np.isinf(array)] = np.nan
    array.flags.writeable = False
    return array


def settle(record: object, **fields: Any) -> None:
    """Replace fields of a frozen dataclass that is still being made, as in its `__post_init__`."""
    for name, value in fields.items():
        object.__setattr__(record, name, value)
