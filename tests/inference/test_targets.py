"""Metrics that are best at a value, or at none."""

import pickle

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GridSearchCV

import evalkit as ek

from oracles import quietly

TRUE, NOISE = np.random.default_rng(0).normal(size=(2, 400))
NOISE -= NOISE.mean()


def test_what_a_metric_and_a_report_say():
    targets = {"bias": 0, "calibration_slope": 1, "interval_coverage(level=0.8)": 0.8}
    targets |= {"neg_calibration_slope": -1, "selection_rate": None}
    for name, target in targets.items():
        assert (ek.metric(name).target, ek.metric(name).greater_is_better) == (target, None)
    assert ek.metric("mae").target is None
    report = pickle.loads(pickle.dumps(ek.evaluate([1, 2], [2, 3], "bias")))
    assert str(report).splitlines()[-1].split() == ["bias", "1.0000", "near", "0"]


@pytest.mark.parametrize("ci_method", ["auto", "bootstrap"])
def test_a_comparison_is_of_the_distances(ci_method):
    shifts = {"old": 1, "nearer": -0.5, "mirrored": -1, "further": -2}
    models = {name: TRUE + NOISE + shift for name, shift in shifts.items()}
    found = pickle.loads(pickle.dumps(ek.compare(TRUE, models, "bias", ci_method=ci_method)))
    assert found.scores == pytest.approx(shifts)
    assert [own.difference for own in found.values()] == pytest.approx([-0.5, 0, 1], abs=1e-12)
    assert [own.verdict for own in found.values()] == ["better", "unclear", "worse"]
    assert all(own.low < own.difference < own.high for own in found.values())
    assert "nearer is better than old: its bias is 0.5000 nearer to 0" in str(found)


def test_a_certain_shift_within_the_noise_is_no_certain_gain():
    """Both are equally far from 0, and a test of their difference alone would always fire."""
    rng, alarms, covered = np.random.default_rng(1), 0, 0
    for _ in range(200):
        predicted = rng.normal(size=100)
        found = ek.compare(np.zeros(100), {"a": predicted - 0.01, "b": predicted + 0.01}, "bias")[
            "b"
        ]
        alarms, covered = (
            alarms + (found.verdict != "unclear"),
            covered + (found.low <= 0 <= found.high),
        )
    assert alarms <= 16
    assert covered >= 184


def test_learners_scorers_and_boosters_use_the_distance():
    def shifted(by):
        return ek.cross_validate(lambda X, y, new: new + by, TRUE + NOISE, TRUE, "bias", folds=10)

    learners = quietly(lambda: {"a": shifted(2), "b": shifted(-1)})
    found = ek.compare(TRUE, learners, "bias")["b"]
    assert (found.difference, found.verdict) == (pytest.approx(-1), "better")
    search = GridSearchCV(
        DummyRegressor(strategy="constant"),
        {"constant": [-3, 0.5, 2]},
        scoring=ek.integrations.sklearn.scorer("bias"),
    ).fit(TRUE[:, None], TRUE)
    assert search.best_params_ == {"constant": 0.5}
    assert search.best_score_ == pytest.approx(TRUE.mean() - 0.5)
    lightgbm = ek.integrations.lightgbm.metric("bias", api="sklearn")
    assert lightgbm([3, 4], [1, 2]) == ("bias_off_target", 2, False)
    assert ek.integrations.xgboost.metric("bias", api="sklearn")([3, 4], [1, 2]) == 2


def test_a_threshold_can_aim_at_a_target_or_keep_within_a_rate():
    true, scores = TRUE > 0, TRUE + NOISE
    flagged = ek.row_metric(lambda y, p: p, needs="label", target=0.25)
    assert ek.tune_threshold(true, scores, flagged).predict(scores).mean() == 0.25
    tuned = ek.tune_threshold(true, scores, "recall", at_most={"selection_rate": 0.1})
    assert 0.08 < tuned.predict(scores).mean() <= 0.1


@pytest.mark.parametrize(
    "use",
    [
        lambda m: ek.compare([0, 1], {"a": [0, 1], "b": [1, 1]}, m),
        lambda m: ek.tune_threshold([0, 1], [0.2, 0.7], m),
        lambda m: ek.blend([0, 1], {"a": [0.2, 0.7], "b": [0.3, 0.4]}, m),
        ek.integrations.sklearn.scorer,
        ek.integrations.lightgbm.metric,
        ek.integrations.xgboost.metric,
    ],
)
def test_a_metric_without_a_best_is_refused(use):
    with pytest.raises(ValueError, match="neither a direction nor a target"):
        use("selection_rate")


@pytest.mark.filterwarnings("ignore::UserWarning")  # of resamples in which the classes part
def test_a_strong_models_slope_is_surely_positive():
    rng = np.random.default_rng(0)
    logit = rng.normal(-4, 2.5, 600)
    true, risk = rng.random(600) < 1 / (1 + np.exp(-4 * logit)), 1 / (1 + np.exp(-logit))
    found = ek.evaluate(true, risk, "calibration_slope", ci=0.95, n_resamples=200)
    slope = found["calibration_slope"]
    assert (slope.method, 1 < slope.low < 4 < slope.high) == ("bootstrap", True)
