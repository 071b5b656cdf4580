"""The memories that images are linked for."""

from typing import NamedTuple

from swarmfit_cortexm import emulators
from swarmfit_cortexm.cores import M0, M4, Core


class Board(NamedTuple):
    title: str
    core: Core
    source: str
    """Its file in c/, which becomes board.c."""
    flash_bytes: int
    sector_bytes: int
    ram_origin: int
    ram_bytes: int
    adc_bits: int = 16
    nxp: bool = False
    """Whether it has NXP's flash controller and flash configuration field."""
    first_bank_bytes: int | None = None
    """Of RAM that comes in two banks. A misaligned load must not cross from one to the other."""

    def slot_bytes(self, needed: int) -> int:
        return needed + -needed % self.sector_bytes


EMULATED = Board("The emulators' memory", M0, "", emulators.FLASH_BYTES, 1, emulators.RAM, emulators.RAM_BYTES)
MICROBIT = Board("QEMU's microbit board", M0, "microbit.c", 256 * 1024, 1024, 0x2000_0000, 16 * 1024)
MPS2 = Board("QEMU's mps2-an386 board", M4, "mps2.c", 2**22, 1024, 0x2000_0000, 2**22)
KL36Z64 = Board("MKL36Z64", M0, "kl36z64.c", 64 * 1024, 1024, 0x1FFF_F800, 8 * 1024, 16, True)
S32K144 = Board("S32K144", M4, "s32k144.c", 512 * 1024, 4096, 0x1FFF_8000, 60 * 1024, 12, True, 32 * 1024)
