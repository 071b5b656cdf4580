"""What an image is linked for: a board's memories, and the C that drives it."""

from pathlib import Path
from typing import NamedTuple

from swarmfit_cortexm.cores import M0, M4, Core

SOURCES = Path(__file__).with_name("c")


class Reserved(NamedTuple):
    """Bytes of flash that the chip itself reads. The board's C defines them, and the link fails unless they fit."""

    title: str
    address: int
    size: int
    sections: tuple[str, ...]
    """The names of the sections that may hold them."""


class Board(NamedTuple):
    title: str
    core: Core
    source: Path
    """The C file that implements board.h. It becomes board.c."""
    flash_bytes: int
    sector_bytes: int
    """Of the last sectors of flash, which hold the update slots."""
    ram_origin: int
    ram_bytes: int
    flash_origin: int = 0
    adc_bits: int = 16
    headers: tuple[Path, ...] = ()
    """Files that `source` includes, besides board.h."""
    reserved: Reserved | None = None
    first_bank_bytes: int | None = None
    """Of RAM that comes in two banks. A misaligned load must not cross from one to the other."""

    def slot_bytes(self, needed: int) -> int:
        return needed + -needed % self.sector_bytes


MICROBIT = Board("QEMU's microbit board", M0, SOURCES / "microbit.c", 256 * 1024, 1024, 0x2000_0000, 16 * 1024)
MPS2 = Board("QEMU's mps2-an386 board", M4, SOURCES / "mps2.c", 2**22, 1024, 0x2000_0000, 2**22)
