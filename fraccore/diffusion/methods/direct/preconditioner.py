"""A preconditioner for the nuisance that learns from the conjugate gradients of earlier linearisations.

The curvature of plain diffusion is a poor guide where growth amplifies the foot of a front. The products that one
linearisation has paid for still hold at the next, and correct it by the block form of the limited-memory BFGS update
(Gratton, Sartenaer and Tshimanga, SIAM J. Optim. 21, 912, 2011).
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

Directions = Float[np.ndarray, "directions nuisance"]


class Products(NamedTuple):
    """Moves of the nuisance, and JᵀJ times each, for weights whose squares sum to 1."""

    parameters: Float[np.ndarray, " parameters"]  # at which they were taken
    moves: Directions
    images: Directions


class Preconditioner:
    """Approximates the inverse of JᵀJ + 1, with each unknown in units of its prior deviation."""

    def __init__(
        self, plain: Callable[[Directions], Directions], known: Sequence[Products], prior_sd: np.ndarray, power: float
    ) -> None:
        """`known` has the oldest first, and `power` is the sum of the squared weights."""
        self._plain = plain
        self._pairs = []
        for products in known:
            if products.moves[:, prior_sd == 0].any():  # These move an unknown that is now held.
                continue
            moves = products.moves / np.where(prior_sd, prior_sd, 1)
            images = power * products.images * prior_sd + moves
            conjugate = whitening(moves @ images.T)
            self._pairs.append((conjugate @ moves, conjugate @ images))

    def __call__(self, gradients: Directions) -> Directions:
        amounts = []
        for moves, images in reversed(self._pairs):
            amounts.append(gradients @ moves.T)
            gradients = gradients - amounts[-1] @ images
        search = self._plain(gradients)
        for moves, images in self._pairs:
            search = search + (amounts.pop() - search @ images.T) @ moves
        return search


def whitening(matrix: np.ndarray) -> np.ndarray:
    """Rows W with W matrix Wᵀ = 1, leaving out the directions that rounding has swamped."""
    diagonal = np.diag(matrix)
    scale = np.where(diagonal > 0, diagonal, np.inf) ** -0.5
    values, vectors = np.linalg.eigh(matrix * np.outer(scale, scale))
    keep = values > 1e-6
    return (vectors[:, keep] / np.sqrt(values[keep])).T * scale
