"""Integer-only C for Cortex-M processors, built, run under an emulator and checked.

The names here are the base on which a plugin adds a chip; docs/chips.md describes them. Each is imported on first
use, so that listing the plugins stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from swarmfit import Plugin, hookimpl

if TYPE_CHECKING:
    from swarmfit_cortexm.boards import Board as Board
    from swarmfit_cortexm.boards import Reserved as Reserved
    from swarmfit_cortexm.chips.chip import Chip as Chip
    from swarmfit_cortexm.chips.registers import Misuse as Misuse
    from swarmfit_cortexm.chips.registers import Register as Register
    from swarmfit_cortexm.chips.registers import RegisterModel as RegisterModel
    from swarmfit_cortexm.cores import M0 as M0
    from swarmfit_cortexm.cores import M4 as M4

_HOMES = {
    "Board": "boards",
    "Reserved": "boards",
    "Chip": "chips.chip",
    "Misuse": "chips.registers",
    "Register": "chips.registers",
    "RegisterModel": "chips.registers",
    "M0": "cores",
    "M4": "cores",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


@hookimpl
def swarmfit_targets() -> list[Plugin]:
    return [
        Plugin(
            "cortex-m0",
            "Integer C for any Cortex-M0 or M0+, verified by emulation",
            f"{__name__}.target:CortexM0",
            roles=("default",),
        ),
        Plugin("cortex-m4", "Integer C for any Cortex-M4, verified by emulation", f"{__name__}.target:CortexM4"),
        Plugin("kl36z64", "Integer C and complete firmware for NXP's MKL36Z64", f"{__name__}.nxp.kl36z64:KL36Z64"),
        Plugin("s32k144", "Integer C and complete firmware for NXP's S32K144", f"{__name__}.nxp.s32k144:S32K144"),
    ]
