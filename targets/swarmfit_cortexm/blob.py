"""The parameters as they are sent to a device and kept in its flash. docs/field-updates.md has the bytes."""

import struct
import zlib
from typing import NamedTuple

from swarmfit import InputError

MAGIC = b"SWF"
VERSION = 1
HEADER_BYTES = 16
SEAL_BYTES = 16  # what a slot holds before its blob


class Blob(NamedTuple):
    layout: int
    """A hash of all that the compiled code assumes about the parameters."""
    parameters: bytes

    def __bytes__(self) -> bytes:
        start = struct.pack("<3sBII", MAGIC, VERSION, self.layout, self.size)
        return start + struct.pack("<I", zlib.crc32(start + self.parameters)) + self.parameters

    @property
    def size(self) -> int:
        return HEADER_BYTES + len(self.parameters)

    @property
    def header(self) -> tuple[int, ...]:
        """Its four words: format, layout, size and CRC."""
        return struct.unpack_from("<4I", bytes(self))

    @classmethod
    def parse(cls, data: bytes, origin: str) -> "Blob":
        if len(data) < HEADER_BYTES or data[:3] != MAGIC:
            raise InputError(f"{origin} is not a swarmfit parameter blob. Deploy or recalibrate again.")
        if data[3] > VERSION:
            raise InputError(
                f"{origin} has blob format {data[3]}, and this swarmfit reads {VERSION}. Upgrade swarmfit."
            )
        blob = cls(int.from_bytes(data[4:8], "little"), data[HEADER_BYTES:])
        if bytes(blob) != data:
            raise InputError(f"{origin} is damaged or cut short. Deploy or recalibrate again.")
        return blob
