"""What front ends know of a model's output."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import datasets
from sklearn import metrics as sk
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import IsolationForest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, RepeatedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evalkit as ek

scorer = ek.integrations.sklearn.scorer
X, Y = datasets.make_classification(120, 6, flip_y=0.2, random_state=0)
X3, Y3 = datasets.load_iris(return_X_y=True)
WORDS = np.array(["ok", "fraud"])[Y]
TREE = DecisionTreeClassifier(random_state=0)
pytestmark = pytest.mark.filterwarnings("ignore:The (mean over )?folds")


@pytest.mark.parametrize("y", [Y, WORDS])
def test_scorers_in_one_dict_each_read_their_own_column(y):
    model, lesser = LogisticRegression(), min(y.tolist())
    theirs = {
        "ap": sk.make_scorer(
            sk.average_precision_score, response_method="predict_proba", pos_label=lesser
        ),
        "auc": "roc_auc",
        "loss": "neg_log_loss",
    }
    ours = {
        "ap": scorer("average_precision", pos_label=lesser),
        "auc": scorer("auc"),
        "loss": "neg_log_loss",
    }
    for estimator in (model, TREE):
        together = cross_validate(estimator, X, y, scoring=ours, cv=2)
        for key, alone in theirs.items():
            expected = cross_validate(estimator, X, y, scoring=alone, cv=2)["test_score"]
            np.testing.assert_allclose(together[f"test_{key}"], expected)


def test_only_built_in_rank_metrics_prefer_decision_values():
    model = SGDClassifier("modified_huber", random_state=0).fit(X, Y)
    of_decisions = sk.roc_auc_score(Y, model.decision_function(X))
    of_probabilities = sk.roc_auc_score(Y, model.predict_proba(X)[:, 1])
    own = ek.metric(sk.roc_auc_score, greater_is_better=True, needs="score")
    assert scorer("auc")(model, X, Y) == pytest.approx(of_decisions)
    assert scorer(own)(model, X, Y) == pytest.approx(of_probabilities) != of_decisions
    assert scorer("auc", response_method="predict_proba")(model, X, Y) == pytest.approx(
        of_probabilities
    )


def test_a_regressor_scores_the_greater_class_whichever_is_positive():
    model = Ridge().fit(X, Y)
    output = model.predict(X)
    assert scorer("auc", pos_label=0)(model, X, Y) == pytest.approx(sk.roc_auc_score(Y, output))
    result = ek.cross_validate(
        Ridge(), X, Y, ["average_precision", "f1"], pos_label=0, threshold=0.5
    )
    assert result.pooled["average_precision"] == pytest.approx(
        sk.average_precision_score(1 - Y, -result.oof)
    )
    assert result.pooled["f1"] == sk.f1_score(Y, result.oof >= 0.5, pos_label=0)


@pytest.mark.parametrize(
    "wrap",
    [lambda svm: svm, make_pipeline, lambda svm: GridSearchCV(make_pipeline(svm), {}, cv=2)],
)
def test_one_vs_one_values_are_refused(wrap):
    model = wrap(SVC(decision_function_shape="ovo"))
    with pytest.raises(ValueError, match="one-vs-one"):
        ek.cross_validate(model, X3, Y3, "auc")
    for made in (scorer("hinge_loss"), scorer("auc", response_method="decision_function")):
        with pytest.raises(ValueError, match="one-vs-one"):
            made(model.fit(X3, Y3), X3, Y3)
    assert scorer("auc")(model.fit(X, Y), X, Y) > 0.8


def test_an_outlier_detector_scores_normality():
    is_outlier = np.arange(120) % 10 == 0
    features, model = (
        X + 20 * is_outlier[:, None] * np.sign(X),
        IsolationForest(n_estimators=10, random_state=0),
    )
    for call in (
        lambda y, **options: ek.cross_validate(model, features, y, "auc", **options).mean["auc"],
        lambda y, **options: scorer("auc", **options)(model.fit(features), features, y),
    ):
        with pytest.raises(ek.AmbiguousInputError, match="outlier detector"):
            call(is_outlier)
        assert call(1 - 2 * is_outlier, pos_label=-1) > 0.99


class Memorises:
    def fit(self, X, y):
        self.mean_ = getattr(self, "mean_", np.mean(y))

    def predict(self, X):
        return np.full(len(X), self.mean_ + 0.01)


def test_a_model_that_stays_fitted_is_refused():
    frozen, own = FrozenEstimator(DecisionTreeClassifier().fit(X, Y)), Memorises()
    ek.cross_validate(own, X, Y, "mae")
    ek.cross_validate(LogisticRegression().fit(X, Y), X, Y, "mae")
    ek.cross_validate(make_pipeline(FrozenEstimator(StandardScaler().fit(X)), Ridge()), X, Y, "mae")
    own.fit(X, Y)
    for model in (frozen, make_pipeline(frozen), CalibratedClassifierCV(frozen), own):
        with pytest.raises(ValueError, match="already fitted"):
            ek.cross_validate(model, X, Y, "mae")


def test_repeated_folds_count_each_row_once():
    result = ek.cross_validate(TREE, X, Y, "f1", folds=RepeatedKFold(n_splits=2, n_repeats=3))
    assert f"Positive class: 1 ({Y.sum()} rows" in str(result)


def test_a_mean_that_equals_the_pooled_value_does_not_mislead():
    with pytest.warns(ek.UndefinedMetricWarning) as caught:
        ek.cross_validate(DummyClassifier(strategy="constant", constant=0), X, Y, "precision")
    assert "misleads" not in " ".join(str(warning.message) for warning in caught)


def test_a_gap_in_months_needs_times_in_months():
    x, month = np.arange(40.5), np.timedelta64(1, "M")
    arguments = lambda _, y, X: X, x, x, "mae"
    assert (
        ek.cross_validate(*arguments, time=x.astype(int).astype("M8[M]"), gap=month).pooled["mae"]
        == 0
    )
    with pytest.raises(ValueError, match="no fixed number of days"):
        ek.cross_validate(*arguments, time=x.astype(int).astype("M8[D]"), gap=month)


@pytest.mark.parametrize("lacking", [0, 1, 2])
def test_a_boosters_classes_where_validation_lacks_one(lacking):
    kept = lacking != Y3
    parameters = {"objective": "multi:softmax", "num_class": 3, "nthread": 1}
    noisy = X3[:, :2]
    predicted = xgboost.train(parameters, xgboost.DMatrix(noisy, Y3), 1).predict(
        xgboost.DMatrix(noisy[kept])
    )
    data = xgboost.DMatrix(noisy[kept], Y3[kept])
    found = ek.integrations.xgboost.metric(ek.metric("f1", zero_division=0))(predicted, data)[1]
    assert -found == pytest.approx(
        sk.f1_score(Y3[kept], predicted, average="macro", zero_division=0)
    )


@pytest.mark.parametrize("name", ["auc", "average_precision", "brier", "log_loss"])
def test_a_boosters_one_column_is_class_1s_also_for_a_metric_of_class_0(name):
    p = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    metric = ek.integrations.lightgbm.metric(ek.metric(name, pos_label=0))
    found = metric(p, lightgbm.Dataset(X, Y, params={"verbose": -1}).construct())[1]
    assert found == pytest.approx(ek.metric(name)(1 - Y, 1 - p))


def test_what_a_booster_cannot_tell():
    with pytest.raises(ValueError, match=r"flat vector.*3 classes"):
        ek.integrations.lightgbm.metric("log_loss", api="sklearn")(Y3, np.full(450, 1 / 3))
    with pytest.raises(ValueError, match="link='softmax'"):
        ek.integrations.lightgbm.metric("auc", api="sklearn")(Y3, X3[:, :3])
