import logging
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import swarmfit
from swarmfit import Scores
from swarmfit.search.archive import Archive
from swarmfit.search.journal import Batch, Journal

OPTIMIZERS = ["pso", "hpso", "ga", "de", "cmaes", "nsga2", "sms-emoa", "random"]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_failing_region_never_wins_and_the_budget_is_exact(optimizer):
    calls = []

    def bowl(x):
        calls.append(x)
        return np.nan if x[0] < 0 else -np.inf if x[1] > 4 else np.sum((x - 1) ** 2)

    found = swarmfit.minimize(bowl, [(-5, 5)] * 2, optimizer=optimizer, evaluations=777)
    assert len(calls) == found.evaluations == 777
    assert 0 <= found.value < 0.3 and found.value == np.sum((found.x - 1) ** 2)


def test_constraints_and_several_objectives():
    held = swarmfit.function(lambda x: x @ x, [(-2, 2)] * 2, constraint=lambda x: 1 - x[0])
    assert swarmfit.minimize(held).x == pytest.approx([1, 0], abs=0.05)
    both = swarmfit.function(lambda x: np.c_[x**2, (x - 1) ** 2], [(-3, 3)], objectives=2, vectorized=True)
    front = swarmfit.minimize(both, optimizer="nsga2", evaluations=600)
    assert len(front.x) > 20 and front.x.min() > -0.05 and front.x.max() < 1.05
    with pytest.raises(swarmfit.InputError, match="handles several"):
        swarmfit.minimize(both, optimizer="pso")


def test_a_callback_watches_and_stops():
    seen = []
    found = swarmfit.minimize(np.sum, [(0, 1)], callback=lambda now: seen.append(now.best) or now.done >= 120)
    assert found.evaluations == 120 and seen == sorted(seen, reverse=True) and seen[-1] == found.value


def test_a_run_leaves_the_process_as_it_was(here, capsys):
    np.random.seed(5)
    np.random.normal()

    def state():
        return random.getstate(), repr(np.random.get_state()), list(logging.root.handlers), sorted(here.iterdir())

    before = state()
    for optimizer in ("pso", "ga", "cmaes"):
        swarmfit.run("curve.toml", changes={"optimizer.use": optimizer})
    assert state() == before
    assert tuple(capsys.readouterr()) == ("", "")


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1), min_size=1), st.sampled_from([2, 3]))
def test_the_archive_holds_exactly_the_undominated(batches, count):
    archive = Archive(1, count)
    for batch in batches:
        archive.add(np.zeros((len(batch), 1)), Scores(np.array(batch, float)[:, :count], np.zeros(len(batch))))
    every = {point[:count] for batch in batches for point in batch}
    expected = [a for a in every if not any(b != a and all(np.less_equal(b, a)) for b in every)]
    assert list(map(tuple, archive.objectives)) == sorted(expected)


@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=8), st.floats(0, 1))
def test_a_journal_cut_anywhere_replays_its_whole_lines_and_carries_on(tmp_path_factory, values, share):
    path = tmp_path_factory.mktemp("journal") / "journal.jsonl"

    def play():
        journal, replayed = Journal(path.open("a+b")), []
        for index, value in enumerate(values):
            points = np.array([[index / 10]])
            if batch := journal.replay(points):
                replayed.append(batch.scores.objectives.item())
            else:
                journal.record(points, Batch(Scores(np.array([[value]]), np.zeros(1)), np.zeros(1, bool), 0.0, 0.0), {})
        journal.file.close()
        return replayed

    assert play() == []
    whole = path.read_bytes()
    path.write_bytes(cut := whole[: int(share * len(whole))])
    assert play() == values[: cut.count(b"\n")]
    assert path.read_bytes() == whole


@pytest.mark.parametrize("optimizer", ["nsga2", "sms-emoa"])
def test_options_of_a_choice_not_taken_make_no_new_candidate(optimizer, here):
    families = [
        {"use": "polynomial", "degree": {"low": 1, "high": 5}},
        {"use": "spline", "segments": {"low": 2, "high": 8}},
    ]
    changes = {"model": {"choice": families}, "optimizer": {"use": optimizer, "population": 4}}
    assert swarmfit.run("curve.toml", changes=changes).result["evaluations"] == 5 + 7
