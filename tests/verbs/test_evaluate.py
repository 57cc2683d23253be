import math

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as sk

import evalkit as ek
from evalkit._core import label_arguments, query_rows, score_rows

from oracles import quietly

TRUE, P = np.array([0, 0, 1, 1, 0, 1]), np.array([0.1, 0.5, 0.5, 0.9, 0.3, 0.2])
WORDS = np.array(["stay", "churn"])[TRUE]
CLASSES = np.array([0, 1, 2, 2, 1, 0])
MATRIX = np.array([[6, 3, 1], [2, 5, 3], [1, 3, 6], [5, 1, 4], [1, 2, 7], [7, 2, 1]]) / 10
TAGS = np.array([[1, 0, 1], [0, 1, 0], [1, 1, 0]])
OF_LABELS = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"]
OF_TAGS = ["micro_f1", "macro_f1", "mean_f1", "accuracy", "hamming_loss"]
OF_VALUES = ["rmse", "mae", "median_ae", "r2"]
OF_LISTS = ["map@2", "ndcg@2", "precision@2", "recall@2", "mrr@2", "hit_rate@2"]


@pytest.mark.parametrize(
    ("true", "predicted", "task", "keys"),
    [
        (TRUE, P, "binary", ["auc", "average_precision", "log_loss", "brier", *OF_LABELS]),
        (
            TRUE,
            np.c_[1 - P, P],
            "binary",
            ["auc", "average_precision", "log_loss", "brier", *OF_LABELS],
        ),
        (TRUE, 9 * P - 3, "binary", ["auc", "average_precision"]),
        (TRUE == 1, [1, 5, 5, 9, 3, 2], "binary", ["auc", "average_precision"]),
        (TRUE, P >= 0.5, "binary", OF_LABELS),
        (2 * TRUE - 1, 2.0 * TRUE[::-1] - 1, "binary", OF_LABELS),
        (CLASSES, CLASSES[::-1], "multiclass", OF_LABELS),
        (list("abc"), list("acb"), "multiclass", OF_LABELS),
        (CLASSES, MATRIX, "multiclass", ["auc", "log_loss", "brier", *OF_LABELS]),
        (TAGS, TAGS[::-1], "multilabel", OF_TAGS),
        (TAGS.tolist(), TAGS.tolist(), "multilabel", OF_TAGS),
        (sparse.csr_array(TAGS), sparse.csr_array(TAGS), "multilabel", OF_TAGS),
        (TAGS, TAGS * 0.8, "multilabel", ["auc", "average_precision", *OF_TAGS]),
        ([{"a"}, {"a", "b"}], [{"a"}, {"b"}], "multilabel", OF_TAGS),
        (P, P[::-1], "regression", OF_VALUES),
        ([326, 554, 2757], [300.5, 600.1, 2500.0], "regression", OF_VALUES),
        (MATRIX, MATRIX[::-1], "regression", OF_VALUES),
        (MATRIX.tolist(), MATRIX.tolist(), "regression", OF_VALUES),
        ({"u": [1]}, {"u": [2, 1]}, "ranking", OF_LISTS),
        ([{1: 3}], [[2, 1]], "ranking", OF_LISTS),
        (sparse.csr_array(TAGS), np.array([[0, 1]] * 3), "ranking", OF_LISTS),
    ],
)
def test_default_metrics_suit_the_task(true, predicted, task, keys):
    report = ek.evaluate(true, predicted)
    assert (report.task, list(report)) == (task, keys)
    assert dict(ek.evaluate(true, predicted, task=task)) == dict(report)


@pytest.mark.parametrize(
    ("true", "predicted", "tasks"),
    [
        ([100, 250, 300], [110, 240, 300], ["multiclass", "regression"]),
        (CLASSES + 1, CLASSES + 0.8, ["regression", "multiclass"]),
        (TRUE, CLASSES, ["binary", "multiclass", "regression"]),
        ([[1, 2], [3]], [[1, 3], [3, 2]], ["multilabel", "ranking"]),
        ([[1, 2], [3, 4]], [[1, 3], [3, 2]], ["multilabel", "ranking"]),
    ],
)
def test_an_ambiguous_task_is_asked_for(true, predicted, tasks):
    with pytest.raises(ValueError, match=" or ".join(f"task='{task}'" for task in tasks)):
        ek.evaluate(true, predicted)
    assert quietly(ek.evaluate, true, predicted, task=tasks[0]).task == tasks[0]


def test_logits_give_no_metrics_of_probabilities():
    assert list(ek.evaluate(CLASSES, np.log(MATRIX))) == ["auc", *OF_LABELS]
    shifted = ek.evaluate(CLASSES, np.log(MATRIX) + 1)
    assert list(shifted) == OF_LABELS
    assert "for AUC, pass input='logit'" in str(shifted)


def test_binary_report_equals_scikit_learn():
    hard = P >= 0.5
    assert dict(ek.evaluate(WORDS, P, pos_label="churn")) == pytest.approx(
        {
            "auc": sk.roc_auc_score(TRUE, P),
            "average_precision": sk.average_precision_score(TRUE, P),
            "log_loss": sk.log_loss(TRUE, P),
            "brier": sk.brier_score_loss(TRUE, P),
            "accuracy": sk.accuracy_score(TRUE, hard),
            "balanced_accuracy": sk.balanced_accuracy_score(TRUE, hard),
            "precision": sk.precision_score(TRUE, hard),
            "recall": sk.recall_score(TRUE, hard),
            "f1": sk.f1_score(TRUE, hard),
            "mcc": sk.matthews_corrcoef(TRUE, hard),
        }
    )


def test_multiclass_report_is_macro_and_says_so():
    names = np.array(["low", "mid", "high"])
    report = ek.evaluate(names[CLASSES], MATRIX, ["auc", "f1", "log_loss", "qwk"], labels=names)
    hard = MATRIX.argmax(axis=1)
    assert list(report.values()) == pytest.approx(
        [
            sk.roc_auc_score(CLASSES, MATRIX, multi_class="ovr"),
            sk.f1_score(CLASSES, hard, average="macro"),
            sk.log_loss(CLASSES, MATRIX),
            sk.cohen_kappa_score(CLASSES, hard, weights="quadratic"),
        ]
    )
    assert str(report).splitlines()[4:6] == [
        "auc       0.8125  higher  one-vs-rest, macro average",
        "f1        0.6556  higher  macro average",
    ]


def test_threshold():
    assert ek.evaluate(TRUE, P, "recall")["recall"] == 2 / 3
    report = ek.evaluate(TRUE, 10 * P, threshold=2)
    assert (report.threshold, report["recall"], "log_loss" in report) == (2, 1, False)
    assert ek.evaluate(TRUE, P, "auc").threshold is None
    with pytest.raises(ValueError, match="needs threshold="):
        ek.evaluate(TRUE, 9 * P, "f1")
    with pytest.raises(ValueError, match="ambiguous"):
        ek.evaluate(TRUE, 10 * P, "f1")


@pytest.mark.parametrize(
    ("scores", "threshold"),
    [
        (np.array([0.7, 0.8], np.float32), 0.7),  # float32's 0.7 lies just below
        (np.array([2**60, 2**60 + 1]), 2**60 + 1),
        (np.array([3, 4], np.uint8), 3.5),
        (np.array([False, True]), 0.5),
    ],
)
def test_threshold_is_compared_exactly(scores, threshold):
    assert ek.evaluate([0, 1], scores, "accuracy", threshold=threshold)["accuracy"] == 1


def test_positive_class_is_asked_for_only_where_it_matters():
    assert ek.evaluate(WORDS, WORDS, ["accuracy", "mcc", "macro_f1"]).pos_label is None
    for predicted in (WORDS, P):
        with pytest.raises(ValueError, match=r"labels seen are 'churn', 'stay'.*pos_label="):
            ek.evaluate(WORDS, predicted)


def test_auc_is_never_flipped():
    assert ek.evaluate(TRUE, P, "auc", pos_label=0)["auc"] == pytest.approx(
        1 - ek.roc_auc_score(TRUE, P)
    )


def test_one_class_fold():
    for true, options in (([1, 1], {}), (["ill", "ill"], {"pos_label": "ill"})):
        with pytest.warns(ek.UndefinedMetricWarning, match="ROC AUC"):
            report = ek.evaluate(true, [0.25, 0.5], ["auc", "recall", "brier"], **options)
        assert math.isnan(report["auc"])
        assert (report["recall"], report["brier"]) == (0.5, 0.40625)


def test_keys():
    other_class = ek.metric("precision", pos_label=0, name="precision of 0")
    report = ek.evaluate(
        TRUE, P, ["roc_auc_score", ek.f1_score, ek.metric("fbeta", beta=2), other_class]
    )
    assert list(report) == ["roc_auc_score", "f1", "fbeta(beta=2)", "precision of 0"]
    assert report["precision of 0"] == sk.precision_score(TRUE, P >= 0.5, pos_label=0)
    assert list(ek.evaluate(TRUE, P, {"area": "auc"})) == ["area"]
    with pytest.raises(KeyError, match="which has 'roc_auc_score', 'f1'"):
        report["auc"]


def test_a_metrics_own_pos_label_names_the_class_of_the_scores():
    metric = ek.metric("average_precision", pos_label="churn", name="ap")
    assert ek.evaluate(WORDS, P, metric)["ap"] == ek.average_precision_score(TRUE, P)


def test_metrics_of_values_beside_metrics_of_classes():
    report = ek.evaluate(TRUE, P, ["auc", "mse", "brier"])
    assert report["mse"] == pytest.approx(report["brier"])
    assert ek.evaluate(CLASSES, CLASSES[::-1] // 2, ["qwk", "mae"])["mae"] == 2 / 3


def test_own_metrics_get_what_they_need():
    seen = {}

    def spy(needs):
        def record(true, predicted, sample_weight=None):
            seen[needs] = true.tolist(), predicted.tolist(), sample_weight.tolist()
            predicted[:] = predicted[0]
            return 7

        return ek.metric(record, needs=needs, greater_is_better=True, name=needs)

    scores, weights = P.copy(), [1, 2, 3, 4, 5, 6]
    report = ek.evaluate(
        WORDS, scores, [spy("proba"), spy("label")], pos_label="churn", sample_weight=weights
    )
    assert dict(report) == {"proba": 7, "label": 7}
    assert seen["proba"] == (TRUE.tolist(), P.tolist(), weights)
    assert seen["label"] == (WORDS.tolist(), np.where(P >= 0.5, "churn", "stay").tolist(), weights)
    assert scores.tolist() == P.tolist()


@pytest.mark.parametrize(
    ("true", "predicted", "function", "needs"),
    [
        (P, P[::-1], ek.r2_score, "value"),
        (CLASSES, MATRIX, ek.log_loss, "proba"),
        (CLASSES, MATRIX, ek.accuracy_score, "label"),
        (TAGS, TAGS[::-1] * 0.9, ek.micro_f1, "label"),
        ([["a"], ["a", "b"]], [["a"], ["b"]], ek.mean_f1, "label"),
        ([[1], [2]], [[1], [3, 2]], ek.map_at_k, "ranking"),
    ],
)
def test_own_metrics_in_every_task(true, predicted, function, needs):
    own = ek.metric(lambda t, p: function(t, p), needs=needs, greater_is_better=True)
    ours, theirs = ek.evaluate(true, predicted, [function, own]).values()
    assert ours == theirs


def own(function):
    return ek.metric(function, needs="score", greater_is_better=True)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((TRUE, P, ["auc", ek.roc_auc_score]), {}, "'auc' twice"),
        ((TRUE, P, []), {}, "metrics is empty"),
        ((TRUE, P, ek.auc), {}, "ask for 'auc'"),
        ((TRUE, P), {"task": "classification"}, "task must be one of"),
        ((TRUE, P), {"threshold": math.nan}, "threshold must be"),
        ((TRUE, P, "auc"), {"task": "regression"}, "auc is not a metric for regression"),
        ((P, P, "rmse"), {"threshold": 0.5}, "threshold has no meaning"),
        ((CLASSES, MATRIX), {"pos_label": 1}, "pos_label has no meaning"),
        ((CLASSES, CLASSES, "auc"), {}, "needs scores"),
        ((CLASSES, P, "auc"), {}, "one column per class"),
        ((CLASSES, CLASSES), {"labels": [0, 1, 3]}, "outside labels at row 2"),
        ((CLASSES, CLASSES), {"task": "binary"}, "Binary data has two classes"),
        ((WORDS, WORDS, "auc"), {"pos_label": "churn"}, "needs scores"),
        ((WORDS, TRUE, "accuracy"), {"pos_label": "churn"}, "can never be equal"),
        ((TRUE, TRUE), {"task": "multilabel"}, "one label per row"),
        ((TRUE, P, own(lambda t, p: 1)), {"sample_weight": P}, "takes no sample_weight"),
        ((TRUE, P, own(lambda t, p: p)), {}, "returns one number"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(*data, **options)


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or original(*args))
    return calls


def test_one_encoding_and_one_sort(monkeypatch):
    encodings = count_calls(monkeypatch, label_arguments, "encode")
    sorts = count_calls(monkeypatch, score_rows, "sort_counts")
    assert len(ek.evaluate(WORDS, P, pos_label="churn")) == 10
    assert (len(encodings), len(sorts)) == (1, 1)


def test_one_matching_pass_serves_every_cut_off(monkeypatch):
    passes = count_calls(monkeypatch, query_rows, "_find_items")
    report = ek.evaluate([[1, 2]], [[9, 1, 8, 2]], ["recall@1", "recall@4", "mrr@2"])
    assert (list(report.values()), len(passes)) == ([0, 1, 0.5], 1)


def test_lists_of_labels_may_all_be_empty_on_one_side():
    assert ek.evaluate([[1], [2]], [[], []], "mean_f1")["mean_f1"] == 0
