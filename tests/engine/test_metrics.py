import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from swarmfit.training.metrics import score
from swarmfit.tuning.chances import chances, record

RNG = np.random.default_rng(0)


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
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(labels, chance[:, 1] if classes == 2 else chance))
    assert found["confusion"] == metrics.confusion_matrix(labels, chance.argmax(1)).tolist()


def test_chances_sum_to_one_and_their_record_has_wilsons_interval():
    outputs, groups = np.array([[1.4], [-0.2], [0.2], [0.6], [0.5], [0.5]]), np.array([1, 1, 2, 2, 3, 3.0])
    np.testing.assert_allclose(chances(outputs, groups), [1, 0, 0.25, 0.75, 0.5, 0.5], atol=1e-8)
    found = record(outputs, np.array([[1], [0], [1], [0], [1], [0]]), groups)
    assert (found["right"], found["groups"], found["blind"]) == (1, 3, 0.5)
    np.testing.assert_allclose(found["interval"], stats.binomtest(1, 3).proportion_ci(method="wilson"), rtol=1e-6)
