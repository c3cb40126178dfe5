"""One specimen's rivals, and how each ranking revises them: the noise, the apparatus, the strain measure, modes."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from fraccore.data import FraccoreError
from fraccore.inference.series.diagnostics import Diagnostics
from fraccore.inference.series.problem import Optimum
from fraccore.inference.series.ranking import AbstractSpecimen, Ranking, diagnosed_together
from fraccore.inference.series.readings import MOST_REVISIONS
from fraccore.inference.stacks import by_stacks
from fraccore.rheology.experiments.history import ReducedHistory
from fraccore.rheology.experiments.reduction import Reduction
from fraccore.rheology.methods import apparatus, growth, straining
from fraccore.rheology.methods.task import Task
from fraccore.rheology.models.measures import AbstractMeasure, Slack
from fraccore.rheology.models.model import Model, Point

_MOST_BENDS = 5  # fits of the strain measure, each under the network that won with the last


@dataclass(frozen=True, eq=False)
class RheologySpecimen(AbstractSpecimen[Task]):
    tests: tuple[Reduction, ...]  # with no preload
    preload: str
    measure: AbstractMeasure | None = None
    may_bend: bool = False  # whether a strain measure is still to be tried
    may_grow: bool = False
    apparatus_tried: int = 0  # of the two stages: spoilt ends, and then slack
    first: Self | None = None  # as it was before any measure or mode was added
    problems: Sequence[Task] = ()
    revisions: int = 0
    bends: int = 0

    def offered(self, models: Iterable[tuple[Model, Sequence[Point]]]) -> Self:
        """With each model that the data have enough values for as a rival, from its guesses."""
        readings = [self.tests]
        if self.preload != "none" and any(isinstance(test, ReducedHistory) for test in self.tests):
            preloaded = tuple(test.with_preload() if isinstance(test, ReducedHistory) else test for test in self.tests)
            readings = [preloaded] if self.preload == "fit" else [*readings, preloaded]
        tasks = [Task(model, tests, self.measure, guesses) for model, guesses in models for tests in readings]
        count = sum(test.count for test in self.tests)
        if not (problems := [*self.problems, *(task for task in tasks if task.unknowns < count)]):
            raise FraccoreError(f"{count} values are too few for this model: measure more, or choose a simpler one.")
        return dataclasses.replace(self, problems=problems)

    @classmethod
    def revised(cls, rankings: Sequence[Ranking[Task]]) -> list[Self | None]:
        winners = [ranking.winner for ranking in rankings if ranking.specimen.revisions < MOST_REVISIONS]
        tests = dict(zip(winners, by_stacks(_revised, (one.problem.form for one in winners), winners), strict=True))
        diagnosed_together([(ranking, ranking.winner) for ranking in rankings])
        return [ranking.specimen._next(ranking, tests.get(ranking.winner)) for ranking in rankings]

    def _next(self, ranking: Ranking[Task], revised: tuple[Reduction, ...] | None) -> Self | None:
        if revised is None or revised == (fitted := ranking.winner.problem.tests):
            return self._corrected(ranking)
        tests = tuple(own if new is old else new for new, old, own in zip(revised, fitted, self.tests, strict=True))
        return self._again(ranking, tests=tests, revisions=self.revisions + 1)

    def _corrected(self, ranking: Ranking[Task]) -> Self | None:
        """The apparatus comes before the material."""
        fit = ranking.diagnosed(ranking.winner)
        if self.apparatus_tried < 1 and apparatus.may_be_spoilt(fit):
            tests = apparatus.without_spoilt_ends(self.tests, fit)
            if tests != self.tests:
                return self._afresh(tests)
        if not (self.may_bend or self.measure or self.may_grow) and fit.misfit.explained:
            return None  # Nothing below could apply, and a batch is spared a copy of each specimen.
        tried = dataclasses.replace(self, apparatus_tried=2, first=self.first or self)
        may_be_slack = self.apparatus_tried < 2 and self.may_bend and self.measure is None
        if may_be_slack and (slack := apparatus.with_slack(fit)):
            return tried._under(slack, ranking)
        return tried._bent(ranking) or tried._grown(ranking) or tried._without_a_stage(fit)

    def _without_a_stage(self, fit: Diagnostics[Task]) -> Self | None:
        """A record that no material explains may still have sound stages."""
        first = self.first
        if fit.misfit.explained or first is None:
            return None
        tests = tuple(map(apparatus.without_a_stage, first.tests))
        return None if tests == first.tests else first._afresh(tests)

    def _afresh(self, tests: tuple[Reduction, ...]) -> Self:
        """Spoilt readings may have led the fits astray, so without them the search starts again."""
        models = dict.fromkeys(task.model for task in self.problems)
        trimmed = dataclasses.replace(self, tests=tests, problems=(), revisions=0, apparatus_tried=1, first=None)
        return trimmed.offered((model, ()) for model in models)

    def _again(self, ranking: Ranking[Task], **changes: object) -> Self:
        """The same models under other tests, each from its last fit."""
        guesses = [(one.problem.model, [one.problem.split(one.point)[1]]) for _, one in ranking.scored.values()]
        order = [task.model for task in self.problems]
        guesses.sort(key=lambda pair: order.index(pair[0]))
        return dataclasses.replace(self, problems=(), **changes).offered(guesses)  # type: ignore[arg-type]

    def _bent(self, ranking: Ranking[Task]) -> Self | None:
        winner = ranking.winner
        is_slack = isinstance(self.measure, Slack)
        # Slack that misses the data is only a stand-in for a toe, and moving its gap would use up every bend.
        is_worth_refitting = self.measure and (not is_slack or ranking.diagnosed(winner).misfit.explained)
        found = straining.refitted(winner) if is_worth_refitting and self.bends < _MOST_BENDS else None
        is_linear = self.measure is None or is_slack
        if found is None and is_linear and self.may_bend and _can_show_a_measure(winner.problem):
            departures = (straining.departure(ranking.diagnosed(start)) for start in _starts_for_a_measure(ranking))
            found = next(filter(None, departures), None)
            return dataclasses.replace(self, bends=0)._under(found, ranking) if found else None
        return self._under(found, ranking) if found else None

    def _under(self, found: Optimum[Task], ranking: Ranking[Task]) -> Self:
        """With the measure of that fit."""
        tests = straining.linearised(self.tests, found)
        if self.bends == _MOST_BENDS - 1:
            # Networks are taking turns, as they do when none fits. Failing a larger one, only this one is kept.
            if grown := self._grown(ranking):
                return grown
            ranking = Ranking(self, [ranking.winner])
        return self._again(ranking, tests=tests, measure=found.problem.measure, revisions=1, bends=self.bends + 1)

    def _grown(self, ranking: Ranking[Task]) -> Self | None:
        if not (self.may_grow and (richer := growth.richer(ranking))):
            return None
        grown = dataclasses.replace(self, may_bend=False, revisions=min(self.revisions, 1), bends=0).offered(richer)
        return grown if len(grown.problems) > len(self.problems) else None


def _starts_for_a_measure(ranking: Ranking[Task]) -> Iterable[Optimum[Task]]:
    """Under a gross misfit the crudest network wins, and richer ones may end with their orders at the bounds.

    Neither can then follow the measure as it bends, whereas a lone springpot can.
    """
    if ranking.diagnosed(ranking.winner).adequate:
        return [ranking.winner]
    springpots = (one for name, (_, one) in ranking.scored.items() if name == "springpot")
    return dict.fromkeys([ranking.winner, ranking.closest, *springpots])


def _can_show_a_measure(task: Task) -> bool:
    """Under one level of stress the strain only marks the time, so a measure would absorb any yielding or ageing."""
    is_one_level = len(task.tests) == len(task.histories) == 1 and apparatus.is_creep_and_recovery(task.histories[0])
    return bool(task.histories) and not is_one_level


def _revised(fits: Sequence[Optimum[Task]]) -> Iterable[tuple[Reduction, ...]]:
    """The tests of each, as its fit shows them."""
    at = fits[0].problem.split(np.array([one.point for one in fits]))
    columns = zip(*[one.problem.tests for one in fits], strict=True)
    return zip(*[tests[0].revised(tests, *at) for tests in columns], strict=True)
