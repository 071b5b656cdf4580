"""The two processor cores, and what each tool calls them."""

from typing import NamedTuple


class Core(NamedTuple):
    title: str
    dsp: bool
    """Whether it has Thumb-2, a 64-bit product and SMLAD, which multiplies and adds two pairs of 16-bit numbers."""
    gcc: tuple[str, ...]
    zig: tuple[str, ...]
    machine: str
    """QEMU's board."""
    megahertz: int
    """That board's SysTick clock."""
    unicorn: str


M0 = Core(
    title="Cortex-M0",
    dsp=False,
    gcc=("-mcpu=cortex-m0plus", "-mthumb"),
    zig=("-target", "thumb-freestanding-eabi", "-mcpu=cortex_m0plus"),
    machine="microbit",
    megahertz=16,
    unicorn="UC_CPU_ARM_CORTEX_M0",
)
# The code has no floating point, but the hard-float ABI is what a Cortex-M4F project links against.
M4 = Core(
    title="Cortex-M4",
    dsp=True,
    gcc=("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
    zig=("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"),
    machine="mps2-an386",
    megahertz=25,
    unicorn="UC_CPU_ARM_CORTEX_M4",
)
