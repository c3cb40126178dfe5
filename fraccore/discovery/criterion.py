"""How equations are ranked: their misfit, plus a charge for everything that they are free to choose."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.terms import U
from fraccore.discovery.weak import WeakForm

ORDER_CHARGE = 6.0  # Noise alone frees a whole order about once in a hundred.
TIE = 6.0  # Scores closer than this do not tell two equations apart.


@dataclass(frozen=True)
class Criterion:
    library: Library
    rows: int
    term_charge: float
    rate_charge: float  # for the initial rate that alpha > 1 leaves open, one value for each space test
    tempering: float = 12.0  # the excess misfit beyond which only its logarithm counts

    @classmethod
    def of(cls, form: WeakForm, library: Library) -> Self:
        # BIC's charge, and 4 more because each term is the best of dozens.
        return cls(library, form.rows, math.log(form.sample.count) + 4, len(form.sample.space_tests))

    def exploring(self) -> Self:
        """A criterion for the way to the answer, on which a term need only remove a tenth of a large misfit."""
        return dataclasses.replace(self, tempering=10 * self.term_charge)

    @property
    def explicable(self) -> float:
        """The largest misfit that noise explains: two standard deviations, and a noise variance that is 5 % off."""
        return 1.05 * self.rows + 2 * math.sqrt(2 * self.rows)

    def tempered(self, misfit: Any) -> Any:
        """The misfit as evidence. What noise cannot explain is systematic, so that any term would absorb some of it:
        it counts by its logarithm, and a term must then remove about two thirds of it."""
        excess = np.maximum(misfit - self.explicable, 0)
        return misfit - excess + self.tempering * np.log1p(excess / self.tempering)

    def charge(self, equation: Equation) -> float:
        # Between equals, this prefers fewer derivative factors, then fewer factors, then lower orders.
        plainness = sum(0.1 if f == U else 1 + 0.05 * float(f.order) for term in equation.products() for f in term)
        orders = ORDER_CHARGE * len(self.library.free_orders(equation)) + self.rate_charge * (equation.alpha > 1)
        return self.term_charge * len(equation.terms) + orders + plainness

    def score(self, equation: Equation, misfit: float) -> float:
        return float(self.tempered(misfit)) + self.charge(equation)
