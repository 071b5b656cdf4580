"""The degree and the knots with which a graph of one input becomes a curve."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from swarmfit import Array
from swarmfit_cortexm.choosing.bends import own_bends
from swarmfit_cortexm.flags import SATURATED
from swarmfit_cortexm.integer.curve import MOST_PIECES, SHORT_PIECE, Fitter
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.plan import HEADROOM, KEPT, Plan

PIECES_OF_A_GAP = 2


def cheapest(plan: Plan) -> Program:
    first, last = (int(end[0]) for end in plan.frame.calibrated)
    short_pieces, breaks = last - first < 4 * SHORT_PIECE, _breaks(plan)
    fitter = _fitter(plan, HEADROOM, short_pieces, breaks)
    drafts = []
    for degree, knots in _drafts(plan, fitter, (3, 2, 1)):
        with suppress(Unfit):
            drafts.append((degree, fitter.refine(knots, degree)))
    if not drafts:
        raise Unfit(f"it needs more than {MOST_PIECES} polynomial pieces")
    # Bytes of flash, with each degree charged for its code and its time.
    degree, knots = min(drafts, key=lambda draft: len(draft[1]) * (12 + 4 * draft[0]) + 30 * draft[0])
    knots = _fitter(plan, KEPT, short_pieces, breaks).refine(knots, degree, _exact(plan))
    spare = 1 + (len(knots) - len(breaks)) // 8  # for a recalibration
    if plan.guards:
        spare = max(spare, PIECES_OF_A_GAP)
    arithmetic = Arithmetic(degree=degree, pieces=len(knots) - 1 + spare, short_pieces=short_pieces)
    return _program(plan, fitter, knots, arithmetic)


def refitted(plan: Plan, arithmetic: Arithmetic) -> Program:
    breaks = _breaks(plan)
    for share in (HEADROOM, 0.8, 0.99):
        fitter = _fitter(plan, share, arithmetic.short_pieces, breaks)
        for degree, knots in _drafts(plan, fitter, (arithmetic.degree,)):
            with suppress(Unfit):
                knots = fitter.refine(knots, degree, _exact(plan), most=arithmetic.pieces)
                return _program(plan, fitter, knots, arithmetic)
    raise Unfit(f"it needs more than the image's {arithmetic}")


def _program(plan: Plan, fitter: Fitter, knots: Array, arithmetic: Arithmetic) -> Program:
    curve = fitter.curve(knots, arithmetic.degree, arithmetic.pieces)
    if plan.guards:
        beyond = np.array([knots[0] - 1, knots[-1]])
        curve = curve.with_flags(_flags(plan, beyond), _flags(plan, knots[:-1]))
    return Program(plan.graph.input_shape, arithmetic, (curve,))


def _exact(plan: Plan) -> tuple[Array, Array]:
    return plan.probes.codes.ravel(), plan.probes.y / plan.interface.resolution


def _fitter(plan: Plan, share: float, short_pieces: bool, breaks: Array) -> Fitter:
    frame, most = plan.frame, plan.most_counts
    return Fitter(
        function=lambda codes: np.clip(frame.predict(codes) / plan.interface.resolution, -most, most),
        allowed=lambda counts, outside: plan.allowance(share, counts, outside),
        ends=(int(frame.clamp.first[0]), int(frame.clamp.last[0])),
        calibrated=(int(frame.calibrated.first[0]), int(frame.calibrated.last[0])),
        breaks=breaks,
        monotonic=plan.probes.direction != 0,
        short_pieces=short_pieces,
    )


def _drafts(plan: Plan, fitter: Fitter, degrees: tuple[int, ...]) -> Iterator[tuple[int, Array]]:
    """Degrees and knots to try: the graph's own, if it has any, and those that spread the error evenly."""
    if (own := own_bends(plan.frame, 0)) and min(own.degree, 3) in degrees:
        yield min(own.degree, 3), np.ceil(own.codes)
    most = float(MOST_PIECES)
    for degree in degrees:
        with suppress(Unfit):
            knots = fitter.spread(degree, most)
            most = 3 * len(knots)  # a lower degree that needs more than this is no cheaper
            yield degree, knots


def _flags(plan: Plan, codes: Array, y: Array | None = None) -> Array:
    y = plan.frame.predict(codes) if y is None else y
    saturated = (np.abs(y) >= plan.most_counts * plan.interface.resolution).any(1)
    return plan.flags(codes, y) | np.where(saturated, SATURATED, 0)


def _breaks(plan: Plan) -> Array:
    """The codes at which the flags change. A piece starts at each, so that looking up its flags is all the work."""
    if not plan.guards:
        return np.zeros(0, np.int64)
    codes = plan.probes.codes.ravel()
    flags = _flags(plan, codes, plan.probes.y)
    changes = np.flatnonzero(np.diff(flags))
    low, high, old = codes[changes], codes[changes + 1], flags[changes]
    while (high - low > 1).any():  # the probes are a sample
        middle = (low + high) // 2
        changed = _flags(plan, middle) != old
        low, high = np.where(changed, low, middle), np.where(changed, middle, high)
    return high
