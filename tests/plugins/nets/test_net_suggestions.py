import tomllib

import numpy as np
import pytest

from swarmfit import Candidate, Fold, Goal, Problem, Rows
from swarmfit_nets.cnn import Cnn
from swarmfit_nets.mlp import Mlp


def problem(*shape, rows=200):
    x = np.random.default_rng(0).random((rows, *shape))
    return Problem("regression", Rows(x, np.sin(x.reshape(rows, -1).sum(1, keepdims=True))))


def trainers(tables):
    return [table["trainer"] for table in tables]


@pytest.mark.parametrize("points", [2, 30, 200])
def test_a_curve_gets_nets_only_as_a_last_resort(points):
    curve, keys = problem(1, rows=points), {"set_points": points, "levels": (points,)}
    assert Mlp.suggest(curve, Goal(**keys)) == []
    assert trainers(Mlp.suggest(curve, Goal(**keys, last_resort=True))) == ["bayes"]


def test_few_points_get_only_small_nets():
    assert trainers(Mlp.suggest(problem(2, rows=25), Goal(set_points=25, levels=(5, 5)))) == ["bayes"]
    assert "adam" in trainers(Mlp.suggest(problem(2, rows=100), Goal(set_points=100, levels=(10, 10))))


def test_a_wide_table_gets_small_and_wide_nets():
    small, *wide = Mlp.suggest(problem(13), Goal(set_points=200))
    assert small == {"committee": 4, "trainer": "bayes", "hidden": {"choice": [2, 4, 8, 16, [12, 8]]}}
    assert [table["weight_decay"] for table in wide] == [0.00015, 0.0015, 0.015, 0.0015, 0.0015]


@pytest.mark.parametrize(("side", "layers"), [(2, 2), (6, 3), (14, 5)])
def test_larger_images_get_more_layers(side, layers):
    (table,) = Cnn.suggest(problem(1, side, 20), Goal())
    assert len(table["layers"]) == layers


@pytest.mark.parametrize(("kind", "suited", "other"), [(Mlp, (5,), (1, 8, 8)), (Cnn, (1, 8, 8), (5,))])
def test_each_net_offers_itself_only_for_its_own_inputs(kind, suited, other):
    assert tomllib.loads(kind.starter(problem(*suited))).keys() <= kind.Options.model_fields.keys()
    assert kind.starter(problem(*other)) is None
    assert kind.suggest(problem(*other), Goal()) == []


@pytest.mark.parametrize(("epochs", "effort", "spent"), [(20, 1, 20), (20, 0.25, 5), (20, 0.001, 1), (0, 0.5, 0)])
def test_effort_is_a_share_of_the_epochs(epochs, effort, spent):
    table = problem(3)
    candidate = Candidate(Mlp.Options(trainer="bayes", epochs=epochs), None, 0)
    assert Mlp(table).train([candidate], Fold(table.rows, effort=effort)).work == spent
