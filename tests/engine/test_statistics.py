import numpy as np
import pytest
from scipy import stats

from swarmfit.comparison import statistics

RNG = np.random.default_rng(0)


def test_holm_by_hand():
    assert statistics.holm([0.04, 0.01, 0.03, 0.005]) == pytest.approx([0.06, 0.03, 0.06, 0.02])


def test_the_corrected_t_is_the_paired_t_with_a_wider_variance():
    differences = RNG.normal(0.3, 1, 12)
    plain = stats.ttest_1samp(differences, 0)
    assert statistics.corrected_t(differences, 0) == pytest.approx(plain.pvalue)
    assert statistics.corrected_t(differences, 0.25) == pytest.approx(2 * stats.t.sf(abs(plain.statistic) / 2, 11))


def test_tied_ranks_give_scipys_p():
    differences = np.array([1, 1, -1, 2, 2, 3, 0, 3.0])
    assert statistics.wilcoxon(differences) == pytest.approx(stats.wilcoxon(differences).pvalue)


@pytest.mark.parametrize("ratio", [None, 0.25])
def test_equals_are_rarely_called_different_and_a_plain_winner_is_found(ratio):
    def called(shift):
        samples = {name: RNG.normal(shift * (name == "a"), 1, 15) for name in "abc"}
        return [pair["better"] for pair in statistics.pairwise(samples, ratio)]

    assert np.mean([any(called(0)) for _ in range(300)]) <= 0.06
    assert called(-5)[:2] == ["a", "a"]


@pytest.mark.parametrize("pairs", [1, 6, 15])
def test_the_seeds_needed_are_the_fewest_that_can_tell(pairs):
    needed = statistics.seeds_needed(pairs)
    enough, short = (stats.wilcoxon(np.arange(1, count + 1)).pvalue * pairs for count in (needed, needed - 1))
    assert enough < 0.05 <= short


def test_hypervolume_by_hand():
    found = statistics.hypervolumes([np.array([[0, 10], [10, 0.0]]), np.array([[0, 0.0]]), None])
    np.testing.assert_allclose(found, [21 / 121, 1, np.nan])


def test_one_that_mostly_fails_is_not_called_better():
    steady = RNG.normal(size=20)
    flaky = np.where(np.arange(20) < 12, np.nan, steady - RNG.uniform(1, 2, 20))
    (pair,) = statistics.pairwise({"flaky": flaky, "steady": steady})
    assert pair["p"] < 0.05 and pair["better"] is None
