"""The direct search: screen the library under the best equation's weights, polish the leads, and repeat."""

import dataclasses

import numpy as np

from fraccore.data import Monitor, Progress
from fraccore.discovery.criterion import TIE
from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Range
from fraccore.discovery.objective import Weighing
from fraccore.discovery.polish import Fit, polish
from fraccore.discovery.pool import Pool
from fraccore.discovery.screening import Lead, Screening
from fraccore.discovery.simpler import collected
from fraccore.discovery.tables import Tables, left_sides
from fraccore.discovery.terms import SPACE_ORDERS, named_orders
from fraccore.discovery.weak import WeakForm

_ROUNDS = 5
_CONTENDERS = 6  # leads near the best that are polished in the end
_HOPELESS = 3  # times the best misfit, beyond which a range of alpha is given up
_SHORT = 3  # terms; more could mimic anything
_PARALLEL = 0.9  # a squared cosine
_SECOND_TRIES = (1.0, 0.7, 2.0)  # values of alpha


class DirectSearch:
    """Fills `pool` with the best equations of each size, up to `size` at least, and their rivals."""

    def __init__(self, pool: Pool[WeakForm], size: int, monitor: Monitor) -> None:
        self.pool, self.form, self.library, self.size, self.monitor = pool, pool.form, pool.library, size, monitor
        self._fraction = 0.0

    def run(self) -> None:
        first, *above_one = self.library.branches()
        self._open(first)
        for branch in filter(self._could_win, above_one):
            self._open(branch)
        leads = self._iterate_branches()
        if self._base().misfit > 2 * self.pool.criterion.explicable:
            # Rough weights can draw a free alpha to where the left side is easiest to mimic, and the search with it.
            before, (low, high) = self._base(), self.library.bounds["alpha"]
            for alpha in (alpha for alpha in _SECOND_TRIES if low <= alpha <= high and low < high):
                self._open((alpha, alpha))
            leads = leads if self._base() is before else self._iterate_branches()
        self.pool.calibrate(self._base())
        self._complete(leads)
        self._add_equivalents()
        if not self.form.sample.exact:
            self.pool.discount_luck()

    def _open(self, branch: Range) -> None:
        """The first round, before any equation is known: the smoothed field, weighed as for a plain decay."""
        weighing = self.form.neutral_weighing(branch[1])
        sides = left_sides(self.form, branch, weighing, -self.form.source)
        lengths = np.maximum(np.linalg.norm(sides, axis=0), 1e-300)  # A small left side must not pass for a good fit.
        leads = self._screen(branch, {"alpha": branch[1]}, weighing, sides * lengths.mean() / lengths, beyond=1)
        for lead in _front(leads, len(leads[0].members))[-4:]:
            self.pool.add(self.form.with_best_coefficients(lead.equation, weighing), steps=2)
        self._report()

    def _could_win(self, branch: Range) -> bool:
        """Orders above 1 pay for their initial rate, so they cannot beat a short equation that leaves only noise."""
        base = self._base()
        if self.form.sample.exact or not self.pool.explains(base) or len(base.equation.terms) > _SHORT:
            return True
        trial = polish(self.form, self.library, _above_one(base.equation, branch), steps=2)
        return trial.equation.alpha > branch[0] and trial.misfit < base.misfit

    def _iterate_branches(self) -> list[Lead]:
        leads: list[Lead] = []
        for branch in sorted(self.library.branches(), key=lambda branch: self._base(branch).misfit):
            base = self._base(branch)
            if base.equation.alpha >= branch[0] and base.misfit < _HOPELESS * max(self._base().misfit, self.form.rows):
                leads += self._iterate(branch)
        return leads

    def _iterate(self, branch: Range) -> list[Lead]:
        """Each round's tables give the misfit of its base exactly, and that of every other equation to first order."""
        form = self.form
        for _ in range(_ROUNDS):
            base = self._base(branch)
            weighing = form.weigh(base.equation)
            offset = weighing.cholesky @ weighing.residual - form.residual(base.equation, weighing.values)
            sides = left_sides(form, branch, weighing, offset)
            leads = self._screen(branch, dict(base.equation.orders), weighing, sides, beyond=max(2, self.size))
            for lead in _front(leads, len(leads[0].members))[-2:]:
                self.pool.add(lead.equation, lead.misfit)
            self._report()
            if self._base(branch).misfit > base.misfit - 0.1 * form.rows:  # The weights have hardly changed.
                break
        return leads

    def _complete(self, leads: list[Lead]) -> None:
        """Polish the leads that come near the best of all, and the best of every size."""
        scores = {lead: self.pool.criterion.score(lead.equation, lead.misfit) for lead in leads}
        leads = sorted(leads, key=scores.__getitem__)
        near = [lead for lead in leads[:_CONTENDERS] if scores[lead] < scores[leads[0]] + 2 * TIE]
        for lead in near + _front(leads, max(len(leads[0].members) + 2, self.size, 3)):
            self.pool.add(lead.equation, lead.misfit)
            self._report(0.05)
        self.pool.simplify()
        best, (_, *above_one) = self.pool.ranked()[0], self.library.branches()
        if above_one and best.equation.alpha == 1 and best.misfit > self.form.rows:
            # The screening is at its worst just above 1, where the initial rate is mostly noise.
            self.pool.add(_above_one(best.equation, *above_one))

    def _add_equivalents(self) -> None:
        """Swap each term for those with nearly the same rows. The screening misses them if they amplify noise more."""
        best, smooth = self.pool.ranked()[0].equation, self.form.sample.smooth
        others = [term for term in self.library.terms if not named_orders(term) and term not in best.terms]
        own, offered = np.split(self.form.columns([*best.products(), *others], smooth), [len(best.terms)], 1)
        overlaps, squares = own.T @ offered, (offered**2).sum(0)
        for index, other in np.argwhere(overlaps**2 > _PARALLEL * np.outer((own**2).sum(0), squares)):
            pairs = best.pairs()
            pairs[index] = others[other], best.coefficients[index] * overlaps[index, other] / squares[other]
            if self.library.allows((equation := collected(pairs, best.orders)).terms):
                self.pool.add(equation)

    def _screen(
        self, branch: Range, orders: dict[str, float], weighing: Weighing, sides: np.ndarray, beyond: int
    ) -> list[Lead]:
        orders = {name: float(np.mean(self.library.bounds[name])) for name in SPACE_ORDERS} | orders
        tables = Tables.of(self.form, self.library, branch, orders, weighing, sides)
        return Screening(tables, self.pool.criterion.exploring(), branch, orders).run(beyond)

    def _base(self, branch: Range = (0, 2)) -> Fit:
        """The equation whose weights are used next."""
        exploring = self.pool.criterion.exploring()
        # A branch above 1 is empty if its only equations were rounded down to 1.
        fits = [fit for fit in self.pool.fits() if branch[0] <= fit.equation.alpha <= branch[1]] or self.pool.fits()
        return min(fits, key=lambda fit: (fit.vacuous, exploring.score(fit.equation, fit.misfit)))

    def _report(self, share: float = 0.25) -> None:
        """How many rounds there will be is not known, so each counts as a `share` of what is left."""
        best, self._fraction = self._base(), self._fraction + share * (1 - self._fraction)
        values = {"loss": best.misfit / self.form.rows, **best.equation.orders}
        self.monitor(Progress(self._fraction, "Searching the library", values))


def _above_one(equation: Equation, branch: Range) -> Equation:
    return dataclasses.replace(equation, orders={**equation.orders, "alpha": min(1.1, branch[1])})


def _front(leads: list[Lead], largest: int) -> list[Lead]:
    """The first of `leads` of each size up to `largest`."""
    first = {len(lead.members): lead for lead in reversed(leads)}
    return [first[size] for size in sorted(first) if size <= largest]
