"""What the search of a model and that of a plain function share: the loop, where it runs, and its part of a result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from swarmfit.contracts.errors import SwarmfitError
from swarmfit.graph.chain import Graph
from swarmfit.host.discovery import Entry
from swarmfit.host.job import Host
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Scenario
from swarmfit.search.evaluator import Evaluator
from swarmfit.search.function import FunctionEvaluator
from swarmfit.search.journal import Journal
from swarmfit.search.loop import Loop
from swarmfit.training.finishing import Finalist
from swarmfit.training.result import Result, Solution

Journals = Callable[[int], AbstractContextManager[Journal | None]]
"""Opens the journal of a search: 0 for the main one, and from 1 for those of the outer folds."""


def no_journals(_number: int) -> AbstractContextManager[None]:
    return nullcontext()


class Tested(NamedTuple):
    """The rows behind the test score."""

    places: Array
    """Each one's number in its table."""
    answers: Array
    predicted: Array


@dataclass(eq=False)
class Delivery:
    result: Result
    finalist: Finalist | None = None
    """The model to deliver. None for a plain function."""
    scored: Graph | None = None
    """Where that was refitted on the test rows: the graph that they scored."""
    tested: Tested | None = None
    front: list[Finalist] = field(default_factory=list)
    baselines: dict[str, Graph] = field(default_factory=dict)


class Searcher(ABC):
    """Building one checks the whole scenario against its plugins and rows."""

    def __init__(self, scenario: Scenario, evaluator: Evaluator, rebuild: Callable[[], Evaluator], host: Host) -> None:
        """`rebuild` makes the same evaluator on a worker."""
        self.scenario, self.host, self._rebuild = scenario, host, rebuild
        self.loop = Loop(scenario.optimizer, scenario.seed, evaluator, host)

    @property
    @abstractmethod
    def plugins(self) -> list[Entry]:
        """Those whose code decides the scores."""

    @abstractmethod
    def deliver(self, quick: bool = False, extras: bool = True) -> Delivery:
        """`quick` is for an interrupted run. Without `extras` there are no baselines, and sizes are not measured."""

    def search(self, journals: Journals = no_journals) -> None:
        cluster: AbstractContextManager[Any] = nullcontext()
        if self.host.scheduler:
            from swarmfit.search.cluster import spread

            cluster = spread(self.host.scheduler, self.loop.evaluator, self._rebuild)
        with one_blas_thread(), cluster as remote, journals(0) as journal:
            self.loop.run(journal, remote)

    def _searched(self, advice: str) -> Result:
        """The result so far. `advice` is for a search in which nothing worked."""
        loop = self.loop
        if not len(loop.archive.points):
            raise SwarmfitError(f"All {loop.evaluations:,} candidates failed. {advice}")
        infeasible = loop.archive.best is None
        return Result(
            name=self.scenario.name,
            seed=self.scenario.seed,
            optimizer={"use": loop.entry.plugin.name} | loop.options.model_dump(mode="json"),
            evaluations=loop.evaluations,
            failed=loop.failed,
            stopped=loop.stopped,
            seconds=loop.seconds,
            work=loop.work,
            best=loop.archive.best,
            convergence=loop.convergence,
            problems=["No candidate met the constraints; this is the nearest."] if infeasible else [],
        )


class FunctionSearcher(Searcher):
    def __init__(self, scenario: Scenario, host: Host) -> None:
        assert scenario.function
        build = partial(FunctionEvaluator, scenario.function, host.registry)
        self.evaluator = build()
        super().__init__(scenario, self.evaluator, build, host)

    @property
    def plugins(self) -> list[Entry]:
        return [self.loop.entry, self.host.registry.find(self.evaluator.name, "source")]

    def deliver(self, quick: bool = False, extras: bool = True) -> Delivery:
        result, archive = self._searched("The function must return finite numbers, and never did."), self.loop.archive
        x, values = self.evaluator.decode(archive.points).tolist(), archive.objectives.tolist()
        result.x, result.objectives = x[0], values[0]
        if self.evaluator.objectives > 1:
            result.front = [Solution(x=at, objectives=found) for at, found in zip(x, values, strict=True)]
        return Delivery(result)
