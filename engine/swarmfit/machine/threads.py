"""Threads for kernels that release the GIL."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from itertools import count
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Out = TypeVar("Out")


@cache
def _pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="swarmfit")


def thread_map(function: Callable[[Item], Out], items: Sequence[Item], jobs: int) -> list[Out]:
    """`[function(item) for item in items]` on `jobs` threads, this one included. Each takes the next item when free."""
    if jobs == 1 or len(items) < 2:
        return [function(item) for item in items]
    results: dict[int, Out] = {}
    tickets = count()
    stop = False

    def work() -> None:
        while not stop and (index := next(tickets)) < len(items):
            results[index] = function(items[index])

    others = [_pool(jobs - 1).submit(work) for _ in range(min(jobs, len(items)) - 1)]
    try:
        work()
    finally:
        stop = True
    for other in others:
        if not other.cancel():
            other.result()
    return [results[index] for index in range(len(items))]


def one_blas_thread() -> AbstractContextManager[Any]:
    """BLAS sums in an order that depends on its thread count, and its threads would fight ours."""
    return _libraries(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(1)
def _libraries(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()
