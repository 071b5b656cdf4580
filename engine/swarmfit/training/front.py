"""Builds and measures the front of error against size, and orders its points by how well they suit the limits."""

from dataclasses import replace

import numpy as np

from swarmfit.contracts.errors import DeployError
from swarmfit.host.job import Host
from swarmfit.machine.threads import thread_map
from swarmfit.scenario.schema import Objective
from swarmfit.search.archive import Archive, undominated
from swarmfit.training.evaluation import ModelEvaluator
from swarmfit.training.finishing import Finalist, finish, turns_back

SPREAD = 8  # points along the whole front
NEAR_CHOICE = 4  # and around the choice, since a measured size can fall on the other side of a limit


def preference(errors: list[float], sizes: list[float], objective: Objective) -> list[int]:
    """Positions, from the one to deliver on. Where none meets the limits, the nearest comes first."""

    def rank(index: int) -> tuple[float, float, float]:
        excess = max(0, sizes[index] - (objective.max_size or np.inf))
        enough = objective.limit * (1 - objective.margin) if objective.limit else 0
        return excess, max(errors[index], enough), sizes[index]

    return sorted(range(len(errors)), key=rank)


def choose(front: list[Finalist], objective: Objective) -> Finalist:
    return front[preference([each.error for each in front], [each.size or 0 for each in front], objective)[0]]


def build_front(archive: Archive, evaluator: ModelEvaluator, host: Host, measure: bool) -> list[Finalist]:
    """From the smallest point to the most accurate."""
    errors, sizes = archive.objectives.T.tolist()
    spread = np.linspace(0, len(errors) - 1, SPREAD).round().astype(int).tolist()
    front = []
    for index in sorted({*spread, *preference(errors, sizes, evaluator.objective)[:NEAR_CHOICE]}):
        (bound,) = evaluator.candidates.decode(archive.points[[index]])
        finalist = bound and finish(bound, evaluator)
        if finalist and not turns_back(finalist.graph, evaluator):
            front.append(replace(finalist, error=errors[index], size=sizes[index]))
    if measure and evaluator.sizer.target:
        host.say(f"Building and measuring {len(front)} points of the front.")
        outcomes = thread_map(lambda finalist: _measured(finalist, evaluator), front, host.jobs)
        front = [outcome for outcome in outcomes if isinstance(outcome, Finalist)]
        if outcomes and not front:
            raise DeployError(f"No point of the front could be built. {outcomes[-1]}")
    front.sort(key=lambda finalist: (finalist.size, finalist.error))
    kept = undominated(np.array([(each.size, each.error) for each in front])).tolist() if front else []
    return [finalist for finalist, keep in zip(front, kept, strict=True) if keep]


def _measured(finalist: Finalist, evaluator: ModelEvaluator) -> Finalist | str:
    """With its size as built, or why it could not be."""
    try:
        size = evaluator.sizer.measure(finalist.graph, finalist.brief(evaluator))
    except DeployError as error:
        return str(error)
    return replace(finalist, size=size or finalist.size)
