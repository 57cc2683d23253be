"""Early stopping of CatBoost, and of any booster within a transformed target."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import metrics as sk
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import evalkit as ek

from boosters import catboost_model, sample

X, Z, WEIGHTS = sample("regression", weighted=True)[1]
RATINGS, AMOUNTS = np.digitize(Z, [-0.5, 0.7]), np.exp(Z / 2) * 100
TRAIN, TEST = np.arange(300), np.arange(300, 500)
ON_THE_FOLD = {
    "folds": [(TRAIN, TEST)],
    "early_stopping": 4,
    "stop_on": "fold",
    "keep_models": True,
}
FRAME = pd.DataFrame(X, columns=[*"abcde"]).assign(shop=[f"s{int(x * 3)}" for x in X[:, 0]])


@pytest.fixture(autouse=True)
def nothing_is_written_or_printed(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())
    assert not capfd.readouterr().out


def cat(kind, **options):
    options = {"iterations": 60, "learning_rate": 0.5, "depth": 4} | options
    return catboost_model(f"CatBoost{kind}", **options)


def first_best(losses, patience=4):
    """The round at which stopping with this patience ends up, counted from 1."""
    best = 0
    for at, loss in enumerate(losses):
        best = at if loss < losses[best] else best
        if at - best >= patience:
            return best + 1
    raise AssertionError("It never stops.")


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (RATINGS > 0, {}),
        (RATINGS % 2, {"class_weights": {1: 2, 0: 1}}),
        (np.array(["9", "10"])[RATINGS % 2], {}),
        (np.array(["2", "10", "30"])[RATINGS], {"early_stopping_rounds": 1, "eval_metric": "AUC"}),
        (np.array(["b", "c", "a"])[RATINGS], {"class_names": [*"cab"]}),
    ],
    ids=["bool", "reordered", "numerals", "its own stopping", "names"],
)
def test_a_classifier_with_categorical_features(y, options):
    model = cat("Classifier", cat_features=["shop"], **options)
    run = ek.cross_validate(model, FRAME, y, "log_loss", sample_weight=WEIGHTS, **ON_THE_FOLD)
    plain = model.copy().fit(FRAME.iloc[TRAIN], y[TRAIN], sample_weight=WEIGHTS[TRAIN])
    order = np.argsort(plain.classes_)
    staged = [own[:, order] for own in plain.staged_predict_proba(FRAME.iloc[TEST])]
    losses = [sk.log_loss(y[TEST], own, sample_weight=WEIGHTS[TEST]) for own in staged]
    best = first_best(losses)
    assert list(run.best_rounds) == [best]
    assert run.pooled["log_loss"] == pytest.approx(losses[best - 1])
    kept = pickle.loads(pickle.dumps(run.models[0]))
    assert (kept.tree_count_, kept.get_params()) == (best, model.get_params())
    plain.shrink(best)
    np.testing.assert_allclose(kept.feature_importances_, plain.get_feature_importance())


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Z, {}),
        (AMOUNTS / 100, {"loss_function": "Poisson", "learning_rate": 0.3}),
        (np.column_stack([Z, Z**2]), {"loss_function": "MultiRMSE"}),
    ],
    ids=["plain", "counts", "two targets"],
)
def test_a_regressor(y, options):
    run = ek.cross_validate(cat("Regressor", **options), X, y, "mae", **ON_THE_FOLD)
    plain = cat("Regressor", **options).fit(X[TRAIN], y[TRAIN])
    losses = [abs(plain.predict(X[TEST], ntree_end=n) - y[TEST]).mean() for n in range(1, 61)]
    best = first_best(losses)
    assert list(run.best_rounds) == [best]
    assert run.pooled["mae"] == pytest.approx(losses[best - 1])


def test_several_labels():
    y = (X[:, :2] + Z[:, None] > 0).astype(int)
    model = cat("Classifier", loss_function="MultiLogloss")
    run = ek.cross_validate(model, X, y, "binary_cross_entropy", **ON_THE_FOLD)
    staged = model.fit(X[TRAIN], y[TRAIN]).staged_predict_proba(X[TEST])
    losses = [sk.log_loss(y[TEST].ravel(), own.ravel()) for own in staged]
    assert list(run.best_rounds) == [first_best(losses)]


@pytest.mark.parametrize("loss", ["YetiRank", "PairLogit"])
def test_a_ranker(loss):
    query, model = np.arange(500) // 10, cat("Ranker", loss_function=loss)
    run = ek.cross_validate(model, X, RATINGS, "ndcg@5", query=query, **ON_THE_FOLD)
    staged = model.fit(X[TRAIN], RATINGS[TRAIN], group_id=query[TRAIN]).staged_predict(X[TEST])
    values = [
        ek.evaluate(RATINGS[TEST], own, "ndcg@5", query=query[TEST])["ndcg@5"] for own in staged
    ]
    assert run.pooled["ndcg@5"] == pytest.approx(values[first_best(np.negative(values)) - 1])


def test_a_model_that_shrinks_its_earlier_trees_is_the_one_that_was_scored(monkeypatch):
    seen = []
    spy = ek.metric(
        lambda y, p: seen.append(abs(y - p).mean()) or seen[-1],
        needs="value",
        greater_is_better=False,
    )
    model = cat("Regressor", model_shrink_rate=0.2)
    run = ek.cross_validate(model, X, Z, {"spy": spy}, **ON_THE_FOLD)
    assert run.pooled["spy"] == pytest.approx(min(own for own in seen if own))


def test_it_is_quiet_and_tidy_by_default_and_refits_at_the_same_learning_rate():
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(iterations=120, depth=4, thread_count=1)
    options = {"time": np.arange(500), "folds": 2, "early_stopping": 1, "X_test": X[:9]}
    run = ek.cross_validate(model, X, Z, "mae", **options)
    whole = model.copy().set_params(verbose=0, allow_writing_files=False).fit(X, Z)
    np.testing.assert_allclose(run.test_pred, whole.predict(X[:9], ntree_end=run.best_rounds[-1]))


BOOSTERS = {
    "lightgbm": lambda n: lightgbm.LGBMRegressor(
        n_estimators=n, learning_rate=0.4, n_jobs=1, verbose=-1
    ),
    "xgboost": lambda n: xgboost.XGBRegressor(
        n_estimators=n, max_depth=3, learning_rate=0.4, n_jobs=1
    ),
    "catboost": lambda n: cat("Regressor", iterations=n, leaf_estimation_iterations=1),
}


def in_logs(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


WRAPPERS = {
    "bare": in_logs,
    "in a pipeline": lambda own: make_pipeline(StandardScaler(), in_logs(own)),
    "around a pipeline": lambda own: in_logs(make_pipeline(StandardScaler(), own)),
    "twice": lambda own: in_logs(TransformedTargetRegressor(own, transformer=StandardScaler())),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("library", BOOSTERS)
def test_a_transformed_target_stops_on_its_own_scale(library, wrapper):
    make, wrap, seen = BOOSTERS[library], WRAPPERS[wrapper], []

    def mae(y, p):
        seen.append(abs(y - p).mean())
        return seen[-1]

    spy = ek.metric(mae, needs="value", greater_is_better=False)
    run = ek.cross_validate(wrap(make(60)), X, AMOUNTS, {"mae": spy}, **ON_THE_FOLD)
    (best,) = run.best_rounds
    expected = wrap(make(best)).fit(X[TRAIN], AMOUNTS[TRAIN]).predict(X[TEST])
    np.testing.assert_allclose(run.oof, expected, rtol=1e-5)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(run.models[0])).predict(X[TEST]), run.oof)
    by_round = [own for own in seen if own][: best + 4]
    assert by_round[best - 1] == min(by_round) == pytest.approx(run.pooled["mae"], rel=1e-5)


@pytest.mark.parametrize("library", BOOSTERS)
def test_the_tested_truth_reaches_no_fit(library):
    is_cat = library == "catboost"
    booster = cat("Regressor", cat_features=["shop"]) if is_cat else BOOSTERS[library](60)
    steps = make_pipeline(FunctionTransformer(), booster)
    model = TransformedTargetRegressor(steps, transformer=StandardScaler())
    options = {"folds": [(TRAIN, TEST)], "early_stopping": 3, "sample_weight": WEIGHTS}
    first, second = (
        ek.cross_validate(model, FRAME if is_cat else X, y, "mae", **options)
        for y in (Z, np.append(Z[TRAIN], 50 - Z[TEST]))
    )
    np.testing.assert_array_equal(first.oof, second.oof)
    assert first.pooled["mae"] < 1.2


@pytest.mark.parametrize("library", BOOSTERS)
def test_a_backtest_refits_through_the_transformed_target(library):
    options = {"time": np.arange(500), "folds": 2, "early_stopping": 3, "X_test": X[:9]}
    wrap, make = WRAPPERS["around a pipeline"], BOOSTERS[library]
    run = ek.cross_validate(wrap(make(60)), X, AMOUNTS, "mae", **options)
    expected = wrap(make(run.best_rounds[-1])).fit(X, AMOUNTS).predict(X[:9])
    np.testing.assert_allclose(run.test_pred, expected, rtol=1e-5)


def test_what_is_refused():
    for model, message in (
        (in_logs(Ridge()), "not for Ridge"),
        (TransformedTargetRegressor(), "not for TransformedTargetRegressor"),
        (in_logs(lightgbm.LGBMRegressor(boosting_type="dart")), "DART"),
        (cat("Regressor", task_type="GPU"), "only on the CPU"),
    ):
        with pytest.raises(ValueError, match=message):
            ek.cross_validate(model, X, AMOUNTS, early_stopping=3)
