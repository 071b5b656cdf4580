"""Choosing the cheapest arithmetic that keeps a graph within its tolerance."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarmfit import Array, Brief, DeployError, Graph, ops
from swarmfit_cortexm.cores import Core
from swarmfit_cortexm.integer.curve import MOST_PIECES, SHORT_PIECE, Fitter
from swarmfit_cortexm.integer.fixed import PORT, Unfit
from swarmfit_cortexm.integer.lowering import Lowering, Seen, activation_bits, observe
from swarmfit_cortexm.integer.program import Program
from swarmfit_cortexm.integer.stage import Arithmetic, Format
from swarmfit_cortexm.interface import ROUNDING_SHOWS, Interface, choose_interface
from swarmfit_cortexm.options import FirmwareOptions
from swarmfit_cortexm.probes import Probes
from swarmfit_cortexm.tolerance import Tolerance

HEADROOM = 0.6  # the share of the tolerance that a first deployment may use, so that a recalibration still fits
AIM = 5e-4  # of the range: a poor model's tolerance is loose, but this much accuracy costs next to nothing
SIGMOIDS = {8: (32,), 16: (64, 128, 256, 512), 32: (5, 7)}  # to try, for each width of weights


@dataclass(frozen=True, eq=False)
class Plan:
    """A graph and all that it is held to."""

    graph: Graph
    interface: Interface
    tolerance: Tolerance
    probes: Probes
    core: Core
    options: FirmwareOptions

    @classmethod
    def of(
        cls,
        graph: Graph,
        brief: Brief,
        options: FirmwareOptions,
        core: Core,
        thorough: bool = True,
        fixed: tuple[Interface, Tolerance] | None = None,
    ) -> "Plan":
        """A recalibration gives what is `fixed` by the image in the field."""
        tolerance = fixed[1] if fixed else Tolerance.of(brief, options)
        interface = fixed[0] if fixed else choose_interface(graph, brief, options, tolerance)
        graph = interface.framed(graph, brief.problem)
        if not _is_curve(interface, options):  # a net saturates at whole codes
            ends = (interface.decode(interface.per_channel(end)) for end in interface.codes_within(graph.ops[0]))
            graph = Graph(graph.input_shape, (ops.Clamp(*ends), *graph.ops[1:]))
        probes = Probes.of(graph, interface, brief.problem.rows.x, thorough)
        if not options.monotonic:
            probes = replace(probes, direction=0 * probes.direction)
        return cls(graph, interface, tolerance, probes, core, options)

    @cached_property
    def range(self) -> tuple[Array, Array]:
        """The first and last calibrated code of each channel."""
        return self.interface.codes_within(self.graph.ops[0])

    def cheapest(self) -> Program:
        """If nothing is within the tolerance, the closest, which verification will then fail."""
        try:
            with np.errstate(all="ignore"):
                return self._cheapest_curve() if _is_curve(self.interface, self.options) else self._cheapest_net()
        except Unfit as reason:
            raise DeployError(
                f"This model cannot be put into integers: {reason}. Set a looser tolerance or a wider arithmetic, "
                "or train with weight decay."
            ) from None

    def refitted(self, arithmetic: Arithmetic) -> Program:
        """In the arithmetic of an earlier deployment. Raises `Unfit`."""
        with np.errstate(all="ignore"):
            if not arithmetic.degree:
                return self._net(arithmetic)
            for share in (HEADROOM, 0.8, 0.99):
                fitter = self._fitter(share, arithmetic.short_pieces)
                for degree, knots in self._drafts(fitter, (arithmetic.degree,)):
                    with suppress(Unfit):
                        knots = fitter.refine(knots, degree, *self._exact, most=arithmetic.pieces)
                        return self._curve(fitter, knots, arithmetic)
        raise Unfit(f"it needs more than the image's {arithmetic}")

    def predict(self, program: Program, x: Array) -> Array:
        """What the firmware computes, in the data's units."""
        counts = program.run(self.interface.encode(np.asarray(x, float)))[0]
        return self.interface.baseline + counts * self.interface.resolution

    def saturates(self, x: Array) -> bool:
        """Whether the answer to one of these rows is more counts than an output holds."""
        return bool((np.abs(self.graph.predict(x)) > PORT * self.interface.resolution).any())

    def rounding(self, x: Array) -> float:
        """The most that rounding inputs to whole codes moves an output, where that is well over the tolerance."""
        y, moved = self.interface.blur(self.graph, x)
        shows = 1 if self.tolerance.stated else ROUNDING_SHOWS
        return float(moved.max()) if (moved > shows * self.tolerance.at(y)).any() else 0

    @cached_property
    def _seen(self) -> list[Seen]:
        return observe(self.graph, self.interface.decode(self.probes.codes))

    def _net(self, arithmetic: Arithmetic) -> Program:
        channels, height, width = (*self.interface.shape, 1, 1)[:3]
        codes = Format((height, width, channels), self.interface.step, self.interface.origin, *self.range)
        return Lowering(self.graph, self._seen, codes, self.interface.resolution, arithmetic, self.core.dsp).program()

    def _nets(self) -> Iterator[Program]:
        """From the cheapest to the most exact."""
        asked, narrow = self.options.arithmetic, activation_bits(self.graph)
        widths = [int(asked[3:])] if asked.startswith("int") else [8, 16, 32] if self.tolerance.stated else [16, 32]
        curved = any(isinstance(op, ops.Activation) and op.kind != "relu" for op in self.graph.ops)
        ladder = [
            Arithmetic(bits, 30 if bits == 32 else narrow, sigmoid)
            for bits in widths
            for sigmoid in (SIGMOIDS[bits] if curved else (0,))
        ]
        failures = []
        for arithmetic in ladder:
            try:
                yield self._net(arithmetic)
            except Unfit as reason:
                failures.append(reason)
        if len(failures) == len(ladder):
            raise failures[-1]

    def _cheapest_net(self) -> Program:
        tried: list[tuple[float, float, Program]] = []
        # Most arithmetic fails on a sample, which saves running it on every row.
        sample = slice(None, None, max(1, len(self.probes.codes) // 512))
        for program in self._nets():
            if program.arithmetic.wide and (good := [entry for entry in tried if entry[0] <= HEADROOM]):
                closest = min(deviation for _, deviation, _ in good)
                return next(program for _, deviation, program in good if deviation <= 1.25 * closest)
            used, deviation = self.judge(program, sample)
            if used <= HEADROOM and sample.step > 1:
                used, deviation = self.judge(program)
            aim = AIM * (10 if len(self.interface.shape) > 1 else 1)
            if used <= HEADROOM and (self.tolerance.stated or deviation <= aim or program.arithmetic.wide):
                return program
            tried.append((used, deviation, program))
        return min(tried, key=lambda entry: entry[:2])[2]

    def judge(self, program: Program, rows: slice = slice(None)) -> tuple[float, float]:
        """The share of the tolerance used, which passes 1 if monotonicity is lost, and the deviation."""
        counts, y = program.run(self.probes.codes[rows])[0], self.probes.y[rows]
        used = self.tolerance.used(counts, y)
        return used + (self.probes.reversals(counts) > 0), self.tolerance.deviation(counts, y)

    @property
    def _exact(self) -> tuple[Array, Array]:
        return self.probes.codes.ravel(), self.probes.y / self.interface.resolution

    def _fitter(self, share: float, short_pieces: bool) -> Fitter:
        resolution, tolerance = self.interface.resolution, self.tolerance
        aim = (
            np.inf if tolerance.stated or share > HEADROOM else np.maximum(AIM * tolerance.span / resolution - 0.5, 0.3)
        )
        return Fitter(
            lambda codes: np.clip(self.graph.predict(self._values(codes)) / resolution, -PORT, PORT),
            lambda counts: np.minimum(share * (tolerance.at(counts * resolution) / resolution - 0.5), aim),
            int(self.range[0][0]),
            int(self.range[1][0]),
            self.probes.direction != 0,
            short_pieces,
        )

    def _values(self, codes: Array) -> Array:
        return self.interface.decode(codes.reshape(-1, *self.interface.shape))

    def _drafts(self, fitter: Fitter, degrees: tuple[int, ...]) -> Iterator[tuple[int, Array]]:
        """Degrees and knots to try: the graph's own, if it has any, and those that spread the error evenly."""
        for place, op in enumerate(self.graph.ops):
            if isinstance(op, ops.Piecewise) and (own := min(max(op.coefficients.shape[2] - 1, 1), 3)) in degrees:
                before = Graph(self.graph.input_shape, self.graph.ops[:place])
                yield own, _crossings(lambda codes: before.predict(self._values(codes)), op.knots[1:-1], fitter)  # noqa: B023
        most = float(MOST_PIECES)
        for degree in degrees:
            with suppress(Unfit):
                knots = fitter.spread(degree, most)
                most = 3 * len(knots)  # a lower degree that needs more than this is no cheaper
                yield degree, knots

    def _cheapest_curve(self) -> Program:
        fitter = self._fitter(HEADROOM, bool(self.range[1][0] - self.range[0][0] < 4 * SHORT_PIECE))
        codes, exact = self._exact
        drafts = []
        for degree, knots in self._drafts(fitter, (3, 2, 1)):
            with suppress(Unfit):
                drafts.append((degree, fitter.refine(knots, degree, codes[:0], exact[:0])))
        if not drafts:
            raise Unfit(f"it needs more than {MOST_PIECES} polynomial pieces")
        # Bytes of flash, with each degree charged for its code and its time.
        degree, knots = min(drafts, key=lambda draft: len(draft[1]) * (12 + 4 * draft[0]) + 30 * draft[0])
        knots = fitter.refine(knots, degree, codes, exact)
        capacity = len(knots) + len(knots) // 8  # spare pieces for a recalibration
        return self._curve(fitter, knots, Arithmetic(degree=degree, pieces=capacity, short_pieces=fitter.short_pieces))

    def _curve(self, fitter: Fitter, knots: Array, arithmetic: Arithmetic) -> Program:
        return Program(self.graph.input_shape, arithmetic, (fitter.curve(knots, arithmetic.degree, arithmetic.pieces),))


def _is_curve(interface: Interface, options: FirmwareOptions) -> bool:
    return interface.single and options.arithmetic in ("auto", "curve")


def _crossings(function: Callable[[Array], Array], levels: Array, fitter: Fitter) -> Array:
    """For each level, the first code past which the monotonic `function` has crossed it."""
    low, high = np.full(len(levels), fitter.first), np.full(len(levels), fitter.last + 1)
    side = function(np.array([fitter.first]))[0, 0] >= levels
    while (high - low > 1).any():
        middle = (low + high) // 2
        crossed = (function(middle)[:, 0] >= levels) != side
        low, high = np.where(crossed, low, middle), np.where(crossed, middle, high)
    return high
