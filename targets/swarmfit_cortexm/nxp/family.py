"""What NXP's two chips share: the flash configuration field, the flash controller, and the ADC's conversions."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from swarmfit_cortexm import Board, Misuse, Register, RegisterModel, Reserved

SOURCES = Path(__file__).parent
# .FlashConfig is its name in NXP's start-up files.
CONFIGURATION_FIELD = Reserved("flash configuration field", 0x400, 16, (".FlashConfig", ".flash_configuration"))

FSTAT, FCCOB = 0x4002_0000, 0x4002_0004
CCIF, ACCERR, ERRORS = 0x80, 0x20, 0x70
ERASE_SECTOR = 0x09
ADC, COCO, CAL = 0x4003_B000, 0x80, 0x80
BUSY_LOOKS = 2  # whatever is started is still busy at the first look, and done at the second


class NxpModel(RegisterModel):
    configuration_field: ClassVar[bytes]
    program_command: ClassVar[int]
    program_bytes: ClassVar[int]

    def __init__(self, board: Board, flash: bytes) -> None:
        if not flash[CONFIGURATION_FIELD.address :].startswith(self.configuration_field):
            raise Misuse("its flash configuration field is not the unsecured default, and could lock the chip")
        self.watchdog_running, self.calibrated = True, False
        self._flash_errors = self._flash_busy = 0
        self._converting: int | None = None
        super().__init__(board, flash)

    @abstractmethod
    def adc_bits(self) -> int: ...

    def peripherals(self) -> dict[int, Register]:
        return {
            FSTAT: Register(1, read=self._flash_status, write=self._flash_launch),
            **dict.fromkeys((FCCOB, FCCOB + 4, FCCOB + 8), Register()),
        }

    def uart_status(self, ready: int, received: int) -> int:
        if self.watchdog_running:
            raise Misuse("it waits on the UART while the watchdog runs")
        return super().uart_status(ready, received)

    def start_conversion(self, channel: int) -> None:
        self._converting = BUSY_LOOKS

    def conversion_status(self) -> int:
        if self._converting:
            self._converting -= 1
        return COCO if self._converting == 0 else 0

    def conversion_result(self) -> int:
        if self._converting != 0 or not self.calibrated:
            raise Misuse("it read the ADC before a calibration and a conversion had finished")
        self._converting = None
        return int(self.level * 2 ** self.adc_bits())

    def _flash_status(self) -> int:
        if self._flash_busy and self.runs_from_flash:
            raise Misuse("it ran from flash during a flash command")
        self._flash_busy = max(self._flash_busy - 1, 0)
        return self._flash_errors | (0 if self._flash_busy else CCIF)

    def _flash_launch(self, value: int) -> None:
        self._flash_errors &= ~(value & ERRORS)
        if not value & CCIF or self._flash_errors:
            return
        command, address = divmod(self.values[FCCOB], 2**24)
        size = {ERASE_SECTOR: self.board.sector_bytes, self.program_command: self.program_bytes}.get(command)
        if size is None or address % size or address + size > self.board.flash_bytes:
            self._flash_errors = ACCERR
            return
        self._flash_busy = BUSY_LOOKS
        if command == ERASE_SECTOR:
            self.change_flash(address, b"\xff" * size)
        elif self.cpu.mem_read(address, size) != b"\xff" * size:
            raise Misuse(f"it programmed flash at {address:#x} that was not erased")
        else:
            phrase = self.values[FCCOB + 8] << 32 | self.values[FCCOB + 4]
            self.change_flash(address, phrase.to_bytes(8, "little")[:size])
