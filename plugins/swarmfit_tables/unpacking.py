"""A file's bytes, unpacked if it is compressed, and the limits on its size."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from swarmfit import InputError, require_memory

MAX_BYTES = 2_000_000_000
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
# Real tables pack 3 to 50 times. Only a file that is large when unpacked is held to the ratio.
MAX_RATIO = 200
ANY_RATIO_BYTES = 200_000_000

SMALLER = "Keep only the rows and columns that you need."
STREAMS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
DAMAGE = (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class File:
    path: Path
    suffix: str
    """Of the unpacked content, in lower case."""
    data: bytes
    part: str | None

    def damaged(self, kind: str, error: BaseException) -> InputError:
        reason = str(error).partition("\n")[0].rstrip(".")
        return InputError(f"{self.path} is damaged, cut short or not {kind} ({reason}). Save or copy it again.")

    def archive(self) -> zipfile.ZipFile:
        """The content as the ZIP archive that a workbook or an NPZ file is, if its size is within the limits."""
        archive = zipfile.ZipFile(BytesIO(self.data))
        check_size(self.path, sum(member.file_size for member in archive.infolist()))
        return archive


def unpack(path: Path, part: str | None) -> File:
    suffix = path.suffix.lower()
    try:
        if suffix in STREAMS:
            with STREAMS[suffix](path) as stream:
                file = File(path, Path(path.stem).suffix.lower(), _drain(path, stream), part)
        elif suffix == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(member := _member(path, archive, part)) as stream:
                file = File(path, PurePosixPath(member).suffix.lower(), _drain(path, stream), None)
        else:
            check_size(path, path.stat().st_size)
            file = File(path, suffix, path.read_bytes(), part)
    except DAMAGE as error:
        raise InputError(f"{path} cannot be read ({error}). If it is damaged or cut short, copy it again.") from None
    if not file.data:
        raise InputError(f"{path} is empty. Export the table again.")
    return file


def check_size(path: Path, unpacked: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES / 1e9:g} GB. {SMALLER}")
    if unpacked > max(ANY_RATIO_BYTES, MAX_RATIO * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to more than {ANY_RATIO_BYTES / 1e6:g} MB and {MAX_RATIO} times its size, which is the "
            "limit. If it really is a table, save it without compression."
        )
    require_memory(3 * unpacked, f"Reading {path}", SMALLER)


def check_shape(path: Path, rows: int, columns: int, cell_bytes: int = 24) -> None:
    for count, limit, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"{path} has {count:,} {what}, and the limit is {limit:,}. {SMALLER}")
    require_memory(cell_bytes * rows * columns, f"Reading the {rows:,} x {columns:,} cells of {path}", SMALLER)


def _drain(path: Path, stream: Any) -> bytes:
    content = BytesIO()
    while chunk := stream.read(2**24):
        content.write(chunk)
        check_size(path, content.tell())
    return content.getvalue()


def _member(path: Path, archive: zipfile.ZipFile, part: str | None) -> str:
    members = [name for name in archive.namelist() if not name.endswith(("/", ".DS_Store")) and "__MACOSX" not in name]
    if part in members:
        return part
    if part is None and len(members) == 1:
        return members[0]
    raise InputError(f"{path} holds {', '.join(members[:20]) or 'no file'}. Name the table as {path.name}#FILE.")
