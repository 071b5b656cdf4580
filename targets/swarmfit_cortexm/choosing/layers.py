"""The widths with which a graph runs layer by layer."""

from collections.abc import Iterator

from swarmfit import ops
from swarmfit_cortexm.choosing.ends import checks, load
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.lowering import OPERATORS, Lowering, Seen, activation_bits, observe
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.plan import AIM, HEADROOM, Closeness, Plan

SIGMOIDS = {8: (32,), 16: (64, 128, 256, 512), 32: (5, 7)}  # to try, for each width of weights
WIDTHS = {"int8": 8, "int16": 16, "int32": 32}
SAMPLE_VECTORS = 512  # most arithmetic fails on these, which saves running it on every row


def cheapest(plan: Plan) -> Program:
    """If none is within the tolerance, the closest."""
    tried: list[tuple[Closeness, Program]] = []
    sample = slice(None, None, max(1, len(plan.probes.codes) // SAMPLE_VECTORS))
    aim = 10 * AIM if len(plan.interface.shape) > 1 else AIM
    for program in _ever_wider(plan):
        good = [(closeness.deviation, narrow) for closeness, narrow in tried if closeness.used <= HEADROOM]
        if program.arithmetic.wide and good:  # the aim alone is not worth 32 bits
            closest = min(deviation for deviation, _ in good)
            return next(narrow for deviation, narrow in good if deviation <= 1.25 * closest)
        closeness = plan.judge(program, sample)
        if closeness.used <= HEADROOM and sample.step > 1:
            closeness = plan.judge(program)
        exact_enough = plan.tolerance.stated or closeness.deviation <= aim or program.arithmetic.wide
        if closeness.used <= HEADROOM and exact_enough:
            return program
        tried.append((closeness, program))
    return min(tried, key=lambda entry: entry[0])[1]


def refitted(plan: Plan, arithmetic: Arithmetic) -> Program:
    return _lowered(plan, _observed(plan), arithmetic)


def _observed(plan: Plan) -> list[Seen]:
    if lacking := plan.graph.operators - OPERATORS:
        raise Unfit(f"layers have no operator {', '.join(sorted(lacking))}")
    return observe(plan.graph, plan.frame.values(plan.probes.codes))


def _lowered(plan: Plan, seen: list[Seen], arithmetic: Arithmetic) -> Program:
    lowering = Lowering(plan.graph, seen, plan.interface.resolution, arithmetic, plan.core.dsp)
    stages = lowering.after(*load(plan, *lowering.first_reads))
    return Program(plan.graph.input_shape, arithmetic, stages, checks(plan))


def _ever_wider(plan: Plan) -> Iterator[Program]:
    """From the cheapest to the most exact."""
    seen, narrow = _observed(plan), activation_bits(plan.graph)
    if plan.options.arithmetic in WIDTHS:
        widths = [WIDTHS[plan.options.arithmetic]]
    else:
        widths = [8, 16, 32] if plan.tolerance.stated else [16, 32]
    curved = any(isinstance(op, ops.Activation) and op.kind != "relu" for op in plan.graph.ops)
    ladder = [
        Arithmetic(bits, 30 if bits == 32 else narrow, sigmoid)
        for bits in widths
        for sigmoid in (SIGMOIDS[bits] if curved else (0,))
    ]
    failures = []
    for arithmetic in ladder:
        try:
            yield _lowered(plan, seen, arithmetic)
        except Unfit as reason:
            failures.append(reason)
    if len(failures) == len(ladder):
        raise failures[-1]
