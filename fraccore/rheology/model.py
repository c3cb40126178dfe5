"""A network with unknown values, and the coordinates in which it is fitted."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.rheology.catalogue import CATALOGUE, GEL
from fraccore.rheology.network import Group, Network, Series, Springpot
from fraccore.rheology.notation import parse_network

MOST_ELEMENTS = 12

Point = Float[np.ndarray, " 2*elements"]
"""For each element, the logarithm of its coefficient in SI units and then its order."""


@dataclass(frozen=True, eq=False)
class Model:
    """A named network, with the box that its parameters must stay in. Equal ends hold a parameter."""

    name: str
    network: Network
    lower: Point
    upper: Point

    @classmethod
    def of(
        cls,
        model: str | Network,
        fix: Mapping[str, float] | None = None,
        bound: Mapping[str, Sequence[float | None]] | None = None,
    ) -> Self:
        """From a name in the catalogue, a network or its notation."""
        name = "-".join(str(model).lower().replace("_", " ").split())
        network = CATALOGUE.get(name) or parse_network(str(model))
        elements = network.elements()
        if len(elements) > MOST_ELEMENTS:
            raise FraccoreError(f"The network has {len(elements)} elements: use at most {MOST_ELEMENTS}.")
        box = np.tile([[-np.inf, 0.0], [np.inf, 1.0]], len(elements))
        built = cls(name if name in CATALOGUE else str(network), network, *box)
        known = [value for element in elements for value in (element.coefficient, element.order)]
        limits: dict[int, Sequence[float | None]] = {
            index: (value, value) for index, value in enumerate(known) if value is not None
        }
        for parameter, ends in {**(bound or {}), **{key: (v, v) for key, v in (fix or {}).items()}}.items():
            require_choice("parameter", parameter, list(filter(None, built.names)))
            limits[built.names.index(parameter)] = ends
        for index, (low, high) in limits.items():
            box[:, index] = _limits(built.names[index], low, high, is_order=bool(index % 2))
        return built

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """What each coordinate is called. The order of a spring or a dashpot has no name."""
        if self.name == GEL:
            return "kappa", "nu", "eta", ""
        words = {"springpot": ("coefficient", "order"), "spring": ("modulus", ""), "dashpot": ("viscosity", "")}
        kinds = [element.kind for element in self.network.elements()]
        return tuple(word and f"{word}_{number}" for number, kind in enumerate(kinds, 1) for word in words[kind])

    @functools.cached_property
    def chart(self) -> Float[np.ndarray, "2*elements 2*elements"]:
        """From named parameters to the elements' own. It is its own inverse."""
        chart = np.eye(len(self.lower))
        if self.name == GEL:
            chart[2, :3] = 1, 0, -1  # The spring's modulus is kappa / eta.
        return chart

    @functools.cached_property
    def joints(self) -> Int[np.ndarray, "joints elements"]:
        """The network as a sequence of joins of two parts. Each row marks the elements of its left part with 1
        and those of its right part with 2, negated if they are in series."""
        count, rows = len(self.lower) // 2, []
        for group, spans in _groups(self.network, 0):
            for span in spans[1:]:
                row = np.zeros(count, int)
                row[spans[0].start : span.start], row[span.start : span.stop] = 1, 2
                rows.append(-row if isinstance(group, Series) else row)
        return np.reshape(rows, (count - 1, count)).astype(int)

    @property
    def free(self) -> np.ndarray:
        return self.lower < self.upper

    def unit(self, index: int, modulus_unit: str) -> str:
        """The unit of a coordinate's parameter."""
        if self.names[index] == "eta":
            return "s^nu"
        if index % 2 or not modulus_unit:
            return ""
        time = {"spring": "", "dashpot": "·s"}.get(self.network.elements()[index // 2].kind)
        return modulus_unit + (f"·s^{self.names[index + 1]}" if time is None else time)

    def at(self, point: Point) -> Network:
        """The material that a point stands for."""
        pairs = (self.chart @ point).reshape(-1, 2)
        return self.network.rebuilt(Springpot(math.exp(size), float(order)) for size, order in pairs) or self.network

    def tidied(self, point: Point) -> Point:
        """Put elements that could swap places in falling order, so that a material has one spelling."""
        pairs, box = (
            point.reshape(-1, 2).copy(),
            np.column_stack([self.lower.reshape(-1, 2), self.upper.reshape(-1, 2)]),
        )
        for _, spans in _groups(self.network, 0):
            singles = [span.start for span in spans if len(span) == 1]
            for first in singles:
                alike = [other for other in singles if (box[other] == box[first]).all()]
                pairs[alike] = pairs[alike][np.argsort(-pairs[alike, 1], kind="stable")]
        return pairs.ravel()


def _groups(network: Network, first: int) -> Iterator[tuple[Group, list[range]]]:
    """Each group, inner ones first, with the numbers of the elements in each of its parts."""
    if isinstance(network, Group):
        spans = []
        for part in network.parts:
            yield from _groups(part, first)
            spans.append(range(first, first := first + len(part.elements())))
        yield network, spans


def _limits(name: str, low: float | None, high: float | None, is_order: bool) -> tuple[float, float]:
    top = 1.0 if is_order else math.inf
    low, high = 0.0 if low is None else low, top if high is None else high
    if not (0 <= low <= high <= top and low < math.inf and (is_order or high > 0)):
        allowed = "from 0 to 1" if is_order else "above 0"
        raise FraccoreError(f"{name} cannot be kept from {low:g} to {high:g}: give rising values {allowed}.")
    return (low, high) if is_order else (math.log(low) if low else -math.inf, math.log(high))
