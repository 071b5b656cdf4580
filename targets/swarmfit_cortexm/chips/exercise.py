"""Taking a chip's example firmware through its life: boot, predict, measure, update, and boot again."""

from math import prod

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.blob import SEAL_BYTES
from swarmfit_cortexm.boards import Board
from swarmfit_cortexm.chips.booting import booted
from swarmfit_cortexm.chips.registers import Misuse, RegisterModel
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.protocol import Device

LEVEL = 0.618  # at the ADC's pin


def on_qemu(machine: str, board: Board, flash: bytes, component: Component) -> None:
    """Few of QEMU's boards model their ADC or let their flash be written, so this only predicts."""
    with booted(machine, board.flash_origin, flash) as line:
        device = Device(line)
        if device.identify() != (component.blob.layout, component.blob.header[3]):
            raise Misuse("it does not name its own parameters")
        _predict(device, component)


def on_registers(model: type[RegisterModel], board: Board, flash: bytes, component: Component) -> None:
    chip = model(board, flash)
    _predict(Device(chip), component)
    _measure(chip, component)
    if component.plan.options.updates:
        Device(chip).update(component.blob)
        first_slot = board.flash_bytes - 2 * board.slot_bytes(component.slot_bytes)
        stored = chip.flash[first_slot + SEAL_BYTES :]
        if not chip.flash.startswith(flash) or not stored.startswith(bytes(component.blob)):
            raise Misuse("an update did not end up in the first slot alone")
        _predict(Device(model(board, chip.flash)), component)


def _predict(device: Device, component: Component) -> None:
    probes = component.plan.probes.codes
    vectors = 4 if prod(component.plan.interface.shape) < 100 else 1
    for codes in probes[:: -(-len(probes) // vectors)]:
        if device.ask(f"p {' '.join(map(str, codes.ravel()))}") != _answer(component, codes):
            raise Misuse("a prediction over the UART differs from the integer reference")


def _measure(chip: RegisterModel, component: Component) -> None:
    chip.level = LEVEL
    own_bits, model_bits = chip.board.adc_bits, component.plan.interface.sensor_bits
    code = int(LEVEL * 2**own_bits) << (model_bits or own_bits) >> own_bits
    prediction = _answer(component, np.array(code)) if model_bits else []
    if Device(chip).ask("a") != [str(code), *prediction]:
        raise Misuse("its answer to a reading of the ADC is wrong")


def _answer(component: Component, codes: Array) -> list[str]:
    counts, status = component.program.run(codes.reshape(1, *component.plan.interface.shape))
    return [str(number) for number in (status[0], *counts[0])]
