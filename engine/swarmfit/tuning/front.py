"""Builds and measures the front of error against size, and chooses the point to deliver."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from swarmfit.contracts.errors import DeployError
from swarmfit.host.job import Host
from swarmfit.host.registry import blame
from swarmfit.machine.threads import thread_map
from swarmfit.scenario.schema import Objective
from swarmfit.search.archive import Archive, undominated
from swarmfit.search.evaluation import ModelEvaluator
from swarmfit.search.sizing import informed, size_of
from swarmfit.tuning.finishing import Finished, finish, turns_back

SPREAD = 8  # points along the whole front
NEAR_CHOICE = 4  # and around the choice, since a measured size can fall on the other side of a limit


@dataclass(frozen=True, eq=False)
class Point:
    error: float
    size: float
    finished: Finished


def preference(errors: list[float], sizes: list[float], objective: Objective) -> list[int]:
    """Positions, from the one to deliver on. Where none meets the limits, the nearest comes first."""

    def rank(index: int) -> tuple[float, float, float]:
        excess = max(0, sizes[index] - (objective.max_size or np.inf))
        enough = objective.limit * (1 - objective.margin) if objective.limit else 0
        return excess, max(errors[index], enough), sizes[index]

    return sorted(range(len(errors)), key=rank)


def build_front(archive: Archive, evaluator: ModelEvaluator, host: Host, measure: bool) -> list[Point]:
    """From the smallest point to the most accurate."""
    errors, sizes = archive.objectives.T.tolist()
    spread = np.linspace(0, len(errors) - 1, SPREAD).round().astype(int).tolist()
    points = []
    for index in sorted({*spread, *preference(errors, sizes, evaluator.objective)[:NEAR_CHOICE]}):
        pick = evaluator.candidates.decode(archive.points[[index]])[0]
        finished = pick and finish(pick, evaluator)
        if finished and not turns_back(finished.graph, evaluator):
            points.append(Point(errors[index], sizes[index], finished))
    if measure and evaluator.target:
        host.say(f"Building and measuring {len(points)} points of the front.")
        outcomes = thread_map(lambda point: _measured(point, evaluator), points, host.jobs)
        points = [outcome for outcome in outcomes if isinstance(outcome, Point)]
        if outcomes and not points:
            raise DeployError(f"No point of the front could be built. {outcomes[-1]}")
    points.sort(key=lambda point: (point.size, point.error))
    kept = undominated(np.array([(point.size, point.error) for point in points])).tolist() if points else []
    return [point for point, keep in zip(points, kept, strict=True) if keep]


def _measured(point: Point, evaluator: ModelEvaluator) -> Point | str:
    """The point with its size as built, or why it could not be."""
    assert evaluator.target and evaluator.sized_on
    brief = informed(evaluator.brief, evaluator.objective, point.finished.residuals)
    try:
        with TemporaryDirectory(prefix="swarmfit-") as folder, blame("target", evaluator.sized_on.use):
            built = evaluator.target.deploy(point.finished.graph, brief, Path(folder))
    except DeployError as error:
        return str(error)
    size = size_of(built, evaluator.objective.size)
    return Point(point.error, size or point.size, point.finished) if built.verified else " ".join(built.notes)
