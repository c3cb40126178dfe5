"""Work on many small things of one form at once. For a short series, a call of NumPy costs more than its arithmetic."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

STACK = 512  # members, whose arrays stay in the processor's cache


def alike(forms: Iterable[Hashable], most: int = STACK) -> Iterator[list[int]]:
    """The numbers of the members of each stack."""
    members: dict[Hashable, list[int]] = {}
    for number, form in enumerate(forms):
        members.setdefault(form, []).append(number)
    return (numbers[first : first + most] for numbers in members.values() for first in range(0, len(numbers), most))


def by_stacks(
    function: Callable[..., Iterable[T]], forms: Iterable[Hashable], *columns: Sequence, most: int = STACK
) -> list[T]:
    """As `map(function, *columns)`, for a function that takes and gives lists of things of one form."""
    found: dict[int, T] = {}
    for numbers in alike(forms, most):
        found.update(zip(numbers, function(*([column[n] for n in numbers] for column in columns)), strict=True))
    return [found[number] for number in range(len(found))]


def gathered(records: Sequence[object], *names: str) -> dict[str, Any]:
    """Those fields of the records, each as one array."""
    return {name: np.array([*map(attrgetter(name), records)]) for name in names}
