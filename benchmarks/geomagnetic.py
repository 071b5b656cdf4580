"""The geomagnetic scenarios on each of the five test bands, beside an SVM on roughness statistics. Takes 10 minutes."""

import tempfile
import time
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from shlex import quote

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import swarmfit
from benchmarks.commands import command
from benchmarks.measuring import REAL_DATA, Row
from swarmfit.data.grouping import Grouping
from swarmfit.data.split import divide
from swarmfit.scenario.schema import Split
from swarmfit_geomagnetic.matching import matching_probability
from swarmfit_geomagnetic.options import GeomagneticOptions
from swarmfit_geomagnetic.source import GeomagneticSource
from swarmfit_geomagnetic.windows import Windows, cut_windows

THREADS = 2
SEEDS = range(5)
WISCONSIN = Path(str(files("swarmfit_scenarios") / "data" / "wisconsin.tif"))
ABLATIONS = {
    "no pre-training": "--set model.pretrain_epochs=0",
    "no search (the middle of each range)": "--set model.learning_rate=1.55 --set model.momentum=0.475",
}


def svm_errors(windows: Windows, suitable: np.ndarray) -> list[float]:
    """On the logarithms of four spreads: of the field, its steps along and across the track, and its curvature."""
    field = windows.values
    parts = field - field.mean((1, 2), keepdims=True), np.diff(field, 1, 2), np.diff(field, 1, 1), np.diff(field, 2, 2)
    roughness = np.log([np.sqrt(np.square(part).mean((1, 2))) for part in parts]).T
    errors = []
    for seed in SEEDS:
        sides = divide(Grouping(np.arange(len(field)), spans=windows.spans), Split(), seed, {}, validate=True)
        svm = make_pipeline(StandardScaler(), SVC()).fit(roughness[sides.kept], suitable[sides.kept])
        errors.append(100 * (1 - svm.score(roughness[sides.test], suitable[sides.test])))
    return errors


def runs(line: str, seeds: range = SEEDS) -> tuple[list[float], float, float]:
    """Each seed's test error in percent, the median seconds and the most megabytes."""
    errors, costs = [], []
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            costs.append(command(f"run {line} --seed {seed} --out run", folder))
            errors.append(100 * swarmfit.load(Path(folder, "run")).scores["test"]["error_rate"])
    seconds, megabytes = np.transpose(costs)
    return errors, np.median(seconds), megabytes.max()


def listed(errors: list[float]) -> str:
    return ", ".join(f"{error:.1f}" for error in errors)


def cost_rows(case: str, seconds: float, megabytes: float) -> Iterator[Row]:
    yield Row(f"{case}, whole command", "s", seconds, goal="180")
    yield Row(f"{case}, peak memory", "MB", megabytes, goal="1,000")


def measure() -> Iterator[Row]:
    options, start = GeomagneticOptions(), time.process_time()
    with threadpool_limits(1):
        windows = cut_windows(WISCONSIN, GeomagneticSource(options).read_survey(WISCONSIN)[0], options)
        suitable = matching_probability(windows.values, options, 1) >= options.threshold
    note = f"{len(suitable):,} maps, {suitable.mean():.0%} suitable"
    yield Row("Reading and labelling Wisconsin, one core", "s", time.process_time() - start, goal="5", note=note)

    svm = svm_errors(windows, suitable)
    errors, *costs = runs("geomagnetic")
    note = f"bands: {listed(errors)}; SVM: {listed(svm)}"
    yield Row("geomagnetic, test error", "%", np.mean(errors), "RBF SVM", np.mean(svm), "6, and 2x", note)
    yield from cost_rows("geomagnetic", *costs)

    classic, *costs = runs("geomagnetic-classic")
    note = f"bands: {listed(classic)}"
    yield Row("geomagnetic-classic, test error", "%", np.mean(classic), "RBF SVM", np.mean(svm), note=note)
    for name, changes in ABLATIONS.items():
        errors = runs(f"geomagnetic-classic {changes}")[0]
        note = f"its bands: {listed(errors)}"
        yield Row("geomagnetic-classic, test error", "%", np.mean(classic), name, np.mean(errors), note=note)
    yield from cost_rows("geomagnetic-classic", *costs)

    others = {"geomagnetic-tiny": "geomagnetic-tiny"}
    if REAL_DATA:
        osborne = REAL_DATA.resolve() / "geomagnetic" / "osborne.csv.xz"
        others["geomagnetic on the Osborne survey"] = f"geomagnetic --set {quote(f'data.path={osborne}')}"
    for case, line in others.items():
        errors, *costs = runs(line, SEEDS[:1])
        yield Row(f"{case}, test error", "%", errors[0], note="seed 0 only")
        yield from cost_rows(case, *costs)
