"""`calibrate`, and the two measures of calibration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn import calibration as sk_calibration
from sklearn import metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import evalkit as ek
from evalkit._verbs.tuning import calibrate

import strategies as draws
from oracles import assert_same, quietly

METHODS = ["none", "temperature", "power", "clip", "logistic", "sigmoid", "isotonic"]


def calibrated(n, n_classes=2, seed=0):
    """Labels and the probabilities that they were drawn from."""
    rng = np.random.default_rng(seed)
    proba = softmax(1.2 * rng.standard_normal((n, n_classes)), 1)
    true = (proba.cumsum(1) < rng.random((n, 1))).sum(1)
    return true, proba[:, 1] if n_classes == 2 else proba


def bend(proba, power):
    bent = proba**power
    return bent / (bent + (1 - proba) ** power if proba.ndim == 1 else bent.sum(1, keepdims=True))


class Echo(ClassifierMixin, BaseEstimator):
    """A classifier whose decision values are its input."""

    def fit(self, scores, true):
        self.classes_ = np.unique(true)
        return self

    def decision_function(self, scores):
        return scores.squeeze()

    def predict(self, scores):
        return self.classes_[scores.argmax(1)]


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kind", ["proba", "score"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_agrees_with_scikit_learn(method, n_classes, kind, is_weighted):
    true, values = calibrated(800, n_classes)
    values = bend(values, 2) if kind == "proba" else (5 * logit(values)).round(1)
    true, seen, new = true[:400], values[:400], values[400:]
    weights = np.arange(400) % 4 if is_weighted else None
    oracle = sk_calibration.CalibratedClassifierCV(
        FrozenEstimator(Echo().fit(seen, true)), method=method
    )
    quietly(oracle.fit, seen.reshape(400, -1), true, sample_weight=weights)
    expected = oracle.predict_proba(new.reshape(400, -1))
    fitted = ek.calibrate(true, seen, method, input=kind, sample_weight=weights)
    np.testing.assert_allclose(
        fitted.predict(new),
        expected[:, 1] if n_classes == 2 else expected,
        rtol=0,
        atol=1e-5 if method == "sigmoid" else 1e-11,  # scikit-learn's optimiser stops at 1e-6
    )


def normalised(values):
    return values if values.ndim == 1 else values / values.sum(1, keepdims=True)


@pytest.mark.parametrize(
    ("method", "formula", "grid"),
    [
        ("temperature", lambda p, t: bend(p, 1 / t), np.geomspace(0.5, 8, 200)),
        ("power", lambda p, a: normalised(p**a), np.geomspace(0.1, 4, 200)),
        ("clip", lambda p, c: normalised(p.clip(c, 1 - c)), np.geomspace(1e-4, 0.5, 200)),
    ],
)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_parameter_methods_follow_their_formula_at_its_best(method, formula, grid, n_classes):
    true, proba = calibrated(500, n_classes)
    proba, weights = bend(proba, 2.5), np.arange(500) % 3
    fitted = ek.calibrate(true, proba, method, folds=None, sample_weight=weights)
    np.testing.assert_allclose(fitted.predict(proba), formula(proba, *fitted.parameters.values()))
    losses = [ek.log_loss(true, formula(proba, value), sample_weight=weights) for value in grid]
    assert fitted.after["log_loss"] <= min(losses) + 1e-9


def test_bent_probabilities_are_straightened():
    (true, proba), (new_true, new) = (calibrated(20_000, seed=seed) for seed in (0, 1))
    fitted = ek.calibrate(true, bend(proba, 3))
    best = sk.log_loss(new_true, new)
    assert sk.log_loss(new_true, bend(new, 3)) > best + 0.1
    assert sk.log_loss(new_true, fitted.predict(bend(new, 3))) < best + 0.003
    assert fitted.parameters == {"temperature": pytest.approx(3, rel=0.05)}


@pytest.mark.parametrize(("n", "n_classes"), [(100, 2), (2000, 2), (500, 3)])
def test_calibrated_input_is_left_alone(n, n_classes):
    true, proba = calibrated(n, n_classes)
    fitted = ek.calibrate(true, proba)
    assert (fitted.method, list(fitted.tried)) == ("none", METHODS)
    np.testing.assert_allclose(fitted.predict(proba), proba)


def test_the_logistic_curve_is_a_regression_on_the_log_odds():
    true, proba = calibrated(3000)
    logits = 2 * logit(proba) + 3
    oracle = LogisticRegression(C=1e9, tol=1e-9).fit(logits[:, None], true)
    expected = {"slope": oracle.coef_.item(), "intercept": oracle.intercept_.item()}
    for values, kind in ((expit(logits), "proba"), (logits, "logit")):
        fitted = ek.calibrate(true, values, "logistic", input=kind, folds=None)
        assert fitted.parameters == pytest.approx(expected, rel=0.01)  # Platt's targets differ


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kind", ["proba", "logit"])
def test_auto_undoes_the_resampling_of_a_class(n_classes, kind):
    true, proba = calibrated(6000, n_classes)
    proba = proba if n_classes > 2 else np.c_[1 - proba, proba]
    logits = np.log(proba) + np.log([1, 30, 4, 1][:n_classes])
    values = logits if kind == "logit" else softmax(logits, 1)
    fitted = ek.from_dict(ek.calibrate(true, values, input=kind).to_dict())
    assert fitted.method == "logistic"
    np.testing.assert_allclose(fitted.predict(values), proba, rtol=0.3)


def test_a_curve_that_flattens_low_risks_does_not_win_by_luck():
    rng = np.random.RandomState(3)
    logits = rng.normal(-5.5, 1.6, 100_000)
    true = rng.rand(len(logits)) < expit(logits)
    kept = true | (rng.rand(len(logits)) < 0.02)
    weights = np.where(true[kept], 1, 50)
    fitted = ek.calibrate(true[kept], expit(logits[kept] + np.log(50)), sample_weight=weights)
    assert fitted.tried["sigmoid"] < fitted.tried["logistic"]
    assert fitted.method == "logistic"


def test_what_is_reported_is_out_of_fold():
    true, proba = calibrated(300)
    proba, ids = bend(proba, 3), np.arange(300) % 3
    fitted = ek.calibrate(true, proba, "isotonic", folds=ids)
    alone = ek.calibrate(true[ids != 1], proba[ids != 1], "isotonic", folds=None)
    assert (fitted.oof_proba[ids == 1] == alone.predict(proba[ids == 1])).all()
    assert alone.oof_proba is None
    for found, values in ((fitted.before, proba), (fitted.after, fitted.oof_proba)):
        assert found == pytest.approx({name: ek.metric(name)(true, values) for name in found})


@pytest.mark.parametrize("method", ["auto", *METHODS])
@given(st.integers(2, 3), st.integers(6, 20), st.data())
def test_no_certainty_comes_out(method, n_classes, n, data):
    true = data.draw(draws.covering_codes(n, n_classes))
    certain = np.eye(n_classes)[data.draw(st.just(true) | draws.codes(n, n_classes))]
    proba = data.draw(st.just(certain) | draws.probability_rows(n, n_classes))
    fitted = ek.calibrate(true, proba, method, folds=2)
    for found in (fitted.oof_proba, fitted.predict(certain)):
        assert min(found.min(), (1 - found).min()) >= 1e-12
        np.testing.assert_allclose(found.sum(1), 1)


@pytest.mark.parametrize("method", METHODS)
def test_the_positive_class_may_be_the_first_column(method):
    true, proba = calibrated(200)
    words, columns = np.array(["well", "ill"])[true], np.stack([proba, 1 - proba], 1)
    expected = ek.calibrate(true, proba, method).predict(proba)
    fitted = ek.calibrate(words, columns, method, pos_label="ill")
    np.testing.assert_allclose(fitted.predict(columns)[:, 0], expected)
    np.testing.assert_allclose(fitted.predict(proba), expected)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e6), (-1, 0)])
def test_platt_scaling_does_not_mind_the_units(scale, offset):
    true, proba = calibrated(300)
    plain, moved = (
        ek.calibrate(true, scores, "sigmoid", input="score").predict(scores)
        for scores in (logit(proba), scale * logit(proba) + offset)
    )
    np.testing.assert_allclose(moved, plain, atol=1e-7)


@pytest.mark.parametrize("n", [30, 12_000])
@pytest.mark.parametrize("outlier", [0, 1e4, -1e15])
@pytest.mark.parametrize("gap", [1, 30])
@pytest.mark.parametrize("weight", [1, 1e6])
def test_platt_scaling_ends_where_its_loss_has_no_slope(n, outlier, gap, weight):
    true = np.arange(n) % 13 == 0
    scores, weights = np.random.default_rng(n).normal(gap * true), np.where(true, 1, weight)
    scores[1] += outlier
    line = ek.calibrate(true, scores, "sigmoid", input="score", sample_weight=weights, folds=None)
    negatives, positives = np.bincount(true, weights)
    target = np.where(true, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    fitted = expit(line.parameters["slope"] * scores + line.parameters["intercept"])
    for along in (weights, weights * scores):
        assert abs(along @ (fitted - target)) < 1e-7 * (abs(along) @ (fitted + target))


@pytest.mark.parametrize("n_folds", [3, 5, 7])
def test_auto_is_the_same_whatever_fits_it_remembers(n_folds, monkeypatch):
    true, proba = calibrated(150)
    proba, found = bend(proba, 3).round(2), []
    for most in (0, 4, 1000):
        monkeypatch.setattr(calibrate, "_MOST_REMEMBERED", most)
        found.append(ek.calibrate(true, proba, folds=n_folds).to_dict())
    assert found[0] == found[1] == found[2]


TRUE, PROBA = [0, 1] * 5, expit(np.arange(10) - 4.5)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((TRUE, logit(PROBA)), {}, "outside .* input='score'"),
        ((TRUE, PROBA, "power"), {"input": "score"}, "needs probabilities"),
        ((TRUE, PROBA, "platt"), {}, "method .*sigmoid"),
        ((TRUE, PROBA), {"folds": None}, "give folds, or name a method"),
        (([1] * 10, PROBA), {}, "one class only"),
        ((list("ab") * 5, PROBA), {}, "pos_label"),
        ((1 - np.eye(3), np.eye(3)), {}, "y_true is a matrix with 2 labels at row 0"),
        ((TRUE, np.append(PROBA[1:], np.inf)), {"input": "score"}, "y_proba .* row 9"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        ek.calibrate(*arguments, **options)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@given(draws.SIZES, st.sampled_from([1, 2, 4, 8]), st.data())
def test_the_curve_is_scikit_learns(strategy, n, n_bins, data):
    true = data.draw(draws.covering_codes(n, 2))
    proba = data.draw(draws.codes(n, data.draw(st.sampled_from([3, 33])))) / 32
    options = {"n_bins": n_bins, "strategy": strategy}
    assert_same(
        ek.calibration_curve(true, proba, **options),
        sk_calibration.calibration_curve(true, proba, **options),
    )


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_weights_are_repetitions_and_constant_predictions_are_one_bin(strategy):
    (true, proba), weights = calibrated(200), np.arange(200) % 4
    assert_same(
        ek.calibration_curve(true, proba, strategy=strategy, sample_weight=weights),
        sk_calibration.calibration_curve(
            true.repeat(weights), proba.repeat(weights), strategy=strategy
        ),
    )
    assert_same(ek.calibration_curve([0, 1], [0.3, 0.3], strategy=strategy), ([0.5], [0.3]))


def test_ece_weighs_the_bins_and_puts_one_in_the_last():
    found = ek.expected_calibration_error([0, 1, 1, 0], [0.0, 0.95, 0.95, 1.0])
    assert found == pytest.approx(3 / 4 * (2.9 / 3 - 2 / 3))


def test_many_classes_are_judged_by_the_top_label():
    true, proba = calibrated(300, 4)
    expected = ek.expected_calibration_error(true == proba.argmax(1), proba.max(1))
    assert ek.expected_calibration_error(true, proba) == pytest.approx(expected)


@pytest.mark.parametrize("function", [ek.calibration_curve, ek.expected_calibration_error])
def test_the_positive_class_is_never_guessed(function):
    words = np.array(["well", "ill"])[TRUE]
    assert_same(function(words, PROBA, pos_label="ill"), function(TRUE, PROBA))
    with pytest.raises(ValueError, match="pos_label"):
        function(words, PROBA)


@pytest.mark.parametrize("options", [{"n_bins": 0}, {"n_bins": 10**12}, {"strategy": "equal"}])
def test_bad_bins(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ek.calibration_curve(TRUE, PROBA, **options)


def test_isotonic_corners_that_are_denormals_apart():
    true, scores = [0, 0, 1, 1], 5e-324 * np.array([0, 2, 4, 6])
    fitted = ek.calibrate(true, scores, "isotonic", folds=2)
    low, between, high = fitted.predict(5e-324 * np.array([2, 3, 4]))
    assert low < between == pytest.approx((low + high) / 2)


@pytest.mark.parametrize("method", ["logistic", "sigmoid"])
def test_normalised_weights_undo_down_sampling_as_the_raw_ones_do(method):
    true, proba = calibrated(400)
    weights = np.where(true == 1, 1, 500.0)
    raw, normalised = (
        ek.calibrate(true, proba, method, sample_weight=own).predict(proba)
        for own in (weights, weights / weights.mean())
    )
    np.testing.assert_allclose(normalised, raw, rtol=1e-5)
