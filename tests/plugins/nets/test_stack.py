import numpy as np
import pytest

from swarmfit import Graph
from swarmfit_nets.predicting import predict
from swarmfit_nets.stack import Conv, Dense, Pool, Stack

PUBLISHED = Stack(
    (1, 20, 20),
    (
        *(Conv(6, 3, 3, "sigmoid"), Pool("stochastic", 2, 2), Conv(16, 2, 2, "sigmoid"), Pool("stochastic", 2, 2)),
        *(Dense(30, "sigmoid"), Dense(1, "sigmoid")),
    ),
)
STACKS = [
    PUBLISHED,
    Stack((2, 7, 9), (Pool("max", 1, 2), Conv(3, 3, 2, "relu"), Pool("mean", 2, 2), Dense(4, "softmax"))),
    Stack((3,), (Dense(2, "linear"),)),
    Stack((1,), (Dense(5, "tanh"), Dense(1, "relu"), Dense(4, "sigmoid"), Dense(3, "softmax"))),
]


def test_the_published_layers_have_the_published_shapes():
    assert PUBLISHED.shapes[1:] == ((6, 18, 18), (6, 9, 9), (16, 8, 8), (16, 4, 4), (30,), (1,))
    assert PUBLISHED.parts == (54, 6, 384, 16, 7680, 30, 30, 1)
    assert PUBLISHED.multiplies == 54 * 18 * 18 + 384 * 8 * 8 + 7680 + 30


def test_cells_that_pooling_drops_are_not_computed():
    assert STACKS[1].used == ((2, 6, 6), (2, 6, 3), (3, 4, 2), (3, 2, 1), (4,))


def test_starting_weights_depend_on_their_seed_alone():
    weights = PUBLISHED.start(np.array([5, 2**63 - 1, 6]))
    np.testing.assert_array_equal(weights[1], PUBLISHED.start(np.array([2**63 - 1]))[0])
    assert abs(np.corrcoef(weights)[0, 2]) < 0.1
    assert abs(weights.mean()) < 0.02


@pytest.mark.parametrize("stack", STACKS)
def test_a_committee_is_one_graph_that_averages_before_the_last_activation(stack):
    members, x = stack.start(np.arange(3)), np.random.default_rng(0).normal(size=(300, *stack.input_shape))
    ending = stack.layers[-1].activation != "linear"
    chains = [stack.lower(weights) for weights in members]
    expected = np.mean([Graph(stack.input_shape, tuple(c[: len(c) - ending])).predict(x) for c in chains], 0)
    expected = chains[0][-1](expected) if ending else expected
    wide, weights = stack.merge(members)
    assert Graph(stack.input_shape, tuple(wide.lower(weights))).predict(x) == pytest.approx(expected, abs=1e-12)
    assert predict(stack, members[None], x)[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("rows", [0, 1, 700])
def test_predictions_depend_on_neither_the_batch_nor_the_threads(stack, rows):
    weights, x = stack.start(np.arange(11)), np.random.default_rng(0).normal(size=(rows, *stack.input_shape))
    together = predict(stack, weights, x, jobs=2)
    assert together.shape == (11, rows, stack.outputs)
    np.testing.assert_array_equal(predict(stack, weights[9:10], x)[0], together[9])
