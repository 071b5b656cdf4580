"""What a firmware folder records about its image, so that it can be recalibrated on any machine."""

import json
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmfit import Array, InputError
from swarmfit_cortexm import disk
from swarmfit_cortexm.blob import HEADER_BYTES, MAGIC, Blob
from swarmfit_cortexm.flags import Guards
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.interface import Interface

VERSION = 2
MANIFEST, PARAMETERS, VERIFICATION = "manifest.json", "parameters.bin", "verification.bin"


class Manifest(NamedTuple):
    name: str
    core: str
    compiler: str
    layout: int
    arithmetic: Arithmetic
    interface: Interface
    limit: Array
    """The tolerance of each output."""
    updates: bool
    sizes: dict[str, int]
    guards: Guards | None = None
    checksum: int | None = None
    """The CRC-32 of the verification image. Format 1 has none."""

    def write(self, folder: Path, blob: Blob, verification: bytes) -> None:
        plain = {
            "arithmetic": self.arithmetic._asdict(),
            "interface": self.interface.to_dict(),
            "limit": self.limit.tolist(),
            "guards": self.guards._asdict() if self.guards else None,
            "checksum": zlib.crc32(verification),
        }
        text = json.dumps({"version": VERSION} | self._asdict() | plain, indent=1)
        with disk.writing(folder):
            (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
            (folder / PARAMETERS).write_bytes(bytes(blob))
            (folder / VERIFICATION).write_bytes(verification)

    def read_verification(self, folder: Path) -> bytes:
        image = read_file(folder / VERIFICATION)
        whole = _ends_whole(image, self.layout) if self.checksum is None else zlib.crc32(image) == self.checksum
        if not whole:
            raise damaged_verification(folder)
        return image

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        text = read_file(path)
        try:
            stored = json.loads(text)
            if (version := stored.pop("version")) <= VERSION:
                stored["arithmetic"] = Arithmetic(**stored["arithmetic"])
                stored["guards"] = Guards(**stored["guards"]) if stored.get("guards") else None
                stored["interface"] = Interface.from_dict(stored["interface"])
                return cls(**stored | {"limit": np.array(stored["limit"], float)})
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{path} is damaged. Restore it, or deploy again and reflash.") from None
        raise InputError(f"{path} has format {version}, and this swarmfit reads {VERSION}. Upgrade swarmfit.")


def damaged_verification(folder: Path) -> InputError:
    return InputError(f"{folder / VERIFICATION} is damaged or cut short. Restore it, or deploy again and reflash.")


def _ends_whole(image: bytes, layout: int) -> bool:
    """For want of a checksum: an image of format 1 ends with the address of its built-in blob, which has a CRC."""
    blob = image[int.from_bytes(image[-4:], "little") :]
    if not blob.startswith(MAGIC):
        return False
    size = int.from_bytes(blob[8:12], "little")
    return bytes(Blob(layout, blob[HEADER_BYTES:size])) == blob[:size]


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore it, or deploy again.") from None
