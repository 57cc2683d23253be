import functools
import math

import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import evalkit as ek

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
