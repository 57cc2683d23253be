import functools
import math
import pickle
import re
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import GammaRegressor, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import evalkit as ek
from evalkit._core.finish import Plan
from evalkit._core.sums import Sums
from evalkit._registry import records

SHORT_NAMES = """accuracy error_rate balanced_accuracy precision recall specificity npv f1 fbeta
jaccard mcc youden_j kappa qwk macro_f1 micro_f1 mean_f1 log_loss brier auc average_precision mse
rmse rmsle mae median_ae mape r2 map@K precision@K recall@K ndcg@K mrr@K hit_rate@K"""
NOT_METRICS = """auc class_likelihood_ratios classification_report confusion_matrix det_curve
confusion_matrix_at_thresholds from_table metric_at_thresholds multilabel_confusion_matrix
precision_recall_curve precision_recall_fscore_support roc_curve calibration_curve"""
FAMILIES = ek.confusion, ek.multiclass, ek.probabilistic, ek.regression, ek.ranking


def test_scikit_learns_scorers_take_our_functions():
    features, true = make_classification(60, random_state=0)
    model = LogisticRegression().fit(features, true)
    for name, method in [("f1_score", "predict"), ("roc_auc_score", "predict_proba")]:
        ours, theirs = (
            sk.make_scorer(getattr(library, name), response_method=method)(model, features, true)
            for library in (ek, sk)
        )
        assert ours == pytest.approx(theirs)


def test_short_names():
    assert set(SHORT_NAMES.split()) <= set(ek.list_metrics())


@pytest.mark.parametrize("name", [name for family in FAMILIES for name in family.__all__])
def test_a_function_and_its_name_give_one_metric(name):
    if name in NOT_METRICS.split():
        with pytest.raises(ValueError, match="does not score predictions with one number"):
            ek.metric(getattr(ek, name))
    else:
        assert ek.metric(getattr(ek, name)).name == ek.metric(name).name


@pytest.mark.parametrize(
    ("metric", "traits"),
    [
        (ek.metric("auc"), ("auc", True, (0, 1), "score")),
        (ek.metric(ek.log_loss), ("log_loss", False, (0, math.inf), "proba")),
        (ek.metric("r2_score"), ("r2", True, (-math.inf, 1), "value")),
        (ek.metric("mcc", name="phi"), ("phi", True, (-1, 1), "label")),
        (ek.metric("map@5"), ("map@5", True, (0, 1), "ranking")),
        (
            ek.metric("accuracy", normalize=False),
            ("accuracy(normalize=False)", True, (0, math.inf), "label"),
        ),
        (
            ek.metric(sk.max_error, greater_is_better=False, needs="value"),
            ("max_error", False, (-math.inf, math.inf), "value"),
        ),
    ],
)
def test_traits(metric, traits):
    assert (metric.name, metric.greater_is_better, metric.bounds, metric.needs) == traits


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        (ek.metric("f1", average="binary", pos_label=1), "f1"),
        (ek.metric("kappa", replace_undefined_by=math.nan), "kappa"),
        (ek.metric("fbeta", average="macro", beta=2), "fbeta(beta=2, average='macro')"),
        (ek.metric(functools.partial(ek.fbeta_score, beta=2)), "fbeta(beta=2)"),
        (ek.metric(ek.metric("fbeta", beta=2), beta=3), "fbeta(beta=3)"),
        (ek.metric(ek.map_at_k), "map@12"),
        (ek.metric("ndcg@K", k=3, gain="exponential"), "ndcg@3(gain='exponential')"),
    ],
)
def test_names_show_what_is_not_the_default(metric, name):
    assert metric.name == name


@pytest.mark.parametrize(
    ("which", "options", "message"),
    [
        ("acuracy", {}, "nearest names are 'accuracy'"),
        ("RMSEE", {}, "nearest names are 'rmse'"),
        ("rock_auc", {}, "'roc_auc'"),
        ("map@0", {}, "k must be a whole number of 1 or more"),
        ("map@5", {"k": 6}, "already fixes k"),
        ("f1", {"beta": 2}, "f1 has no option 'beta'"),
        ("perplexity", {"shift": True}, "describes the data.*beside the metrics"),
        ("fbeta", {"beta": -1}, "beta must be"),
        ("f1", {"average": None}, "several numbers"),
        ("mse", {"multioutput": "raw_values"}, "several numbers"),
        ("map@3", {"average": False}, "several numbers"),
        ("mse", {"greater_is_better": True}, "has its own"),
        (sk.adjusted_rand_score, {}, "not one of evalkit's metrics"),
        (sk.f1_score, {"greater_is_better": True, "needs": "labels"}, "needs must be one of"),
        (3, {}, "a name or a function"),
    ],
)
def test_refusals(which, options, message):
    with pytest.raises(ValueError, match=message):
        ek.metric(which, **options)


def test_an_option_without_default_is_asked_for():
    with pytest.raises(ValueError, match="fbeta needs beta"):
        ek.evaluate([0, 1], [0, 1], "fbeta")
    with pytest.raises(ValueError, match="fbeta needs beta"):
        ek.metric("fbeta")([0, 1], [0, 1])


X, TRUE = make_classification(90, n_informative=4, n_classes=3, flip_y=0.2, random_state=0)
TAGS = np.c_[TRUE != 0, TRUE != 1].astype(int)


def fitted_for(name):
    """A model and a truth that scikit-learn's scorer of this name applies to."""
    if name.endswith("_samples"):
        return OneVsRestClassifier(LogisticRegression()).fit(X, TAGS), TAGS
    if ek.metric(name).needs == "value":
        return GammaRegressor().fit(X, TRUE + 1), TRUE + 1
    is_multiclass = name.endswith(("macro", "micro", "weighted", "ovr", "ovo")) or "top" in name
    y = TRUE if is_multiclass else TRUE % 2
    return LogisticRegression().fit(X, y), y


@pytest.mark.filterwarnings("ignore:Precision is", "ignore:The F-score is")
@pytest.mark.parametrize(
    "name",
    [n for n in sk.get_scorer_names() if "cluster" not in sk.get_scorer(n)._score_func.__module__],
)
def test_every_scorer_name_of_scikit_learn_gives_its_value(name):
    model, y = fitted_for(name)
    expected = sk.get_scorer(name)(model, X, y)
    method = "predict_proba" if ek.metric(name).needs in ("score", "proba") else "predict"
    assert ek.evaluate(y, getattr(model, method)(X), name)[name] == pytest.approx(expected)
    assert ek.integrations.sklearn.scorer(name)(model, X, y) == pytest.approx(expected)
    assert ek.metric(name).greater_is_better


@pytest.mark.parametrize(
    ("which", "name"),
    [
        ("RMSE", "rmse"),
        ("NDCG@3", "ndcg@3"),
        ("Sensitivity", "recall"),
        ("ppv", "precision"),
        ("auprc", "average_precision"),
        ("LogLoss", "log_loss"),
        ("FBeta(beta=2, average=macro)", "fbeta(beta=2, average='macro')"),
        (sk.f1_score, "f1"),
        (functools.partial(sk.fbeta_score, beta=2), "fbeta(beta=2)"),
    ],
)
def test_other_names(which, name):
    assert ek.metric(which).name == name


@pytest.mark.parametrize(
    "metric",
    [
        ek.cost(fp=2, fn=0.5),
        ek.metric("f1", zero_division=math.nan, pos_label="a, b)"),
        ek.metric("fbeta", beta=math.inf),
        ek.metric("qwk", labels=range(-1, 3)),
        ek.metric("qwk", labels=np.array(["low", "high"])),
        ek.metric("mae", multioutput=[1, 2.5]),
        ek.metric("ndcg@3", gain="exponential"),
        ek.metric("neg_pinball_loss", alpha=0.9),
    ],
    ids=repr,
)
def test_a_printed_key_names_its_metric(metric):
    again = ek.metric(metric.name)
    assert (again.greater_is_better, again._options.keys()) == (
        metric.greater_is_better,
        metric._options.keys(),
    )
    for key, value in metric._options.items():
        np.testing.assert_array_equal(again._options[key], value)


@pytest.mark.parametrize(
    "name", ["box", "overlap", "f1(", "f1(2)", "f1(average=print('x'))", "f1()()"]
)
def test_what_is_no_name(name):
    with pytest.raises(ValueError, match=r"no metric named|unreadable"):
        ek.metric(name)


def test_a_function_of_scikit_learn_with_traits_stays_the_users_own():
    own = ek.metric(sk.f1_score, greater_is_better=True, needs="label")
    assert pickle.loads(pickle.dumps(own)).name == "f1_score"


@pytest.mark.parametrize("name", ["error_rate", "auc", "log_loss", "recall"])
def test_neg_negates_the_value_and_its_interval(name):
    y, p = TRUE % 2, LogisticRegression().fit(X, TRUE % 2).predict_proba(X)[:, 1]
    negated = pickle.loads(pickle.dumps(ek.metric(f"neg_{name}")))
    plain, found = ek.evaluate(y, p, [name, negated], ci=0.9, n_resamples=200).values()
    assert (found, found.low, found.high) == pytest.approx((-plain, -plain.high, -plain.low))
    accumulator = ek.Accumulator(negated)
    accumulator.update(y, p)
    assert ek.from_dict(accumulator.to_dict()).result()[negated.name] == pytest.approx(-plain)
    first, second = (
        ek.compare(y, {"a": p[::-1], "b": p}, m, n_resamples=50)["b"] for m in (name, negated)
    )
    assert (second.difference, second.p_value) == pytest.approx((-first.difference, first.p_value))


def test_a_threshold_is_tuned_for_a_negated_metric():
    tuned, negated = (
        ek.tune_threshold(TRUE % 2, X[:, 0], name) for name in ("error_rate", "neg_error_rate")
    )
    assert (negated.threshold, negated.score) == (tuned.threshold, -tuned.score)


class Pair(NamedTuple):
    hits: Sums
    misses: Sums


def new_metric(name="new", plan=None, needs="value", **traits):
    def function(y_true, y_pred, *, scale=1, sample_weight=None):
        raise AssertionError

    plan = plan or (lambda scale: Plan(lambda rows: rows.sums(np.subtract), Sums.mean, (0, 1)))
    records.register(name, plan, needs=needs, greater_is_better=False, **traits)(function)
    return ek.metric(function)


@mock.patch.dict(records.RECORDS)
def test_mistakes_in_a_new_metric_fail_loudly():
    for name in ("mae", "logloss", "New", "neg_new"):
        with pytest.raises(TypeError, match="free name"):
            new_metric(name)
    with pytest.raises(TypeError, match="needs 'value' cannot read 'masks'"):
        new_metric(reads="masks")
    with pytest.raises(TypeError, match="does not take 'scale'"):
        new_metric("forgetful", lambda: None)
    summaries = {
        "pair": lambda rows: Pair(*[rows.sums(np.subtract)] * 2),
        "number": lambda rows: 1.0,
    }
    for name, reduce in summaries.items():
        metric = new_metric(name, lambda scale, reduce=reduce: Plan(reduce, lambda _: 0, (0, 1)))
        with pytest.raises(TypeError, match="in_batches="):
            ek.Accumulator(metric).update([1], [2])


def test_no_rule_tests_a_metrics_name():
    comparison = re.compile(r"\b_?record\.name (==|!=|in |not in )")
    sources = Path(ek.__file__).parent.rglob("*.py")
    assert [
        path.name for path in sources if comparison.search(path.read_text(encoding="utf-8"))
    ] == []


def test_iou_and_dice_are_metrics_of_masks_and_no_aliases():
    assert [ek.metric(name).name for name in ("IoU", "miou", "dice")] == ["iou", "iou", "dice"]
