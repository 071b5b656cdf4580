"""The one search loop: ask, score, record, tell."""

from collections.abc import Callable
from operator import length_hint
from time import perf_counter
from typing import Protocol

import numpy as np

from swarmfit.contracts.optimizer import Scores, Search
from swarmfit.contracts.validation import validate
from swarmfit.host.job import Host, Progress
from swarmfit.machine.arrays import Array
from swarmfit.scenario.schema import Budget, Scenario
from swarmfit.search.archive import Archive
from swarmfit.search.driver import Driver
from swarmfit.search.journal import Batch, Journal


class Evaluator(Protocol):
    work: float

    def search(self, evaluations: int, seed: int) -> Search: ...

    def __call__(self, points: Array) -> Scores: ...


class Loop:
    """Its state describes the search so far at any moment, an interruption included."""

    def __init__(self, scenario: Scenario, evaluator: Evaluator, host: Host) -> None:
        self.budget, self.evaluator, self.host = scenario.optimizer, evaluator, host
        seed = int(np.random.SeedSequence([scenario.seed, self.budget.seed]).generate_state(1)[0] >> 1)
        search = evaluator.search(self.budget.total, seed)
        kind = host.registry.load("optimizer", self.budget.use, "optimizer.use")
        self.options = validate(kind.Options, self.budget.options, "optimizer", Budget.model_fields)
        self.driver = Driver(kind, search, self.options, self.budget.use) if search.dimensions else None
        self.expected = min(self.budget.total, length_hint(self.driver and self.driver.optimizer, self.budget.total))
        self.archive = Archive(search.dimensions, search.objectives)
        self.evaluations = self.failed = 0
        self.seconds = self.work = 0.0
        self.convergence: list[tuple[int, float]] = []
        """The evaluation at which each new best was found, and its value."""
        self.stopped = "interrupted"

    def run(self, journal: Journal | None = None, spread: Callable[[Array], Scores] | None = None) -> None:
        """`spread` scores batches elsewhere, in place of the evaluator."""
        evaluate = spread or self.evaluator
        began = perf_counter()
        while not (reason := self._spent()):
            asked = self.driver.ask() if self.driver else None if self.evaluations else np.empty((1, 0))
            if asked is None:
                reason = "exhausted"
                break
            points = asked[: self.budget.total - self.evaluations]
            if batch := journal and journal.replay(points):
                began = perf_counter() - batch.seconds
            else:
                before = self.evaluator.work
                scores = evaluate(points)
                batch = Batch(scores, perf_counter() - began, self.work + self.evaluator.work - before)
                if journal:
                    journal.record(points, batch)
            self._note(points, batch)
            if self.driver and len(points) == len(asked):
                self.driver.tell(points, batch.scores)
            if self.host.told_to_stop(self._progress()):
                reason = "callback"
                break
        self.stopped = reason

    def _spent(self) -> str:
        if self.evaluations >= self.budget.total:
            return "evaluations"
        return "seconds" if self.budget.seconds and self.seconds >= self.budget.seconds else ""

    def _note(self, points: Array, batch: Batch) -> None:
        scores, before = batch.scores, self.archive.best
        self.archive.add(points, scores)
        if self.archive.best != before:
            costs = np.where(scores.feasible, scores.objectives[:, 0], np.inf)
            running = np.minimum.accumulate(np.append(np.inf if before is None else before, costs))
            for index in np.flatnonzero(running[1:] < running[:-1]).tolist():
                self.convergence.append((self.evaluations + index + 1, float(costs[index])))
        self.evaluations += len(points)
        self.failed += int(np.isinf(scores.violations).sum())
        self.seconds, self.work = batch.seconds, batch.work

    def _progress(self) -> Progress:
        left = self.seconds * (self.expected / self.evaluations - 1)
        if self.budget.seconds:
            left = min(left, max(0, self.budget.seconds - self.seconds))
        total = self.budget.evaluations if self.budget.seconds else self.expected
        return Progress(self.evaluations, total, self.seconds, self.archive.best, left)
