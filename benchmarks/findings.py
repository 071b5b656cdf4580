"""What the methods achieve: the light sensor on five seeds, a back-test of the NBA, fronts, and comparisons."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binomtest

import swarmfit
from benchmarks.measuring import Row

THREADS = 2
SEASONS = range(2005, 2026)
COMPARISONS = {
    "nba": ("pso,ga,de,cmaes", 20, None),
    "light-sensor": ("pso,ga,de,cmaes", 20, None),
    "geomagnetic-classic": ("hpso,ga", 10, 150),
}
"""The optimizers, the seeds, and the evaluations where they are not the scenario's."""


def light_sensor() -> Iterator[Row]:
    scores = [swarmfit.run("light-sensor", seed=seed, changes={"deploy": []}).scores["test"] for seed in range(5)]
    worst, r2 = max(each["median_relative_error"] for each in scores), min(each["r2"] for each in scores)
    case = "light-sensor (simulated), worst of seeds 0-4"
    yield Row(case, "median relative error", worst, goal="0.02", note=f"lowest R^2 {r2:.5f}")


def back_test() -> Iterator[Row]:
    """Each season is forecast from earlier ones only; the eight before it validate."""
    logistic = {"data.task": "classification", "model": {"use": "linear"}, "objective": {}, "split.refit": True}
    for name, changes in (("PSO-BP", {}), ("logistic regression", logistic)):
        chances = []
        for season in SEASONS:
            rolling = {"data.where.season": {"high": season}, "split.test": 1, "forecast.where.season": season}
            run = swarmfit.run("nba", changes=changes | rolling | {"forecast.show": ["champion"]})
            chances += [row["chance"] for row in run.result["forecast"] if row["champion"] == "1"]
        right = int(np.sum(np.array(chances) > 0.5))
        low, high = binomtest(right, len(chances)).proportion_ci(method="wilson")
        note = f"picked {right} of {len(chances)} champions ({low:.0%} to {high:.0%})"
        brier = np.mean(np.square(1 - np.array(chances)))
        yield Row(f"NBA {SEASONS[0]}-{SEASONS[-1]}, {name}", "Brier score", brier, "a coin", 0.25, note=note)


def fronts() -> Iterator[Row]:
    x = np.random.default_rng(0).uniform(-1, 1, (300, 4))
    layers = [{"low": 1, "high": 16}, {"low": 1, "high": 16}]
    model = {"hidden": layers, "activation": {"choice": ["tanh", "sigmoid", "relu"]}, "trainer": "lm", "epochs": 15}
    model["weight_decay"] = {"low": 1e-8, "high": 1, "log": True}
    net = {"name": "a two-layer net", "data": {}, "split": {"validation": 0.3}, "model": model}
    net |= {"objective": {"size": "parameters"}, "optimizer": {"use": "nsga2", "population": 20, "evaluations": 300}}
    for scenario, data in ((net, (x, np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2)), ("thermocouple", None)):
        result = swarmfit.compare(scenario, ["nsga2"], seeds=10, data=data).result
        ours, theirs = (1 - entry["medians"]["objective"][0] for entry in result["optimizers"][:2])
        note = f"Holm-corrected p = {result['pairs'][0]['objective']['p']:.2g}"
        yield Row(
            f"nsga2 on {result['scenarios'][0]['name']}, 10 seeds",
            "1 - hypervolume",
            ours,
            "random",
            theirs,
            "1x",
            note,
        )


def worth() -> Iterator[Row]:
    for scenario, (optimizers, seeds, evaluations) in COMPARISONS.items():
        result = swarmfit.compare(scenario, optimizers, seeds=seeds, evaluations=evaluations).result
        (found,) = result["scenarios"]
        for entry in result["optimizers"]:
            objective, test = (entry["medians"][field][0] for field in ("objective", "test"))
            note = " ".join(found["verdicts"].values()) if entry is result["optimizers"][-1] else ""
            yield Row(
                f"{scenario}, {entry['name']}",
                f"test {found['metric']}",
                test,
                note=f"objective {objective:.3g} {note}",
            )


def measure() -> Iterator[Row]:
    yield from light_sensor()
    yield from back_test()
    yield from fronts()
    yield from worth()
