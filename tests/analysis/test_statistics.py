import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dcbench.analysis import statistics
from dcbench.analysis.statistics import Paired


def test_fifteen_of_thirty():
    assert [round(100 * end) for end in statistics.wilson(15, 30)] == [33, 67]


@given(st.integers(0, 500), st.integers(0, 500))
def test_wilson_and_mcnemar_agree_with_scipy(wins, losses):
    n = wins + losses
    if n:
        test = stats.binomtest(wins, n)
        assert statistics.wilson(wins, n) == pytest.approx(tuple(test.proportion_ci(method="wilson")))
    assert statistics.mcnemar(wins, losses) == pytest.approx(test.pvalue if n else 1)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=12))
def test_holm_agrees_with_statsmodels(p_values):
    from statsmodels.stats import multitest

    with pytest.MonkeyPatch.context() as patch, np.errstate(divide="ignore"):
        patch.setattr("gc.collect", lambda: 0)  # statsmodels collects on every call
        expected = multitest.multipletests(p_values, method="holm")[1]
    assert statistics.holm([None, *p_values]) == pytest.approx([None, *expected])


def test_seeds_get_a_t_interval_on_their_differences():
    orders = [Paired(50, 20, wins, losses) for wins, losses in [(9, 2), (5, 4), (8, 1), (3, 3)]]
    expected = stats.ttest_1samp([0.14, 0.02, 0.14, 0], 0)
    assert statistics.difference(orders)[:4] == pytest.approx(
        (0.075, *expected.confidence_interval(), expected.pvalue)
    )


def test_seeds_that_agree_exactly_claim_no_certainty():
    assert statistics.accuracy([(15, 30)] * 3) == statistics.accuracy([(15, 30)])
    assert statistics.difference([Paired(30, 9, 3, 1)] * 3)[1:4] == (None, None, None)


@pytest.mark.parametrize(
    ("n", "win", "loss"), [(30, 0.17, 0.03), (30, 0.02, 0.02), (133, 0.12, 0.04), (250, 0.45, 0)]
)
def test_coverage_of_a_paired_difference(n, win, loss):
    draws = np.random.default_rng(0).multinomial(n, [win, loss, 1 - win - loss], 3000).tolist()
    intervals = [statistics.bonett_price(wins, losses, n) for wins, losses, _ in draws]
    assert np.mean([low <= win - loss <= high for low, high in intervals]) >= 0.935


@pytest.mark.parametrize(("n", "share"), [(30, 0.1), (30, 0.5), (250, 0.97)])
def test_coverage_of_one_accuracy(n, share):
    draws = np.random.default_rng(0).binomial(n, share, 3000).tolist()
    intervals = [statistics.wilson(correct, n) for correct in draws]
    assert 0.93 <= np.mean([low <= share <= high for low, high in intervals]) <= 0.985


def test_seeds_keep_their_coverage_where_pooling_would_not():
    random = np.random.default_rng(0)
    runs = random.binomial(100, random.beta(6, 6, (1500, 5))).tolist()  # each chain's memory is its own luck
    by_seed = [statistics.accuracy([(correct, 100) for correct in run])[1:3] for run in runs]
    pooled = [statistics.wilson(sum(run), 500) for run in runs]
    assert 0.93 <= np.mean([low <= 0.5 <= high for low, high in by_seed]) <= 0.97
    assert np.mean([low <= 0.5 <= high for low, high in pooled]) < 0.6
