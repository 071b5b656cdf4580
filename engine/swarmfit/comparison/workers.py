"""Carries out heats here, in other processes, or on a Dask cluster."""

import signal
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeAlias
from uuid import uuid4

from swarmfit.comparison.heat import Heat
from swarmfit.host.job import Host

Outcomes: TypeAlias = Generator[tuple[Heat, dict[str, Any]], None, None]

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


def carry_out(heats: Sequence[Heat], host: Host) -> Outcomes:
    """Each heat with its record, as they finish."""
    if not heats:
        return
    if host.scheduler:
        yield from _on_cluster(heats, host.scheduler)
    elif host.jobs > 1:
        yield from _in_processes(heats, host.jobs)
    else:
        yield from ((heat, heat.packed()()) for heat in heats)


def _in_processes(heats: Sequence[Heat], jobs: int) -> Outcomes:
    """Each worker is a pool of its own, so that a crash names its heat and harms no other."""
    from loky import ProcessPoolExecutor

    waiting = deque(heats)
    running: dict[Future[dict[str, Any]], tuple[Heat, Any]] = {}
    pools = []

    def start(pool: Any = None) -> None:
        if waiting:
            if pool is None:
                pools.append(pool := ProcessPoolExecutor(1, initializer=_leave_interrupts_to_parent, env=ONE_THREAD))
            heat = waiting.popleft()
            running[pool.submit(heat.packed())] = heat, pool

    try:
        for _ in range(jobs):
            start()
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                heat, pool = running.pop(future)
                error = future.exception()
                start(None if isinstance(error, BrokenExecutor) else pool)
                yield heat, _died(error) if error else future.result()
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_cluster(heats: Sequence[Heat], address: str) -> Outcomes:
    from swarmfit.host.cluster import connect

    with connect(address) as client:
        from distributed import as_completed

        futures = {client.submit(heat.packed().__call__, key=f"swarmfit-{uuid4()}"): heat for heat in heats}
        for future in as_completed(futures, loop=client.loop):
            try:
                record = future.result()
            except Exception as error:
                record = _died(error)
            yield futures[future], record


def _died(error: BaseException) -> dict[str, Any]:
    return {"failure": f"Its worker stopped: {type(error).__name__}: {str(error).partition(chr(10))[0]}"}
