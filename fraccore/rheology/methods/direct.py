"""The direct method, for one specimen or thousands: settle the ranking, find the intervals, report."""

import itertools
from collections.abc import Sequence

import numpy as np

from fraccore.data import Progress, portion
from fraccore.inference.series.influence import influence_on_choice, influence_on_values
from fraccore.inference.series.problem import Optimum
from fraccore.inference.series.profile import profile
from fraccore.inference.series.ranking import Ranking, common_winner, diagnosed_together, settle
from fraccore.rheology.methods.drift import drifting_rival
from fraccore.rheology.methods.report import Solved, summarise
from fraccore.rheology.methods.simplify import parked, simpler_model
from fraccore.rheology.methods.specimen import RheologySpecimen
from fraccore.rheology.methods.task import Task
from fraccore.rheology.models.catalogue import count_modes
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.settings import RheologySettings

_MOST_SIMPLER = 3  # One spoilt block buys a mode, which is four parameters, at most.
_BETWEEN_REPORTS = 64  # specimens, which take a fraction of a second even if each needs a simpler model fitted


def fit_direct(specimens: Sequence[RheologySpecimen], settings: RheologySettings) -> list[RheologyResult]:
    """All the specimens get the one model that serves them best."""
    monitor = portion(settings.monitor, 0, 0.2 if settings.posterior else 1)
    rankings = settle(specimens, settings.seed, portion(monitor, 0, 0.6))
    winner = common_winner(rankings)
    monitor(Progress(0.6, "Examining the residuals"))
    optima = [ranking.scored[winner][1] for ranking in rankings]
    all_diagnostics = parked(diagnosed_together([*zip(rankings, optima, strict=True)]))
    accepted = itertools.compress(rankings, (one.adequate for one in all_diagnostics))
    diagnosed_together([(ranking, one) for ranking in accepted for one in ranking.tied(winner)])
    influences = influence_on_values(all_diagnostics)
    intervals = profile(all_diagnostics, portion(monitor, 0.7, 0.9))
    answers: list[Solved] = []
    for ranking, diagnostics, ends, influence in zip(rankings, all_diagnostics, intervals, influences, strict=True):
        if not len(answers) % _BETWEEN_REPORTS:
            monitor(Progress(0.9 + 0.1 * len(answers) / len(rankings), "Writing the results"))
        rivals = ranking.rivals(diagnostics) if len(ranking.scored) > 1 else ()
        # When even the best model misfits, a cruder one is no help.
        simpler = simpler_model(diagnostics, ends) if diagnostics.adequate or not rivals else None
        ties = ranking.ties(winner) if diagnostics.adequate and rivals else []
        influence = influence if diagnostics.adequate else None
        drifting = None
        if diagnostics.adequate and rivals and len(specimens) == 1:
            smaller = _best_of_each_size(ranking)
            influence = influence_on_choice(ranking, ranking.winner, smaller) or influence
            drifting = drifting_rival(ranking, smaller)
        answers.append(Solved(diagnostics, ends, simpler, ties, rivals, influence, drifting))
    results = summarise(answers, "direct")
    if not settings.posterior:
        return results

    from fraccore.rheology.methods.posterior import with_posterior  # Only this needs BlackJAX.

    shares = (portion(settings.monitor, *ends) for ends in itertools.pairwise(np.linspace(0.2, 1, len(results) + 1)))
    return list(map(with_posterior, results, all_diagnostics, itertools.repeat(settings), shares))


def _best_of_each_size(ranking: Ranking[Task]) -> list[Optimum[Task]]:
    """Among the fits with fewer parameters than the winner, the largest first.

    A broad spectrum with a mode less is the same kind of material, and each mode rests on its own decades.
    """
    best: dict[int, Optimum[Task]] = {}
    for name, (_, fit) in ranking.scored.items():
        if fit.problem.unknowns < ranking.winner.problem.unknowns and count_modes(name) < 2:
            best.setdefault(fit.problem.unknowns, fit)
    return [best[size] for size in sorted(best, reverse=True)][:_MOST_SIMPLER]
