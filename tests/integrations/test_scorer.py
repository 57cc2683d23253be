import pickle
import sys
from functools import partial

import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from scipy.special import expit, softmax
from sklearn import datasets
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evalkit as ek

import runs

scorer = ek.integrations.sklearn.scorer
X, Y = datasets.make_classification(150, 6, flip_y=0.15, weights=[0.7], random_state=0)
NAMES = np.array(["no", "yes"])[Y]
X3, Y3 = datasets.load_iris(return_X_y=True)
WEIGHT = np.random.default_rng(1).uniform(0.2, 3, 150)
LINEAR = LogisticRegression(max_iter=500)
AP_OF_NO = sk.make_scorer(
    sk.average_precision_score, response_method="predict_proba", pos_label="no"
)


@pytest.mark.parametrize(
    ("ours", "theirs", "model", "features", "y"),
    [
        (scorer("auc"), "roc_auc", SVC(), X, Y),
        (scorer("auc"), "roc_auc", LINEAR, X, NAMES),
        (scorer("log_loss"), "neg_log_loss", LINEAR, X, NAMES),
        (scorer("f1"), "f1", SVC(), X, Y),
        (
            scorer("f1", pos_label="no"),
            sk.make_scorer(sk.f1_score, pos_label="no"),
            SVC(),
            X,
            NAMES,
        ),
        (scorer("average_precision", pos_label="no"), AP_OF_NO, LINEAR, X, NAMES),
        (scorer(ek.metric("average_precision", pos_label="no")), AP_OF_NO, LINEAR, X, NAMES),
        (scorer("auc"), "roc_auc_ovr", LINEAR, X3, Y3),
        (scorer("f1"), "f1_macro", LINEAR, X3, Y3),
        (scorer("rmse"), "neg_root_mean_squared_error", Ridge(), X, Y),
        (
            scorer("hinge_loss"),
            sk.make_scorer(
                sk.hinge_loss, response_method="decision_function", greater_is_better=False
            ),
            LINEAR,
            X,
            Y,
        ),
    ],
)
def test_values_and_signs_are_scikit_learns(ours, theirs, model, features, y):
    ours = pickle.loads(pickle.dumps(ours))
    found, expected = (
        cross_val_score(model, features, y, scoring=s, cv=3, error_score="raise")
        for s in (ours, theirs)
    )
    np.testing.assert_allclose(found, expected)


def test_qwk_rounds_a_regressor():
    model = Ridge().fit(X3, Y3)
    expected = sk.cohen_kappa_score(Y3, model.predict(X3).round().clip(0, 2), weights="quadratic")
    assert scorer("qwk")(model, X3, Y3) == pytest.approx(expected)


def test_a_parallel_search_with_routed_weights():
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True)
        theirs = sk.get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        ours, theirs = (
            GridSearchCV(model, {"C": [1e-3, 1]}, scoring=s, n_jobs=2, cv=3).fit(
                X, Y, sample_weight=WEIGHT
            )
            for s in (scorer("log_loss"), theirs)
        )
    np.testing.assert_allclose(*(found.cv_results_["mean_test_score"] for found in (ours, theirs)))
    assert pickle.loads(pickle.dumps(ours)).best_params_ == {"C": 1}


@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_tuning_a_threshold_with_routed_weights(pos_label):
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        theirs = sk.make_scorer(sk.f1_score, pos_label=pos_label).set_score_request(
            sample_weight=True
        )
        ours, theirs = (
            TunedThresholdClassifierCV(model, scoring=s, thresholds=15, cv=2).fit(
                X, NAMES, sample_weight=WEIGHT
            )
            for s in (scorer("f1", pos_label=pos_label), theirs)
        )
    assert ours.best_threshold_ == theirs.best_threshold_
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_fold_may_lack_a_class(is_listed):
    model = LogisticRegression(max_iter=500).fit(X3, Y3)
    expected = sk.log_loss(Y3[:100], model.predict_proba(X3[:100]), labels=[0, 1, 2])
    found = scorer("log_loss", labels=[0, 1, 2] if is_listed else None)(model, X3[:100], Y3[:100])
    assert found == pytest.approx(-expected)
    model, ones = LogisticRegression().fit(X, Y + 1), Y == 0
    expected = np.log(model.predict_proba(X[ones])[:, 0]).mean()
    found = scorer("log_loss", labels=[1, 2] if is_listed else None)(model, X[ones], Y[ones] + 1)
    assert found == pytest.approx(expected)


def test_a_stored_scorer_cannot_see_the_model_and_needs_a_lacking_class_named():
    model, ones = LogisticRegression().fit(X, Y + 1), Y == 0
    with pytest.raises(ValueError, match="labels="):
        scorer("log_loss")._plain(model, X[ones], Y[ones] + 1)


SMALL = {"n_estimators": 8, "n_jobs": 1}
OURS = ek.objectives.Logistic()


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lightgbm.LGBMClassifier(objective=OURS, verbose=-1, **SMALL), NAMES),
        (lightgbm.LGBMClassifier(application=OURS, verbose=-1, **SMALL), Y + 1),
        (lightgbm.LGBMRegressor(objective=OURS, verbose=-1, **SMALL), Y),
        (xgboost.XGBClassifier(objective=OURS, **SMALL), Y),
        (xgboost.XGBClassifier(objective="binary:logitraw", **SMALL), Y),
        (xgboost.XGBRegressor(objective=OURS, **SMALL), Y),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.filterwarnings("ignore:Found 'application' in params")
def test_margins_are_scored_as_probabilities(model, y, is_wrapped):
    fitted, features = model.fit(X, y), X
    if is_wrapped:
        piped = make_pipeline(StandardScaler(), model)
        fitted = GridSearchCV(piped, {}, scoring=scorer("log_loss"), cv=2, error_score="raise")
        scaler, model = fitted.fit(X, y).best_estimator_
        features = scaler.transform(X)
    raw = "raw_score" if isinstance(model, lightgbm.LGBMModel) else "output_margin"
    p, first = expit(model.predict(features, **{raw: True})), min(y.tolist())
    assert scorer("log_loss")(fitted, X, y) == pytest.approx(-sk.log_loss(Y, p))
    assert scorer("auc")(fitted, X, y) == pytest.approx(sk.roc_auc_score(Y, p))
    f1 = sk.f1_score(Y, p > 0.5, pos_label=0)
    assert scorer("f1", pos_label=first)(fitted, X, y) == pytest.approx(f1)


def test_margins_of_many_classes_go_through_the_softmax():
    def objective(y, margins):
        p = softmax(margins, axis=1)
        return p - np.eye(3)[y.astype(int)], p * (1 - p)

    model = lightgbm.LGBMClassifier(objective=objective, verbose=-1, **SMALL).fit(X3, Y3 + 1)
    p = softmax(model.predict(X3, raw_score=True), axis=1)
    assert scorer("log_loss")(model, X3, Y3 + 1) == pytest.approx(-sk.log_loss(Y3, p))
    assert scorer("accuracy")(model, X3, Y3 + 1) == pytest.approx(np.mean(p.argmax(axis=1) == Y3))


@pytest.mark.parametrize("make", [ek.metric, ek.row_metric])
@pytest.mark.parametrize("container", [np.asarray, list])
def test_an_option_for_each_row_is_refused_on_some_of_them(make, container):
    def missed(y, p, price):
        costs = np.asarray(price) * (y != p)
        return costs.mean() if make is ek.metric else costs

    own = make(
        partial(missed, price=container(WEIGHT)),
        needs="label",
        greater_is_better=False,
        name="lost",
    )
    model = LogisticRegression().fit(X, Y)
    assert scorer(own)(model, X, Y) == pytest.approx(-missed(Y, model.predict(X), WEIGHT).mean())
    with pytest.raises(ValueError, match="cross_validate"):
        cross_val_score(model, X, Y, scoring=scorer(own), error_score="raise")


def test_a_missing_scikit_learn_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match="extra `sklearn`"):
        scorer("auc")


def test_a_run_in_place_of_a_model_is_pointed_to_evaluate():
    y, run = runs.run_of("binary")
    with pytest.raises(ValueError, match=r"evaluate\(y, result\)"):
        ek.integrations.sklearn.scorer("auc")(run, runs.X, y)
