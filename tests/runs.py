"""Cross-validations of many kinds, for the tests that hand a run to another verb."""

import functools

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import evalkit as ek

N = 240
_rng = np.random.default_rng(0)
X = _rng.normal(size=(N, 3))
AMOUNT = X[:, 0] + _rng.normal(size=N)
BINARY = (AMOUNT > 0.4).astype(int)
WORDS = np.array(["ok", "fraud"])[BINARY]
ORDER = ["low", "mid", "high"]
GRADE = np.digitize(AMOUNT, [-0.6, 0.6])
RATING = np.array(ORDER)[GRADE]
TAGS = (X[:, :2] + _rng.normal(size=(N, 2)) > 0).astype(int)
WEIGHT = _rng.random(N) + 0.2
SHOP, DAY, QUERY = np.array(["a", "b"])[np.arange(N) % 2], np.arange(N) // 2, np.arange(N) // 8


def logits(X_train, y_train, X_test):
    return LogisticRegression().fit(X_train, y_train).decision_function(X_test)


def both_probabilities(X_train, y_train, X_test):
    return LogisticRegression().fit(X_train, y_train).predict_proba(X_test)


# The model, the truth, the metrics and the options.
KINDS = {
    "binary": (LogisticRegression(), BINARY, None, {}),
    "lesser positive": (
        LogisticRegression(),
        WORDS,
        ["auc", "f1", "brier"],
        {"pos_label": "fraud"},
    ),
    "no positive": (LogisticRegression(), WORDS, ["auc", "accuracy", "log_loss"], {}),
    "threshold": (LogisticRegression(), BINARY, ["f1", "auc"], {"threshold": 0.2}),
    "margins": (LinearSVC(), WORDS, ["auc", "recall"], {"pos_label": "fraud"}),
    "logits": (logits, BINARY, ["log_loss", "f1"], {"input": "logit"}),
    "function": (both_probabilities, WORDS, ["auc", "f1"], {"pos_label": "fraud"}),
    "ratings": (LogisticRegression(), RATING, ["log_loss", "qwk", "auc"], {"labels": ORDER}),
    "rounded": (Ridge(), GRADE, ["qwk", "rmse"], {}),
    "multilabel": (KNeighborsClassifier(), TAGS, None, {}),
    "regression": (Ridge(), AMOUNT, None, {}),
    "weights": (LogisticRegression(), BINARY, ["auc", "f1"], {"sample_weight": WEIGHT}),
    "groups": (LogisticRegression(), BINARY, ["auc", "f1"], {"groups": QUERY}),
    "repeats": (LogisticRegression(), BINARY, ["auc", "f1"], {"repeats": 2, "folds": 3}),
    "backtest": (LogisticRegression(), BINARY, ["auc", "f1"], {"time": DAY, "gap": 2}),
    "series": (Ridge(), AMOUNT, {"mase": ek.metric("mase", series=SHOP)}, {"time": DAY}),
    "queries": (Ridge(), GRADE, ["ndcg@3"], {"query": QUERY, "ties": "first"}),
}


@functools.cache
def run_of(kind, n_features=3):
    """The truth and the run. With fewer features it is another learner on the same folds."""
    model, y, metrics, options = KINDS[kind]
    features = X[:, :n_features]
    return y, ek.cross_validate(model, features, y, metrics, X_test=features[:30], **options)
