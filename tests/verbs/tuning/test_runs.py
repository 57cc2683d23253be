"""The tuning verbs take results of cross_validate, and know their arrays."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

import evalkit as ek
from evalkit._verbs.tuning import blend_weights

from runs import (
    AMOUNT,
    BINARY,
    DAY,
    GRADE,
    ORDER,
    QUERY,
    RATING,
    SHOP,
    WEIGHT,
    WORDS,
    N,
    X,
    run_of,
)

FRAUD = {"pos_label": "fraud"}
# What must be said of a plain copy of each kind of run's oof.
SAID = {
    "binary": {"input": "proba"},
    "lesser positive": FRAUD | {"input": "proba"},
    "threshold": {"input": "proba"},
    "margins": FRAUD | {"input": "score"},
    "logits": {"input": "logit"},
    "function": FRAUD,
    "ratings": {"labels": ORDER, "input": "proba"},
    "multilabel": {"input": "proba"},
    "weights": {"input": "proba", "sample_weight": WEIGHT},
    "groups": {"input": "proba"},
    "repeats": {"input": "proba"},
}
VERBS = {
    "threshold": lambda y, p, **o: ek.tune_threshold(y, p["a"], "f1", **o),
    "calibrate": lambda y, p, **o: ek.calibrate(y, p["a"], "sigmoid", **o),
    "stack": ek.stack,
    "blend": lambda y, p, **o: ek.blend(y, p, "brier", **o),
}
UNFIT = {
    "threshold": ["ratings"],
    "calibrate": ["multilabel"],
    "stack": ["margins", "multilabel"],
    "blend": ["margins"],
}
CASES = [(verb, kind) for verb in VERBS for kind in SAID if kind not in UNFIT[verb]]


def runs_of(kind):
    (y, a), (_, b) = run_of(kind), run_of(kind, 2)
    return y, {"a": a, "b": b}


@pytest.fixture(autouse=True)
def with_a_small_grid(monkeypatch):
    monkeypatch.setattr(blend_weights, "_MOST_POINTS", 41)
    monkeypatch.setattr(blend_weights, "_MORE_STARTS", 0)


def each(runs, attribute, convert=lambda array: array):
    return {name: convert(getattr(run, attribute)) for name, run in runs.items()}


def predict(verb, fit, models):
    return fit.predict(models if verb in ("stack", "blend") else models["a"])


def numbers(fit):
    stored = fit.to_dict()
    stored["columns"] = stored["columns"] and stored["columns"] | {"scale": None}
    return stored


def reopened(fit):
    return ek.from_dict(json.loads(json.dumps(fit.to_dict()))), pickle.loads(pickle.dumps(fit))


@pytest.mark.parametrize(("verb", "kind"), CASES)
def test_a_run_brings_all_that_its_plain_oof_must_be_told(verb, kind):
    y, runs = runs_of(kind)
    folds, fit = runs["a"].fold_ids, VERBS[verb](y, runs)
    told = VERBS[verb](y, each(runs, "oof", np.array), folds=folds, **SAID[kind])
    wanted = numbers(told)
    if kind == "ratings":  # only the run knows that its classifier orders the columns otherwise
        wanted["columns"]["needs_names"] = True
    assert numbers(fit) == wanted
    weights = SAID[kind].get("sample_weight")
    assert numbers(VERBS[verb](y, each(runs, "oof"), folds=folds, sample_weight=weights)) == wanted
    expected = predict(verb, told, each(runs, "test_pred", np.array))
    assert_array_equal(predict(verb, fit, each(runs, "test_pred")), expected)


@pytest.mark.parametrize("verb", VERBS)
def test_an_oof_keeps_the_default_folds_of_any_array(verb):
    y, runs = runs_of("groups")
    plain = VERBS[verb](y, each(runs, "oof", np.array), input="proba")
    assert numbers(VERBS[verb](y, each(runs, "oof"))) == numbers(plain)


def test_cuts_take_a_run():
    y, run = run_of("rounded")
    told = ek.tune_cuts(y, np.array(run.oof), folds=run.fold_ids)
    assert ek.tune_cuts(y, run).to_dict() == told.to_dict()
    reversed_scale = ek.cross_validate(LogisticRegression(), X, BINARY, "auc", pos_label=0)
    with pytest.raises(ValueError, match="lowest rating"):
        ek.tune_cuts(BINARY, reversed_scale)


@pytest.mark.parametrize("verb", VERBS)
def test_a_backtest_fits_only_on_what_its_models_were_trained_on(verb):
    y, runs = runs_of("backtest")
    run, fit = runs["a"], VERBS[verb](y, runs)
    day, ids = DAY[run.tested], run.fold_ids
    pairs = [(day < day[ids == k].min() - 2, ids == k) for k in range(1, 5)]
    told = VERBS[verb](y[run.tested], each(runs, "oof"), folds=pairs)
    assert fit.to_dict()["held_out"]["predictions"] == told.to_dict()["held_out"]["predictions"]
    expected = run.tested.copy()
    expected[run.tested] = ids > 0
    counts = f"{len(ids)} rows ({N - len(ids)} more never tested), 4 folds"
    for own in (fit, *reopened(fit)):
        assert_array_equal(own.tested, expected)
        assert str(own).splitlines()[0].endswith(counts)
        assert own.n_ignored == 0


def test_fold_ids_are_of_all_the_rows_or_of_the_tested_ones():
    y, run = run_of("backtest")
    whole = np.full(N, -1)
    whole[run.tested] = run.fold_ids
    told = ek.tune_threshold(y[run.tested], run.oof, folds=run.fold_ids)
    for folds in (whole, run.fold_ids):
        tuned = ek.tune_threshold(y, run, folds=folds)
        assert tuned.oof_score == told.oof_score
        assert_array_equal(tuned.tested, run.tested)
    with pytest.raises(ValueError, match="folds"):
        ek.tune_threshold(y, run, folds=whole[1:])


def test_a_metrics_own_columns_are_of_all_the_rows():
    def gain(y_true, y_pred, amount):
        return float(np.sum(amount * y_pred * (2 * y_true - 1)))

    y, run = run_of("backtest")
    whole, tested = (
        ek.metric(gain, needs="label", greater_is_better=True, amount=own)
        for own in (WEIGHT, WEIGHT[run.tested])
    )
    told = ek.tune_threshold(y[run.tested], run.oof, tested, folds=None)
    assert ek.tune_threshold(y, run, whole, folds=None).score == told.score


def test_a_hold_out_is_dealt_anew_unless_its_rows_are_tied():
    pair = [(np.arange(120), np.arange(120, N))]
    free = ek.cross_validate(LogisticRegression(), X, BINARY, folds=pair)
    assert ek.calibrate(BINARY, free).after == ek.calibrate(BINARY[120:], free.oof).after
    timed = ek.cross_validate(LogisticRegression(), X, BINARY, folds=pair, time=DAY)
    assert ek.tune_threshold(BINARY, timed).oof_score is None
    with pytest.raises(ValueError, match="pass folds"):
        ek.calibrate(BINARY, timed)
    assert ek.calibrate(BINARY, timed, folds=3).tested.sum() == 120


def test_runs_on_different_folds_need_folds():
    runs = {str(s): ek.cross_validate(Ridge(), X, AMOUNT, seed=s) for s in range(2)}
    with pytest.raises(ek.AmbiguousInputError, match="different folds"):
        ek.blend(AMOUNT, runs, "rmse")
    assert ek.blend(AMOUNT, runs, "rmse", folds=runs["0"].fold_ids).tested.all()


def test_a_blend_of_backtests_scales_each_fold_by_its_own_history():
    y, runs = runs_of("series")
    blended = ek.blend(y, runs, ek.metric("mase", series=SHOP))
    assert blended.model_scores == pytest.approx({k: r.pooled["mase"] for k, r in runs.items()})
    fold = np.full(N, -1)
    fold[runs["a"].tested] = runs["a"].fold_ids
    error = np.zeros(N)
    error[blended.tested] = abs(blended.oof - y[blended.tested])
    scaled = [
        error[(fold == k) & (shop == SHOP)].mean()
        / abs(np.diff(y[(DAY[fold == k].min() > DAY) & (shop == SHOP)])).mean()
        for k in range(1, 5)
        for shop in "ab"
    ]
    assert blended.oof_score == pytest.approx(np.mean(scaled))
    with pytest.raises(ValueError, match="y_train"):
        ek.blend(y[runs["a"].tested], each(runs, "oof"), "mase")


def test_a_blend_of_rankers_runs_takes_their_queries():
    y, runs = runs_of("queries")
    options = {"query": QUERY, "ties": "first", "folds": runs["a"].fold_ids}
    told = ek.blend(y, each(runs, "oof", np.array), "ndcg@3", **options)
    assert ek.blend(y, runs, "ndcg@3").to_dict() == told.to_dict()


def test_columns_in_another_order_are_aligned_and_stay_known():
    ordered = run_of("ratings")[1]
    plain = ek.cross_validate(LogisticRegression(), X[:, :2], RATING, X_test=X[:30, :2])
    runs, order = {"a": ordered, "b": plain}, [plain.classes.index(own) for own in ORDER]
    blended = ek.blend(RATING, runs, "log_loss")
    assert blended.model_scores["b"] == pytest.approx(plain.pooled["log_loss"])
    a, b = blended.weights.values()
    expected = a * ordered.test_pred + b * plain.test_pred[:, order]
    assert_allclose(blended.predict(each(runs, "test_pred")), expected)
    assert ek.evaluate(RATING, blended.oof, "log_loss")["log_loss"] == pytest.approx(
        blended.oof_score
    )
    calibrated = ek.calibrate(RATING, ordered, "none")
    assert_allclose(calibrated.predict(plain.test_pred), plain.test_pred[:, order])
    relisted = ek.calibrate(RATING, plain, "none", labels=ORDER)
    assert_allclose(relisted.oof_proba, plain.oof[:, order])


def test_test_pred_of_another_kind_is_converted_or_refused():
    probabilities, logits = run_of("binary")[1], run_of("logits")[1]
    for fit in (ek.tune_threshold(BINARY, probabilities), ek.calibrate(BINARY, probabilities)):
        assert_allclose(fit.predict(logits.test_pred), fit.predict(expit(logits.test_pred)))
    on_logits = ek.calibrate(BINARY, logits, "none")
    assert_allclose(on_logits.predict(probabilities.test_pred), probabilities.test_pred)
    margins, chances = run_of("margins")[1], run_of("lesser positive")[1]
    for verb in (ek.tune_threshold, ek.calibrate):
        for fitted, other in ((margins, chances), (chances, margins)):
            with pytest.raises(ek.AmbiguousInputError, match="the fit was made on"):
                verb(WORDS, fitted).predict(other.test_pred)
    with pytest.raises(ValueError, match="unlike what"):
        ek.blend(BINARY, runs_of("logits")[1], "auc", folds=None).predict(
            each(runs_of("binary")[1], "test_pred")
        )


@pytest.mark.parametrize("verb", VERBS)
def test_predict_refuses_a_run_and_the_other_classs_scores(verb):
    y, runs = runs_of("binary")
    fit = VERBS[verb](y, runs)
    with pytest.raises(ValueError, match="test_pred"):
        predict(verb, fit, runs)
    other = ek.cross_validate(LogisticRegression(), X, y, pos_label=0, X_test=X[:5])
    with pytest.raises(ValueError, match="scores the class 0"):
        predict(verb, fit, dict.fromkeys(runs, other.test_pred))


def test_runs_of_different_kinds():
    mixed = {"a": run_of("logits", 2)[1], "b": run_of("binary")[1]}
    told = {"a": expit(mixed["a"].oof), "b": np.array(mixed["b"].oof)}
    stacked, folds = ek.stack(BINARY, mixed), mixed["a"].fold_ids
    assert stacked.oof_score == pytest.approx(ek.stack(BINARY, told, folds=folds).oof_score)
    with pytest.raises(ek.AmbiguousInputError, match="neither logits nor"):
        ek.blend(BINARY, mixed, "log_loss")
    plain = ek.blend(BINARY, each(mixed, "oof", np.array), "auc", folds=None)
    assert ek.blend(BINARY, mixed, "auc", folds=None).weights == plain.weights
    with pytest.raises(ValueError, match="margins"):
        ek.stack(*runs_of("margins"))
    cut = {"a": run_of("threshold")[1], "b": mixed["b"]}
    with pytest.raises(ek.AmbiguousInputError, match="threshold"):
        ek.blend(BINARY, cut, "f1")
    assert (
        ek.blend(BINARY, cut, "f1", threshold=0.2, folds=None).model_scores["a"]
        == cut["a"].pooled["f1"]
    )


def test_a_blend_of_margins_predicts_labels_at_zero():
    y, runs = runs_of("margins")
    blended = ek.blend(y, runs, "recall", folds=None)
    assert blended.model_scores == {name: run.pooled["recall"] for name, run in runs.items()}


def test_a_regressors_numbers_do_not_score_the_lesser_class():
    run = ek.cross_validate(Ridge(), X, BINARY, "auc", pos_label=0)
    with pytest.raises(ValueError, match="negatives"):
        ek.tune_threshold(BINARY, run)
    assert ek.tune_threshold(BINARY, -run.oof, pos_label=0).score > 0.8


def test_another_truth_is_refused():
    with pytest.raises(ValueError, match="another y"):
        ek.tune_cuts(GRADE[::-1], run_of("rounded")[1])


def test_each_class_of_an_oof_can_have_its_own_threshold():
    run, marks = run_of("ratings")[1], pd.get_dummies(RATING)
    order = [ORDER.index(name) for name in marks]
    told = ek.tune_threshold(
        marks, run.oof[:, order], "macro_f1", per_label=True, task="multilabel"
    )
    for options in ({}, {"task": "multilabel"}):
        tuned = ek.tune_threshold(marks, run.oof, "macro_f1", per_label=True, **options)
        assert_array_equal(tuned.threshold, told.threshold)
        assert_array_equal(tuned.predict(run.test_pred), told.predict(run.test_pred[:, order]))


def test_a_blend_of_backtests_shows_each_model_on_the_rows_of_its_own_score():
    (y, run), (_, other) = run_of("backtest"), run_of("backtest", 1)
    blended = ek.blend(y, {"a": run, "b": other}, "log_loss")
    expected = sk.log_loss(y[blended.tested], run.oof[blended.tested[run.tested]])
    assert blended.tested_scores["a"] == pytest.approx(expected)
    assert blended.model_scores["a"] == pytest.approx(sk.log_loss(y[run.tested], run.oof))
    assert f"{expected:.4f}" in str(blended).partition("on the tested rows")[2]
    assert ek.from_dict(blended.to_dict()).tested_scores == blended.tested_scores


@pytest.mark.parametrize("fit", [ek.stack, lambda y, runs: ek.blend(y, runs, "log_loss")])
def test_runs_with_different_orders_of_classes_take_no_plain_matrices(fit):
    y, ordered = run_of("ratings")
    runs = {"a": ordered, "b": ek.cross_validate(LogisticRegression(), X, y, X_test=X[:30])}
    fitted = ek.from_dict(fit(y, runs).to_dict())
    own = fitted.predict({name: run.test_pred for name, run in runs.items()})
    named = {name: pd.DataFrame(run.test_pred, columns=run.classes) for name, run in runs.items()}
    np.testing.assert_allclose(fitted.predict(named), own)
    with pytest.raises(ek.AmbiguousInputError, match="different orders"):
        fitted.predict({name: run.test_pred.copy() for name, run in runs.items()})


def test_what_a_run_cannot_give_is_named():
    with pytest.raises(ValueError, match=r"multilabel.*one label at a time"):
        ek.calibrate(*run_of("multilabel"))
    y = np.append(run_of("rounded")[0][1:], 3)
    run = ek.cross_validate(RidgeClassifier(), X, y, "accuracy")
    with pytest.raises(ValueError, match="never trained on one of the classes"):
        ek.calibrate(y, run)
