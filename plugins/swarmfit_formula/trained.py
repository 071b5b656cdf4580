"""A batch of fitted formulas: their predictions, graphs and explanations."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from swarmfit import Array, Constant, Explanation, Graph, Problem, Trained
from swarmfit.ops import Chain, Clamp
from swarmfit_formula.evidence import weigh
from swarmfit_formula.expression import Node, constant, constants_of, evaluate, substitute
from swarmfit_formula.fitting import Fits, Task
from swarmfit_formula.lowering import Arithmetic
from swarmfit_formula.points import Points
from swarmfit_formula.soundness import Inspection
from swarmfit_formula.uncertainty import Uncertainty
from swarmfit_formula.writing import as_text, equation, lettered


class Written(NamedTuple):
    """A form as people read it."""

    node: Node
    names: list[str]
    """Of its constants, in the order of its tape."""


class Plan(NamedTuple):
    """What one candidate asks to have fitted."""

    task: Task
    given: Written | None = None
    """The user's own law, where it is one."""

    def written(self, problem: Problem) -> Written:
        if self.given:
            return self.given
        form = self.task.tape.form
        linear = [f"linear {index}" for index in range(len(form.terms) + len(form.terms_below))]
        inputs, output = names_of(problem)
        return Written(*lettered(form.expression(linear), linear, self.task.tape.shapes, [*inputs, output]))


def names_of(problem: Problem) -> tuple[Sequence[str], str]:
    count = problem.input_shape[0]
    unnamed = ["x"] if count == 1 else [f"x{index + 1}" for index in range(count)]
    return problem.input_names or unnamed, next(iter(problem.output_names), "y")


class Formulas(Trained):
    def __init__(self, problem: Problem, plans: Sequence[Plan], points: Points, fits: Fits) -> None:
        self.problem, self.plans, self.points, self.fits = problem, plans, points, fits

    def predict(self, x: Array) -> Array:
        return self.fits.predict(x)[:, :, None]

    def graph(self, index: int) -> Graph:
        node, names = self.plans[index].written(self.problem)
        inputs = self.problem.input_shape[0]
        numbered = substitute(node, {constant(name): constant(f"c{place}") for place, name in enumerate(names)})
        text = as_text(numbered, [f"x{place}" for place in range(inputs)])
        low, high = box = self._served(index)
        guard: Chain = () if self.problem.reach is None or (box == self.problem.reach).all() else (Clamp(low, high),)
        return Graph((inputs,), (*guard, Arithmetic(text, self.fits.constants[index, : len(names)].copy(), low, high)))

    def _served(self, index: int) -> Array:
        """The least and the greatest inputs: on each side, as far towards the reach as the formula stays tame."""
        x, reach, fit = self.problem.rows.x, self.problem.reach, self.fits.take([index])
        box = np.array([x.min(0), x.max(0)], float)
        if reach is None:
            return box
        if Inspection(self.points, *reach).tame(fit)[0]:
            return reach
        for side in np.ndindex(box.shape):
            for share in (1, 0.2):
                wider = box.copy()
                wider[side] += share * (reach[side] - box[side])
                if Inspection(self.points, *wider).tame(fit)[0]:
                    box = wider
                    break
        return box

    def explanation(self, index: int) -> Explanation:
        plan, points = self.plans[index], self.points
        node, names = plan.written(self.problem)
        values = dict(zip(names, self.fits.constants[index].tolist(), strict=False))
        values = _signed_plainly(node, {name: values[name] for name in constants_of(node)}, points.x.T[:64])
        weights = points.weights[plan.task.noise]
        # A form that was chosen for its small residuals understates the noise, so the prior of that counts too.
        least_noise = 0 if plan.given else weigh(self.fits.take([index]), points.y, weights[None]).noise[0]
        uncertainty = Uncertainty(node, values, points.x.T, points.y, weights, least_noise)
        constants = tuple(map(Constant, values, values.values(), uncertainty.errors()))
        text, latex = equation(node, *names_of(self.problem), shorten=not plan.given)
        return Explanation(text, latex, constants, uncertainty.band if uncertainty.spare else None)


def _signed_plainly(node: Node, values: dict[str, float], x: Array) -> dict[str, float]:
    """Where changing a few signs leaves the curve as it is, as for a width that is squared, prefer positive values."""
    curve = evaluate(node, x, values)
    for size in range(1, 4 if len(values) <= 8 else 2):
        for names in combinations(values, size):
            if 2 * sum(values[name] < 0 for name in names) > size:
                flipped = values | {name: -values[name] for name in names}
                if np.allclose(evaluate(node, x, flipped), curve, rtol=1e-14, atol=0):
                    values = flipped
    return values
