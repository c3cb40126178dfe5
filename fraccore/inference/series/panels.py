"""A long series reduced to a few nodes, so that one compiled program serves any length at the same cost."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from fraccore.inference.noise import noise_level
from fraccore.inference.padding import bucket

_NODES = 4
_OWN_NODES = 32  # Seven halvings close in on a peak that is a hundredth as wide as its record.
_FEW = 2000  # points, whose rules cost more in calls than in arithmetic
_UNFOLLOWED = 30.0  # variances. Halving a panel of mere noise gains this much once in 200,000.
_SLIGHT = 1e-3  # of the spread, as an RMS over the whole series: a tenth of a misfit that is negligible


@dataclass(frozen=True, eq=False)
class Panels:
    """Each panel of points is replaced by its Gauss rule, which has the same sums of squares for any smooth model.

    So |f(x) - y|² = |`weights` f(`nodes`) - `project`(y)|² + a constant.
    """

    nodes: Float[np.ndarray, " nodes"]
    bases: tuple[Float[np.ndarray, "points nodes"], ...]  # orthonormal polynomials, one for each node
    point_weights: Float[np.ndarray, " points"] | None = None  # by which f(x) - y is multiplied

    @classmethod
    def over(cls, x: Float[np.ndarray, " points"], nodes: int, widest: float) -> Self:
        """About `nodes` nodes for sorted `x`; more, if a panel would be wider than a cubic can follow."""
        if len(x) <= nodes:
            return cls(x, _identity(len(x)))
        return cls(*(_even_panels_of(x.tobytes(), nodes, widest) if len(x) < _FEW else _even_panels(x, nodes, widest)))

    @classmethod
    def following(cls, x: np.ndarray, y: np.ndarray, cuts: Sequence[int], nodes: int, widest: float) -> Self:
        """Panels that are halved where cubics follow `y` worst, for a curve whose features may lie anywhere.

        `x` is sorted within each curve. The curves begin at the rows `cuts`, which no panel spans. Each first gets
        the panels that it needs on its own, and the rest of the `nodes` go wherever they gain most. Their number
        doubles while a feature that stands out of the noise is left.
        """
        if len(x) <= nodes:
            return cls(x, _identity(len(x)))
        slight = len(y) * (_SLIGHT * y.std()) ** 2
        panels = []
        for first, end in itertools.pairwise([0, *cuts, len(x)]):
            panels += _own_panels(_Panel(x[first:end], y[first:end]), slight * (end - first) / len(x))
        most = max(4 * nodes, _OWN_NODES * (len(cuts) + 1))
        nodes = bucket(_count(panels), nodes)
        while splittable := [panel for panel in panels if panel.halves]:
            wide = [panel for panel in splittable if panel.width > widest]
            worst = wide[0] if wide else max(splittable, key=lambda panel: panel.gain)
            if _count(finer := _halved(panels, worst)) > nodes:
                variance = (worst.left - worst.gain) / max(len(worst.x) - 2 * _NODES, 1)
                if not wide and (nodes >= most or worst.gain < max(_UNFOLLOWED * variance, slight)):
                    break
                nodes *= 2
            panels = finer
        return cls(np.concatenate([panel.nodes for panel in panels]), tuple(panel.basis for panel in panels))

    def weighted(self, x: np.ndarray, weights: Float[np.ndarray, " points"]) -> Self:
        """The same panels, with the Gauss rules of their weighted points."""
        if len(self.nodes) == len(x):
            return type(self)(x, _identity(len(x)), weights)
        ends = np.cumsum([len(basis) for basis in self.bases])[:-1]
        places, bases = zip(*map(_gauss_rule, np.split(x, ends), np.split(weights, ends)), strict=True)
        return type(self)(np.concatenate(places), bases, weights)

    @property
    def weights(self) -> Float[np.ndarray, " nodes"]:
        if self.point_weights is not None:
            return self.project(np.ones(len(self.point_weights)))
        return np.concatenate([basis.sum(0) for basis in self.bases])

    def project(self, values: np.ndarray, axis: int = 0) -> np.ndarray:
        """From the points, along that axis, to the nodes."""
        if self.point_weights is not None:
            values = (values.swapaxes(axis, -1) * self.point_weights).swapaxes(axis, -1)
        return _by_blocks([basis.T for basis in self.bases], values, axis)

    def lift(self, vectors: np.ndarray, axis: int = 0) -> np.ndarray:
        """Back to the points, keeping lengths and angles."""
        if len(self.bases) == 1 and self.bases is _identity(len(self.nodes)):
            return vectors
        return _by_blocks(list(self.bases), vectors, axis)


class _Panel:
    """Neighbouring readings of one curve, with their Gauss rule."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self.x = x
        self.y = y
        self.width = x[-1] - x[0]
        self.nodes, self.basis = _gauss_rule(x)
        residuals = y - self.basis @ (y @ self.basis)
        self.left = float(residuals @ residuals)  # the squares that a cubic leaves

    @functools.cached_property
    def halves(self) -> list["_Panel"]:
        """None, if each of its places is a node already."""
        if np.count_nonzero(np.diff(self.x)) < _NODES:
            return []
        middle = int(np.searchsorted(self.x, self.x[0] + self.width / 2))
        return [_Panel(self.x[:middle], self.y[:middle]), _Panel(self.x[middle:], self.y[middle:])]

    @functools.cached_property
    def gain(self) -> float:
        """The squares that halving it would remove."""
        return self.left - sum(half.left for half in self.halves)


def _own_panels(curve: _Panel, slight: float) -> list[_Panel]:
    """Halve a curve until cubics leave about its noise, or no more than the squares `slight`.

    The noise is taken from differences, since what a few wide panels leave may be all signal.
    """
    panels = [curve]
    variance = noise_level(curve.x, curve.y) ** 2
    while _count(panels) < _OWN_NODES and (splittable := [panel for panel in panels if panel.halves]):
        freedom = len(curve.x) - _count(panels)
        # Three standard errors of a variance from differences, which are worth a quarter of their number.
        noise = variance * (freedom + 3 * math.sqrt(8 * freedom))
        if sum(panel.left for panel in panels) <= max(noise, slight):
            break
        panels = _halved(panels, max(splittable, key=lambda panel: panel.gain))
    return panels


def _halved(panels: list[_Panel], panel: _Panel) -> list[_Panel]:
    index = panels.index(panel)
    return [*panels[:index], *panel.halves, *panels[index + 1 :]]


def _count(panels: list[_Panel]) -> int:
    return sum(len(panel.nodes) for panel in panels)


def _by_blocks(blocks: list[np.ndarray], values: np.ndarray, axis: int) -> np.ndarray:
    values, first = values.swapaxes(0, axis), 0
    table = values.reshape(len(values), -1)
    table = np.concatenate([block @ table[first : (first := first + block.shape[1])] for block in blocks])
    return table.reshape(len(table), *values.shape[1:]).swapaxes(0, axis)


@functools.cache
def _identity(points: int) -> tuple[np.ndarray]:
    return (np.eye(points),)


@functools.lru_cache(64)
def _even_panels_of(x: bytes, nodes: int, widest: float) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """The samples of a batch mostly have the same places. They then get the very same bases, and can be stacked."""
    return _even_panels(np.frombuffer(x), nodes, widest)


def _even_panels(x: np.ndarray, nodes: int, widest: float) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    count = max(nodes // _NODES, math.ceil(np.ptp(x) / widest))
    index = np.minimum((x - x.min()) / np.ptp(x) * count, count - 1).astype(int)
    places, bases = zip(*map(_gauss_rule, np.split(x, np.flatnonzero(np.diff(index)) + 1)), strict=True)
    return np.concatenate(places), bases


def _gauss_rule(points: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and the orthonormal polynomials on `points` that each vanish at all nodes but one (Golub-Welsch)."""
    distinct = 1 + int(np.count_nonzero(points[1:] != points[:-1]))
    if distinct == len(points) <= _NODES:
        return points, np.eye(len(points))
    centre, radius = points.mean(), abs(points[-1] - points[0]) or 1.0
    scaled = (points - centre) / radius
    powers = np.vander(scaled, min(_NODES, distinct), True)
    basis = np.linalg.qr(powers if weights is None else weights[:, None] * powers)[0]
    nodes, turn = np.linalg.eigh(basis.T @ (scaled[:, None] * basis))
    return centre + radius * nodes, basis @ turn
