"""The calibration intercept and the ratio of observed to expected events."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import evalkit as ek

BOTH = ["calibration_intercept", "oe_ratio"]


def patients(seed, n=200, base=-1.0, shift=0.0):
    rng = np.random.default_rng(seed)
    odds = rng.normal(base, 1.5, n)
    true = rng.random(n) < special.expit(odds + shift)
    true[:2] = False, True
    return true * 1, odds, rng.lognormal(size=n)


def solved(true, odds, weights):
    def excess(shift):
        sign = 2 * true - 1
        return weights @ (sign * special.expit(-sign * (odds + shift)))

    return optimize.brentq(excess, -700, 700, xtol=1e-13)


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(2, 80), st.floats(0.01, 4), st.floats(-300, 300))
def test_the_values_are_those_of_a_plain_solver(seed, n, stretch, shift):
    true, odds, weights = patients(seed, n)
    odds = stretch * odds + shift
    found = ek.evaluate(true, odds, BOTH, input="logit", sample_weight=weights)
    assert found[BOTH[0]] == pytest.approx(solved(true, odds, weights), abs=1e-7)
    assert found[BOTH[1]] == pytest.approx(weights @ true / (weights @ special.expit(odds)))


@pytest.mark.parametrize("is_clustered", [False, True])
def test_the_intercept_and_its_error_are_those_of_statsmodels(is_clustered):
    sm = pytest.importorskip("statsmodels.api")
    true, odds, _ = patients(0, shift=-1)
    clusters = np.arange(200) // (5 if is_clustered else 1)
    model = sm.GLM(true, np.ones(200), sm.families.Binomial(), offset=odds)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": clusters, "use_correction": False})
    options = {"clusters": clusters} if is_clustered else {}
    found = ek.evaluate(true, special.expit(odds), BOTH, ci=0.95, **options)[BOTH[0]]
    assert (found, found.stderr) == pytest.approx((fit.params[0], fit.bse[0]), rel=1e-6)


def test_the_other_class_has_its_own_values():
    true, odds, _ = patients(1, shift=1)
    words, risk = np.array(["well", "ill"])[true], special.expit(odds)
    columns = np.c_[risk, 1 - risk]
    ill, well = (ek.evaluate(words, columns, BOTH, pos_label=own) for own in ("ill", "well"))
    assert ill[BOTH[0]] == pytest.approx(ek.calibration_intercept(true, risk))
    assert well[BOTH[0]] == pytest.approx(-ill[BOTH[0]])
    assert well[BOTH[1]] == pytest.approx((1 - true).sum() / (1 - risk).sum())
    for name in BOTH:
        with pytest.raises(ValueError, match="pos_label"):
            ek.evaluate(words, columns, name)
        with pytest.raises(ValueError, match="for two classes"):
            ek.evaluate([0, 1, 2], np.eye(3), name)


def test_a_certain_probability_is_the_limit_of_those_near_it():
    true, risk = [0, 0, 0, 1, 1, 0, 1], np.array([0.2, 0.5, 0.6, 0.7, 0, 0, 1])
    near = ek.calibration_intercept(true, risk.clip(1e-13, 1 - 1e-13))
    assert ek.calibration_intercept(true, risk) == pytest.approx(near, abs=1e-10)


@pytest.mark.parametrize(
    ("metric", "true", "risk"),
    [
        (ek.calibration_intercept, [0, 0], [0.2, 0.4]),
        (ek.calibration_intercept, [1, 1], [0.2, 0.4]),
        (ek.calibration_intercept, [0, 1], [0.0, 1.0]),
        (ek.calibration_intercept, [0, 1, 1], [0.5, 0.0, 0.5]),
        (ek.oe_ratio, [0, 1], [0.0, 0.0]),
    ],
)
def test_undefined_values(metric, true, risk):
    with pytest.warns(ek.UndefinedMetricWarning):
        assert math.isnan(metric(true, risk))


def test_no_event_does_not_make_the_ratio_certain():
    with pytest.warns(UserWarning, match="Too few positives"):
        found = ek.evaluate([0] * 1000, [0.002] * 1000, "oe_ratio", ci=0.95)["oe_ratio"]
    upper = stats.binomtest(0, 1000).proportion_ci(method="wilson").high
    assert (found, found.low, found.high) == pytest.approx((0, 0, upper / 0.002), rel=0.005)


def test_sure_predictions_that_came_true_leave_room_for_surprises():
    found = ek.evaluate([0, 1] * 50, [0.01, 0.99] * 50, BOTH, ci=0.95)
    for row, outcome in [(0, 1), (1, 0)]:
        true = np.array([0, 1] * 50)
        true[row] = outcome
        for key, value in ek.evaluate(true, [0.01, 0.99] * 50, BOTH).items():
            assert found[key].low < value < found[key].high


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::evalkit.UndefinedMetricWarning")
@pytest.mark.parametrize(("rate", "predicted"), [(0.01, 0.04), (0.3, 0.3), (0.98, 0.5)])
def test_intervals_cover(rate, predicted):
    rng, trial = np.random.default_rng(0), np.arange(2000).repeat(300)
    risks = predicted * np.array([0.4, 1.6])
    true, risk = rng.random(len(trial)) < rate, rng.choice(risks, len(trial))
    shift = optimize.brentq(lambda a: special.expit(special.logit(risks) + a).mean() - rate, -9, 9)
    groups = ek.evaluate(true, risk, BOTH, by=trial, ci=0.95).groups.values()
    for key, value in zip(BOTH, (shift, rate / predicted)):
        assert 0.93 < np.mean([own[key].low <= value <= own[key].high for own in groups]) < 0.995


@pytest.mark.parametrize("is_clustered", [False, True])
def test_a_group_has_the_interval_of_its_own_rows(is_clustered):
    true, odds, weights = patients(2, 450)
    group, risk = (np.arange(450) >= 210) * 1, special.expit(odds)
    side = {"sample_weight": weights * 1e3**group}
    side |= {"clusters": np.arange(450) // 3} if is_clustered else {}
    groups = ek.evaluate(true, risk, [*BOTH, "neg_oe_ratio"], by=group, ci=0.9, **side).groups
    for number, found in groups.items():
        rows = group == number
        alone = ek.evaluate(
            true[rows], risk[rows], BOTH, ci=0.9, **{k: side[k][rows] for k in side}
        )
        for key, own in alone.items():
            limits = found[key], found[key].low, found[key].high
            assert limits == pytest.approx((own, own.low, own.high))
        assert found["neg_oe_ratio"].low == pytest.approx(-found["oe_ratio"].high)


@pytest.mark.parametrize("n", [300, 3000])
def test_the_model_nearer_to_the_target_is_better(n):
    true, odds, _ = patients(3, n)
    found = ek.compare(true, {"high": odds + 1.5, "right": odds}, BOTH, input="logit")
    assert [own["right"].verdict for own in found.metrics.values()] == ["better"] * 2


@pytest.mark.parametrize("ci", [None, 0.9])
def test_batches_give_the_same_through_a_checkpoint(ci):
    true, odds, weights = patients(4)
    batches = ek.Accumulator(BOTH, input="logit", ci=ci)
    for rows in np.array_split(np.arange(200), 3):
        batches.update(true[rows], odds[rows], sample_weight=weights[rows])
        batches = ek.from_dict(json.loads(json.dumps(batches.to_dict())))
    whole = ek.evaluate(true, odds, BOTH, input="logit", sample_weight=weights, ci=ci)
    for key, found in batches.result().items():
        assert (found, found.low) == pytest.approx((whole[key], whole[key].low))
