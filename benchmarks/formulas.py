"""`fit` with its defaults on a few points of simulated sensors, judged against the true law."""

import time
import warnings
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.stats import gmean

import swarmfit
from benchmarks.laws import LAWS, NOISE, SURFACES, Law
from benchmarks.measuring import Row

THREADS = 2
SEEDS = 3
GOALS = {5: 0.19, 9: 0.33}
GRIDS = ((4, 3), (5, 4), (7, 5))
HALVES = {"tuning half": True, "other half": False}


def fitted(x, y, **options) -> swarmfit.Run:
    return swarmfit.fit((x, y), task="regression", **options)


def true_error(predict: Callable[[np.ndarray], np.ndarray], law: Law) -> float:
    x, y = law.truth()
    return float(np.sqrt(np.mean(np.square(np.ravel(predict(x)) - y))))


def best_classic(x, y, law: Law) -> float:
    """The least true error of interpolation, splines and polynomials, chosen with hindsight."""
    x, y = x[x.argsort()], y[x.argsort()]
    curves = [lambda at: np.interp(at, x, y), CubicSpline(x, y), PchipInterpolator(x, y)]
    curves += [np.polynomial.Polynomial.fit(x, y, degree) for degree in range(1, min(len(x), 13))]
    return min(true_error(curve, law) for curve in curves)


def few_points() -> Iterator[Row]:
    for points, goal in GOALS.items():
        ratios = {}
        for law in LAWS:
            samples = [law.sample(points, seed) for seed in range(SEEDS)]
            errors = [(true_error(fitted(x, y).graph.predict, law), best_classic(x, y, law)) for x, y in samples]
            ours, classic = gmean(errors)
            ratios[law] = ours / classic
            note = f"{'tuning' if law.tuned else 'other'} half{'' if law.listed else ', not a starting law'}"
            yield Row(f"{law.name}, {points} points", "true RMSE", ours, "best classic", classic, "0.5x", note)
        groups = {half: [law for law in LAWS if law.tuned == tuned] for half, tuned in HALVES.items()}
        groups |= {"starting laws": [law for law in LAWS if law.listed], "all": LAWS}
        groups |= {"other laws": [law for law in LAWS if not law.listed]}
        for name, laws in groups.items():
            values = [ratios[law] for law in laws]
            yield Row(
                f"{points} points, {name}", "ratio", gmean(values), goal=str(goal), note=f"worst {max(values):.2f}"
            )


def operon(x, y, seconds: float) -> Callable[[np.ndarray], np.ndarray]:
    """Operon's choice by description length after this much CPU time. It is told the true size of the noise."""
    from pyoperon.sklearn import SymbolicRegressor

    x_scale, y_scale = np.abs(x).max(), np.ptp(y)  # it computes in single precision

    def trained(generations: int) -> tuple[SymbolicRegressor, float]:
        start = time.process_time()
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,exp,log,sqrt,pow,constant,variable",
            objectives=["r2", "length"],
            optimizer_iterations=10,
            population_size=200,
            max_length=20,
            generations=generations,
            max_evaluations=10**9,
            max_time=int(3 * seconds) + 1,
            uncertainty=[NOISE],
            random_state=0,
        ).fit(x[:, None] / x_scale, y / y_scale)
        return model, time.process_time() - start

    generations = 10
    while True:
        model, spent = trained(generations)
        if spent >= seconds or generations > 10**5:
            return lambda at: model.predict(at[:, None] / x_scale) * y_scale
        generations = int(generations * 1.1 * seconds / spent) + 1


def against_operon() -> Iterator[Row]:
    for points in GOALS:
        found = []
        for law in LAWS:
            x, y = law.sample(points, 0)
            start = time.process_time()
            graph = fitted(x, y, jobs=1).graph
            seconds = time.process_time() - start
            theirs = [true_error(operon(x, y, factor * seconds), law) for factor in (1, 2)]
            found.append([true_error(graph.predict, law), *theirs, best_classic(x, y, law), seconds])
        table = np.array(found)
        for column, share in ((1, "equal"), (2, "twice the")):
            usable = np.isfinite(table[:, column])
            ours, theirs = gmean(table[usable][:, [0, column]] / table[usable, 3:4])
            wins = np.count_nonzero(table[usable, 0] < table[usable, column])
            note = (
                f"{table[:, 4].mean():.1f} s a fit; lower on {wins} of the {usable.sum()} laws where Operon has no NaN"
            )
            yield Row(f"{points} points", "over the best classic", ours, f"Operon, {share} time", theirs, "1x", note)


def twenty_points() -> Iterator[Row]:
    """In CPU time, which is no less than the time on two idle cores."""
    times = []
    for law in LAWS[::4]:
        start = time.process_time()
        fitted(*law.sample(20, 0))
        times.append(time.process_time() - start)
    yield Row("slowest fit of 20 points", "CPU s", max(times), goal="5")


def best_tensor(x, y, at, truth, grid: tuple[int, int]) -> float:
    """The least worst true error of tensor polynomials, chosen with hindsight."""
    scaled, scaled_at = (((each - x.mean(0)) / x.std(0)).T for each in (x, at))
    errors = []
    for degrees in product(range(1, grid[0]), range(1, grid[1])):
        coefficients = np.linalg.lstsq(polyvander2d(*scaled, degrees), y)[0]
        errors.append(np.abs(polyvander2d(*scaled_at, degrees) @ coefficients - truth).max())
    return min(errors)


def surfaces() -> Iterator[Row]:
    for surface, grid in product(SURFACES, GRIDS):
        at, truth = surface.grid(41, 29)
        errors = []
        for seed in range(SEEDS):
            x, y = surface.sample(*grid, seed)
            ours = np.abs(fitted(x, y).graph.predict(at)[:, 0] - truth).max()
            errors.append((ours, best_tensor(x, y, at, truth, grid)))
        ours, theirs = gmean(errors)
        case, note = f"{surface.name}, {grid[0]} x {grid[1]}", f"{'tuning' if surface.tuned else 'other'} half"
        yield Row(case, "worst true error", ours, "best tensor polynomial", theirs, "0.83x", note)


def search_against_random(noises: tuple[float, ...] = (NOISE, 0)) -> Iterator[Row]:
    """Both start from random forms. From the laws, the survey would hand each of them the answer."""
    rng = np.random.default_rng(0)
    kilohms, celsius, humidity = x = rng.uniform([10, 0, 10], [30, 70, 90], (150, 3)).T
    ppm = 1000 * (kilohms / 20 * np.exp(0.008 * celsius) / (1 - 0.003 * humidity)) ** (-1 / 0.45)
    scenario = {
        "name": "gas",
        "data": {"task": "regression"},
        "split": {"test": 0.2, "validation": 0.25},
        "model": {"use": "formula", "starts": 0},
        "optimizer": {"use": "ga", "evaluations": 600},
    }
    for noise in noises:
        data = x.T, ppm + noise * np.ptp(ppm) * rng.standard_normal(len(ppm))
        result = swarmfit.compare(scenario, "ga", seeds=20, data=data).result
        ours, theirs = (entry["medians"]["test"][0] for entry in result["optimizers"][:2])
        pair = result["pairs"][0]
        note = f"corrected p = {pair['test']['p']:.2g}; on the objective, {pair['objective']['p']:.2g}"
        yield Row(f"ga on 3 inputs, noise {noise:g}, 20 seeds", "test RMSE", ours, "random", theirs, "p < 0.05", note)


def measure() -> Iterator[Row]:
    warnings.simplefilter("ignore")
    fitted(*LAWS[0].sample(5, 0))  # compiles the kernels
    for part in (few_points, twenty_points, surfaces, against_operon, search_against_random):
        yield from part()
