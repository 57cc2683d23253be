"""CatBoost's estimators, in scorers and in folds."""

import numpy as np
import pytest
from sklearn import metrics as sk

import evalkit as ek

from boosters import catboost_model, sample

scorer = ek.integrations.sklearn.scorer
X, RATINGS, _ = sample("multiclass")[1]


@pytest.fixture(autouse=True)
def nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())


def test_a_regressor_has_no_classes():
    model = catboost_model("CatBoostRegressor").fit(X, RATINGS)
    rounded = model.predict(X).round().clip(0, 2)
    kappa = sk.cohen_kappa_score(RATINGS, rounded, weights="quadratic")
    assert scorer("qwk")(model, X, RATINGS) == pytest.approx(kappa)
    auc = sk.roc_auc_score(RATINGS > 0, model.predict(X))
    assert scorer("auc")(model, X, RATINGS > 0) == pytest.approx(auc)


@pytest.mark.parametrize(
    "y", [RATINGS + 1, RATINGS > 0, np.array(["c", "a", "b"])[RATINGS]], ids=["1-3", "bool", "text"]
)
def test_a_classifier(y):
    model = catboost_model("CatBoostClassifier").fit(X, y)
    probabilities = model.predict_proba(X)
    hits = np.unique(y)[probabilities.argmax(axis=1)] == y
    assert scorer("accuracy")(model, X, y) == pytest.approx(hits.mean())
    assert scorer("log_loss")(model, X, y) == pytest.approx(-sk.log_loss(y, probabilities))
    run = ek.cross_validate(catboost_model("CatBoostClassifier"), X, y, "accuracy", folds=2)
    assert run.pooled["accuracy"] == pytest.approx(np.mean(run.oof_pred == y))
    assert run.pooled["accuracy"] > 0.5


def test_a_ranker_is_fitted_with_the_weights_of_its_queries():
    query = np.arange(500) // 10
    weights, train, test = 1.0 + 30 * (query % 3 == 0), np.arange(300), np.arange(300, 500)
    options = {"query": query, "sample_weight": weights, "folds": [(train, test)]}
    run = ek.cross_validate(catboost_model("CatBoostRanker"), X, RATINGS, "ndcg@3", **options)
    weighted, plain = (
        catboost_model("CatBoostRanker")
        .fit(X[train], RATINGS[train], group_id=query[train], group_weight=own)
        .predict(X[test])
        for own in (weights[train], None)
    )
    np.testing.assert_allclose(run.oof, weighted)
    assert not np.allclose(weighted, plain)
