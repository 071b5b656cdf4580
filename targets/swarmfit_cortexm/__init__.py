"""Integer-only C for Cortex-M processors, built, run under an emulator and checked."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_targets() -> list[Plugin]:
    return [
        Plugin("cortex-m0", "Integer C for any Cortex-M0 or M0+, verified by emulation", f"{__name__}.target:CortexM0"),
        Plugin("cortex-m4", "Integer C for any Cortex-M4, verified by emulation", f"{__name__}.target:CortexM4"),
    ]
