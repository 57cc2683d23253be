"""Real rankers stop early on evalkit's ranking metrics."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import metrics as sk

import evalkit as ek

from boosters import watching

ROUNDS, PATIENCE, NDCG = 200, 5, "ndcg@5"


def queries(seed, n=40):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(6, 20, size=n)
    X = rng.normal(size=(sizes.sum(), 4))
    grades = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=len(X)), [0.5, 2])
    grades[sizes.cumsum() - 1] = 1
    return X, grades, sizes


(X, Y, SIZES), (X_VALID, Y_VALID, SIZES_VALID) = queries(0), queries(1)
WEIGHTS = np.arange(1.0, 41)


def expected(scores, weights=None):
    sides = (np.split(side, SIZES_VALID.cumsum()[:-1]) for side in (Y_VALID, scores))
    return np.average([sk.ndcg_score([y], [s], k=5) for y, s in zip(*sides)], weights=weights)


def check(history, best, value):
    assert best + PATIENCE + 1 == len(history) < ROUNDS
    assert history[best] == max(history) == pytest.approx(value, abs=1e-6)


def test_lightgbm_native():
    log, weights = {}, WEIGHTS.repeat(SIZES_VALID)
    model = lightgbm.train(
        {"objective": "lambdarank", "metric": "None", "verbose": -1, "num_threads": 1},
        lightgbm.Dataset(X, Y, group=SIZES),
        ROUNDS,
        valid_sets=[lightgbm.Dataset(X_VALID, Y_VALID, group=SIZES_VALID, weight=weights)],
        feval=ek.integrations.lightgbm.metric(NDCG),
        callbacks=[lightgbm.early_stopping(PATIENCE), lightgbm.record_evaluation(log)],
    )
    check(log["valid_0"][NDCG], model.best_iteration - 1, expected(model.predict(X_VALID), WEIGHTS))


def test_lightgbm_ranker():
    model = lightgbm.LGBMRanker(n_estimators=ROUNDS, metric="None", verbose=-1, n_jobs=1).fit(
        X,
        Y,
        group=SIZES,
        **watching(X_VALID, Y_VALID),
        eval_group=[SIZES_VALID],
        eval_metric=ek.integrations.lightgbm.metric(NDCG, api="sklearn"),
        callbacks=[lightgbm.early_stopping(PATIENCE)],
    )
    value = expected(model.booster_.predict(X_VALID))
    check(model.evals_result_["valid_0"][NDCG], model.best_iteration_ - 1, value)


def test_xgboost_native():
    log, valid = {}, xgboost.DMatrix(X_VALID, Y_VALID, group=SIZES_VALID, weight=WEIGHTS)
    model = xgboost.train(
        {"objective": "rank:ndcg", "disable_default_eval_metric": True, "nthread": 1},
        xgboost.DMatrix(X, Y, group=SIZES),
        ROUNDS,
        evals=[(valid, "valid")],
        custom_metric=ek.integrations.xgboost.metric(NDCG),
        early_stopping_rounds=PATIENCE,
        evals_result=log,
    )
    scores = model.predict(valid, iteration_range=(0, model.best_iteration + 1))
    check(log["valid"][NDCG], model.best_iteration, expected(scores, WEIGHTS))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_xgboost_ranker(weights):
    metric = ek.integrations.xgboost.metric(NDCG, api="sklearn")
    model = xgboost.XGBRanker(
        n_estimators=ROUNDS, eval_metric=metric, early_stopping_rounds=PATIENCE, n_jobs=2
    )
    model.fit(
        X,
        Y,
        group=SIZES,
        eval_set=[(X_VALID, Y_VALID)],
        eval_group=[SIZES_VALID],
        sample_weight_eval_set=[weights],
    )
    value = expected(model.predict(X_VALID), weights)
    check(model.evals_result()["validation_0"][NDCG], model.best_iteration, value)


def test_other_metrics_give_each_row_the_weight_of_its_query():
    data, scores = xgboost.DMatrix(X, Y > 0, group=SIZES, weight=WEIGHTS), X[:, 0]
    value = sk.roc_auc_score(Y > 0, scores, sample_weight=WEIGHTS.repeat(SIZES))
    assert ek.integrations.xgboost.metric("auc")(scores, data)[1] == pytest.approx(value)


def test_lightgbm_gives_a_query_the_mean_weight_of_its_rows():
    mrr = ek.integrations.lightgbm.metric("mrr@1", api="sklearn")
    assert mrr([1, 0, 1, 0], [2, 1, 1, 2], [1, 5, 1, 1], [2, 2])[1] == 0.75


def test_refusals():
    with pytest.raises(ValueError, match="group= or qid="):
        ek.integrations.xgboost.metric(NDCG)(X[:, 0], xgboost.DMatrix(X, Y))
    with pytest.raises(ValueError, match="group= or qid="):
        ek.integrations.lightgbm.metric("ndcg", api="sklearn")(Y, X[:, 0])


# Queries of 1, 2, 6 and 3 rows. The last has nothing relevant.
UNEVEN = np.repeat(range(4), [1, 2, 6, 3])
RELEVANT = np.array([1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0])


def logged_by_xgbranker(metric, y=RELEVANT):
    """The features are constant, so all the scores tie."""
    rows = np.zeros((12, 1)), y
    ranker = xgboost.XGBRanker(
        n_estimators=2, eval_metric=metric, disable_default_eval_metric=True, n_jobs=1
    )
    ranker.fit(*rows, qid=UNEVEN, eval_set=[rows], eval_qid=[UNEVEN], verbose=False)
    (history,) = ranker.evals_result()["validation_0"].values()
    return history[-1]


@pytest.mark.parametrize(
    ("metric", "y", "value"),
    [
        ("recall@1", RELEVANT, -(1 + 1 / 2 + 1 / 6) / 3),
        ("recall@1(empty=skip)", RELEVANT, -(1 + 1 / 2 + 1 / 6) / 3),
        ("recall@1(empty=zero)", RELEVANT, -(1 + 1 / 2 + 1 / 6) / 4),
        ("precision@1(empty=zero)", np.r_[0, RELEVANT[1:]], (1 / 2 + 1 / 6) / 4),
        ("auc", RELEVANT, 1 / 2),
        ("average_precision", np.r_[0, RELEVANT[1:]], -(1 / 2 + 1 / 6) / 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")
def test_xgbranker_counts_each_query_once_whatever_its_size(metric, y, value):
    watched = ek.integrations.xgboost.metric(metric, api="sklearn")
    assert logged_by_xgbranker(watched, y) == pytest.approx(value, abs=1e-6)


def test_xgbranker_scores_each_data_set_by_itself():
    metric = ek.integrations.xgboost.metric(NDCG, api="sklearn")
    model = xgboost.XGBRanker(n_estimators=3, eval_metric=metric, n_jobs=2)
    sets = {"eval_set": [(X, Y), (X_VALID, Y_VALID)], "eval_group": [SIZES, SIZES_VALID]}
    value = expected(model.fit(X, Y, group=SIZES, verbose=False, **sets).predict(X_VALID))
    assert model.evals_result()["validation_1"][NDCG][-1] == pytest.approx(value, abs=1e-6)


def test_xgbranker_refuses_a_metric_of_altered_scores():
    metric = ek.integrations.xgboost.metric(NDCG, api="sklearn")
    with pytest.raises(ValueError, match="pass the metric itself"):
        logged_by_xgbranker(lambda y, scores: metric(y, -scores))


@pytest.mark.parametrize("model", [xgboost.XGBClassifier, xgboost.XGBRegressor])
def test_a_model_that_is_no_ranker_has_no_queries(model):
    rows = np.arange(8.0)[:, None], np.arange(8) % 2
    metric = ek.integrations.xgboost.metric("ndcg@5", api="sklearn")
    with pytest.raises(ValueError, match="the data has none"):
        model(n_estimators=1, eval_metric=metric, n_jobs=1).fit(*rows, eval_set=[rows])
