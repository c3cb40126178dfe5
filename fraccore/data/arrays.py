"""Turning what a caller passed into arrays that a record can keep."""

from typing import Any

import numpy as np

from fraccore.data.errors import FraccoreError


def frozen_numbers(values: Any, what: str) -> np.ndarray:
    """A read-only float64 copy of `values`, in which infinities count as missing."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise FraccoreError(f"The {what} must be real numbers: check for text or ragged rows.") from None
    array[np.isinf(array)] = np.nan
    array.flags.writeable = False
    return array


def settle(record: object, **fields: Any) -> None:
    """Replace fields of a frozen dataclass with their validated forms, from its `__post_init__`."""
    for name, value in fields.items():
        object.__setattr__(record, name, value)
