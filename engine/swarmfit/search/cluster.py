"""Scores one search's batches on a Dask cluster, whose workers need not share a disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import get_ident
from typing import Any

import numpy as np

from swarmfit.contracts.errors import SwarmfitError
from swarmfit.contracts.optimizer import Scores
from swarmfit.host.job import Host
from swarmfit.host.registry import Registry
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.scenario.schema import Scenario
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.search.function import FunctionEvaluator


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise SwarmfitError("--scheduler needs Dask. Install swarmfit with its extra called cluster.") from None
    try:
        client = Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SwarmfitError(f"No Dask scheduler answers at {address}: {error}. Start one: dask scheduler.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise SwarmfitError(f"The scheduler has no workers. Start one: dask worker {address}") from None
        yield client


class Parcel:
    """What a worker needs to build its own evaluator. Dask passes it along without looking inside."""

    def __init__(self, scenario: Scenario, evaluator: ModelEvaluator | FunctionEvaluator, registry: Registry) -> None:
        self.scenario, self.registry = scenario, registry
        self.rows = (evaluator.visible, evaluator.brief) if isinstance(evaluator, ModelEvaluator) else None


@contextmanager
def spread(
    scenario: Scenario, evaluator: ModelEvaluator | FunctionEvaluator, host: Host
) -> Iterator[Callable[[Array], Scores]]:
    with connect(str(host.scheduler)) as client:
        # A task's result, unlike scattered data, is made again if the worker that holds it dies.
        parcel = client.submit(lambda parcel: parcel, Parcel(scenario, evaluator, host.registry), pure=False)

        def evaluate(points: Array) -> Scores:
            chunks = np.array_split(points, min(len(points), 2 * max(1, sum(client.nthreads().values()))))
            parts = client.gather([client.submit(_score, parcel, chunk, pure=False) for chunk in chunks])
            objectives, violations, work = zip(*parts, strict=True)
            evaluator.work += sum(work)
            return Scores(np.concatenate(objectives), np.concatenate(violations))

        yield evaluate


@lru_cache(maxsize=16)
def _evaluator(parcel: Parcel, thread: int) -> ModelEvaluator | FunctionEvaluator:
    if parcel.rows:
        return ModelEvaluator(parcel.scenario, *parcel.rows, Host(parcel.registry))
    assert parcel.scenario.function
    return FunctionEvaluator(parcel.scenario.function, parcel.registry)


def _score(parcel: Parcel, points: Array) -> tuple[Array, Array, float]:
    evaluator = _evaluator(parcel, get_ident())
    evaluator.work = 0
    with one_blas_thread():
        scores = evaluator(points)
    return scores.objectives, scores.violations, evaluator.work
