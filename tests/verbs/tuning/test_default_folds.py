"""The folds that `tune_threshold` and `tune_cuts` take unasked, and the sort that they share."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

import evalkit as ek
from evalkit._verbs.tuning.thresholds import binary_search, sorted_folds, tune_threshold

import strategies as draws
from oracles import quietly
from samples import DECIDING_CASES, cases

METRICS = [case.metric for case in cases("label", forms=["binary"]) if case in DECIDING_CASES]
METRICS += [ek.cost(fp=1, fn=4), ek.metric("precision", zero_division=1), "macro_f1"]
LIMITS = [{}, {}, {"at_least": {"precision": 0.7}}, {"at_most": {"fpr": 0.2, "fnr": 0.9}}]


def sample(n, seed=0, signal=1.0):
    rng = np.random.default_rng(seed)
    true = (rng.random(n) < 0.3).astype(int)
    return true, signal * true + rng.normal(size=n)


def outcome(*arguments, **options):
    try:
        return quietly(ek.tune_threshold, *arguments, **options).to_dict()
    except ValueError as error:
        return str(error)


def assert_paths_agree(*arguments, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorted_folds, "_FEWEST_TO_NARROW", 0)
        shared = outcome(*arguments, **options)
        patch.setattr(tune_threshold, "MOST_SORTED_FOLDS", 0)
        assert shared == outcome(*arguments, **options)


@pytest.mark.parametrize("metric", METRICS, ids=str)
@given(st.integers(40, 1500), st.integers(0, 999), st.sampled_from(LIMITS), st.data())
def test_one_sort_gives_what_a_sort_for_each_fold_does(metric, n, seed, limits, data):
    true, scores = sample(n, seed, data.draw(st.sampled_from([-1, 0, 1, 9])))
    scores = data.draw(st.sampled_from([scores, scores.round(1), scores.astype(np.float32)]))
    rng = np.random.default_rng(seed + 1)
    options = data.draw(st.sampled_from([{}, {"folds": 2}, {"folds": rng.integers(7, size=n)}]))
    weights = data.draw(st.sampled_from([None, rng.integers(4, size=n), rng.integers(1, 9, n) / 8]))
    positive = data.draw(st.integers(0, 1))
    assert_paths_agree(
        true, scores, metric, sample_weight=weights, pos_label=positive, **options, **limits
    )


@given(
    st.integers(4, 60), st.sampled_from(METRICS), st.sampled_from([2, "loo", KFold(3)]), st.data()
)
def test_they_agree_on_odd_scores(n, metric, folds, data):
    true, weights = data.draw(draws.covering_codes(n, 2)), data.draw(draws.codes(n, 3))
    assume(weights.any())
    ends = st.sampled_from([-np.inf, np.inf, 0.0, -0.0, 1.0])
    scores = data.draw(draws.scores(n) | draws.vectors(n, ends) | st.just(2**62 + np.arange(n)))
    assert_paths_agree(true, scores, metric, folds=folds, sample_weight=weights)


def test_few_of_the_scores_are_tried(monkeypatch):
    sizes, rows = [], binary_search.ThresholdRows
    monkeypatch.setattr(
        binary_search, "ThresholdRows", lambda *a: sizes.append(len(a[1].tp)) or rows(*a)
    )
    monkeypatch.setattr(binary_search, "sort_counts", None)
    ek.tune_threshold(*sample(200_000))
    assert 0 < sum(sizes) < 100_000


@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1", "mean_f1"])
@pytest.mark.parametrize("per_label", [False, True])
def test_each_fold_of_multilabel_data_is_a_fit_on_its_rows(metric, per_label):
    rng, ids = np.random.default_rng(0), np.arange(90) % 3
    scores, weights = rng.random((90, 4)).round(2), rng.integers(3, size=90)
    true = rng.random((90, 4)) < scores

    def tuned(rows, folds):
        options = {"per_label": per_label, "sample_weight": weights[rows], "folds": folds}
        return ek.tune_threshold(true[rows], scores[rows], metric, **options)

    expected = [tuned(ids != fold, None).threshold for fold in range(3)]
    assert_array_equal(tuned(ids >= 0, ids).fold_thresholds, expected)


@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
def test_the_default_is_five_folds(tune):
    true, scores = sample(80)
    assert tune(true, scores, seed=3).to_dict() == tune(true, scores, folds=5, seed=3).to_dict()
    assert tune(true, scores, folds=None).oof_score is None


def test_noise_scores_nothing_out_of_fold():
    fits = [ek.tune_cuts(*sample(60, seed, signal=0)) for seed in range(30)]
    assert np.mean([fit.score for fit in fits]) > 0.12
    assert abs(np.mean([fit.oof_score for fit in fits])) < 0.05


@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
@pytest.mark.parametrize(
    ("true", "weights"),
    [
        ([0, 1] * 4 + [1], None),
        ([0] * 29 + [1], None),
        ([0, 1] * 15, [1] * 4 + [0] * 26),
        ([0] * 20 + [1] * 10, [1] * 21 + [0] * 9),
    ],
    ids=["few rows", "one positive", "few with weight", "one positive with weight"],
)
def test_too_few_rows_go_without_folds(tune, true, weights):
    scores = np.arange(len(true)) / 7
    expected = tune(true, scores, folds=None, sample_weight=weights)
    assert tune(true, scores, sample_weight=weights).to_dict() == expected.to_dict()


def test_a_default_fold_with_no_optimum_fails_nothing():
    true, scores = [0, 1] * 10, [0.5] * 19 + [0.75]
    tuned = ek.tune_threshold(true, scores, "mcc")
    assert (tuned.threshold, tuned.oof_score) == (0.625, None)
    with pytest.raises(ValueError, match="In fold"):
        ek.tune_threshold(true, scores, "mcc", folds=5)


def test_a_default_fold_comes_as_near_to_a_limit_as_it_can():
    true, limit = [0, 1, 0, 0] * 5 + [0, 1], {"precision": 1}  # only the top row meets it
    tuned = ek.tune_threshold(true, np.arange(22), "recall", at_least=limit)
    assert tuned.scores["precision"] == 1 > tuned.oof_scores["precision"]
    with pytest.raises(ValueError, match="In fold"):
        ek.tune_threshold(true, np.arange(22), "recall", at_least=limit, folds=5)
