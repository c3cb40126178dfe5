"""Finding the equation behind a field, and solving one from a field's start."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from fraccore.data import Field, FraccoreError, Monitor, Progress, portion, silent
from fraccore.data.errors import require_choice
from fraccore.data.settings import Window, is_number, require_whole
from fraccore.discovery import lasso, shooting, verdict
from fraccore.discovery.checking import Simulation, objective_for, simulate_on, with_forecast
from fraccore.discovery.choice import candidate_of, choose, front
from fraccore.discovery.direct import DirectSearch
from fraccore.discovery.equation import Equation
from fraccore.discovery.intake import take_in
from fraccore.discovery.library import Library
from fraccore.discovery.pool import Pool
from fraccore.discovery.result import Discovery
from fraccore.discovery.sample import prepare
from fraccore.discovery.stability import rivals, survival
from fraccore.discovery.terms import spell
from fraccore.discovery.weak import WeakForm
from fraccore.fitting.verb import verb

METHODS = ("direct", "lasso")


@verb
def discover(
    data: Field | Mapping[str, Any],
    *,
    method: str = "direct",
    periodic: bool = False,
    terms: Sequence[str] | None = None,
    add: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    force: Sequence[str] | None = None,
    bound: Mapping[str, Window] | None = None,
    fix: Mapping[str, float] | None = None,
    max_terms: int = 6,
    size: int | None = None,
    penalty: float | None = None,
    window: Window | None = None,
    start: float | None = None,
    seed: int = 0,
    monitor: Monitor = silent,
) -> Discovery:
    """Find the terms, coefficients and orders of D_t^alpha u = terms + source, for 0 < alpha <= 2.

    `terms` replaces the library, `add` and `drop` change it, and `force` keeps terms in the equation. Each is a
    list of terms, such as "u^2*u_x" or "riesz(beta)", and of groups: reactions, derivatives, products, left, right,
    riesz. `bound` and `fix` limit or hold alpha, beta and gamma. `size` picks the best equation of that many terms
    in place of the best of all. `penalty` is the lambda of the lasso method.
    """
    _require_settings(method, bool(terms or add or drop or force), size, penalty, seed)
    field, began = take_in(data, periodic, window, start)
    library = Library.of(
        len(field.space), terms=terms, add=add, drop=drop, force=force, bound=bound, fix=fix, max_terms=max_terms
    )
    monitor(Progress(0, "Measuring the noise"))
    form = WeakForm(prepare(field, periodic, began))
    if shooting.suits(form.sample, library.bounds["alpha"][0]):
        library = shooting.first_order(library)
    pool = _direct(form, library, size or 0, portion(monitor, 0.05, 0.8 if method == "direct" else 0.2))
    extras: dict[str, Any] = {}
    if method == "lasso":
        extras["direct"] = candidate_of(pool, pool.ranked()[0], field)
        weak = Pool(form, lasso.widened(library))
        extras["evolution"], extras["trace"] = lasso.search(weak, penalty, seed, portion(monitor, 0.2, 0.8))
        pool = shooting.refit(weak) if shooting.suits(form.sample, library.bounds["alpha"][0]) else weak
        pool.simplify()
    answer = choose(pool, field, size, portion(monitor, 0.8, 0.9))
    fit, chosen, simulation = answer.fit, answer.candidate, answer.simulation
    if simulation is not None and simulation.blows_up_at is None:
        simulation = with_forecast(simulation, field, pool.library, chosen.equation, portion(monitor, 0.9, 1))
    doubts = verdict.doubts(pool, fit, simulation)
    advice = verdict.advice(field, periodic, chosen.equation, simulation, bool(doubts))
    return Discovery(
        method=method,
        parameters=chosen.parameters(),
        adequate=not doubts,
        warnings=(*field.notes, *doubts, *answer.notes, *advice),
        data=field,
        periodic=bool(periodic),
        chosen=chosen,
        front=tuple(chosen if each is fit else candidate_of(pool, each, field) for each in front(pool, fit)),
        rivals=tuple(candidate_of(pool, rival, field) for rival in rivals(pool, fit)),
        survival=survival(pool, seed),
        simulation=simulation,
        **extras,
    )


def simulate(
    equation: Equation, data: Field | Mapping[str, Any], *, periodic: bool = False, start: float | None = None
) -> Simulation:
    """Solve any `equation` from the start, edges and source of `data`, and compare the solution with them."""
    field, began = take_in(data, periodic, None, start)
    Library.of(len(field.space), add=list(map(spell, equation.terms)))  # Refuses terms of another dimension.
    return simulate_on(objective_for(prepare(field, periodic, began), equation), field, equation, silent)


def _require_settings(method: str, own_library: bool, size: Any, penalty: Any, seed: Any) -> None:
    require_choice("method", method, METHODS)
    if method == "lasso" and own_library:
        raise FraccoreError("The lasso method has the paper's ten terms: use the direct method to change the library.")
    if penalty is not None and not (method == "lasso" and is_number(penalty) and penalty > 0):
        raise FraccoreError(
            "The penalty is a positive number for the lasso method: choose that method, or leave it out."
        )
    require_whole("size", 0 if size is None else size)
    require_whole("seed", seed)


def _direct(form: WeakForm, library: Library, size: int, monitor: Monitor) -> Pool:
    few_frames, pool = shooting.suits(form.sample, library.bounds["alpha"][0]), Pool(form, library)
    DirectSearch(pool, size, portion(monitor, 0, 0.2 if few_frames else 0.8)).run()
    if not few_frames:
        return _with_an_open_rate(pool, size, portion(monitor, 0.8, 1)) or pool
    solved = shooting.refit(pool)
    shooting.search(solved, size, portion(monitor, 0.3, 1))
    return solved


def _with_an_open_rate(exact: Pool[WeakForm], size: int, monitor: Monitor) -> Pool | None:
    """Just above order 1, even exact frames leave the initial rate open, which only noisy weights allow for."""
    sample, library = exact.form.sample, exact.library
    if not sample.exact or library.bounds["alpha"][1] <= 1 or exact.explains(exact.ranked()[0]):
        return None
    pool = Pool(WeakForm(dataclasses.replace(sample, exact=False)), library)
    DirectSearch(pool, size, monitor).run()
    best = pool.ranked()[0]
    return pool if best.equation.alpha > 1 and pool.explains(best) else None
