"""The equations that lie one change away from an equation of a time series: other terms, or other orders."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from fraccore.discovery.series.ranking import SeriesRanking, missing_companions
from fraccore.discovery.series.record import SeriesRecord
from fraccore.discovery.series.subsets import best_subsets, with_terms
from fraccore.discovery.series.trajectory import TrajectoryFit, has_memory, linearised_at_fit, replaced
from fraccore.discovery.terms.equation import Equation
from fraccore.discovery.terms.factors import DELAYED_SOURCE, SOURCE, Term, is_delayed, is_rate, plain
from fraccore.discovery.terms.library import Library
from fraccore.inference.comparison import TIE
from fraccore.inference.verdict import NEGLIGIBLE

_OFF_WHOLE = 0.05  # how far below a whole order a free one starts
_MOST_NEIGHBOURS = 8  # with other terms, that are fitted for one equation


def open_terms(equation: Equation, library: Library) -> tuple[Term, ...]:
    """The terms that are open to an equation with these orders."""
    terms = []
    for term in library.terms:
        # Below second order, a damping term and the order itself do the same.
        damped = equation.alpha == 2 or (equation.alpha > 1 and (term in library.forced or library.held("alpha")))
        if (damped or not is_rate(term)) and ("delay" in equation.orders or not is_delayed(term)):
            terms.append(term)
    if (DELAYED_SOURCE,) in terms:  # The one delay is then the source's.
        terms = [t for t in terms if t == (DELAYED_SOURCE,) or not (is_delayed(t) or t == (SOURCE,))]
    return tuple(terms)


def other_subsets(
    ranking: SeriesRanking, parent: TrajectoryFit, index: int, largest: int
) -> Iterator[tuple[Equation, float]]:
    """Other subsets of the terms for one equation, each with the loss that the linearised fit predicts."""
    own = parent.equations[index]
    library = ranking.libraries[own.field]
    added = tuple(term for term in open_terms(own, library) if term not in own.terms)
    widest = dataclasses.replace(own, terms=own.terms + added, coefficients=own.coefficients + (0.0,) * len(added))
    linearised = linearised_at_fit(ranking.record, parent, replaced(parent.equations, index, widest))
    forced = [with_delay(term, widest.terms) for term in library.forced]
    forced += [term for term in own.terms if plain(term) in own.profiles()]
    readings = sum(map(len, parent.residuals))
    for equation, squares in best_subsets(linearised, index, forced, largest + len(own.terms) - own.size):
        yield equation, parent.loss * max(1 + (squares - linearised.point.cost) / readings, 1e-3)


def other_terms(ranking: SeriesRanking, parent: TrajectoryFit, index: int) -> list[Equation]:
    """The neighbours that could tie, that would halve the least loss, or that lack only what does not matter."""
    own = parent.equations[index]
    largest = min(own.size + 2, ranking.libraries[own.field].max_terms)
    worth = []
    halved = ranking.closest.loss / 2
    for equation, loss in other_subsets(ranking, parent, index, largest):
        behind = ranking.behind(loss, ranking.penalty(replaced(parent.equations, index, equation)))
        trimmed = set(equation.terms) < set(own.terms) and loss < parent.loss + 2 * NEGLIGIBLE**2
        if behind < 1.5 * TIE or trimmed or loss < halved:
            worth.append((behind, equation, trimmed))
            halved = min(halved, loss)
    worth.sort(key=lambda entry: entry[0])
    return [equation for place, (_, equation, trimmed) in enumerate(worth) if trimmed or place < _MOST_NEIGHBOURS]


def with_any_zero(equation: Equation, library: Library, record: SeriesRecord) -> list[Equation]:
    """`equation` with the terms that another zero would bring in, if its zero is in doubt."""
    added = missing_companions(equation, library, record)
    if not added or equation.size + len(added) > library.max_terms:
        return []
    return [with_terms(equation, equation.terms + added, equation.coefficients + (0.0,) * len(added))]


def other_orders(equation: Equation, library: Library, record: SeriesRecord) -> Iterator[Equation]:
    """With a whole order set free or a free one made whole, and with the source delayed or prompt."""
    if fractional := freed(equation, library, record):
        yield fractional
    whole = float(math.ceil(equation.alpha))
    if whole != equation.alpha and whole <= library.bounds["alpha"][1]:
        yield dataclasses.replace(equation, orders={**equation.orders, "alpha": whole})
    if (SOURCE,) in equation.terms and (DELAYED_SOURCE,) in library.terms and not equation.profiles():
        terms = tuple((DELAYED_SOURCE,) if term == (SOURCE,) else term for term in equation.terms)
        delay = record.duration / max(run.knots for run in record.runs) / 2
        yield dataclasses.replace(equation, terms=terms, orders={**equation.orders, "delay": delay})
    if (DELAYED_SOURCE,) in equation.terms and not equation.profiles():
        terms = tuple((SOURCE,) if term == (DELAYED_SOURCE,) else term for term in equation.terms)
        yield with_terms(equation, terms, equation.coefficients)


def freed(equation: Equation, library: Library, record: SeriesRecord) -> Equation | None:
    """`equation` with its whole order set free, if the record and the library allow that."""
    low, high = library.range_of("alpha", equation)
    if has_memory([equation]) or not (equation.terms and low < high and record.resolves_memory):
        return None
    alpha = max(equation.alpha - _OFF_WHOLE, (low + high) / 2)
    return dataclasses.replace(equation, orders={**equation.orders, "alpha": alpha})


def with_delay(term: Term, among: Sequence[Term]) -> Term:
    """The delayed source stands in for the prompt one."""
    return (DELAYED_SOURCE,) if term == (SOURCE,) and (DELAYED_SOURCE,) in among else term
