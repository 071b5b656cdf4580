"""What layers and surfaces both begin and end with: loading the input, and the checks that flag a row."""

from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.guarding import Answers, Check, Gaps, GuardedLoad, Load, SidedLoad
from swarmfit_cortexm.integer.stage import Format
from swarmfit_cortexm.plan import Plan


def load(plan: Plan, bits: int, weighable: bool) -> tuple[Load, Format]:
    frame, interface = plan.frame, plan.interface
    channels, height, width = (*interface.shape, 1, 1)[:3]
    codes = Format((height, width, channels), interface.step, interface.origin, *frame.clamp)
    if not plan.guards:
        return Load.of(codes, bits, weighable)
    if len(interface.shape) > 1 and not frame.has_margins:
        return SidedLoad.of(codes, bits, weighable)
    stage, loaded = Load.of(codes, bits, weighable)
    return GuardedLoad.around(stage, frame.near, frame.calibrated), loaded


def checks(plan: Plan) -> tuple[Check, ...]:
    guards, frame = plan.guards, plan.frame
    if not guards:
        return ()
    if len(frame.gaps) > guards.gaps:
        raise Unfit(f"it has {len(frame.gaps)} gaps, and the image has room for {guards.gaps}")
    if frame.answers is not None and not guards.answers:
        raise Unfit("it flags outputs beyond those of its data, and the image does not")
    found: list[Check] = []
    if guards.gaps:
        found.append(Gaps.of(frame.gaps, guards.gaps))
    if guards.answers:
        found.append(Answers.of(frame.answers, plan.interface.resolution))
    return tuple(found)
