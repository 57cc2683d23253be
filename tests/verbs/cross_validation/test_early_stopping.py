import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import datasets
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

import evalkit as ek

pytestmark = pytest.mark.filterwarnings("ignore:The (mean over )?folds")

X, Y = datasets.make_classification(300, 6, n_informative=4, flip_y=0.2, random_state=0)
AMOUNT = X @ np.arange(6) + 5 * np.random.default_rng(0).normal(size=300)
ROW, IDS = np.arange(300), np.arange(300) % 3
SETTINGS = {"n_estimators": 300, "learning_rate": 0.3, "max_depth": 3, "n_jobs": 1}
CLASSES = {
    "lightgbm": {
        "classifier": lgb.LGBMClassifier,
        "regressor": lgb.LGBMRegressor,
        "ranker": lgb.LGBMRanker,
    },
    "xgboost": {
        "classifier": xgb.XGBClassifier,
        "regressor": xgb.XGBRegressor,
        "ranker": xgb.XGBRanker,
    },
}


@pytest.fixture(params=CLASSES)
def booster(request):
    quiet = {"verbose": -1, "min_child_samples": 5} if request.param == "lightgbm" else {}
    return lambda kind, **options: CLASSES[request.param][kind](**SETTINGS | quiet | options)


class Witness(TransformerMixin, BaseEstimator):
    """Notes the rows that it is fitted to and then those that it transforms, by the last column."""

    def fit_transform(self, X, y=None):
        self.seen_ = [X[:, -1].astype(int)]
        return X[:, :-1]

    def transform(self, X):
        self.seen_.append(X[:, -1].astype(int))
        return X[:, :-1]

    def fit(self, X, y=None):
        raise NotImplementedError


@pytest.mark.parametrize(
    "options",
    [{"folds": IDS}, {"folds": IDS, "groups": ROW % 30}, {"folds": 3, "time": ROW}],
    ids=list,
)
@pytest.mark.newest_oracle
def test_a_folds_truth_cannot_change_its_predictions(booster, options):
    def run(y, **more):
        model = make_pipeline(TargetEncoder(cv=KFold(2)), booster("classifier"))
        return ek.cross_validate(
            model, X.round(), y, "log_loss", early_stopping=5, **options, **more
        )

    first = run(Y)
    is_changed = np.isin(ROW, ROW[first.tested][first.fold_ids == 1])
    changed, own = np.where(is_changed, 1 - Y, Y), first.fold_ids == 1
    second = run(changed)
    np.testing.assert_array_equal(first.oof[own], second.oof[own])
    assert (first.oof[~own] != second.oof[~own]).any()
    flattered = [run(y, stop_on="fold") for y in (Y, changed)]
    assert (flattered[0].oof[own] != flattered[1].oof[own]).any()
    assert "optimistic" in str(flattered[0])
    assert "optimistic" not in str(first)


@pytest.mark.parametrize(
    "options", [{}, {"groups": ROW // 5}, {"time": ROW // 2, "gap": 3}], ids=list
)
def test_a_tenth_is_watched_and_nothing_is_fitted_to_it(booster, options):
    model = make_pipeline(Witness(), make_pipeline(StandardScaler(), booster("regressor")))
    result = ek.cross_validate(
        model, np.c_[X, ROW], AMOUNT, "mae", folds=2, early_stopping=3, keep_models=True, **options
    )
    for fitted_model in result.models:
        fitted, watched, tested = fitted_model[0].seen_
        assert len({*fitted, *watched, *tested}) == len(fitted) + len(watched) + len(tested)
        assert len(watched) / (len(fitted) + len(watched)) == pytest.approx(0.1, abs=0.02)
        if "groups" in options:
            assert not {*fitted // 5} & {*watched // 5}
        if "time" in options:
            assert (
                max(fitted // 2) + 3 < min(watched // 2) <= max(watched // 2) < min(tested // 2) - 3
            )


@pytest.mark.parametrize(
    ("kind", "y", "name"),
    [
        ("classifier", Y, "auc"),
        ("classifier", np.array(["a", "b", "c"])[Y + (AMOUNT > 5)], "macro_f1"),
        ("regressor", AMOUNT * 1e-4, "mse"),
        ("regressor", AMOUNT, "bias"),
        ("regressor", Y + (AMOUNT > 5), "qwk"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:The y_.* values do not sum to one")  # in single precision
def test_the_best_round_is_that_of_the_first_metric(booster, kind, y, name):
    weights, train = ROW % 4 + 0.5, IDS > 0
    options = {"folds": [(ROW[train], ROW[~train])], "sample_weight": weights}

    def value_after(n_rounds):
        return ek.cross_validate(booster(kind, n_estimators=n_rounds), X, y, name, **options)

    result = ek.cross_validate(
        booster(kind), X, y, name, early_stopping=4, stop_on="fold", **options
    )
    (best,) = result.best_rounds
    plain = [value_after(n_rounds) for n_rounds in range(1, best + 5)]
    merits = [
        ek._registry.direction.merit(ek.metric(name), float(own.pooled[name])) for own in plain
    ]
    loss = sk.log_loss if kind == "classifier" else sk.mean_squared_error
    gains = [-loss(y[~train], own.oof, sample_weight=weights[~train]) for own in plain]
    assert np.lexsort([gains, merits])[-1] + 1 == best
    np.testing.assert_array_equal(result.oof, plain[best - 1].oof)


def test_workers_frames_test_rows_and_kept_models(booster):
    table = pd.DataFrame(X, columns=list("abcdef")).assign(g=pd.Categorical(list("xyz") * 100))
    model = booster("classifier")
    if isinstance(model, xgb.XGBModel):
        model.set_params(enable_categorical=True)
    given = model.get_params()
    options = {
        "folds": 2,
        "early_stopping": 3,
        "X_test": table[:7],
        "keep_models": True,
        "repeats": 2,
    }
    result = pickle.loads(pickle.dumps(ek.cross_validate(model, table, Y, **options)))
    mean = np.mean([own.predict_proba(table[:7])[:, 1] for own in result.models], axis=0)
    np.testing.assert_allclose(result.test_pred, mean, rtol=1e-6)
    assert len(result.best_rounds) == len(result.models) == 4
    assert repr(model.get_params()) == repr(given)
    assert "by auc" in str(result)
    parallel = ek.cross_validate(model, table, Y, n_jobs=2, **options)
    np.testing.assert_array_equal(parallel.oof, result.oof)


@pytest.mark.parametrize("stop_on", ["inner", "fold"])
def test_a_class_that_a_fold_lacks_keeps_its_column(booster, stop_on):
    y = np.where(ROW == 0, 1, 2 * Y)
    options = {"folds": IDS, "early_stopping": 3, "stop_on": stop_on, "X_test": X[:4]}
    result = ek.cross_validate(booster("classifier"), X, y, ["log_loss", "accuracy"], **options)
    assert (result.oof.shape, result.test_pred.shape) == ((300, 3), (4, 3))
    assert not result.oof[IDS == 0, 1].any()
    np.testing.assert_array_equal(result.oof_pred, result.oof.argmax(axis=1))


def test_rankers_get_their_queries_in_any_order(booster):
    query, grades = ROW % 30, np.digitize(AMOUNT, [0, 8])
    options = {"query": query, "sample_weight": 1 + query % 2}
    result = ek.cross_validate(
        booster("ranker"), X, grades, "ndcg@5", folds=3, early_stopping=3, **options
    )
    assert dict(result.pooled) == dict(ek.evaluate(grades, result.oof, "ndcg@5", **options))
    assert (
        result.pooled["ndcg@5"] > ek.evaluate(grades, 0 * ROW, "ndcg@5", **options)["ndcg@5"] + 0.15
    )


def test_a_forecast_stops_on_its_own_history(booster):
    options = {"time": ROW, "folds": 2, "horizon": 30, "early_stopping": 3}
    scaled, plain = (
        ek.cross_validate(booster("regressor"), X, AMOUNT, m, **options) for m in ("mase", "mae")
    )
    assert scaled.best_rounds == plain.best_rounds


def test_the_cap_on_rounds_warns(booster):
    model = booster("regressor", n_estimators=3)
    with pytest.warns(UserWarning, match="In 2 of 2 folds the rounds ran out"):
        result = ek.cross_validate(model, X, AMOUNT, "rmse", folds=2, early_stopping=5)
    assert max(result.best_rounds) <= 3


def test_a_metric_that_is_undefined_on_the_watched_rows(booster):
    with pytest.raises(RuntimeError, match="auc is undefined in every round"):
        ek.cross_validate(
            booster("classifier"), X, Y * (ROW < 50), "auc", time=ROW, folds=2, early_stopping=2
        )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lgb.LGBMRegressor(boosting_type="dart"), {}, "DART"),
        (lgb.LGBMRegressor(boosting="dart"), {}, "DART"),
        (make_pipeline(StandardScaler(), xgb.XGBRegressor(booster="dart")), {}, "DART"),
        (xgb.XGBRegressor(booster="gblinear"), {}, "gblinear"),
        (xgb.XGBRFRegressor(), {}, "not for XGBRFRegressor"),
        (Ridge(), {}, "not for Ridge"),
        (lgb.LGBMRanker(), {}, "query="),
        (lgb.LGBMRegressor(), {"early_stopping": True}, "number of rounds"),
        (lgb.LGBMRegressor(), {"early_stopping": 0}, "1 or more"),
        (
            lgb.LGBMRegressor(),
            {"early_stopping": None, "stop_on": "fold"},
            "without early_stopping",
        ),
        (lgb.LGBMRegressor(), {"stop_on": "test"}, "stop_on must be"),
        (lgb.LGBMRegressor(), {"groups": ROW % 2, "folds": 2}, "too few groups"),
    ],
)
def test_refusals(model, options, message):
    with pytest.raises(ValueError, match=message):
        ek.cross_validate(model, X, AMOUNT, **{"early_stopping": 5} | options)


@pytest.mark.parametrize("options", [{}, {"early_stopping": 3}], ids=len)
@pytest.mark.parametrize(
    ("model", "plain"),
    [
        (
            lgb.LGBMClassifier(objective=ek.objectives.Logistic(), verbose=-1, **SETTINGS),
            lgb.LGBMClassifier(boost_from_average=False, verbose=-1, **SETTINGS),
        ),
        (
            lgb.LGBMClassifier(loss=ek.objectives.Logistic(), verbose=-1, **SETTINGS),
            lgb.LGBMClassifier(boost_from_average=False, verbose=-1, **SETTINGS),
        ),
        (
            xgb.XGBClassifier(objective="binary:logitraw", base_score=0, **SETTINGS),
            xgb.XGBClassifier(base_score=0.5, **SETTINGS),
        ),
    ],
    ids=["lightgbm", "lightgbm by an alias", "xgboost"],
)
@pytest.mark.filterwarnings("ignore:Found 'loss' in params")
def test_margins_become_probabilities(model, plain, options):
    words, names = np.array(["no", "yes"])[Y], ["log_loss", "f1"]
    found, expected = (
        ek.cross_validate(own, X, words, names, folds=2, pos_label="yes", **options)
        for own in (model, plain)
    )
    assert dict(found.pooled) == pytest.approx(dict(expected.pooled), rel=0.02)


def test_it_replaces_a_callback():
    model = xgb.XGBClassifier(callbacks=[xgb.callback.EarlyStopping(rounds=2)], **SETTINGS)
    found, expected = (
        ek.cross_validate(own, X, Y, "log_loss", folds=2, early_stopping=4)
        for own in (model, xgb.XGBClassifier(**SETTINGS))
    )
    assert found.best_rounds == expected.best_rounds


@pytest.mark.parametrize(
    ("kind", "y", "name"),
    [
        ("classifier", np.quantile(AMOUNT, 0.7) < AMOUNT, "f1"),
        ("classifier", np.array(["b", "a", "c"])[np.digitize(X[:, 0], [-1.2, 1.2])], "macro_f1"),
        ("regressor", np.digitize(X[:, 0], [-1, 1]) + 1, "qwk"),
    ],
    ids=["f1", "macro_f1", "qwk"],
)
@pytest.mark.filterwarnings("ignore:.*the rounds ran out")
@pytest.mark.newest_oracle  # older XGBoost starts from equal classes, and so not slowly
def test_the_loss_carries_a_slow_start_past_a_metric_that_stands_still(booster, kind, y, name):
    def run(n_rounds, **options):
        model = booster(kind, learning_rate=0.02, n_estimators=n_rounds)
        return ek.cross_validate(model, X, y, name, folds=[(IDS > 0, IDS == 0)], **options)

    start = run(1).pooled[name]
    assert run(6).pooled[name] == start
    stopped = run(80, early_stopping=5, stop_on="fold")
    assert stopped.best_rounds[0] > 6
    assert stopped.pooled[name] > start + 0.1


@pytest.mark.parametrize(
    ("kind", "options"),
    [("classifier", {"metrics": "auc"}), ("ranker", {"metrics": "mrr@5", "query": ROW // 10})],
)
def test_a_perfect_metric_keeps_the_round_of_least_loss_and_asks_for_no_more(
    booster, kind, options
):
    model, y = booster(kind, n_estimators=6, learning_rate=0.05), ROW % 2
    result = ek.cross_validate(model, np.c_[y, y], y, folds=2, early_stopping=3, **options)
    assert list(result.best_rounds) == [6, 6]


def test_ties_of_several_labels_are_broken_too():
    y = X[:, :2] > np.quantile(X[:, :2], 0.8, axis=0)
    model = xgb.XGBClassifier(**SETTINGS | {"learning_rate": 0.02, "n_estimators": 8})
    with pytest.warns(UserWarning, match="the rounds ran out"):
        result = ek.cross_validate(model, X, y, "hamming_loss", folds=2, early_stopping=3)
    assert list(result.best_rounds) == [8, 8]


@pytest.mark.parametrize("options", [{}, {"early_stopping": 3}], ids=len)
def test_xgbrankers_column_of_queries_is_no_feature(options):
    table, grades = pd.DataFrame(X, columns=list("abcdef")), np.digitize(AMOUNT, [0, 8])
    model, query = xgb.XGBRanker(**SETTINGS | {"n_estimators": 60}), ROW // 10
    options = options | {"folds": query % 2, "groups": query}
    found, expected = (
        ek.cross_validate(model, own, grades, "ndcg@5", query=query, **options)
        for own in (table.assign(qid=query), table)
    )
    np.testing.assert_array_equal(found.oof, expected.oof)
    alone = ek.cross_validate(model, table.assign(qid=query), grades, "spearman", **options)
    assert alone.pooled["spearman"] > 0.3


@pytest.mark.parametrize("options", [{}, {"early_stopping": 2}], ids=len)
@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.parametrize("classes", [[-1, 1], ["ash", "elm", "oak"]], ids=len)
def test_kept_xgboost_models_predict_the_labels(classes, is_piped, options):
    y, model = (
        np.array(classes)[Y + (AMOUNT > 5) * (len(classes) > 2)],
        xgb.XGBClassifier(**SETTINGS),
    )
    model.set_params(n_estimators=300 if options else 5)
    model = make_pipeline(StandardScaler(), model) if is_piped else model
    result = ek.cross_validate(model, X, y, "accuracy", folds=IDS, keep_models=True, **options)
    for kept in (result.models[0], pickle.loads(pickle.dumps(result)).models[0]):
        np.testing.assert_array_equal(kept.predict(X[IDS == 0]), result.oof_pred[IDS == 0])
        assert list(kept.classes_) == classes
        own = ek.integrations.sklearn.scorer("accuracy")(kept, X[IDS == 0], y[IDS == 0])
        assert own == pytest.approx(result.folds[0]["accuracy"])
        assert kept.score(X[IDS == 0], y[IDS == 0]) == pytest.approx(own)


def test_a_kept_xgboost_model_is_still_xgboosts(tmp_path):
    model = xgb.XGBClassifier(n_estimators=2, n_jobs=1)
    kept = ek.cross_validate(model, X, Y + 5, "accuracy", folds=2, keep_models=True).models[0]
    assert isinstance(kept, xgb.XGBClassifier)
    assert repr(kept) == repr(model)
    assert kept.predict(X, output_margin=True).min() < 0
    kept.save_model(tmp_path / "model.json")
    for anew in (clone(kept), kept):
        assert set(anew.fit(X, Y).predict(X)) == {0, 1}
