"""The degree and the knots of each input with which a graph becomes a surface."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from math import prod

import numpy as np

from swarmfit_cortexm.choosing.bends import Bends, own_bends
from swarmfit_cortexm.choosing.ends import checks, load
from swarmfit_cortexm.integer.fixed import Unfit
from swarmfit_cortexm.integer.patches import AxisFitter
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.stage import Arithmetic
from swarmfit_cortexm.integer.surface import LEVEL_BITS, Axis, Surface
from swarmfit_cortexm.plan import HEADROOM, Plan

DEGREES = (6, 5, 4, 3, 2, 1)
HIGHEST_OWN_DEGREE = 10
MOST_BYTES = 2**16
NODE_BYTES, SEGMENT_BYTES = 4, 12
PRODUCT_BYTES = 32  # the flash that it is worth spending to save a prediction one product
OWN_DISCOUNT = 0.7  # a graph's own grid fits every recalibration, so another must be clearly cheaper
SHARES = (1.8, 1, 0.5, 0.2, 0.05)  # of an equal part of the tolerance, for each input; their errors seldom add up


def cheapest(plan: Plan, most_bytes: int = MOST_BYTES) -> Program:
    inputs, outputs = plan.interface.shape[0], len(plan.interface.resolution)
    bends = [own_bends(plan.frame, channel) for channel in range(inputs)]
    tried = []
    for share in SHARES:
        most_nodes = most_bytes // (NODE_BYTES * outputs)
        drafts = []
        for channel in range(inputs):
            fitter = _fitter(plan, channel, share * HEADROOM / inputs)
            later_nodes = 2 ** (inputs - 1 - channel)  # the least that the other inputs need
            drafts.append(list(_drafts(fitter, bends[channel], most_nodes // later_nodes)))
            if not drafts[-1]:
                break
            most_nodes //= min(axis.nodes for axis in drafts[-1])
        grids = [axes for axes in product(*drafts) if _bytes(axes, outputs) <= most_bytes]
        if not grids:
            break
        program = _program(plan, min(grids, key=lambda axes: _cost(axes, outputs)))
        if (used := plan.judge(program).used) <= HEADROOM:
            return program
        tried.append((used, program))
    if not tried:
        raise Unfit(f"its polynomial patches need more than {most_bytes:,} bytes")
    used, program = min(tried, key=lambda entry: entry[0])
    if used > 1:
        raise Unfit(f"polynomial patches stray {used:.3g} times as far as the tolerance allows")
    return program


def plainest(plan: Plan) -> Program:
    """One patch through the corners. No surface costs less."""
    channels = range(plan.interface.shape[0])
    return _program(plan, tuple(_fitter(plan, channel, 1).through(1, np.zeros(0)) for channel in channels))


def refitted(plan: Plan, arithmetic: Arithmetic) -> Program:
    """The closest surface that has the image's degrees and as many segments."""
    axes = []
    for channel, (degree, segments) in enumerate(zip(arithmetic.degrees, arithmetic.segments, strict=True)):
        fitter = _fitter(plan, channel, 1)
        drafts = [fitter.spread_over(degree, segments)]
        if (own := own_bends(plan.frame, channel)) and (axis := fitter.through(degree, own.codes)).segments <= segments:
            drafts.append(axis.split_into(segments))
        axes.append(min(drafts, key=lambda axis: fitter.misfit(axis).max()))
    return _program(plan, tuple(axes))


def _drafts(fitter: AxisFitter, own: Bends | None, most_nodes: int) -> Iterator[Axis]:
    """Ways to cut one input that are close enough: on the graph's own knots, and with the error spread evenly."""
    if own and own.degree <= HIGHEST_OWN_DEGREE:
        draft = fitter.through(own.degree, own.codes)
        with suppress(Unfit):
            axis = fitter.refine(draft, most_nodes)
            most_nodes = min(most_nodes, 2 * axis.nodes)
            yield axis._replace(own=axis.segments == draft.segments)
    for degree in DEGREES:
        with suppress(Unfit):
            axis = fitter.refine(fitter.spread(degree, most_nodes), most_nodes)
            most_nodes = min(most_nodes, 3 * axis.nodes)  # a lower degree that needs more than this is no cheaper
            yield axis


def _bytes(axes: tuple[Axis, ...], outputs: int) -> int:
    nodes, segments = prod(axis.nodes for axis in axes), sum(axis.segments for axis in axes)
    return NODE_BYTES * nodes * outputs + SEGMENT_BYTES * segments


def _cost(axes: tuple[Axis, ...], outputs: int) -> float:
    cost = _bytes(axes, outputs) + PRODUCT_BYTES * outputs * prod(axis.degree + 1 for axis in axes)
    return OWN_DISCOUNT * cost if all(axis.own for axis in axes) else cost


def _fitter(plan: Plan, channel: int, share: float) -> AxisFitter:
    return AxisFitter(
        function=lambda codes: plan.frame.predict(codes) / plan.interface.resolution,
        allowed=lambda counts, outside: plan.allowance(share, counts, outside),
        clamp=plan.frame.clamp,
        calibrated=plan.frame.calibrated,
        channel=channel,
    )


def _program(plan: Plan, axes: tuple[Axis, ...]) -> Program:
    grid = np.stack(np.meshgrid(*(axis.places for axis in axes), indexing="ij"), axis=-1)
    counts = plan.frame.predict(grid).reshape(*grid.shape[:-1], -1) / plan.interface.resolution
    loading, _ = load(plan, LEVEL_BITS, weighable=False)
    surface = Surface.of(axes, counts, loading, rough=not plan.core.dsp)
    arithmetic = Arithmetic(degrees=surface.degrees, segments=surface.segments)
    return Program(plan.graph.input_shape, arithmetic, (loading, surface), checks(plan))
