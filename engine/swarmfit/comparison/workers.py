"""Carries out trials here, in other processes, or on a Dask cluster."""

import signal
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeAlias
from uuid import uuid4

from swarmfit.comparison.trial import Trial
from swarmfit.host.job import Host

Outcomes: TypeAlias = Generator[tuple[Trial, dict[str, Any]], None, None]

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


def carry_out(trials: Sequence[Trial], host: Host) -> Outcomes:
    """Each trial with its record, as they finish."""
    if not trials:
        return
    if host.scheduler:
        yield from _on_cluster(trials, host.scheduler)
    elif host.jobs > 1:
        yield from _in_processes(trials, host.jobs)
    else:
        yield from ((trial, trial.job()()) for trial in trials)


def _in_processes(trials: Sequence[Trial], jobs: int) -> Outcomes:
    """Each worker is a pool of its own, so that a crash names its trial and harms no other."""
    from loky import ProcessPoolExecutor

    waiting = deque(trials)
    running: dict[Future[dict[str, Any]], tuple[Trial, Any]] = {}
    pools = []

    def start(pool: Any = None) -> None:
        if waiting:
            if pool is None:
                pools.append(pool := ProcessPoolExecutor(1, initializer=_leave_interrupts_to_parent, env=ONE_THREAD))
            trial = waiting.popleft()
            running[pool.submit(trial.job())] = trial, pool

    try:
        for _ in range(jobs):
            start()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                trial, pool = running.pop(future)
                error = future.exception()
                start(None if isinstance(error, BrokenExecutor) else pool)
                yield trial, _died(error) if error else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_cluster(trials: Sequence[Trial], address: str) -> Outcomes:
    from swarmfit.search.cluster import connect

    with connect(address) as client:
        from distributed import as_completed

        futures = {client.submit(trial.job().__call__, key=f"swarmfit-{uuid4()}"): trial for trial in trials}
        for future in as_completed(futures, loop=client.loop):
            try:
                record = future.result()
            except Exception as error:
                record = _died(error)
            yield futures[future], record


def _died(error: BaseException) -> dict[str, Any]:
    return {"failure": f"Its worker stopped: {type(error).__name__}: {str(error).partition(chr(10))[0]}"}
