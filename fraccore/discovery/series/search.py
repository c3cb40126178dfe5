"""The search for the equations of time series.

Each field is first searched alone, with the others following their smoothed readings. The ordinary explanations come
first: an equation of first order, which may have a constant inflow; one of second order, which is a damped oscillator
or a pair of variables of which one is not observed; and a delay. Then come fractional orders. The best equations are
then fitted together, and changed one at a time for as long as that gains.
"""

import dataclasses
import math
from collections.abc import Hashable, Sequence

import numpy as np

from fraccore.data import FraccoreError, Monitor, Progress, portion
from fraccore.discovery.series import neighbours
from fraccore.discovery.series.collocation import Equations
from fraccore.discovery.series.ranking import (
    BEHIND,
    FAR_BEHIND,
    SeriesRanking,
    kind,
    parameter_count,
    scatter_of,
)
from fraccore.discovery.series.record import SeriesRecord
from fraccore.discovery.series.subsets import best_subsets, with_terms
from fraccore.discovery.series.trajectory import (
    RESOLUTION,
    TrajectoryFit,
    fit_trajectory,
    has_memory,
    horizons,
    linearised_at_readings,
    replaced,
)
from fraccore.discovery.terms.equation import WHOLE_TIME_ORDERS, Equation
from fraccore.discovery.terms.factors import INPUT, SOURCE, Term, is_delayed, is_rate
from fraccore.discovery.terms.library import Library
from fraccore.discovery.terms.profiles import Profile
from fraccore.inference.comparison import TIE
from fraccore.inference.verdict import NEGLIGIBLE, TOLERABLE

_ROUNDS = 10
_SHORT = 3  # terms; an equation with more could mimic anything
_TRIAL_ORDERS = 4  # in each range of alpha
_TRIAL_DELAYS = 8
_ALTERNATIVES = 4  # of each field's equation, that are tried within the system
_MOST_BASIS_FUNCTIONS = 6

_Proposal = tuple[Equation, float]  # with the loss that a linearised problem predicts


class SeriesSearch:
    """The fits that have been made of one set of fields."""

    def __init__(self, record: SeriesRecord, libraries: Sequence[Library], monitor: Monitor) -> None:
        self.record = record
        self.libraries = libraries
        self._monitor = monitor
        self._tried: dict[Hashable, TrajectoryFit | None] = {}
        self._fits: list[TrajectoryFit] = []
        self._ranking: SeriesRanking | None = None

    @property
    def ranking(self) -> SeriesRanking:
        if not self._fits:
            raise FraccoreError(
                "No equation with these terms and orders could be fitted to the series: they have too few readings "
                "for it, or it has no solution. Force fewer terms, or free the orders."
            )
        self._ranking = self._ranking or SeriesRanking(self.record, self.libraries, self._fits)
        return self._ranking

    def add(self, equations: Equations, finish: bool = False) -> TrajectoryFit | None:
        """Fit `equations`, unless their kind has been. A hopeless fit is given up, unless it must `finish`."""
        key = tuple(map(kind, equations))
        if self._tried.get(key) or (key in self._tried and not finish) or not all(map(self._is_allowed, equations)):
            return self._tried.get(key)
        self._report()
        cutoff = math.inf if finish else self._cutoff(equations)
        fit = self._tried[key] = fit_trajectory(self.record, self.libraries, equations, cutoff)
        if fit is None:
            return None
        if tuple(map(kind, fit.equations)) != key:  # A free order has ended on a whole number.
            self.add(fit.equations)
        elif not any(map(self._is_degenerate, fit.equations)):
            self._fits.append(fit)
            self._ranking = None
        return fit

    def propose(self, field: int, size: int) -> None:
        """Fit the equations that the smoothed readings of one field suggest, with up to `size` terms at least."""
        library = self.libraries[field]
        low, high = library.bounds["alpha"]
        whole = [{"alpha": alpha} for alpha in WHOLE_TIME_ORDERS if low <= alpha <= high]
        # Light damping shows only over many periods, and a wrong term spoils a long horizon: so both are screened.
        first, *later = horizons(self.record)
        ladders = [[first], [first, *later]] if later else [[first]]
        proposals = [self._proposals(field, [orders], ladder) for orders in whole for ladder in ladders]
        # Between sparse readings the smoothed curve is a guess, on which other terms can outrank the linear laws.
        proposals += [self._proposals(field, [orders], [first], linear=True) for orders in whole]
        proposals += [
            [
                (complete, loss)
                for equation, loss in family
                for complete in neighbours.with_any_zero(equation, library, self.record)
            ]
            for family in proposals
        ]
        self._fit_proposals(field, proposals, size)
        if self._fits:
            self.improve()
        for families in (self._with_delays(library, whole), self._fractional_orders(library)):
            self._fit_proposals(field, [self._proposals(field, family, [first]) for family in families], size)
        self.improve()

    def improve(self, alternatives: Sequence[Equation] = ()) -> None:
        """Change one equation of the leading fits at a time, until every leader's neighbours have been tried.

        The `alternatives` count among the neighbours of their fields' equations.
        """
        expanded: set[TrajectoryFit] = set()
        for _ in range(_ROUNDS):
            ranking = self.ranking
            leaders = [ranking.best, ranking.chosen]
            if not ranking.is_adequate(ranking.best):
                leaders.append(ranking.closest)
            leaders = [fit for fit in dict.fromkeys(leaders) if fit not in expanded]
            if not leaders:
                break
            expanded.update(leaders)
            for parent in leaders:
                for index, own in enumerate(parent.equations):
                    offered = [equation for equation in alternatives if equation.field == own.field]
                    library = self.libraries[own.field]
                    offered += neighbours.with_any_zero(own, library, self.record)
                    offered += neighbours.other_terms(self.ranking, parent, index)
                    offered += neighbours.other_orders(own, library, self.record)
                    for equation in offered:
                        self.add(replaced(parent.equations, index, equation))

    def vary(self, ceiling: float = math.inf) -> None:
        """Let each coefficient of the shortest and the chosen equations vary in time, in rising detail.

        A profile can follow any single curve, so one is kept only if it leaves no pattern, and a loss under `ceiling`.
        """
        ranking = self.ranking
        field = ranking.best.equations[0].field
        span = min(run.start for run in self.record.runs), max(run.data[0].t[-1] for run in self.record.runs)
        shortest = [fit for size in (1, 2) for fit in [f for f in ranking.fits if f.equations[0].size == size][:2]]
        parents = [fit.equations[0] for fit in dict.fromkeys([*shortest, ranking.chosen])]
        low, high = self.libraries[field].bounds["alpha"]
        first_order = self._proposals(field, [{"alpha": 1.0}] if low <= 1 <= high else [], horizons(self.record)[:1])
        parents += [equation for equation, _ in first_order if equation.size == 1]
        for parent in parents:
            # A constant that varies is a free source, which could explain anything.
            for term in (term for term in parent.terms if term or term in self.libraries[field].forced):
                for count in range(1, _MOST_BASIS_FUNCTIONS + 1):
                    added = tuple((*term, shape) for shape in Profile("t", span, (0.0,) * (count + 1)).shapes())
                    fit = self.add((with_terms(parent, parent.terms + added, parent.coefficients + (0.0,) * count),))
                    if fit in self._fits and (fit.loss > ceiling or _pattern(self.record, fit) > NEGLIGIBLE):
                        self._fits.remove(fit)
                        self._ranking = None
                    elif fit and fit is not self.ranking.best:
                        break

    def fill_sizes(self, size: int) -> None:
        """Make sure of a fit of each size around that of each chosen equation, and up to `size`."""
        chosen = self.ranking.chosen
        for index, own in enumerate(chosen.equations):
            largest = min(max(own.size + 1, size), self.libraries[own.field].max_terms)
            for equation, _ in neighbours.other_subsets(self.ranking, chosen, index, largest):
                if all(fit.equations[index].size != equation.size for fit in self.beside(chosen, index)):
                    self.add(replaced(chosen.equations, index, equation), finish=True)

    def beside(self, chosen: TrajectoryFit, index: int) -> list[TrajectoryFit]:
        """The fits that differ from `chosen` in equation number `index` at most, the best first."""

        def others(fit: TrajectoryFit) -> list[Hashable]:
            return [kind(equation) for place, equation in enumerate(fit.equations) if place != index]

        return [fit for fit in self.ranking.fits if others(fit) == others(chosen)]

    def with_free_order(self, fit: TrajectoryFit, index: int) -> TrajectoryFit | None:
        """`fit` with the whole order of one equation set free."""
        equation = fit.equations[index]
        freed = neighbours.freed(equation, self.libraries[equation.field], self.record)
        return self.add(replaced(fit.equations, index, freed), finish=True) if freed else None

    def _fit_proposals(self, field: int, families: list[list[_Proposal]], size: int) -> None:
        """The best two of each size in each family. Small equations come first, since they can rule out larger ones."""
        for count in range(self.libraries[field].max_terms + 1):
            if self._fits and count > max(self.ranking.best.equations[0].size + 1, size, _SHORT):
                break
            for proposals in families:
                distinct: dict[Hashable, tuple[Equation, float]] = {}
                for equation, loss in proposals:
                    if equation.size == count:
                        distinct.setdefault(kind(equation), (equation, loss))
                for equation, loss in list(distinct.values())[:2]:
                    # The noise in the terms raises this estimate, so it must be well beyond the cutoff.
                    if loss < BEHIND * self._cutoff((equation,)):
                        self.add((equation,))

    def _proposals(
        self, field: int, trials: list[dict[str, float]], ladder: list[float], linear: bool = False
    ) -> list[_Proposal]:
        """The best subsets at each of the trial orders, the best first; if `linear`, of such terms alone.

        They are judged at the last horizon of the `ladder`, under the weights of the best short one at that before.
        """
        library = self.libraries[field]
        proposals = []
        for orders in trials:
            blank = Equation((), (), orders, library.names, field)
            terms = neighbours.open_terms(blank, library)
            forced = [neighbours.with_delay(term, terms) for term in library.forced]
            terms = tuple(term for term in terms if not linear or len(term) <= 1)
            if not set(forced) <= set(terms) or (linear and not terms):
                continue
            known: dict[Term, float] = {}
            for horizon in ladder:
                coefficients = tuple(known.get(term, 0.0) for term in terms)
                widest = dataclasses.replace(blank, terms=terms, coefficients=coefficients)
                linearised = linearised_at_readings(self.record, library, widest, horizon)
                subsets = list(best_subsets(linearised, 0, forced, library.max_terms))
                short = [pair for pair in subsets if pair[0].size <= _SHORT + len(forced)]
                known = dict(min(short, key=lambda pair: pair[1])[0].pairs())
            for equation, squares in subsets:
                says_nothing = has_memory([equation]) and not (equation.terms or library.held("alpha"))
                if equation.orders == orders and not says_nothing:
                    proposals.append((equation, squares / self.record.counts[field] + RESOLUTION**2))
        return sorted(proposals, key=lambda pair: pair[1])

    def _with_delays(self, library: Library, whole: list[dict[str, float]]) -> list[list[dict[str, float]]]:
        """Of the lowest whole order. Another gets a delay of its source as a neighbour."""
        if not any(map(is_delayed, library.terms)):
            return []
        # A delay of the series itself lies within a period or so, which is some five knots.
        spacing = 1 / max(run.knots for run in self.record.runs)
        delays = self.record.duration * np.geomspace(min(spacing / 2, 0.02), min(16 * spacing, 0.2), _TRIAL_DELAYS)
        return [[{**orders, "delay": delay} for delay in delays.tolist()] for orders in whole[:1]]

    def _fractional_orders(self, library: Library) -> list[list[dict[str, float]]]:
        families = []
        for low, high in library.branches() if self.record.resolves_memory else ():
            trials = np.unique(low + (high - low) * (np.arange(_TRIAL_ORDERS) + 1.5) / (_TRIAL_ORDERS + 1))
            families.append([{"alpha": alpha} for alpha in trials.tolist() if alpha not in WHOLE_TIME_ORDERS])
        return families

    def _is_allowed(self, equation: Equation) -> bool:
        """At most every second reading may go to a parameter, so that the others can show the noise."""
        library = self.libraries[equation.field]
        runs = len(self.record.runs)
        if runs == 1 and library.bounds["alpha"][0] <= 1 and not library.forced and _is_derivative(equation):
            return False
        return 2 * parameter_count(equation, library, runs) <= self.record.counts[equation.field]

    def _is_degenerate(self, equation: Equation) -> bool:
        """Whether its order or its delay has run down to where it is none."""
        library = self.libraries[equation.field]
        free = "alpha" in library.free_orders(equation)
        return (free and library.is_at_lowest_order(equation)) or equation.orders.get("delay") == 0

    def _cutoff(self, equations: Equations) -> float:
        """The loss above which a fit could be neither chosen nor a rival."""
        if not self._fits:
            return math.inf
        ranking = self.ranking
        penalty = ranking.penalty(equations)
        simpler = min((fit.loss for fit in ranking.contenders if ranking.penalties[fit] <= penalty), default=math.inf)
        return min(BEHIND * simpler, FAR_BEHIND * ranking.closest.loss + TOLERABLE**2) + 2 * NEGLIGIBLE**2

    def _report(self) -> None:
        """How many fits there will be is not known, so each counts as a share of what is left."""
        values = {"loss": self.ranking.best.loss, "alpha": self.ranking.best.equations[0].alpha} if self._fits else {}
        self._monitor(Progress(1 - 0.96 ** len(self._tried), "Fitting the solutions", values))


def search_series(
    record: SeriesRecord, libraries: Sequence[Library], size: int, vary: str, monitor: Monitor
) -> SeriesSearch:
    """Coefficients vary if `vary` is "time", or if it is "auto" and no constant ones explain the field."""
    count = len(libraries)
    alone = []
    for field in range(count):
        search = SeriesSearch(record, libraries, portion(monitor, field / (count + 1), (field + 1) / (count + 1)))
        search.propose(field, size)
        if vary == "time":
            search.vary()
        elif vary == "auto" and count == 1 and not search.ranking.is_adequate(search.ranking.chosen):
            search.vary(search.ranking.closest.loss / 2)  # Any profile absorbs some misfit, but its cause over half.
        alone.append(search)
    if count == 1:
        alone[0].fill_sizes(size)
        return alone[0]

    system = SeriesSearch(record, libraries, portion(monitor, count / (count + 1), 1))
    system.add(tuple(search.ranking.chosen.equations[0] for search in alone))
    system.add(tuple(search.ranking.best.equations[0] for search in alone))
    system.add(tuple(search.ranking.closest.equations[0] for search in alone))
    system.add(tuple(min(s.ranking.fits, key=s.ranking.penalties.__getitem__).equations[0] for s in alone))
    system.improve([equation for search in alone for equation in _alternatives(search.ranking)])
    if size:  # A system that lacks a term is far from the data, and slow to fit.
        system.fill_sizes(size)
    return system


def _alternatives(ranking: SeriesRanking) -> list[Equation]:
    """The best equations of one field, its best with a whole order, and its best short ones in each range of alpha.

    Errors in the smoothed readings of the other fields can make a true equation seem poor while it is fitted alone.
    """
    by_score = sorted(ranking.fits, key=ranking.scores.__getitem__)
    close = [fit for fit in by_score if fit.loss < BEHIND * ranking.best.loss]
    near = [fit for fit in close[:_ALTERNATIVES] if ranking.scores[fit] < 3 * TIE]
    ordinary = [fit for fit in ranking.fits if not has_memory(fit.equations)][:1]
    short: dict[tuple[int, bool], TrajectoryFit] = {}
    for fit in by_score:
        (equation,) = fit.equations
        if equation.size <= min(_SHORT, ranking.best.equations[0].size) and fit.loss < FAR_BEHIND * ranking.best.loss:
            short.setdefault((equation.size, equation.alpha > 1), fit)
    return [fit.equations[0] for fit in dict.fromkeys([*near, *ordinary, *short.values()])]


def with_source(library: Library, record: SeriesRecord) -> Library:
    """A source acts on the first field, always and with a gain of its own. No other field has terms in it."""
    if record.has_source and library.field == 0:
        terms = tuple(dict.fromkeys([(SOURCE,), *library.terms]))
        return dataclasses.replace(library, terms=terms, forced=tuple(dict.fromkeys([(SOURCE,), *library.forced])))
    terms, forced = (
        tuple(term for term in group if all(factor.field != INPUT for factor in term))
        for group in (library.terms, library.forced)
    )
    return dataclasses.replace(library, terms=terms, forced=forced, gain=None)


def _pattern(record: SeriesRecord, fit: TrajectoryFit) -> float:
    """The RMS of the part of the residuals that is not white, as a share of the signal."""
    return math.sqrt(fit.loss) * float(scatter_of(record, fit).systematic)


def _is_derivative(equation: Equation) -> bool:
    """Whether it is u_tt = g(u) u_t, which in one run is only the derivative of an equation of first order."""
    rates = [sum(is_rate((factor,)) for factor in term) for term in equation.terms]
    return equation.alpha > 1 and all(count == 1 for count in rates) and bool(rates)
