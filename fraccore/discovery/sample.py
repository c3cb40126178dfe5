"""A field made ready for the search: scaled to order one, on the working grid, with its noise and test functions."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from fraccore.data import Field
from fraccore.discovery.covariance import Covariance, square_root
from fraccore.discovery.gaps import fill_gaps
from fraccore.discovery.grid import Axis, working_axes
from fraccore.discovery.noise import Noise, estimate_noise
from fraccore.discovery.scales import Scales
from fraccore.discovery.space import Fields, Space
from fraccore.fitting.grids import along_axes
from fraccore.fitting.weak_form import cosines

# Exact data still meet a discrete operator, so they count as having this much white noise, relative to their spread.
_FIELD_FLOOR = 1e-3
_EXACT = 1e-4  # Noise below this counts as none.
_SOURCE_FLOOR = 1e-4
FEWEST_FRAMES = 4
_SPANS = 6  # of time, within each of which the noise's size depends on the place alone
_TIME_TESTS = (8, 24)
_FEWEST_SPACE_TESTS = 24
_ROWS = {1: 560, 2: 720}  # The cost of a fit is the cube of this.
_START_ERRORS = (0, 0.1, 0.03)  # of a spline through t^alpha near the first nodes, over its third difference


@dataclass(frozen=True, eq=False)
class Sample:
    axes: list[Axis]  # in the data's units
    scales: Scales
    t: Float[np.ndarray, " nodes"]  # from 0 to 1
    unseen: int  # how many nodes precede the first frame
    space: Space
    values: Fields
    smooth: Fields
    covariance: Covariance
    source: Fields | None
    source_covariance: Covariance | None
    time_tests: int
    space_tests: Fields
    noise: Noise  # on the data's grid, in their units
    exact: bool  # whether the field has no noise to speak of
    count: int  # of measured values


def prepare(field: Field, periodic: bool, start: float) -> Sample:
    coordinates = [field.t, *field.space]
    spread = float(np.nanstd(field.values))
    noise = estimate_noise(field.values, coordinates, _EXACT * spread)
    filled, doubt = fill_gaps(field.values, coordinates)
    exact = bool(np.mean(noise.variance + doubt) < 2 * (_EXACT * spread) ** 2)
    noise = dataclasses.replace(noise, variance=np.maximum(noise.variance, (_FIELD_FLOOR * spread) ** 2))
    axes = working_axes(
        filled, coordinates, dataclasses.replace(noise, variance=noise.variance + doubt), periodic, start
    )
    scales = Scales(
        time=field.t[-1] - start,
        length=max(np.ptp(axis.nodes) / max(axis.band, 4) for axis in axes[1:]),
        value=math.sqrt(np.mean(filled**2)),
        forced=field.source is not None,
    )
    steps = tuple((axis.nodes[1] - axis.nodes[0]) / scales.length for axis in axes[1:])
    space = Space(tuple(len(axis.nodes) for axis in axes[1:]), steps, periodic)
    unseen = int((axes[0].nodes < field.t[0]).sum())

    values, covariance = _transfer(filled, noise, doubt, scales.value, axes, space)
    # Fills are smooth already, so that their doubt is no reason to smooth more.
    smooth, prominence = _denoise(
        values, _transfer(filled, noise, 0, scales.value, axes, space)[1] if doubt.any() else covariance
    )
    source, source_covariance = (None, None) if field.source is None else _source(field, scales, axes, space)
    time_tests, space_tests = _test_counts(axes, prominence, unseen)
    return Sample(
        axes=axes,
        scales=scales,
        t=(axes[0].nodes - start) / scales.time,
        unseen=unseen,
        space=space,
        values=values,
        smooth=smooth,
        covariance=_doubting_the_start(covariance, values, unseen),
        source=source,
        source_covariance=source_covariance,
        time_tests=time_tests,
        space_tests=space.test_functions(prominence, space_tests),
        noise=noise,
        exact=exact,
        count=int(np.isfinite(field.values).sum()),
    )


def _source(field: Field, scales: Scales, axes: list[Axis], space: Space) -> tuple[Fields, Covariance]:
    assert field.source is not None
    coordinates, unit = [field.t, *field.space], scales.value / scales.time
    noise = estimate_noise(field.source, coordinates, _SOURCE_FLOOR * float(np.nanstd(field.source)) or 1e-12 * unit)
    filled, doubt = fill_gaps(field.source, coordinates)
    return _transfer(filled, noise, doubt, unit, axes, space)


def _transfer(
    values: np.ndarray, noise: Noise, doubt: np.ndarray | float, unit: float, axes: list[Axis], space: Space
) -> tuple[Fields, Covariance]:
    """Values and their noise, carried onto the working grid and divided by `unit`."""
    from scipy.linalg import toeplitz

    fits = [axis.fit for axis in axes]
    time, *colour = (square_root(f @ toeplitz(c) @ f.T) for f, c in zip(fits, noise.correlations, strict=True))
    averages = [fit**2 / (fit**2).sum(1, keepdims=True) for fit in fits]
    variance = along_axes(averages, noise.variance + doubt).reshape(len(time), -1) / unit**2
    steady = (variance.max(0) < 1.5 * variance.min(0)).all()
    spans = np.array_split(np.arange(len(time)), 1 if steady else min(_SPANS, len(time)))
    in_time, in_space = [time[:, s] @ time[:, s].T for s in spans], [variance[s].mean(0) for s in spans]
    covariance = Covariance(np.stack(in_time), np.stack(in_space), colour, space)
    return along_axes(fits, values).reshape(len(time), -1) / unit, covariance


def _denoise(values: Fields, covariance: Covariance) -> tuple[Fields, Float[np.ndarray, " points"]]:
    """An empirical Wiener filter; and how far each space mode stands above the noise, or 0 if it does not."""
    from scipy.ndimage import uniform_filter

    space, in_time = covariance.space, cosines(len(values))
    spectrum = in_time @ space.transform(space.modes, values)
    power = spectrum**2 / np.maximum(covariance.of_modes(in_time), 1e-300)
    local = uniform_filter(np.minimum(power, 1e8).reshape(-1, *space.shape), 5).reshape(power.shape)
    gain = np.maximum(1 - (2 / np.maximum(local, 1e-9)) ** 2, 0)
    smooth = in_time.T @ space.transform([modes.T for modes in space.modes], gain * spectrum)
    return smooth, np.where(local.max(0) > 4, local.max(0), 0)


def _test_counts(axes: list[Axis], prominence: np.ndarray, unseen: int) -> tuple[int, int]:
    """Enough test functions in time and space to hold the signal, scaled down together to the rows allowed."""
    most_rows, intervals = _ROWS[len(axes) - 1], len(axes[0].nodes) - unseen - 1
    in_time = min(int(np.clip(axes[0].band + 3, *_TIME_TESTS)), intervals)
    in_space = max(round(1.2 * np.count_nonzero(prominence)), _FEWEST_SPACE_TESTS)
    in_space = min(in_space, math.prod(max(3 * len(axis.nodes) // 5, 1) for axis in axes[1:]))
    shrink = min(math.sqrt(most_rows / (in_time * in_space)), 1)
    in_time = min(max(round(shrink * in_time), _TIME_TESTS[0]), in_time)
    return in_time, min(in_space, most_rows // in_time)


def _doubting_the_start(covariance: Covariance, values: Fields, unseen: int) -> Covariance:
    """Add variance where the spline cannot follow the solution: before the first frame, or in its singular start."""
    space, time = covariance.space, covariance.time.copy()
    if unseen:  # It may have wandered as far as the field did afterwards.
        before = np.arange(unseen, 0, -1) / unseen
        extra = np.sum((values[-1] - values[unseen]) ** 2) / 4 * np.minimum.outer(before, before)
    else:
        third = np.diff(np.eye(len(values))[:4], 3, axis=0)[0]
        bend = space.transform(space.modes, (third @ values)[None])[0]
        by_chance = covariance.of_modes(third[None])[0]
        extra = np.maximum(bend**2 - 4**2 * by_chance, 0).sum() * np.diag(_START_ERRORS) ** 2
    time[0, : len(extra), : len(extra)] += extra / covariance.variance[0].mean()
    return dataclasses.replace(covariance, time=time)
