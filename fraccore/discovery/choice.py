"""Choosing the answer among the fitted equations, by their scores and by their solutions."""

import dataclasses
import math
from dataclasses import dataclass

from fraccore.data import Field, FraccoreError, Monitor
from fraccore.discovery import verdict
from fraccore.discovery.candidate import Candidate, report
from fraccore.discovery.checking import Simulation, simulate_on
from fraccore.discovery.polish import Fit, polish
from fraccore.discovery.pool import Pool
from fraccore.discovery.stability import rivals
from fraccore.discovery.weak import WeakForm

_FOLLOWS = 0.2  # the largest systematic error, as a share of the field's spread, of a solution that follows the data
_LARGER = 3  # how many larger equations are solved when the best does not explain the data


@dataclass(frozen=True, eq=False)
class Answer:
    fit: Fit
    candidate: Candidate
    simulation: Simulation | None
    notes: tuple[str, ...] = ()

    @property
    def stray(self) -> float:
        return self.simulation.stray() if self.simulation else math.inf


def choose(pool: Pool, field: Field, size: int | None, monitor: Monitor) -> Answer:
    """The best equation, of `size` terms if given; but another in its place if only that has a fitting solution."""
    by_size = {len(fit.equation.terms): fit for fit in pool.front()}
    if size is not None:
        if size not in by_size:
            sizes = ", ".join(map(str, by_size))
            raise FraccoreError(f"No equation of {size} terms was fitted: choose a size among {sizes}.")
        return _solved(pool, by_size[size], field, monitor)
    best = _solved(pool, pool.ranked()[0], field, monitor)
    if best.simulation and best.simulation.blows_up_at is not None:
        solved = (_solved(pool, rival, field, monitor) for rival in rivals(pool, best.fit))
        best = next((answer for answer in solved if answer.stray < math.inf), best)
    # Where even the best equation leaves a systematic misfit, the scores say little about what is missing.
    for fit in [fit for count, fit in by_size.items() if count > best.candidate.size and not fit.vacuous][:_LARGER]:
        if pool.form.dependence > 1 or not verdict.doubts(pool, best.fit, best.simulation):
            break
        if (other := _solved(pool, fit, field, monitor)).stray < min(best.stray / 2, _FOLLOWS):
            note = "No equation fits to within the noise, so this one was chosen by its solution, not by its score."
            best = dataclasses.replace(other, notes=(note,))
    return best


def candidate_of(pool: Pool, fit: Fit, field: Field) -> Candidate:
    return report(pool.form, pool.library, fit, pool.score(fit), field.units)


def front(pool: Pool, chosen: Fit) -> list[Fit]:
    """The best equation of each size, as far as more terms still fit better."""
    fits: list[Fit] = []
    for fit in pool.front():
        surplus = len(fit.equation.terms) - len(chosen.equation.terms)
        if surplus <= 0 or fit.misfit < fits[-1].misfit:
            fits.append(fit if surplus else chosen)
    return fits


def _solved(pool: Pool, fit: Fit, field: Field, monitor: Monitor) -> Answer:
    if not fit.equation.terms and field.source is None:
        return Answer(fit, candidate_of(pool, fit, field), None)
    form, final = _from_rest(pool, fit) or (pool.form, fit)
    candidate = report(form, pool.library, final, pool.score(fit), field.units)
    return Answer(fit, candidate, simulate_on(form, field, candidate.equation, monitor))


def _from_rest(pool: Pool, fit: Fit) -> tuple[WeakForm, Fit] | None:
    """A wave fitted as starting from rest, if the data agree that it does. That about halves its intervals."""
    sample = pool.form.sample
    if fit.equation.alpha <= 1 or sample.exact or sample.unseen:
        return None
    form = WeakForm(sample, at_rest=True)
    rested, added = polish(form, pool.library, fit.equation), form.rows - pool.form.rows
    plausible = rested.misfit - fit.misfit < pool.criterion.variance * (added + 3 * math.sqrt(2 * added))
    return (form, rested) if plausible else None
