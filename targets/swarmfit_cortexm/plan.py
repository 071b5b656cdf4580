"""A graph, and all that its firmware is held to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from swarmfit import Array, Brief, Graph, Problem
from swarmfit_cortexm.cores import Core
from swarmfit_cortexm.flags import OUT_OF_RANGE, Guards, as_bits
from swarmfit_cortexm.frame import Frame, without_coverage
from swarmfit_cortexm.integer.curve import MOST_CURVE_COUNTS
from swarmfit_cortexm.integer.fixed import PORT
from swarmfit_cortexm.integer.lowering import OPERATORS
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.surface import takes_shape
from swarmfit_cortexm.interface import ROUNDING_SHOWS, Interface, choose_interface
from swarmfit_cortexm.options import FirmwareOptions
from swarmfit_cortexm.probes import Probes
from swarmfit_cortexm.tolerance import Tolerance

HEADROOM = 0.6  # the share of the tolerance that a first deployment aims to use, so that a recalibration still fits
KEPT = 0.9  # what was chosen on an estimate's few vectors is kept if it uses no more than this on all of them
AIM = 5e-4  # of the range: a poor model's tolerance is loose, but this much accuracy costs next to nothing


class Fixed(NamedTuple):
    """What an image in the field has settled."""

    interface: Interface
    tolerance: Tolerance
    guards: Guards | None
    curve: bool


class Closeness(NamedTuple):
    used: float
    """The share of the tolerance, which passes 1 if monotonicity is lost."""
    deviation: float
    """Within the calibrated range, as a share of the output range."""


@dataclass(frozen=True, eq=False)
class Plan:
    frame: Frame
    tolerance: Tolerance
    guards: Guards | None
    curve: bool
    """Whether the whole graph becomes the pieces of one curve."""
    problem: Problem
    core: Core
    options: FirmwareOptions
    thorough: bool
    """An estimate is not, and has far fewer probes."""
    notes: tuple[str, ...] = ()
    """For the user: where the firmware will do less than the graph does."""

    @classmethod
    def of(
        cls,
        graph: Graph,
        brief: Brief,
        options: FirmwareOptions,
        core: Core,
        thorough: bool = True,
        fixed: Fixed | None = None,
    ) -> "Plan":
        interface, tolerance, guards, curve = fixed or _settled(graph, brief, options)
        notes = []
        if graph.coverage and not guards:
            graph = without_coverage(graph)
            notes.append(
                "This image saturates at the ends of the calibrated range, and flags only OUT_OF_RANGE there. "
                "Deploy and reflash to have it go on beyond them, and flag gaps."
            )
        if not curve and (expanded := graph.expanded(OPERATORS)).without_tangents().operators <= OPERATORS:
            graph = expanded
        frame = Frame.of(graph, interface, brief.problem, bool(guards and guards.rails))
        if not curve:
            if (flat := frame.without_tangents()) is not frame:
                notes.append(
                    "As layers, it saturates at the ends of the calibrated range, where the model goes on along its "
                    'tangents. With arithmetic = "curve" it follows them.'
                )
            frame = flat.saturating(1)
        return cls(frame, tolerance, guards, curve, brief.problem, core, options, thorough, tuple(notes))

    @property
    def graph(self) -> Graph:
        return self.frame.graph

    @property
    def interface(self) -> Interface:
        return self.frame.interface

    @property
    def most_counts(self) -> int:
        """Where outputs saturate. A steep tangent needs the room that a curve has to spare."""
        return MOST_CURVE_COUNTS if self.curve and self.guards else PORT

    @cached_property
    def probes(self) -> Probes:
        probes = Probes.of(self.frame, self.problem.rows.x, self.most_counts, self.thorough)
        return probes if self.options.monotonic else replace(probes, direction=np.zeros_like(probes.direction))

    def flags(self, codes: Array, y: Array) -> Array:
        """The graph's flags, as far as this image has them."""
        bits = as_bits(self.graph.flags(self.frame.values(codes), y))
        return bits if self.guards else bits & OUT_OF_RANGE

    def judge(self, program: Program, rows: slice = slice(None)) -> Closeness:
        probes = self.probes.sample(rows)
        counts = program.run(probes.codes)[0]
        used = self.tolerance.used(counts, probes.y, probes.outside)
        if probes.reversals(counts):
            used += 1
        return Closeness(used, self.tolerance.deviation(counts[~probes.outside], probes.y[~probes.outside]))

    def allowance(self, share: float, counts: Array, outside: Array) -> Array:
        """In counts, how far a piece or a patch may stray before it is rounded: this share of the tolerance."""
        resolution, tolerance = self.interface.resolution, self.tolerance
        allowed = share * (tolerance.at(counts * resolution, outside) / resolution - 0.5)
        if tolerance.stated or share > HEADROOM:
            return allowed
        aim = np.maximum(AIM * tolerance.span / resolution - 0.5, 0.3) * share / HEADROOM
        return np.minimum(allowed, tolerance.loosened(aim, counts * resolution, outside))

    def predict(self, program: Program, x: Array) -> Array:
        """What the firmware computes, in the data's units."""
        counts = program.run(self.interface.encode(np.asarray(x, float)))[0]
        return self.interface.baseline + counts * self.interface.resolution

    def saturates(self, y: Array) -> bool:
        """Whether one of these answers is more counts than an output should hold in the calibrated range."""
        return bool((np.abs(y) >= PORT * self.interface.resolution).any())

    def rounding(self, x: Array) -> float:
        """The most that rounding inputs to whole codes moves an output, where that is well over the tolerance."""
        y, moved = self.interface.blur(self.graph, x)
        shows = 1 if self.tolerance.stated else ROUNDING_SHOWS
        return float(moved.max()) if (moved > shows * self.tolerance.at(y)).any() else 0


def _settled(graph: Graph, brief: Brief, options: FirmwareOptions) -> Fixed:
    tolerance = Tolerance.of(brief, options)
    interface = choose_interface(graph, brief, options, tolerance)
    guards = None
    if graph.coverage:
        spare_gaps = 1 if len(graph.input_shape) == 1 else 0
        guards = Guards(
            rails=options.input_bits is not None,
            gaps=len(graph.coverage.gaps) + spare_gaps,
            # A calibration of a few inputs gains bounds on its answers if it is repeated at set answers.
            answers=graph.coverage.answers is not None or takes_shape(graph.input_shape),
        )
    return Fixed(interface, tolerance, guards, interface.single and options.arithmetic in ("auto", "curve"))
