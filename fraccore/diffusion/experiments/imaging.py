"""The experiment of the direct fit: from a model, a first state and the edges' fluxes to the frames of a camera."""

import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Float
from numpy.polynomial.legendre import legvander
from scipy import special

from fraccore.calculus.stepping import Mesh
from fraccore.diffusion.experiments.record import FieldRecord, interpolation
from fraccore.diffusion.physics.grid import Grid, padded, sides
from fraccore.diffusion.physics.laws import Scalar
from fraccore.diffusion.physics.transport import MEDIUM, TERMS, Transport
from fraccore.inference.parameters import Layout, parameter

# What an axis is padded to, by dimension. The larger a field, the sooner spare cells cost more than a new program.
_SIZES = {1: (64, 128, 160, 208, 256), 2: (8, 16, 32, 40, 48, 56, 64, 80, 96, 112, 128), 3: (8, 12, *range(16, 33, 2))}
_EDGE_TERMS = {1: (1, 20), 2: (10, 8), 3: (4, 6)}  # polynomials along an edge, and in time
_SLOWEST_FADING = 1e-6  # It changes nothing within a record, and keeps the offset finite.
_LINE_TERMS = frozenset({"reaction", "drift", "layers"})


class Camera(eqx.Module):
    """The signal fades towards an offset, which is not negative. After `gain_at`, its log is higher by `gain`.

    `offset_rate` is the offset times the fading. The frames are nearly linear in it, as they are not in the offset.
    """

    fading: Scalar = parameter(0.0, _SLOWEST_FADING)
    offset_rate: Scalar = parameter(0.0, 0, step_scale=np.inf)
    gain: Scalar = parameter(0.0, step_scale=0.5)
    gain_at: Scalar = parameter(1.0)


class Clock(eqx.Module):
    """How the process's own time differs from the stated one.

    It stands still for a `lag` after the first frame. A negative lag is time that passed unrecorded after that frame,
    as a `pause` did after the time `pause_at`. A step in focus blurs the frames just as a pause does.
    """

    lag: Scalar = parameter(0.0, -0.5, 0.5, step_scale=0.1)
    pause: Scalar = parameter(0.0, -0.25, 1, step_scale=0.1)
    pause_at: Scalar = parameter(1.0)

    def corrected(self, t: Float[np.ndarray, " times"]) -> Float[np.ndarray, " times"]:
        """The times at which the frames were truly taken."""
        return t + max(-self.lag, 0) * (t > 0) + self.pause * (t > self.pause_at)

    def ages(self, t: Float[np.ndarray, " times"]) -> Float[np.ndarray, " times"]:
        """For how long the process had run by then."""
        return np.maximum(self.corrected(t) - max(self.lag, 0), 0)

    @property
    def span(self) -> float:
        """The age at the last frame, which is the solver's unit of time."""
        return float(1 - self.lag + self.pause * (self.pause_at < 1))


class FieldModel(eqx.Module):
    transport: Transport
    camera: Camera
    clock: Clock
    probes: Float[np.ndarray, " 11"] = parameter(
        step_scale=np.inf
    )  # the sizes of terms that are tested, but not solved


PLAIN = FieldModel(Transport.plain(), Camera(), Clock(), np.zeros(11))
LAYOUT = Layout.of(PLAIN)
PARAMETERS = len(LAYOUT.entries)


class Nuisance(NamedTuple):
    """The unknowns that nobody asked for."""

    first: Any  # the modes of the state at the start
    background: Any  # and of a pattern that never changes
    flicker: Any  # the log of each frame's own brightness
    fluxes: Any  # through the walls, by pattern and course


@dataclass(frozen=True, eq=False)
class Imaging:
    """Which unknowns are free is data, so one compiled program serves every hypothesis that has the same `terms`."""

    grid: Grid
    mesh: Mesh
    sampling: Float[np.ndarray, "frames steps+1"]
    edge_courses: Float[np.ndarray, "steps courses"]
    source: Float[np.ndarray, "steps *modes"] | None
    frame_times: Float[np.ndarray, " times"]
    pooling: Float[np.ndarray, "frames times"]
    zero: float  # the c that is read as 0
    edge_shapes: Float[np.ndarray, "patterns *modes"]
    # The log of the duration for D, the rate and the source if they are given in the file's units, which contain α.
    clocks: Float[np.ndarray, " 3"]
    terms: frozenset[str]
    cells: tuple[int, ...]  # without the padding
    block: int  # the steps that are compiled as one
    outside: Float[np.ndarray, "*cells"] | None  # the first state beyond an outline, where no reading could fix it
    probes: tuple[Float[np.ndarray, "steps *modes"], ...] = ()

    @classmethod
    def of(
        cls, record: FieldRecord, steps: int, terms: frozenset[str], clocks: np.ndarray, scheme: str = "exact"
    ) -> Self:
        dimensions = len(record.space)
        sizes = tuple(next(size for size in _SIZES[dimensions] if size >= len(x)) for x in record.space)
        grid = Grid.through(record.space, record.geometry, record.inside, sizes, scheme=scheme)
        shapes, cells = _edge_shapes(grid, _EDGE_TERMS[dimensions][0]), record.values.shape[1:]
        # Diffusion slows down, but growth drives a front at a steady speed.
        evenness = 0.5 if "logistic" in terms else 0.0
        terms = _compiled(terms, is_line=dimensions == 1 and record.inside is None)
        frames = record.frame_times, record.pooling
        return cls(
            grid,
            *_in_time(record, grid, steps, evenness),
            *frames,
            record.scales.zero,
            shapes,
            clocks,
            terms,
            cells,
            steps,
            _outside(record, grid),
        )

    def remeshed(self, record: FieldRecord, steps: int) -> Self:
        """With a multiple of the steps, and no probes."""
        mesh, sampling, courses, source = _in_time(record, self.grid, steps, self.mesh.evenness)
        return dataclasses.replace(self, mesh=mesh, sampling=sampling, edge_courses=courses, source=source, probes=())

    @functools.cached_property
    def shapes(self) -> Nuisance:
        modes, fluxes = self.grid.shape, (len(self.edge_shapes), self.edge_courses.shape[1])
        return Nuisance(modes, modes, (len(self.pooling),), fluxes)

    @functools.cached_property
    def placed(self) -> tuple[Grid, Grid]:
        """The grid on the device, in double and in single precision."""
        return jax.device_put((self.grid, jax.tree.map(np.float32, self.grid)))

    def split(self, vector: Any) -> Nuisance:
        ends = itertools.pairwise(itertools.accumulate(map(math.prod, self.shapes), initial=0))
        return Nuisance(
            *(vector[low:high].reshape(shape) for (low, high), shape in zip(ends, self.shapes, strict=True))
        )

    def confined(self, cells: np.ndarray) -> np.ndarray:
        """With zeros beyond any outline."""
        return cells if self.grid.inside is None else np.multiply(cells, self.grid.inside, dtype=cells.dtype)

    def first_state(self, modes: np.ndarray) -> np.ndarray:
        cells = self.grid.to_cells(modes)
        return cells if self.outside is None else self.confined(cells) + self.outside

    def crop(self, cells: np.ndarray) -> np.ndarray:
        inside: tuple[Any, ...] = (..., *map(slice, self.cells))
        return cells[inside]

    def to_cells(self, modes: np.ndarray) -> np.ndarray:
        """The values on the record's grid."""
        return self.crop(self.grid.to_cells(modes))

    def sampling_by(self, clock: Clock) -> Float[np.ndarray, "frames steps+1"]:
        """The map from the states to their values at the frames."""
        if not (clock.lag or clock.pause):
            return self.sampling
        return self.pooling @ _sampling(self.mesh, np.minimum(clock.ages(self.frame_times) / clock.span, 1))

    def view(self, model: FieldModel, flicker: np.ndarray) -> Float[np.ndarray, "frames steps+3"]:
        """The map to frames from the states, the background and a uniform 1."""
        camera = model.camera
        binding: Any = model.transport.binding
        t = self.pooling @ model.clock.corrected(self.frame_times)
        ages = t - t[0]
        is_after_step = self.pooling @ self.frame_times > camera.gain_at
        gain = np.exp(camera.gain * is_after_step)  # It amplifies all the light, and so the background too.
        brightness = gain * np.exp(flicker - camera.fading * ages)
        sampling = self.sampling_by(model.clock)
        if binding.immobile:
            sampling = sampling @ binding.totals(model.clock.span * self.mesh.times, np)
        dark = self.zero * (1 - brightness) + camera.offset_rate * ages * special.exprel(-camera.fading * ages)
        return np.column_stack([brightness[:, None] * sampling, gain, dark])

    def forcing(self, fluxes: np.ndarray, sizes: np.ndarray) -> Float[np.ndarray, "steps *modes"]:
        """From the walls, and from the source and the probes at these `sizes`. It has the precision of `fluxes`."""
        crossed = fluxes.any(1)
        forcing = mix(self.edge_courses.astype(fluxes.dtype), mix(fluxes[crossed].T, self.edge_shapes[crossed]))
        for size, field in zip(sizes, [self.source, *self.probes], strict=False):
            if size and field is not None:
                forcing += size * field
        return forcing


def mix(matrix: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """The product along the first axis of `fields`, without the cost of `tensordot` on small ones."""
    return (matrix @ fields.reshape(len(fields), math.prod(fields.shape[1:]))).reshape(-1, *fields.shape[1:])


def _in_time(
    record: FieldRecord, grid: Grid, steps: int, evenness: float
) -> tuple[Mesh, np.ndarray, np.ndarray, np.ndarray | None]:
    """The mesh, and on it the sampling of the frames, the courses of flux and the source."""
    mesh = Mesh(steps, record.frame_times[record.frame_times > 0][0], evenness)
    source, t = record.source, mesh.times[1:]
    if source is not None:
        source = grid.to_modes(np.tensordot(interpolation(t, record.t), padded(source, grid.shape), 1))
    # Fluxes start high, as that from a reservoir does.
    courses = _polynomials(mesh.graded(t), _EDGE_TERMS[len(grid.axes)][1]) * t[:, None] ** -0.25
    return mesh, record.pooling @ _sampling(mesh, record.frame_times), courses, source


def _sampling(mesh: Mesh, t: Float[np.ndarray, " times"]) -> Float[np.ndarray, "times steps+1"]:
    nodes, weights = mesh.stencils(t)
    sampling = np.zeros((len(t), len(mesh.times)))
    np.put_along_axis(sampling, nodes, weights, 1)
    return sampling


def _outside(record: FieldRecord, grid: Grid) -> np.ndarray | None:
    """A smooth continuation of the first frame. Were it free, a fit would exploit the solver's error at the wall."""
    if grid.inside is None:
        return None
    from scipy import ndimage

    widths = [(0, size - len(x)) for size, x in zip(grid.shape, record.space, strict=True)]
    return (1 - grid.inside) * ndimage.gaussian_filter(np.pad(record.filled[0], widths, "edge"), 2)


def _compiled(terms: frozenset[str], is_line: bool) -> frozenset[str]:
    """The terms that the solver has. On a line, one program serves all media: that costs less than compiling each."""
    return _LINE_TERMS if is_line and terms & {*MEDIUM} else terms & {*TERMS}


def _edge_shapes(grid: Grid, terms: int) -> np.ndarray:
    """The modes fed by polynomial patterns of flux through each wall in turn."""
    along, shapes = [_polynomials(axis.places, terms).T for axis in grid.axes], []
    for axis, end in sides(len(along)).values():
        factors = itertools.product(*along[:axis], *along[axis + 1 :])
        shapes.append(grid.inflow(axis, end, np.array([math.prod(np.ix_(*each), start=1.0) for each in factors])))
    return np.concatenate(shapes, dtype=np.float32)  # They only span the fluxes, and so need not be exact.


def _polynomials(places: np.ndarray, count: int) -> np.ndarray:
    """The finer ones are given less amplitude."""
    return legvander(2 * places - 1, count - 1) / np.arange(1, count + 1)
