"""Every metric gives the same value in one piece as in the many pieces of long input."""

import numpy as np
import pytest
from scipy.stats import ks_2samp

import evalkit as ek
from evalkit._base import blocks
from evalkit._core.arithmetic import per_entry
from evalkit._core.finish import UNIT, TypedPlan
from evalkit._core.score_arguments import score_rows

from oracles import assert_same
from samples import CASES, UNLISTED_CASES, trial_metric


def require_same_value_in_many_pieces(case):
    for seed in range(3):
        data = case.data(seed, n=200)
        for weights in (None, np.random.default_rng(seed).integers(4, size=200) / 4):
            whole = case.metric(*data, sample_weight=weights)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(blocks, "SIZE", 8)
                assert_same(case.metric(*data, sample_weight=weights), whole)


@pytest.mark.parametrize("case", CASES + UNLISTED_CASES, ids=repr)
def test_many_pieces_give_the_value_of_one(case):
    require_same_value_in_many_pieces(case)


def kolmogorov_smirnov(take_largest):
    """The widest gap between the true and the false positive rate."""

    def finish(counts):
        positive, negative = per_entry(counts.positive), per_entry(counts.negative)
        return take_largest(counts, lambda s: abs(s.tp() / positive - s.fp() / negative))

    plan = TypedPlan(lambda rows: rows.ranked().sorted_counts(), finish, UNIT)
    return trial_metric(plan, score_rows, "score", "binary")


def test_the_law_catches_a_maximum_that_is_added_up():
    with kolmogorov_smirnov(lambda counts, gap: counts.add_up(lambda s: gap(s).max(-1))) as case:
        true, scores = case.data()
        assert_same(case.metric(true, scores), ks_2samp(scores[true == 1], scores[true == 0])[0])
        with pytest.raises(AssertionError, match="Not equal to tolerance"):
            require_same_value_in_many_pieces(case)


def test_largest_takes_a_maximum_over_pieces_and_within_groups():
    with kolmogorov_smirnov(lambda counts, gap: counts.largest(gap)) as case:
        require_same_value_in_many_pieces(case)
        rng = np.random.default_rng(0)
        true = rng.integers(2, size=100_000)
        scores = rng.normal(true)
        assert len(score_rows(true, scores, None).sorted_counts().pieces) > 1
        assert_same(case.metric(true, scores), ks_2samp(scores[true == 1], scores[true == 0])[0])

        (true, scores), by = case.data(), np.arange(60) % 3
        report = ek.evaluate(true, scores, case.metric, by=by)
        for group in range(3):
            alone = case.metric(true[by == group], scores[by == group])
            assert_same(float(report.groups[group]["trial"]), alone)
