import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from swarmfit_curves.linear import Linear
from tests.plugins.curves.fitting import fit, rmse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def classify(x, labels, **options):
    y = np.eye(labels.max() + 1)[labels]
    return fit(Linear, x, y[:, 1:] if y.shape[1] == 2 else y, task="classification", **options)


@pytest.mark.parametrize("shape", [(60, 5), (12, 40)])
@pytest.mark.parametrize("ridge", [0, 0.1, 30])
def test_ridge_agrees_with_scikit_learn(shape, ridge):
    rng = np.random.default_rng(0)
    x, y = rng.lognormal(size=shape), rng.normal(size=(shape[0], 2))
    expected = (Ridge(ridge) if ridge else LinearRegression()).fit(scale(x), y).predict(scale(x))
    np.testing.assert_allclose(fit(Linear, x, y, ridge=ridge).predict(x), expected, atol=1e-8)


def test_the_automatic_penalty_agrees_with_bayesian_ridge():
    x, y = (values[:100] for values in load_diabetes(return_X_y=True))
    assert rmse(fit(Linear, x, y), x, BayesianRidge().fit(scale(x), y).predict(scale(x))) < 0.02 * y.std()


@pytest.mark.parametrize("count", [2, 3, 50])
@pytest.mark.parametrize(("size", "offset"), [(1, 0), (1e150, 0), (1e-150, 0), (1, 1e8)])
def test_an_exact_line_is_found_at_any_scale_beside_useless_columns(count, size, offset):
    t = np.linspace(0, 1, count)
    x = np.column_stack([t * size + offset, t * size + offset, np.full(count, 0.1)])
    predicted = fit(Linear, x, np.column_stack([3 * t / size, np.full(count, 7.0)])).predict(x)
    np.testing.assert_allclose(predicted * [size, 1], np.column_stack([3 * t, np.full(count, 7)]), atol=1e-6)


def test_with_nothing_to_go_on_it_predicts_the_mean():
    assert fit(Linear, np.ones(4), np.arange(4.0)).predict(np.ones(1)) == 1.5
    assert fit(Linear, np.ones(1), np.ones(1)).predict(np.zeros(1)) == 1
    assert classify(np.ones(4), np.array([0, 1, 1, 1])).predict(np.ones(1)) == pytest.approx(0.75, abs=1e-4)


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer])
def test_logistic_agrees_with_scikit_learn(load):
    x, labels = load(return_X_y=True)
    expected = LogisticRegression(C=0.5, tol=1e-9, max_iter=1000).fit(scale(x), labels).predict_proba(scale(x))
    predicted = classify(x, labels, ridge=2).predict(x)
    np.testing.assert_allclose(predicted, expected[:, -predicted.shape[1] :], atol=1e-3)


@pytest.mark.parametrize("strength", [0, 0.3, 3])
def test_the_automatic_logistic_penalty_is_near_the_best_in_hindsight(strength):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 10))
    labels = (strength * x.sum(1) + rng.logistic(size=4000) > 0).astype(int)
    auto, *fixed = (
        log_loss(labels[150:], classify(x[:150], labels[:150], ridge=ridge).predict(x[150:]))
        for ridge in ("auto", 0.01, 0.1, 1, 10, 100, 1000)
    )
    assert auto < min(fixed) + 0.02


@pytest.mark.parametrize("ridge", [0, "auto"])
def test_separable_images_with_an_absent_class_give_probabilities(ridge):
    x = np.random.default_rng(0).normal(size=(40, 1, 3, 3)).astype(np.float32)
    labels = 2 * (x[:, 0, 0, 0] > 0)
    chances = classify(x, labels, ridge=ridge).predict(x)
    assert (chances.argmax(1) == labels).mean() > 0.9
    np.testing.assert_allclose(chances.sum(1), 1)


def test_it_imports_neither_scipy_nor_numba():
    script = "import sys, swarmfit_curves.linear; sys.exit('scipy' in sys.modules or 'numba' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script]) == 0
