"""The user's own law: read, checked, and fitted under the kind of noise that the rows show."""

import numpy as np

from swarmfit import InputError, Problem
from swarmfit_formula.evidence import weigh
from swarmfit_formula.expression import constants_of, walk
from swarmfit_formula.fitting import EXHAUSTIVE, FROM_A_START, MOST_SHAPES, Task, fit
from swarmfit_formula.form import separate
from swarmfit_formula.genes import NOISES
from swarmfit_formula.parsing import parse
from swarmfit_formula.points import MOST_ROWS, Points
from swarmfit_formula.soundness import Inspection
from swarmfit_formula.tapes import tape_of
from swarmfit_formula.trained import Plan, Written, names_of

FIRST_ROWS = 48


def plan_for(law: str, noise: str, problem: Problem) -> Plan:
    """Raises `InputError` if the law cannot be fitted to the rows."""
    node = parse(law, *names_of(problem))
    if not any(part.kind == "input" for part in walk(node)):
        raise InputError(f"The formula uses no input. The inputs are: {', '.join(names_of(problem)[0])}.")
    names = constants_of(node)
    if not names:
        raise InputError("The formula has no constant to fit. Write a name, such as a or b, in place of a number.")
    points = Points(problem.rows, MOST_ROWS)
    different = np.unique(points.x, axis=1).shape[1]
    if len(names) > different:
        raise InputError(
            f"The formula has {len(names)} constants ({', '.join(names)}), and the rows have only {different} "
            "different points. Measure more points, or write numbers in place of some constants."
        )
    form, linear = separate(node)
    tape = tape_of(form)
    if len(tape.shapes) > MOST_SHAPES:
        raise InputError(f"The formula has more than {MOST_SHAPES} constants that are not plain factors. Simplify it.")
    if idle := set(names) - {*linear, *tape.shapes}:
        raise InputError(f"{min(idle)} has no effect on the formula. Remove it.")

    first = fit([Task(tape, 0, EXHAUSTIVE)], Points(problem.rows, FIRST_ROWS))
    noises = [kind for kind, name in enumerate(NOISES) if noise in (name, "auto")]
    tasks = [Task(tape, kind, FROM_A_START, first.places[0, : len(tape.shapes)]) for kind in noises]
    fits = fit(tasks, points)
    if np.isinf(fits.squares).all():
        raise InputError(
            "No constants make the formula fit. Check that it has a value on every row, with no logarithm or root of "
            "a negative number and no division by 0, and that no two of its terms are the same."
        )
    finite = Inspection(points, points.x.min(1), points.x.max(1)).finite(fits)
    if not finite.any():
        raise InputError("The formula's best fit has a pole or no value between the rows. Check it, or try another.")
    support = np.nan_to_num(weigh(fits, points.y, points.weights[noises]).support, neginf=-1e9)
    scores = np.where(finite, support - np.array(list(NOISES.values()))[noises], -np.inf)
    return Plan(tasks[scores.argmax()], Written(node, [*linear, *tape.shapes]))
