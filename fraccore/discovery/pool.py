"""The equations that have been fitted exactly, among which the answer is chosen."""

import math
from collections.abc import Hashable, Iterator
from typing import Generic, TypeVar

from fraccore.discovery.criterion import Criterion
from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Objective
from fraccore.discovery.polish import Fit, polish
from fraccore.discovery.simpler import simpler_forms
from fraccore.discovery.terms import swapped

Form = TypeVar("Form", bound=Objective, covariant=True)


class Pool(Generic[Form]):
    def __init__(self, form: Form, library: Library) -> None:
        self.form, self.library, self.criterion = form, library, Criterion.of(form, library)
        self._fits: dict[Hashable, Fit] = {}

    def add(self, equation: Equation, expected: float = math.inf, steps: int = 4) -> Fit:
        """Polish `equation`, unless its kind is here already with about the `expected` misfit or less."""
        kind = self._kind(equation)
        known = self._fits.get(kind)
        if known is None or known.misfit > expected + max(0.01 * expected, 1):
            fit = polish(self.form, self.library, equation, steps)
            self._fits[kind] = fit if known is None or fit.misfit < known.misfit else known
        return self._fits[kind]

    def simplify(self) -> None:
        """Try the best equation with a term or a fractional order less, for as long as that finds a better one."""
        tried = None
        while (best := self.ranked()[0]) is not tried:
            tried = best
            for equation in simpler_forms(best.equation, self.library):
                self.add(equation, steps=2)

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
