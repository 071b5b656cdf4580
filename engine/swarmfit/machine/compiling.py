"""numba kernels, cached in the user's cache directory so that an install is never written to."""

import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Every fast-math flag but "no NaN" and "no infinity", which would delete the checks for a diverged candidate.
FASTMATH = {"nsz", "arcp", "contract", "afn", "reassoc"}

watchers: list[Callable[[], None]] = []
"""Each is called when a kernel starts to compile."""


def cache_folder() -> Path:
    """Where swarmfit keeps what it can rebuild: `SWARMFIT_CACHE`, or the user's cache directory."""
    return Path(os.environ.get("SWARMFIT_CACHE") or platformdirs.user_cache_dir("swarmfit"))


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """`numba.njit` without the GIL and cached on disk. `options` go to numba and override the defaults."""

    def decorate(function: Kernel) -> Kernel:
        numba = _numba()
        settings = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": FASTMATH} | options
        before = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(cache_folder() / "kernels" / _fingerprint(Path(inspect.getfile(function)).parent))
        try:
            return numba.njit(**settings)(function)
        finally:
            numba.config.CACHE_DIR = before

    return decorate


@cache
def _fingerprint(folder: Path) -> str:
    """numba notices a change only in a kernel's own file, so the cache is keyed by the files beside it too."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py")))).hexdigest()[:16]


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            for watcher in watchers:
                watcher()

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba
