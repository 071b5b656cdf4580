import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from swarmfit import Problem, Rows
from swarmfit.data.dataset import Visible
from swarmfit.host.job import Host
from swarmfit.training.candidates import Candidates

X = np.linspace(1, 2, 20)[:, None]


def candidates(model, seed=0):
    return Candidates(model, Visible(Problem("regression", Rows(X, X**2)), [], False), seed, Host.of({}))


@given(st.lists(st.floats(0, 1), min_size=5, max_size=5))
def test_any_point_decodes_within_its_ranges(point):
    model = {
        "hidden": [{"low": 3, "high": 11}, {"low": 1, "high": 100, "log": True}],
        "learning_rate": {"low": 1, "high": 3},
        "weight_decay": {"low": 1e-6, "high": 0.1, "log": True},
        "activation": {"choice": ["tanh", "relu"]},
    }
    options = candidates(model).decode(np.array([point]))[0].candidate.options
    assert 3 <= options.hidden[0] <= 11 and 1 <= options.hidden[1] <= 100
    assert abs(options.learning_rate - (1 + 2 * point[2])) < 1e-12
    assert abs(np.log10(options.weight_decay) - (5 * point[3] - 6)) < 1e-9
    assert options.activation == ("tanh" if point[4] < 0.5 else "relu")


def test_whole_numbers_share_the_cube_equally():
    picks = candidates({"hidden": {"low": 3, "high": 6}}).decode((np.arange(400)[:, None] + 0.5) / 400)
    assert np.bincount([pick.candidate.options.hidden for pick in picks])[3:].tolist() == [100] * 4


def test_every_lists_each_candidate_once():
    families = [{"use": "polynomial", "degree": {"low": 1, "high": 3}}, {"use": "linear"}]
    space = candidates({"log_inputs": {"choice": [False, True]}, "choice": families})
    tables = [str(pick.variant.table) for pick in space.decode(np.array(list(space.space.every())))]
    assert len(tables) == len(set(tables)) == 8


def test_a_smaller_net_takes_the_start_of_each_part():
    space = candidates({"hidden": {"low": 2, "high": 4}, "initial_weights": {"low": 0, "high": 13}})
    small, large = space.decode(np.c_[[0, 1], np.tile(np.arange(13) / 13, (2, 1))])
    np.testing.assert_allclose(large.candidate.vector, np.arange(13))
    np.testing.assert_allclose(small.candidate.vector, [0, 1, 4, 5, 8, 9, 12])


def test_a_seed_follows_the_candidate_and_the_run_but_not_the_batch():
    model = {"hidden": 2, "initial_weights": {"low": -1, "high": 1}}
    points = np.random.default_rng(0).random((5, 7))

    def seeds(points, seed=0):
        return [pick.candidate.seed for pick in candidates(model, seed).decode(points)]

    assert seeds(points)[::-1] == seeds(points[::-1])
    assert len({*seeds(points), *seeds(points, 1)}) == 10
