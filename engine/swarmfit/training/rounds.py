"""Which rows each candidate trains on, and which rows then judge it."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from swarmfit.contracts.errors import InputError
from swarmfit.contracts.model import Fold, Rows
from swarmfit.data.dataset import Visible
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Scenario

FEWEST_RACED_ROWS = 20


@dataclass(frozen=True, eq=False)
class Round:
    """One training, and the rows that judge it."""

    fold: Fold
    judged: Rows
    positions: Array
    """Of the judged rows, among the visible ones."""


@dataclass(frozen=True, eq=False)
class Course:
    """All the rounds that a candidate goes through, and their judged rows end to end."""

    rounds: list[Round]
    visible: Visible

    @cached_property
    def positions(self) -> Array:
        return np.concatenate([each.positions for each in self.rounds])

    @cached_property
    def judged(self) -> Rows:
        return self.rounds[0].judged if len(self.rounds) == 1 else self.visible.problem.rows.take(self.positions)

    @cached_property
    def set_points(self) -> Array:
        """Numbered anew for each round, since a set point may be held out in several."""
        points = self.visible.set_points
        return np.concatenate([points[each.positions] + turn * len(points) for turn, each in enumerate(self.rounds)])


class Rounds:
    """Models cache by fold, so each fold is made once."""

    def __init__(self, scenario: Scenario, visible: Visible) -> None:
        self.scenario, self.visible, self.race = scenario, visible, scenario.optimizer.race
        self.on_training = scenario.objective.on == "training" or not visible.folds
        if self.race == "folds" and (self.on_training or not visible.crossed):
            raise InputError('optimizer.race: "folds" needs cross-validation. Set split.folds, or race on "rows".')
        self._courses: dict[float, Course] = {}

    def course(self, effort: float = 1) -> Course:
        """What a candidate of the search goes through. In a race, it first gets a share of the effort."""
        if effort not in self._courses:
            self._courses[effort] = Course(self._full() if effort == 1 else self._raced(effort), self.visible)
        return self._courses[effort]

    @cached_property
    def final(self) -> Fold:
        """What a winner trains on."""
        return self.visible.final(bool(self.scenario.split.refit))

    @cached_property
    def whole(self) -> Fold:
        """The same rows, for a candidate whose shape or size the search must know."""
        return replace(self.final, final=False)

    def validation(self, final: bool) -> Course:
        """For the held-out error of a winner that has trained on every visible row."""
        if not self.visible.crossed and not self.on_training:
            return self.course()
        return self._validation if final else Course(self._held_out(False), self.visible)

    @cached_property
    def _validation(self) -> Course:
        return Course(self._held_out(True), self.visible)

    def _held_out(self, final: bool) -> list[Round]:
        rows = self.visible.problem.rows
        return [
            Round(Fold(rows.take(part.training), final=final), rows.take(part.held), part.held)
            for part in self.visible.folds
        ]

    def _full(self) -> list[Round]:
        visible, rows, sample = self.visible, self.visible.problem.rows, self.scenario.split.sample
        rng = np.random.default_rng([self.scenario.seed, 3])

        def some(index: Array, most: int | None) -> Array:
            return np.sort(rng.choice(index, most, replace=False)) if most and most < len(index) else index

        if not visible.folds or (self.on_training and visible.crossed):
            training = rows.take(index := some(np.arange(len(rows)), sample.training))
            return [Round(Fold(training), training, index)]
        rounds = []
        for part in visible.folds:
            train, held = some(part.training, sample.training), some(part.held, sample.validation)
            training, validation = rows.take(train), rows.take(held)
            fold = Fold(training, None if visible.crossed else validation)
            rounds.append(Round(fold, training, train) if self.on_training else Round(fold, validation, held))
        return rounds

    def _raced(self, effort: float) -> list[Round]:
        rounds = self.course().rounds
        if self.race == "folds":
            return rounds[: ceil(effort * len(rounds))]
        if self.race == "epochs":
            return [replace(each, fold=replace(each.fold, effort=effort)) for each in rounds]

        def thinned(rows: Rows) -> Rows:
            order = np.random.default_rng([self.scenario.seed, 4]).permutation(len(rows))
            return rows.take(np.sort(order[: max(FEWEST_RACED_ROWS, ceil(effort * len(rows)))]))

        return [replace(each, fold=replace(each.fold, training=thinned(each.fold.training))) for each in rounds]
