"""A whole image on one of QEMU's boards, with its first UART on a pair of pipes."""

import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarmfit import DeployError
from swarmfit_cortexm import disk
from swarmfit_cortexm.emulators import QEMU

SECONDS = 20  # to boot, and then for each answer
KNOCK_SECONDS = 0.05


class PipedLine:
    """To a `protocol.Device` it is a serial line."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process, self._lines = process, queue.SimpleQueue[bytes]()
        self.listener = threading.Thread(target=self._listen)
        self.listener.start()

    def write(self, data: bytes, /) -> None:
        assert self._process.stdin
        with suppress(OSError):  # QEMU has quit, and no answer will come
            self._process.stdin.write(data)

    def read_until(self, expected: bytes, size: int, /) -> bytes:
        return self._next_line(SECONDS)[:size]

    def await_boot(self) -> bool:
        """A UART drops what comes before it is enabled, so this knocks until there is an answer."""
        deadline = time.monotonic() + SECONDS
        while time.monotonic() < deadline and self._process.poll() is None:
            self.write(b"?\n")
            if self._next_line(KNOCK_SECONDS):
                self.write(b"i\n")  # its answer comes after those to any knocks that were waiting
                while (answer := self._next_line(SECONDS)).startswith(b"error"):
                    pass
                return bool(answer)
        return False

    def _next_line(self, seconds: float) -> bytes:
        try:
            return self._lines.get(timeout=seconds)
        except queue.Empty:
            return b""

    def _listen(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(b"")


@contextmanager
def booted(machine: str, origin: int, flash: bytes) -> Iterator[PipedLine]:
    """Once the image, loaded at `origin`, answers on its UART."""
    command = [
        *(QEMU, "-M", machine, "-nodefaults", "-display", "none", "-no-reboot"),
        *("-icount", "shift=auto"),  # its timers wake QEMU, which may otherwise miss that the UART has been enabled
        *("-chardev", "stdio,id=uart,signal=off", "-serial", "chardev:uart"),
        *("-device", f"loader,file=flash,addr={origin},force-raw=on"),
    ]
    with disk.writing(), tempfile.TemporaryDirectory(prefix="swarmfit-") as scratch:
        Path(scratch, "flash").write_bytes(flash)
        log, pipe = Path(scratch, "log"), subprocess.PIPE
        with (
            log.open("wb") as errors,
            subprocess.Popen(command, cwd=scratch, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0) as process,
        ):
            line = PipedLine(process)
            try:
                if not line.await_boot():
                    said = log.read_text(errors="replace").strip()[-500:]
                    raise DeployError("it did not answer on its UART." + (f" QEMU said: {said}" if said else ""))
                yield line
            finally:
                process.kill()
                line.listener.join()
