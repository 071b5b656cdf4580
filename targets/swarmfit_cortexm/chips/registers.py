"""The base of a model of a chip's registers: a unicorn processor, its memories, and the queues of its UART.

A model is strict. It stops at what would go wrong on silicon, and at any register that it does not know.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from swarmfit_cortexm.boards import Board
from swarmfit_cortexm.emulators import SYSTEM_CONTROL, processor, reset
from swarmfit_cortexm.protocol import BAUD

SECONDS = 20
CPACR = 0xE000_ED88  # start-up code turns the floating-point unit on here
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


class RegisterModel(ABC):
    """To a `protocol.Device` it is a serial line: reading from it runs the firmware until that waits for input."""

    regions: ClassVar[tuple[tuple[int, int], ...]] = ((0x4000_0000, 0x8_0000),)
    """The start and the size of each stretch of addresses that holds registers, besides the core's own."""

    def __init__(self, board: Board, flash: bytes) -> None:
        """Powers on. Flash past the given bytes is erased."""
        import unicorn

        self.board, self.cpu = board, processor(board.core)
        self.level = 0.0
        """At the ADC's pin, as a share of its reference."""
        self._incoming, self._outgoing = deque[int](), bytearray()
        self._polls = 0
        self._failure: Exception | None = None
        self.registers = self.peripherals()
        if board.core.dsp:
            self.registers[CPACR] = Register()
        self.values = {address: register.value for address, register in self.registers.items()}
        self.cpu.mem_map(board.flash_origin, board.flash_bytes, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self.cpu.mem_write(board.flash_origin, flash.ljust(board.flash_bytes, b"\xff"))
        self.cpu.mem_map(board.ram_origin, board.ram_bytes)
        self.cpu.mem_write(board.ram_origin, UNWRITTEN * (board.ram_bytes // 4))
        for base, size in (*self.regions, (SYSTEM_CONTROL, 0x1000)):
            self.cpu.mmio_map(base, size, self._load, base, self._store, base)
        self._resume = reset(self.cpu, board.flash_origin)

    @abstractmethod
    def peripherals(self) -> dict[int, Register]:
        """Every register that the firmware may use, by its address."""

    @abstractmethod
    def baud(self) -> float:
        """0 unless the UART has its clock and pins, and both directions are enabled."""

    @property
    def flash(self) -> bytes:
        return bytes(self.cpu.mem_read(self.board.flash_origin, self.board.flash_bytes))

    @property
    def ram_is_written(self) -> bool:
        """Whether the firmware has written all of it since power-on."""
        return UNWRITTEN not in self.cpu.mem_read(self.board.ram_origin, self.board.ram_bytes)

    @property
    def runs_from_flash(self) -> bool:
        return 0 <= self._pc() - self.board.flash_origin < self.board.flash_bytes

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
        import unicorn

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
        import unicorn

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
        """For a read of the status register: its bits for "ready to send" and, if a byte waits, "received"."""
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
