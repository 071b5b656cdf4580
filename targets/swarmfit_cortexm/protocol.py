"""The computer's side of the example firmware's serial protocol. templates/main.c.j2 is the other."""

from typing import Protocol

from swarmfit import DeployError, InputError
from swarmfit_cortexm.blob import Blob

VERSION = 1
BAUD = 115_200
SECONDS = 5  # for any one answer; erasing the largest slot takes less
CHUNK_BYTES = 64
LONGEST_LINE = 2**16
REFUSALS = {
    "1": "it does not know this blob format",
    "2": "the blob is for another model or arithmetic",
    "3": "the blob arrived damaged",
    "4": "it could not write its flash, or was built with updates = false",
    "8": "its ADC failed, or it has none",
    "9": "it did not understand the request",
}


class Line(Protocol):
    """The part of a pyserial port that is used."""

    def write(self, data: bytes, /) -> object: ...
    def read_until(self, expected: bytes, size: int, /) -> bytes: ...


class Device:
    def __init__(self, line: Line) -> None:
        self.line = line

    def ask(self, request: str, expected: str = "ok") -> list[str]:
        """The words of the answer after the `expected` one."""
        self.line.write(f"{request}\n".encode())
        return self._words(self._listen(), expected)

    def identify(self) -> tuple[int, int]:
        """The layout and CRC of the parameters in use."""
        # The device may be anywhere in an earlier conversation. One senseless line ends that, and is refused.
        self.line.write(b"?\n")
        answer = self._listen()
        self.line.write(b"i\n")
        for _ in range(8):
            words = answer.split()
            if len(words) == 4 and words[0] == "ok" and answer.isascii() and "".join(words[1:]).isdigit():
                if int(words[1][:9]) != VERSION:
                    raise DeployError(f"The device speaks protocol {words[1][:9]}, not {VERSION}. Upgrade swarmfit.")
                return int(words[2][:12]), int(words[3][:12])
            answer = self._listen()
        raise _strange(answer)

    def update(self, blob: Blob) -> None:
        """Sends the blob and reads it back."""
        if (layout := self.identify()[0]) != blob.layout:
            raise DeployError(
                f"The device runs layout {layout:08X} and these parameters are for {blob.layout:08X}, so nothing was "
                "sent. Flash this run's firmware, or upload from the run that the device was flashed with."
            )
        data = bytes(blob)
        chunks = {start: data[start : start + CHUNK_BYTES].hex() for start in range(0, len(data), CHUNK_BYTES)}
        self.ask("u", "more")
        for start, chunk in chunks.items():
            if extra := self.ask(f"d {chunk}", "more" if start + CHUNK_BYTES < len(data) else "ok"):
                raise _strange(" ".join(extra))
        for start, chunk in chunks.items():
            if self.ask(f"r {start}") != [chunk]:
                raise DeployError(f"What the device holds differs from the blob, from byte {start} on. Upload again.")

    def _listen(self) -> str:
        answer = self.line.read_until(b"\n", LONGEST_LINE)
        if not answer.endswith(b"\n"):
            raise DeployError(
                f"The device did not answer within {SECONDS} s. Check the port, the power, and that it runs the "
                f"example firmware at {BAUD} baud. An unfinished update leaves its old parameters in use."
            )
        return answer.decode("ascii", errors="replace").strip()

    @staticmethod
    def _words(answer: str, expected: str) -> list[str]:
        first, *rest = answer.split() or [""]
        if first == "error" and len(rest) == 1 and rest[0] in REFUSALS:
            raise DeployError(f"The device refused: {REFUSALS[rest[0]]}. It keeps its old parameters.")
        if first != expected:
            raise _strange(answer)
        return rest


def _strange(answer: str) -> DeployError:
    return DeployError(f"The device answered {answer[:60]!r}. Check that it runs the example firmware at {BAUD} baud.")


def upload(blob: Blob, port: str) -> None:
    try:
        import serial
    except ImportError:
        raise DeployError('Uploading needs pyserial. Run pip install "swarmfit[firmware]".') from None
    # pyserial's RFC 2217 client refuses a write timeout. Its socket has one of its own.
    write_timeout = None if port.lower().startswith("rfc2217://") else SECONDS
    try:
        line = serial.serial_for_url(port, BAUD, timeout=SECONDS, write_timeout=write_timeout)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open the port {port!r}: {error}. Name one such as /dev/ttyACM0 or COM3.") from None
    try:
        with line:
            line.reset_input_buffer()
            Device(line).update(blob)
    except OSError as error:
        raise DeployError(f"The connection to {port} broke: {error}. Upload again.") from None
