"""A comparison's result in sentences and tables."""

from typing import Any

from swarmfit.comparison.gathering import of_scenario
from swarmfit.contracts.sheet import Cell, Sheet
from swarmfit.reports.page import Page, shown


def comparison_summary(result: dict[str, Any]) -> Page:
    page = Page(f"Comparison in {result['comparison']}")
    for scenario in result["scenarios"]:
        section = scenario_page(result, scenario)
        page.parts += ["", section.title, *(part for part in section.parts if getattr(part, "name", "") != "pairs")]
    page.parts += ranks_page(result).parts
    return page


def scenario_page(result: dict[str, Any], scenario: dict[str, Any]) -> Page:
    page = Page(f"{scenario['name']}, {len(scenario['seeds'])} seeds")
    if scenario["notice"]:
        page.parts.append(scenario["notice"])
    verdicts, metric = scenario["verdicts"], scenario["metric"]
    page.parts.append(f"On the search's objective: {verdicts['objective']}")
    if "test" in verdicts:
        page.parts.append(f"On the sealed test rows: {verdicts['test']}")
    entries = of_scenario(result, "optimizers", scenario)
    columns = {"objective": "hypervolume" if scenario["hypervolume"] else "objective"}
    columns |= {side: side for side in ("validation", "test")}
    columns |= {"evaluations": "evaluations", "seconds": "seconds", "work": "epochs"}
    columns = {field: name for field, name in columns.items() if any(any(entry[field]) for entry in entries)}

    def cell(field: str, interval: list[float] | None) -> Cell:
        if interval is None or field not in ("objective", "test") or len(scenario["seeds"]) < 3:
            return interval[0] if interval else None
        return "{} [{}, {}]".format(*map(shown, interval))

    rows = [[entry["name"], *(cell(field, entry["medians"][field]) for field in columns)] for entry in entries]
    title = "Medians [95% bootstrap interval]"
    if "test" in verdicts:
        title += f"; scores are {metric}"
    page.parts.append(Sheet("medians", title, ["optimizer", *columns.values()], rows))
    header = ["a", "b", *(f"{question} {name}" for question in verdicts for name in ("p", "effect", "winner"))]
    rows = [
        [pair["a"], pair["b"], *(pair[question][field] for question in verdicts for field in ("p", "effect", "better"))]
        for pair in of_scenario(result, "pairs", scenario)
    ]
    test = "Wilcoxon on the objective, corrected resampled t on test" if scenario["fresh_test"] else "Wilcoxon"
    title = f"Pairs ({test}; Holm-corrected p; rank-biserial effect, below 0 where a is better)"
    page.parts.append(Sheet("pairs", title, header, rows))
    page.parts += [
        f"{entry['name']} found no candidate that worked within the constraints on {lost} of "
        f"{len(scenario['seeds'])} seeds. Those count as losses on the objective, and are left out of its medians."
        for entry in entries
        if (lost := sum(entry["infeasible"]))
    ]
    failures: dict[tuple[str, str], list[str]] = {}
    for failure in of_scenario(result, "failures", scenario):
        failures.setdefault((failure["optimizer"], failure["failure"]), []).append(str(failure["seed"]))
    page.parts += [f"Failed: {name}, seed {', '.join(seeds)}. {why}" for (name, why), seeds in failures.items()]
    return page


def ranks_page(result: dict[str, Any]) -> Page:
    page = Page("Across scenarios")
    for question, found in result["ranks"].items():
        rows: list[list[Cell]] = [list(item) for item in sorted(found["mean_ranks"].items(), key=lambda item: item[1])]
        title = f"Mean rank of the median {question} score over {found['scenarios']} scenarios"
        page.parts.append(Sheet(f"ranks-{question}", title, ["optimizer", "mean rank"], rows))
        if found["friedman_p"] is not None:
            rough = ", which is rough with so few scenarios" if found["scenarios"] < 10 else ""
            page.parts.append(f"Friedman's test gives p = {shown(found['friedman_p'])}{rough}.")
    return page
