import numpy as np
import pytest
from sklearn import metrics

from swarmfit.host.registry import Registry
from swarmfit.training.scoring import Scorer

RNG = np.random.default_rng(0)


def score(predicted, y, task):
    return Scorer(task, Registry())(predicted, y)


def test_regression_scores_match_scikit_learn():
    y = RNG.normal(5, [1, 30], (50, 2))
    predicted = y + RNG.normal(size=y.shape)
    found = score(predicted, y, "regression")
    assert found["mse"] == pytest.approx(metrics.mean_squared_error(y, predicted))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(y, predicted))
    assert found["r2"] == pytest.approx(metrics.r2_score(y, predicted))
    assert found["norm"] == pytest.approx(np.linalg.norm(y - predicted))


@pytest.mark.parametrize("classes", [2, 4])
def test_classification_scores_match_scikit_learn(classes):
    labels, chance = RNG.integers(classes, size=60), RNG.dirichlet(np.ones(classes), 60)
    stored = slice(int(classes == 2), None)
    found = score(chance[:, stored], np.eye(classes)[labels][:, stored], "classification")
    assert found["log_loss"] == pytest.approx(metrics.log_loss(labels, chance))
    each_class = [metrics.brier_score_loss(labels == label, chance[:, label]) for label in range(classes)[stored]]
    assert found["brier"] == pytest.approx(sum(each_class))
    assert found["confusion"] == metrics.confusion_matrix(labels, chance.argmax(1)).tolist()
