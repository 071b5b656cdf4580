"""Connects to a Dask cluster, whose workers need not share a disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from swarmfit.contracts.errors import SwarmfitError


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
