"""The target that a chip's plugin derives from."""

import shutil
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from swarmfit import DeployError
from swarmfit_cortexm.building import Build
from swarmfit_cortexm.chips import exercise
from swarmfit_cortexm.chips.registers import Misuse, RegisterModel
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.emulators import QEMU
from swarmfit_cortexm.target import Firmware
from swarmfit_cortexm.verification import Verdict


class Chip(Firmware):
    """Set `board`, and one or both of the ways to run the whole image. A deployment must pass each that it can run."""

    qemu_machine: ClassVar[str | None] = None
    """QEMU's board with this chip. Its first serial port must be the one that board.c drives."""
    register_model: ClassVar[type[RegisterModel] | None] = None

    def _example(self, build: Build, verdict: Verdict) -> list[str]:
        flash, component = build.example(self.board, verdict.stack_bytes).flash, build.component
        notes = ["The object that firmware.elf links was verified on the same core."]
        try:
            if self.qemu_machine:
                notes.append(self._boot(self.qemu_machine, flash, component))
            if self.register_model:
                notes.append(self._simulate(self.register_model, flash, component))
        except Misuse as failure:
            verdict.failures.append(str(failure))
        if not self.qemu_machine and not self.register_model:
            notes.append("Its start-up code and drivers were only built.")
        return [*self._adc_notes(component), " ".join([*notes, "Nothing has run on silicon."])]

    def _boot(self, machine: str, flash: bytes, component: Component) -> str:
        if not shutil.which(QEMU):
            return f"The whole image was not booted, as {QEMU} is not installed."
        try:
            exercise.on_qemu(machine, self.board, flash, component)
        except (Misuse, DeployError) as reason:
            raise Misuse(f"The example firmware failed on QEMU's {machine} board: {reason}") from None
        return (
            f"The whole image booted on QEMU's {machine} board and gave the same answers on its UART; "
            "its ADC and flash drivers were not run there."
        )

    def _simulate(self, model: type[RegisterModel], flash: bytes, component: Component) -> str:
        if not find_spec("unicorn"):
            return "Its start-up code and drivers were not run on the register model, as unicorn is not installed."
        try:
            exercise.on_registers(model, self.board, flash, component)
        except (Misuse, DeployError) as reason:
            where = f"the register model of the {self.board.title}"
            raise Misuse(f"The example firmware failed on {where}: {reason}") from None
        driver = ", and its flash driver," if self.options.updates else ""
        return f"Its start-up, UART and ADC code{driver} ran under unicorn against a model of the chip's registers."

    def _adc_notes(self, component: Component) -> list[str]:
        """What follows from a model whose codes have another width than this ADC's."""
        plan, own = component.plan, self.board.adc_bits
        if not (bits := plan.interface.sensor_bits) or bits == own:
            return []
        shift = f"{'left' if bits > own else 'right'} by {abs(bits - own)}"
        note = f"The model takes {bits}-bit codes and this ADC gives {own}: shift them {shift}, as the example does."
        if bits > own:
            counts = component.program.run(np.arange(2**own) << (bits - own))[0]
            step = (np.abs(np.diff(counts, axis=0)) * plan.interface.resolution).max()
            note += f" One step of the ADC then moves an output by up to {step:.3g}."
        if self.options.input_bits is None:
            note += (
                f" The {bits} bits are a guess from the data's range; set input_bits to those of the ADC that took it."
            )
        return [note]
