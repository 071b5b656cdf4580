"""What every benchmark shares: a row of the table, a timer, and the folder of real data."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

REAL_DATA = Path(folder) if (folder := os.environ.get("SWARMFIT_REAL_DATA")) else None


class Row(NamedTuple):
    """One figure of ours, where lower is better, beside a peer's from the same run if there is one."""

    case: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    goal: str = ""
    note: str = ""


def cpu_seconds(work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.process_time) -> float:
    """The least time of `repeats` calls, after one that warms caches and compiles."""
    work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
