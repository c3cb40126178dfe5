"""What a fitted model predicts, within its data and beyond them."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from fraccore.data import Field, FraccoreError
from fraccore.data.arrays import frozen_numbers
from fraccore.data.field import AXES
from fraccore.diffusion import laws
from fraccore.diffusion.forward import solve_diffusion
from fraccore.diffusion.result import DiffusionResult, Solution

_MOST_VALUES = 5e7


def simulate_diffusion(result: DiffusionResult, t: Float[ArrayLike, " times"], steps: int = 200) -> Field:
    """The frames that the fit predicts at times `t`, in the file's units, with its imaging effects.

    Open edges follow their fitted values. After the last frame those values, and any source, stay as they were.
    Beyond the concentrations that the data cover, D keeps its nearest value.
    """
    solution, t = result.solution, np.unique(frozen_numbers(t, "times"))
    start, values = solution.mesh[0], {name: estimate.value for name, estimate in result.parameters.items()}
    if not t.size or np.isnan(t).any() or t[0] < start or t[-1] == start:
        raise FraccoreError(f"The process began at t = {start:g}: give times from then on, and at least one later.")
    if len(t) * solution.background.size > _MOST_VALUES:
        raise FraccoreError(f"That would be over {_MOST_VALUES:,.0f} values: ask for fewer frames.")
    capacity = values.get("capacity", 1.0)
    mobile = solve_diffusion(
        solution.mobile[0],
        t - start,
        solution.space,
        alpha=values["alpha"],
        diffusivity=functools.partial(_interpolate, result.diffusivity.x, result.diffusivity.value),
        reaction=laws.reaction(
            result.reaction, values.get("rate", 0.0), 1 / capacity if result.reaction == "logistic" else capacity
        ),
        source=None if solution.source is None else (solution.t - start, solution.source),
        boundary=_wall_values(solution) if result.verdict.edges == "open" else "closed",
        steps=steps,
    )
    immobile, offset = values.get("immobile", 0.0), values.get("offset", 0.0)
    brightness = np.exp(-values.get("fading", 0.0) * np.maximum(t - solution.t[0], 0))
    brightness = brightness.reshape(-1, *[1] * len(solution.space))
    total = (1 - immobile) * np.asarray(mobile) + immobile * solution.mobile[0]
    frames = brightness * (total - offset) + offset + solution.background
    return Field(t, solution.space, frames, units=result.data.units, name=result.data.name)


def _interpolate(x: np.ndarray, y: np.ndarray, c: Array) -> Array:
    return jnp.interp(c, x, y)


def _wall_values(solution: Solution) -> dict[str, Any]:
    """The fitted field, extrapolated from the two outermost cells to each wall."""
    times, walls = solution.mesh - solution.mesh[0], {}
    for axis, name in enumerate(AXES[: len(solution.space)], 1):
        for sign, (outer, inner) in {"-": (0, 1), "+": (-1, -2)}.items():
            walls[name + sign] = (
                times,
                1.5 * solution.mobile.take(outer, axis) - solution.mobile.take(inner, axis) / 2,
            )
    return walls
