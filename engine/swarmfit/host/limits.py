"""The stated limits, set well above real use, and the check that a job fits in memory."""

import psutil

from swarmfit.contracts.errors import InputError

MAX_SCENARIO_BYTES = 1_000_000
MAX_NESTING = 12
MAX_ROWS = 20_000_000
MAX_CATEGORIES = 1_000
MAX_DIMENSIONS = 2_000_000


def require_memory(size: float, job: str, fix: str) -> None:
    """Refuse `job` before it starts if it plainly needs more than the `size` bytes that are free."""
    if size < 2**26:
        return
    free = psutil.virtual_memory().available
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            free = min(free, cap - process.memory_info().vms)
    if size > free:
        raise InputError(f"{job} needs about {size / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free. {fix}")
