"""Integer-only C for Cortex-M processors, built, run under an emulator and checked."""

from swarmfit import Plugin, hookimpl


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
        Plugin("kl36z64", "Integer C and complete firmware for NXP's MKL36Z64", f"{__name__}.target:KL36Z64"),
        Plugin("s32k144", "Integer C and complete firmware for NXP's S32K144", f"{__name__}.target:S32K144"),
    ]
