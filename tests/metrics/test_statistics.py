import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from silentbench.metrics.statistics import interval, paired_p, pairwise_p, resampling_units


def test_the_interval_is_scipys_when_units_are_many():
    rng = np.random.default_rng(0)
    lengths = rng.integers(5, 30, 300).astype(float)
    errors = rng.binomial(lengths.astype(int), rng.beta(1, 9, 300)).astype(float)
    theirs = stats.bootstrap(
        (errors, lengths), lambda e, n, axis: e.sum(axis) / n.sum(axis), paired=True, rng=0
    )
    assert interval(errors, lengths) == pytest.approx(theirs.confidence_interval, abs=0.0015)


@pytest.mark.parametrize("units", [12, 60])
def test_intervals_cover_a_known_truth_95_times_in_100(units):
    rng, covered, trials = np.random.default_rng(0), 0, 600
    for _ in range(trials):
        lengths = rng.integers(50, 150, units)
        low, high = interval(rng.binomial(lengths, rng.beta(3, 27, units)) * 1.0, lengths * 1.0)
        covered += low <= 0.1 <= high
    assert 0.93 <= covered / trials <= 0.97


def test_the_interval_is_seeded():
    errors, lengths = np.arange(20.0), np.full(20, 30.0)
    assert interval(errors, lengths) == interval(errors, lengths)


@pytest.mark.parametrize(
    ("errors", "lengths", "value"), [([3], [10], 0.3), ([0, 0], [4, 5], 0), ([0, 0], [0, 0], 0)]
)
def test_no_spread_gives_a_point_and_never_nan(errors, lengths, value):
    assert interval(np.array(errors, float), np.array(lengths, float)) == (value, value)


@pytest.mark.parametrize(
    ("speakers", "unit", "count"), [(9, "recordings", 40), (10, "speakers", 10)]
)
def test_speakers_are_resampled_from_ten_up(speakers, unit, count):
    name, units = resampling_units(
        [f"s{n % speakers}" for n in range(40)], list(map(str, range(40)))
    )
    assert (name, len(set(units))) == (unit, count)


def test_the_paired_test_is_scipys_exact_permutation_test():
    gaps = np.array([3.0, -1, 4, 0, 2, 5, -2, 1, 3, 0, 2, -1])
    theirs = stats.permutation_test((gaps,), np.sum, permutation_type="samples", n_resamples=np.inf)
    assert paired_p(gaps) == pytest.approx(theirs.pvalue, abs=0.012)


def test_equal_systems_are_told_apart_5_times_in_100():
    rng, told_apart, trials = np.random.default_rng(0), 0, 1500
    for _ in range(trials):
        first, second = rng.binomial(3000, rng.beta(3, 27, 20), size=(2, 20))
        told_apart += paired_p(first - second) < 0.05
    assert 0.035 <= told_apart / trials <= 0.065


@pytest.mark.parametrize("scale", [1, 0.137])
def test_all_pairs_at_once_are_each_pair_alone(scale):
    totals = scale * np.random.default_rng(0).poisson(2, (6, 9)).astype(float)
    totals[5] = totals[0]
    alone = [[paired_p(first - second) for second in totals] for first in totals]
    assert pairwise_p(totals).tolist() == alone
    assert alone[0][5] == 1


@given(st.lists(st.tuples(st.integers(-40, 40), st.integers(1, 30)), min_size=1, max_size=30))
def test_swapping_two_systems_mirrors_the_interval_and_keeps_p(units):
    gaps, lengths = np.array(units, float).T
    low, high = interval(gaps, lengths)
    rates = gaps / lengths
    assert rates.min() - 1e-9 <= low <= gaps.sum() / lengths.sum() <= high <= rates.max() + 1e-9
    assert interval(-gaps, lengths) == pytest.approx((-high, -low), abs=1e-6)
    assert 0 < paired_p(gaps) == paired_p(-gaps) <= 1
