"""The forms of `folds`, and that no verb lets a held-out label reach its own prediction."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import model_selection as splitters

import evalkit as ek
from evalkit._verbs.folds import as_folds

import strategies as draws

N = 36
IDS = np.arange(N) % 3
TRUE = np.arange(N) // 2 % 2
SCORES, OTHER = expit(2 * TRUE - 1 + np.random.default_rng(0).normal(0, 2, (2, N)))

VERBS = {
    "threshold": lambda y, folds: ek.tune_threshold(y, SCORES, folds=folds).oof_pred,
    "per_label": lambda y, folds: (
        ek.tune_threshold(
            np.c_[y, 1 - y],
            np.c_[SCORES, OTHER],
            "micro_f1",
            per_label=True,
            task="multilabel",
            folds=folds,
        ).oof_pred
    ),
    "cuts": lambda y, folds: ek.tune_cuts(y, SCORES, folds=folds).oof_pred,
    "isotonic": lambda y, folds: ek.calibrate(y, SCORES, "isotonic", folds=folds).oof_proba,
    "auto": lambda y, folds: ek.calibrate(y, SCORES**4, folds=folds).oof_proba,
    "stack": lambda y, folds: ek.stack(y, {"a": SCORES, "b": OTHER}, folds=folds).oof_proba,
}


@pytest.mark.parametrize("verb", VERBS)
@settings(max_examples=settings.default.max_examples // 2)
@given(st.integers(2, 4), st.data())
def test_a_folds_labels_never_change_its_own_predictions(verb, n_folds, data):
    ids = np.arange(N) % n_folds
    is_held_out = ids == data.draw(st.integers(0, n_folds - 1))
    changed = np.where(is_held_out, data.draw(st.just(1 - TRUE) | draws.codes(N, 2)), TRUE)
    before, after = (VERBS[verb](true, ids) for true in (TRUE, changed))
    assert (before[is_held_out] == after[is_held_out]).all()


@pytest.mark.parametrize("verb", VERBS)
def test_they_do_change_the_other_folds(verb):
    before, after = (VERBS[verb](true, IDS) for true in (TRUE, np.where(IDS, TRUE, 1 - TRUE)))
    assert (before != after).any()


def pairs(folds, seed=0, strata=TRUE):
    return [
        (a.tolist(), b.tolist()) for a, b in as_folds(folds, [("y_true", strata)], strata, seed)
    ]


def test_every_form_gives_the_same_folds():
    splitter = splitters.PredefinedSplit(IDS)
    expected = [(train.tolist(), test.tolist()) for train, test in splitter.split()]
    words = np.array(list("abc"))[IDS]
    masks = [(fold != IDS, fold == IDS) for fold in range(3)]
    for form in (IDS, IDS.tolist(), pd.Series(words), splitter, splitter.split(), expected, masks):
        assert pairs(form) == expected
    assert pairs("loo") == pairs(splitters.LeaveOneOut())
    stratified = splitters.StratifiedKFold(3)
    assert pairs(stratified) == pairs(stratified.split(TRUE, TRUE))


@given(st.integers(2, 6), draws.codes(40, 4), st.integers(0, 99))
def test_a_count_is_seeded_and_stratified(n_folds, strata, seed):
    tests = [test for _, test in pairs(n_folds, seed, strata)]
    counts = np.array([np.bincount(strata[test], minlength=4) for test in tests])
    assert sorted(np.concatenate(tests)) == list(range(40))
    assert max(*np.ptp(counts, axis=0), np.ptp(counts.sum(1))) <= 1
    assert pairs(n_folds, seed, strata) == pairs(n_folds, seed, strata)
    assert pairs(n_folds, seed, strata) != pairs(n_folds, seed + 1, strata)


def test_rows_that_are_never_tested_are_left_out():
    tuned = ek.tune_threshold(TRUE, SCORES, folds=splitters.TimeSeriesSplit(3))
    assert tuned.tested.tolist() == [False] * 9 + [True] * 27
    assert tuned.oof_score == ek.f1_score(TRUE[9:], tuned.oof_pred)


def test_rows_that_are_tested_twice_have_a_score_but_no_one_prediction():
    repeated = splitters.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    tuned = ek.tune_threshold(TRUE, SCORES, folds=repeated)
    assert 0 < tuned.oof_score < tuned.score
    with pytest.raises(ValueError, match="more than once"):
        tuned.oof_pred  # noqa: B018


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "folds must be"),
        (True, "folds must be"),
        (2.5, "folds must be"),
        ("kfold", "folds must be"),
        (splitters.KFold, "folds must be"),
        (37, "there are 36 rows"),
        (IDS[1:], "folds has 35"),
        (IDS * 0, "one fold"),
        (np.where(IDS, IDS, np.nan), "folds .* row 0"),
        (splitters.GroupKFold(2), r"splitter.split\(X, y, groups\)"),
        (iter([]), "used up"),
        ([([0, 1], [1, 2])], "both trains and tests on row 1"),
        ([([0, 1], [36])], "row positions from 0 to 35"),
        ([([0, 1], [-1])], "row positions"),
        ([([0, 1], [])], "test part of fold 0 in folds is empty"),
        ([([0], [1], [2])], r"no \(train, test\) pair"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_folds(folds, message):
    with pytest.raises(ValueError, match=message):
        ek.tune_threshold(TRUE, SCORES, folds=folds)


def test_too_many_folds_are_refused_at_once():
    with pytest.raises(ValueError, match="limit of 20,000 folds"):
        ek.tune_cuts(np.arange(30_000) % 3, np.arange(30_000), folds="loo")
