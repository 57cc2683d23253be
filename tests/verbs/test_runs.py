"""A result of cross_validate in evaluate and compare, and its own arrays handed back."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit

import evalkit as ek

from runs import (
    AMOUNT,
    BINARY,
    DAY,
    GRADE,
    KINDS,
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

pytestmark = pytest.mark.filterwarnings("ignore:.*(misleads|interval|averages)")


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_evaluates_as_pooled(kind):
    y, run = run_of(kind)
    for own in (run, pickle.loads(pickle.dumps(run))):
        report = ek.evaluate(y, own, by=SHOP if kind != "queries" else QUERY % 2, ci=0.9)
        assert dict(report) == dict(run.pooled)
        for name in ("task", "n_rows", "pos_label", "threshold"):
            assert getattr(report, name) == getattr(run.pooled, name)
        assert sum(group.n_rows for group in report.groups.values()) == report.n_rows
        assert all(value.low <= value <= value.high for value in report.values())


@pytest.mark.parametrize("kind", KINDS)
def test_learners_scored_anew_have_their_folds_values(kind):
    (y, a), (_, b) = run_of(kind), run_of(kind, 1)
    metrics, one_group = KINDS[kind][2] or [*a.pooled][:2], np.zeros(N)
    found = ek.compare(y, {"a": a, "b": b}, metrics, by=one_group)
    (group,) = found.groups.values()
    for key in found.metrics:
        assert group.metrics[key].scores == pytest.approx({"a": a.mean[key], "b": b.mean[key]})


def test_another_metric_and_another_positive_class():
    y, run = run_of("lesser positive")
    found = ek.evaluate(y, run, ["ap", "recall"], pos_label="ok")
    assert found["ap"] == pytest.approx(sk.average_precision_score(y == "ok", 1 - run.oof))
    assert found["recall"] == sk.recall_score(y, run.oof_pred, pos_label="ok")
    with pytest.raises(ValueError, match="those of 'fraud'"):
        ek.evaluate(y, run.oof, "ap", pos_label="ok")


def test_side_columns_are_whole_and_in_step():
    y, run = run_of("backtest")
    tested, p = run.tested, np.array(run.oof)
    found = ek.evaluate(y, run, "auc", by=[SHOP, DAY % 2], sample_weight=WEIGHT)
    own = ((SHOP == "b") & (DAY % 2 == 1))[tested]
    expected = sk.roc_auc_score(y[tested][own], p[own], sample_weight=WEIGHT[tested][own])
    assert found.groups["b", 1]["auc"] == pytest.approx(expected)
    for column in ({"by": SHOP[tested]}, {"sample_weight": WEIGHT[tested]}):
        with pytest.raises(ValueError, match=f"{N} rows"):
            ek.evaluate(y, run, "auc", **column)
    with pytest.raises(ek.AmbiguousInputError, match="another order"):
        ek.evaluate(pd.Series(y), run, "auc", by=pd.Series(SHOP).sample(frac=1, random_state=0))


def test_another_truth_is_refused():
    y, run = run_of("backtest")
    with pytest.raises(ValueError, match="another y"):
        ek.evaluate(y[::-1], run)
    with pytest.raises(ValueError, match="whole y"):
        ek.evaluate(y[run.tested], run)


@pytest.mark.parametrize(
    ("kind", "option", "column"), [("groups", "clusters", QUERY), ("backtest", "time", DAY)]
)
def test_intervals_allow_for_what_tied_the_rows(kind, option, column):
    y, run = run_of(kind)
    rows = run.tested
    plain = ek.evaluate(y[rows], np.array(run.oof), "auc", ci=0.95, **{option: column[rows]})["auc"]
    found = ek.evaluate(y, run, "auc", ci=0.95)["auc"]
    assert (found.low, found.high) == pytest.approx((plain.low, plain.high))


def test_a_backtest_by_series_has_each_folds_history():
    run = ek.cross_validate(Ridge(), X, AMOUNT, "mae", time=DAY, folds=3, horizon=10)
    found = ek.evaluate(
        AMOUNT, pickle.loads(pickle.dumps(run)), ek.metric("mase", series=SHOP, name="m"), by=SHOP
    )
    errors, ratios = abs(AMOUNT[-60:] - run.oof), []
    for fold, start in enumerate(range(N - 60, N, 20)):
        own = (run.fold_ids == fold) & (SHOP[-60:] == "b")
        ratios.append(errors[own].mean() / abs(np.diff(AMOUNT[1:start:2])).mean())
    assert found.groups["b"]["m"] == pytest.approx(np.mean(ratios))


def test_runs_with_other_weights_need_one_to_be_named():
    runs = {"a": run_of("weights")[1], "b": run_of("binary")[1]}
    with pytest.raises(ek.AmbiguousInputError, match="sample_weight"):
        ek.compare(BINARY, runs, "auc")
    assert ek.compare(BINARY, runs, "auc", sample_weight=WEIGHT).scores["a"] == pytest.approx(
        runs["a"].mean["auc"]
    )


def test_overlapping_folds_are_compared_and_not_pooled():
    splits = ShuffleSplit(4, test_size=0.4, random_state=0)
    runs = {c: ek.cross_validate(Ridge(c), X, AMOUNT, "mae", folds=splits) for c in (1, 99)}
    rmse = ek.cross_validate(Ridge(99), X, AMOUNT, "rmse", folds=splits).mean["rmse"]
    assert ek.compare(AMOUNT, runs, "rmse").scores[99] == pytest.approx(rmse)
    with pytest.raises(ValueError, match="more than once"):
        ek.evaluate(AMOUNT, runs[1])


def test_a_run_with_a_function_as_its_metric_still_pickles():
    own = ek.metric(lambda t, p: 1.0, greater_is_better=True, needs="value", name="own")
    run = ek.cross_validate(Ridge(), X, AMOUNT, [own, "mae"])
    assert list(ek.evaluate(AMOUNT, run)) == ["own", "mae"]
    assert list(ek.evaluate(AMOUNT, pickle.loads(pickle.dumps(run)))) == ["mae"]


def test_own_arrays_keep_the_order_of_their_classes():
    y, run = run_of("ratings")
    order = np.argsort(ORDER)
    assert type(run.oof) is np.ndarray
    for truth, own in ((y, run.oof), (y[:30], run.test_pred)):
        right = sk.log_loss(truth, own[:, order])
        accumulator = ek.Accumulator("log_loss")
        accumulator.update(truth, own)
        found = ek.evaluate(truth, own, "log_loss")["log_loss"], ek.log_loss(truth, own)
        assert (*found, accumulator.result()["log_loss"]) == pytest.approx((right,) * 3)
        assert ek.evaluate(truth, own[:], "log_loss")["log_loss"] == pytest.approx(
            sk.log_loss(truth, own)
        )


@pytest.mark.parametrize("kind", ["lesser positive", "margins", "logits", "function"])
def test_one_own_column_keeps_its_class_and_kind(kind):
    y, run = run_of(kind)
    assert dict(ek.evaluate(y, run.oof, [*run.pooled])) == pytest.approx(dict(run.pooled))


def test_a_direct_call_refuses_an_own_column_of_the_other_class():
    with pytest.raises(ek.AmbiguousInputError, match="fraud"):
        ek.roc_auc_score(WORDS, run_of("lesser positive")[1].oof)


def test_beside_a_truth_in_other_codes_an_own_array_is_plain():
    _, run = run_of("lesser positive")
    assert ek.evaluate(BINARY, run.oof, "auc")["auc"] == pytest.approx(run.pooled["auc"])


def test_a_changed_array_is_plain_and_leaves_its_run_whole():
    run = ek.cross_validate(LogisticRegression(), X, RATING, "log_loss", labels=ORDER)
    oof = run.oof
    oof[:] = oof[:, np.argsort(ORDER)]
    assert ek.evaluate(RATING, oof, "log_loss")["log_loss"] == pytest.approx(run.pooled["log_loss"])
    assert ek.evaluate(RATING, run) == run.pooled


def test_an_array_outlives_its_result_and_then_frees_all():
    result = ek.cross_validate(LogisticRegression(), X, RATING, "log_loss", labels=ORDER)
    oof, right, run = result.oof, result.pooled["log_loss"], weakref.ref(result._run)
    del result
    assert ek.evaluate(RATING, oof, "log_loss")["log_loss"] == pytest.approx(right)
    del oof
    gc.collect()
    assert run() is None


@pytest.mark.parametrize("kind", ["binary", "backtest", "regression"])
def test_own_arrays_get_the_learners_test(kind):
    (y, a), (_, b) = run_of(kind), run_of(kind, 1)
    key = next(iter(a.pooled))
    right = ek.compare(y, {"a": a, "b": b}, key)["b"]
    found = ek.compare(y[a.tested], {"a": a.oof, "b": b.oof}, key)["b"]
    assert (found.method, found.p_value) == (right.method, pytest.approx(right.p_value))
    assert ek.compare(y[a.tested], {"a": a.oof, "b": b.oof + 0}, key)["b"].method != right.method


def test_one_models_verb_points_to_compare():
    with pytest.raises(ValueError, match="compare"):
        ek.evaluate(BINARY, {"a": BINARY, "b": BINARY})


def test_beside_an_own_column_of_the_lesser_class_a_plain_one_is_in_doubt():
    run = ek.cross_validate(LogisticRegression(), X, BINARY, "auc", pos_label=0)
    models = {"own": run.oof, "squared": run.oof**2}
    with pytest.raises(ek.AmbiguousInputError, match="pos_label=0"):
        ek.compare(BINARY, models, "auc")
    assert ek.compare(BINARY, models, "auc", pos_label=0)["squared"].difference == 0
    with pytest.raises(ValueError, match="different positive"):
        ek.compare(BINARY, {"own": run.oof, "other": run_of("binary")[1].oof}, "f1")


def test_queries_given_beside_a_run_are_followed():
    y, ranker = run_of("queries")
    halves = np.arange(N) // 4
    plain = ek.evaluate(y, np.array(ranker.oof), "ndcg@3", query=halves, ties="first")
    assert ek.evaluate(y, ranker, query=halves) == plain != ranker.pooled
    y, classifier = run_of("backtest")
    rows, scores = classifier.tested, np.array(classifier.oof)
    plain = ek.evaluate(y[rows], scores, "mrr@3", query=QUERY[rows])
    assert ek.evaluate(y, classifier, "mrr@3", query=[QUERY, QUERY]) == plain


def test_beside_a_lazy_truth_runs_and_own_arrays_are_still_known():
    y, run = run_of("ratings")
    lazy = pytest.importorskip("dask.array").from_array(y, 50)
    for own in (run, run.oof):
        assert ek.evaluate(lazy, own, "log_loss")["log_loss"] == run.pooled["log_loss"]


def test_a_regressors_ratings_are_numbers_by_default():
    y, run = run_of("rounded")
    assert ek.evaluate(y, run.oof)["rmse"] == run.pooled["rmse"]


def of_class_zero(model, metric="log_loss"):
    return ek.cross_validate(model, X, BINARY, metric, pos_label=0, X_test=X)


@pytest.mark.parametrize("name", ["oof", "test_pred"])
def test_own_scores_of_the_lesser_class_beside_a_recoded_truth(name):
    own, is_zero = getattr(of_class_zero(LogisticRegression()), name), BINARY == 0
    expected = pytest.approx(sk.log_loss(is_zero, own))
    assert ek.evaluate(BINARY, own, "log_loss")["log_loss"] == expected
    assert ek.evaluate(is_zero, own, "log_loss")["log_loss"] == expected
    assert ek.evaluate(is_zero * 1, own, "log_loss", pos_label=1)["log_loss"] == expected
    assert ek.log_loss(is_zero * 1, own) == expected
    with pytest.raises(ek.AmbiguousInputError, match=r"coded otherwise.*pos_label="):
        ek.evaluate(is_zero * 1, own, "log_loss")


def test_own_columns_in_another_order_beside_a_recoded_truth():
    run = ek.cross_validate(LogisticRegression(), X, GRADE, "log_loss", labels=[2, 1, 0])
    with pytest.raises(ek.AmbiguousInputError, match="labels="):
        ek.evaluate(2 - GRADE, run.oof, "log_loss")
    found = ek.evaluate(2 - GRADE, run.oof, "log_loss", labels=[0, 1, 2])
    assert found["log_loss"] == pytest.approx(run.pooled["log_loss"])


@pytest.mark.parametrize("name", ["oof", "test_pred", "oof_proba"])
@pytest.mark.parametrize(("y", "order"), [(WORDS, ["ok", "fraud"]), (RATING, ORDER)])
def test_own_scores_beside_codes_that_sort_otherwise(name, y, order):
    run = ek.cross_validate(LogisticRegression(), X, y, "log_loss", X_test=X)
    if name == "oof_proba":
        run = ek.calibrate(y, run, pos_label="ok" if len(order) == 2 else None)
    own, codes = getattr(run, name), pd.Categorical(y, order).codes
    expected = pytest.approx(sk.log_loss(y, own))
    with pytest.raises(ek.AmbiguousInputError, match=r"coded otherwise.*labels="):
        ek.evaluate(codes, own, "log_loss")
    labels = [order.index(word) for word in sorted(order)]
    assert ek.evaluate(codes, own, "log_loss", labels=labels)["log_loss"] == expected
    assert ek.evaluate(pd.Categorical(y).codes, own, "log_loss")["log_loss"] == expected
    ek.evaluate(np.random.default_rng(0).permutation(codes), own, "log_loss")


@pytest.mark.parametrize(("y", "positive"), [(WORDS, "fraud"), (WORDS, "ok"), (BINARY, 1)])
def test_own_column_beside_a_truth_that_marks_the_other_class(y, positive):
    run = ek.cross_validate(LogisticRegression(), X, y, "auc", pos_label=positive)
    with pytest.raises(ek.AmbiguousInputError, match=r"coded otherwise.*pos_label="):
        ek.evaluate(y != positive, run.oof, "auc")
    assert ek.evaluate(y != positive, run.oof, "auc", pos_label=False)["auc"] == run.pooled["auc"]
    assert ek.evaluate(y == positive, run.oof, "auc")["auc"] == run.pooled["auc"]


@pytest.mark.parametrize("verb", [ek.compare, ek.leaderboard])
def test_weighted_learners_say_so(verb):
    y, runs = BINARY, {}
    for strength in (1, 0.01):
        runs[strength] = ek.cross_validate(LogisticRegression(C=strength), X, y, "auc")
    assert "Weighted" not in str(verb(y, runs, "auc"))
    assert "Weighted by sample_weight" in str(verb(y, runs, "auc", sample_weight=WEIGHT))


def accumulated(y, scores, metrics="log_loss", **options):
    accumulator = ek.Accumulator(metrics, **options)
    accumulator.update(y, scores)
    return ek.from_dict(accumulator.to_dict()).result()["log_loss"]


@pytest.mark.parametrize("score", [ek.log_loss, accumulated])
def test_a_weak_models_own_scores_keep_their_class(score):
    run = of_class_zero(DummyClassifier())
    for own in (run.oof, ek.calibrate(BINARY, run).oof_proba):
        with pytest.raises(ek.AmbiguousInputError, match=r"made for the class 0.*pos_label=0"):
            score(BINARY, own)
        assert score(BINARY, own, pos_label=0) == pytest.approx(sk.log_loss(BINARY == 0, own))


def test_a_checkpoint_of_the_default_set_keeps_the_class_of_own_scores():
    run = of_class_zero(LogisticRegression())
    assert accumulated(BINARY, run.oof, None, pos_label=0) == pytest.approx(run.pooled["log_loss"])
    with pytest.raises(ek.AmbiguousInputError, match="made for the class 0"):
        accumulated(BINARY, run.oof, None)


def test_labels_of_the_lesser_class_are_never_read_as_its_scores():
    run = of_class_zero(lambda X, y, X_test: LogisticRegression().fit(X, y).predict(X_test), "f1")
    assert ek.evaluate(BINARY, run.oof, "f1")["f1"] == sk.f1_score(BINARY, run.oof, pos_label=0)
    for verb in (ek.tune_threshold, ek.calibrate, ek.plot.thresholds):
        with pytest.raises(ValueError, match="needs scores"):
            verb(BINARY, run)
    with pytest.raises(ValueError, match="holds labels"):
        ek.blend(BINARY, {"a": run, "b": run}, "f1")


def test_a_runs_own_key_brings_its_series():
    y, run = run_of("series")
    assert ek.evaluate(y, run, "mase")["mase"] == run.pooled["mase"]


def test_a_run_of_queries_says_how_to_score_its_rows():
    y, run = run_of("queries")
    with pytest.raises(ValueError, match=r"pass its \.oof"):
        ek.evaluate(y, run, "rmse")
    expected = sk.root_mean_squared_error(y, run.oof)
    assert ek.evaluate(y, run.oof, "rmse")["rmse"] == pytest.approx(expected)


def test_runs_on_one_hold_out_get_the_test_of_its_rows():
    folds = [(np.arange(140), np.arange(140, N))]
    models = {"a": X[:, 1:], "b": X}
    runs = {
        n: ek.cross_validate(LogisticRegression(), x, BINARY, folds=folds)
        for n, x in models.items()
    }
    plain = ek.compare(BINARY[140:], {name: np.array(run.oof) for name, run in runs.items()}, "auc")
    assert ek.compare(BINARY, runs, "auc")["b"].p_adjusted == plain["b"].p_adjusted


@pytest.mark.parametrize("verb", [ek.compare, ek.leaderboard, ek.blend])
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_truth_in_a_table_of_predictions_is_no_model(verb, library):
    table = pytest.importorskip(library).DataFrame({"a": X[:, 0], "b": X[:, 1], "y": AMOUNT})
    with pytest.raises(ValueError, match=r"\['y'\] is y_true itself"):
        verb(table["y"], table, "rmse")
    verb(table["y"], {"a": table["a"], "y": table["y"] + 1}, "rmse")
