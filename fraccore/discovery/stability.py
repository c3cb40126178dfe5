"""How firmly the data choose the best equation: its rivals, and how often each term survives resampling."""

import math
from collections import Counter

import numpy as np

from fraccore.discovery.criterion import TIE
from fraccore.discovery.polish import Fit
from fraccore.discovery.pool import Pool
from fraccore.discovery.terms import kind_of

RESAMPLES = 400
_CONTENDERS = 16
_OUT_OF_REACH = 60  # A score this far behind the best never wins a resample.
_MOST_RIVALS = 5
_WORST_RIVAL = 1.5  # times the misfit


def rivals(pool: Pool, chosen: Fit) -> list[Fit]:
    """Other equations that the data cannot tell from `chosen`, apart from needless elaborations of any of them."""

    def as_good(fit: Fit) -> bool:
        if pool.score(fit) < pool.score(chosen) + TIE:
            return fit.misfit < _WORST_RIVAL * max(chosen.misfit, pool.form.rows)
        if len(fit.equation.terms) > len(chosen.equation.terms) or fit.equation.alpha > 1 >= chosen.equation.alpha:
            return False
        if pool.form.dependence > 1:  # The misfit's own size is then uncertain, by this much.
            return fit.misfit < chosen.misfit * (1 + 2 * math.sqrt(2 * pool.form.dependence / pool.form.rows))
        return fit.misfit < chosen.misfit + pool.criterion.variance * TIE

    others = (fit for fit in pool.ranked() if fit is not chosen and fit.equation.terms and not fit.vacuous)
    return [fit for fit in others if not pool.elaborates(fit) and as_good(fit)][:_MOST_RIVALS]


def survival(pool: Pool, seed: int) -> dict[str, float]:
    """The share of bootstrap resamples of the whitened residuals in which each term is chosen.

    Each resample refits the contending equations to first order and applies the criterion again.
    """
    form, best = pool.form, pool.ranked()[0]
    near = [fit for fit in pool.ranked()[1:] if not fit.vacuous and pool.score(fit) < pool.score(best) + _OUT_OF_REACH]
    fits = [best, *near][:_CONTENDERS]
    weighing = form.weigh(best.equation)
    noise = np.random.default_rng(seed).choice(weighing.residual, (form.rows, RESAMPLES)) * math.sqrt(form.dependence)
    at_best, scores = form.linearise(best.equation, (), weighing)[0], []
    for fit in fits:
        residual, slopes = form.linearise(fit.equation, pool.library.free_orders(fit.equation), weighing)
        basis, apart = np.linalg.qr(slopes)[0], residual - at_best
        change = 2 * (apart - basis @ (basis.T @ apart)) @ noise - ((basis.T @ noise) ** 2).sum(0)
        scores.append(pool.criterion.tempered(fit.misfit + change) + pool.criterion.charge(fit.equation))
    winners = (fits[index] for index in np.argmin(scores, 0))
    counts = Counter(kind for fit in winners for kind in dict.fromkeys(map(kind_of, fit.equation.terms)))
    return {kind: count / RESAMPLES for kind, count in counts.most_common()}
