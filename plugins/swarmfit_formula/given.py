"""The user's own law: read, checked, and fitted under the kind of noise that the rows show."""

import numpy as np

from swarmfit import Array, InputError, Problem
from swarmfit_formula.evidence import weigh
from swarmfit_formula.expression import constants_of, walk
from swarmfit_formula.fitting import EXHAUSTIVE, FROM_A_START, MOST_SHAPES, Task, fit, likely_places
from swarmfit_formula.form import separate
from swarmfit_formula.genes import NOISES
from swarmfit_formula.parsing import parse
from swarmfit_formula.points import MOST_ROWS, Points
from swarmfit_formula.soundness import Inspection
from swarmfit_formula.tapes import Tape, tape_of
from swarmfit_formula.trained import Plan, Written, names_of

FIRST_ROWS = 48
ALIAS_STARTS = 400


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

    inspection = Inspection(points, points.x.min(1), points.x.max(1))
    start = _first_places(tape, Points(problem.rows, FIRST_ROWS), inspection)
    noises = [kind for kind, name in enumerate(NOISES) if noise in (name, "auto")]
    tasks = [Task(tape, kind, FROM_A_START, start) for kind in noises]
    fits = fit(tasks, points)
    if np.isinf(fits.squares).all():
        raise InputError(
            "No constants make the formula fit. Check that it has a value on every row, with no logarithm or root of "
            "a negative number and no division by 0, and that no two of its terms are the same."
        )
    finite = inspection.finite(fits)
    if not finite.any():
        raise InputError("The formula's best fit has a pole or no value between the rows. Check it, or try another.")
    finite &= inspection.resolved(fits)
    if not finite.any():
        raise InputError("The formula's best fit swings faster than the rows can show. Measure at closer points.")
    support = np.nan_to_num(weigh(fits, points.y, points.weights[noises]).support, neginf=-1e9)
    scores = np.where(finite, support - np.array(list(NOISES.values()))[noises], -np.inf)
    return Plan(tasks[scores.argmax()], Written(node, [*linear, *tape.shapes]))


def _first_places(tape: Tape, points: Points, inspection: Inspection) -> Array:
    """Of the shape constants. Evenly spaced rows fit a wave's aliases as well as the wave, so those are passed over."""
    shapes = len(tape.shapes)
    fits = fit([Task(tape, 0, EXHAUSTIVE)], points)
    if inspection.resolved(fits)[0]:
        return fits.places[0, :shapes]
    fits = fit([Task(tape, 0, FROM_A_START, start) for start in likely_places(shapes, ALIAS_STARTS)], points)
    return fits.places[np.where(inspection.resolved(fits), fits.squares, np.inf).argmin(), :shapes]


def require_spare_point(law: str, problem: Problem, set_points: int) -> None:
    count = len(constants_of(parse(law, *names_of(problem))))
    if count >= set_points:
        raise InputError(
            f"The formula has {count} constants, so it takes {count + 1} different points to fit and check it. There "
            f"are {set_points}. Measure more, or write a number in place of a constant."
        )
