"""Every metric stays within its bounds and improves in its stated direction."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracles import quietly
from samples import CASES

pytestmark = [
    pytest.mark.usefixtures("both_paths"),
    pytest.mark.parametrize("case", CASES, ids=repr),
]


def perfect_prediction(case, true):
    if case.form == "multiclass" and case.metric.needs != "label":
        return np.eye(3)[true]
    return 2.0 * true - 1 if case.name == "hinge_loss" else true


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(3, 12))
def test_within_bounds_under_wild_weights(case, seed, n):
    weights = 10 ** np.random.default_rng(seed).uniform(-25, 25, n)
    low, high = case.metric.bounds
    value = quietly(case.metric, *case.data(seed, n), sample_weight=weights)
    assert type(value) is float
    assert low <= value <= high or (case.name == "auc" and math.isnan(value))


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_a_perfect_prediction_wins_and_reaches_the_bound_exactly(case, seed):
    metric, (true, predicted) = case.metric, case.data(seed)
    weights = np.random.default_rng(seed).random(len(true))
    best = metric(true, perfect_prediction(case, true), sample_weight=weights)
    other = metric(true, predicted, sample_weight=weights)
    assert best > other if metric.greater_is_better else best < other
    if "log_loss" in case.name:  # clipping leaves a trace
        assert best == pytest.approx(metric.bounds[metric.greater_is_better], abs=1e-15)
    elif case.name not in (
        "dcg",
        "coverage_error",
        "precision@K",
    ):  # their best depends on the data
        assert best == metric.bounds[metric.greater_is_better]
