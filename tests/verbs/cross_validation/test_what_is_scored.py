"""A run's results describe the one model that its user will have."""

import pickle
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

import evalkit as ek

RNG = np.random.default_rng(5)
X = RNG.normal(size=(120, 3))
AMOUNTS = X[:, 0] + RNG.normal(size=120)
Y = (AMOUNTS > 0).astype(int)
WORDS = np.array(["kept", "lost"])[Y]
TIME = np.arange(120)
TREE = DecisionTreeClassifier(random_state=0)


def test_pooled_is_the_mean_of_the_repeats_own():
    seen = []

    def tree(rows, y_train, tested):
        found = TREE.__sklearn_clone__().fit(X[rows], y_train).predict_proba(X[tested])[:, 1]
        seen.append(pd.Series(found, tested))
        return found

    run = ek.cross_validate(tree, TIME, Y, ["auc", "f1"], input="proba", folds=3, repeats=4)
    repeats = [pd.concat(seen[at : at + 3]).sort_index() for at in range(0, 12, 3)]
    for key, oracle in (("auc", metrics.roc_auc_score), ("f1", metrics.f1_score)):
        assert run.pooled[key] == pytest.approx(np.mean([oracle(Y, own) for own in repeats]))
    assert run.oof == pytest.approx(np.mean(repeats, axis=0))
    assert metrics.roc_auc_score(Y, run.oof) > run.pooled["auc"] + 0.02
    assert "the mean of the 4 repeats' own" in str(run)


@pytest.mark.parametrize("model", [DummyRegressor(), lambda _, y, new: np.full(len(new), y.mean())])
@pytest.mark.parametrize("options", [{"time": TIME, "gap": 5}, {"folds": TimeSeriesSplit(3)}])
def test_new_rows_after_a_backtest_are_predicted_from_all_the_rows(model, options):
    run = ek.cross_validate(model, X, TIME + 0.5, "mae", X_test=X[:2], **options)
    assert run.test_pred.tolist() == [60, 60]


def test_the_last_fit_of_a_booster_has_the_rounds_of_the_longest_fold():
    settings = {"learning_rate": 0.3, "min_child_samples": 3, "verbose": -1, "n_jobs": 1}
    model = lightgbm.LGBMRegressor(n_estimators=200, early_stopping_round=2, **settings)
    run = ek.cross_validate(
        model, X, AMOUNTS, "mae", time=TIME, folds=2, early_stopping=5, X_test=X[:9]
    )
    own = lightgbm.LGBMRegressor(n_estimators=run.best_rounds[-1], **settings).fit(X, AMOUNTS)
    assert run.test_pred == pytest.approx(own.predict(X[:9]))


def last_value(_, y_train, new):
    return np.full(len(new), np.asarray(y_train)[-1])


@pytest.mark.filterwarnings("ignore:The mean over folds", "ignore::evalkit.UndefinedMetricWarning")
@pytest.mark.parametrize("options", [{"time": TIME}, {"folds": TimeSeriesSplit(3)}])
def test_counts_in_a_backtest_are_never_taken_for_classes(options):
    counts = TIME * 7 % 5

    def task(model, y, *metric, **more):
        return ek.cross_validate(model, X, y, *metric, **options, **more).pooled.task

    for y in (counts, counts.astype(float)):
        with pytest.raises(ek.AmbiguousInputError, match="could be counts"):
            task(last_value, y)
    assert task(last_value, counts, task="regression") == "regression"
    assert task(last_value, counts, "mae") == "regression"
    assert task(lambda _, y, new: np.full(len(new), y.mean() + 0.01), counts) == "regression"
    # The rows that are tested have few values, though the whole truth has many.
    assert task(last_value, np.r_[100:120, counts[20:]]) == "regression"
    assert task(last_value, counts, task="multiclass") == "multiclass"
    assert task(last_value, pd.Series(counts, dtype="category")) == "multiclass"
    assert task(lambda _, y, new: np.full((len(new), 5), 0.2), counts) == "multiclass"
    assert task(TREE, counts) == "multiclass"


def stderr_by_hand(runs, ratio):
    gaps = [new["mae"] - old["mae"] for old, new in zip(*(run.folds for run in runs.values()))]
    return np.sqrt(np.var(gaps, ddof=1) * (1 / len(gaps) + ratio))


@pytest.mark.parametrize(
    ("options", "ratio"),
    [
        ({"folds": 4}, 30 / 90),
        ({"folds": 4, "repeats": 2}, 30 / 90),
        ({"folds": ShuffleSplit(6, test_size=30, train_size=20, random_state=0)}, 30 / 20),
        ({"folds": 3, "time": TIME, "gap": 10}, (30 / 20 + 30 / 50 + 30 / 80) / 3),
    ],
)
def test_learners_are_tested_with_each_folds_training_size(options, ratio):
    runs = {n: ek.cross_validate(Ridge(n), X, AMOUNTS, "mae", **options) for n in (1, 90)}
    runs = pickle.loads(pickle.dumps(runs))
    assert ek.compare(AMOUNTS, runs, "mae")[90].stderr == pytest.approx(stderr_by_hand(runs, ratio))


@pytest.mark.parametrize("version", [4, 5])  # the first is of release 0.1
def test_stored_runs_compare_with_each_other_and_with_new_ones(version):
    stored = Path(__file__).parents[2] / "stored" / "competition" / f"runs-{version}.pickle"
    truth, runs = pickle.loads(stored.read_bytes())
    expected = pytest.approx(stderr_by_hand(runs, 1 / 3))
    assert ek.compare(truth, runs, "mae")["half"].stderr == expected
    runs["half"] = ek.cross_validate(lambda _, y, new: new / 2, truth + 1, truth, "mae", folds=4)
    assert ek.compare(truth, runs, "mae")["half"].stderr == expected


def two_columns(X_train, y_train, new):
    return LogisticRegression().fit(X_train, y_train).predict_proba(new)


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (LogisticRegression(), ["auc", "log_loss", "accuracy"]),
        (two_columns, ["auc", "brier", "accuracy"]),
        (LinearSVC(), ["auc", "accuracy"]),
    ],
)
def test_symmetric_metrics_of_two_words_need_no_positive_class(model, names):
    run = ek.cross_validate(model, X, WORDS, names, X_test=X[:4])
    named = ek.cross_validate(model, X, WORDS, names, pos_label="lost")
    assert dict(run.pooled) == pytest.approx(dict(named.pooled))
    assert dict(run.mean) == pytest.approx(dict(named.mean))
    assert (run.classes, run.test_pred.shape) == (["kept", "lost"], (4, 2))
    assert f"'lost' ({Y.sum()} rows" in str(run)
    assert run.oof[:, 1] == pytest.approx(named.oof)
    assert ek.evaluate(WORDS, run.oof, "auc")["auc"] == pytest.approx(run.pooled["auc"])
    anew = ek.compare(WORDS, {"a": run, "b": named}, "average_precision", pos_label="lost")
    assert anew["b"].difference == 0
    with pytest.raises(ValueError, match="pos_label"):
        ek.compare(WORDS, {"a": run, "b": run}, "f1")


@pytest.mark.parametrize(
    ("model", "names", "options"),
    [
        (TREE, ["auc", "f1"], {}),
        (TREE, None, {}),
        (TREE, ["auc", "accuracy"], {"threshold": 0.3}),
        (lambda *parts: two_columns(*parts)[:, 0], "auc", {}),
    ],
)
def test_the_positive_class_is_asked_for_where_it_matters(model, names, options):
    with pytest.raises(ValueError, match="pos_label"):
        ek.cross_validate(model, X, WORDS, names, **options)


FROZEN = FrozenEstimator(LogisticRegression().fit(X, Y))


@pytest.mark.parametrize(
    "model",
    [
        ensemble.VotingClassifier([("new", TREE), ("old", FROZEN)]),
        ensemble.StackingClassifier([("old", make_pipeline(StandardScaler(), FROZEN))]),
        GridSearchCV(make_pipeline(TREE), {"decisiontreeclassifier": [TREE, FROZEN]}),
        TransformedTargetRegressor(FrozenEstimator(Ridge().fit(X, Y))),
    ],
)
def test_a_part_that_stays_fitted_is_refused(model):
    with pytest.raises(ValueError, match="already fitted"):
        ek.cross_validate(model, X, Y, "mae")


def test_a_frozen_transformer_and_members_that_are_cloned_pass():
    members = ensemble.VotingClassifier([("old", LogisticRegression().fit(X, Y))])
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X + 1)), members)
    assert ek.cross_validate(model, X, Y, "accuracy").tested.all()


@pytest.mark.parametrize(
    "model",
    [
        LocalOutlierFactor(novelty=True),
        make_pipeline(StandardScaler(), OneClassSVM()),
        GridSearchCV(make_pipeline(OneClassSVM()), {}, scoring="roc_auc"),
    ],
)
@pytest.mark.parametrize("metric", ["auc", "accuracy", None])
def test_a_detector_is_refused_beside_0_and_1_in_any_wrapper(model, metric):
    with pytest.raises(ek.AmbiguousInputError, match="outlier detector"):
        ek.cross_validate(model, X, Y, metric)


def test_named_quantiles_of_a_fold_are_read_by_name():
    table = pd.DataFrame(X[:, :1] + [1, -1, 0], columns=["q90", "q10", "q50"])
    ordered = table[["q10", "q50", "q90"]].to_numpy()
    crps = ek.metric("crps", quantiles=[0.1, 0.5, 0.9], name="crps")
    run = ek.cross_validate(lambda _, y, new: new, table, AMOUNTS, crps, X_test=table[:2])
    assert run.pooled["crps"] == pytest.approx(crps(AMOUNTS, ordered))
    assert run.test_pred == pytest.approx(ordered[:2])
