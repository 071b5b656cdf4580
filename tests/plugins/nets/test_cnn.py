import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from swarmfit import Candidate, Fold, InputError, Problem, Rows
from swarmfit_nets.cnn import Cnn, CnnOptions


def noise(*shape, rows=40):
    random = np.random.default_rng(0)
    return Rows(random.normal(3, 2, (rows, *shape)), random.integers(2, size=(rows, 1)).astype(float))


def fit(rows, task="classification", **keys):
    model, options = Cnn(Problem(task, rows)), CnnOptions(**keys)
    model.vector(options)
    return model.train([Candidate(options, None, 0)], Fold(rows))


def test_the_defaults_beat_logistic_regression_on_digits():
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    seen, unseen = order[:1200], order[1200:]
    trained = fit(Rows(digits.images[seen, None], np.eye(10)[digits.target[seen]]))
    error = np.mean(trained.predict(digits.images[unseen, None])[0].argmax(1) != digits.target[unseen])
    linear = LogisticRegression(max_iter=1000).fit(digits.data[seen] / 16, digits.target[seen])
    assert error < 1 - linear.score(digits.data[unseen] / 16, digits.target[unseen])


@pytest.mark.parametrize(
    ("side", "shapes"),
    [
        (20, [(6, 18, 18), (6, 9, 9), (16, 8, 8), (16, 4, 4), (30,), (1,)]),
        (8, [(6, 6, 6), (16, 5, 5), (30,), (1,)]),
        (2, [(30,), (1,)]),
    ],
)
def test_the_default_layers_are_the_published_ones_that_fit(side, shapes):
    assert list(Cnn(Problem("classification", noise(1, side, side))).stack(CnnOptions()).shapes[1:]) == shapes


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    "keys",
    [
        {"pooling": "stochastic", "activation": "sigmoid", "trainer": "sgd", "pretrain_epochs": 2, "committee": 3},
        {"layers": [{"conv": 4, "size": [2, 3]}, {"pool": [1, 2], "pooling": "max"}, {"conv": 5}, {"pool": "global"}]},
        {"layers": [{"conv": 2}, {"dense": 4, "activation": "tanh"}, {"dense": 3}], "pretrain_epochs": 1},
        {"layers": [], "flips": ["vertical", "horizontal", "sign"]},
    ],
)
def test_the_graph_agrees_with_predict(task, keys):
    rows = noise(2, 13, 15)
    trained = fit(rows, task, epochs=3, **keys)
    assert trained.graph(0).predict(rows.x) == pytest.approx(trained.predict(rows.x)[0], abs=1e-5)


def test_soft_targets_are_what_is_learnt():
    rows = noise(1, 6, 6, rows=400)
    soft = 1 / (1 + np.exp(3 - rows.x[:, 0, 2, 2:3]))
    trained = fit(Rows(rows.x, soft.round(), soft), layers=[])
    assert trained.predict(rows.x)[0] == pytest.approx(soft, abs=0.02)


@pytest.mark.parametrize(("flip", "axis"), [("vertical", 2), ("horizontal", 3)])
def test_a_mirror_flip_teaches_its_symmetry_with_signed_channels(flip, axis):
    x = noise(2, 3, 3, rows=2000).x - 3
    rows, mirrored = Rows(x, x[:, :, 0, 0].sum(1, keepdims=True)), np.flip(x, axis) * np.reshape([1, -1], (2, 1, 1))
    gaps = []
    for signed in ([1], []):
        trained = fit(rows, "regression", layers=[], flips=[flip], signed_channels={flip: signed})
        gaps.append(np.abs(trained.predict(mirrored) - trained.predict(x)).mean() / trained.predict(x).std())
    assert gaps[0] < 0.1 < 0.5 < gaps[1]


def test_the_sign_flip_teaches_the_negated_images():
    x = np.abs(noise(1, 2, 2, rows=500).x)
    rows = Rows(x, x.sum((2, 3)))
    errors = [
        np.abs(fit(rows, "regression", flips=flips).predict(-x)[0] - rows.y).mean() / rows.y.std()
        for flips in ([], ["sign"])
    ]
    assert errors[1] < 0.1 < 1 < errors[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"trainer": "lm"}, "cannot train a cnn"),
        ({"layers": [{"conv": 2, "size": 5}, {"pool": 3}]}, "3 x 3 window of layer 2 does not fit the 2 x 2 cells"),
        ({"layers": [{"dense": 2}, {"pool": 2}]}, "layer 2 needs an image"),
        ({"flips": ["vertical"], "signed_channels": {"vertical": [1]}}, "names channel 1, and the images have 1"),
    ],
)
def test_options_that_do_not_suit_the_images_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        Cnn(Problem("classification", noise(1, 6, 6))).vector(CnnOptions(**keys))


def test_a_net_too_large_for_its_images_is_refused_before_training():
    options = CnnOptions(layers=[{"conv": 100_000}, {"pool": "global"}])
    with pytest.raises(InputError, match="values for one image"):
        Cnn(Problem("classification", noise(1, 20, 20))).vector(options)


def test_plain_columns_are_refused():
    with pytest.raises(InputError, match="needs images"):
        Cnn(Problem("classification", noise(5)))


@pytest.mark.parametrize(
    ("layer", "message"),
    [({}, "exactly one"), ({"conv": 2, "pool": 2}, "exactly one"), ({"pool": 2, "size": 2}, "size")],
)
def test_a_layer_is_of_one_kind(layer, message):
    with pytest.raises(ValidationError, match=message):
        CnnOptions(layers=[layer])
