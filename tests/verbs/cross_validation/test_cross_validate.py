import pickle
import sys
import traceback

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import datasets, model_selection
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import evalkit as ek

X, Y = datasets.make_classification(150, 6, flip_y=0.15, random_state=0)
X3, Y3 = datasets.load_iris(return_X_y=True)
AMOUNT = X @ np.arange(6) + np.random.default_rng(0).normal(size=150)
WEIGHT = np.random.default_rng(1).uniform(0.2, 3, 150)
SPLITTER = model_selection.KFold(3, shuffle=True, random_state=0)
SCORERS = {
    "auc": "roc_auc",
    "log_loss": "neg_log_loss",
    "brier": "neg_brier_score",
    "mcc": "matthews_corrcoef",
    "macro_f1": "f1_macro",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
}
small_folds = pytest.mark.filterwarnings("ignore:The (mean over )?folds")


def by_fold(result, key):
    return [report[key] for report in result.folds]


def first_column(X_train, y_train, X_test):
    return np.asarray(X_test)[:, 0]


def test_leave_one_out_gives_libsvms_accuracy(public_data):
    features, y = datasets.load_svmlight_file(public_data / "heart_scale")
    result = ek.cross_validate(SVC(gamma=1 / 13), features.toarray(), y, "accuracy", folds="loo")
    assert f"{result.pooled['accuracy']:.4%}" == f"{result.mean['accuracy']:.4%}" == "81.8519%"


@pytest.mark.parametrize(
    ("model", "features", "y", "names"),
    [
        (LogisticRegression(), X, Y, ["auc", "average_precision", "log_loss", "brier", "f1"]),
        (SVC(), X, Y, ["auc", "accuracy", "precision", "recall", "mcc"]),
        (SGDClassifier("modified_huber", random_state=0), X, Y, ["auc", "average_precision"]),
        (LogisticRegression(max_iter=500), X3, Y3, ["log_loss", "macro_f1", "balanced_accuracy"]),
        (Ridge(), X, AMOUNT, ["rmse", "mae", "r2"]),
        (SVC(kernel="precomputed"), X @ X.T, Y, ["accuracy"]),
    ],
    ids=["probabilities", "decisions", "saturated", "multiclass", "regression", "kernel"],
)
@small_folds
def test_each_fold_has_scikit_learns_value(model, features, y, names):
    scoring = {name: SCORERS.get(name, name) for name in names}
    theirs = model_selection.cross_validate(model, features, y, scoring=scoring, cv=SPLITTER)
    ours = ek.cross_validate(model, features, y, names, folds=SPLITTER)
    for name, scorer in scoring.items():
        expected = theirs[f"test_{name}"] * (-1 if scorer.startswith("neg_") else 1)
        np.testing.assert_allclose(by_fold(ours, name), expected, rtol=1e-9)
        assert ours.mean[name] == pytest.approx(expected.mean())
        assert ours.std[name] == pytest.approx(expected.std(ddof=1))
    predicted = model_selection.cross_val_predict(model, features, y, cv=SPLITTER)
    np.testing.assert_allclose(ours.oof_pred, predicted)


@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_out_of_fold_scores_are_the_positive_classs(pos_label):
    y, model = np.array(["no", "yes"])[Y], LogisticRegression()
    both = model_selection.cross_val_predict(model, X, y, cv=SPLITTER, method="predict_proba")
    result = ek.cross_validate(model, X, y, folds=SPLITTER, pos_label=pos_label)
    np.testing.assert_allclose(result.oof, both[:, result.classes.index(pos_label)])
    assert dict(result.pooled) == pytest.approx(dict(ek.evaluate(y, both, pos_label=pos_label)))
    tuned = ek.tune_threshold(y, result.oof, folds=result.fold_ids, pos_label=pos_label)
    assert tuned.score >= result.pooled["f1"]
    decided = ek.cross_validate(SVC(), X, y, "auc", folds=SPLITTER, pos_label=pos_label)
    assert sk.roc_auc_score(y == pos_label, decided.oof) == pytest.approx(decided.pooled["auc"])
    assert decided.pooled["auc"] > 0.7


def test_without_a_positive_class_both_columns_are_kept():
    y = np.array(["no", "yes"])[Y]
    assert ek.cross_validate(SVC(), X, y, "accuracy").oof.shape == (150, 2)


@small_folds
def test_a_fold_that_never_saw_a_class_gives_it_no_probability():
    y = np.where(np.arange(150) == 7, -5, Y3)
    result = ek.cross_validate(KNeighborsClassifier(), X3, y, ["log_loss", "recall"])
    assert "leaves out undefined parts: recall in 4" in str(result)
    lacking = result.fold_ids == result.fold_ids[7]
    fitted = KNeighborsClassifier().fit(X3[~lacking], y[~lacking])
    np.testing.assert_array_equal(result.oof[lacking, 0], 0)
    np.testing.assert_allclose(result.oof[lacking, 1:], fitted.predict_proba(X3[lacking]))
    assert result.pooled["log_loss"] == pytest.approx(sk.log_loss(y, result.oof))
    assert "never trained on it: -5" in str(result)


@pytest.mark.parametrize("routing", [False, True])
@small_folds
def test_weights_reach_the_fit_and_the_metrics(routing):
    with sklearn.config_context(enable_metadata_routing=routing):
        scaler, ridge = StandardScaler(), Ridge(30)
        if routing:
            scaler.set_fit_request(sample_weight=False)
            ridge.set_fit_request(sample_weight=True)
        model = make_pipeline(scaler, ridge)
        result = ek.cross_validate(model, X, AMOUNT, "mae", folds=SPLITTER, sample_weight=WEIGHT)
    for value, (train, test) in zip(by_fold(result, "mae"), SPLITTER.split(X)):
        fitted = make_pipeline(StandardScaler(), Ridge(30))
        fitted.fit(X[train], AMOUNT[train], ridge__sample_weight=WEIGHT[train])
        predicted = fitted.predict(X[test])
        expected = sk.mean_absolute_error(AMOUNT[test], predicted, sample_weight=WEIGHT[test])
        assert value == pytest.approx(expected)


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        np.ndarray.tolist,
        sparse.coo_array,
        sparse.csc_matrix,
        lambda values: pd.DataFrame(values, index=np.arange(150)[::-1]),
        pl.DataFrame,
        lambda values: pa.table({"a": values[:, 0]}),
        lambda values: {"a": values[:, 0]},
    ],
)
def test_features_reach_the_model_as_they_were_given(wrap):
    given = wrap(X)

    def model(X_train, y_train, X_test):
        assert type(X_train) is type(X_test) is type(given)
        assert type(y_train) is pl.Series
        if isinstance(X_test, (dict, pa.Table)):
            return X_test["a"]
        return np.asarray(X_test.toarray() if sparse.issparse(X_test) else X_test)[:, 0]

    np.testing.assert_array_equal(
        ek.cross_validate(model, given, pl.Series(AMOUNT), "mae").oof, X[:, 0]
    )


class Counter:
    def __init__(self):
        self.fits = []

    def fit(self, X, y):
        self.fits.append(len(y))
        X[:] = 0

    def predict(self, X):
        return np.full(len(X), len(self.fits) + 0.5)


def test_each_fold_gets_a_fresh_copy_and_the_callers_objects_are_untouched():
    model, features = Counter(), X.copy()
    np.testing.assert_array_equal(ek.cross_validate(model, features, AMOUNT, "mae").oof, 1.5)
    assert model.fits == []
    np.testing.assert_array_equal(features, X)
    warm = RandomForestClassifier(5, warm_start=True, random_state=0)
    cold = ek.cross_validate(warm, X, Y, "auc").oof
    np.testing.assert_array_equal(ek.cross_validate(warm.fit(X, Y), X, Y, "auc").oof, cold)


class OnlyDecides:
    def fit(self, X, y):
        pass

    def decision_function(self, X):
        return X[:, 0] / 100 + 0.5


def test_labels_come_from_scores_without_predict_or_at_a_threshold():
    result = ek.cross_validate(OnlyDecides(), X, Y, "recall")
    assert (result.pooled["recall"], result.oof_pred) == (1, None)
    result = ek.cross_validate(LogisticRegression(), X, Y, "f1", threshold=0.3)
    assert result.pooled["f1"] == pytest.approx(sk.f1_score(Y, result.oof >= 0.3))


def test_decisions_between_pairs_are_not_taken_for_classes():
    result = ek.cross_validate(make_pipeline(SVC(decision_function_shape="ovo")), X3, Y3)
    assert "auc" not in result.pooled
    np.testing.assert_array_equal(result.oof, result.oof_pred)


def test_a_metrics_own_positive_class_gets_its_own_column():
    metric = ek.metric("average_precision", pos_label=0, name="ap")
    result = ek.cross_validate(LogisticRegression(), X, Y, metric)
    assert result.pooled["ap"] == pytest.approx(sk.average_precision_score(1 - Y, 1 - result.oof))


def test_a_regressor_is_rounded_for_qwk_and_not_for_rmse():
    result = ek.cross_validate(Ridge(), X3, Y3, ["qwk", "rmse"])
    ratings = result.oof.round().clip(0, 2)
    kappa = sk.cohen_kappa_score(Y3, ratings, weights="quadratic")
    assert result.pooled["qwk"] == pytest.approx(kappa)
    assert result.pooled["rmse"] == pytest.approx(sk.root_mean_squared_error(Y3, result.oof))


@small_folds
def test_multilabel_and_ranking():
    features, y = datasets.make_multilabel_classification(allow_unlabeled=False, random_state=0)
    result = ek.cross_validate(KNeighborsClassifier(), features, y, ["auc", "micro_f1"])
    assert result.pooled["auc"] == pytest.approx(sk.roc_auc_score(y, result.oof))
    expected = sk.f1_score(y, result.oof_pred, average="micro")
    assert result.pooled["micro_f1"] == pytest.approx(expected)
    actual = [[n % 3, 5][: 1 + n % 2] for n in range(20)]
    ranked = ek.cross_validate(lambda _, y, X: [[0, 5]] * len(X), range(20), actual, "map@2")
    assert ranked.pooled["map@2"] == pytest.approx(ek.map_at_k(actual, [[0, 5]] * 20, 2))


def test_a_function_on_many_whole_numbers_is_a_regression():
    result = ek.cross_validate(
        first_column, X + AMOUNT[:, None] * 99, (AMOUNT * 99).round(), folds=2
    )
    assert result.pooled.task == "regression"


def test_it_says_when_the_mean_misleads():
    with pytest.warns(
        ek.UndefinedMetricWarning,
        match=r"misleads.*f1 averages 0\.9494 but is 0\.9740.*left out, in 71",
    ):
        result = ek.cross_validate(
            first_column, Y[:, None] | (X[:, :1] > 1.5), Y, "f1", folds="loo"
        )
    assert result.mean["f1"] == pytest.approx(Y.sum() / (150 - 71))
    assert result.pooled["f1"] > 0.9
    assert "misleads" in str(result)
    with pytest.warns(UserWarning, match="misleads.*rmse averages"):
        ek.cross_validate(first_column, X, AMOUNT, "rmse", folds="loo")


def test_rows_tested_twice_have_fold_values_only():
    splitter = model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)
    result = ek.cross_validate(Ridge(), X, AMOUNT, "r2", folds=splitter)
    expected = model_selection.cross_val_score(Ridge(), X, AMOUNT, cv=splitter)
    np.testing.assert_allclose(by_fold(result, "r2"), expected)
    assert "pooled" not in str(result) + str(result.to_dict())
    for name in ("pooled", "oof", "oof_pred", "fold_ids"):
        with pytest.raises(ValueError, match="more than once"):
            getattr(result, name)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_failed_fit_names_its_fold_and_keeps_its_traceback(n_jobs):
    def fragile(X_train, y_train, X_test):
        return [1 // int(row != 7) for row in X_test]

    rows = np.arange(9)
    with pytest.raises(RuntimeError, match=r"In fold 2.*ZeroDivisionError") as caught:
        ek.cross_validate(fragile, rows, rows / 2, "mae", folds=rows // 3, n_jobs=n_jobs)
    assert "in fragile" in "".join(traceback.format_exception(caught.value))


def test_parallel_folds_give_the_same_result():
    serial, parallel = (ek.cross_validate(SVC(), X, Y, n_jobs=n) for n in (None, 2))
    assert parallel.to_dict() == serial.to_dict()
    np.testing.assert_array_equal(parallel.oof, serial.oof)


def test_a_missing_joblib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "joblib", None)
    with pytest.raises(ImportError, match="extra `parallel`"):
        ek.cross_validate(Ridge(), X, AMOUNT, n_jobs=2)


def never_fitted(X_train, y_train, X_test):
    raise AssertionError


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((Ridge, X, AMOUNT), {}, r"instance, as in Ridge\(\)"),
        (("ridge", X, AMOUNT), {}, "model is of type str"),
        ((never_fitted, X[:9], Y), {}, "y has 150 rows but X has 9"),
        ((never_fitted, iter(X), Y), {}, "X is of type"),
        ((never_fitted, X, np.where(Y, np.nan, AMOUNT)), {}, "y has a missing value"),
        ((never_fitted, X, Y + 1, "f1"), {}, "pos_label"),
        ((never_fitted, X, Y + 1, "average_precision"), {}, "pos_label"),
        ((never_fitted, X, Y), {"pos_label": 3}, "pos_label is 3"),
        ((never_fitted, X, Y3), {"threshold": 0.3}, "threshold has no meaning"),
        ((never_fitted, X, Y), {"sample_weight": WEIGHT}, "takes no sample_weight"),
        ((never_fitted, X, Y), {"n_jobs": 0}, "n_jobs"),
        ((never_fitted, X, [{1}] * 150), {}, "0/1 matrix"),
        ((SVC(), X, Y, "log_loss"), {}, "needs the model's predict_proba"),
        ((lambda X, y, _: y, X, Y), {}, "In fold 0, the test part has 30 rows"),
        ((lambda _, y, X: X, X, Y), {}, "one column for each class"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        ek.cross_validate(*arguments, **options)


def test_the_result_exports_and_pickles():
    result = ek.cross_validate(LogisticRegression(), X, Y, ["auc", "f1"], folds=3)
    table = result.to_pandas()
    assert table.query("metric == 'f1' and scope == 'fold'").value.tolist() == by_fold(result, "f1")
    assert result.to_polars().shape == table.shape == (12, 5)
    restored = pickle.loads(pickle.dumps(result))
    assert (str(restored), restored.to_dict()) == (str(result), result.to_dict())
    np.testing.assert_array_equal(restored.oof, result.oof)
