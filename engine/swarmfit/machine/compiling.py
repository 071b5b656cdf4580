"""numba kernels, cached in the user's cache directory so that an install is never written to."""

import atexit
import hashlib
import inspect
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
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
    """Where swarmfit keeps what it can rebuild: `SWARMFIT_CACHE`, or the user's cache directory.

    If that cannot be written to, it is a private folder among the temporary files.
    """
    folder = Path(os.environ.get("SWARMFIT_CACHE") or platformdirs.user_cache_dir("swarmfit"))
    if _writable(folder):
        return folder
    try:
        return _temporary_folder()
    except OSError:
        return folder  # nothing can be written anywhere, so kernels are compiled in memory


def _writable(folder: Path) -> bool:
    """Whether files can be made in a folder, which need not exist yet."""
    for place in (folder.absolute(), *folder.absolute().parents):
        if os.path.lexists(place):
            return os.access(place, os.W_OK | os.X_OK) and place.is_dir()
    return False


@cache
def _temporary_folder() -> Path:
    """The cache holds code that is run, so a folder that someone else could have written to is never used."""
    if sys.platform != "win32":
        folder = Path(tempfile.gettempdir()) / f"swarmfit-{os.getuid()}"
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
        status = folder.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and stat.S_IMODE(status.st_mode) == 0o700:
            return folder
    folder = Path(tempfile.mkdtemp(prefix="swarmfit-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def kernel(**options: Any) -> Callable[[Kernel], Kernel]:
    """`numba.njit` without the GIL and cached on disk. `options` go to numba and override the defaults."""

    def decorate(function: Kernel) -> Kernel:
        numba = _numba()
        folder = cache_folder() / "kernels" / _fingerprint(Path(inspect.getfile(function)).parent)
        # Given a folder that it cannot write to, numba would write into the installation, or else raise.
        settings = {"cache": _writable(folder), "nogil": True, "error_model": "numpy", "fastmath": FASTMATH} | options
        before = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder)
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
