import signal
import threading
from dataclasses import replace

import numpy as np
import pytest

from swarmfit_nets import lm
from swarmfit_nets.kernels.lm import WARM_UP
from swarmfit_nets.stack import Dense, Stack
from swarmfit_nets.training import Examples, Settings, Task
from tests.plugins.nets import lm_twin as twin


def net(sizes, hidden="tanh", output="linear"):
    return Stack(sizes[:1], (*(Dense(units, hidden) for units in sizes[1:-1]), Dense(sizes[-1], output)))


def examples(stack, rows, classes=False, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (rows, stack.input_shape[0]))
    y = 0.5 + 0.4 * np.sin(x @ np.random.default_rng(1).normal(0, 2, (x.shape[1], stack.outputs)))
    y += random.normal(0, 0.1, y.shape)
    if classes:
        y = np.eye(stack.outputs)[y.argmax(1)] if stack.outputs > 1 else 1.0 * (y > 0.5)
    return Examples(x, y)


def train(stack, data, settings, start=None, **keys):
    start = stack.start(np.arange(1)) if start is None else start
    return lm.train(Task(stack, start, [settings] * len(start), np.arange(len(start)), data, **keys))


@pytest.mark.parametrize("decay", [0, 1e-3])
@pytest.mark.parametrize(
    ("stack", "rows", "entropy"),
    [
        (net((13, 27, 1)), 36, False),
        (net((1, 4, 1), "sigmoid", "sigmoid"), 21, False),
        (net((3, 5, 4, 2)), 11, False),
        (net((3, 5, 4, 2), "relu", "tanh"), 50, False),
        (net((2, 3, 1, 2, 1), "tanh"), 33, False),
        (net((3, 2)), 1, False),
        (net((3, 4, 3), "tanh", "softmax"), 40, False),
        (net((3, 5, 4, 3), "tanh", "softmax"), 9, True),
        (net((3, 5, 4, 3), "tanh", "softmax"), 60, True),
        (net((4, 1), "tanh", "sigmoid"), 50, True),
        (net((4, 9, 1), "sigmoid", "sigmoid"), 30, True),
        (net((8, 30, 1)), 190, False),  # several panels and bands of the factorisation
        (net((6, 18, 2)), 510, False),  # several blocks of rows, and several rounds of pairs
    ],
)
def test_epochs_match_numpy_with_a_jacobian_by_finite_differences(stack, rows, entropy, decay, monkeypatch):
    monkeypatch.setattr(lm, "SINGLE_NOISE", np.inf)
    data, summed = examples(stack, rows, entropy), 2 * rows if entropy else rows * stack.outputs
    settings = Settings("lm", 2, "cross_entropy" if entropy else "squared", weight_decay=decay)
    outcome = train(stack, data, settings, history=True)
    path = twin.train(stack, stack.start(np.arange(1))[0], *data, outcome.epochs[0], entropy, decay * summed)
    assert outcome.epochs[0] > 0
    assert outcome.weights[0] == pytest.approx(path[-1], abs=1e-5)
    losses = [twin.summed_loss(stack, weights, *data, entropy) / summed for weights in path[1:]]
    assert outcome.history[0, : len(losses)] == pytest.approx(losses, rel=1e-4, abs=1e-12)


def test_a_curvature_summed_in_float32_gives_nearly_the_same_step(monkeypatch):
    stack = net((6, 18, 2))
    data, settings = examples(stack, 510), Settings("lm", 2, weight_decay=1e-4)
    mixed = train(stack, data, settings).weights
    monkeypatch.setattr(lm, "SINGLE_NOISE", np.inf)
    assert 0 < np.abs(mixed - train(stack, data, settings).weights).max() < 1e-3


@pytest.mark.parametrize(
    ("stack", "rows", "entropy"),
    [
        (net((1, 6, 1)), 60, False),
        (net((4, 20, 1)), 90, False),
        (net((3, 14, 2)), 63, False),
        (net((2, 5, 1), "tanh", "sigmoid"), 60, True),
    ],
)
def test_bayes_ends_where_the_evidence_formulas_hold(stack, rows, entropy):
    data = examples(stack, rows, entropy)
    outcome = train(stack, data, Settings("bayes", 3000, "cross_entropy" if entropy else "squared"))
    assert WARM_UP < outcome.epochs[0] < 3000
    weights = outcome.weights[0]
    curvature, descent = twin.normal_equations(stack, weights, *data, entropy)
    decay = descent @ weights / (weights @ weights)  # at a minimum, the decay balances the loss's pull
    spectrum = np.linalg.eigvalsh(curvature)
    effective = np.sum(spectrum / (spectrum + decay))
    noise = 1 if entropy else twin.summed_loss(stack, weights, *data, entropy) / (data.y.size - effective)
    assert decay == pytest.approx(noise * effective / (weights @ weights), rel=0.05)


def test_early_stopping_keeps_the_best_epoch_and_waits_its_patience():
    stack = net((3, 9, 1))
    data, held = examples(stack, 40), examples(stack, 300, seed=5)
    outcome = train(stack, data, Settings("lm", 1000, patience=4), validation=held)
    path = [train(stack, data, Settings("lm", epochs)).weights[0] for epochs in range(1, outcome.epochs[0] + 1)]
    best = np.argmin([twin.summed_loss(stack, weights, *held, False) for weights in path])
    assert outcome.epochs[0] == best + 1 + 4
    assert (outcome.weights[0] == path[best]).all()


def test_training_ends_at_the_goal_or_on_a_flat_gradient():
    stack = net((13, 27, 1))
    data = examples(stack, 36)
    outcome = train(stack, data, Settings("lm", 1000, goal=1e-3), history=True)
    assert outcome.history[0, outcome.epochs[0] - 1] <= 1e-3 < outcome.history[0, outcome.epochs[0] - 2]
    flat = train(stack, data, Settings("lm", 1000))
    assert outcome.epochs[0] < flat.epochs[0] < 20
    assert 2 * np.linalg.norm(twin.normal_equations(stack, flat.weights[0], *data, False)[1]) < 1e-7


@pytest.mark.parametrize("rows", [10, 300])
def test_a_diverged_net_is_nan_and_leaves_no_trace_on_the_next(rows):
    stack = net((3, 5, 2), "relu")
    data, start, settings = examples(stack, rows), stack.start(np.arange(3)), Settings("bayes", 15)
    start[0] *= 1e200
    start[1, 2] = np.nan
    weights = train(stack, data, settings, start).weights
    assert np.isnan(weights[:2]).all()
    assert (weights[2] == train(stack, data, settings, start[2:]).weights[0]).all()


def test_settings_may_differ_within_a_batch():
    stack, plain = net((2, 4, 1)), Settings("lm", 5)
    data, start = examples(stack, 30), stack.start(np.zeros(4))
    settings = [plain, replace(plain, trainer="bayes", epochs=20), replace(plain, weight_decay=0.1), Settings("lm", 0)]
    together = lm.train(Task(stack, start, settings, np.zeros(4), data)).weights
    assert (together == [train(stack, data, each, start[:1]).weights[0] for each in settings]).all()
    assert (together[3] == start[3]).all()


def test_ctrl_c_ends_a_training_that_would_take_hours(request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    stack = net((8, 40, 1))
    data = examples(stack, 20_000)
    train(stack, data, Settings("lm", 0))
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        train(stack, data, Settings("lm", 1_000_000), stack.start(np.arange(200)), jobs=2)
