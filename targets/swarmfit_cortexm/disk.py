"""Telling a full disk from the failures that it causes."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from swarmfit import DeployError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
TOOLS_SAY = ("No space left on device", "NoSpaceLeft", "Disk quota exceeded", "DiskQuota", "File too large")
NEARLY_FULL = 2**16  # bytes; a tool that fails has often removed what it could not finish


def full_disk(folder: Path) -> DeployError:
    return DeployError(f"There is no space left to write in {folder}. Free some space there, and try again.")


def full_scratch() -> DeployError:
    return DeployError(
        f"There is no space left to write in the temporary folder {tempfile.gettempdir()}. Free some space there, "
        "or set TMPDIR to another folder, and try again."
    )


def is_full(folder: Path) -> bool:
    return folder.exists() and shutil.disk_usage(folder).free < NEARLY_FULL


@contextmanager
def writing(folder: Path | None = None) -> Iterator[None]:
    """Names `folder`, or the temporary folder, if a write fails for lack of space."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise (full_disk(folder) if folder else full_scratch()) from None
