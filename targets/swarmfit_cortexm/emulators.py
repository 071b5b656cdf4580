"""Running an image until it resets, under QEMU or unicorn.

Vectors go in and results come out through a block of memory. Semihosting stays off, so an image from someone
else's run folder cannot reach this computer.
"""

import json
import shutil
import subprocess
import tempfile
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from swarmfit import DeployError
from swarmfit_cortexm import disk
from swarmfit_cortexm.cores import Core

QEMU = "qemu-system-arm"
FLASH_BYTES = RAM_BYTES = 2**22
RAM = 0x2000_0000
JOB, JOB_BYTES = 0x2100_0000, 2**24
SYSTEM_CONTROL = 0xE000_E000
SYSTICK_VALUE, RESET_CONTROL = 0x018, 0xD0C
INSTALL = {"qemu": "install qemu-system-arm", "unicorn": 'run pip install "swarmfit[firmware]"'}


class Crashed(DeployError):
    """The firmware faulted or hung."""


class Emulator(ABC):
    name: ClassVar[str]
    times_quickly: ClassVar[bool]
    """Whether every vector can be timed, or only a sample."""

    def __init__(self, core: Core) -> None:
        self.core = core

    @staticmethod
    def find(wanted: str, core: Core) -> "Emulator":
        if wanted != "unicorn" and shutil.which(QEMU):
            return Qemu(core)
        if wanted != "qemu" and find_spec("unicorn"):
            return Unicorn(core)
        fix = INSTALL.get(wanted) or f"{INSTALL['unicorn']}, or {INSTALL['qemu']}"
        raise DeployError(f"No emulator was found (emulator = {wanted!r}). To verify firmware, {fix}.")

    @abstractmethod
    def run(self, flash: bytes, job: bytes, size: int, timed: float, seconds: float) -> tuple[bytes, float]:
        """`size` bytes of the job's memory after the run, and SysTick's ticks to an instruction.

        `timed` bounds the instructions that will be timed at once, or is 0 if none will be.
        """

    def _hung(self, seconds: float) -> Crashed:
        return Crashed(f"The firmware hung: it had not finished after {seconds:.0f} s under {self.name}.")


class Qemu(Emulator):
    name = "qemu"
    times_quickly = True

    def run(self, flash: bytes, job: bytes, size: int, timed: float, seconds: float) -> tuple[bytes, float]:
        # An instruction takes 2 ** shift ns. The more, the finer the count, until SysTick's 24 bits wrap.
        shift = next((n for n in range(8, 0, -1) if timed * self.core.megahertz * 2**n / 1000 < 2**24), 0)
        command = [
            *(QEMU, "-M", self.core.machine, "-nodefaults", "-display", "none", "-qmp", "stdio", "-S"),
            *("-action", "reboot=shutdown,shutdown=pause", "-icount", f"shift={shift},align=off,sleep=off"),
            *("-global", f"nrf51-soc.flash-size={FLASH_BYTES}"),
            *("-global", f"nrf51-soc.sram-size={JOB + JOB_BYTES - RAM}"),
            *("-device", "loader,file=flash,force-raw=on", "-device", f"loader,file=job,addr={JOB},force-raw=on"),
        ]
        with disk.writing(), tempfile.TemporaryDirectory(prefix="swarmfit-") as scratch:
            Path(scratch, "flash").write_bytes(flash)
            Path(scratch, "job").write_bytes(job)
            said = self._converse(command, scratch, size, seconds)
            answer = Path(scratch, "answer")
            if not answer.exists() and not disk.is_full(Path(scratch)):
                raise Crashed(f"QEMU stopped early, or the firmware locked it up. It said: {said[-500:]}")
            if not answer.exists() or answer.stat().st_size < size:
                raise disk.full_scratch()
            return answer.read_bytes(), self.core.megahertz * 2**shift / 1000

    def _converse(self, command: list[str], scratch: str, size: int, seconds: float) -> str:
        """Starts the processor, and saves memory once it stops. Returns whatever else QEMU printed."""
        pipe, said, late = subprocess.PIPE, "", threading.Event()
        try:
            process = subprocess.Popen(
                command, cwd=scratch, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0
            )
        except OSError as error:
            raise DeployError(f'QEMU did not start: {error}. Reinstall it, or set emulator = "unicorn".') from None

        def send(execute: str, **arguments: Any) -> None:
            assert process.stdin
            with suppress(OSError):  # it has quit, and its output says why
                process.stdin.write(json.dumps({"execute": execute, "arguments": arguments}).encode())

        def give_up() -> None:
            late.set()
            process.kill()

        timer = threading.Timer(seconds, give_up)
        with process:
            try:
                timer.start()
                send("qmp_capabilities")
                send("cont")
                for line in process.stdout or ():
                    if b'"STOP"' in line:
                        send("memsave", val=JOB, size=size, filename="answer")
                        send("quit")
                    elif not line.startswith(b"{"):
                        said += line.decode(errors="replace")
            finally:
                timer.cancel()
                process.kill()
        if late.is_set():
            raise self._hung(seconds)
        return said.strip()


class Unicorn(Emulator):
    name = "unicorn"
    times_quickly = False

    def run(self, flash: bytes, job: bytes, size: int, timed: float, seconds: float) -> tuple[bytes, float]:
        import unicorn

        cpu, executed, finished = processor(self.core), 0, False

        @cache
        def instructions(address: int, length: int) -> int:
            count, end = 0, address + length
            while address < end:
                count, address = count + 1, address + (4 if flash[address + 1] >= 0xE8 else 2)
            return count

        def count(_: Any, address: int, length: int, __: Any) -> None:
            nonlocal executed
            executed += instructions(address, length)

        def read(_: Any, offset: int, *__: Any) -> int:
            return -executed % 2**24 if offset == SYSTICK_VALUE else 0

        def write(_: Any, offset: int, *__: Any) -> None:
            nonlocal finished
            if offset == RESET_CONTROL:
                finished = True
                cpu.emu_stop()

        for address, length, content in ((0, FLASH_BYTES, flash), (RAM, RAM_BYTES, b""), (JOB, JOB_BYTES, job)):
            cpu.mem_map(address, length)
            cpu.mem_write(address, content)
        cpu.mmio_map(SYSTEM_CONTROL, 0x1000, read, None, write, None)
        if timed:  # by the block, because a hook on each instruction misses those that an IT block skips
            cpu.hook_add(unicorn.UC_HOOK_BLOCK, count, begin=0, end=len(flash))
        try:
            cpu.emu_start(reset(cpu), 2**32 - 2, timeout=int(seconds * 1e6))
        except unicorn.unicorn.UcError as error:
            raise Crashed(f"The firmware faulted under unicorn: {error}.") from None
        if not finished:
            raise self._hung(seconds)
        return bytes(cpu.mem_read(JOB, size)), 1


def processor(core: Core) -> Any:
    """A unicorn processor without memory."""
    import unicorn

    cpu = unicorn.unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
    cpu.ctl_set_cpu_model(getattr(unicorn.arm_const, core.unicorn))
    return cpu


def reset(cpu: Any, vectors: int = 0) -> int:
    """Sets the stack pointer from the vector table, and returns where to start."""
    import unicorn

    table = cpu.mem_read(vectors, 8)
    cpu.reg_write(unicorn.arm_const.UC_ARM_REG_SP, int.from_bytes(table[:4], "little"))
    return int.from_bytes(table[4:], "little")
