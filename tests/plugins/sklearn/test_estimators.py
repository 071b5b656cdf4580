import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from swarmfit import SwarmClassifier, SwarmRegressor


@pytest.mark.parametrize("estimator", [SwarmRegressor(), SwarmClassifier()])
def test_scikit_learns_own_checks(estimator):
    outcomes = check_estimator(estimator, on_fail=None, on_skip=None)
    assert [(each["check_name"], each["exception"]) for each in outcomes if each["status"] == "failed"] == []


@pytest.mark.parametrize(
    ("estimator", "load", "least"), [(SwarmRegressor(3), load_diabetes, 0.4), (SwarmClassifier(), load_wine, 0.9)]
)
def test_in_a_pipeline_and_cross_validation(estimator, load, least):
    assert cross_val_score(make_pipeline(StandardScaler(), estimator), *load(return_X_y=True), cv=3).mean() > least


def test_scikit_learns_conventions_for_jobs_and_seeds():
    x, y = load_diabetes(return_X_y=True)

    def predicted(**settings):
        return SwarmRegressor(2, evaluations=4, epochs=2, **settings).fit(x, y).predict(x[:3]).tolist()

    assert predicted(n_jobs=-2) == predicted(n_jobs=1)
    assert predicted(random_state=np.random.RandomState(1)) == predicted(random_state=np.random.RandomState(1))
    np.random.seed(1)
    first, second = predicted(random_state=None), predicted(random_state=None)
    assert first == predicted(random_state=np.random.RandomState(1)) != second
