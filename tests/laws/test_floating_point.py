"""Every verb works for callers who have numpy raise on any floating-point event."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import evalkit as ek

RNG = np.random.default_rng(0)
Y, CODES = RNG.integers(2, size=200), RNG.integers(3, size=200)
LOGIT = 60 * (Y - 0.5) + 800 * RNG.normal(size=200)
LOGITS = 300 * np.eye(3)[CODES] + 400 * RNG.normal(size=(200, 3))
P, MATRIX, TINY = expit(LOGIT), softmax(LOGITS, axis=1), 1e-200 * RNG.random(200)


def in_batches():
    accumulator = ek.Accumulator(["brier", "auc"])
    accumulator.update(Y, P)
    return list(accumulator.result().values())


CALLS = {
    "calibrate": lambda: ek.calibrate(Y, P, folds=2).predict(P),
    "calibrate classes": lambda: ek.calibrate(CODES, MATRIX, folds=2).predict(MATRIX),
    "calibrate logits": lambda: ek.calibrate(CODES, LOGITS, input="logit", folds=2).predict(LOGITS),
    "stack": lambda: ek.stack(CODES, {"a": MATRIX, "b": MATRIX[::-1]}, folds=2).oof_proba,
    "tune_threshold": lambda: ek.tune_threshold(Y, P).predict(P),
    "tune_cuts": lambda: ek.tune_cuts(CODES, P, sample_weight=TINY).cuts,
    "evaluate": lambda: ek.evaluate(Y, P, by=CODES, ci=0.9, n_resamples=20)["brier"].low,
    "evaluate logits": lambda: list(ek.evaluate(CODES, LOGITS, input="logit").values()),
    "compare": lambda: ek.compare(Y, {"a": P, "b": P[::-1]}, "brier", n_resamples=20)["b"].p_value,
    "cross_validate": lambda: ek.cross_validate(lambda X, y, X_test: X_test, P, Y).pooled["brier"],
    "batches": in_batches,
    "direct": lambda: ek.brier_score_loss(CODES, MATRIX, sample_weight=TINY),
    "objective": lambda: ek.objectives.Logistic()(Y, LOGIT),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_underflow_is_no_error(name):
    expected = CALLS[name]()
    with np.errstate(all="raise"):
        np.testing.assert_array_equal(CALLS[name](), expected)
