"""From a component to images: one to verify, two to weigh, and the example for a board."""

import io
from pathlib import Path

from intelhex import IntelHex

from swarmfit import DeployError
from swarmfit_cortexm import disk
from swarmfit_cortexm.boards import MPS2, SOURCES, Board
from swarmfit_cortexm.component import Component
from swarmfit_cortexm.emulators import FLASH_BYTES, JOB, RAM, RAM_BYTES
from swarmfit_cortexm.toolchain import Image, Toolchain

EMULATED = MPS2._replace(title="The emulators' memory", flash_bytes=FLASH_BYTES, ram_origin=RAM, ram_bytes=RAM_BYTES)
BOUNDLESS_BYTES = 2**26
CALLER_STACK, UPDATE_STACK = 96, 320  # what the example needs beneath a prediction, and for an update


class TooLarge(DeployError):
    """The example does not fit its board."""


class Build:
    """Every image links the one object compiled here. What users get is written to `folder` as well."""

    def __init__(self, component: Component, toolchain: Toolchain, folder: Path) -> None:
        self.component, self.toolchain, self.folder = component, toolchain, folder
        name = component.name
        self._write(f"{name}.h", component.render("component.h"))
        self._write(f"{name}.c", component.render("component.c"))
        self._write("example/startup.c", _source(SOURCES / "startup.c"))
        self._write("emulated.ld", component.render("link.ld", memory=EMULATED, slot=0), deliver=False)
        self.model, self.startup = toolchain.compile(f"{name}.c"), toolchain.compile("example/startup.c")

    def verification(self) -> bytes:
        """The ELF file that runs vectors through the component."""
        self._write("run-vectors.c", self.component.render("verification.c", job=JOB), deliver=False)
        return self.toolchain.link([self.startup, self.toolchain.compile("run-vectors.c"), self.model], "emulated.ld")

    def weigh(self, *functions: str) -> Image:
        """An image of these functions of the component and what they use, and nothing else."""
        first, *rest = (f"{self.component.name}_{function}" for function in functions)
        roots = [f"-Wl,-u,{name}" for name in rest]
        return Image.read(self.toolchain.link([self.model], "emulated.ld", *roots, entry=first))

    def example(self, board: Board, stack_bytes: int) -> Image:
        """Writes its sources, and firmware.elf, .hex and .bin."""
        component, plan = self.component, self.component.plan
        slot = board.slot_bytes(component.slot_bytes) if plan.options.updates else 0
        adc_bits = plan.interface.sensor_bits
        main = component.render(
            "main.c", updates=plan.options.updates, reads_adc=bool(adc_bits), adc_bits=adc_bits or board.adc_bits
        )
        self._write("example/main.c", main)
        for header in (SOURCES / "board.h", *board.headers):
            self._write(f"example/{header.name}", _source(header))
        self._write("example/board.c", _source(board.source))
        self._write("example/firmware.ld", component.render("link.ld", memory=board, slot=slot))
        self._write("example/Makefile", component.render("Makefile", toolchain=self.toolchain))
        objects = [self.startup, *map(self.toolchain.compile, ("example/board.c", "example/main.c")), self.model]

        # Linked first without limits, so that a misfit is told in bytes and not in the linker's words.
        boundless = board._replace(flash_bytes=BOUNDLESS_BYTES, ram_bytes=BOUNDLESS_BYTES)
        self._write("boundless.ld", component.render("link.ld", memory=boundless, slot=slot), deliver=False)
        stack_bytes = max(CALLER_STACK + 4 * len(plan.interface.resolution) + stack_bytes, UPDATE_STACK)
        unbounded = Image.read(self.toolchain.link(objects, "boundless.ld"))
        _require_fit(unbounded, board, slot, stack_bytes)
        if "add_pair" in component.program.routines:  # which loads words from odd places in its buffers
            _require_one_bank(unbounded, board)

        elf = self.toolchain.link(objects, "example/firmware.ld")
        image, text, records = Image.read(elf), io.StringIO(), IntelHex()
        records.frombytes(image.flash, board.flash_origin)
        records.write_hex_file(text)
        for suffix, content in {"elf": elf, "bin": image.flash, "hex": text.getvalue().encode()}.items():
            with disk.writing(self.folder):
                (self.folder / f"firmware.{suffix}").write_bytes(content)
        return image

    def _write(self, name: str, text: str, deliver: bool = True) -> None:
        with disk.writing():
            _write_text(self.toolchain.scratch / name, text)
        if deliver:
            with disk.writing(self.folder):
                _write_text(self.folder / name, text)


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _require_fit(image: Image, board: Board, slot: int, stack_bytes: int) -> None:
    flash, ram = len(image.flash) + 2 * slot, image.static_bytes + stack_bytes
    if flash <= board.flash_bytes and ram <= board.ram_bytes:
        return
    slots = f", two update slots of {slot:,} included," if slot else ""
    fix = "Set updates = false, train" if len(image.flash) <= board.flash_bytes and ram <= board.ram_bytes else "Train"
    raise TooLarge(
        f"The firmware needs {flash:,} bytes of flash{slots} and {ram:,} of RAM, but {board.title} has "
        f"{board.flash_bytes:,} and {board.ram_bytes:,}. {fix} a smaller model, or loosen tolerance."
    )


def _require_one_bank(image: Image, board: Board) -> None:
    if board.first_bank_bytes and image.static_bytes > board.first_bank_bytes:
        raise TooLarge(
            f"The firmware needs {image.static_bytes:,} bytes of RAM in one piece, but {board.title} has two banks and "
            f"the larger holds {board.first_bank_bytes:,}. Train a smaller model."
        )
