"""Optimizers and test problems from pymoo."""

from swarmfit import Plugin, hookimpl

USED = ("pymoo",)


@hookimpl
def swarmfit_optimizers() -> list[Plugin]:
    return [
        Plugin(
            "nsga2",
            "NSGA-II on pymoo, for one or several objectives",
            "swarmfit_pymoo.nsga2:Nsga2",
            roles=("fit-front",),
            libraries=USED,
        ),
        Plugin(
            "sms-emoa", "SMS-EMOA on pymoo, which selects by hypervolume", "swarmfit_pymoo.sms:SmsEmoa", libraries=USED
        ),
        Plugin("de", "Differential evolution on pymoo", "swarmfit_pymoo.de:De", libraries=USED),
        Plugin(
            "cmaes",
            "CMA-ES with restarts, on the cma library that pymoo wraps",
            "swarmfit_pymoo.cmaes:Cmaes",
            libraries=("cma",),
        ),
    ]


@hookimpl
def swarmfit_sources() -> list[Plugin]:
    return [
        Plugin(
            "pymoo", "A standard test problem from pymoo, by name", "swarmfit_pymoo.problems:Standard", libraries=USED
        )
    ]
