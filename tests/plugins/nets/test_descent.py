from dataclasses import replace

import numpy as np
import pytest

from swarmfit import Graph
from swarmfit_nets import descent
from swarmfit_nets.layout import lay_out
from swarmfit_nets.predicting import predict
from swarmfit_nets.stack import Conv, Dense, Pool, Stack
from swarmfit_nets.training import Examples, Flip, Settings, Task
from tests.plugins.nets import descent_twin as twin

HIDDEN = ("sigmoid", "tanh", "relu", "linear")
ONE_STEP = Settings("sgd", 1, learning_rate=1, momentum=0)


def dense(*sizes, hidden="tanh", output="linear"):
    return Stack(sizes[:1], (*(Dense(size, hidden) for size in sizes[1:-1]), Dense(sizes[-1], output)))


def images(shape, *layers, outputs=1, output="sigmoid"):
    return Stack(shape, (*layers, Dense(outputs, output)))


TINY, WIDE = dense(1, 8, 1, hidden="sigmoid", output="sigmoid"), dense(5, 19, 17, 2)
SMALL_CNN = images((2, 7, 8), Conv(3, 3, 2, "sigmoid"), Pool("stochastic", 2, 2), Dense(5, "sigmoid"))
CASES = [
    *((dense(1, 5, 1, hidden=kind, output=kind), "squared", rows) for kind in HIDDEN for rows in (1, 13, 301)),
    *((dense(3, 4, 1, hidden=kind, output="sigmoid"), "cross_entropy", 23) for kind in HIDDEN),
    *((dense(9, 7, 11, 3, hidden=kind, output="softmax"), "cross_entropy", 37) for kind in HIDDEN),
    (dense(4, 6, 9, output="softmax"), "squared", 10),
    (dense(4, 6, 3, output="sigmoid"), "cross_entropy", 150),
    (dense(17, 2), "squared", 9),
    *((dense(35, 33, 32, 1, hidden=kind), "squared", rows) for kind, rows in (("tanh", 131), ("tanh", 1), ("relu", 2))),
    *(
        (images((2, 8, 9), Conv(5, 2, 3, kind), Pool(pool, *window), Conv(3, 2, 2, kind)), "cross_entropy", 19)
        for kind in HIDDEN
        for pool in ("max", "mean")
        for window in ((2, 2), (3, 2))
    ),
    (images((1, 9, 9), Pool("mean", 2, 2), Conv(7, 1, 1, "tanh"), Pool("max", 2, 1), Pool("mean", 1, 3)), "squared", 8),
    (images((3, 5, 5), Conv(4, 2, 2, "tanh"), Conv(2, 2, 2, "relu"), Pool("mean", 3, 3), outputs=2), "squared", 41),
    (images((1, 5, 4), Conv(3, 2, 2, "relu"), Conv(5, 1, 1, "relu"), Dense(4, "relu")), "squared", 20),
    (images((1, 4, 5), Conv(2, 2, 2, "tanh"), Conv(3, 3, 4, "tanh"), Dense(4, "tanh")), "squared", 3),
]


WINOGRAD = [
    images((15, 6, 8), Conv(17, 3, 3, "relu")),
    images((1, 11, 12), Conv(14, 2, 2, "tanh"), Conv(15, 3, 3, "relu"), Conv(16, 3, 3, "tanh"), Pool("max", 2, 2)),
]


def examples(stack, rows, seed=0):
    random = np.random.default_rng(seed)
    y = random.random((rows, stack.outputs))
    if stack.layers[-1].activation == "softmax":
        y /= y.sum(1, keepdims=True)
    return Examples(random.normal(size=(rows, *stack.input_shape)), y)


def train(stack, settings, data, seeds=None, weights=None, **more):
    settings = settings if isinstance(settings, list) else [settings]
    seeds = np.arange(len(settings)) if seeds is None else np.array(seeds)
    weights = stack.start(seeds) if weights is None else weights
    return descent.train(Task(stack, weights, settings, seeds, data, history=True, **more))


@pytest.mark.parametrize(("stack", "loss", "rows"), CASES)
def test_forward_and_gradient_agree_with_numpy_and_finite_differences(stack, loss, rows):
    data, start = examples(stack, rows), stack.start(np.arange(1))
    expected = twin.gradient(stack, start[0], *data, loss)
    assert twin.finite_differences(stack, start[0], *data, loss) == pytest.approx(expected, abs=1e-6)
    outcome = train(stack, replace(ONE_STEP, loss=loss), data)
    assert (start - outcome.weights)[0] == pytest.approx(expected, rel=1e-4, abs=5e-6)
    assert outcome.history[0, 0] == pytest.approx(twin.loss(stack, start[0], *data, loss), rel=1e-5)
    graph = Graph(stack.input_shape, tuple(stack.lower(start[0])))
    assert predict(stack, start, data.x)[0] == pytest.approx(graph.predict(data.x), abs=1e-5)


@pytest.mark.parametrize("stack", WINOGRAD)
def test_winograd_agrees_with_plain_convolution(stack):
    assert any(step.tiling for step in lay_out(stack).steps)
    data, start = examples(stack, 21), stack.start(np.arange(1))
    outcome = train(stack, ONE_STEP, data)
    assert (start - outcome.weights)[0] == pytest.approx(twin.gradient(stack, start[0], *data, "squared"), abs=2e-6)
    assert outcome.history[0, 0] == pytest.approx(twin.loss(stack, start[0], *data, "squared"), rel=1e-5)


@pytest.mark.parametrize("stack", [TINY, WIDE])
@pytest.mark.parametrize("trainer", ["sgd", "adam"])
@pytest.mark.parametrize("schedule", ["constant", "linear", "cosine"])
def test_training_follows_the_numpy_twin(stack, trainer, schedule):
    settings = Settings(trainer, 30, weight_decay=1e-3, learning_rate=0.02, momentum=0.8, schedule=schedule)
    data = examples(stack, 18)
    weights, history = twin.descend(stack, stack.start(np.arange(1))[0], *data, settings)
    outcome = train(stack, settings, data)
    assert outcome.weights[0] == pytest.approx(weights, abs=1e-4)
    assert outcome.history[0] == pytest.approx(history, rel=1e-3)
    assert outcome.epochs.tolist() == [30]


def test_batches_use_every_row_once_in_an_order_of_their_seed():
    stack, data = dense(50, 1), Examples(np.eye(50), np.ones((50, 1)))
    settings = Settings("sgd", 1, learning_rate=1e-4, momentum=0, batch_size=20)
    moved = train(stack, [settings] * 2, data, weights=np.zeros((2, 51))).weights[:, :50] / 2e-4
    for row in moved:
        assert np.sort(row) == pytest.approx([1 / 20] * 40 + [1 / 10] * 10, rel=1e-2)
    assert (moved[0] > 0.07).tolist() != (moved[1] > 0.07).tolist()


@pytest.mark.parametrize(("stack", "batch"), [(TINY, 0), (TINY, 5), (WIDE, 0), (SMALL_CNN, 9)])
def test_a_result_depends_on_neither_the_batch_nor_the_threads(stack, batch, monkeypatch):
    settings = [
        Settings(("sgd", "adam")[n % 5 == 0], n, patience=n % 3, learning_rate=0.01 * (n + 1), momentum=n / 25)
        for n in range(21)
    ]
    settings = [replace(each, batch_size=batch, pretrain_epochs=each.epochs % 2) for each in settings]
    data, validation = examples(stack, 18), examples(stack, 31, 1)
    together = train(stack, settings, data, validation=validation)
    monkeypatch.setattr(descent, "SHIFT_WORK", 1)
    monkeypatch.setattr(descent, "CALL_WORK", 0)  # so that the kernel is resumed after every pass
    backward = train(stack, settings[::-1], data, range(20, -1, -1), validation=validation, jobs=2)
    np.testing.assert_array_equal(backward.weights[::-1], together.weights)
    np.testing.assert_array_equal(backward.epochs[::-1], together.epochs)
    for n in (0, 7, 20):
        alone = train(stack, settings[n], data, [n], validation=validation)
        np.testing.assert_array_equal(alone.weights[0], together.weights[n])


@pytest.mark.parametrize("stack", [dense(1, 4, 1, hidden="relu"), WIDE])
def test_a_diverged_net_is_nan_and_spares_its_neighbours(stack):
    data, calm = examples(stack, 18), Settings("sgd", 200)
    outcome = train(stack, [calm, replace(calm, learning_rate=1e6), calm], data, [0, 0, 0])
    assert np.isnan(outcome.weights[1]).all()
    assert outcome.epochs[1] < 200
    np.testing.assert_array_equal(outcome.weights[2], train(stack, calm, data).weights[0])
    assert np.isnan(predict(stack, outcome.weights, data.x)).all((1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize("stack", [TINY, WIDE])
def test_the_goal_stops_at_the_first_weights_that_meet_it(stack):
    data, settings = examples(stack, 18), Settings("sgd", 50, learning_rate=0.02, momentum=0)
    history = train(stack, settings, data).history[0]
    outcome = train(stack, replace(settings, goal=history[19:21].mean()), data)
    assert outcome.epochs[0] == 21
    assert twin.loss(stack, outcome.weights[0], *data, "squared") == pytest.approx(history[20], rel=1e-5)


@pytest.mark.parametrize("stack", [TINY, WIDE])
def test_patience_keeps_the_weights_of_the_best_epoch(stack):
    data, validation, settings = examples(stack, 18), examples(stack, 40, 1), Settings("adam", 400, patience=4)
    outcome = train(stack, settings, data, validation=validation)
    ran = outcome.epochs[0]
    assert 4 < ran < 400
    each_epoch = train(stack, [replace(settings, epochs=n) for n in range(1, ran + 1)], data, [0] * ran).weights
    losses = [twin.loss(stack, weights, *validation, "squared") for weights in each_epoch]
    assert np.argmin(losses) == ran - 5
    np.testing.assert_array_equal(outcome.weights[0], each_epoch[ran - 5])


def test_no_epochs_leave_the_weights_exactly_as_they_are():
    outcome = train(TINY, Settings("sgd", 0), examples(TINY, 5))
    np.testing.assert_array_equal(outcome.weights, TINY.start(np.arange(1)))
    assert outcome.epochs[0] == 0


@pytest.mark.parametrize("kind", HIDDEN)
@pytest.mark.parametrize("window", [(2, 2), (1, 3)])
def test_stochastic_pooling_draws_in_proportion_and_predicts_the_mean(kind, window):
    stack = images((1, 3, 3), Conv(1, 1, 1, kind), Pool("stochastic", *window), output="linear")
    image = np.array([[0.9, -0.4, 0.3], [0.2, 1.6, 2.0], [-1.0, -2.0, -0.5]])
    weights = np.array([1.0, 0, *np.ones(stack.size - 3), 0])
    graph = Graph(stack.input_shape, tuple(stack.lower(weights)))
    assert predict(stack, weights[None], image[None, None])[0] == pytest.approx(graph.predict(image[None]), rel=1e-5)

    # With an answer so far off, the loss is nearly linear in the output, and the gradient is that of its mean.
    far, rows = 1e3, 40_000
    data = Examples(np.tile(image, (rows, 1, 1, 1)), np.full((rows, 1), -far))
    moved = (weights - train(stack, replace(ONE_STEP, learning_rate=0.5 / far), data, weights=weights[None]).weights)[0]
    a = np.maximum(Graph((1, 3, 3), graph.ops[: 1 + (kind != "linear")]).predict(image[None]).reshape(3, 3), 0)
    slope = {"sigmoid": a * (1 - a), "tanh": 1 - a**2}.get(kind, 1) * np.ones((3, 3))
    cut = (lambda v: v[:2, :2].reshape(1, 4)) if window == (2, 2) else (lambda v: v)
    chance = cut(a) / np.maximum(cut(a).sum(1, keepdims=True), 1e-9)
    expected = [(chance * cut(slope * image)).sum(), (chance * cut(slope)).sum(), *(chance * cut(a)).sum(1), 1]
    assert moved == pytest.approx(expected, abs=0.02)


def test_a_flip_mirrors_the_image_and_maps_each_channel():
    stack, flip = images((2, 3, 4), output="linear"), Flip(False, True, (1, -1), (0, 0.5))
    image = np.random.default_rng(0).normal(size=(2, 3, 4))
    flipped = image[:, :, ::-1] * np.reshape(flip.gain, (2, 1, 1)) + np.reshape(flip.offset, (2, 1, 1))
    settings, data = replace(ONE_STEP, learning_rate=0.5, flips=(flip,)), Examples(image[None], np.ones((1, 1)))
    seen = train(stack, [settings] * 200, data, weights=np.zeros((200, 25))).weights[:, :24]
    plain, mirrored = (np.isclose(seen, version.ravel(), atol=1e-6).all(1) for version in (image, flipped))
    assert (plain ^ mirrored).all()
    assert 70 < mirrored.sum() < 130


def test_pretraining_finds_the_plane_of_the_inputs_without_the_answers():
    random = np.random.default_rng(0)
    plane = np.linalg.qr(random.normal(size=(6, 2)))[0]
    x = random.normal(size=(2000, 2)) @ plane.T + 0.3 * random.normal(size=(2000, 6))
    stack = dense(6, 2, 1, hidden="linear")
    outcome = train(stack, Settings("sgd", 0, pretrain_epochs=40), Examples(x, np.full((2000, 1), np.nan)))
    (encoder, _), (last, _) = stack.split(outcome.weights[0])
    assert np.linalg.norm(encoder @ plane) > 0.98 * np.linalg.norm(encoder)
    np.testing.assert_array_equal(last, stack.split(stack.start(np.arange(1))[0])[1][0])
