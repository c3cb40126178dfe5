"""How equations are ranked: their misfit, plus a charge for everything that they are free to choose."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fraccore.discovery.equation import Equation
from fraccore.discovery.library import Library
from fraccore.discovery.objective import Objective

ORDER_CHARGE = 8.0  # Noise alone frees a whole order about once in two hundred.
TIE = 6.0  # Scores closer than this do not tell two equations apart.


@dataclass(frozen=True)
class Criterion:
    library: Library
    term_charge: float
    rate_charge: float  # for the initial rate, if alpha > 1 and noise leaves it open: 2 for each space test
    explicable: float  # the largest misfit that noise explains
    knee: float  # the misfit beyond which only a logarithm counts
    tempering: float  # the scale of that logarithm
    variance: float = 1.0  # of a whitened row; above 1 if the noise was underestimated

    @classmethod
    def of(cls, form: Objective, library: Library) -> Self:
        rows, count = form.rows, form.sample.count
        term_charge = math.log(count) + 4  # BIC's, and more because each term is the best of dozens
        # Two standard deviations of chi-squared, and of the noise's estimated variance.
        explicable = rows * (1.03 + 2 * math.sqrt(2 / rows + 8 / count))
        # Beyond the noise, a term must remove about two thirds of the excess. Dependent rows are never just noise.
        knee, tempering = (explicable, 12.0) if form.dependence == 1 else (0.0, 1.5 * rows / form.dependence)
        rate_charge = 0 if form.sample.exact else 2 * len(form.sample.space_tests)
        return cls(library, term_charge, rate_charge, explicable, knee, tempering)

    def exploring(self) -> Self:
        """A criterion for the way to the answer, on which a term need only remove a tenth of a large misfit."""
        return dataclasses.replace(self, tempering=10 * self.term_charge)

    def tempered(self, misfit: Any) -> Any:
        """The misfit as evidence. What noise cannot explain is systematic, so that any term would absorb some of it."""
        misfit = misfit / self.variance
        excess = np.maximum(misfit - self.knee, 0)
        return misfit - excess + self.tempering * np.log1p(excess / self.tempering)

    def charge(self, equation: Equation) -> float:
        # Between equals, this prefers fewer derivative factors, then fewer factors, then lower orders.
        given = (factor.order for term in equation.terms for factor in term)
        ranks = (equation.orders[order] if isinstance(order, str) else order for order in given)
        plainness = sum(1 + 0.4 * rank if rank else 0.1 for rank in ranks)
        orders = ORDER_CHARGE * len(self.library.free_orders(equation))
        return self.term_charge * len(equation.terms) + orders + self.rate_charge * (equation.alpha > 1) + plainness

    def score(self, equation: Equation, misfit: float) -> float:
        return float(self.tempered(misfit)) + self.charge(equation)
