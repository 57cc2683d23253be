"""Paired tests against their definitions, and what a comparison says."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import evalkit as ek
from evalkit._core.intervals import holm

import strategies
from oracles import delong_covariance, quietly
from samples import DECIDING_CASES


def models(n=600, strengths=(1, 2)):
    rng = np.random.default_rng(0)
    true, shared = rng.integers(2, size=n), rng.standard_normal(n)
    margins = [s * (true - 0.5) + shared + 0.3 * rng.standard_normal(n) for s in strengths]
    return true, {name: 1 / (1 + np.exp(-m)) for name, m in zip("abcd", margins)}


@given(data=st.data(), n=strategies.SIZES)
def test_paired_delong_is_its_definition(data, n):
    true = np.append(data.draw(strategies.codes(n, 2)), [0, 0, 1, 1])
    a, b = (data.draw(strategies.scores(n + 4)) for _ in "ab")
    found = quietly(ek.compare, true, {"a": a, "b": b}, "auc")["b"]
    variance = np.array([-1, 1]) @ delong_covariance(true, [a, b]) @ [-1, 1]
    assert found.method == "delong"
    assert found.difference == pytest.approx(ek.roc_auc_score(true, b) - ek.roc_auc_score(true, a))
    assert found.stderr**2 == pytest.approx(variance, abs=1e-12)
    if variance > 1e-12:
        assert found.p_value == pytest.approx(
            2 * stats.norm.sf(abs(found.difference) / variance**0.5)
        )


def test_procs_paired_test(public_data):
    patients = pd.read_csv(public_data / "aSAH.csv")
    found = ek.compare(patients.outcome, patients[["s100b", "wfns"]], "auc", pos_label="Poor")[
        "wfns"
    ]
    published = 0.0271757822291882, 0.0104061769564846, 0.174214419249478
    assert (found.p_value, found.low, found.high) == pytest.approx(published, abs=1e-12)


def score_statistic(gains, losses, n, delta):
    """Tango's statistic, with the constrained likelihood maximised numerically."""
    counts = [gains, losses, n - gains - losses]

    def surprise(lost):
        return -np.dot(counts, np.log([lost + delta, lost, 1 - 2 * lost - delta]))

    ends = max(0, -delta), (1 - delta) / 2
    lost = optimize.minimize_scalar(surprise, bounds=ends, options={"xatol": 1e-12}).x
    return (gains - losses - n * delta) / math.sqrt(n * (2 * lost + delta * (1 - delta)))


@given(gains=st.integers(0, 30), losses=st.integers(0, 30), ties=st.integers(1, 50))
def test_mcnemar_is_the_binomial_test_with_tangos_interval(gains, losses, ties):
    n = gains + losses + ties
    a, b = np.repeat([[0, 1, 1], [1, 0, 1]], [gains, losses, ties], axis=1)
    found = quietly(ek.compare, np.ones(n, int), {"a": a, "b": b}, "accuracy")["b"]
    expected = stats.binomtest(gains, gains + losses).pvalue if gains + losses else 1
    assert (found.method, found.p_value) == ("mcnemar", pytest.approx(expected))
    assert found.difference == pytest.approx((gains - losses) / n)
    reached = [score_statistic(gains, losses, n, limit) for limit in (found.low, found.high)]
    assert reached == pytest.approx([1.959964, -1.959964], abs=1e-4)

    errors = quietly(ek.compare, np.ones(n, int), {"a": a, "b": b}, "error_rate")["b"]
    assert (errors.low, errors.high, errors.p_value) == (-found.high, -found.low, found.p_value)


def test_every_row_changing_sides_reaches_the_bound():
    found = ek.compare([0, 1] * 5, {"a": [1, 0] * 5, "b": [0, 1] * 5}, "accuracy")["b"]
    assert (found.difference, found.high, found.p_value) == (1, 1, pytest.approx(2**-9))
    assert found.low == pytest.approx(2 * 10 / (10 + 1.959964**2) - 1, abs=1e-6)


@pytest.mark.parametrize("name", ["auc", "accuracy"])
def test_the_paired_bootstrap_agrees_with_the_closed_form(name):
    data = models(3000, (1, 1.05))
    closed = ek.compare(*data, name)["b"]
    drawn = ek.compare(*data, name, ci_method="bootstrap", n_resamples=4000)["b"]
    assert drawn.method == "bootstrap"
    assert (drawn.low, drawn.high) == pytest.approx(
        (closed.low, closed.high), abs=0.1 * closed.stderr
    )


def test_a_mean_loss_gets_the_paired_t_test():
    true, predictions = models(300, (1, 1.05))
    found = ek.compare(true, predictions, "brier", n_resamples=10_000)["b"]
    expected = stats.ttest_rel(*((predictions[name] - true) ** 2 for name in "ba"))
    limits = tuple(expected.confidence_interval())
    assert (found.low, found.high) == pytest.approx(limits, abs=0.05 * found.stderr)
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.015)


@pytest.mark.parametrize("case", DECIDING_CASES, ids=repr)
@pytest.mark.parametrize("options", [{}, {"clusters": np.arange(120) // 2}], ids=len)
def test_identical_predictions_cannot_be_told_apart(case, options):
    true, predicted = case.data(n=120)
    both = {"a": predicted, "b": predicted.copy()}
    comparison = quietly(ek.compare, true, both, case.metric, n_resamples=20, **options)
    found = comparison["b"]
    assert (found.difference, found.stderr, found.p_value, found.p_adjusted) == (0, 0, 1, 1)
    assert found.low <= 0 <= found.high
    assert "cannot tell" in str(comparison)


@pytest.mark.parametrize("name", ["hinge_loss", "log_loss", "f1", "recall", "auc", "accuracy"])
def test_weights_and_clusters_are_paired_too(name):
    true, predictions = models(300)
    weights = np.arange(300) % 3 + 1
    options = {"ci_method": "bootstrap", "n_resamples": 200}
    assert ek.compare(true, predictions, name, sample_weight=weights)["b"].method == "bootstrap"
    once = ek.compare(true, predictions, name, sample_weight=weights, **options)["b"]
    copies = {model: scores.repeat(weights) for model, scores in predictions.items()}
    users = np.arange(300).repeat(weights)
    copied = ek.compare(true.repeat(weights), copies, name, clusters=users, **options)
    assert (once.method, once.p_value < 0.01) == ("bootstrap", True)
    assert (copied["b"].low, copied["b"].high) == pytest.approx((once.low, once.high))


def test_rounding_is_no_difference():
    true = np.random.default_rng(0).random(500)
    found = ek.compare(true, {"a": true + 0.1, "b": true - 0.1}, "mae")["b"]
    assert (found.difference, found.p_value) == (0, 1)


def test_a_constant_gap_on_few_rows_is_not_certain():
    with pytest.warns(UserWarning, match="Too few rows.*no width"):
        found = ek.compare([0.5] * 4, {"a": [2.5] * 4, "b": [1.5] * 4}, "mae")["b"]
    assert found.difference == -1
    assert 0.125 <= found.p_value < 0.16  # 2 of the 16 ways to swap, as 1,000 draws show it


def test_an_undefined_metric_is_no_evidence():
    comparison = quietly(ek.compare, [0] * 20, {"a": [0.2] * 20, "b": [0.4] * 20}, "auc")
    assert (comparison["b"].low, comparison["b"].high, comparison["b"].p_value) == (-1, 1, 1)
    assert "auc is undefined" in str(comparison)


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6, 0.7])) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
    comparison = ek.compare(*models(strengths=(1, 1.05, 2, 0.9)), "auc")
    found = list(comparison.values())
    assert [d.p_adjusted for d in found] == list(holm(np.array([d.p_value for d in found])))


@pytest.mark.parametrize(("name", "side"), [("auc", "higher"), ("log_loss", "lower")])
def test_the_verdict_minds_the_direction(name, side):
    comparison = ek.compare(*models(strengths=(1, 2, 0.2, 1)), name)
    better, worse, same = str(comparison).splitlines()[-3:]
    assert better.startswith(f"b is better than a: its {name} is 0.")
    assert worse.startswith("a is better than c")
    assert f"{side} (adjusted p < 0.0001)" in better
    assert same.startswith("The data cannot tell whether d or a is better")
    assert (comparison.baseline, list(comparison), list(comparison.scores)) == (
        "a",
        ["b", "c", "d"],
        list("abcd"),
    )
    with pytest.raises(KeyError, match="is the baseline"):
        comparison["a"]


@pytest.mark.parametrize(
    ("predictions", "metric", "message"),
    [
        ({"a": [0, 1]}, "f1", "two or more models"),
        ([[0, 1], [1, 1]], "f1", "must name"),
        ({"a": [0, 1], "b": [0]}, "f1", r"predictions\['b'\].*has 2 rows but y_pred has 1"),
        ({"a": [0, 1], "b": [0.5, math.nan]}, "auc", r"predictions\['b'\].*missing value at row 1"),
        ({"a": [0, 1], "b": [0, 1]}, None, "metric"),
    ],
)
def test_bad_input(predictions, metric, message):
    with pytest.raises(ValueError, match=message):
        ek.compare([0, 1], predictions, metric)


def test_models_must_agree_on_the_task():
    true, both = ["x", "y"] * 9, {"a": ["x", "y"] * 9, "b": ["x", "y", "z"] * 6}
    with pytest.raises(ValueError, match="say which with task="):
        ek.compare(true, both, "accuracy")
    assert ek.compare(true, both, "accuracy", task="multiclass")["b"].difference < 0


@pytest.mark.parametrize("name", ["auc", "gini"])
@pytest.mark.parametrize("strengths", [(1, 2), (5, 6)], ids=["ordinary", "nearly perfect"])
def test_a_negated_area_has_the_mirrored_interval(name, strengths):
    true, scores = models(200, strengths)
    plain, negated = (ek.compare(true, scores, key)["b"] for key in (name, f"neg_{name}"))
    mirrored = -plain.difference, -plain.high, -plain.low, plain.p_value
    found = negated.difference, negated.low, negated.high, negated.p_value
    assert found == pytest.approx(mirrored)
    assert (negated.verdict, negated.no_worse) == (plain.verdict, plain.no_worse)


@pytest.mark.parametrize("container", [np.array, pd.Series])
def test_the_metrics_may_come_in_an_array(container):
    assert list(ek.compare(*models(), container(["auc", "accuracy"])).metrics) == [
        "auc",
        "accuracy",
    ]


@pytest.mark.parametrize("metric", [None, []])
def test_no_default_set_is_offered_where_there_is_none(metric):
    with pytest.raises(ValueError, match=r"name at least one\.$"):
        ek.compare(*models(), metric)


def test_equal_models_seldom_differ_in_their_greatest_error():
    rng, n_alarms = np.random.default_rng(0), 0
    for _ in range(40):
        models = dict(zip("ab", rng.normal(size=(2, 1200))))
        found = ek.compare(np.zeros(1200), models, "max_error", n_resamples=100)
        n_alarms += "is better than" in str(found)
    assert n_alarms <= 4
