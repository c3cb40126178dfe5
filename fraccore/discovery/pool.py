"""The equations that have been fitted exactly, among which the answer is chosen."""

import dataclasses
import math
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

import numpy as np

from fraccore.discovery.criterion import TIE, Criterion
from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Objective
from fraccore.discovery.polish import Fit, polish
from fraccore.discovery.simpler import rounder_forms, simpler_forms
from fraccore.discovery.terms import swapped

_RESOLUTION = 0.004  # An order this near a whole number is within the discretisation's error of it.
_CLEARLY_MORE = 1.25

Form = TypeVar("Form", bound=Objective, covariant=True)


class Pool(Generic[Form]):
    def __init__(self, form: Form, library: Library) -> None:
        self.form, self.library, self.criterion = form, library, Criterion.of(form, library)
        self._fits: dict[Hashable, Fit] = {}

    def add(self, equation: Equation, expected: float = math.inf, steps: int = 4) -> Fit:
        """Polish `equation`, unless its kind has settled here already with about the `expected` misfit or less."""
        known = self._fits.get(self._kind(equation))
        if known and known.settled and known.misfit < expected + max(0.01 * expected, 1):
            return known
        fit = polish(self.form, self.library, equation, steps)
        if known and known.misfit < fit.misfit:
            return known
        if whole := next(rounder_forms(fit.equation, self.library, _RESOLUTION), None):
            return self.add(whole, fit.misfit, steps)
        self._fits[self._kind(equation)] = fit
        return fit

    def calibrate(self, fit: Fit) -> None:
        """Correct an underestimate of the noise. Unlike a wrong equation, it raises even the quietest rows."""
        sample = self.form.sample
        if not sample.exact:
            squares = (self.form.weigh(fit.equation).residual.reshape(sample.time_tests, -1) ** 2).mean(0)
            variance = np.quantile(squares, 0.25) / (1 - 1 / math.sqrt(sample.time_tests))  # chi-squared's quartile
            if variance > _CLEARLY_MORE:
                self.criterion = dataclasses.replace(self.criterion, variance=min(variance, squares.mean()))

    def simplify(self) -> None:
        """Try the best equation with a term or a fractional order less, for as long as that finds a better one."""
        tried = None
        while self._kind((best := self.ranked()[0]).equation) != tried:
            tried = self._kind(best.equation)
            for equation in simpler_forms(best.equation, self.library):
                self.add(equation, steps=3)

    def discount_luck(self) -> None:
        """Two equations that the signal obeys alike still meet different parts of the noise.

        So what speaks against one that is no larger than the best is at most its misfit on the best one's signal.
        """
        form, best, criterion = self.form, self.ranked()[0], self.criterion
        alike = [
            (kind, fit)
            for kind, fit in self._fits.items()
            if best.misfit < fit.misfit < criterion.variance * criterion.explicable
            and criterion.charge(fit.equation) < criterion.charge(best.equation) + TIE
            and (fit.equation.alpha > 1) == (best.equation.alpha > 1)
        ]
        signal = form.reconciled(best.equation)[0] if alike else None
        for kind, fit in alike:
            misfit = min(fit.misfit, best.misfit + form.weigh(fit.equation, signal).misfit)
            self._fits[kind] = dataclasses.replace(fit, misfit=misfit)

    def explains(self, fit: Fit) -> bool:
        """Whether `fit` leaves nothing but noise."""
        return fit.misfit <= self.criterion.explicable and not fit.vacuous

    def elaborates(self, fit: Fit) -> bool:
        """Whether a simpler form of `fit` is here, and better."""
        simpler = (self._fits.get(self._kind(form)) for form in simpler_forms(fit.equation, self.library))
        return any(other and self.score(other) < self.score(fit) for other in simpler)

    def front(self) -> list[Fit]:
        """The best equation of each size, by rising size."""
        best = {len(fit.equation.terms): fit for fit in reversed(self.ranked())}
        return [best[size] for size in sorted(best)]

    def fits(self) -> Iterator[Fit]:
        return iter(self._fits.values())

    def score(self, fit: Fit) -> float:
        return self.criterion.score(fit.equation, fit.misfit)

    def ranked(self) -> list[Fit]:
        """The best first, each kind once: a free order that ended on a whole number repeats another kind."""
        distinct: dict[Hashable, Fit] = {}
        for fit in sorted(self.fits(), key=lambda fit: (fit.vacuous, self.score(fit))):
            distinct.setdefault(self._kind(fit.equation), fit)
        return list(distinct.values())

    def _kind(self, equation: Equation) -> Hashable:
        namings = {frozenset(equation.terms)}
        if self.library.interchangeable:
            namings.add(frozenset(map(swapped, equation.terms)))
        return frozenset(namings), equation.alpha > 1, "alpha" in equation.fractional_orders
