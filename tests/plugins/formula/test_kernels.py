"""The kernels beside NumPy and SciPy."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from swarmfit import Rows
from swarmfit_formula.expression import evaluate
from swarmfit_formula.fitting import EXHAUSTIVE, Task, fit
from swarmfit_formula.form import separate
from swarmfit_formula.genes import Genome, Grammar
from swarmfit_formula.parsing import parse
from swarmfit_formula.points import Points
from swarmfit_formula.tapes import tape_of

CASES = [
    ("r0*(1 + a*x + b*x^2)", {"r0": 100, "a": 3.9e-3, "b": -5.8e-7}, 0, 600),
    ("1/(a + b*log(x/(f - x))) - 273.15", {"a": 3.3e-3, "b": 2.5e-4, "f": 4095}, 200, 3700),
    ("a*exp(-(x - m)^2/(2*s^2)) + d", {"a": 5, "m": 1550, "s": 3, "d": 1}, 1530, 1565),
    ("a*sin(2*pi*f*x + p) + d", {"a": 2, "f": 50, "p": 1, "d": 3}, 0, 0.05),
    ("d + (a - d)/(1 + (x/c)^b)", {"a": 0.1, "d": 3, "c": 40, "b": 1.3}, 1, 1000),
    ("a*exp(b/(x + c))", {"a": 5.6e-3, "b": 6181, "c": 345}, 50, 125),
    ("a + b*exp(-x*d) + c*exp(-x*e)", {"a": 0.375, "b": 1.93, "c": -1.46, "d": 0.0129, "e": 0.022}, 0, 320),
    ("(a + b*x + c*x^2) / (1 + d*x + e*x^2)", {"a": 1, "b": 2, "c": 0.3, "d": 0.4, "e": 0.2}, 0, 20),
    ("((x^2 - a)/b)^(1/n)", {"a": 1.4, "b": 0.8, "n": 0.45}, 1.4, 2.3),
    ("1/(1/t + log(x/(4095 - x))/b) - 273.15", {"t": 298, "b": 3950}, 260, 3700),
    ("(-a + sqrt(a^2 - 4*b*(1 - x/r))) / (2*b)", {"a": 3.9e-3, "b": -5.8e-7, "r": 100}, 100, 300),
    ("s*(exp(x/v) - 1)", {"s": 1e-12, "v": 0.03}, 0.4, 0.7),
    ("v*x/(k + x)", {"v": 3, "k": 2e-6}, 1e-7, 2e-5),
    ("sqrt(a + b*x^n)", {"a": 1.4, "b": 0.8, "n": 0.45}, 0, 30),
    ("a*acos((x - m)/g) + b*log10(x)", {"a": 57.3, "b": 20, "m": 2048, "g": 800}, 1300, 2800),
]


@pytest.mark.parametrize(("law", "truth", "low", "high"), CASES)
def test_without_starting_values_it_fits_as_well_as_scipy_does_from_the_truth(law, truth, low, high):
    node, x = parse(law, ["x"]), np.linspace(low, high, 30)[:, None]
    y = evaluate(node, x, truth)
    y += np.random.default_rng(0).normal(0, 1e-3 * np.ptp(y), len(y))

    def residuals(factors):
        return (evaluate(node, x, dict(zip(truth, factors * list(truth.values()), strict=True))) - y) / np.ptp(y)

    theirs = least_squares(residuals, np.ones(len(truth)), xtol=1e-14, ftol=1e-14, gtol=1e-14)
    ours = fit([Task(tape_of(separate(node)[0]), 0, EXHAUSTIVE)], Points(Rows(x, y[:, None])))
    assert ours.squares[0] <= 2 * theirs.cost * np.ptp(y) ** 2 * (1 + 1e-6)
    assert np.square(ours.predict(x)[0] - y).sum() == pytest.approx(ours.squares[0], rel=1e-6)


@pytest.mark.parametrize("inputs", [1, 2])
def test_random_genes_predict_what_numpy_makes_of_their_expression(inputs):
    rng, grammar = np.random.default_rng(inputs), Grammar(inputs, ())
    x = rng.uniform(0.1, 0.9, (40, inputs))
    y = 1 + np.exp(2 * x.sum(1, keepdims=True)) + rng.normal(0, 0.01, (40, 1))
    vectors = rng.integers(grammar.counts, size=(300, len(grammar.counts)))
    vectors[:, 1:] *= rng.random(vectors[:, 1:].shape) < 0.4
    tapes = [tape_of(grammar.form(Genome.of(vector))) for vector in vectors.tolist()]
    fits = fit(list(map(Task, tapes)), Points(Rows(x, y)))
    assert np.isfinite(fits.squares).mean() > 0.5
    for tape, constants, predicted in zip(tapes, fits.constants, fits.predict(x), strict=True):
        if np.isfinite(predicted).all():
            linear = [str(place) for place in range(tape.constants - len(tape.shapes))]
            values = dict(zip([*linear, *tape.shapes], constants, strict=False))
            assert evaluate(tape.form.expression(linear), x, values) == pytest.approx(predicted, 1e-6, 0.01)
