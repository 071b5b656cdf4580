"""A heat: one entrant on one scenario with one seed. It runs in memory, wherever a worker is."""

import io
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

from swarmfit.contracts.errors import SwarmfitError
from swarmfit.data.dataset import Dataset
from swarmfit.host.job import Host
from swarmfit.host.registry import Registry
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Scenario
from swarmfit.search.journal import Journal
from swarmfit.training.delivering import ModelSearcher
from swarmfit.training.finishing import finish
from swarmfit.training.searching import FunctionSearcher, Searcher

PLAIN = "plain"
_warm: set[str] = set()


def searcher_of(scenario: Scenario, dataset: Dataset | None, host: Host) -> Searcher:
    return ModelSearcher(scenario, dataset, host) if dataset else FunctionSearcher(scenario, host)


@dataclass(frozen=True, eq=False)
class Heat:
    key: str
    """A hash of everything that its outcome depends on."""
    entrant: str
    scenario: Scenario
    rows: Callable[[], Dataset | None]
    """Splits and encodes on demand, so that the seeds' copies of the rows are not all held at once."""
    registry: Registry

    def packed(self) -> "PackedHeat":
        return PackedHeat(self.entrant, self.scenario, self.rows(), self.registry)


@dataclass(frozen=True, eq=False)
class PackedHeat:
    """All that a worker needs."""

    entrant: str
    scenario: Scenario
    dataset: Dataset | None
    registry: Registry

    def __call__(self) -> dict[str, Any]:
        """Its record, which has no "best" if nothing met the constraints; or {"failure": why}."""
        try:
            searcher = self._searcher()
            return self._plain(searcher) if self.entrant == PLAIN else self._searched(searcher)
        except Exception as error:
            return {"failure": str(error) if isinstance(error, SwarmfitError) else f"{type(error).__name__}: {error}"}

    def _searcher(self) -> Searcher:
        """A process first trains one candidate off the clock, so that no rival is charged for loading kernels."""
        build = partial(searcher_of, self.scenario, self.dataset, Host(self.registry))
        if self.dataset and (model := repr(self.scenario.model)) not in _warm:
            searcher = build()
            assert isinstance(searcher, ModelSearcher)
            with one_blas_thread():
                searcher.evaluator.score([searcher.evaluator.candidates.unsearched()])
            _warm.add(model)
        return build()

    def _searched(self, searcher: Searcher) -> dict[str, Any]:
        journal, loop = io.BytesIO(), searcher.loop
        searcher.search(lambda _: nullcontext(Journal(journal)))
        record = {name: getattr(loop, name) for name in ("evaluations", "seconds", "work", "convergence")}
        record |= {"options": loop.options.model_dump(mode="json"), "journal": journal.getvalue()}
        if loop.archive.best is None:
            return record
        record |= {"best": loop.archive.best, "front": loop.archive.objectives.tolist()}
        result = searcher.deliver(extras=False).result
        if not (result.scores and result.objective):
            return record | {"validation": None, "test": None, "metric": "value"}
        return record | _scores(str(result.objective.metric), result.scores.validation, result.scores.test)

    def _plain(self, searcher: Searcher) -> dict[str, Any]:
        assert isinstance(searcher, ModelSearcher)
        evaluator, test = searcher.evaluator, searcher.dataset.test
        bound = evaluator.candidates.unsearched()
        with one_blas_thread():
            finalist = finish(bound, evaluator)
            began = perf_counter()
            scores = evaluator.score([bound])
        record = {"evaluations": 1, "seconds": perf_counter() - began, "work": evaluator.work}
        if not (finalist and scores.feasible.all()):
            return record
        best = float(scores.objectives[0, 0])
        found = {"best": best, "convergence": [(1, best)], "front": scores.objectives.tolist()}
        tested = evaluator.judge.scorer(finalist.graph.predict(test.x), test.y)
        return record | found | _scores(evaluator.judge.metric, finalist.validation, tested)


def _scores(metric: str, validation: dict[str, Any], test: dict[str, Any]) -> dict[str, Any]:
    return {"validation": validation.get(metric), "test": test.get(metric), "metric": metric}
