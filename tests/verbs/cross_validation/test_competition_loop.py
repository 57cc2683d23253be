"""Repeats, test predictions, horizons, queries, histories and nested searches."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evalkit as ek

pytestmark = pytest.mark.filterwarnings("ignore:The (mean over )?folds")

X, Y = datasets.make_classification(120, 5, flip_y=0.2, random_state=0)
AMOUNT = X @ np.arange(5) + np.random.default_rng(0).normal(size=120)
ROW, WORDS = np.arange(120), np.array(["a", "b", "c"])[Y + (AMOUNT > 2)]


def noting_rows(calls):
    """A model that notes the rows of each call, given their numbers as X."""

    def model(train, y, test):
        calls.append((train, test))
        return np.zeros(len(test))

    return model


def test_repeats_average_the_rows_and_keep_the_first_folds():
    names = ["auc", "log_loss", "f1"]
    once = ek.cross_validate(LogisticRegression(), X, Y, names, folds=3)
    thrice = ek.cross_validate(
        LogisticRegression(), X, Y, names, folds=3, repeats=3, X_test=X, keep_models=True
    )
    thrice = pickle.loads(pickle.dumps(thrice))
    np.testing.assert_array_equal(thrice.fold_ids, once.fold_ids)
    np.testing.assert_array_equal(thrice.oof_pred, once.oof_pred)
    assert [dict(fold) for fold in thrice.folds[:3]] == [dict(fold) for fold in once.folds]
    assert len({fold["log_loss"] for fold in thrice.folds}) == len(thrice.models) == 9
    # Log loss is a mean over rows, and the folds are equally large.
    assert thrice.pooled["log_loss"] == pytest.approx(thrice.mean["log_loss"])
    each = np.array([model.predict_proba(X)[:, 1] for model in thrice.models])
    np.testing.assert_allclose(thrice.test_pred, each.mean(axis=0))
    assert once.test_pred is once.models is once.best_rounds is None


def test_the_mean_over_repeats_is_of_each_rows_own_predictions():
    seen = []

    def model(train, y, test):
        seen.append(pd.Series(train.sum() + test, test))
        return seen[-1].to_numpy()

    groups = np.arange(15).repeat(np.arange(1, 16))  # no two are of one size
    result = ek.cross_validate(model, ROW, AMOUNT, "mae", folds=3, repeats=4, groups=groups)
    np.testing.assert_allclose(result.oof, pd.concat(seen).groupby(level=0).mean())
    assert len({tuple(own.index) for own in seen}) > 8
    assert all(np.isin(groups, groups[own.index]).sum() == len(own) for own in seen)


def test_labels_are_voted_on_and_ties_go_to_the_earliest():
    answers = iter(["bb", "ac", "aa", "cb"])

    def model(train, y, test):
        return list(next(answers)) if len(test) == 2 else ["a"] * len(test)

    result = ek.cross_validate(model, X, WORDS, "accuracy", folds=2, repeats=2, X_test=X[:2])
    assert (result.test_pred.tolist(), set(result.oof)) == (["a", "b"], {"a"})


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist]
)
@pytest.mark.parametrize(
    ("model", "y", "predict"),
    [
        (LogisticRegression(), WORDS, "predict_proba"),
        (SVC(), Y, "decision_function"),
        (Ridge(), np.c_[AMOUNT, Y], "predict"),
    ],
    ids=["classes", "margins", "outputs"],
)
def test_test_predictions_are_shaped_like_oof(convert, model, y, predict):
    result = ek.cross_validate(
        model, convert(X), y, folds=2, X_test=convert(X[:9]), keep_models=True
    )
    mean = np.mean([getattr(own, predict)(convert(X[:9])) for own in result.models], axis=0)
    np.testing.assert_allclose(result.test_pred, mean)
    assert result.test_pred.shape[1:] == result.oof.shape[1:]


def test_a_precomputed_kernel_of_the_test_rows():
    kernel, linear = (
        ek.cross_validate(SVC(kernel=name), own, Y, "auc", X_test=own[:5]).test_pred
        for name, own in (("precomputed", X @ X.T), ("linear", X))
    )
    np.testing.assert_allclose(kernel, linear, atol=1e-6)


def test_repeated_learners_are_compared_on_all_their_folds():
    results = {
        name: ek.cross_validate(Ridge(alpha), X, AMOUNT, "mae", folds=3, repeats=2)
        for name, alpha in (("a", 1), ("b", 300))
    }
    moves = np.array([b["mae"] - a["mae"] for a, b in zip(*(r.folds for r in results.values()))])
    found = ek.compare(AMOUNT, results, "mae")["b"]
    assert found.stderr == pytest.approx(np.sqrt(moves.var(ddof=1) * (1 / 6 + 1 / 2)))
    anew = ek.compare(AMOUNT, results, "rmse").scores["b"]
    assert anew == ek.cross_validate(Ridge(300), X, AMOUNT, "rmse", folds=3, repeats=2).mean["rmse"]


@pytest.mark.parametrize(
    ("time", "unit"),
    [
        (ROW // 2, 1),
        ((ROW // 2).astype(np.uint8), 1),
        (ROW // 2 * 0.1, 0.1),
        (pd.Timestamp("2024-01-01") + pd.to_timedelta(ROW // 2, "D"), datetime.timedelta(days=1)),
        (np.datetime64("2024-01") + ROW // 2, np.timedelta64(1, "M")),
    ],
    ids=["whole", "unsigned", "tenths", "days", "months"],
)
def test_a_horizon_tests_the_last_spans(time, unit):
    calls, order = [], np.random.default_rng(0).permutation(120)
    gap = 0.25 if unit == 0.1 else 2 * unit
    options = {"time": time[order], "folds": 3, "horizon": 7 * unit, "gap": gap}
    ek.cross_validate(noting_rows(calls), ROW[order] // 2, AMOUNT, "mae", **options)
    spans = [(train.max(), test.min(), test.max(), len(test)) for train, test in calls]
    assert spans == [(36, 39, 45, 14), (43, 46, 52, 14), (50, 53, 59, 14)]


@pytest.mark.parametrize("name", ["mase", "rmsse"])
def test_the_history_is_each_folds_own_training_rows(name):
    order = np.random.default_rng(0).permutation(120)
    series, day = np.array(list("abc"))[order % 3], order // 3
    metric = ek.metric(name, season=2, series=series)
    result = ek.cross_validate(Ridge(), X, AMOUNT, {"m": metric}, time=day, folds=2, horizon=5)
    in_time = pd.DataFrame({"y": AMOUNT, "series": series, "day": day}).sort_values("day")
    for number, start in enumerate((30, 35)):
        history = dict(list(in_time[in_time.day < start].groupby("series").y))
        rows, own = (start <= day) & (day < start + 5), result.oof[result.fold_ids == number]
        direct = ek.metric(name, y_train=history, season=2, series=series[rows])
        assert result.folds[number]["m"] == pytest.approx(direct(AMOUNT[rows], own))
    assert result.pooled["m"] == pytest.approx(result.mean["m"])
    assert ek.compare(AMOUNT, {"a": result, "b": result}, metric)["b"].difference == 0


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()], ids=["scores", "classifier"])
def test_queries_are_never_split(model):
    query, grades = np.array(list("abcdefghijkl"))[ROW % 12], Y + (AMOUNT > 2)
    result = ek.cross_validate(model, X, grades, ["ndcg@3", "map@3"], query=query, folds=3)
    by_fold = ek.evaluate(grades, result.oof, ["ndcg@3", "map@3"], query=query, by=result.fold_ids)
    assert [dict(fold) for fold in result.folds] == [dict(g) for g in by_fold.groups.values()]
    assert (dict(result.pooled), result.folds[0].n_rows) == (dict(by_fold), 4)
    assert str(result).startswith("Ranking, 12 queries, 3 folds of whole queries")
    anew = ek.compare(grades, {"a": result, "b": result}, "mrr@3", by=ROW % 2)
    assert anew.scores["a"] == pytest.approx(
        ek.evaluate(grades, result.oof, "mrr@3", query=query)["mrr@3"]
    )
    twice = ek.cross_validate(model, X, grades, "ndcg@3", query=query, folds=3, repeats=2)
    assert twice.folds[0]["ndcg@3"] == result.folds[0]["ndcg@3"]
    assert twice.pooled["ndcg@3"] == pytest.approx(twice.mean["ndcg@3"])  # four queries a fold


def test_a_classifiers_classes_as_a_ranked_list():
    result = ek.cross_validate(
        LogisticRegression(), X, WORDS, ["map@2", "accuracy"], keep_models=True
    )
    assert result.pooled["map@2"] == ek.map_at_k(WORDS, result.oof, 2)
    model, scorer = result.models[0], ek.integrations.sklearn.scorer("map@2", task="multiclass")
    assert scorer(model, X, WORDS) == ek.map_at_k(WORDS, model.predict_proba(X), 2)


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: make_pipeline(StandardScaler(), m)])
def test_groups_reach_a_grouped_search(is_routed, wrap, monkeypatch):
    seen, split = [], GroupKFold.split

    def noting(self, X, y=None, groups=None):
        seen.append(set(groups))
        return split(self, X, y, groups)

    monkeypatch.setattr(GroupKFold, "split", noting)
    with sklearn.config_context(enable_metadata_routing=is_routed):
        for splitter in (KFold(2), TimeSeriesSplit(2), GroupKFold(2)):
            model = wrap(GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=splitter))
            result = ek.cross_validate(model, X, AMOUNT, "mae", groups=ROW % 8, folds=2)
    assert seen == [set(ROW[result.fold_ids != number] % 8) for number in range(2)]


TABLE = pd.DataFrame(X, columns=list("abcde"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 2, "time": ROW}, "needs a count as folds, and no time"),
        ({"repeats": 2, "folds": ROW % 3}, "needs a count"),
        ({"repeats": 0}, "repeats must be"),
        ({"repeats": 10**6}, "limit of 20,000"),
        ({"horizon": 5}, "needs time="),
        ({"horizon": 30, "time": ROW}, "nothing to train on"),
        ({"horizon": 1, "time": ROW * 7}, "No row lies in the span of fold 0"),
        ({"horizon": 0, "time": ROW}, "horizon is zero"),
        ({"horizon": 5, "time": np.datetime64("2024-01-01") + ROW}, "horizon is in the units"),
        ({"X_test": TABLE[list("edcba")]}, "another order"),
        ({"X_test": TABLE.assign(f=1)}, "differ in the columns 'f'"),
        ({"X_test": X[:, :2]}, "the same columns"),
        ({"X_test": TABLE[:0]}, "X_test is empty"),
        ({"model": lambda *_: 0, "keep_models": True}, "no fitted model"),
        ({"metrics": "mase"}, "pass time="),
        ({"metrics": "mase", "time": ROW // 2}, "time repeats within a series at row 1"),
        ({"metrics": "mae", "query": ROW % 9}, "no metric of queries"),
        ({"query": ROW % 9, "folds": ROW % 2}, "only some rows of the query"),
        ({"query": ROW % 9, "groups": ROW % 2}, "groups differs between the rows of the query"),
        ({"query": ROW % 9, "time": ROW}, "time differs between the rows of the query"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ek.cross_validate(**{"model": Ridge(), "X": TABLE, "y": abs(AMOUNT)} | options)


@pytest.mark.parametrize("convert", [pd.Index, pd.Series, pl.Series])
def test_a_day_stays_a_day_across_daylight_saving(convert):
    days = convert(pd.date_range(end="2021-03-25", periods=120, tz="America/Chicago"))
    options = {"time": days, "folds": 3, "horizon": datetime.timedelta(7)}
    result = ek.cross_validate(Ridge(), X, AMOUNT, "mae", **options)
    assert np.bincount(result.fold_ids).tolist() == [7, 7, 7]
    assert "3 folds of 7 days in time order" in str(result)
