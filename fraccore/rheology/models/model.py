"""A network with unknown values, and the coordinates in which it is fitted."""

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from fraccore.data import FraccoreError
from fraccore.data.errors import require_choice
from fraccore.inference.parameters import Parameter
from fraccore.rheology.models.catalogue import GEL, count_modes, named
from fraccore.rheology.models.network import Group, Network, Series, Springpot
from fraccore.rheology.models.notation import parse_network

MOST_ELEMENTS = 16
ORDER_STEP_SCALE = 0.25  # a change in an order that counts as much as one e-fold in a coefficient

Point = Float[np.ndarray, "*stack 2*elements"]
"""For each element, the logarithm of its coefficient in SI units and then its order."""


@dataclass(frozen=True, eq=False)
class Model:
    """A named network, with the box that its parameters must stay in. Equal ends hold a parameter."""

    name: str
    network: Network
    lower: Point
    upper: Point
    specialised: bool = False  # whether it is compiled on its own, which pays for hundreds of specimens

    @classmethod
    def of(
        cls,
        model: str | Network,
        fix: Mapping[str, float] | None = None,
        bound: Mapping[str, Sequence[float | None]] | None = None,
    ) -> Self:
        """From a name in the catalogue, a network or its notation."""
        ends = {**(bound or {}), **{name: (value, value) for name, value in (fix or {}).items()}}
        return cls._of(str(model), tuple((name, tuple(pair)) for name, pair in ends.items()))

    @classmethod
    @functools.lru_cache(64)  # Programs are kept by model, and walking the catalogue takes a fifth of a ranking's time.
    def _of(cls, model: str, bounds: tuple[tuple[str, tuple[float | None, ...]], ...]) -> Self:
        # A name may be typed as it is printed, such as "2-mode fractional Maxwell" or "Kelvin–Voigt".
        name = "-".join(re.sub("[_–]", " ", model.lower()).split())
        name = re.sub(r"^(\d+)-mode-fractional-maxwell", lambda n: f"{n[1]}-mode{'s' * (n[1] != '1')}", name)
        network = named(name) or parse_network(model)
        elements = network.elements()
        if len(elements) > MOST_ELEMENTS:
            raise FraccoreError(f"The network has {len(elements)} elements: use at most {MOST_ELEMENTS}.")
        box = np.tile([[-np.inf, 0.0], [np.inf, 1.0]], len(elements))
        built = cls(name if named(name) else str(network), network, *box)
        known = [value for element in elements for value in (element.coefficient, element.order)]
        limits: dict[int, Sequence[float | None]] = {
            index: (value, value) for index, value in enumerate(known) if value is not None
        }
        for parameter, ends in bounds:
            require_choice("parameter", parameter, list(filter(None, built.names)))
            limits[built.names.index(parameter)] = ends
        for index, (low, high) in limits.items():
            box[:, index] = _limits(built.names[index], low, high, is_order=bool(index % 2))
        return built

    @functools.cached_property
    def kinds(self) -> tuple[str, ...]:
        return tuple(element.kind for element in self.network.elements())

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        """What each coordinate is called. The order of a spring or a dashpot has no name."""
        if self.name == GEL:
            return "kappa", "nu", "eta", ""
        words = {"springpot": ("coefficient", "order"), "spring": ("modulus", ""), "dashpot": ("viscosity", "")}
        return tuple(word and f"{word}_{number}" for number, kind in enumerate(self.kinds, 1) for word in words[kind])

    @functools.cached_property
    def reparametrisation(self) -> Float[np.ndarray, "2*elements 2*elements"]:
        """From named parameters to the elements' own. It is its own inverse."""
        reparametrisation = np.eye(len(self.lower))
        if self.name == GEL:
            reparametrisation[2, :3] = 1, 0, -1  # The spring's modulus is kappa / eta.
        return reparametrisation

    @functools.cached_property
    def joints(self) -> Int[np.ndarray, "joints 3"]:
        """The network as a sequence of joins of two parts: the first element of each, and 1 if they are in series."""
        groups = _groups(self.network, 0)
        rows = [
            (spans[0].start, span.start, isinstance(group, Series)) for group, spans in groups for span in spans[1:]
        ]
        return np.reshape(rows, (-1, 3)).astype(int)

    @functools.cached_property
    def in_series(self) -> Bool[np.ndarray, " elements"]:
        """Whether each element is in series with its neighbours, so that it matters less the stiffer it is."""
        in_series = np.zeros(len(self.kinds), bool)
        for group, spans in _groups(self.network, 0):
            in_series[[span.start for span in spans if len(span) == 1]] = isinstance(group, Series)
        return in_series

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(low, high, step_scale=ORDER_STEP_SCALE, name=name)
            if index % 2
            else Parameter(math.exp(low), math.exp(high), log=True, name=name)
            for index, (name, low, high) in enumerate(zip(self.names, self.lower, self.upper, strict=True))
        )

    @functools.cached_property
    def free(self) -> np.ndarray:
        return self.lower < self.upper

    def unit(self, index: int, modulus_unit: str) -> str:
        """The unit of a coordinate's parameter."""
        if self.names[index] == "eta":
            return "s^nu"
        if index % 2 or not modulus_unit:
            return ""
        time = {"spring": "", "dashpot": "·s"}.get(self.kinds[index // 2])
        return modulus_unit + (f"·s^{self.names[index + 1]}" if time is None else time)

    def at(self, point: Point) -> Network:
        """The material that a point stands for."""
        pairs = self.elements_at(point).reshape(-1, 2)
        return self.network.rebuilt(Springpot(math.exp(size), float(order)) for size, order in pairs) or self.network

    def modulus(self, point: Point, rate: Float[np.ndarray, "*stack n"], phase: Any = math.pi / 2) -> np.ndarray:
        """That of `at(point)` at s = `rate` exp(i `phase`), with no network built."""
        pairs, log_rate = np.moveaxis(self.elements_at(point)[..., None], -2, 0), np.log(rate)
        moduli = [
            np.exp(size + order * log_rate) * np.exp(1j * phase * order)
            for size, order in zip(pairs[0::2], pairs[1::2], strict=True)
        ]
        for left, right, series in self.joints.tolist():
            both = moduli[left] + moduli[right]
            moduli[left] = moduli[left] / both * moduli[right] if series else both
        return moduli[0]

    def elements_at(self, point: Point) -> Point:
        """The elements' own coordinates."""
        return point[..., : len(self.reparametrisation)] @ self.reparametrisation.T

    def tidied(self, point: Point) -> Point:
        """Put elements that could swap places in falling order, and modes from slow to fast: one spelling for each."""
        stack, size, count = point.shape[:-1], len(self.lower), count_modes(self.name)
        pairs = point[..., :size].reshape(*stack, -1, 2).copy()
        for alike in self._alike:
            order = np.argsort(-pairs[..., alike, 1:], -2, kind="stable")
            pairs[..., alike, :] = np.take_along_axis(pairs[..., alike, :], order, -2)
        if count and all((ends.reshape(-1, 2) == ends[:2]).all() for ends in (self.lower, self.upper)):
            modes = pairs[..., : 2 * count, :].reshape(*stack, count, 4)
            order = np.argsort((modes[..., 2] - modes[..., 0]) / (modes[..., 1] - modes[..., 3] + 1e-9))
            pairs[..., : 2 * count, :] = np.take_along_axis(modes, order[..., None], -2).reshape(*stack, -1, 2)
        return np.concatenate([pairs.reshape(*stack, size), point[..., size:]], -1)

    @functools.cached_property
    def _alike(self) -> list[list[int]]:
        """The elements that stand side by side in a group, within the same bounds."""
        box, sets = np.hstack([self.lower.reshape(-1, 2), self.upper.reshape(-1, 2)]), set()
        for _, spans in _groups(self.network, 0):
            singles = [span.start for span in spans if len(span) == 1]
            sets |= {tuple(other for other in singles if (box[other] == box[first]).all()) for first in singles}
        return [list(alike) for alike in sets if len(alike) > 1]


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
