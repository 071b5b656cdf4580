"""Turns a comparison's records into its result: samples, pairs, ranks and verdicts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from swarmfit.comparison import statistics
from swarmfit.comparison.heat import Heat
from swarmfit.machine.arrays import Array

QUESTIONS = ("objective", "test")


def analyse(heats: Sequence[Heat], records: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {"scenarios": [], "optimizers": [], "pairs": [], "failures": [], "ranks": {}}
    for name in dict.fromkeys(heat.scenario.name for heat in heats):
        _add_scenario(result, [heat for heat in heats if heat.scenario.name == name], records)
    if len(result["scenarios"]) > 1:
        result["ranks"] = {question: found for question in QUESTIONS if (found := _ranks(result, question))}
    return result


def _add_scenario(result: dict[str, Any], heats: list[Heat], records: Mapping[str, dict[str, Any]]) -> None:
    scenario, dataset = heats[0].scenario, heats[0].rows()
    entrants = list(dict.fromkeys(heat.entrant for heat in heats))
    found = [records.get(heat.key, {"failure": "Stopped before it ran."}) for heat in heats]
    for heat, record in zip(heats, found, strict=True):
        if "failure" in record:
            where = {"scenario": scenario.name, "optimizer": heat.entrant, "seed": heat.scenario.seed}
            result["failures"].append(where | {"failure": record["failure"]})

    def by_entrant(values: Any) -> dict[str, Array]:
        return dict(zip(entrants, np.array(values, float).reshape(-1, len(entrants)).T, strict=True))

    fields = ("best", "validation", "test", "evaluations", "seconds", "work")
    samples = {field: by_entrant([record.get(field) for record in found]) for field in fields}
    fronts = [np.array(record["front"]) if "front" in record else None for record in found]
    several = any(front is not None and front.shape[1] > 1 for front in fronts)
    samples["objective"] = by_entrant(statistics.hypervolumes(fronts)) if several else samples["best"]
    del samples["best"]
    lost = by_entrant([not record.keys() & {"best", "failure"} for record in found])
    for index, name in enumerate(entrants):
        entry: dict[str, Any] = {"scenario": scenario.name, "name": name}
        entry |= {
            field: [None if np.isnan(each) else each for each in samples[field][name].tolist()] for field in samples
        }
        entry["medians"] = {field: statistics.median_interval(samples[field][name]) for field in samples}
        entry |= {
            field: [record.get(field) for record in found[index :: len(entrants)]] for field in ("convergence", "front")
        }
        entry["infeasible"] = [bool(each) for each in lost[name]]
        entry["options"] = next((each["options"] for each in found[index :: len(entrants)] if "options" in each), {})
        result["optimizers"].append(entry)

    # A seed on which nothing met the constraints loses to every seed on which something did.
    signed = {name: -values if several else values for name, values in samples["objective"].items()}
    worst = 1 + 3 * np.nanmax(np.abs([0, *np.ravel(list(signed.values()))]))
    costs = {name: np.where(lost[name], worst, values) for name, values in signed.items()}
    pairs = {"objective": statistics.pairwise(costs)}
    tested = bool(dataset and len(dataset.test))
    fresh = bool(dataset and tested and dataset.fresh_test)
    if dataset and tested:
        ratio = len(dataset.test) / len(dataset.visible.problem.rows)
        pairs["test"] = statistics.pairwise(samples["test"], ratio if fresh else None)
    for index, pair in enumerate(pairs["test" if tested else "objective"]):
        answers = {question: pairs[question][index] if question in pairs else None for question in QUESTIONS}
        result["pairs"].append({"scenario": scenario.name, "a": pair["a"], "b": pair["b"], "p": pair["p"]} | answers)

    seeds = [heat.scenario.seed for heat in heats[:: len(entrants)]]
    on_objective = "covers more of the front than" if several else "minimises the objective better than"
    verdicts = {"objective": _verdict(pairs["objective"], on_objective, len(seeds))}
    if tested:
        claim = "gives better models on new rows than" if fresh else "gives better models on these rows than"
        verdicts["test"] = _verdict(pairs["test"], claim, len(seeds), "" if fresh else " on these rows")
    result["scenarios"].append(
        {
            "name": scenario.name,
            "seeds": seeds,
            "metric": next((record["metric"] for record in found if "metric" in record), ""),
            "hypervolume": several,
            "fresh_test": fresh,
            "notice": scenario.data.notice if scenario.data else "",
            "verdicts": verdicts,
            "settings": scenario.to_dict(),
        }
    )


def _verdict(pairs: list[dict[str, Any]], claim: str, seeds: int, where: str = "") -> str:
    beaten: dict[str, list[str]] = {}
    for pair in pairs:
        if pair["better"]:
            beaten.setdefault(pair["better"], []).append(pair["b"] if pair["better"] == pair["a"] else pair["a"])
    if not beaten:
        needed = statistics.seeds_needed(len(pairs))
        if all(pair["median_difference"] is None for pair in pairs):
            return "not compared, since no two have a result on the same seed."
        counted = f"{len(pairs)} pairs need" if len(pairs) > 1 else "a pair needs"
        few = f", and too few seeds to tell: {counted} at least {needed}" if seeds < needed else ""
        return f"no clear difference{where}{few}."
    alike: dict[str, list[str]] = {}
    for winner, losers in sorted(beaten.items(), key=lambda item: -len(item[1])):
        alike.setdefault(", ".join(losers), []).append(winner)
    sentences: list[str] = []
    for others, winners in alike.items():
        who = winners[0] if len(winners) == 1 else f"each of {', '.join(winners)}"
        sentences.append(f"{who} {'better than' if sentences else claim} {others}")
    rest = "; no clear difference in the other pairs" if any(not pair["better"] for pair in pairs) else ""
    return f"{'; '.join(sentences)}{rest}."


def _ranks(result: dict[str, Any], question: str) -> dict[str, Any] | None:
    """Over the scenarios that have this score, and the entrants that finished in all of them."""
    table = []
    for scenario in result["scenarios"]:
        sign = -1 if question == "objective" and scenario["hypervolume"] else 1
        entries = [entry for entry in result["optimizers"] if entry["scenario"] == scenario["name"]]
        row = {}
        for entry in entries if question in scenario["verdicts"] else ():
            seeds = zip(entry[question], entry["infeasible"], strict=True)
            if costs := [np.inf if lost else sign * value for value, lost in seeds if lost or value is not None]:
                row[entry["name"]] = float(np.median(costs))
        if row:
            table.append(row)
    names = [name for name in (table[0] if table else ()) if all(name in row for row in table)]
    if len(table) < 2 or len(names) < 2:
        return None
    ranks, p = statistics.mean_ranks(np.array([[row[name] for name in names] for row in table]))
    return {"mean_ranks": dict(zip(names, ranks, strict=True)), "friedman_p": p, "scenarios": len(table)}
