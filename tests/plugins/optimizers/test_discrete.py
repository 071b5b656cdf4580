"""Spaces like that of a formula: many choices, of which only some count."""

from dataclasses import replace

import numpy as np
import pytest

from swarmfit_deap.ga import Ga
from swarmfit_pymoo.nsga2 import Nsga2
from swarmfit_pymoo.sms import SmsEmoa
from tests.plugins.optimizers.driving import batches, run, scored, space, start

pytestmark = pytest.mark.filterwarnings("error")
kinds = pytest.mark.parametrize("kind", [Ga, Nsga2, SmsEmoa])

GENES, LEVELS = 30, 10
WORD = np.random.default_rng(0).integers(LEVELS, size=GENES)
WORD[0] = 4


def letters(points):
    return np.minimum(points * LEVELS, LEVELS - 1).astype(int)


def used(points):
    """The first gene says how many count: 3, 6, and so on."""
    return np.arange(GENES) < 3 * (1 + letters(points)[:, :1])


def candidates(points):
    return np.where(used(points), letters(points), -1)


def misspelt(points):
    """The letters that differ from the word's 15, or are missing or spare."""
    word = candidates((WORD[None] + 0.5) / LEVELS)
    return scored((candidates(points) != word).sum(1))


def words(seed=0):
    return replace(space([LEVELS] * GENES, range(GENES), seed=seed), used=used)


@kinds
def test_it_finds_one_word_among_10_to_the_15_without_a_repeat(kind):
    proposed = batches(start(kind, words()), misspelt, 3000)
    points = np.vstack(proposed)
    assert misspelt(points).costs.min() == 0
    assert len(np.unique(candidates(points), axis=0)) == len(points)
    assert np.mean([len(batch) for batch in proposed]) > 20


@kinds
def test_it_mutates_only_what_counts(kind):
    search = replace(words(), used=lambda points: np.broadcast_to(np.arange(GENES) < 8, points.shape))
    driver = start(kind, search)
    starters = np.full((40, GENES), 0.55)
    starters[:, :8] = np.random.default_rng(0).random((40, 8))
    driver.optimizer.start_from(starters, misspelt(starters))
    children = np.vstack(batches(driver, misspelt, 200))
    assert (letters(children)[:, 8:] == 5).all()


def test_the_ga_ends_when_it_has_tried_all_of_a_small_grid():
    levels = [1, 3, 4, 5]
    points = run(Ga, space(levels, [0, 1]), lambda points: scored(points.sum(1)), 10**6)
    assert len(points) == len(np.unique(np.minimum(points * levels, np.array(levels) - 1).astype(int), axis=0)) == 60
