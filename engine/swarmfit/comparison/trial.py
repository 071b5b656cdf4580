"""One run of a comparison. It happens in memory, wherever a worker is, and gives back plain values."""

from collections.abc import Callable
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
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.tuning.finishing import finish
from swarmfit.tuning.tuner import Tuner, describe

PLAIN = "plain"
_warm: set[str] = set()


@dataclass(frozen=True, eq=False)
class Trial:
    key: str
    """A hash of everything that its outcome depends on."""
    entrant: str
    scenario: Scenario
    rows: Callable[[], Dataset | None]
    """Splits and encodes on demand, so that the seeds' copies of the rows are not all held at once."""
    registry: Registry

    def job(self) -> "Job":
        return Job(self.entrant, self.scenario, self.rows(), self.registry)


@dataclass(frozen=True, eq=False)
class Job:
    """All that a worker needs."""

    entrant: str
    scenario: Scenario
    dataset: Dataset | None
    registry: Registry

    def __call__(self) -> dict[str, Any]:
        """Its record, which has no "best" if nothing met the constraints; or {"failure": why}."""
        try:
            tuner = self._tuner()
            return self._plain(tuner) if self.entrant == PLAIN else self._searched(tuner)
        except Exception as error:
            return {"failure": str(error) if isinstance(error, SwarmfitError) else f"{type(error).__name__}: {error}"}

    def _tuner(self) -> Tuner:
        """A process first trains one candidate off the clock, so that no rival is charged for loading kernels."""
        build = partial(Tuner, self.scenario, self.dataset, Host(self.registry))
        if self.dataset and (model := repr(self.scenario.model)) not in _warm:
            evaluator = build().evaluator
            assert isinstance(evaluator, ModelEvaluator)
            with one_blas_thread():
                evaluator.score([evaluator.candidates.unsearched()])
            _warm.add(model)
        return build()

    def _searched(self, tuner: Tuner) -> dict[str, Any]:
        tuner.search()
        loop = tuner.loop
        record = {name: getattr(loop, name) for name in ("evaluations", "seconds", "work", "convergence")}
        record["options"] = loop.options.model_dump(mode="json")
        if loop.archive.best is None:
            return record
        found = {"best": loop.archive.best, "front": loop.archive.objectives.tolist()}
        return record | found | _scores(tuner.deliver(extras=False).result)

    def _plain(self, tuner: Tuner) -> dict[str, Any]:
        evaluator = tuner.evaluator
        assert isinstance(evaluator, ModelEvaluator) and self.dataset
        pick = evaluator.candidates.unsearched()
        with one_blas_thread():
            finished = finish(pick, evaluator)
            began = perf_counter()
            scores = evaluator.score([pick])
        record = {"evaluations": 1, "seconds": perf_counter() - began, "work": evaluator.work}
        if not (finished and scores.feasible.all()):
            return record
        best = float(scores.objectives[0, 0])
        found = {"best": best, "convergence": [(1, best)], "front": scores.objectives.tolist()}
        return record | found | _scores(describe(finished, self.dataset, evaluator))


def _scores(result: dict[str, Any]) -> dict[str, Any]:
    if "scores" not in result:
        return {"validation": None, "test": None, "metric": "value"}
    metric = result["objective"]["metric"]
    return {side: result["scores"][side].get(metric) for side in ("validation", "test")} | {"metric": metric}
