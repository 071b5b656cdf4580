"""The MKL36Z64 and the S32K144, on their register models."""

import io
import shutil
import subprocess

import numpy as np
import pytest
import unicorn
from elftools.elf.elffile import ELFFile
from intelhex import IntelHex

from swarmfit import DeployError, Graph, ops
from swarmfit_cortexm import building
from swarmfit_cortexm.blob import Blob
from swarmfit_cortexm.nxp import s32k144
from swarmfit_cortexm.nxp.kl36z64 import KL36Z64
from swarmfit_cortexm.nxp.s32k144 import S32K144
from swarmfit_cortexm.protocol import Device
from swarmfit_cortexm.target import CortexM0
from tests.targets.cortexm.graphs import brief_for, cnn, committee, conv, dense, mlp, opening
from tests.targets.cortexm.tools import STRICT, command, deploy, need

CODE = 30_000


class PowerCut(Exception):
    pass


@pytest.mark.parametrize(("kind", "last_word"), [(KL36Z64, 0xFFFFFFFE), (S32K144, 0xFFFF7FFE)])
def test_the_three_images_agree_and_leave_the_chip_unsecured(kind, last_word, versions):
    version = versions(kind)[0]
    binary = (version.folder / "firmware.bin").read_bytes()
    assert IntelHex(str(version.folder / "firmware.hex")).tobinstr() == binary
    for segment in ELFFile(io.BytesIO((version.folder / "firmware.elf").read_bytes())).iter_segments("PT_LOAD"):
        assert binary[segment["p_paddr"] :].startswith(segment.data())
    assert np.frombuffer(binary[0x400:0x410], "<u4").tolist() == [0xFFFFFFFF] * 3 + [last_word]
    assert "register" in version.deployment.notes[-1] and "Nothing has run on silicon" in version.deployment.notes[-1]


@pytest.mark.parametrize("kind", [KL36Z64, S32K144])
def test_the_example_builds_again_from_its_folder_without_a_warning(kind, versions, tmp_path):
    need("make", "arm-none-eabi-gcc", "arm-none-eabi-objcopy")
    folder = shutil.copytree(versions(kind)[0].folder, tmp_path / "moved")
    command("make", "-C", folder / "example")
    command("arm-none-eabi-objcopy", "-O", "binary", folder / "example" / "firmware.elf", tmp_path / "again.bin")
    assert (tmp_path / "again.bin").read_bytes() == (folder / "firmware.bin").read_bytes()
    sources = (folder / "example").glob("*.c")
    command("arm-none-eabi-gcc", *kind.board.core.gcc, "-ffreestanding", *STRICT, "-fsyntax-only", *sources)


@pytest.mark.parametrize(
    ("file", "old", "new", "links"),
    [
        ("board.c", ".FlashConfig", ".flash_configuration", True),
        ("board.c", ".FlashConfig", ".FlashConfiguration", False),
        ("board.c", "flash_configuration[4]", "flash_configuration[5]", False),
        ("firmware.ld", "ORIGIN = 0x0,", "ORIGIN = 0x100,", False),
        ("firmware.ld", ". = 0x400;", "", False),
    ],
)
@pytest.mark.parametrize("kind", [KL36Z64, S32K144])
def test_an_edit_that_moves_the_configuration_field_does_not_link(kind, file, old, new, links, versions, tmp_path):
    need("make", "arm-none-eabi-gcc")
    edited = shutil.copytree(versions(kind)[0].folder, tmp_path / "edited") / "example" / file
    assert old in edited.read_text()
    edited.write_text(edited.read_text().replace(old, new))
    made = subprocess.run(["make", "-C", edited.parent], capture_output=True, text=True)
    assert (made.returncode == 0) == links
    assert links or "must be the 16 bytes at 0x400" in made.stderr


def test_an_adc_that_never_ends_its_calibration_does_not_hang_the_firmware(versions):
    class Stuck(S32K144.register_model):
        def calibration_status(self):
            return 0x80

    version = versions(S32K144)[0]
    device = Device(Stuck(S32K144.board, (version.folder / "firmware.bin").read_bytes()))
    assert device.ask(f"p {CODE}") == ["0", str(version.count(CODE))]
    with pytest.raises(DeployError, match="ADC failed"):
        device.ask("a")


@pytest.mark.parametrize("kind", [KL36Z64, S32K144])
def test_a_power_cut_in_any_flash_command_boots_to_the_old_model_or_the_new(kind, versions):
    original, old, new = versions(kind)
    board, noise = kind.board, np.random.default_rng(0)

    class Failing(kind.register_model):
        commands_left = -1

        def change_flash(self, address, content):
            if self.commands_left == 0:
                before, after = (
                    np.frombuffer(each, np.uint8) for each in (self.flash[address:][: len(content)], content)
                )
                reached = noise.integers(256, size=len(content), dtype=np.uint8)
                super().change_flash(address, (before ^ (before ^ after) & reached).tobytes())
                raise PowerCut(address, address + len(content) - 1)
            self.commands_left -= 1
            super().change_flash(address, content)

    def boot(flash, torn):
        chip, unguarded = kind.register_model(board, flash), []

        def reading(cpu, *_):
            masked = cpu.reg_read(unicorn.arm_const.UC_ARM_REG_FAULTMASK)
            unguarded.append(not (masked and chip.values[s32k144.CCR] & 0x100))

        if kind is S32K144:  # reading a torn phrase is a bus fault there
            chip.cpu.hook_add(unicorn.UC_HOOK_MEM_READ, reading, begin=torn[0], end=torn[1])
        answer = Device(chip).ask(f"p {CODE}")
        assert not any(unguarded)
        return int(answer[1])

    chip = Failing(board, (original.folder / "firmware.bin").read_bytes())
    for version in (original, old):  # both slots are in use
        Device(chip).update(Blob.parse(version.blob, "blob"))
    commands, flash = (-1 - chip.commands_left) // 2, chip.flash
    assert commands > len(new.blob) // chip.program_bytes
    for cut in range(commands):
        chip = Failing(board, flash)
        chip.commands_left = cut
        with pytest.raises(PowerCut) as torn:
            Device(chip).update(Blob.parse(new.blob, "blob"))
        assert boot(chip.flash, torn.value.args) in (old.count(CODE), new.count(CODE))


@pytest.mark.parametrize(
    ("kind", "sound", "broken", "complaint"),
    [
        (KL36Z64, "SIM_COPC = 0;", "", "watchdog runs"),
        (KL36Z64, "SIM_SCGC4 |= UART0_CLOCK;", "", "before turning on its clock"),
        (KL36Z64, "UART0_BDL = 13;", "UART0_BDL = 11;", "baud"),
        (KL36Z64, "0xFFFFFFFEu", "0xFFFFFFFFu", "could lock the chip"),
        (KL36Z64, 'section(".ram_code"), ', "", "ran from flash"),
        (S32K144, "WDOG_CNT = 0xD928C520u;", "", "without unlocking"),
        (S32K144, "str r2, [r0], #4", "adds r0, #4", "left RAM unwritten"),
        (S32K144, "i < 7; i++) /* a cal", "i < 6; i++) /* a cal", "without first zeroing"),
        (S32K144, "await_bits(&ADC0_SC3, CAL, 0)", "1", "before a calibration"),
        (S32K144, "change_flash(PROGRAM_PHRASE", "change_flash(PROGRAM_LONGWORD", "could not write its flash"),
    ],
)
def test_the_register_models_catch_mistakes(kind, sound, broken, complaint, monkeypatch, tmp_path):
    source = building._source
    monkeypatch.setattr(building, "_source", lambda name: source(name).replace(sound, broken))
    graph, x = mlp([2, 1])
    built = deploy(graph, brief_for(graph, x), tmp_path, kind)
    assert not built.verified and complaint in built.notes[1]


@pytest.mark.parametrize(("kind", "compiler"), [(KL36Z64, "auto"), (KL36Z64, "zig"), (S32K144, "zig")])
def test_the_published_cnn_runs_and_updates_on_the_chips(kind, compiler, tmp_path):
    graph, x = cnn("sigmoid", "stochastic") if compiler == "auto" else cnn()
    built = deploy(graph, brief_for(graph, x, 0.25, "classification"), tmp_path, kind, compiler=compiler)
    assert built.verified and built.ram_bytes < 2200 and "flash driver" in built.notes[-1]
    # A debugger starts at the ELF file's entry, and the chip at its reset vector.
    entry = ELFFile(io.BytesIO((tmp_path / "firmware.elf").read_bytes()))["e_entry"]
    assert entry == int.from_bytes((tmp_path / "firmware.bin").read_bytes()[4:8], "little")


@pytest.mark.parametrize(("kind", "arithmetic"), [(KL36Z64, "int16"), (S32K144, "int32")])
def test_a_committee_of_cnns_needs_the_ram_of_one_member(kind, arithmetic, tmp_path):
    random = np.random.default_rng(0)
    x, relu = random.normal(size=(8, 2, 12, 12)), ops.Activation("relu")
    layers = (
        *(conv(random, 2, 3 * 8, 3), relu, committee([conv(random, 8, 6, 3) for _ in range(3)]), relu),
        *(ops.Pool("mean", 4, 4), committee([dense(random, 24, 5) for _ in range(3)]), relu, dense(random, 15, 1)),
    )
    graph = Graph(x.shape[1:], (*opening(x), *layers))
    built = deploy(graph, brief_for(graph, x, 0.5), tmp_path, kind, arithmetic=arithmetic)
    assert built.verified and built.ram_bytes < (2 * 144 + 8 * 100) * int(arithmetic[3:]) // 8 + 400


def test_a_model_that_does_not_fit_is_refused_with_the_byte_counts(tmp_path):
    graph, x = mlp([120, 120, 1], "relu")
    brief = brief_for(graph, x, 0.1)
    with pytest.raises(DeployError, match=r"needs 9\d,\d{3} bytes of flash.*has 65,536 and 8,192.*updates = false"):
        deploy(graph, brief, tmp_path / "slots", KL36Z64)
    assert deploy(graph, brief, tmp_path / "none", KL36Z64, updates=False).verified


def test_buffers_that_would_span_both_banks_of_ram_are_refused(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(4, 1, 62, 62))
    layers = conv(random, 1, 3, 3), ops.Activation("relu"), conv(random, 3, 1, 2), ops.Pool("mean", 8, 8)
    graph = Graph(x.shape[1:], (*opening(x), *layers, dense(random, 49, 1)))
    with pytest.raises(DeployError, match=r"3\d,\d{3} bytes of RAM in one piece.*32,768"):
        deploy(graph, brief_for(graph, x, 0.5), tmp_path, S32K144, arithmetic="int16")


def test_16_bit_codes_are_read_from_a_12_bit_adc_and_the_cost_is_told(versions):
    version = versions(S32K144)[0]
    chip = S32K144.register_model(S32K144.board, (version.folder / "firmware.bin").read_bytes())
    chip.level = 0.5
    assert Device(chip).ask("a") == ["32768", "0", str(version.count(32_768))]
    step = np.abs(np.diff(version.deployment.predict(np.arange(0, 2**16, 16)[:, None])[:, 0])).max()
    note = version.deployment.notes[-2]
    assert "left by 4" in note and f"up to {step:.3g}." in note and "guess" not in note


def test_a_guessed_adc_width_is_called_a_guess(tmp_path):
    x = np.array([[100.0], [15_000]])
    graph = Graph((1,), opening(x))
    note = deploy(graph, brief_for(graph, x), tmp_path, KL36Z64).notes[-2]
    assert "right by 2" in note and "14 bits are a guess" in note


def test_a_bare_core_takes_a_model_too_large_for_its_example_board(tmp_path):
    graph, x = mlp([400, 120, 1], "relu")
    built = deploy(graph, brief_for(graph, x, 0.2), tmp_path, CortexM0)
    assert built.verified and "example was not linked" in built.notes[-1]
