"""The metrics of competitions, against scipy, scikit-learn or a plain loop."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn import metrics as sk

import evalkit as ek

import strategies as draws
from oracles import assert_same, quietly

pytestmark = pytest.mark.usefixtures("both_paths")

SHARES = st.sampled_from([0.01, 0.1, 0.25, 0.5, 1.0])


@st.composite
def values(draw, low=-4):
    n = draw(draws.SIZES)
    true, predicted = (draw(draws.vectors(n, st.integers(low, 4))) for _ in range(2))
    return true, predicted / 2, draw(draws.weights(n))


@st.composite
def scored(draw, scores=draws.scores):
    n = draw(draws.SIZES)
    true, weights = draw(draws.covering_codes(n, 2)), draw(draws.weights(n))
    assume(np.bincount(true, weights).all())
    return true, draw(scores(n)), weights


def repeated(weights, *columns):
    """Weights are whole numbers of eighths."""
    return columns if weights is None else [c.repeat((8 * weights).astype(int)) for c in columns]


@given(values())
def test_errors_equal_a_plain_loop(sample):
    true, predicted, weights = sample
    rows = list(zip(*repeated(weights, true, predicted)))
    sizes = sum(abs(y) for y, _ in rows)
    expected = {
        "smape": np.mean([2 * abs(y - p) / (abs(y) + abs(p)) if y or p else 0 for y, p in rows]),
        "wape": sum(abs(y - p) for y, p in rows) / sizes if sizes else math.nan,
        "rmspe": np.mean([(1 - p / y) ** 2 if y else math.nan for y, p in rows]) ** 0.5,
        "bias": np.mean([p - y for y, p in rows]),
        "huber(delta=1.5)": np.mean([special.huber(1.5, y - p) for y, p in rows]),
    }
    found = quietly(ek.evaluate, true, predicted, list(expected), sample_weight=weights)
    assert dict(found) == pytest.approx(expected, nan_ok=True)


@given(values(), st.sampled_from([0, 1e9]), st.sampled_from([1, 2.0**-600, 2.0**600]))
def test_correlations_equal_scipys_at_any_offset_and_scale(sample, offset, scale):
    true, predicted, weights = sample
    x, y = repeated(weights, true, predicted)
    moved = (true + offset) * scale, (predicted - offset) / scale
    for ours, theirs in (
        (ek.pearson_correlation, stats.pearsonr),
        (ek.spearman_correlation, stats.spearmanr),
    ):
        if np.ptp(x) and np.ptp(y):
            assert_same(ours(*moved, sample_weight=weights), theirs(x, y)[0])
        else:
            with pytest.warns(ek.UndefinedMetricWarning, match="constant"):
                assert math.isnan(ours(*moved, sample_weight=weights))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8])
def test_long_columns_rank_as_scipy_ranks_them(dtype):
    true, noise = np.random.default_rng(0).normal(size=(2, 5000))
    true, predicted = (abs(20 * column).astype(dtype) for column in (true, true + noise))
    if dtype is not np.uint8:
        predicted -= 9
    assert_same(ek.spearman_correlation(true, predicted), stats.spearmanr(true, predicted)[0])


def test_correlations_of_several_outputs_are_by_column():
    true, predicted = np.random.default_rng(0).integers(9, size=(2, 40, 3))
    each = [stats.spearmanr(y, p)[0] for y, p in zip(true.T, predicted.T)]
    assert_same(ek.spearman_correlation(true, predicted, multioutput="raw_values"), np.array(each))
    assert_same(ek.spearman_correlation(true, predicted), np.mean(each))


def lorenz_area(true, scores):
    """Between the diagonal and the share of the truth, with a straight line across each tie."""
    ties = [true[scores == score] for score in np.unique(scores)[::-1]]
    x, y = (np.cumsum([0, *map(size, ties)]) for size in (len, sum))
    return sk.auc(x / x[-1], y / y[-1]) - 0.5


@given(values(low=0))
def test_gini_is_the_ratio_of_lorenz_areas(sample):
    true, scores, weights = sample
    y, p = repeated(weights, true, scores)
    assume(np.ptp(y))
    expected = lorenz_area(y, p) / lorenz_area(y, y)
    assert_same(ek.normalized_gini(true, scores, sample_weight=weights), expected)
    assert_same(ek.normalized_gini(true + 1e9, scores, sample_weight=weights), expected)
    report = ek.evaluate(true, scores, "gini", sample_weight=weights)
    assert_same(float(report["gini"]), expected)
    assert report.task == ("binary" if len(set(true)) == 2 else "regression")


@pytest.mark.parametrize("n", [40, 2000])
def test_binary_gini_has_the_interval_and_the_test_of_auc(n):
    rng = np.random.default_rng(0)
    true = np.arange(n) % 2
    models = {"a": rng.normal(true), "b": rng.normal(2 * true)}
    gini, auc = ek.evaluate(true, models["b"], ["gini", "auc"], ci=0.95).values()
    assert (gini, gini.low, gini.high) == pytest.approx(2 * np.array([auc, auc.low, auc.high]) - 1)
    gini, auc = (found["b"] for found in ek.compare(true, models, ["gini", "auc"]).metrics.values())
    assert (gini.low, gini.high, gini.p_value) == pytest.approx(
        (2 * auc.low, 2 * auc.high, auc.p_value)
    )


@given(scored())
def test_ks_equals_scipys(sample):
    true, scores, weights = sample
    y, p = repeated(weights, true, scores)
    expected = stats.ks_2samp(p[y == 1], p[y == 0], method="asymp")[0] if len(y) > 2 else None
    assume(expected is not None)
    assert_same(ek.ks_statistic(true, scores, sample_weight=weights), expected)


@given(scored(), SHARES)
def test_the_top_share_counts_ties_pro_rata(sample, share):
    true, scores, weights = sample
    y, p = repeated(weights, true, scores)
    room, hits = share * len(y), 0
    for score in np.unique(p)[::-1]:
        taken = min(room, np.sum(p == score))
        hits, room = hits + taken * y[p == score].mean(), room - taken
    precision = hits / (share * len(y))
    names = [f"{name}@{100 * share:g}%" for name in ("precision", "recall", "lift")]
    found = ek.evaluate(true, scores, names, sample_weight=weights, input="score")
    assert list(found.values()) == pytest.approx([precision, hits / y.sum(), precision / y.mean()])


@given(scored(), st.sampled_from(["0", "0.5", "0.7", "0.9", "1"]))
def test_recall_at_specificity_is_the_best_attained(sample, wanted):
    true, scores, weights = sample
    y, p = repeated(weights, true, scores)
    negatives = p[y == 0]
    allowed = [
        t for t in p if Fraction(int(np.sum(negatives < t)), len(negatives)) >= Fraction(wanted)
    ]
    expected = max((np.mean(p[y == 1] >= t) for t in allowed), default=0.0)
    found = ek.recall_at_specificity(true, scores, specificity=float(wanted), sample_weight=weights)
    assert_same(found, expected)


@given(scored(draws.probabilities), st.sampled_from([0, 0.25, 0.6]))
def test_net_benefit_and_the_rates_follow_from_the_confusion_matrix(sample, threshold):
    true, risk, weights = sample
    tn, fp, fn, tp = sk.confusion_matrix(true, risk >= threshold, sample_weight=weights).ravel()
    n = tn + fp + fn + tp
    expected = {
        "net_benefit": (tp - fp * threshold / (1 - threshold)) / n,
        "fpr": fp / (fp + tn),
        "selection_rate": (tp + fp) / n,
    }
    options = {"threshold": threshold, "sample_weight": weights}
    assert dict(ek.evaluate(true, risk, list(expected), **options)) == pytest.approx(expected)
    own = ek.metric("net_benefit", threshold=threshold)
    (value,) = ek.evaluate(true, risk, own, threshold=0.9, sample_weight=weights).values()
    assert value == pytest.approx(expected["net_benefit"])


@given(st.integers(0, 999), st.sampled_from([0.1, 1, 8]))
def test_calibration_slope_maximises_the_likelihood(seed, stretch):
    rng = np.random.default_rng(seed)
    logits, weights = rng.normal(size=80), rng.integers(4, size=80)
    true, shown = rng.random(80) < special.expit(logits), stretch * logits + 1
    design = np.c_[np.ones(80), shown]
    score = lambda b: design.T @ (weights * (true - special.expit(design @ b)))  # noqa: E731
    expected = optimize.root(score, [0, 0], tol=1e-12).x[1]
    report = ek.evaluate(true, shown, "calibration_slope", input="logit", sample_weight=weights)
    assert report["calibration_slope"] == pytest.approx(expected, rel=1e-7)
    found = ek.calibration_slope(true, special.expit(shown), sample_weight=weights)
    assert found == pytest.approx(expected, rel=1e-4)  # probabilities near 1 lose digits


def test_certain_probabilities_in_the_calibration_slope():
    true, risk = [0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4
    assert ek.calibration_slope([*true, 0, 1], [*risk, 0, 1]) == pytest.approx(0.5)
    for data in (([*true, 1], [*risk, 0]), ([0, 1], [0.2, 0.8]), ([0, 1], [0.5, 0.5])):
        with pytest.warns(ek.UndefinedMetricWarning, match="no finite value"):
            assert math.isnan(ek.calibration_slope(*data))


@given(st.integers(0, 999))
def test_binary_cross_entropy_of_labels_soft_truth_and_logits(seed):
    rng = np.random.default_rng(seed)
    soft, logits, weights = rng.random((20, 3)), rng.normal(size=(20, 3)), rng.random(20)
    hard, p = (soft > 0.3).astype(int), special.expit(logits)
    by_label = [
        sk.log_loss(y, q, sample_weight=weights, labels=[0, 1]) for y, q in zip(hard.T, p.T)
    ]
    assert_same(ek.binary_cross_entropy(hard, p, sample_weight=weights), np.mean(by_label))
    for true in (hard, soft):
        losses = np.logaddexp(0, 100 * logits) - true * 100 * logits
        found = ek.evaluate(true, 100 * logits, "bce", input="logit", sample_weight=weights)
        assert_same(float(found["bce"]), np.average(losses.mean(1), weights=weights))


@given(st.integers(0, 999), st.integers(1, 6))
def test_class_scores_rank_as_a_long_table_does(seed, k):
    rng = np.random.default_rng(seed)
    true, scores = rng.permutation(20) % 4, rng.integers(4, size=(20, 4)) + 0.5
    names = [f"{name}@{k}" for name in ("map", "ndcg", "mrr", "precision", "recall", "hit_rate")]
    grades, query = np.eye(4)[true].ravel(), np.arange(20).repeat(4)
    expected = dict(ek.evaluate(grades, scores.ravel(), names, query=query))
    words = np.array(list("abcd"))[true]
    report = ek.evaluate(words, scores, [*names, "accuracy"])
    assert {name: report[name] for name in names} == pytest.approx(expected)
    assert report.task == "multiclass"
    assert ek.map_at_k(words, scores, k) == pytest.approx(expected[names[0]])
    batches = ek.Accumulator(names)
    for rows in np.split(np.argsort(true), 4):
        batches.update(words[rows], scores[rows])
    assert dict(batches.result()) == pytest.approx(expected)


def test_class_scores_with_named_columns_whole_values_and_groups():
    true, hard = ["b", "a", "b"], np.eye(3)[[0, 0, 2]]
    report = ek.evaluate(true, hard, "map@2", labels=["b", "a", "c"], by=[0, 1, 1])
    assert (report["map@2"], report.groups[1]["map@2"]) == (0.5, 0.25)
    with pytest.raises(ValueError, match="give each row a list"):  # whole numbers may be items
        ek.evaluate([0, 1], [[1, 0, 2], [2, 1, 0]], "map@2")
    assert ek.evaluate([0, 1, 2], np.eye(3, dtype=int) * 7, "map@2", input="score")["map@2"] == 1


def test_a_later_batch_can_turn_classes_into_amounts():
    for name, last in (("gini", 7), ("binary_cross_entropy", 0.5)):
        true, predicted = np.array([0, 1, 0, 1, last, 0]), np.array([1, 4, 2, 3, 5, 6]) / 8
        batches = ek.Accumulator(name)
        batches.update(true[:4], predicted[:4])
        assert batches.result().task == "binary"
        batches.update(true[4:], predicted[4:])
        assert batches.result()[name] == pytest.approx(ek.metric(name)(true, predicted))


@pytest.mark.parametrize(
    ("name", "true", "predicted", "message"),
    [
        ("gini", [3, -1, 2], [1, 2, 3], "out of range at row 1"),
        ("gini", [0, 1, 2], np.eye(3), "for two classes"),
        ("net_benefit", [0, 1, 2], np.eye(3), "for two classes"),
        ("calibration_slope", [0, 1, 2], np.eye(3), "for two classes"),
        ("binary_cross_entropy", [0.5, 1.5], [0.5, 0.5], r"outside \[0, 1\] at row 1"),
        ("selection_rate", [0, 1, 2], [0, 1, 1], "the same for any model"),
        ("lift@0%", [0, 1], [0.1, 0.2], "share must be"),
        ("lift@5%(share=0.1)", [0, 1], [0.1, 0.2], "gives share twice"),
    ],
)
def test_refusals(name, true, predicted, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(true, predicted, name)


@pytest.mark.parametrize("share", [0.001, 0.07, 1 / 8, 1e-7])
def test_a_shares_name_makes_it_again(share):
    name = ek.metric("lift_at_top", share=share).name
    assert ek.metric(name)._options == {"share": share}


def test_published_values(public_data):
    pima = pd.read_csv(public_data / "pima.csv")
    names = ["ks", "gini", "recall_at_specificity", "calibration_slope", "net_benefit"]
    found = ek.evaluate(pima.y, pima.p, names, threshold=0.2)
    expected = [0.5849755, 0.7317645, 0.5963303, 0.9533819, 0.2417169]  # R, Hmisc, pROC, dcurves
    assert list(found.values()) == pytest.approx(expected, abs=1e-6)


def test_net_benefit_is_compared_at_one_threshold_only():
    true, models = [0, 1] * 20, {"a": [0.3, 0.5] * 20, "b": [0.3, 0.5] * 20}
    with pytest.raises(ValueError, match="do not compare"):
        ek.compare(true, models, "net_benefit", threshold={"a": 0.2, "b": 0.6})
    with pytest.raises(ValueError, match="yours to set"):
        ek.tune_threshold(true, models["a"], "net_benefit")
