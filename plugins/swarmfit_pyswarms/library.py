"""The parts of pyswarms that the swarms use, set up without its side effects.

When it is imported, and whenever a handler or a topology is built, pyswarms opens report.log in the working directory
and replaces the root log handlers, unless the variable LOG_CFG names a logging configuration. So both happen here,
once, while that variable names one that changes nothing.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _logging_left_alone() -> Iterator[None]:
    before = os.environ.get("LOG_CFG")
    os.environ["LOG_CFG"] = str(Path(__file__).with_name("logging.yaml"))
    try:
        yield
    finally:
        if before is None:
            del os.environ["LOG_CFG"]
        else:
            os.environ["LOG_CFG"] = before


with _logging_left_alone():
    from pyswarms import backend
    from pyswarms.backend.topology import Star

    # None of these three remembers anything of a swarm, so all swarms share them.
    CLAMP = backend.VelocityHandler("unmodified")
    CLIP = backend.BoundaryHandler("nearest")
    STAR = Star()

STAR.neighbor_idx = ()  # or it would list every pair of particles, which it never reads: 80 GB for the largest swarm

__all__ = ["CLAMP", "CLIP", "STAR", "backend"]
