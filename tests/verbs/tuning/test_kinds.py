"""Large logits, and a `predict` that is given another kind of score than its fit was."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

import evalkit as ek

RNG = np.random.default_rng(5)
Z = RNG.normal(-1, 2, 150)
P = expit(Z)
Y = (RNG.random(150) < P).astype(int)
PAIRS = {"logit": np.c_[Z[::-1], Z[::-1] + Z], "proba": np.c_[1 - P, P]}
FITS = {
    "threshold": ek.tune_threshold,
    "calibrator": lambda y, s, **options: ek.calibrate(y, s, "logistic", **options),
    "cuts": ek.tune_cuts,
}


@pytest.mark.parametrize("shift", [60, -900])
@pytest.mark.parametrize("tune", [ek.tune_threshold, ek.tune_cuts])
def test_large_logits_are_tuned_as_their_order_allows(tune, shift):
    expected, tuned = tune(Y, Z), tune(Y, Z + shift, input="logit")
    assert (tuned.score, tuned.oof_score) == (expected.score, expected.oof_score)
    for found in (tuned, ek.from_dict(json.loads(json.dumps(tuned.to_dict())))):
        assert_array_equal(found.predict(Z + shift), expected.predict(Z))
        assert "logit" in str(found)


def test_the_threshold_of_logits_is_given_on_both_scales():
    large = ek.tune_threshold([0, 0, 1], [60.0, 70, 80], input="logit")
    assert (large.threshold, large.logit_threshold) == (1, 75)
    assert "logit >= 75" in str(large)
    usual = ek.tune_threshold([0, 1], np.log([1 / 9, 1]), input="logit")
    assert (usual.threshold, usual.logit_threshold) == pytest.approx((0.3, np.log(3 / 7)))
    assert "probability >= 0.3" in str(usual)
    assert ek.tune_cuts([1, 2, 3], [50.0, 60, 80], input="logit").logit_cuts.tolist() == [55, 70]


def test_large_logits_in_columns_and_in_a_plot():
    pair = np.c_[Z[::-1], Z[::-1] + Z + 70]
    expected = ek.tune_threshold(Y, Z)
    assert_array_equal(ek.tune_threshold(Y, pair, input="logit").predict(pair), expected.predict(Z))
    true, logits = np.c_[Y, Y, Y], np.c_[Z + 50, Z, Z - 800]
    tuned = ek.tune_threshold(true, logits, "macro_f1", per_label=True, input="logit")
    assert_array_equal(tuned.predict(logits).T, [expected.predict(Z)] * 3)
    ax = ek.plot.thresholds(Y, Z + 50, "f1", input="logit", ax=Figure().add_subplot())
    assert f"{expected.score:.3f}" in ax.get_legend().get_texts()[0].get_text()
    assert ax.lines[0].get_xdata().max() == Z.max() + 50


def test_infinite_logits_are_certainties():
    logits = [-np.inf, 50, 60, np.inf]
    assert ek.tune_threshold([0, 0, 1, 1], logits, input="logit").score == 1
    never = ek.tune_threshold([0, 1, 0, 0], logits, "accuracy", input="logit")
    assert never.predict(logits).tolist() == [0] * 4


def test_margins_after_probabilities_and_the_reverse_are_refused():
    of_proba, of_margins = ek.tune_threshold(Y, P), ek.tune_threshold(Y, Z)
    for tuned, new, kind in ((of_proba, Z, "logit"), (of_margins, P, "proba")):
        with pytest.raises(ek.AmbiguousInputError) as caught:
            ek.from_dict(tuned.to_dict()).predict(new)
        assert set(caught.value.options) == {"input"}
        for same in (new, PAIRS[kind]):
            assert_array_equal(tuned.predict(same, input=kind), of_proba.predict(P))
        assert_array_equal(tuned.predict(new, input="score"), new >= tuned.threshold)
    with pytest.raises(ek.AmbiguousInputError):
        ek.tune_threshold(np.c_[Y, Y, Y], np.c_[P, P, P], "micro_f1").predict(np.c_[Z, Z, Z])
    with pytest.raises(ValueError, match="outside"):
        ek.calibrate(Y, P).predict(Z)


def test_scores_that_leave_no_doubt_are_taken():
    tuned = ek.tune_threshold(Y, P)
    assert tuned.predict([-30, 30]).tolist() == [0, 1]  # the same on either reading
    assert tuned.predict([-0.01, 0.02, 1.02]).tolist() == [0, 0, 1]
    assert ek.tune_threshold(Y, Z).predict([0.5]).shape == (1,)
    assert ek.tune_threshold(Y, P, input="score").predict(Z).shape == Z.shape


@pytest.mark.parametrize("fit", FITS.values(), ids=FITS)
def test_probabilities_after_logits_are_warned_of_or_converted(fit):
    fitted = fit(Y, Z, input="logit")
    with pytest.warns(ek.AmbiguousInputWarning):
        followed = fitted.predict(P)
    assert_array_equal(followed, fitted.predict(P, input="score"))
    assert_allclose(fitted.predict(P, input="proba"), fitted.predict(Z))
    assert_allclose(fit(Y, P, input="proba").predict(Z, input="logit"), fitted.predict(Z), 1e-6)
    with pytest.raises(ValueError, match="input must be"):
        fitted.predict(Z, input="margin")


def test_a_stack_converts_too_and_unknown_scores_cannot_be():
    logits = {"a": PAIRS["logit"], "b": PAIRS["logit"]}
    stacked, proba = ek.stack(Y, logits, input="logit"), dict.fromkeys("ab", PAIRS["proba"])
    assert_allclose(stacked.predict(proba, input="proba"), stacked.predict(logits))
    with pytest.raises(ValueError, match="no known scale"):
        ek.calibrate(Y, Z, input="score").predict(P, input="proba")


@pytest.mark.parametrize("verb", ["threshold", "calibrator"])
@pytest.mark.parametrize(
    ("classes", "fitted", "new", "is_refused"),
    [
        ((0, 1), "p_1", "p_0", True),
        ((0, 1), "lgb1", "lgb0", True),
        ((0, 1), None, "Proba(0)", True),
        ((0, 1), 1, 0, True),
        (("ham", "spam"), None, "lgb_ham", True),
        (("not_ill", "ill"), "ill", "not_ill", True),
        (("ill", "not_ill"), None, "not_ill", False),
        (("ham", "spam"), None, "spam_vs_ham", False),
        ((0, 1), "p_1", "seed_0", False),
        ((0, 1), "p_0", "p_0", False),
        ((0, 1), None, 0, False),
        ((0, 1), "p_1", "p_10", False),
        (("a", "b"), None, "model_a", False),
    ],
)
def test_the_other_classs_column(verb, classes, fitted, new, is_refused):
    fit = FITS[verb](np.array(classes)[Y], pd.Series(P, name=fitted), pos_label=classes[1])
    fit, column = ek.from_dict(fit.to_dict()), pd.Series(P, name=new)
    for given in (column, column.to_frame(), *[pl.Series(str(new), P)][:is_refused]):
        if is_refused:
            with pytest.raises(ek.AmbiguousInputError, match="to_numpy"):
                fit.predict(given)
        else:
            assert_array_equal(fit.predict(given), fit.predict(P))


def test_fits_on_logits_from_release_0_1_split_the_probabilities():
    path = Path(__file__).parents[2] / "stored" / "training" / "first-logit-fits.json"
    threshold, cuts = map(ek.from_dict, json.loads(path.read_text()))
    assert threshold.logit_threshold is cuts.logit_cuts is None
    assert threshold.predict([0.5, 0.9]).tolist() == [0, 1]  # at a probability of 0.69
    assert cuts.predict([-1.0, 0.5, 0.9]).tolist() == [1, 2, 3]
