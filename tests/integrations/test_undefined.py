"""An undefined value never wins: not a search, a round, a threshold or a comparison."""

import math

import lightgbm
import numpy as np
import pytest
import xgboost
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit, TunedThresholdClassifierCV

import evalkit as ek

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
Y = (X[:, 0] + 0.3 * RNG.normal(size=300) > 0.9).astype(int)
scorer = ek.integrations.sklearn.scorer
undefined = pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")


@pytest.mark.parametrize(("metric", "worst"), [("precision", 0), ("mcc", -1)])
def test_a_scorer_gives_the_metrics_worst_value(metric, worst):
    with pytest.warns(ek.UndefinedMetricWarning):
        assert scorer(metric)(DummyClassifier().fit(X, Y), X, Y) == worst


@undefined
def test_a_metric_without_a_bound_has_an_infinite_worst():
    for metric in ("mape", "r2"):
        assert scorer(metric)(DummyRegressor().fit(X, Y), X, np.zeros(300)) == -math.inf


@undefined
@pytest.mark.parametrize("metric", ["recall", "mcc"])
def test_a_fold_without_positives_leaves_a_search_its_order(metric):
    folds = np.where(Y == 1, np.arange(300) % 2, np.arange(300) % 3)
    candidates = {"strategy": ["most_frequent", "uniform"]}
    search = GridSearchCV(
        DummyClassifier(random_state=0),
        candidates,
        scoring=scorer(metric),
        cv=PredefinedSplit(folds),
    )
    means = search.fit(X, Y).cv_results_["mean_test_score"]
    assert np.isfinite(means).all()
    assert search.best_index_ == 1


@undefined
def test_scikit_learns_search_for_a_threshold():
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer("mcc"), thresholds=9)
    assert tuned.fit(X, Y).best_score_ > 0.6


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_first_rounds_that_predict_one_class_are_passed_in_silence(library):
    watched, log = getattr(ek.integrations, library).metric("mcc"), {}
    if library == "lightgbm":
        data = lightgbm.Dataset(X, Y)
        parameters = {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1}
        calls = [lightgbm.early_stopping(9, verbose=False), lightgbm.record_evaluation(log)]
        valid = [lightgbm.Dataset(X[:200], Y[:200])]
        model = lightgbm.train(parameters, data, 20, valid, feval=watched, callbacks=calls)
        first = log["valid_0"]["mcc"][0]
    else:
        data = xgboost.DMatrix(X, Y)
        parameters = {"objective": "binary:logistic", "eta": 0.1, "nthread": 1}
        stopping = {"early_stopping_rounds": 9, "evals_result": log, "verbose_eval": False}
        model = xgboost.train(
            parameters, data, 20, evals=[(data, "v")], custom_metric=watched, **stopping
        )
        first = -log["v"]["neg_mcc"][0]
    assert first == -1
    assert model.best_iteration > 1


def test_a_round_with_no_best_threshold():
    best = ek.integrations.lightgbm.metric("mcc", api="sklearn", threshold="best")
    assert best([0, 1, 1], [0.6, 0.6, 0.6])[1] == -1
    ax = ek.plot.thresholds([0, 1, 1], [0.6, 0.6, 0.6], "mcc", ax=Figure().add_subplot())
    assert "undefined" in ax.get_legend().get_texts()[0].get_text()


@undefined
def test_early_stopping_waits_for_a_round_with_a_value():
    model = lightgbm.LGBMClassifier(n_estimators=300, learning_rate=0.05, verbose=-1, n_jobs=1)
    run = ek.cross_validate(model, X, Y, "mcc", folds=2, early_stopping=2, stop_on="fold")
    assert min(run.best_rounds) > 2


@undefined
def test_folds_that_a_model_leaves_undefined_do_not_flatter_it():
    y, folds = np.tile([1, 1, 0, 0], 4), np.arange(16) // 4
    steady, shy = np.tile([1, 1, 1, 0], 4), np.r_[y[:12], [0] * 4]
    runs = {
        name: ek.cross_validate(lambda _, y, X: X, predicted, y, "precision", folds=folds)
        for name, predicted in {"steady": steady, "shy": shy}.items()
    }
    mean = runs["shy"].mean["precision"]
    assert (mean, mean.n_undefined) == (1, 1)
    assert "left out, in 1 of 4 folds" in " ".join(str(runs["shy"]).split())
    compared = ek.compare(y, runs, "precision")
    assert compared["shy"].verdict == "worse"
    assert "Undefined in 1 fold" in str(compared)


def test_a_per_row_option_cannot_follow_a_searchs_rows():
    def lost(y_true, y_pred, amount):
        return amount[: len(y_true)][y_true != y_pred].sum()

    own = ek.metric(lost, greater_is_better=False, needs="label", amount=np.ones(300))
    with pytest.raises(ek.AmbiguousInputError, match="cross_validate"):
        scorer(own)(DummyClassifier().fit(X, Y), X[:99], Y[:99])
