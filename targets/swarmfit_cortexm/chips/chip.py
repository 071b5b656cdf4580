"""What the two chips share: a unicorn processor, the flash controller, the UART's queues and the ADC.

A model is strict. It stops at what would go wrong on silicon, and at any register that it does not know.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import unicorn

from swarmfit_cortexm.boards import Board
from swarmfit_cortexm.emulators import SYSTEM_CONTROL, processor, reset
from swarmfit_cortexm.protocol import BAUD

SECONDS = 20
FSTAT, FCCOB = 0x4002_0000, 0x4002_0004
CCIF, ACCERR, ERRORS = 0x80, 0x20, 0x70
ERASE_SECTOR = 0x09
ADC_SC1, COCO, CAL = 0x4003_B000, 0x80, 0x80
UNWRITTEN = b"\xa5\x3c\x96\x5a"  # what RAM holds at power-on
IDLE_POLLS = 3


class Misuse(Exception):
    """The firmware did what the chip would not allow."""


class Register(NamedTuple):
    """Without functions, it keeps what is written."""

    size: int = 4
    value: int = 0
    gate: tuple[int, int] | None = None
    """The register and the bit that must be set for it to have a clock."""
    read: Callable[[], int] | None = None
    write: Callable[[int], None] | None = None


class Chip(ABC):
    """To a `protocol.Device` it is a serial line: reading from it runs the firmware until that waits for input."""

    configuration_field: ClassVar[bytes]
    program_command: ClassVar[int]
    program_bytes: ClassVar[int]

    def __init__(self, board: Board, flash: bytes) -> None:
        """Powers on. Flash past the given bytes is erased."""
        self.board, self.cpu = board, processor(board.core)
        self.level = 0.0
        """At the ADC's pin, as a share of its reference."""
        self.watchdog_running, self.calibrated = True, False
        self._incoming, self._outgoing = deque[int](), bytearray()
        self._polls = self._flash_errors = self._flash_busy = 0
        self._converting: int | None = None
        self._failure: Exception | None = None
        self.registers = {
            FSTAT: Register(1, read=self._flash_status, write=self._flash_launch),
            **dict.fromkeys((FCCOB, FCCOB + 4, FCCOB + 8), Register()),
            **self.peripherals(),
        }
        self.values = {address: register.value for address, register in self.registers.items()}
        self.cpu.mem_map(0, board.flash_bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_write(0, flash.ljust(board.flash_bytes, b"\xff"))
        self.cpu.mem_map(board.ram_origin, board.ram_bytes)
        self.cpu.mem_write(board.ram_origin, UNWRITTEN * (board.ram_bytes // 4))
        for base, size in ((0x4000_0000, 0x8_0000), (SYSTEM_CONTROL, 0x1000), (0xF000_3000, 0x1000)):
            self.cpu.mmio_map(base, size, self._load, base, self._store, base)
        if flash[0x400:0x410] != self.configuration_field:
            raise Misuse("its flash configuration field is not the unsecured default, and could lock the chip")
        self._resume = reset(self.cpu)

    @abstractmethod
    def peripherals(self) -> dict[int, Register]: ...

    @abstractmethod
    def baud(self) -> float:
        """0 unless the UART has its clock and pins, and both directions are enabled."""

    @abstractmethod
    def adc_bits(self) -> int: ...

    @property
    def flash(self) -> bytes:
        return bytes(self.cpu.mem_read(0, self.board.flash_bytes))

    def write(self, data: bytes, /) -> None:
        self._incoming += data

    def read_until(self, expected: bytes, size: int, /) -> bytes:
        if expected not in self._outgoing:
            self._run()
        answer = bytes(self._outgoing[: self._outgoing.find(expected) + 1])
        del self._outgoing[: len(answer)]
        return answer[:size]

    def change_flash(self, address: int, content: bytes) -> None:
        """One erase or program operation."""
        self.cpu.mem_write(address, content)

    def _run(self) -> None:
        self._polls = 0
        try:
            self.cpu.emu_start(self._resume, 2**32 - 2, timeout=SECONDS * 10**6)
        except unicorn.unicorn.UcError as error:
            raise self._failure or Misuse(f"it faulted: {error}") from None
        if self._failure:
            raise self._failure
        if self._polls < IDLE_POLLS:
            raise Misuse(f"it had not come back to the UART after {SECONDS} s")
        self._resume = self._pc() | 1

    def _pc(self) -> int:
        return self.cpu.reg_read(unicorn.arm_const.UC_ARM_REG_PC)

    def _load(self, _: Any, offset: int, size: int, base: int) -> int:
        return self._access(base + offset, size, None)

    def _store(self, _: Any, offset: int, size: int, value: int, base: int) -> None:
        self._access(base + offset, size, value % 256**size)

    def _access(self, address: int, size: int, value: int | None) -> int:
        if self._failure:
            return 0
        try:
            register = self.registers.get(address)
            if not register or register.size != size:
                raise Misuse(f"it used {size} bytes at {address:#x}, which is no register of the model")
            if register.gate and not self.values[register.gate[0]] >> register.gate[1] & 1:
                raise Misuse(f"it used the register at {address:#x} before turning on its clock")
            if value is None:
                return register.read() if register.read else self.values[address]
            if register.write:
                register.write(value)
            self.values[address] = value
        except Exception as failure:  # it must not unwind through unicorn's C
            self._failure = failure
            self.cpu.emu_stop()
        return 0

    def uart_status(self, ready: int, received: int) -> int:
        if self.watchdog_running:
            raise Misuse("it waits on the UART while the watchdog runs")
        if self._incoming:
            return ready | received
        self._polls += 1
        if self._polls >= IDLE_POLLS:
            self.cpu.emu_stop()
        return ready

    def uart_receive(self) -> int:
        return self._incoming.popleft() if self._incoming else 0

    def uart_send(self, byte: int) -> None:
        if abs(self.baud() / BAUD - 1) > 0.02:
            raise Misuse(f"its UART runs at {self.baud():.0f} baud, not {BAUD}")
        self._polls = 0
        self._outgoing.append(byte)

    def adc(self, control: int, result: int, gate: tuple[int, int]) -> dict[int, Register]:
        """The registers that start and report a calibration or a conversion. Each is busy at the first look."""

        def start(_: int) -> None:
            self._converting = 2

        def calibrate(value: int) -> None:
            if value & CAL:
                self.calibrated = True
                start(value)

        def status() -> int:
            if self._converting:
                self._converting -= 1
            return COCO * (self._converting == 0)

        def code() -> int:
            if self._converting != 0 or not self.calibrated:
                raise Misuse("it read the ADC before a calibration and a conversion had finished")
            self._converting = None
            return int(self.level * 2 ** self.adc_bits())

        return {
            ADC_SC1: Register(gate=gate, read=status, write=start),
            control: Register(gate=gate, write=calibrate),
            result: Register(gate=gate, read=code),
        }

    def _flash_status(self) -> int:
        if self._flash_busy and self._pc() < self.board.flash_bytes:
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
        self._flash_busy = 2
        if command == ERASE_SECTOR:
            self.change_flash(address, b"\xff" * size)
        elif self.cpu.mem_read(address, size) != b"\xff" * size:
            raise Misuse(f"it programmed flash at {address:#x} that was not erased")
        else:
            self.change_flash(
                address, (self.values[FCCOB + 8] << 32 | self.values[FCCOB + 4]).to_bytes(8, "little")[:size]
            )
