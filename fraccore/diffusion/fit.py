"""The verb of the diffusion job."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from fraccore.data import Field, FraccoreError, Monitor, Scattered, silent
from fraccore.data.errors import require_choice
from fraccore.data.settings import Window, require_times, require_whole
from fraccore.diffusion.direct import fit_direct
from fraccore.diffusion.question import Question
from fraccore.diffusion.result import DiffusionResult
from fraccore.fitting.verb import verb

METHODS = ("direct", "pinn")
RECIPES = ("fast", "published")


@verb
def fit_diffusion(
    data: Field | Scattered | Mapping[str, Any],
    *,
    method: str = "direct",
    diffusivity: str = "free",
    reaction: str = "none",
    edges: str = "auto",
    window: Window | None = None,
    start: float | None = None,
    fix: Mapping[str, float] | None = None,
    recipe: str = "fast",
    steps: int | None = None,
    seed: int = 0,
    monitor: Monitor = silent,
) -> DiffusionResult:
    """Fit D_t^α c = div(D(c) grad c) + reaction to a field, for 0 < α <= 1.

    data: what `read_field` returns, or a mapping of the arrays t, x (y, z) and c. Scattered points need "pinn".
    method: "direct", least squares through a solver, or "pinn", a physics-informed network.
    diffusivity: "free", as flexible as the data support, or "constant".
    reaction: "none"; "linear", rate (capacity - c); or "logistic", rate c (1 - c / capacity).
    edges: "closed", "open" to unknown fluxes, or "auto" to let the data decide.
    window: the range of times to fit; None leaves an end open.
    start: when the process, and so its memory, began. By default that is the file's first frame.
    fix: values, in the file's units, at which to hold alpha, D, rate, capacity, immobile or fading.
    recipe, steps, seed: how the network is trained: "fast" or "published", for how long, and from which draw.
    """
    require_choice("method", method, METHODS)
    require_choice("recipe", recipe, RECIPES)
    question = Question(diffusivity, reaction, edges, {} if fix is None else fix)
    if method == "direct" and (recipe != "fast" or steps is not None):
        raise FraccoreError("The recipe and the steps belong to the pinn method: choose it, or leave them out.")
    require_whole("number of steps", 1 if steps is None else steps, least=1)
    require_whole("seed", seed)
    require_times(window, start)
    whole = data if isinstance(data, Scattered) and method == "pinn" else Field.of(data)
    chosen, began, notes = _frames_to_fit(whole, window, start)
    if isinstance(chosen, Field) and method == "direct":
        result = fit_direct(chosen, began, question, monitor)
    else:
        from fraccore.diffusion.pinn import fit_pinn

        result = fit_pinn(chosen, began, question, recipe, steps, seed, monitor)
    return dataclasses.replace(result, warnings=(*whole.notes, *notes, *result.warnings))


def _frames_to_fit(
    data: Field | Scattered, window: Window | None, start: float | None
) -> tuple[Field | Scattered, float, list[str]]:
    """The frames within the window and after the start, that start, and what was assumed about it."""
    began, notes = float(data.t[0] if start is None else start), []
    if began >= data.t[-1] and len(data.t) > 1:
        raise FraccoreError(
            f"The start, {began:g}, is not before the last frame, at {data.t[-1]:g}: give an earlier one."
        )
    if early := np.count_nonzero(data.t < began):
        notes.append(f"The frames before the start were left out ({early} of {len(data.t)}).")
    chosen = data.within(*window or (None, None)).within(began, None) if window or early else data
    if np.isfinite(chosen.values).reshape(len(chosen.t), -1).any(1).sum() < 2:
        raise FraccoreError("A single frame cannot show how anything spreads: give two or more, better five.")
    if start is None and began != 0:
        notes.append(
            f"The process, and its memory, are taken to begin at the first frame (t = {began:g}). If it began "
            "earlier, give that time as the start: otherwise α comes out too close to 1."
        )
    if chosen.t[0] > began:
        notes.append(
            f"The process began at t = {began:g}, before the first frame fitted. The state at that time was fitted "
            "too, and the same equation is assumed to have held since."
        )
    return chosen, began, notes
