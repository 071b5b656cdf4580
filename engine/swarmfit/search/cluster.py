"""Scores one search's batches on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import get_ident

import numpy as np

from swarmfit.contracts.optimizer import Scores
from swarmfit.host.cluster import connect
from swarmfit.machine.arrays import Array
from swarmfit.machine.threads import one_blas_thread
from swarmfit.search.evaluator import Evaluator


class Parcel:
    """How a worker builds its own evaluator. Dask passes it along without looking inside."""

    def __init__(self, build: Callable[[], Evaluator]) -> None:
        self.build = build


@contextmanager
def spread(
    address: str, evaluator: Evaluator, build: Callable[[], Evaluator]
) -> Iterator[Callable[[Array, float], Scores]]:
    """A stand-in for `evaluator`, which is still charged with the work."""
    with connect(address) as client:
        # A task's result, unlike scattered data, is made again if the worker that holds it dies.
        parcel = client.submit(lambda parcel: parcel, Parcel(build), pure=False)

        def evaluate(points: Array, effort: float) -> Scores:
            chunks = np.array_split(points, min(len(points), 2 * max(1, sum(client.nthreads().values()))))
            parts = client.gather([client.submit(_score, parcel, chunk, effort, pure=False) for chunk in chunks])
            evaluator.work += sum(work for _, work in parts)
            return Scores.joined([scores for scores, _ in parts])

        yield evaluate


@lru_cache(maxsize=16)
def _evaluator(parcel: Parcel, thread: int) -> Evaluator:
    return parcel.build()


def _score(parcel: Parcel, points: Array, effort: float) -> tuple[Scores, float]:
    evaluator = _evaluator(parcel, get_ident())
    evaluator.work = 0
    with one_blas_thread():
        scores = evaluator(points, effort)
    return scores, evaluator.work
