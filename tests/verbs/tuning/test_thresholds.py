"""`tune_threshold` against trying every threshold."""

import itertools
import math
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek

import strategies as draws
from oracles import quietly
from samples import DECIDING_CASES, cases

pytestmark = pytest.mark.usefixtures("both_paths")

METRICS = [case.metric for case in cases("label", forms=["binary"]) if case in DECIDING_CASES]
METRICS.append(ek.cost(fp=1, fn=4))


@st.composite
def binary(draw):
    n = draw(st.integers(2, 30))
    true, weights = draw(draws.covering_codes(n, 2)), draw(draws.weights(n))
    assume(np.bincount(true, weights).all())
    return true, draw(draws.scores(n)), weights


@st.composite
def multilabel(draw):
    shape = draw(st.integers(2, 7)), draw(st.integers(2, 3))
    true, weights = draw(draws.codes(shape, 2)), draw(draws.weights(shape[0]))
    assume(true[slice(None) if weights is None else weights > 0].any())
    return true, draw(draws.codes(shape, 4)), weights


def candidates(scores, weights=None):
    """Every threshold that makes a difference, from the highest."""
    return [math.inf, *np.unique(scores if weights is None else scores[weights > 0])[::-1]]


def sweep(metric, true, scores, weights, thresholds):
    predictions = ((scores >= threshold).astype(int) for threshold in thresholds)
    return np.array([quietly(metric, true, p, sample_weight=weights) for p in predictions])


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.name)
@given(binary())
def test_the_optimum_is_that_of_brute_force_and_ties_go_to_the_highest(metric, sample):
    true, scores, weights = sample
    thresholds = candidates(scores, weights)
    sign = 1 if metric.greater_is_better else -1
    gains = sign * sweep(metric, true, scores, weights, thresholds)
    assume(not np.isnan(gains).all())  # as MCC is where the scores are all equal
    first_best = thresholds[np.argmax(gains >= np.nanmax(gains) - 1e-12)]

    tuned = quietly(ek.tune_threshold, true, scores, metric, sample_weight=weights)
    predicted = tuned.predict(scores)
    counted = slice(None) if weights is None else weights > 0
    assert sign * tuned.score == pytest.approx(np.nanmax(gains), abs=1e-12)
    assert (predicted == (scores >= first_best))[counted].all()
    assert (predicted == (scores >= tuned.threshold)).all()
    assert quietly(metric, true, predicted, sample_weight=weights) == tuned.score


@pytest.mark.parametrize(
    ("target", "limited", "argument"),
    [
        ("recall", "precision", "at_least"),
        ("specificity", "recall", "at_least"),
        ("f1", "error_rate", "at_most"),
    ],
)
@given(binary(), st.sampled_from([0.25, 0.5, 0.75, 1]))
def test_limits(target, limited, argument, sample, limit):
    true, scores, weights = sample
    values, reached = (
        sweep(ek.metric(name), true, scores, weights, candidates(scores, weights))
        for name in (target, limited)
    )
    meets = np.greater_equal if argument == "at_least" else np.less_equal
    options = {argument: {limited: limit}, "sample_weight": weights}
    if not meets(reached, limit).any():
        with pytest.raises(ValueError, match=f"No threshold gives {limited} .*closest {limited}"):
            ek.tune_threshold(true, scores, target, **options)
        return
    tuned = quietly(ek.tune_threshold, true, scores, target, **options)
    assert tuned.score == pytest.approx(values[meets(reached, limit)].max())
    assert meets(tuned.scores[limited], limit)


def test_among_equal_optima_the_one_furthest_within_the_limit_wins():
    tuned = ek.tune_threshold([1, 1, 0, 0], [4, 3, 2, 1], "specificity", at_least={"recall": 0.5})
    assert (tuned.threshold, tuned.scores) == (2.5, {"specificity": 1, "recall": 1})


@given(binary())
def test_a_function_of_ones_own_finds_what_the_built_in_metric_finds(sample):
    true, scores, weights = sample
    words = np.array(["well", "ill"])[true]

    def share_right(y_true, y_pred, sample_weight=None):
        assert set(y_pred) <= {"well", "ill"}
        return np.average(y_true == y_pred, weights=sample_weight)

    own, built_in = (
        ek.tune_threshold(words, scores, metric, pos_label="ill", sample_weight=weights)
        for metric in (ek.metric(share_right, greater_is_better=True, needs="label"), "accuracy")
    )
    assert (own.threshold, own.score) == (built_in.threshold, pytest.approx(built_in.score))


def test_the_example_where_nelder_mead_stops_short():
    random, base = np.random.RandomState(71), np.linspace(0, 1, 10000)
    true = random.uniform(0, 1, 10000) < base
    scores = np.clip(base * np.exp(random.standard_normal(10000) * 0.3), 0, 1)
    tuned = ek.tune_threshold(true, scores)
    assert round(tuned.score, 5) == 0.75626
    assert sk.f1_score(true, tuned.predict(scores)) == pytest.approx(tuned.score, abs=1e-15)


@pytest.mark.parametrize(
    ("price", "threshold", "label"), [("fp", math.inf, 0), ("fn", -math.inf, 1)]
)
def test_predicting_none_or_all_holds_for_any_new_score(price, threshold, label):
    tuned = ek.tune_threshold([1, 0], [0.2, 0.8], ek.cost(**{price: 9}))
    assert (tuned.threshold, tuned.score) == (threshold, 0.5)
    assert tuned.predict([-1e300, 1e300]).tolist() == [label, label]


@pytest.mark.parametrize(
    "scores",
    [
        np.array([0.1, np.nextafter(0.1, 1)]),
        np.array([0.1, np.nextafter(np.float32(0.1), 1)], np.float32),
        np.array([1000, 1000.5], np.float16),
        np.array([0, 5e-324]),
        np.array([1.7e308, 1.79e308]),
        np.array([-np.inf, 0]),
        np.array([0, np.inf]),
        np.array([-np.inf, np.inf]),
        np.array([2**62, 2**62 + 1]),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([250, 255], np.uint8),
        np.array([False, True]),
    ],
    ids=repr,
)
def test_any_two_scores_are_told_apart_also_after_storing(scores):
    tuned = ek.tune_threshold([0, 1], scores)
    assert tuned.predict(scores).tolist() == [0, 1]
    assert ek.from_dict(tuned.to_dict()).predict(scores).tolist() == [0, 1]
    assert (scores >= tuned.threshold).tolist() == [False, True]


@pytest.mark.parametrize("pair", draws.PAIRS, ids=repr)
@pytest.mark.parametrize("positive", [0, 1])
def test_predictions_are_the_callers_labels(pair, positive):
    true = pair[[1 - positive, 1 - positive, positive]]
    scores = np.array([0.1, 0.2, 0.3])
    columns = np.stack([1 - scores, scores][:: 1 if positive else -1], 1)
    for given_scores in (scores, columns):
        tuned = ek.tune_threshold(true, given_scores, pos_label=pair[positive])
        assert tuned.threshold == pytest.approx(0.25)
        assert repr(tuned.predict(given_scores).tolist()) == repr(true.tolist())


def reference(average):
    return partial(
        sk.f1_score, average=average, zero_division=1 if average == "samples" else np.nan
    )


AVERAGES = {"macro_f1": "macro", "micro_f1": "micro", "mean_f1": "samples"}


@pytest.mark.parametrize("name", AVERAGES)
@given(multilabel())
def test_one_shared_threshold_is_exact(name, sample):
    true, scores, weights = sample
    values = sweep(reference(AVERAGES[name]), true, scores, weights, candidates(scores))
    tuned = quietly(ek.tune_threshold, true, scores, name, task="multilabel", sample_weight=weights)
    assert tuned.score == pytest.approx(values.max())
    assert quietly(ek.metric(name), true, tuned.predict(scores), sample_weight=weights) == (
        tuned.score
    )


@pytest.mark.parametrize("name", ["macro_f1", "micro_f1"])
@given(multilabel())
def test_a_threshold_per_label_is_exact(name, sample):
    true, scores, weights = sample
    combinations = itertools.product(*map(candidates, scores.T))
    tuned = quietly(ek.tune_threshold, true, scores, name, per_label=True, sample_weight=weights)
    assert tuned.threshold.shape == scores.shape[1:]
    assert tuned.score == pytest.approx(
        sweep(ek.metric(name), true, scores, weights, combinations).max()
    )


@given(multilabel())
def test_mean_f1_per_label_beats_a_shared_threshold_and_every_single_move(sample):
    true, scores, weights = sample
    tuned = quietly(
        ek.tune_threshold, true, scores, "mean_f1", per_label=True, sample_weight=weights
    )
    moves = [
        np.where(np.arange(scores.shape[1]) == label, threshold, tuned.threshold)
        for label, column in enumerate(scores.T)
        for threshold in candidates(column)
    ]
    rivals = sweep(ek.mean_f1, true, scores, weights, [*moves, *candidates(scores)])
    assert tuned.score == pytest.approx(rivals.max())


def test_label_lists_come_back_as_label_lists():
    true, scores = [{"b"}, {"a", "b"}, {"a"}], [[0.9, 0.1], [0.8, 0.3], [0.6, 0.4]]
    tuned = ek.tune_threshold(true, scores, "macro_f1", labels=["b", "a"], per_label=True)
    assert tuned.threshold == pytest.approx([0.7, 0.2])
    assert tuned.predict(scores) == [["b"], ["b", "a"], ["a"]]


def test_the_out_of_fold_score_is_that_of_each_folds_own_threshold():
    rng = np.random.default_rng(0)
    true, ids, weights = rng.integers(2, size=90), np.arange(90) % 3, rng.random(90)
    scores = true + rng.standard_normal(90)
    tuned = ek.tune_threshold(true, scores, folds=ids, sample_weight=weights)
    thresholds = [
        ek.tune_threshold(true[rest], scores[rest], sample_weight=weights[rest]).threshold
        for rest in (ids != fold for fold in range(3))
    ]
    predicted = scores >= np.take(thresholds, ids)
    assert tuned.fold_thresholds.tolist() == thresholds
    assert (tuned.oof_pred == predicted).all()
    assert tuned.oof_score == pytest.approx(sk.f1_score(true, predicted, sample_weight=weights))
    assert tuned.oof_score < tuned.score


TRUE, SCORES = [0, 1, 0, 1], [0.1, 0.4, 0.5, 0.9]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TRUE, SCORES, "auc"), {}, "auc does not read predicted labels"),
        ((TRUE, SCORES, "fbeta"), {}, "beta"),
        ((TRUE, SCORES[:3]), {}, "y_true has 4 rows but y_score has 3"),
        ((TRUE, [0.1, np.nan, 0.5, 0.9]), {}, "y_score .* row 1"),
        ((list("abab"), SCORES), {}, "pos_label"),
        ((TRUE, SCORES), {"pos_label": 2}, "pos_label is 2"),
        ((TRUE, np.eye(2)[TRUE]), {"task": "multiclass"}, "Two classes have one threshold"),
        ((TRUE, SCORES), {"per_label": True}, "per_label is for multilabel"),
        ((TRUE, SCORES), {"at_least": {"precision": 90}}, r"at_least\['precision'\]"),
        ((TRUE, SCORES), {"at_least": 0.9}, "at_least must be a dict"),
        ((TRUE, SCORES), {"at_least": {"precision": 1, "recall": 1}}, "with precision >= 1"),
        (
            (TRUE, SCORES),
            {"at_least": {"precision": 1, "recall": 0.1}, "folds": [0, 1, 1, 0]},
            "In fold 0",
        ),
        ((np.eye(3), np.eye(3) / 2, "accuracy"), {}, "cannot be tuned for accuracy"),
        ((np.eye(3), np.eye(3)[:, :2], "macro_f1"), {}, "y_score has shape"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        ek.tune_threshold(*arguments, **options)


def test_one_class_warns():
    with pytest.warns(UserWarning, match="one class only"):
        assert ek.tune_threshold([1, 1], [0.2, 0.4]).threshold == -math.inf


def test_a_function_of_ones_own_is_refused_where_it_would_take_hours(monkeypatch):
    monkeypatch.setattr(
        "evalkit._base.blocks.SIZE", 1024
    )  # this many rows in blocks of 8 take long
    own = ek.metric(lambda true, predicted: 0.0, greater_is_better=True, needs="label", name="own")
    with pytest.raises(ValueError, match=r"over the limit .* Round y_score"):
        ek.tune_threshold(np.arange(150_000) % 2, np.arange(150_000), own)


def test_predict_checks_its_input():
    tuned = ek.tune_threshold(TRUE, SCORES)
    with pytest.raises(ValueError, match=r"y_score .* row 1"):
        tuned.predict(pd.Series([0.5, None], dtype="Float64"))
    with pytest.raises(ValueError, match="the fit is for 2 classes"):
        tuned.predict(np.eye(3))


def test_cost_is_a_metric_like_any_other():
    true, predicted, cost = [0, 0, 1, 1, 1] * 20, [1, 0, 0, 0, 1] * 20, ek.cost(fp=2, fn=5)
    (found,) = ek.evaluate(true, predicted, cost, ci=0.95).values()
    assert found.low < found == pytest.approx(12 / 5)
    assert ek.cost(fp=2, fn=5, pos_label=0)(true, predicted) == pytest.approx(9 / 5)
    assert ek.metric_at_thresholds(TRUE, SCORES, cost)[0].tolist() == [1.25, 1.75, 0.5, 1]
    for prices in ({"fp": -1}, {"fn": np.nan}, {"fp": 0, "fn": 0}):
        with pytest.raises(ValueError, match=next(iter(prices))):
            ek.cost(**prices)


@pytest.mark.parametrize("step", [1e-7, 1e-12, 2**-52])
def test_the_printed_threshold_splits_the_scores_as_the_exact_one_does(step):
    true, scores = np.array([0, 0, 1, 1]), 1 - step * np.array([4, 3, 2, 1])
    tuned = ek.tune_threshold(true, scores)
    for result in (tuned, ek.from_dict(tuned.to_dict())):
        printed = float(str(result).split("score >= ")[1].split()[0])
        assert (scores >= printed).tolist() == [False, False, True, True]


def test_never_holds_for_an_infinite_score_too():
    tuned = ek.tune_threshold([0, 0, 1, 0], [3.0, 2.0, 1.0, 4.0], ek.cost(fp=9, fn=1))
    assert "(never)" in str(tuned)
    for result in (tuned, ek.from_dict(tuned.to_dict())):
        assert result.predict([np.inf, 5.0]).tolist() == [0, 0]


def test_a_threshold_that_infinite_scores_reach_is_not_called_never():
    scores = [np.inf, np.finfo(float).max, 1.0, np.inf]
    tuned = ek.tune_threshold([1, 0, 0, 1], scores)
    assert (tuned.threshold, "never" in str(tuned)) == (np.inf, False)
    for result in (tuned, ek.from_dict(tuned.to_dict())):
        assert result.predict(scores).tolist() == [1, 0, 0, 1]
