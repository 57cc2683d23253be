"""Every metric stays within its bounds and improves in its stated direction."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracles import quietly
from samples import CASES, DECIDING_CASES

pytestmark = pytest.mark.usefixtures("both_paths")
N_THREADS = 1  # test_invariance.py shows that threads change no bit of these metrics

# A few rows may hold one class only, or classes that do not overlap.
MAY_BE_UNDEFINED = ("auc", "recall@P%", "calibration_slope", "mcc", "npv")
# Their best value depends on the data.
SHORT_OF_THE_BOUND = ("dcg", "coverage_error", "precision@K", "recall@P%", "lift@P%", "net_benefit")
# Their best prediction is not a certain one.
OF_UNCERTAINTY = ("calibration_intercept", "calibration_slope", "interval_coverage")


def perfect_prediction(case, true):
    if case.form == "multiclass" and case.metric.needs != "label":
        return np.eye(3)[true]
    if case.form == "quantiles":
        return np.c_[true, true]
    return 2.0 * true - 1 if case.name == "hinge_loss" else true


@pytest.mark.parametrize("case", CASES, ids=repr)
@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(3, 12))
def test_within_bounds_under_wild_weights(case, seed, n):
    weights = 10 ** np.random.default_rng(seed).uniform(-25, 25, n)
    low, high = case.metric.bounds
    value = quietly(case.metric, *case.data(seed, n), sample_weight=weights)
    assert type(value) is float
    assert low <= value <= high or (case.name in MAY_BE_UNDEFINED and math.isnan(value))


@pytest.mark.parametrize(
    "case", [case for case in DECIDING_CASES if case.name not in OF_UNCERTAINTY], ids=repr
)
@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_a_perfect_prediction_wins_and_reaches_the_bound_exactly(case, seed):
    metric, (true, predicted) = case.metric, case.data(seed)
    weights = np.random.default_rng(seed).random(len(true))
    best = metric(true, perfect_prediction(case, true), sample_weight=weights)
    other = metric(true, predicted, sample_weight=weights)
    if metric.target is not None:
        assert best == metric.target != other
        return
    assert best > other if metric.greater_is_better else best < other
    if case.name in SHORT_OF_THE_BOUND or case.form == "soft":
        return
    if any(part in case.name for part in ("log_loss", "entropy", "perplexity")):  # they clip
        assert best == pytest.approx(metric.bounds[metric.greater_is_better], abs=1e-15)
    else:
        assert best == metric.bounds[metric.greater_is_better]
