"""A chip as a plugin: ST's STM32F405, whose whole image boots on QEMU's Netduino Plus 2."""

from pathlib import Path

import swarmfit
from swarmfit_cortexm import M4, Board, Chip


class STM32F405(Chip):
    board = Board(
        title="STM32F405xG",
        core=M4,
        source=Path(__file__).with_name("board.c"),
        flash_origin=0x0800_0000,
        flash_bytes=1024 * 1024,
        sector_bytes=128 * 1024,
        ram_origin=0x2000_0000,
        ram_bytes=128 * 1024,
        first_bank_bytes=112 * 1024,
        adc_bits=12,
    )
    qemu_machine = "netduinoplus2"


@swarmfit.hookimpl
def swarmfit_targets() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("stm32f405", "Integer C and complete firmware for ST's STM32F405", STM32F405)]
