"""A box of cells, and the modes in which its Laplacian is diagonal."""

import functools
from typing import Any, Self

import equinox as eqx
import numpy as np
from jaxtyping import Float

from fraccore.fitting.grids import Cells, along_axes


class Axis(eqx.Module):
    """One direction of the box. Its walls lie half a spacing beyond the outermost points.

    The second derivative is -M⁻¹K, with K from finite volumes and M the mean of the lumped and the consistent
    mass. That conserves mass, and is of fourth order on even grids and of second order otherwise.
    """

    to_modes: Float[np.ndarray, "size size"]
    to_cells: Float[np.ndarray, "size size"]
    rates: Float[np.ndarray, " size"]  # minus the eigenvalues, rising
    inlets: Float[np.ndarray, "2 size"]  # the modes fed by a unit flux through the low and the high wall

    @classmethod
    def through(cls, x: np.ndarray, held: tuple[bool, bool] = (False, False), size: int | None = None) -> Self:
        """The axis with cells around `x`, padded to `size`. A wall is closed unless it is `held` at zero."""
        count, gaps = len(x), np.diff(x)
        widths = np.convolve(np.pad(gaps, 1, "edge"), [0.5, 0.5], "valid")
        jumps = np.diff(np.eye(count), axis=0)
        stiffness, mass = (jumps.T / gaps) @ jumps, np.diag(widths) - (jumps.T * gaps / 12) @ jumps
        for end in np.array([0, -1])[list(held)]:
            stiffness[end, end] += 2 / widths[end]
            mass[end, end] -= widths[end] / 6
        unmix = np.linalg.inv(np.linalg.cholesky(mass))
        rates, vectors = np.linalg.eigh(unmix @ stiffness @ unmix.T)
        modes = unmix.T @ vectors * np.sqrt(widths.sum())  # each with a mean square near 1
        duals, spare = modes.T / widths.sum(), (size or count) - count
        # Spare cells repeat the last one, which keeps their values in range; spare modes stay empty.
        return cls(
            np.pad(duals @ mass, (0, spare)),
            np.pad(np.pad(modes, [(0, spare), (0, 0)], "edge"), [(0, 0), (0, spare)]),
            np.pad(np.maximum(rates, 0), (0, spare), "edge"),
            np.pad(duals[:, [0, -1]].T, [(0, 0), (0, spare)]),
        )


class Grid(eqx.Module):
    """The product of one to three axes. Its methods act on the last axes of NumPy and JAX arrays alike."""

    axes: tuple[Axis, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.rates) for axis in self.axes)

    @property
    def rates(self) -> Any:
        return functools.reduce(lambda total, rates: total[..., None] + rates, [axis.rates for axis in self.axes])

    def to_modes(self, cells: Cells) -> Cells:
        return along_axes([axis.to_modes for axis in self.axes], cells)

    def to_cells(self, modes: Cells) -> Cells:
        return along_axes([axis.to_cells for axis in self.axes], modes)
