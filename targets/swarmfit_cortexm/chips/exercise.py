"""Taking a chip's example firmware through its life on the register model: boot, predict, update, boot again."""

from math import prod

import numpy as np

from swarmfit import Array, DeployError
from swarmfit_cortexm.blob import SEAL_BYTES
from swarmfit_cortexm.boards import KL36Z64, S32K144, Board
from swarmfit_cortexm.chips import kl36z64, s32k144
from swarmfit_cortexm.chips.chip import Chip, Misuse
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.protocol import Device

MODELS: dict[Board, type[Chip]] = {KL36Z64: kl36z64.KL36Z64, S32K144: s32k144.S32K144}
LEVEL = 0.618


def exercise(board: Board, flash: bytes, component: Component) -> str | None:
    """What went wrong, if anything did."""
    try:
        chip = MODELS[board](board, flash)
        _predict(chip, component)
        if component.plan.options.updates:
            Device(chip).update(component.blob)
            slot = board.flash_bytes - 2 * board.slot_bytes(component.slot_bytes)
            if not chip.flash.startswith(flash) or not chip.flash[slot + SEAL_BYTES :].startswith(
                bytes(component.blob)
            ):
                raise Misuse("an update did not end up in the first slot alone")
            _predict(MODELS[board](board, chip.flash), component)
    except (Misuse, DeployError) as reason:
        return f"The example firmware failed on the register model of the {board.title}: {reason}"
    return None


def _predict(chip: Chip, component: Component) -> None:
    device, interface, probes = Device(chip), component.plan.interface, component.plan.probes.codes

    def expected(codes: Array) -> list[str]:
        counts, status = component.program.run(codes.reshape(1, *interface.shape))
        return [str(number) for number in (status[0], *counts[0])]

    for codes in probes[:: -(-len(probes) // (4 if prod(interface.shape) < 100 else 1))]:
        if device.ask(f"p {' '.join(map(str, codes.ravel()))}") != expected(codes):
            raise Misuse("a prediction over the UART differs from the integer reference")
    chip.level, bits = LEVEL, interface.sensor_bits
    code = int(LEVEL * 2**chip.board.adc_bits) << (bits or chip.board.adc_bits) >> chip.board.adc_bits
    if device.ask("a") != [str(code), *(expected(np.array(code)) if bits else ())]:
        raise Misuse("its answer to a reading of the ADC is wrong")
