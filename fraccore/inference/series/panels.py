"""A long series reduced to a few nodes, so that one compiled program serves any length at the same cost."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

_NODES = 4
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

    @classmethod
    def over(cls, x: Float[np.ndarray, " points"], nodes: int, widest: float) -> Self:
        """About `nodes` nodes for sorted `x`; more, if a panel would be wider than a cubic can follow."""
        if len(x) <= nodes:
            return cls(x, _identity(len(x)))
        return cls(*(_even_panels_of(x.tobytes(), nodes, widest) if len(x) < _FEW else _even_panels(x, nodes, widest)))

    @classmethod
    def following(cls, x: np.ndarray, y: np.ndarray, cuts: Sequence[int], nodes: int, widest: float) -> Self:
        """Panels that are halved where cubics follow `y` worst, for a curve whose features may lie anywhere.

        `x` is sorted between the rows `cuts`, which no panel spans. There are at most `nodes` nodes; or twice or
        four times as many, if those would leave a feature that stands out of the noise.
        """
        ends = [0, *cuts, len(x)]
        if len(x) <= nodes:
            return cls(x, _identity(len(x)))
        panels = [_Panel.of(x, y, first, end) for first, end in itertools.pairwise(ends)]
        halves, most, slight = [one.halves(x, y) for one in panels], 4 * nodes, len(y) * (_SLIGHT * y.std()) ** 2
        while splittable := [index for index, pair in enumerate(halves) if pair]:
            gains = {index: panels[index].left - sum(half.left for half in halves[index]) for index in splittable}
            wide = [index for index in splittable if panels[index].width > widest]
            index = wide[0] if wide else max(gains, key=gains.__getitem__)
            others = sum(len(one.nodes) for one in panels if one is not panels[index])
            if others + sum(len(half.nodes) for half in halves[index]) > nodes:
                variance = sum(half.left for half in halves[index]) / max(panels[index].rows - 2 * _NODES, 1)
                if not wide and (nodes >= most or gains[index] < max(_UNFOLLOWED * variance, slight)):
                    break
                nodes *= 2
            panels[index : index + 1] = halves[index]
            halves[index : index + 1] = [half.halves(x, y) for half in halves[index]]
        return cls(np.concatenate([one.nodes for one in panels]), tuple(one.basis for one in panels))

    @property
    def weights(self) -> Float[np.ndarray, " nodes"]:
        return np.concatenate([basis.sum(0) for basis in self.bases])

    def project(self, values: np.ndarray, axis: int = 0) -> np.ndarray:
        """From the points, along that axis, to the nodes."""
        return _by_blocks([basis.T for basis in self.bases], values, axis)

    def lift(self, vectors: np.ndarray, axis: int = 0) -> np.ndarray:
        """Back to the points, keeping lengths and angles."""
        return _by_blocks(list(self.bases), vectors, axis)


class _Panel(NamedTuple):
    first: int
    rows: int
    width: float
    nodes: np.ndarray
    basis: np.ndarray
    left: float  # the squares that a cubic leaves

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, first: int, end: int) -> Self:
        nodes, basis = _gauss_rule(x[first:end])
        left = y[first:end] - basis @ (y[first:end] @ basis)
        return cls(first, end - first, x[end - 1] - x[first], nodes, basis, float(left @ left))

    def halves(self, x: np.ndarray, y: np.ndarray) -> list["_Panel"]:
        """None, if each of its places is a node already."""
        places = x[self.first : (end := self.first + self.rows)]
        if np.count_nonzero(np.diff(places)) < _NODES:
            return []
        middle = self.first + int(np.searchsorted(places, places[0] + self.width / 2))
        return [_Panel.of(x, y, self.first, middle), _Panel.of(x, y, middle, end)]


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


def _gauss_rule(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Nodes, and the orthonormal polynomials on `points` that each vanish at all nodes but one (Golub-Welsch)."""
    distinct = 1 + int(np.count_nonzero(points[1:] != points[:-1]))
    if distinct == len(points) <= _NODES:
        return points, np.eye(len(points))
    centre, radius = points.mean(), abs(points[-1] - points[0]) or 1.0
    scaled = (points - centre) / radius
    basis = np.linalg.qr(np.vander(scaled, min(_NODES, distinct), True))[0]
    nodes, turn = np.linalg.eigh(basis.T @ (scaled[:, None] * basis))
    return centre + radius * nodes, basis @ turn
