"""Files that are versioned, written whole or not at all, and folders that only one process works in."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from filelock import FileLock, Timeout

from swarmfit.contracts.errors import InputError

Folder: TypeAlias = str | os.PathLike[str]

FORMAT = 2
MANIFEST = "run.json"
LOCK = ".lock"
PARTIAL = ".partial"
HEATS = "trials"
"""The folder that marks a comparison, and holds its finished runs."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"format": FORMAT} | content, ensure_ascii=False).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        newer = content["format"] > FORMAT
    except FileNotFoundError:
        if (path.parent / HEATS).is_dir():
            raise InputError(f"{path.parent} is a comparison. To continue it, repeat its compare command.") from None
        if not path.parent.exists():
            raise InputError(f"There is no folder {path.parent}. Name one that swarmfit made.") from None
        if (path.parent / MANIFEST).is_file():
            raise InputError(f"{path} is missing. `swarmfit resume {path.parent}` makes it again.") from None
        raise InputError(f"{path.parent} has no {path.name}. Name a folder that swarmfit made.") from None
    except NotADirectoryError:
        raise InputError(
            f"{path.parent} is a file, and a run is a folder. Name one that `swarmfit fit` or `swarmfit run` made."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged or is not swarmfit's. Restore it from a copy.") from None
    if newer:
        raise InputError(f"{path} has format {content['format']}, and this swarmfit reads {FORMAT}. Upgrade swarmfit.")
    return content


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another swarmfit is working in {folder}. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        lock.release()


def is_vacant(folder: Path) -> bool:
    """Whether nothing of value is there: at most what a process leaves if it dies while starting."""
    if not folder.exists():
        return True
    return folder.is_dir() and all(each.name == LOCK or each.name.endswith(PARTIAL) for each in folder.iterdir())


def slug(name: str) -> str:
    """A name as one harmless part of a path."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "run"


def new_folder(parent: Path, name: str) -> Path:
    """Make `name`, or else the first of `name-2`, `name-3` and so on that is free."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = parent / (slug(name) if number == 1 else f"{slug(name)}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder
