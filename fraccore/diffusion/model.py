"""What the direct method fits: from the unknowns to the frames that a camera would record, in scaled units.

The unknowns are one flat vector: the parameters, then the modes of the first state and of a fixed background,
then the fluxes through the edges. Which of them are free is data, so one compiled program serves every hypothesis.
"""

import functools
import itertools
import math
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.polynomial.legendre import legvander

from fraccore.calculus.stepping import Mesh
from fraccore.diffusion import laws
from fraccore.diffusion.grid import Axis, Grid
from fraccore.diffusion.record import MOST_FRAMES, Record, interpolation
from fraccore.diffusion.solver import evolve

ALPHA, LOG_SCALE, RATE, LEVEL, SUPPLY, IMMOBILE, FADING, FLOOR = range(8)
SHAPE = np.arange(laws.DEGREE) + FLOOR + 1
PROBES = np.arange(11) + SHAPE[-1] + 1  # the sizes of terms that the equation leaves out; see omissions.py
PARAMETERS = PROBES[-1] + 1

_SIZES = {1: (64, 128, 256), 2: (8, 16, 32, 48, 64, 96, 128), 3: (8, 16, 24, 32)}
_EDGE_TERMS = {1: (1, 20), 2: (10, 8), 3: (4, 6)}  # polynomials along an edge, and in time
_BLOCK = 6  # directions differentiated at once


class Unknowns(NamedTuple):
    parameters: Any
    first: Any
    background: Any
    fluxes: Any


class Model(eqx.Module):
    grid: Grid
    mesh: Mesh
    sampling: Float[np.ndarray, "frames steps+1"]
    ages: Float[np.ndarray, " frames"]  # since the first frame
    span: Float[np.ndarray, " 2"]
    edge_shapes: Float[np.ndarray, "edges *modes"]
    edge_courses: Float[np.ndarray, "steps courses"]
    probes: Float[np.ndarray, "probes steps *modes"]
    source: Float[np.ndarray, "steps *modes"] | None
    # The log of the duration for D, the rate and the source if they are given in the file's units, which contain α.
    clocks: Float[np.ndarray, " 3"]
    reaction: str = eqx.field(static=True)

    @classmethod
    def of(cls, record: Record, steps: int, reaction: str, clocks: np.ndarray) -> Self:
        dimensions = len(record.space)
        sizes = [next(size for size in _SIZES[dimensions] if size >= len(x)) for x in record.space]
        grid = Grid(tuple(Axis.through(x, size=size) for x, size in zip(record.space, sizes, strict=True)))
        mesh = Mesh(steps, record.frame_times[record.frame_times > 0][0])
        nodes, weights = mesh.stencils(record.frame_times)
        sampling = np.zeros((len(nodes), steps + 1))
        np.put_along_axis(sampling, nodes, weights, 1)
        source = record.source
        if source is not None:
            source = np.tensordot(interpolation(mesh.times[1:], record.t), padded(source, grid.shape), 1)
        return cls(
            grid,
            mesh,
            padded(record.pooling @ sampling, (MOST_FRAMES, steps + 1)),
            padded(record.t - record.t[0], (MOST_FRAMES,)),
            np.array(record.span),
            _edge_shapes(grid, record.space),
            _edge_courses(mesh, dimensions),
            np.zeros((dimensions * (dimensions + 3) // 2 + 2, steps, *sizes)),
            None if source is None else grid.to_modes(source),
            clocks,
            reaction,
        )

    @property
    def size(self) -> int:
        return PARAMETERS + 2 * math.prod(self.grid.shape) + len(self.edge_shapes) * self.edge_courses.shape[1]

    def split(self, x: Any) -> Unknowns:
        """The parts of a vector of unknowns; those of a NumPy array are views."""
        ends = PARAMETERS + math.prod(self.grid.shape) * np.arange(3)
        first, background = (x[low:high].reshape(self.grid.shape) for low, high in itertools.pairwise(ends))
        return Unknowns(x[:PARAMETERS], first, background, x[ends[-1] :].reshape(len(self.edge_shapes), -1))

    def states(self, unknowns: Unknowns) -> Float[Array, "steps+1 *modes"]:
        p = unknowns.parameters
        units = jnp.exp(p[ALPHA] * self.clocks)
        table = units[0] * laws.diffusivity(jnp, p[LOG_SCALE], p[SHAPE], laws.NODES).astype(p.dtype)
        forcing = jnp.tensordot(self.edge_courses, jnp.tensordot(unknowns.fluxes.T, self.edge_shapes, 1), 1)
        forcing += jnp.tensordot(p[PROBES[: len(self.probes)]], self.probes, 1)
        if self.source is not None:
            forcing += units[2] * self.source
        reaction = laws.reaction(self.reaction, units[1] * p[RATE], p[LEVEL], p[SUPPLY])
        potential = functools.partial(laws.potential, table, self.span)
        return evolve(self.grid, self.mesh, p[ALPHA], potential, reaction, unknowns.first, forcing)

    def view(self, p: Array) -> Float[Array, "frames steps+1"]:
        """From states to frames: a fraction stays where it began, and everything fades."""
        mixed = ((1 - p[IMMOBILE]) * self.sampling).at[:, 0].add(p[IMMOBILE])
        return jnp.exp(-p[FADING] * self.ages)[:, None] * mixed

    def frames(self, unknowns: Unknowns, states: Array) -> Float[Array, "frames *cells"]:
        p = unknowns.parameters
        floor = -p[FLOOR] * jnp.expm1(-p[FADING] * self.ages)  # The camera's offset does not fade.
        cells = self.grid.to_cells(jnp.tensordot(self.view(p), states, 1) + unknowns.background)
        return cells + floor.reshape((-1,) + (1,) * len(self.grid.shape))


def predict(model: Model, x: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The frames, cut to `shape`, and the modes of the state at each step."""
    frames, states = _predict(model, x)
    return np.asarray(frames)[tuple(map(slice, shape))], np.asarray(states)


def differentiate(
    model: Model, x: np.ndarray, weights: np.ndarray, directions: np.ndarray, residual: np.ndarray | None = None
) -> tuple[Float[np.ndarray, "directions values"], Float[np.ndarray, "directions unknowns"]]:
    """J v for each direction v, where J is the Jacobian of the weighted frames, and the nuisance part of Jᵀ J v.

    `residual` is added to the last J v, which brings the gradient along at no extra cost.
    """
    full = (MOST_FRAMES, *model.grid.shape)
    offset = padded(np.zeros_like(weights) if residual is None else residual, full)
    columns, returns = [], []
    for first in range(0, len(directions), _BLOCK):
        block = directions[first : first + _BLOCK]
        last = first + np.arange(_BLOCK) == len(directions) - 1
        with jax.default_matmul_precision("highest"):
            column, back = _differentiate(
                model, x, padded(weights, full), padded(block, (_BLOCK, len(x))), offset, last
            )
        columns.append(np.asarray(column)[tuple(map(slice, (len(block), *weights.shape)))].reshape(len(block), -1))
        returns.append(np.asarray(back)[: len(block)])
    return np.concatenate(columns, dtype=float), np.concatenate(returns, dtype=float)


def padded(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`values` with zeros added to its last axes, up to `shape`."""
    result = np.zeros((*values.shape[: values.ndim - len(shape)], *shape))
    result[tuple(map(slice, values.shape))] = values
    return result


@jax.jit
def _predict(model: Model, x: Array) -> tuple[Array, Array]:
    states = model.states(unknowns := model.split(x))
    return model.frames(unknowns, states), states


@jax.jit
def _differentiate(
    model: Model, x: Array, weights: Array, directions: Array, offset: Array, shifted: Array
) -> tuple[Array, Array]:
    # Derivatives only steer, so single precision is ample, and twice as fast.
    model, x, weights, directions, offset = jax.tree.map(jnp.float32, (model, x, weights, directions, offset))

    def weighted(parameters: Array, nuisance: Array) -> Array:
        unknowns = model.split(jnp.concatenate([parameters, nuisance]))._replace(parameters=parameters)
        return weights * model.frames(unknowns, model.states(unknowns))

    point = (x[:PARAMETERS], x[PARAMETERS:])
    # Reverse mode in the parameters would have to store the whole memory at every step.
    _, pull = jax.vjp(functools.partial(weighted, point[0]), point[1])

    def there_and_back(direction: Array, shift: Array) -> tuple[Array, Array]:
        column = jax.jvp(weighted, point, (direction[:PARAMETERS], direction[PARAMETERS:]))[1] + shift * offset
        return column, pull(column)[0]

    return jax.vmap(there_and_back)(directions, shifted)


def _edge_shapes(grid: Grid, space: tuple[np.ndarray, ...]) -> np.ndarray:
    """The modes fed by polynomial patterns of flux through each wall; finer patterns are given less amplitude."""
    terms = _EDGE_TERMS[len(space)][0]
    along = [
        padded(_polynomials(2 * (x - x[0]) / np.ptp(x) - 1, terms).T, axis.rates.shape) @ axis.to_modes.T
        for x, axis in zip(space, grid.axes, strict=True)
    ]
    return np.array(
        [
            functools.reduce(np.multiply.outer, factors)
            for normal, axis in enumerate(grid.axes)
            for factors in itertools.product(*along[:normal], axis.inlets, *along[normal + 1 :])
        ]
    )


def _edge_courses(mesh: Mesh, dimensions: int) -> np.ndarray:
    """Time courses of flux. They start high, as the flux from a reservoir does."""
    t = mesh.times[1:]
    return _polynomials(2 * mesh.position(t) - 1, _EDGE_TERMS[dimensions][1]) * t[:, None] ** -0.25


def _polynomials(z: np.ndarray, count: int) -> np.ndarray:
    return legvander(z, count - 1) / np.arange(1, count + 1)
