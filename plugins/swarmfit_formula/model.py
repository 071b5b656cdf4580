"""The model contract for formulas: genes or the user's law in, fitted formulas and their expected errors out."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit import Array, Candidate, Fold, Goal, InputError, Model, Problem, Trained, Vector
from swarmfit_formula import belief, given
from swarmfit_formula.fitting import Task, fit
from swarmfit_formula.genes import NOISES, Genome, Grammar
from swarmfit_formula.points import MOST_ROWS, Points
from swarmfit_formula.soundness import Inspection
from swarmfit_formula.survey import Survey
from swarmfit_formula.tapes import tape_of
from swarmfit_formula.trained import Formulas, Plan, names_of
from swarmfit_formula.writing import as_text

MOST_INPUTS = 4
TOO_FEW_POINTS = 3
"""With this many set points or fewer, `fit` holds none out."""
SEARCHED_ROWS = {1: 5000, 2: 1000, 3: 500, 4: 500}
"""By the number of inputs, the most rows on which `fit` searches formulas. Larger tables are for other models."""


class FormulaOptions(swarmfit.Options):
    law: str | None = None
    """Your own formula, such as "a + b*log(x)", whose constants are then fitted. By default the form is searched."""
    noise: Literal["auto", "even", "relative", "in the reading", "relative in the reading"] = "auto"
    """How the rows are weighed. "auto" chooses by the evidence."""
    starts: int = Field(24, ge=0, le=60)
    """How many of the likeliest known laws the search starts from. With 0 it starts from random forms."""


class Formula(Model):
    Options = FormulaOptions
    fits_formulas = True

    def __init__(self, problem: Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        if fault := _unsuited(problem):
            raise InputError(fault)
        self.grammar = Grammar(problem.input_shape[0], problem.laws)
        self.points: WeakKeyDictionary[Fold, Points] = WeakKeyDictionary()
        self.plans: dict[tuple[Any, bytes | None], Plan] = {}

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        if goal.formula is not None:
            if goal.set_points > TOO_FEW_POINTS and not _unsuited(problem):
                given.require_spare_point(goal.formula, problem, goal.set_points)
            return [{"law": goal.formula}]
        rows = len(problem.rows)
        if _unsuited(problem) or goal.set_points <= TOO_FEW_POINTS or rows > SEARCHED_ROWS[problem.input_shape[0]]:
            return []
        return [{"evaluations": int(np.clip(3000 // rows, 30, 60))}]

    def vector(self, options: FormulaOptions) -> Vector | None:
        if options.law is None:
            return Vector.of_choices(self.grammar.counts)
        self._plan(Candidate(options, None, 0))
        return None

    def starts(self, options: FormulaOptions) -> Sequence[Array]:
        if options.law is not None or not options.starts:
            return ()
        return [np.array(genome.vector()) for genome in self.survey.ranked[: options.starts]]

    def label(self, candidate: Candidate) -> str:
        return as_text(self._plan(candidate).written(self.problem).node, names_of(self.problem)[0])

    def train(self, candidates: Sequence[Candidate], fold: Fold) -> Trained:
        plans = [self._plan(candidate) for candidate in candidates]
        if fold not in self.points:
            self.points[fold] = Points(fold.training, None if fold.final else MOST_ROWS)
        points = self.points[fold]
        fits = fit([plan.task for plan in plans], points, self.jobs)
        if fold.final:
            x = self.problem.rows.x
            inspection = Inspection(points, x.min(0), x.max(0))
            fits.squares[~(inspection.finite(fits) & inspection.resolved(fits))] = np.inf
        return Formulas(self.problem, plans, points, fits)

    def expected_error(
        self, candidates: Sequence[Candidate], fold: Fold, held_out: Array, metric: Callable[[Array, Array], Array]
    ) -> Array:
        expected = np.array(held_out, float)
        searched = [place for place, each in enumerate(candidates) if each.options.law is None]
        searched = [place for place in searched if np.isfinite(held_out[place])]
        if searched:
            survey = self.survey
            appraisal = survey.appraise([self._genome(candidates[place]) for place in searched])
            risk = belief.risks(appraisal, survey.belief, metric)
            credit = belief.credit(survey.belief, survey.span, survey.set_points)
            expected[searched] = credit * belief.blended(risk, expected[searched], survey.set_points)
        return expected

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.grammar, self.problem.rows, self.jobs)

    def _genome(self, candidate: Candidate) -> Genome:
        genome = self.survey.ranked[0] if candidate.vector is None else Genome.of(candidate.vector.tolist())
        noise = candidate.options.noise
        return genome if noise == "auto" else genome.with_curve(noise=list(NOISES).index(noise))

    def _plan(self, candidate: Candidate) -> Plan:
        options = candidate.options
        key = (options.law, options.noise), None if candidate.vector is None else candidate.vector.tobytes()
        if key not in self.plans:
            if options.law is None:
                genome = self._genome(candidate)
                self.plans[key] = Plan(Task(tape_of(self.grammar.form(genome)), genome.curve.noise))
            else:
                self.plans[key] = given.plan_for(options.law, options.noise, self.problem)
        return self.plans[key]


def _unsuited(problem: Problem) -> str | None:
    if problem.task != "regression":
        return 'A formula predicts numbers, not classes. Use model "linear" or "mlp".'
    if problem.outputs != 1:
        return f"A formula predicts one column, not {problem.outputs}. Fit each on its own."
    if len(problem.input_shape) > 1 or problem.input_shape[0] > MOST_INPUTS:
        count = " x ".join(map(str, problem.input_shape))
        return f"A formula takes at most {MOST_INPUTS} inputs, not {count}. Name them in data.inputs, or with --inputs."
    if not np.ptp(problem.rows.x, axis=0).any():
        return "Every row has the same inputs, so there is no curve. Check data.inputs."
    return None
