from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmfit import InputError
from swarmfit.data.grouping import Grouping
from swarmfit.data.split import divide
from swarmfit.scenario.schema import Split

seeds = st.integers(0, 1000)
splits = st.sampled_from(
    [{}, {"test": 0.2}, {"folds": 3}, {"validation": 0.3}, {"test": 0}, {"test": 3, "validation": 2}]
)


@given(seeds, st.integers(12, 60), splits)
def test_no_group_straddles_and_no_row_is_lost(seed, count, keys):
    groups = np.random.default_rng(seed).permutation(np.arange(3 * count) % count)
    sides = divide(Grouping(groups), Split(**keys), seed, {}, True)
    assert sorted([*sides.test, *sides.kept]) == list(range(len(groups)))
    for training, held, _ in sides.folds:
        assert sorted([*training, *held]) == list(sides.kept)
        for first, second in combinations((training, held, sides.test), 2):
            assert not set(groups[first]) & set(groups[second])


@given(seeds, st.integers(12, 60), splits)
def test_time_only_runs_forward(seed, count, keys):
    times = np.random.default_rng(seed).permutation(np.arange(2 * count) % count)
    sides = divide(Grouping(times, timed=True), Split(**keys), seed, {}, True)
    assert not len(sides.test) or times[sides.kept].max() < times[sides.test].min()
    assert all(times[training].max() < times[held].min() for training, held, _ in sides.folds)


@given(seeds, st.integers(12, 60), splits)
def test_both_ends_of_a_curve_always_train(seed, count, keys):
    x = np.random.default_rng(seed).random(count)
    for training, *_ in divide(Grouping(np.arange(count), curve=x), Split(**keys), seed, {}, True).folds:
        assert {x.argmin(), x.argmax()} <= set(training)


@given(seeds)
def test_classes_keep_their_shares_and_a_lone_row_trains(seed):
    classes = np.repeat([0, 1, 2], [80, 20, 1])
    sides = divide(Grouping(np.arange(101), classes=classes), Split(test=0.2), seed, {}, True)
    assert np.bincount(classes[sides.test], minlength=3).tolist() == [16, 4, 0]
    assert all(100 in training for training, *_ in sides.folds)


def test_bands_never_overlap_and_each_tests_once():
    start = np.random.default_rng(0).uniform(0, 100, 500)
    spans, tested = np.c_[start, start + 3], []
    for seed in range(5):
        sides = divide(Grouping(np.arange(500), spans=spans), Split(), seed, {}, True)
        tested += list(sides.test)
        for first, second in (*combinations((*sides.folds[0][:2], sides.test), 2), (sides.kept, sides.test)):
            assert np.abs(start[first, None] - start[second]).min() > 3
    assert sorted(tested) == list(range(500))


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="Too few rows"):
        divide(Grouping(np.arange(3)), Split(test=0.2), 0, {}, True)


@given(seeds, st.integers(4, 99))
def test_few_points_all_train_and_each_inner_one_tests_a_search_that_never_saw_it(seed, count):
    x = np.random.default_rng(seed).random(count)
    sides = divide(Grouping(np.arange(count), curve=x), Split(), seed, {}, True)
    assert len(sides.kept) == count and not len(sides.test)
    assert sorted(row for outer in sides.outer for row in outer.test) == sorted(np.argsort(x)[1:-1])
    for outer in sides.outer:
        assert not any({*part.training, *part.held} & set(outer.test) for part in outer.folds)
