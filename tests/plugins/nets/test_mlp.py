import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from swarmfit import Candidate, Fold, InputError, Problem, Rows
from swarmfit_nets.mlp import Mlp, MlpOptions

TRAINERS = ["lm", "bayes", "sgd", "adam"]


def table(rows=80, inputs=3, outputs=1, noise=0.05, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, inputs))
    return Rows(x, np.sin(2 * x[:, :outputs] + x[:, -1:]) + random.normal(0, noise, (rows, outputs)))


def labelled(rows, classes, seed=0):
    """Rows whose classes are drawn from known probabilities, and those probabilities."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, 3))
    chances = np.exp(2 * np.sin(2 * x[:, :classes]))
    chances /= chances.sum(1, keepdims=True)
    y = random.multinomial(1, chances).astype(float)
    return (Rows(x, y[:, 1:]), chances[:, 1:]) if classes == 2 else (Rows(x, y), chances)


def fit(rows, task="regression", final=False, seed=0, **keys):
    model, options = Mlp(Problem(task, rows)), MlpOptions(**keys)
    model.vector(options)
    return model.train([Candidate(options, None, seed)], Fold(rows, final=final))


def rmse(trained, rows):
    return np.sqrt(np.mean((trained.predict(rows.x)[0] - rows.y) ** 2))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_each_trainer_learns_with_its_defaults(trainer):
    assert rmse(fit(table(400, outputs=2), trainer=trainer, hidden=12), table(outputs=2, noise=0, seed=1)) < 0.1


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_classification_recovers_the_true_probabilities(trainer, classes):
    trained, (unseen, chances) = (
        fit(labelled(2000, classes)[0], "classification", trainer=trainer),
        labelled(500, classes, 1),
    )
    assert np.abs(trained.predict(unseen.x)[0] - chances).mean() < 0.05


def test_without_hidden_layers_lm_is_least_squares_or_logistic_regression():
    rows, plain = table(), {"hidden": [], "trainer": "lm", "patience": 0}
    design = np.c_[rows.x, np.ones(len(rows))]
    assert fit(rows, **plain).predict(rows.x)[0] == pytest.approx(design @ np.linalg.lstsq(design, rows.y)[0], abs=1e-7)
    rows = labelled(300, 3)[0]
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(rows.x, rows.y.argmax(1)).predict_proba(rows.x)
    assert fit(rows, "classification", **plain).predict(rows.x)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize(
    ("task", "keys"),
    [
        ("regression", {"hidden": [5, 4], "committee": 3, "activation": "relu"}),
        ("regression", {"output_activation": "sigmoid", "activation": "sigmoid"}),
        ("regression", {"output_activation": "tanh", "hidden": [], "committee": 2}),
        ("classification", {"committee": 2}),
    ],
)
def test_the_graph_agrees_with_predict(trainer, task, keys):
    rows = table(outputs=2) if task == "regression" else labelled(80, 3)[0]
    trained = fit(rows, task, trainer=trainer, epochs=10, **keys)
    assert trained.graph(0).predict(rows.x) == pytest.approx(trained.predict(rows.x)[0], abs=1e-11)


def test_a_result_depends_on_neither_the_batch_nor_the_jobs():
    rows = table(150)
    fold, problem = Fold(rows.take(np.arange(120)), rows.take(np.arange(120, 150))), Problem("regression", rows)
    shapes = [{"hidden": 3}, {"hidden": 40}, {"hidden": [4, 3], "committee": 2}]
    options = [MlpOptions(trainer=trainer, epochs=12, **shape) for trainer in TRAINERS for shape in shapes]
    candidates = [Candidate(each, None, seed) for seed, each in enumerate(options * 2)]
    together = Mlp(problem, jobs=2).train(candidates, fold)
    for place, candidate in enumerate(candidates):
        alone = Mlp(problem).train([candidate], fold)
        assert (alone.predict(rows.x)[0] == together.predict(rows.x)[place]).all()
        assert alone.graph(0).to_dict() == together.graph(place).to_dict()


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_final_training_carries_on_the_candidates(trainer):
    rows, keys = table(40), {"trainer": trainer, "epochs": 5, "patience": 0}
    short, long = (fit(rows, final=True, final_epochs=epochs, **keys) for epochs in (5, 12))
    assert (fit(rows, final_epochs=12, **keys).predict(rows.x) == short.predict(rows.x)).all()
    assert len(long.history(0)) == long.work == 12
    assert (long.history(0)[:5] == short.history(0)).all()


def test_no_epochs_searches_the_weights_themselves():
    rows, options = Rows(np.array([[0.0], [2], [4]]), np.array([[10.0], [20], [30]])), MlpOptions(hidden=2, epochs=0)
    model = Mlp(Problem("regression", rows))
    assert model.vector(options).parts == (2, 2, 2, 1)
    weights = np.array([1, -2, 0.1, 0.2, 3, 4, -0.5])
    trained = model.train([Candidate(options.model_copy(update={"scaling": "minmax"}), weights, 0)], Fold(rows))
    expected = 20 + 10 * (np.tanh(np.outer([-1, 0, 1], [1, -2]) + weights[2:4]) @ [3, 4] - 0.5)
    assert trained.predict(rows.x)[0, :, 0] == pytest.approx(expected)


def test_searched_starting_weights_replace_the_seed():
    rows, options = table(), MlpOptions(trainer="lm", epochs=3, initial_weights={"low": -0.5, "high": 0.5})
    model = Mlp(Problem("regression", rows))
    low, high, parts, _ = model.vector(options)
    a, b = np.random.default_rng(0).uniform(low, high, (2, sum(parts)))
    batch = [Candidate(options, a, 1), Candidate(options, a, 2), Candidate(options, b, 1)]
    first, same, other = model.train(batch, Fold(rows)).predict(rows.x)
    assert (first == same).all() and (first != other).all()


@pytest.mark.parametrize("scaling", ["minmax", "standard"])
@pytest.mark.parametrize(("gain", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e9)])
def test_units_and_constant_columns_change_nothing(scaling, gain, offset):
    rows = table()
    x = np.c_[rows.x, np.full(len(rows), 7.0)]
    odd = Rows(x * gain + offset, rows.y * gain + offset)
    expected = fit(Rows(x, rows.y), scaling=scaling, epochs=5).predict(x)[0]
    found = fit(odd, scaling=scaling, epochs=5).graph(0).predict(odd.x)
    assert (found - offset) / gain == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_constant_answer_is_exact(trainer):
    rows = Rows(table().x, np.full((80, 1), 3.5))
    assert (fit(rows, trainer=trainer).predict(rows.x) == 3.5).all()


@pytest.mark.parametrize("trainer", [None, "lm"])
def test_a_big_net_does_not_overfit_a_noisy_table(trainer):
    rows, truth = table(150, 5, noise=0.5), table(500, 5, noise=0, seed=1)
    reckless = rmse(fit(rows, hidden=30, trainer="lm", patience=0), truth)
    assert rmse(fit(rows, hidden=30, trainer=trainer), truth) < reckless / 1.5


def test_pure_noise_gives_about_the_mean():
    rows = Rows(np.linspace(0, 1, 100)[:, None], np.random.default_rng(0).normal(5, 1, (100, 1)))
    assert fit(rows).predict(rows.x) == pytest.approx(rows.y.mean(), abs=0.4)


def test_early_stopping_takes_no_rows_from_a_small_calibration():
    rows = table(60, 1)
    assert (fit(rows, trainer="lm").predict(rows.x) == fit(rows, trainer="lm", patience=0).predict(rows.x)).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_curve_is_fitted_precisely_with_modest_weights(seed):
    at = np.linspace(0, 1, 301)[:, None]
    curve = Rows(at, at + 0.05 * np.sin(5 * at))
    graph = fit(curve.take(np.arange(0, 301, 2)), seed=seed).graph(0)
    assert np.abs(graph.predict(at) - curve.y).max() < 5e-5
    assert max(np.abs(op.weight).max() for op in graph.ops if op.name == "dense") < 30


def test_jitter_shrinks_a_line_as_noise_on_its_input_should():
    x = np.random.default_rng(0).normal(size=(2000, 1))
    ends = fit(Rows(x, x), hidden=[], jitter=0.5).predict(np.array([[0.0], [1]]))[0, :, 0]
    assert ends[1] - ends[0] == pytest.approx(1 / (1 + 0.5**2), abs=0.02)


def test_images_are_flattened():
    rows = table(100, 4)
    images = Rows(rows.x.reshape(-1, 1, 2, 2), rows.y)
    assert rmse(fit(images), images) < 0.1


def test_the_default_trainer_suits_the_size():
    model = Mlp(Problem("regression", table(5000, 30)))
    assert [model.plan(MlpOptions(hidden=units))[2].trainer for units in (4, 200)] == ["bayes", "adam"]


@pytest.mark.parametrize(
    ("task", "keys", "message"),
    [
        ("regression", {"hidden": [10_000, 10_000]}, "fewer or smaller layers"),
        ("regression", {"hidden": [100, 100], "committee": 100}, "smaller committee"),
        ("regression", {"hidden": 2000, "trainer": "lm"}, 'Use trainer = "adam"'),
        ("regression", {"epochs": 0, "committee": 2}, "Remove committee"),
        ("regression", {"jitter": 0.1, "trainer": "bayes"}, "does not suit"),
        ("regression", {"loss": "cross_entropy"}, "is for classification"),
        ("classification", {"output_activation": "linear"}, "gives no probabilities"),
    ],
)
def test_unsuitable_options_are_refused_before_training(task, keys, message):
    with pytest.raises(InputError, match=message):
        Mlp(Problem(task, labelled(5000, 2)[0])).vector(MlpOptions(**keys))
