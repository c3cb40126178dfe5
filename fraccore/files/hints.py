"""What a user says about a file, and what comes of reading it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Generic, NamedTuple, TypeVar

from fraccore.data import FraccoreError

Data = TypeVar("Data")
Span = Sequence[float | None]


class Part(NamedTuple):
    """The column or array that plays a role, and the unit that it is taken in."""

    label: str
    unit: str


@dataclass(frozen=True)
class Reading(Generic[Data]):
    """Data, with the part of the file that plays each role."""

    data: Data
    parts: Mapping[str, Part] = field(default_factory=dict)


class Outline(NamedTuple):
    """What there is to choose from, even if the file cannot be read yet."""

    blocks: tuple[str, ...]
    labels: tuple[str, ...]


def texts(setting: str, given: object) -> dict[str, str]:
    """A keyword that maps names to text, checked."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(value, str | Real) for value in given.values()):
        raise FraccoreError(f"The {setting} setting must map names to text or numbers, as in {{name: value}}.")
    return {str(key).strip(): str(value).strip() for key, value in given.items()}


def spans(setting: str, given: object) -> dict[str, tuple[float, float]]:
    """A keyword that maps axes to pairs of numbers, checked. An open end is infinite."""
    try:
        return {
            str(key): (-math.inf if low is None else float(low), math.inf if high is None else float(high))
            for key, (low, high) in dict(given or {}).items()  # type: ignore[call-overload]
        }
    except (TypeError, ValueError):
        raise FraccoreError(f"The {setting} setting must map axes to pairs, as in {{'x': (0, 10)}}.") from None
