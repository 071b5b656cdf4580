"""Says which of the objective's limits a model or a build does not meet."""

from typing import Any

from swarmfit.scenario.schema import Objective


def too_large(objective: Objective, size: float | None, what: str) -> list[str]:
    if size and objective.max_size and size > objective.max_size:
        unit = "bytes of " * (objective.size in ("flash", "ram"))
        return [f"{what} needs {size:,.0f} {unit}{objective.size}, over the limit of {objective.max_size:,}."]
    return []


def too_wrong(objective: Objective, metric: str, scores: dict[str, Any], rows: str) -> list[str]:
    if objective.limit and (scores.get(metric) or 0) > objective.limit:
        return [f"{rows} break the {metric} limit of {objective.limit:g}: they show {scores[metric]:.4g}."]
    return []


def unmet(objective: Objective, metric: str, point: tuple[float, float] | None, scores: dict[str, Any]) -> list[str]:
    """For a delivered model. `point` is its error and size, if it was chosen from a front."""
    error, size = point or ((scores["validation"] or scores["training"])[metric], None)
    problems = too_large(objective, size, "No model fits: the smallest")
    if objective.limit and error > (needed := objective.limit * (1 - objective.margin * bool(point))):
        return [
            *problems,
            f"No model{' of that size' * bool(objective.max_size)} meets the {metric} limit of {objective.limit:g}: "
            f"validation must reach {needed:.4g}, and the nearest reaches {error:.4g}.",
        ]
    if metric == "max_error":
        problems += too_wrong(objective, metric, scores["training"], "The training rows")
    return problems + too_wrong(objective, metric, scores["test"], "The test rows")
