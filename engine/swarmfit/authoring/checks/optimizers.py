"""The checks of the optimizer contract."""

from collections.abc import Callable
from itertools import product

import numpy as np

from swarmfit.authoring.checks.suite import Suite, require
from swarmfit.contracts.errors import InputError
from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.machine.arrays import Array
from swarmfit.search.driver import Driver

BUDGET = 300


def bowl(points: Array) -> Scores:
    return Scores(np.square(points - 0.3).sum(1, keepdims=True), np.zeros(len(points)))


def failing(points: Array, failed: Array) -> Scores:
    return Scores(np.where(failed[:, None], np.inf, bowl(points).objectives), np.where(failed, np.inf, 0))


class OptimizerSuite(Suite):
    def _driver(self, levels: tuple[int, ...] = (0, 0, 0), seed: int = 1, objectives: int = 1) -> Driver:
        def build(levels: tuple[int, ...]) -> Driver:
            axes = [(np.arange(count) + 0.5) / max(count, 1) for count in levels]
            every = (lambda: map(np.array, product(*axes))) if all(levels) else None
            blocks = tuple(slice(index, index + 1) for index in range(len(levels)))
            search = Search(np.array(levels), np.array(levels) == 3, blocks, objectives, BUDGET, seed, every)
            return Driver(self.kind, search, self.options, self.name)

        try:
            return build(levels)
        except InputError:  # it may take discrete spaces only
            return build(tuple(count or 5 for count in levels))

    def _run(self, driver: Driver, judge: Callable[[Array], Scores] = bowl) -> Array:
        """Every point proposed. The driver checks the shape and bounds of each batch."""
        batches: list[Array] = []
        while sum(map(len, batches)) < BUDGET and (points := driver.ask()) is not None:
            batches.append(points.copy())
            driver.tell(points, judge(points))
        require(batches, "its first ask() gives nothing")
        return np.vstack(batches)

    def exercise(self) -> object:
        return self._run(self._driver())

    def check_stays_in_bounds(self) -> None:
        self._run(self._driver(), lambda x: Scores(x.sum(1, keepdims=True), np.zeros(len(x))))
        self._run(self._driver(), lambda x: Scores(-x.sum(1, keepdims=True), np.zeros(len(x))))

    def check_repeats_under_a_seed(self) -> None:
        same = np.array_equal(self._run(self._driver()), self._run(self._driver()))
        require(same, "two searches with one seed differ; draw all randomness from self.rng")

    def check_varies_with_the_seed(self) -> None:
        first, second = self._driver(seed=1), self._driver(seed=2)
        if first.optimizer.search.every is None:
            require(not np.array_equal(self._run(first), self._run(second)), "it ignores the seed; use self.rng")

    def check_replays_exactly(self) -> None:
        record, replayed, other = self._run(self._driver()), self._driver(), self._driver(seed=2)

        def judge(points: Array) -> Scores:
            if (asked := other.ask()) is not None:
                other.tell(asked, bowl(asked))
            return bowl(points)

        same = np.array_equal(self._run(replayed, judge), record)
        require(same, "a replay beside another search differs; keep all state on the instance, and use self.rng")

    def check_survives_failed_candidates(self) -> None:
        self._run(self._driver(), lambda points: failing(points, points[:, 0] > 0.5))
        self._run(self._driver(), lambda points: failing(points, np.ones(len(points), bool)))

    def check_survives_constraints_and_ties(self) -> None:
        self._run(self._driver(), lambda points: Scores(bowl(points).objectives, np.maximum(0.9 - points[:, 0], 0)))
        self._run(self._driver(), lambda points: Scores(np.ones((len(points), 1)), np.zeros(len(points))))

    def check_takes_any_space(self) -> None:
        for levels in ((0,), (2,), (3, 4), (0, 3, 9, 0), (0,) * 60):
            self._run(self._driver(levels))

    def check_minimises(self) -> None:
        lowering = bowl(self._run(self._driver())).objectives
        raising = bowl(self._run(self._driver(), lambda x: Scores(-bowl(x).objectives, np.zeros(len(x))))).objectives
        require(lowering.mean() <= raising.mean(), "it moves towards higher costs; lower is better")

    def check_takes_several_objectives_if_it_says_so(self) -> None:
        if self.kind.multi_objective:
            self._run(
                self._driver(objectives=2), lambda x: Scores(np.c_[x[:, 0], 1 - x[:, 0] + x[:, 1]], np.zeros(len(x)))
            )
