"""A chip from outside, on the public base: examples/stm32f405."""

import runpy
import sys

import numpy as np
import pytest
import unicorn
from intelhex import IntelHex

from swarmfit_cortexm import Chip, Misuse, Register, RegisterModel, boards
from swarmfit_cortexm.chips import booting
from swarmfit_cortexm.protocol import Device
from tests.targets.cortexm.graphs import brief_for, light_sensor, mlp, widened
from tests.targets.cortexm.tools import HERE, STRICT, command, deploy, need

EXAMPLE = HERE.parents[2] / "examples" / "stm32f405" / "swarmfit_stm32f405"
STM32F405 = runpy.run_path(str(EXAMPLE / "__init__.py"))["STM32F405"]
GRAPH, X = mlp([2, 1])

AHB1ENR, APB2ENR, MODER, AFRH = 0x4002_3830, 0x4002_3844, 0x4002_0000, 0x4002_0024
SR, DR, BRR, CR1 = range(0x4001_1000, 0x4001_1010, 4)
ADC = 0x4001_2000
KEYR, FLASH_SR, FLASH_CR = 0x4002_3C04, 0x4002_3C0C, 0x4002_3C10
SECTOR_STARTS = np.cumsum([0, 16, 16, 16, 16, 64, *[128] * 7]) * 1024


class Registers(RegisterModel):
    """What QEMU's board leaves out: clocks, pins, the ADC and the flash controller."""

    keys = ()

    def peripherals(self):
        uart, adc = (APB2ENR, 4), (APB2ENR, 8)
        return {
            **dict.fromkeys((AHB1ENR, APB2ENR), Register()),
            **dict.fromkeys((MODER, AFRH), Register(gate=(AHB1ENR, 0))),
            **dict.fromkeys((BRR, CR1), Register(gate=uart)),
            SR: Register(gate=uart, read=lambda: self.uart_status(0x80, 0x20)),
            DR: Register(gate=uart, read=self.uart_receive, write=self.uart_send),
            **dict.fromkeys((ADC + 0x08, ADC + 0x10), Register(gate=adc)),
            ADC: Register(gate=adc, read=lambda: 2 if self.values[ADC + 0x08] == 0x4000_0001 else 0),
            ADC + 0x4C: Register(gate=adc, read=lambda: int(self.level * 4096)),
            KEYR: Register(write=self.take_key),
            FLASH_SR: Register(read=lambda: 0),
            FLASH_CR: Register(write=self.control_flash),
        }

    def baud(self):
        connected = self.values[MODER] >> 18 & 15 == 0b1010 and self.values[AFRH] >> 4 & 0xFF == 0x77
        return 16e6 / self.values[BRR] if connected and self.values[CR1] == 0x200C else 0

    def take_key(self, key):
        self.keys = (*self.keys, key)

    def control_flash(self, value):
        if self.keys != (0x4567_0123, 0xCDEF_89AB):
            raise Misuse("it used the flash controller without unlocking it once")
        if value >> 31:
            self.keys = ()
        if value & 0x1_0002 == 0x1_0002:
            start, end = map(int, SECTOR_STARTS[value >> 3 & 15 :][:2])
            self.change_flash(self.board.flash_origin + start, b"\xff" * (end - start))
        writable = unicorn.UC_PROT_WRITE if value & 1 else 0
        access = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC | writable
        self.cpu.mem_protect(self.board.flash_origin, self.board.flash_bytes, access)


@pytest.mark.parametrize("compiler", ["gcc", "zig"])
def test_the_stm32f405_boots_on_qemu_and_answers_on_its_uart(compiler, tmp_path):
    need("qemu-system-arm", "arm-none-eabi-gcc")
    graph, x = light_sensor()
    options = {"compiler": compiler, "input_bits": 16, "output_resolution": 0.01}
    built = deploy(widened(graph), brief_for(graph, x), tmp_path, STM32F405, **options)
    assert built.verified and "booted on QEMU's netduinoplus2" in built.notes[-1]
    records = IntelHex(str(tmp_path / "firmware.hex"))
    assert records.minaddr() == 0x0800_0000
    with booting.booted("netduinoplus2", records.minaddr(), records.tobinstr()) as line:
        status, count = Device(line).ask("p 30000")
    assert status == "0" and int(count) / 100 == pytest.approx(graph.predict(np.array([[30_000]]))[0, 0], rel=1e-3)
    board = tmp_path / "example" / "board.c"
    command("arm-none-eabi-gcc", *STM32F405.board.core.gcc, "-ffreestanding", *STRICT, "-fsyntax-only", board)


def test_its_adc_and_flash_drivers_run_on_a_register_model(tmp_path):
    class Modelled(STM32F405):
        qemu_machine = None
        register_model = Registers

    built = deploy(GRAPH, brief_for(GRAPH, X), tmp_path, Modelled)
    assert built.verified and "flash driver" in built.notes[-1], built.notes
    flash = (tmp_path / "firmware.bin").read_bytes()
    chip = Registers(STM32F405.board, flash.ljust(2**20, b"\0"))
    Device(chip).ask("u", "more")
    Device(chip).ask(f"d {(tmp_path / 'parameters.bin').read_bytes()[:8].hex()}", "more")
    assert chip.flash.index(b"\xff" * 16, len(flash)) == SECTOR_STARTS[10] and not any(chip.flash[SECTOR_STARTS[11] :])


@pytest.mark.parametrize(("machine", "complaint"), [("netduinoplus2", "did not answer"), ("no-such", "QEMU said")])
def test_an_image_that_stays_silent_on_qemu_fails_verification(machine, complaint, monkeypatch, tmp_path):
    need("qemu-system-arm")
    monkeypatch.setattr(booting, "SECONDS", 0.5 if machine == "netduinoplus2" else 20)
    (source := tmp_path / "mute.c").write_text((EXAMPLE / "board.c").read_text().replace("UE | TE | RE", "TE | RE"))

    class Mute(Chip):
        board = STM32F405.board._replace(source=source)
        qemu_machine = machine

    built = deploy(GRAPH, brief_for(GRAPH, X), tmp_path / "out", Mute)
    assert not built.verified and complaint in built.notes[1]


@pytest.mark.parametrize(("machine", "note"), [("microbit", "booted"), (None, "only built")])
def test_a_chip_says_how_much_of_it_was_run(machine, note, tmp_path):
    need("qemu-system-arm")

    class Nrf51(Chip):
        board = boards.MICROBIT
        qemu_machine = machine

    built = deploy(GRAPH, brief_for(GRAPH, X), tmp_path, Nrf51)
    assert built.verified and note in built.notes[-1]


def test_listing_the_targets_loads_none_of_them_and_a_chip_needs_no_unicorn():
    script = (
        "import sys, swarmfit_cortexm; swarmfit_cortexm.swarmfit_targets(); assert 'jinja2' not in sys.modules;"
        "import swarmfit_cortexm.nxp.s32k144; assert 'unicorn' not in sys.modules"
    )
    command(sys.executable, "-c", script)
