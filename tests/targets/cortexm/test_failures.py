"""Verification that must fail, and tools or firmware that misbehave."""

import errno
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from swarmfit import DeployError, InputError
from swarmfit_cortexm import emulators, toolchain, verification
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.target import CortexM0, CortexM4
from tests.targets.cortexm.graphs import brief_for, light_sensor, mlp
from tests.targets.cortexm.tools import HERE, deploy, need, recalibrate

GRAPH, X = mlp([3, 5, 1])
BRIEF = brief_for(GRAPH, X)


def tamper(monkeypatch, change):
    """Edits the component's C on its way to the compiler."""
    render = Component.render

    def edited(self, template, **more):
        text = render(self, template, **more)
        return change(text, self) if template == "component.c" else text

    monkeypatch.setattr(Component, "render", edited)


def test_a_corrupted_weight_fails_verification(monkeypatch, tmp_path):
    def one_count_more(text, component):
        weights = component.program.stages[1].tables["unit"]["weight"][2].tolist()
        return text.replace(str(weights)[1:-1], str([weights[0] + 1, *weights[1:]])[1:-1])

    assert deploy(GRAPH, BRIEF, tmp_path / "sound").verified
    tamper(monkeypatch, one_count_more)
    built = deploy(GRAPH, BRIEF, tmp_path / "corrupt")
    assert not built.verified and "differs from the integer reference" in built.notes[1]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"arithmetic": "int16", "tolerance": 1e-6}, "Loosen tolerance"),
        ({"output_resolution": 0.1, "tolerance": 1e-3}, "finer output_resolution"),
    ],
)
def test_a_tolerance_that_is_not_met_fails_verification(options, reason, tmp_path):
    built = deploy(GRAPH, BRIEF, tmp_path, **options)
    assert not built.verified and reason in built.notes[1]


@pytest.mark.parametrize("emulator", ["qemu", "unicorn"])
@pytest.mark.parametrize(
    ("kind", "statement", "message"),
    [
        (CortexM0, "for (;;) {}", "hung"),
        (CortexM0, "__builtin_trap();", "faulted"),
        (CortexM4, "*(volatile int *)0x70000000 = 1;", "faulted"),
    ],
)
def test_firmware_that_hangs_or_faults_is_reported(kind, statement, message, emulator, monkeypatch, tmp_path):
    if emulator == "qemu":
        need("qemu-system-arm")
    monkeypatch.setattr(verification, "PATIENCE", 0.3 if message == "hung" else verification.PATIENCE)
    tamper(monkeypatch, lambda text, _: text.replace("*blob = active;", f"*blob = active; {statement}"))
    with pytest.raises(DeployError, match=message):
        deploy(GRAPH, BRIEF, tmp_path, kind, emulator=emulator)


def test_a_compiler_error_is_passed_on(monkeypatch, tmp_path):
    tamper(monkeypatch, lambda text, _: text + "#error spoilt\n")
    with pytest.raises(DeployError, match=r"(?s)could not build.*spoilt"):
        deploy(GRAPH, BRIEF, tmp_path)


def test_a_disk_that_fills_under_the_emulator_is_named(monkeypatch, tmp_path):
    need("qemu-system-arm")
    converse = emulators.Qemu._converse

    def cut_short(self, command, scratch, *rest):
        said = converse(self, command, scratch, *rest)
        os.truncate(Path(scratch, "answer"), 4096)
        return said

    monkeypatch.setattr(emulators.Qemu, "_converse", cut_short)
    with pytest.raises(DeployError, match=r"no space left.*temporary folder"):
        deploy(GRAPH, BRIEF, tmp_path)


def test_a_disk_that_fills_under_the_compiler_is_named(monkeypatch, tmp_path):
    compiler = tmp_path / "arm-none-eabi-gcc"
    compiler.write_text("#!/bin/sh\necho 'fatal error: error writing to demo.s: No space left on device' >&2; exit 1\n")
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeployError, match=r"no space left.*temporary folder"):
        deploy(GRAPH, BRIEF, tmp_path / "out")


@pytest.mark.parametrize("name", ["demo.c", "firmware.hex", "verification.bin"])
def test_a_disk_that_fills_under_the_output_is_named(name, monkeypatch, tmp_path):
    opened = Path.open

    def full(path, *arguments, **keywords):
        if path == tmp_path / name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return opened(path, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", full)
    with pytest.raises(DeployError, match=f"no space left to write in {tmp_path}"):
        deploy(GRAPH, BRIEF, tmp_path)


@pytest.mark.parametrize("stored", [None, HERE / "format-1"])
def test_a_cut_or_damaged_verification_image_is_named(stored, versions, tmp_path):
    folder = shutil.copytree(stored or versions(CortexM0)[0].folder, tmp_path / "copy")
    image, (graph, x) = (folder / "verification.bin").read_bytes(), light_sensor()
    cut = [image[:size] for size in (*range(0, len(image), 4), len(image) - 1)]
    for damaged in (*cut, image[:4] + bytes(4) + image[8:]):
        (folder / "verification.bin").write_bytes(damaged)
        with pytest.raises(InputError, match=r"verification\.bin is damaged or cut short"):
            recalibrate(graph, brief_for(graph, x), folder, tmp_path / "new", emulator="unicorn")


def test_missing_tools_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeployError, match="install qemu-system-arm"):
        deploy(GRAPH, BRIEF, tmp_path, emulator="qemu")
    with pytest.raises(DeployError, match="install arm-none-eabi-gcc"):
        deploy(GRAPH, BRIEF, tmp_path, compiler="gcc")
    monkeypatch.setattr(toolchain, "find_spec", lambda _: None)
    with pytest.raises(DeployError, match=r"No compiler.*swarmfit\[firmware\]"):
        deploy(GRAPH, BRIEF, tmp_path)
    monkeypatch.setattr(emulators, "find_spec", lambda _: None)
    with pytest.raises(DeployError, match=r"No emulator.*swarmfit\[firmware\]"):
        deploy(GRAPH, BRIEF, tmp_path)


def test_the_python_packages_alone_are_enough_and_leave_nothing_behind(monkeypatch, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for variable in ("PATH", "TMPDIR"):
        monkeypatch.setenv(variable, str(empty))
    monkeypatch.setattr(tempfile, "tempdir", str(empty))
    monkeypatch.chdir(empty)
    built = deploy(GRAPH, BRIEF, tmp_path / "out")
    assert built.verified and (built.emulator, built.details["compiler"]) == ("unicorn", "zig")
    assert not list(empty.iterdir())
