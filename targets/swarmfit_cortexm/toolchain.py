"""Compiling and linking, with arm-none-eabi-gcc or the ziglang package."""

import io
import os
import shutil
import subprocess
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from swarmfit import DeployError, cache_folder
from swarmfit_cortexm import disk
from swarmfit_cortexm.cores import Core

SECONDS = 180
ENTRY = "reset_handler"  # given as a flag, since zig overrides the linker script's
FLAGS = ("-std=c99", "-O2", "-g0", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-Wall", "-Wextra")
GCC_FLAGS = ("-fno-tree-loop-distribute-patterns",)  # no calls to memset: there is no C library
ZIG_FLAGS = ("-fno-sanitize=undefined", "-fno-unwind-tables", "-fomit-frame-pointer", "-fno-unroll-loops")
INSTALL = {"gcc": "install arm-none-eabi-gcc", "zig": 'run pip install "swarmfit[firmware]"'}


class Image(NamedTuple):
    """A linked program."""

    flash: bytes
    """From the start of flash."""
    static_bytes: int
    """Of RAM, without the stack."""

    @classmethod
    def read(cls, elf: bytes) -> "Image":
        file = ELFFile(io.BytesIO(elf))
        sections = {section.name: section for section in file.iter_sections()}
        # link.ld.j2 puts the first values of .data straight after .text.
        flash = b"".join(sections[name].data() for name in (".text", ".data") if name in sections)
        return cls(flash, sum(sections[name]["sh_size"] for name in (".data", ".bss") if name in sections))


@dataclass(frozen=True)
class Toolchain:
    """Works in `scratch` with relative paths, so that no path of this machine reaches an image."""

    name: str
    command: tuple[str, ...]
    flags: tuple[str, ...]
    scratch: Path

    @classmethod
    def find(cls, wanted: str, core: Core, scratch: Path) -> "Toolchain":
        if wanted != "zig" and (gcc := shutil.which("arm-none-eabi-gcc")):
            return cls("gcc", (gcc,), (*core.gcc, *FLAGS, *GCC_FLAGS), scratch)
        if wanted != "gcc" and (package := find_spec("ziglang")) and package.origin:
            return cls(
                "zig", (str(Path(package.origin).with_name("zig")), "cc"), (*core.zig, *FLAGS, *ZIG_FLAGS), scratch
            )
        fix = INSTALL.get(wanted) or f"{INSTALL['zig']}, or {INSTALL['gcc']}"
        raise DeployError(f"No compiler for Arm was found (compiler = {wanted!r}). To build firmware, {fix}.")

    @property
    def title(self) -> str:
        return "arm-none-eabi-gcc" if self.name == "gcc" else "python -m ziglang cc"

    def link_flags(self, divides: bool, entry: str = ENTRY) -> list[str]:
        """zig takes seconds to build its run-time library the first time, so that is linked only for division."""
        flags = ["-Wl,--gc-sections", "-Wl,-z,max-page-size=4", f"-Wl,-e,{entry}"]
        if self.name == "gcc":
            return [*flags, "-nostdlib", "-lgcc"]
        return flags if divides else [*flags, "-nostdlib"]

    def compile(self, source: str) -> str:
        """Returns the object's name."""
        self._run("-c", source, "-o", product := source.removesuffix(".c") + ".o")
        return product

    def link(self, objects: list[str], script: str, *more: str, entry: str = ENTRY) -> bytes:
        """Returns the ELF file."""
        divides = self.name == "zig" and any(b"__aeabi_" in (self.scratch / name).read_bytes() for name in objects)
        self._run(*objects, "-T", script, *more, *self.link_flags(divides, entry), "-o", "linked.elf")
        return (self.scratch / "linked.elf").read_bytes()

    def _run(self, *arguments: str) -> None:
        folders = {
            "ZIG_GLOBAL_CACHE_DIR": cache_folder().absolute() / "zig",
            **dict.fromkeys(("ZIG_LOCAL_CACHE_DIR", "TMPDIR", "TMP", "TEMP"), self.scratch),
        }
        try:
            done = subprocess.run(
                [*self.command, *self.flags, *arguments],
                cwd=self.scratch,
                env=os.environ | {key: str(folder) for key, folder in folders.items()},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise DeployError(f"{self.title} did not run: {error}. Reinstall it, or set another compiler.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-1500:]
            if self.name == "zig" and disk.is_full(cache_folder()):
                raise disk.full_disk(cache_folder())
            if disk.is_full(self.scratch) or any(words in said for words in disk.TOOLS_SAY):
                raise disk.full_scratch()
            raise DeployError(f"{self.title} could not build the firmware. It said:\n{said}")
