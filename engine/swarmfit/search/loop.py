"""The one search loop: ask, score, record, tell."""

from collections.abc import Callable, Iterator
from operator import length_hint
from time import perf_counter

import numpy as np

from swarmfit.contracts.optimizer import Scores
from swarmfit.contracts.validation import validate
from swarmfit.host.job import Host, Progress
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Budget
from swarmfit.search.archive import Archive
from swarmfit.search.driver import Driver
from swarmfit.search.evaluator import Evaluator
from swarmfit.search.journal import Batch, Journal
from swarmfit.search.racing import race

STARTS_AT_ONCE = 256


class Loop:
    """Its state describes the search so far at any moment, an interruption included."""

    def __init__(self, budget: Budget, seed: int, evaluator: Evaluator, host: Host) -> None:
        self.budget, self.evaluator, self.host = budget, evaluator, host
        own_seed = int(np.random.SeedSequence([seed, budget.seed]).generate_state(1)[0] >> 1)
        search = evaluator.search(budget.total, own_seed)
        self.entry = host.registry.find(budget.use, "optimizer", "optimizer.use")
        kind = self.entry.load()
        self.options = validate(kind.Options, budget.options, "optimizer", Budget.model_fields)
        self.driver = Driver(kind, search, self.options, self.entry.plugin.name) if search.dimensions else None
        self.expected = min(budget.total, length_hint(self.driver and self.driver.optimizer, budget.total))
        self.most_evaluations, self.most_seconds = budget.total, budget.seconds
        """Where to stop. A caller may lower these without the optimizer's knowing."""
        self.archive = Archive(search.dimensions, search.objectives)
        self.evaluations = self.failed = 0
        self.seconds = self.work = 0.0
        self.convergence: list[tuple[int, float]] = []
        """The evaluation at which each new best was found, and its value."""
        self.stopped = "interrupted"
        self._last: Scores | None = None

    def run(self, journal: Journal | None = None, spread: Callable[[Array, float], Scores] | None = None) -> None:
        """`spread` scores batches elsewhere, in place of the evaluator."""
        began = perf_counter()
        for asked in self._batches():
            points = asked[: self.most_evaluations - self.evaluations]
            if batch := journal and journal.replay(points):
                began = perf_counter() - batch.seconds
            else:
                before = self.evaluator.work
                scores, dropped = self._score(spread or self.evaluator, points)
                batch = Batch(scores, dropped, perf_counter() - began, self.work + self.evaluator.work - before)
                if journal:
                    journal.record(points, batch, self.evaluator.describe(points))
            self._note(points, batch)
            if reason := "callback" if self.host.told_to_stop(self._progress()) else self._spent():
                self.stopped = reason
                return
        self.stopped = "exhausted"

    def _batches(self) -> Iterator[Array]:
        """The starts, then what the optimizer asks for. Each batch has been scored by the time the next is wanted."""
        if not self.driver:
            yield np.empty((1, 0))
            return
        if len(starts := self.evaluator.starts()):
            parts = []
            for first in range(0, len(starts), STARTS_AT_ONCE):
                yield starts[first : first + STARTS_AT_ONCE]
                parts.append(self._told())
            self.driver.start_from(starts, Scores.joined(parts))
        while (asked := self.driver.ask()) is not None:
            yield asked
            self.driver.tell(asked, self._told())

    def _told(self) -> Scores:
        assert self._last
        return self._last

    def _score(self, evaluate: Callable[[Array, float], Scores], points: Array) -> tuple[Scores, Array]:
        if self.budget.race:
            return race(evaluate, points)
        return evaluate(points, 1), np.zeros(len(points), bool)

    def _spent(self) -> str:
        if self.evaluations >= self.most_evaluations:
            return "evaluations"
        return "seconds" if self.most_seconds and self.seconds >= self.most_seconds else ""

    def _note(self, points: Array, batch: Batch) -> None:
        scores, before = batch.scores, self.archive.best
        self._last = scores
        self.failed += int(np.isinf(scores.violations).sum())
        if batch.dropped.any():  # their scores are guesses, so they can neither win nor set a record
            scores = Scores(scores.objectives, np.where(batch.dropped, np.inf, scores.violations))
        self.archive.add(points, scores)
        if self.archive.best != before:
            costs = np.where(scores.feasible, scores.objectives[:, 0], np.inf)
            running = np.minimum.accumulate(np.append(np.inf if before is None else before, costs))
            for index in np.flatnonzero(running[1:] < running[:-1]).tolist():
                self.convergence.append((self.evaluations + index + 1, float(costs[index])))
        self.evaluations += len(points)
        self.seconds, self.work = batch.seconds, batch.work

    def _progress(self) -> Progress:
        left = self.seconds * (self.expected / self.evaluations - 1)
        if self.most_seconds:
            left = min(left, max(0, self.most_seconds - self.seconds))
        total = self.budget.evaluations if self.most_seconds else self.expected
        return Progress(self.evaluations, total, self.seconds, self.archive.best, left)
