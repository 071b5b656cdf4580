"""What a firmware folder records about its image, so that it can be recalibrated on any machine."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmfit import Array, InputError
from swarmfit_cortexm.blob import Blob
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.interface import Interface

VERSION = 1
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

    def write(self, folder: Path, blob: Blob, verification: bytes) -> None:
        plain = {
            "arithmetic": self.arithmetic._asdict(),
            "interface": self.interface.to_dict(),
            "limit": self.limit.tolist(),
        }
        text = json.dumps({"version": VERSION} | self._asdict() | plain, indent=1)
        (folder / MANIFEST).write_text(text + "\n", encoding="utf-8")
        (folder / PARAMETERS).write_bytes(bytes(blob))
        (folder / VERIFICATION).write_bytes(verification)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        text = read_file(path)
        try:
            stored = json.loads(text)
            if (version := stored.pop("version")) <= VERSION:
                stored["arithmetic"] = Arithmetic(**stored["arithmetic"])
                stored["interface"] = Interface.from_dict(stored["interface"])
                return cls(**stored | {"limit": np.array(stored["limit"], float)})
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{path} is damaged. Restore it, or deploy again and reflash.") from None
        raise InputError(f"{path} has format {version}, and this swarmfit reads {VERSION}. Upgrade swarmfit.")


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore it, or deploy again.") from None
