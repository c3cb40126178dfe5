"""A mapping that is worked out when it is first read."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


class Deferred(Mapping[str, T]):
    """Of a thousand fits, few are ever drawn."""

    def __init__(self, make: Callable[..., dict[str, T]], *arguments: Any) -> None:
        self._make, self._arguments = make, arguments

    @functools.cached_property
    def _items(self) -> dict[str, T]:
        return self._make(*self._arguments)

    def __getitem__(self, name: str) -> T:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(self._items)
