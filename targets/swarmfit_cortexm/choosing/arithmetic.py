"""Which of the three ways a plan takes, for a new image or for one in the field."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from swarmfit import DeployError
from swarmfit_cortexm.choosing import curves, layers, surfaces
from swarmfit_cortexm.choosing.ends import checks
from swarmfit_cortexm.costs import Costs, costs
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.lowering import OPERATORS
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.integer.surface import takes_shape
from swarmfit_cortexm.plan import KEPT, Plan

CLEARLY = 0.7  # layers take any recalibration, so a surface must cost less than this share of them
PLAINEST_BYTES = 64  # about what the grid of the plainest surface takes
MARGINS = (0.75, 0.5, 0.25, 0)  # the shares of the way to the clamp that a surface falls back on


class Choice(NamedTuple):
    plan: Plan
    """It may saturate sooner than the plan that was asked for, and then has a note of that."""
    program: Program


def cheapest(plan: Plan) -> Choice:
    """If nothing is within the tolerance, the closest, which verification will then fail."""
    try:
        with np.errstate(all="ignore"):
            if plan.curve:
                return Choice(plan, curves.cheapest(plan))
            if plan.thorough and (choice := _as_estimated(plan)):
                return choice
            return _surface_or_layers(plan)
    except Unfit as reason:
        raise DeployError(
            f"This model cannot be put into integers: {reason}. Set a looser tolerance or a wider arithmetic, "
            "or train with weight decay."
        ) from None


def refitted(plan: Plan, arithmetic: Arithmetic) -> Choice:
    """In the arithmetic of an earlier deployment. Raises `Unfit`."""
    with np.errstate(all="ignore"):
        if arithmetic.degree:
            return Choice(plan, curves.refitted(plan, arithmetic))
        if not arithmetic.degrees:
            return Choice(plan, layers.refitted(plan, arithmetic))
        checks(plan)  # if they do not fit, that is the reason to give
        for each in _ever_narrower(plan):
            with suppress(Unfit):
                if each.judge(program := surfaces.refitted(each, arithmetic)).used <= 1:
                    return Choice(each, program)
    raise Unfit(f"it needs more than the image's {arithmetic}")


def _as_estimated(plan: Plan) -> Choice | None:
    """What `estimate` chooses, so that a build has the size that a search saw. None if that is not close enough."""
    with suppress(Unfit):
        sketch, program = _surface_or_layers(replace(plan, thorough=False))
        if sketch.frame is not plan.frame:
            plan = replace(sketch, thorough=True)
        if not program.arithmetic.degrees:
            program = layers.refitted(plan, program.arithmetic)
        if plan.judge(program).used <= KEPT:
            return Choice(plan, program)
    return None


def _surface_or_layers(plan: Plan) -> Choice:
    asked = plan.options.arithmetic
    if asked == "surface":
        return _surface(plan)
    if asked != "auto" or not takes_shape(plan.interface.shape):
        return Choice(plan, layers.cheapest(plan))
    if not plan.graph.operators <= OPERATORS:
        return _surface(plan)

    try:
        net = layers.cheapest(plan)
    except Unfit:
        return _surface(plan)
    with suppress(Unfit):
        if plan.judge(net).used > 1:
            return _surface(plan)
        of_net, least = costs(net, plan.core), costs(surfaces.plainest(plan), plan.core)
        if _clearly_cheaper(least, of_net):
            surface = surfaces.cheapest(plan, most_bytes=of_net.flash_bytes - least.flash_bytes + PLAINEST_BYTES)
            if _clearly_cheaper(costs(surface, plan.core), of_net):
                return Choice(plan, surface)
    return Choice(plan, net)


def _clearly_cheaper(new: Costs, old: Costs) -> bool:
    """A byte counts as much as an instruction, but flash must not grow."""
    cheaper = new.flash_bytes + new.instructions < CLEARLY * (old.flash_bytes + old.instructions)
    return cheaper and new.flash_bytes <= old.flash_bytes


def _surface(plan: Plan) -> Choice:
    *wider, narrowest = _ever_narrower(plan)
    for each in wider:
        with suppress(Unfit):
            return Choice(each, surfaces.cheapest(each))
    return Choice(narrowest, surfaces.cheapest(narrowest))


def _ever_narrower(plan: Plan) -> Iterator[Plan]:
    """Near a pole just beyond the clamp, a formula can grow too steep for patches. They then saturate sooner."""
    yield plan
    if not plan.frame.has_margins:
        return
    for share in MARGINS:
        note = (
            f"Beyond the calibrated range the model is too steep for its patches, so the firmware follows it "
            f"{share:.0%} of the way to where it saturates. The flags are the model's."
        )
        yield replace(plan, frame=plan.frame.saturating(share), notes=(*plan.notes, note))
