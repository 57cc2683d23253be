import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import datasets
from sklearn.base import BaseEstimator, TransformerMixin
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
    merits = [ek._direction.merit(ek.metric(name), float(own.pooled[name])) for own in plain]
    assert np.argmax(merits) + 1 == best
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
            xgb.XGBClassifier(objective="binary:logitraw", base_score=0, **SETTINGS),
            xgb.XGBClassifier(base_score=0.5, **SETTINGS),
        ),
    ],
    ids=CLASSES,
)
def test_margins_become_probabilities(model, plain, options):
    words, names = np.array(["no", "yes"])[Y], ["log_loss", "f1"]
    found, expected = (
        ek.cross_validate(own, X, words, names, folds=2, pos_label="yes", **options)
        for own in (model, plain)
    )
    assert dict(found.pooled) == pytest.approx(dict(expected.pooled), rel=0.02)


def test_it_replaces_a_callback_and_says_when_the_metric_stood_still():
    model = xgb.XGBClassifier(callbacks=[xgb.callback.EarlyStopping(rounds=2)], **SETTINGS)
    flat = str(ek.cross_validate(model, X, X[:, 0] > 0, "auc", folds=2, early_stopping=4))
    assert "auc stood still in 2 folds" in flat
    assert "stood still" not in str(ek.cross_validate(model, X, Y, "log_loss", early_stopping=4))
