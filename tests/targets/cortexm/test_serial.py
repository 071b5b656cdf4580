"""The example firmware's serial protocol, from both ends."""

import json
import random
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
import serial
from serial import rfc2217

from swarmfit import DeployError, InputError
from swarmfit_cortexm import protocol
from swarmfit_cortexm.blob import Blob
from swarmfit_cortexm.nxp.kl36z64 import KL36Z64
from swarmfit_cortexm.protocol import Device
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.tools import HERE, command, host_program, need

CODE = 30_000


class Board:
    """QEMU with its UART on a loopback socket that the test opened."""

    def __init__(self, process, url):
        self.process, self.url = process, url
        self.monitor("qmp_capabilities")
        self._await_boot()

    def _await_boot(self):
        """QEMU holds back bytes that came before the firmware enabled its UART, until something else wakes it."""
        with serial.serial_for_url(self.url, timeout=0.05) as line:
            line.write(b"i\n")
            answer = b""
            for _ in range(400):
                self.monitor("query-status")
                if (answer := answer + line.readline()).endswith(b"\n"):
                    return
        pytest.fail("the firmware did not boot")

    def monitor(self, execute, **arguments):
        self.process.stdin.write(json.dumps({"execute": execute, "arguments": arguments}).encode())
        while b'"return"' not in (line := self.process.stdout.readline()):
            assert line and b'"error"' not in line

    def ask(self, request, expected="ok"):
        with serial.serial_for_url(self.url, timeout=20) as line:
            return Device(line).ask(request, expected)


@contextmanager
def powered(kind, *image):
    need("qemu-system-arm")
    with socket.create_server(("127.0.0.1", 0)) as server:
        arguments = [
            *("qemu-system-arm", "-M", kind.board.core.machine, "-nodefaults", "-display", "none", "-qmp", "stdio"),
            *("-chardev", f"socket,id=uart,fd={server.fileno()},server=on,wait=off,nodelay=on"),
            *("-serial", "chardev:uart", *map(str, image)),
        ]
        pipe = subprocess.PIPE
        with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, bufsize=0, pass_fds=[server.fileno()]) as process:
            try:
                yield Board(process, f"socket://127.0.0.1:{server.getsockname()[1]}")
            finally:
                process.kill()


@pytest.mark.parametrize("kind", [CortexM0, CortexM4])
def test_boot_predict_recalibrate_upload_reboot_predict(kind, versions, tmp_path):
    old, new, _ = versions(kind)
    assert old.count(CODE) != new.count(CODE)
    with powered(kind, "-kernel", old.folder / "firmware.elf") as board:
        assert board.ask(f"p {CODE}") == ["0", str(old.count(CODE))]
        board.ask("u", "more")  # an upload that was broken off
        assert "read them back" in kind(kind.Options()).upload(new.folder, board.url)
        board.monitor("memsave", val=0, size=kind.board.flash_bytes, filename=str(tmp_path / "flash"))
    with powered(kind, "-device", f"loader,file={tmp_path / 'flash'},force-raw=on") as board:
        assert board.ask(f"p {CODE}") == ["0", str(new.count(CODE))]


@pytest.fixture(scope="module")
def firmware(versions, tmp_path_factory):
    """The example on the host, under the sanitizers: from bytes sent to lines received."""
    folder = shutil.copytree(versions(CortexM0)[0].folder, tmp_path_factory.mktemp("serial") / "copy")
    program = host_program(folder, folder / "example" / "main.c", HERE / "host_board.c")
    return lambda sent: command(program, feed=sent).decode().splitlines()


def test_the_firmware_answers_each_line_with_one(firmware, versions):
    old = versions(CortexM0)[0]
    lowest, highest = old.count(-(2**31)), old.count(2**31 - 1)
    conversation = {
        f"  p  {CODE} \r\n": f"ok 0 {old.count(CODE)}",
        "p -2147483648\n": f"ok 1 {lowest}",
        "p 2147483647\r": f"ok 1 {highest}",
        "a\n": f"ok 32768 0 {old.count(32768)}",
        f"r {len(old.blob) - 3}\n": f"ok {old.blob[-3:].hex()}",
        **dict.fromkeys(["p\n", "p 1 2\n", "p 1x\n", "p -\n", "p 2147483648\n", "p 99999999999\n"], "error 9"),
        **dict.fromkeys(["r -1\n", f"r {len(old.blob)}\n", "d 00\n", "i i\n", "?\n"], "error 9"),
    }
    assert firmware("".join(conversation).encode()) == list(conversation.values())


def test_no_noise_on_the_line_upsets_the_firmware_or_changes_its_parameters(firmware, versions):
    old, new, _ = versions(CortexM0)
    chooser, noise = random.Random(0), b""
    upload = b"u\n" + b"".join(b"d %s\n" % new.blob[at : at + 64].hex().encode() for at in range(0, len(new.blob), 64))
    for _ in range(1500):
        at = chooser.randrange(4, len(upload) - 2)
        noise += chooser.choice(
            [
                upload[:at] + b"\n?\n",
                upload[:at] + chooser.choice([b"g", b"\0", b"00", b"f" * 300]) + upload[at:],
                chooser.randbytes(40),
                bytes(chooser.choices(b"pruida -0123456789\n", k=40)),
            ]
        )
    _, layout, _, crc = Blob.parse(old.blob, "old").header
    answers = firmware(noise + b"\n?\ni\n" + upload + b"p %d\n" % CODE)
    assert all(answer.split()[0] in ("ok", "more", "error") for answer in answers)
    assert [answer for answer in answers if answer.startswith(f"ok 1 {layout} ")][-1] == f"ok 1 {layout} {crc}"
    assert answers[-2:] == ["ok", f"ok 0 {new.count(CODE)}"]


class Script:
    def __init__(self, answers):
        self.answers, self.sent = list(answers), b""

    def write(self, data):
        self.sent += data

    def read_until(self, expected, size):
        return self.answers.pop(0) if self.answers else b""


def faithful_answers(blob):
    chunks = [bytes(blob)[at : at + 64].hex().encode() for at in range(0, blob.size, 64)]
    greeting = [b"error 9\r\n", b"ok 1 %d 5\r\n" % blob.layout]
    return [*greeting, *[b"more\r\n"] * len(chunks), b"ok\r\n", *(b"ok %s\r\n" % chunk for chunk in chunks)]


def test_any_wrong_answer_stops_an_upload_with_a_message():
    blob, chooser = Blob(7, bytes(range(200))), random.Random(0)
    Device(Script(faithful_answers(blob))).update(blob)
    for _ in range(2000):
        answers = faithful_answers(blob)
        words = chooser.choices([b"ok", b"error", b"3", b"\xb2", b"-1", b"9" * 5000, b"00"], k=chooser.randrange(2, 5))
        at = chooser.randrange(1, len(answers))
        answers[at] = chooser.choice([b" ".join(words) + b"\n", chooser.randbytes(9) + b"\n", b"\n", answers[at][:-1]])
        with pytest.raises(DeployError):
            Device(Script(answers)).update(blob)


def test_nothing_is_sent_to_a_device_with_another_layout():
    script = Script(faithful_answers(Blob(8, bytes(8))))
    with pytest.raises(DeployError, match="nothing was sent"):
        Device(script).update(Blob(7, bytes(8)))
    assert b"u" not in script.sent


@pytest.mark.parametrize(("hangs_up", "message"), [(False, "did not answer"), (True, "broke")])
def test_a_silent_or_vanished_device_is_reported(hangs_up, message, monkeypatch):
    monkeypatch.setattr(protocol, "SECONDS", 5 if hangs_up else 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:

        def listen():
            with suppress(OSError), server.accept()[0] as connection:
                while connection.recv(100) and not hangs_up:
                    pass

        (thread := threading.Thread(target=listen)).start()
        with pytest.raises(DeployError, match=message):
            protocol.upload(Blob(7, bytes(8)), f"socket://127.0.0.1:{server.getsockname()[1]}")
        thread.join()


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial.rfc2217")
def test_an_upload_goes_through_an_rfc_2217_server(versions):
    old, new, _ = versions(KL36Z64)
    chip = KL36Z64.register_model(KL36Z64.board, (old.folder / "firmware.bin").read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as server, serial.serial_for_url("loop://") as settings:

        def serve():
            with server.accept()[0] as connection:
                manager = rfc2217.PortManager(settings, SimpleNamespace(write=connection.sendall))
                while received := connection.recv(1000):
                    chip.write(b"".join(manager.filter(received)))
                    while answer := chip.read_until(b"\n", 1000):
                        connection.sendall(b"".join(manager.escape(answer)))

        server.settimeout(20)
        (thread := threading.Thread(target=serve)).start()
        try:
            KL36Z64(KL36Z64.Options()).upload(new.folder, f"rfc2217://127.0.0.1:{server.getsockname()[1]}")
        finally:
            thread.join()
        assert settings.baudrate == 115_200
    assert Device(chip).ask(f"p {CODE}") == ["0", str(new.count(CODE))]


def test_a_port_that_does_not_exist_is_bad_input(tmp_path):
    for port in (str(tmp_path / "tty"), "nonsense://"):
        with pytest.raises(InputError, match="Cannot open"):
            protocol.upload(Blob(7, bytes(8)), port)
