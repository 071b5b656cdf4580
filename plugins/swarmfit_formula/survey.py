"""Fits the library of laws to all the rows once, for the starts of the search and a belief about the true curve."""

from collections.abc import Sequence

import numpy as np

from swarmfit import Array, Rows, find_levels
from swarmfit_formula import library
from swarmfit_formula.belief import Appraisal
from swarmfit_formula.evidence import has_idle_shape, weigh
from swarmfit_formula.fitting import Task, fit
from swarmfit_formula.genes import NOISES, Genes, Genome, Grammar, Side, cost
from swarmfit_formula.points import MOST_ROWS, Points
from swarmfit_formula.soundness import Inspection, between, bulges
from swarmfit_formula.tapes import Tape, tape_of

SCREENING_ROWS = 60
MOST_SHAPES = 3
REWEIGHED = 24
"""This many of the best forms are also tried under the other kinds of noise."""
SHORTLIST = 150
BELIEVED = 60
FREE_BULGE, BULGE_COST = 2, 5
"""A form pays this many nats for each factor of e by which its bulge exceeds the free one."""


class Survey:
    def __init__(self, grammar: Grammar, rows: Rows, jobs: int) -> None:
        self.grammar, self.jobs = grammar, jobs
        self.points = Points(rows, MOST_ROWS)
        self.few = self.points if len(rows) <= SCREENING_ROWS else Points(rows, SCREENING_ROWS)
        self.low, self.high = rows.x.min(0), rows.x.max(0)
        self.span = float(np.ptp(self.points.y)) or 1.0
        self.inspection = Inspection(self.points, self.low, self.high)
        levels = np.column_stack([find_levels(column) for column in self.points.x])
        self.levels = (levels.max(0) + 1).tolist()
        self.set_points = len(np.unique(levels, axis=0))
        self.probes, self.nearest = _probes(self.points)
        self.screened: dict[Genome, float] = {}
        self.seen: set[tuple[Tape, int]] = set()

        self._sweep()
        self._screen([each.with_curve(noise=kind) for each in self._best(REWEIGHED) for kind in range(len(NOISES))])
        shortlist = self._best(SHORTLIST) or [Genome(Genes(), 0, (Side(),) * (grammar.inputs - 1))]
        appraisal = self.appraise(shortlist)
        order = np.argsort(-appraisal.scores, kind="stable")[:BELIEVED]
        order = order[np.isfinite(appraisal.scores[order])]
        self.ranked = [shortlist[index] for index in order] or shortlist[:1]
        self.belief = Appraisal(*(array[order] for array in appraisal))

    def appraise(self, genomes: Sequence[Genome]) -> Appraisal:
        tapes, noises = [self.tape(genome) for genome in genomes], [genome.curve.noise for genome in genomes]
        fits = fit(list(map(Task, tapes, noises)), self.points, self.jobs)
        weights = self.points.weights[noises]
        support, noise = weigh(fits, self.points.y, weights)
        curves = fits.predict(self.probes)
        allowed = np.array(list(map(self._allows, genomes, tapes))) & np.isfinite(curves).all(1)
        allowed &= ~has_idle_shape(fits, noise)
        allowed &= self.inspection.sound(fits, [genome.reading for genome in genomes])
        scores = support - np.array(list(map(cost, genomes)))
        if self.grammar.inputs == 1 and self.set_points > 2:
            bulge = bulges(fits, self.inspection.levels[0], self.span)
            scores -= BULGE_COST * np.log(np.maximum(bulge / FREE_BULGE, 1))
        unsure = 1 + np.array([tape.constants for tape in tapes]) / len(self.points)
        spreads = (noise * np.sqrt(unsure))[:, None] / weights[:, self.nearest]
        return Appraisal(np.where(allowed, scores, -np.inf), curves, spreads)

    def tape(self, genome: Genome) -> Tape:
        return tape_of(self.grammar.form(genome))

    def _sweep(self) -> None:
        """With several inputs, the curve and each side take turns to vary around the best so far."""
        inputs, laws = self.grammar.inputs, len(self.grammar.laws)

        def curves(reading: int) -> list[Genes]:
            return library.curves(laws, library.circuits_for(self.low[reading], self.high[reading]), inputs == 1)

        if inputs == 1:
            self._screen([Genome(genes) for genes in curves(0)])
            return
        plain = [Genes(law, warp=warp, link=link) for law in range(3) for warp in (0, 1) for link in (0, 1)]
        readings = _strongest(self.few)
        for side in (Side(), Side(offset=1), Side(offset=1, gain=1), Side(1, offset=1)):
            self._screen([Genome(genes, at, (side,) * (inputs - 1)) for genes in plain for at in readings])
        self._vary_sides(2)
        for best in self._best(1):
            for sides in (best.sides, tuple(Side(side.warp, min(side.offset, 1)) for side in best.sides)):
                self._screen([best._replace(curve=genes, sides=sides) for genes in curves(best.reading)])
        self._vary_sides(4)

    def _vary_sides(self, curves: int) -> None:
        for place in range(self.grammar.inputs - 1):
            bests: dict[tuple[Genes, int], Genome] = {}
            for genome in self._best(len(self.screened)):
                bests.setdefault((genome.curve, genome.reading), genome)
            for best in list(bests.values())[:curves]:
                before, after = best.sides[:place], best.sides[place + 1 :]
                self._screen([best._replace(sides=(*before, side, *after)) for side in library.sides()])

    def _screen(self, genomes: Sequence[Genome]) -> None:
        """Score those that are new. Where several spell one form, the cheapest stands for it."""
        new: dict[Genome, Tape] = {}
        for genome in sorted(genomes, key=cost):
            tape = self.tape(genome)
            if (tape, genome.curve.noise) not in self.seen and self._allows(genome, tape):
                self.seen.add((tape, genome.curve.noise))
                new[genome] = tape
        if new:
            noises = [genome.curve.noise for genome in new]
            fits = fit(list(map(Task, new.values(), noises)), self.few, self.jobs)
            support = weigh(fits, self.few.y, self.few.weights[noises]).support
            self.screened |= {genome: value - cost(genome) for genome, value in zip(new, support.tolist(), strict=True)}

    def _best(self, count: int) -> list[Genome]:
        ranked = sorted(self.screened, key=self.screened.__getitem__, reverse=True)[:count]
        return [genome for genome in ranked if self.screened[genome] > -np.inf]

    def _allows(self, genome: Genome, tape: Tape) -> bool:
        """Whether the rows can show such a form: it is no more flexible along any input than that has levels."""
        if tape.constants >= self.set_points or len(tape.shapes) > MOST_SHAPES:
            return False
        if not genome.sides:
            return True
        curve = self.tape(genome._replace(sides=()))
        if curve.constants > self.levels[genome.reading]:
            return False
        if self.levels[genome.reading] == 2 and curve is not self.tape(Genome(Genes(), genome.reading)):
            return False
        for index, side in zip(genome.side_inputs, genome.sides, strict=True):
            levels = self.levels[index]
            if max(side.offset, max(side.gain, side.bend) + side.divisor) >= levels:
                return False
            bent = side.warp or tape.form.terms_below or tape.form.link.kind != "plain"
            if levels == 2 and bent and any(side):
                return False
        return True


def _strongest(points: Points) -> list[int]:
    """The inputs that move the answer at least half as far as any does. The reading is one of them."""
    x = points.x.T - points.x.mean(1)
    effects = np.abs(np.linalg.lstsq(x / (np.ptp(x, axis=0) + 1e-300), points.y - points.y.mean())[0])
    return np.flatnonzero(effects >= effects.max() / 2).tolist()


def _probes(points: Points) -> tuple[Array, Array]:
    """Inputs between the rows, as probes x inputs, and for each the index of a row nearby."""
    x = points.x.T[:SCREENING_ROWS]
    if x.shape[1] == 1:
        levels = np.unique(x)
        probes = between(levels, -(-24 // len(levels)))[:, None]
    else:
        probes = np.vstack([0.75 * x + 0.25 * np.roll(x, 1, axis=0), 0.75 * x + 0.25 * np.roll(x, len(x) // 2, axis=0)])
    scale = np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 1)
    return probes, np.abs((probes[:, None] - x) / scale).sum(2).argmin(1)
