"""Space derivatives on an even grid as matrices, whose transposes are exact.

A search asks for hundreds of orders on a grid whose size changes with every file. `space_derivative`, which is
differentiable and takes uneven grids, would first be compiled for that size, at six times the cost of the search.
"""

import functools
import math

import numpy as np
from jaxtyping import Float

from fraccore.calculus.weak_form import Spline, waves

_REMEMBERED = 64  # operators; a search comes back to the same orders again and again
# Times the width of the data: the ring on which the fractional Laplacian's kernel is found. The error that its
# images leave falls as the ring's volume.
_FAR = {2: 8, 3: 4}
_NEAR_ONE = 1e-4


class Line:
    """`size` points, `step` apart. On a bounded line, fractional derivatives take the values as zero outside."""

    def __init__(self, size: int, step: float, periodic: bool) -> None:
        self._size, self._step = size, step
        self._spline = None if periodic else Spline(step * np.arange(size))
        self.matrix = functools.lru_cache(_REMEMBERED)(self._matrix)

    def _matrix(self, operator: str, order: float) -> Float[np.ndarray, "size size"]:
        """Of a whole "derivative", or of "left", "right" or "riesz" as `space_derivative` defines them."""
        from scipy.linalg import circulant

        size, spline = self._size, self._spline
        if spline is None:
            k = 2 * np.pi * np.fft.rfftfreq(size, self._step)
            symbol = -(k**order) if operator == "riesz" else ((-1j if operator == "right" else 1j) * k) ** order
            return circulant(np.fft.irfft(symbol, size))
        if operator == "derivative":
            if order > 2:
                return self.matrix(operator, order - 2) @ self.matrix(operator, 2)
            matrix = spline.at(spline.nodes, order)
            if order == 2:
                matrix[1:-1] = spline.riemann_liouville(2)[1:-1]
            return matrix
        if operator == "left":
            return spline.riemann_liouville(order)
        if operator == "right":
            return self.matrix("left", order)[::-1, ::-1].copy()
        order = order if abs(order - 1) > _NEAR_ONE / 2 else 1 + _NEAR_ONE  # The ratio is 0 / 0 at order 1.
        left = self.matrix("left", order)
        matrix = -(left + left[::-1, ::-1]) / (2 * math.cos(math.pi * order / 2))
        matrix[[0, -1]] = 0
        return matrix


@functools.lru_cache(_REMEMBERED)
def laplacian_in_waves(
    shape: tuple[int, ...], steps: tuple[float, ...], order: float, periodic: bool
) -> tuple[list[Float[np.ndarray, "_waves _size"]], Float[np.ndarray, "*waves"]]:
    """-|k|^order, as the waves along each axis and the factor on each product of them. It is its own transpose.

    On a bounded grid the waves are those of a ring twice as long, and the kernel is cut off at the width of the data.
    """
    from scipy import fft

    far = [size if periodic else _FAR[len(shape)] * size for size in shape]
    numbers = [*map(fft.fftfreq, far[:-1], steps), fft.rfftfreq(far[-1], steps[-1])]
    symbol = -(sum((2 * np.pi * k) ** 2 for k in np.ix_(*numbers)) ** (order / 2))
    if not periodic:
        symbol = fft.rfftn(fft.irfftn(symbol, far)[np.ix_(*(np.r_[:size, -size:0] for size in shape))]).real
    bases = [waves(size * (2 - periodic))[:, :size] for size in shape]
    return bases, symbol[np.ix_(*((np.arange(len(basis)) + 1) // 2 for basis in bases))]
