"""`tune_cuts` against trying every way to cut."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek

import strategies as draws

SCALES = [[0, 1], [1, 2, 3], [0, 1, 2, 3], [-3, 0, 1, 10], [0.5, 1.0, 1.5], [1000, 1001, 1003]]


def kappa(true, predicted, weights):
    """From the definition: observed over chance squared distance."""
    share = np.full(len(true), 1 / len(true)) if weights is None else weights / weights.sum()
    chance = share @ (true[:, None] - predicted) ** 2 @ share
    return 1 - share @ (true - predicted) ** 2 / chance


@settings(max_examples=6 * settings.default.max_examples)
@given(st.sampled_from(SCALES), st.booleans(), st.integers(2, 9), st.data())
def test_the_optimum_is_that_of_brute_force(scale, is_declared, n, data):
    codes, weights = data.draw(draws.codes(n, len(scale))), data.draw(draws.weights(n))
    assume(np.count_nonzero(np.bincount(codes, weights)) > 1)
    true, values = np.take(scale, codes), data.draw(draws.scores(n))
    places, levels = (codes, range(len(scale))) if is_declared else (true, np.unique(true))
    distinct, rank = np.unique(values, return_inverse=True)
    best = max(
        kappa(places, np.take(rising, rank), weights)
        for rising in itertools.combinations_with_replacement(levels, len(distinct))
    )

    options = {"labels": scale if is_declared else None, "sample_weight": weights}
    tuned = ek.tune_cuts(true, values, **options)
    assert tuned.score == pytest.approx(best, abs=1e-12)
    assert ek.quadratic_weighted_kappa(true, tuned.predict(values), **options) == tuned.score
    assert (tuned.predict(values) == np.take(tuned.labels, np.digitize(values, tuned.cuts))).all()


def test_words_take_their_order_from_labels_or_categories():
    scale, words = ["low", "mid", "high"], ["high", "low", "mid", "low"]
    for tuned in (
        ek.tune_cuts(words, [9, 1, 5, 3], labels=scale),
        ek.tune_cuts(pd.Series(pd.Categorical(words, scale, ordered=True)), [9, 1, 5, 3]),
    ):
        assert (tuned.labels, tuned.cuts.tolist(), tuned.score) == (scale, [4, 7], 1)
        assert tuned.predict([-99, 4, 99]).tolist() == scale


def test_the_out_of_fold_score_is_that_of_each_folds_own_cuts():
    rng = np.random.default_rng(0)
    true, ids = rng.integers(4, size=120), np.arange(120) % 3
    values = true / 2 + rng.standard_normal(120)
    tuned = ek.tune_cuts(true, values, folds=ids)
    for fold, cuts in enumerate(tuned.fold_cuts):
        alone = ek.tune_cuts(true[ids != fold], values[ids != fold])
        assert (cuts == alone.cuts).all()
        assert (tuned.oof_pred[ids == fold] == alone.predict(values[ids == fold])).all()
    expected = sk.cohen_kappa_score(true, tuned.oof_pred, weights="quadratic")
    assert tuned.score > tuned.oof_score == pytest.approx(expected)


def test_a_rating_that_a_fold_lacks_keeps_its_place():
    tuned = ek.tune_cuts([1, 1, 2, 2, 3], [1, 1, 2, 2, 3], folds="loo")
    assert tuned.fold_cuts.shape == (5, 2)
    assert tuned.oof_pred.tolist() == [1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("true", "values", "options", "message"),
    [
        (["a", "b"], [1, 2], {}, "have no order"),
        ([1, 1], [1, 2], {}, "one rating only"),
        ([1, 2], [1, 2], {"sample_weight": [1, 0]}, "one rating only"),
        ([1, 2], [1, np.inf], {}, "y_pred .* row 1"),
        ([1, 2], [1, 2, 3], {}, "y_true has 2 rows but y_pred has 3"),
        ([1, 5], [1, 2], {"labels": [1, 2]}, "y_true .*5"),
        ([0.123, 0.77], [1, 2], {}, "y_true"),
    ],
)
def test_bad_input(true, values, options, message):
    with pytest.raises(ValueError, match=message):
        ek.tune_cuts(true, values, **options)


def test_printed_cuts_split_the_scores_as_the_exact_ones_do():
    true = np.repeat([0, 1, 2], 2)
    scores = 1000 + 1e-6 * np.arange(6)
    lines = str(ek.tune_cuts(true, scores)).splitlines()
    printed = [float(line.split()[3]) for line in lines if line.startswith(("0 ", "1 "))]
    assert np.searchsorted(printed, scores, side="right").tolist() == true.tolist()
