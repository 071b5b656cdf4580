"""A graph as the firmware meets it: with its ranges and its gaps in whole codes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swarmfit import Array, Coverage, DeployError, Gap, Graph, Problem, ops
from swarmfit_cortexm.integer.fixed import PORT
from swarmfit_cortexm.integer.stage import Codes
from swarmfit_cortexm.interface import Interface
from swarmfit_cortexm.survey import survey

NOISE = 1e-6  # of a code: a bound that is this close to a whole code lies on it
RAIL_CODES = 2  # at each end of an ADC's scale, where an open or a shorted sensor reads


class GapCodes(NamedTuple):
    """The first and the last code inside a gap."""

    feature: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Frame:
    graph: Graph
    """It opens with a clamp and answers less the baseline. The edges of its coverage lie midway between two codes."""
    interface: Interface
    clamp: Codes
    near: Codes
    calibrated: Codes
    gaps: tuple[GapCodes, ...]

    @classmethod
    def of(cls, graph: Graph, interface: Interface, problem: Problem, rails: bool) -> "Frame":
        if isinstance(opening := graph.ops[0], ops.Clamp):
            low, high, rest = opening.low, opening.high, graph.ops[1:]
        elif graph.coverage:
            low, high, rest = graph.coverage.near_low, graph.coverage.near_high, graph.ops
        else:
            (low, high), rest = map(interface.per_channel, survey(problem)[0][:2]), graph.ops
        coverage = graph.coverage or Coverage(low, high, low, high)
        if interface.narrowed:
            low, high = (np.clip(end, low, high) for end in interface.narrowed)
        zeros = interface.per_channel(np.zeros(interface.shape[0]))
        low, high = low + zeros, high + zeros

        calibrated = _codes(interface, *np.clip([coverage.low + zeros, coverage.high + zeros], low, high))
        clamp = _codes(interface, low, high)
        if not _held(interface, calibrated).equals(calibrated):
            raise DeployError(
                "The input range does not fit the firmware's input type at its resolution. Lower model.extrapolate, or "
                "deploy with an input_range or a coarser input_resolution; a device in the field then needs a reflash."
            )
        if not _held(interface, clamp).equals(clamp):
            clamp = _held(interface, clamp)
            low, high = _values(interface, *clamp)
        clamp = clamp.around(calibrated)
        near = _codes(interface, coverage.near_low + zeros, coverage.near_high + zeros).within(clamp)
        if rails and interface.adc_bits:
            near = near.within(Codes(np.array(RAIL_CODES), np.array(2**interface.adc_bits - 1 - RAIL_CODES)))
        near = near.around(calibrated)
        gaps = tuple(found for gap in coverage.gaps if (found := _gap_codes(interface, gap, clamp)))

        if interface.baseline.any():
            rest = (*rest, ops.Scale(np.ones(1), -interface.baseline))
        between_codes = Coverage(
            *_values(interface, calibrated.first - 0.5, calibrated.last + 0.5),
            *_values(interface, near.first - 0.5, near.last + 0.5),
            tuple(_gap(interface, codes) for codes in gaps),
            None if coverage.answers is None else coverage.answers - interface.baseline,
        )
        framed = Graph(graph.input_shape, (ops.Clamp(low, high), *rest), between_codes)
        return cls(framed, interface, clamp, near, calibrated, gaps)

    @property
    def answers(self) -> Array | None:
        return self.graph.coverage.answers if self.graph.coverage else None

    @property
    def has_margins(self) -> bool:
        """Whether it goes on beyond the calibrated range before it saturates."""
        return not self.clamp.equals(self.calibrated)

    def saturating(self, share: float) -> "Frame":
        """It saturates at whole codes, after this share of the way from the calibrated range to the clamp."""
        first, last = (
            inner + np.trunc(share * (outer - inner)).astype(np.int64)
            for inner, outer in zip(self.calibrated, self.clamp, strict=True)
        )
        chain = (ops.Clamp(*_values(self.interface, first, last)), *self.graph.ops[1:])
        return replace(self, graph=replace(self.graph, ops=chain), clamp=Codes(first, last))

    def without_tangents(self) -> "Frame":
        """A curve that saturates at the ends of its calibrated range. Its flags stay as they were."""
        if len(self.graph.ops) < 2 or not isinstance(tangents := self.graph.ops[1], ops.Tangents):
            return self
        chain = (self.graph.ops[0], *tangents.curve, *self.graph.ops[2:])
        return replace(self, graph=replace(self.graph, ops=chain)).saturating(0)

    def predict(self, codes: Array) -> Array:
        """For codes that need not be whole."""
        return self.graph.predict(self.values(codes))

    def values(self, codes: Array) -> Array:
        return self.interface.decode(codes.reshape(-1, *self.interface.shape))


def without_coverage(graph: Graph) -> Graph:
    """For an image without guards, which can only saturate at the ends of the calibrated range."""
    if graph.coverage is None:
        return graph
    chain = graph.without_tangents().ops
    rest = chain[1:] if isinstance(chain[0], ops.Clamp) else chain
    return Graph(graph.input_shape, (ops.Clamp(graph.coverage.low, graph.coverage.high), *rest))


def _codes(interface: Interface, low: Array, high: Array) -> Codes:
    """The codes whose values lie from `low` to `high`. Behind a divider, codes may fall as values rise."""
    ends = np.sort([interface.place(low).ravel(), interface.place(high).ravel()], axis=0).clip(-(2**40), 2**40)
    first, last = np.ceil(ends[0] - NOISE), np.floor(ends[1] + NOISE)
    return Codes(first.astype(np.int64), np.maximum(first, last).astype(np.int64))


def _values(interface: Interface, first: Array, last: Array) -> tuple[Array, Array]:
    one, other = (interface.decode(interface.per_channel(end)) for end in (first, last))
    return np.minimum(one, other), np.maximum(one, other)


def _held(interface: Interface, codes: Codes) -> Codes:
    """Those of them that the input's type and the arithmetic can hold."""
    least, greatest = np.clip(interface.extremes, -2 * PORT, 2 * PORT)
    return codes.within(Codes(least, greatest))


def _gap_codes(interface: Interface, gap: Gap, clamp: Codes) -> GapCodes | None:
    features = np.ones(interface.shape[0])
    start, end = sorted(interface.place(edge * features)[gap.feature] for edge in (gap.low, gap.high))
    first = max(np.floor(start + NOISE) + 1, clamp.first[gap.feature])
    last = min(np.ceil(end - NOISE) - 1, clamp.last[gap.feature])
    return GapCodes(gap.feature, int(first), int(last)) if first <= last else None


def _gap(interface: Interface, codes: GapCodes) -> Gap:
    features = np.ones(interface.shape[0])
    low, high = _values(interface, (codes.first - 0.5) * features, (codes.last + 0.5) * features)
    return Gap(codes.feature, float(low[codes.feature]), float(high[codes.feature]))
