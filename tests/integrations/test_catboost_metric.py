"""What CatBoost logs of an evalkit metric is that metric of its own predictions."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.base import clone

import evalkit as ek

from boosters import catboost_model, sample

catboost = pytest.importorskip("catboost")
metric = ek.integrations.catboost.metric
X, RATINGS, WEIGHTS = sample("multiclass", weighted=True)[1]
FIT, VALID = np.s_[:300, 300:]
BINARY = (RATINGS == 2).astype(int)
LABELS = (X[:, :3] + X[:, 2:] > 0).astype(int)


def fitted(kind, y, which, weights=None, **parameters):
    """The model, and the last value that it logged for the validation rows."""
    which = which if hasattr(which, "evaluate") else metric(which)
    parameters = {"use_best_model": False, "depth": 3, "learning_rate": 0.3} | parameters
    model = catboost_model(f"CatBoost{kind}", eval_metric=which, **parameters)
    fit, valid = (
        catboost.Pool(X[rows], y[rows], weight=None if weights is None else weights[rows])
        for rows in (FIT, VALID)
    )
    return model.fit(fit, eval_set=valid), model.evals_result_["validation"][which.__name__][-1]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"loss_function": "CrossEntropy"},
        {"class_weights": [1, 7.3]},
        {"scale_pos_weight": 3},
        {"auto_class_weights": "Balanced"},
        {"auto_class_weights": "SqrtBalanced"},
    ],
    ids=str,
)
def test_two_classes(weights, parameters):
    model, logged = fitted("Classifier", BINARY, "brier", weights, **parameters)
    own = None if weights is None else weights[VALID]
    expected = sk.brier_score_loss(BINARY[VALID], model.predict_proba(X[VALID]), sample_weight=own)
    assert logged == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("classes", "parameters"),
    [
        (["no", "yes"], {}),
        (["9", "10"], {}),
        ([2, 1], {}),
        (["yes", "no"], {"class_names": ["yes", "no"]}),
        ([0, 1], {"class_weights": {1: 4, 0: 1}}),
        ([0, 1], {"loss_function": "MultiClass"}),
    ],
    ids=str,
)
def test_the_positive_class_is_a_label(classes, parameters):
    y = np.array(classes)[BINARY]
    which = ek.metric("precision", pos_label=classes[1])
    model, logged = fitted("Classifier", y, which, **parameters)
    expected = sk.precision_score(y[VALID], model.predict(X[VALID]), pos_label=classes[1])
    assert logged == pytest.approx(expected)


def test_by_default_it_is_the_greater_class_in_whichever_order_they_are_listed():
    model, logged = fitted("Classifier", BINARY, "precision", class_weights={1: 4, 0: 1})
    assert logged == pytest.approx(sk.precision_score(BINARY[VALID], model.predict(X[VALID])))


@pytest.mark.parametrize(
    ("classes", "parameters"),
    [
        ([1, 2, 9], {}),
        ([1, 2, 9], {"class_weights": {9: 1, 1: 2, 2: 5}}),
        ([0, 1, 3], {"classes_count": 4, "class_weights": [1, 2, 3, 4]}),
        ([1, 2, 9], {"loss_function": "MultiClassOneVsAll"}),
    ],
    ids=str,
)
def test_many_classes(classes, parameters):
    y = np.array(classes)[RATINGS]
    for which in ("qwk", "macro_f1", ek.metric("recall", labels=classes[2:], average="macro")):
        model, logged = fitted("Classifier", y, which, WEIGHTS, **parameters)
        predicted = model.predict(X[VALID]).ravel()
        expected = ek.evaluate(y[VALID], predicted, which, sample_weight=WEIGHTS[VALID])
        assert [logged] == pytest.approx([*expected.values()], rel=1e-6)


def test_the_scores_of_many_classes():
    for which in ("log_loss", "auc", "map@2"):
        model, logged = fitted("Classifier", RATINGS, which)
        scores = model.predict_proba(X[VALID])
        expected = ek.evaluate(RATINGS[VALID], scores, which, task="multiclass")[which]
        assert logged == pytest.approx(expected)


def test_several_targets_need_no_option():
    which = metric("macro_f1")
    model, logged = fitted("Classifier", LABELS, which, loss_function="MultiLogloss")
    predicted = model.predict(X[VALID])
    assert logged == pytest.approx(sk.f1_score(LABELS[VALID], predicted, average="macro"))
    fitted("Classifier", RATINGS, which)  # the same object serves one target too
    model, logged = fitted("Regressor", X[:, :2], "mae", loss_function="MultiRMSE")
    assert logged == pytest.approx(sk.mean_absolute_error(X[VALID, :2], model.predict(X[VALID])))


@pytest.mark.parametrize(
    "loss", ["RMSE", "Poisson", "Tweedie:variance_power=1.5", "RMSEWithUncertainty"]
)
def test_a_regressor_is_scored_by_what_it_predicts(loss):
    model, logged = fitted("Regressor", RATINGS + 1.5, "mae", loss_function=loss)
    predicted = model.predict(X[VALID]).reshape(200, -1)[:, 0]
    assert logged == pytest.approx(sk.mean_absolute_error(RATINGS[VALID] + 1.5, predicted))


def test_quantiles_ratings_and_thresholds():
    which = ek.metric("interval_score", level=0.6)
    model, logged = fitted("Regressor", X[:, 0], which, loss_function="MultiQuantile:alpha=0.2,0.8")
    assert logged == pytest.approx(which(X[VALID, 0], model.predict(X[VALID])))
    model, logged = fitted("Regressor", RATINGS, "qwk")
    assert logged == pytest.approx(
        ek.evaluate(RATINGS[VALID], model.predict(X[VALID]), "qwk")["qwk"]
    )
    model, logged = fitted("Classifier", BINARY, metric("f1", threshold=0.3, name="F at 0.3"))
    scores = model.predict_proba(X[VALID])[:, 1]
    assert logged == pytest.approx(sk.f1_score(BINARY[VALID], scores >= 0.3))
    _, logged = fitted("Classifier", BINARY, metric("f1", threshold="best"))
    assert logged == pytest.approx(ek.tune_threshold(BINARY[VALID], scores, folds=None).score)


@pytest.mark.parametrize(("ours", "theirs"), [("auc", "AUC"), ("log_loss", "Logloss")])
def test_it_stops_where_the_built_in_metric_does(ours, theirs):
    options = {"iterations": 200, "early_stopping_rounds": 5, "depth": 4, "learning_rate": 0.4}
    first, second = (
        clone(catboost_model("CatBoostClassifier", eval_metric=which, **options)).fit(
            X[FIT], BINARY[FIT], eval_set=(X[VALID], BINARY[VALID])
        )
        for which in (metric(ours), theirs)
    )
    assert 1 < first.tree_count_ == second.tree_count_ < 100
    again = pickle.loads(pickle.dumps(first))
    assert repr(again.get_params()["eval_metric"]) == f"<metric {ours} for CatBoost>"
    np.testing.assert_array_equal(again.predict_proba(X), second.predict_proba(X))


def test_train_and_cv(tmp_path):
    parameters = {"iterations": 4, "thread_count": 1, "loss_function": "Poisson"}
    parameters |= {"train_dir": str(tmp_path), "logging_level": "Silent"}
    parameters |= {"eval_metric": metric("mae"), "learning_rate": 0.3}
    pool, rows = catboost.Pool(X, RATINGS + 1), np.arange(500)
    model = catboost.train(pool, parameters)
    predicted = model.predict(X, prediction_type="Exponent")
    assert model.evals_result_["learn"]["mae"][-1] == pytest.approx(
        abs(predicted - RATINGS - 1).mean()
    )
    table, (model,) = catboost.cv(
        pool, parameters, folds=[(rows[FIT], rows[VALID])], return_models=True
    )
    errors = model.predict(X[VALID], prediction_type="Exponent") - RATINGS[VALID] - 1
    assert table["test-mae-mean"].iloc[-1] == pytest.approx(abs(errors).mean())


def test_automatic_class_weights_in_cv(tmp_path):
    parameters = {"iterations": 4, "thread_count": 1, "loss_function": "Logloss"}
    parameters |= {"train_dir": str(tmp_path), "logging_level": "Silent"}
    parameters |= {"eval_metric": metric("brier"), "auto_class_weights": "Balanced"}
    folds = [(np.arange(300), np.arange(300, 500))]
    pool = catboost.Pool(X, BINARY)
    table, (model,) = catboost.cv(pool, parameters, folds=folds, return_models=True)
    scores = model.predict(X[VALID], prediction_type="Probability")
    expected = sk.brier_score_loss(BINARY[VALID], scores)
    assert table["test-brier-mean"].iloc[-1] == pytest.approx(expected)
    with pytest.raises(catboost.CatBoostError, match="pass class_weights instead"):
        catboost.cv(catboost.Pool(X, BINARY, weight=WEIGHTS), parameters, folds=folds)


def test_an_undefined_value_is_the_worst_that_catboost_can_hold():
    y = np.append(X[FIT, 0], np.ones(200))
    with pytest.warns(ek.UndefinedMetricWarning):
        assert fitted("Regressor", y, "r2")[1] == -1e100


def test_what_is_refused(tmp_path):
    ranker = catboost_model("CatBoostRanker", eval_metric=metric("ndcg@3"))
    with pytest.raises(catboost.CatBoostError, match=r"does not hand.*cross_validate"):
        ranker.fit(X, RATINGS, group_id=np.arange(500) // 10)
    with pytest.raises(catboost.CatBoostError, match="A class has the weight 0"):
        fitted("Classifier", RATINGS, "accuracy", class_weights=[0, 1, 1])
    model = catboost_model("CatBoostClassifier", eval_metric=metric("f1"), train_dir=str(tmp_path))
    with pytest.raises((ValueError, catboost.CatBoostError), match="which scale_pos_weight"):
        model.grid_search({"scale_pos_weight": [1, 5]}, X, BINARY, verbose=False)
    found = model.grid_search({"depth": [1, 3]}, X, BINARY, cv=2, verbose=False)
    assert 0.4 < found["cv_results"]["test-f1-mean"][-1] < 1


def test_a_stored_metric_opens():
    stored = Path(__file__).parents[1] / "stored" / "release-0.3" / "catboost_metric.pickle"
    model, logged = fitted("Classifier", BINARY, pickle.loads(stored.read_bytes()))
    scores = model.predict_proba(X[VALID])[:, 1]
    assert logged == pytest.approx(sk.recall_score(BINARY[VALID], scores >= 0.3))


def test_many_quantiles_need_a_metric_of_the_same_ones():
    loss, levels = {"loss_function": "MultiQuantile:alpha=0.1,0.5,0.9"}, [0.1, 0.5, 0.9]
    model, logged = fitted("Regressor", X[:, 0], ek.metric("crps", quantiles=levels), **loss)
    losses = [
        sk.mean_pinball_loss(X[VALID, 0], column, alpha=level)
        for column, level in zip(model.predict(X[VALID]).T, levels)
    ]
    assert logged == pytest.approx(2 * np.mean(losses))
    for other in ("mae", ek.metric("crps", quantiles=[0.2, 0.5, 0.8])):
        with pytest.raises(catboost.CatBoostError, match=r"'crps', quantiles=\[0.1, 0.5, 0.9\]"):
            fitted("Regressor", X[:, 0], other, **loss)


@pytest.mark.filterwarnings("ignore:Failed to import numba")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("make", [ek.metric, ek.integrations.lightgbm.metric])
def test_a_metric_that_was_not_made_for_catboost_names_the_way(make):
    with pytest.raises(catboost.CatBoostError, match=r"integrations\.catboost\.metric$"):
        catboost_model("CatBoostRegressor", eval_metric=make("mae")).fit(X, X[:, 0])
