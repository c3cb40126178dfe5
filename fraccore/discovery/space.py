"""Space derivatives on an even grid, bounded or periodic, and their transposes."""

import functools
import math

import numpy as np
from jaxtyping import Float

from fraccore.discovery.terms import LAPLACIAN, Factor, Term, derivative
from fraccore.fitting.grids import along_axes
from fraccore.fitting.weak_form import Spline, sloping_cosines, waves, windowed_sines

Fields = Float[np.ndarray, "rows points"]
"""One field in each row, with the space axes flattened."""

_REMEMBERED = 64  # operators; a search comes back to the same orders again and again
_FAR = 8  # times the width of the data: the ring on which the fractional Laplacian's kernel is found
_NEAR_ONE = 1e-4


class Space:
    """The grid of `shape` points, `steps` apart. Fractional operators on a bounded one take u as zero outside."""

    def __init__(self, shape: tuple[int, ...], steps: tuple[float, ...], periodic: bool) -> None:
        self.shape, self.steps, self.periodic = shape, steps, periodic
        self.size = math.prod(shape)
        self.modes = [waves(size) if periodic else sloping_cosines(size) for size in shape]
        self._splines = [] if periodic else [Spline(step * np.arange(n)) for n, step in zip(shape, steps, strict=True)]
        self._matrix = functools.lru_cache(_REMEMBERED)(self._build_matrix)
        self._symbol = functools.lru_cache(_REMEMBERED)(self._build_symbol)

    def apply(self, factor: Factor, fields: Fields, transpose: bool = False) -> Fields:
        if factor.operator == "identity":
            return fields
        if len(self.shape) == 1:
            matrix = self._matrix(factor.operator, factor.order, 0)
            return fields @ (matrix if transpose else matrix.T)
        if factor == LAPLACIAN:
            return self.apply(derivative("xx"), fields, transpose) + self.apply(derivative("yy"), fields, transpose)
        if factor.operator == "riesz":
            return self._fractional_laplacian(float(factor.order), fields)
        matrices = [self._matrix("derivative", factor.axes.count(name), axis) for axis, name in enumerate("xy")]
        return self.transform([matrix.T if transpose else matrix for matrix in matrices], fields)

    def transform(self, matrices: list[np.ndarray], fields: Fields) -> Fields:
        """Apply one square matrix along each axis."""
        if len(matrices) == 1:
            return fields @ matrices[0].T
        return along_axes(matrices, fields.reshape(-1, *self.shape)).reshape(fields.shape)

    def start_and_edges(self, fields: Fields, terms: list[Term]) -> Fields:
        """`fields` with NaN in all but the first frame and the edge points that `terms` need."""
        highest = max((float(factor.order) for term in terms for factor in term), default=0)
        edge = 0 if self.periodic else math.ceil(highest / 2)
        known = fields.reshape(-1, *self.shape).copy()
        known[(slice(1, None), *(slice(edge, size - edge) for size in self.shape))] = np.nan
        return known.reshape(fields.shape)

    def test_functions(self, priority: Float[np.ndarray, " points"], count: int) -> Fields:
        """Waves, or on a bounded grid windowed sines, at the `count` `modes` of highest `priority`."""
        bases = self.modes if self.periodic else [windowed_sines(size) for size in self.shape]
        priority = priority.reshape(self.shape)[tuple(slice(len(basis)) for basis in bases)]
        frequency = (np.indices(priority.shape) ** 2).sum(0)
        chosen = np.unravel_index(np.lexsort([frequency.ravel(), -priority.ravel()])[:count], priority.shape)
        rows = [basis[indices] for basis, indices in zip(bases, chosen, strict=True)]
        return rows[0] if len(rows) == 1 else (rows[0][:, :, None] * rows[1][:, None]).reshape(-1, self.size)

    def _build_matrix(self, operator: str, order: float, axis: int) -> Float[np.ndarray, "n n"]:
        size = self.shape[axis]
        if self.periodic:
            k = 2 * np.pi * np.fft.rfftfreq(size, self.steps[axis])
            symbol = -(k**order) if operator == "riesz" else ((-1j if operator == "right" else 1j) * k) ** order
            return np.fft.irfft(symbol, size)[np.subtract.outer(np.arange(size), np.arange(size))]
        spline = self._splines[axis]
        if operator == "derivative":
            if order > 2:
                return self._matrix(operator, order - 2, axis) @ self._matrix(operator, 2, axis)
            matrix = spline.at(spline.nodes, order)
            if order == 2:
                matrix[1:-1] = spline.riemann_liouville(2)[1:-1]
            return matrix
        if operator == "left":
            return spline.riemann_liouville(order)
        if operator == "right":
            return self._matrix("left", order, axis)[::-1, ::-1].copy()
        order = order if abs(order - 1) > _NEAR_ONE / 2 else 1 + _NEAR_ONE  # The ratio is 0 / 0 at order 1.
        left = self._matrix("left", order, axis)
        matrix = -(left + left[::-1, ::-1]) / (2 * math.cos(math.pi * order / 2))
        matrix[[0, -1]] = 0
        return matrix

    def _fractional_laplacian(self, order: float, fields: Fields) -> Fields:
        ring = self.shape if self.periodic else tuple(2 * size for size in self.shape)
        spectrum = np.fft.rfftn(fields.reshape(-1, *self.shape), ring, (1, 2)) * self._symbol(order)
        return np.fft.irfftn(spectrum, ring, (1, 2))[:, : self.shape[0], : self.shape[1]].reshape(fields.shape)

    def _build_symbol(self, order: float) -> np.ndarray:
        """-|k|^order; on a bounded grid, the transform of its kernel cut off at the width of the data."""
        rows, columns = (size if self.periodic else _FAR * size for size in self.shape)
        k = 2 * np.pi * np.hypot(np.fft.fftfreq(rows, self.steps[0])[:, None], np.fft.rfftfreq(columns, self.steps[1]))
        if self.periodic:
            return -(k**order)
        kernel = np.fft.irfft2(-(k**order), (rows, columns))
        return np.fft.rfft2(kernel[np.ix_(*(np.r_[:size, -size:0] for size in self.shape))]).real
