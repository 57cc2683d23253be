"""Weighted kappa reads ratings as QWK does, in every verb."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit as ek

TRUE, PREDICTED = np.array([0, 0, 1, 1, 3, 3, 3, 0]), np.array([0, 1, 1, 3, 3, 1, 0, 0])
SIZES = np.array(["small", "medium", "large", "huge"])


def ordered(codes):
    return pd.Series(pd.Categorical.from_codes(codes, SIZES, ordered=True))


def in_batches(true, predicted, metric):
    accumulator = ek.Accumulator({"m": metric})
    accumulator.update(true[:3], predicted[:3])
    accumulator.update(true[3:], predicted[3:])
    return accumulator.result()["m"]


def in_folds(true, predicted, metric):
    folds = np.arange(len(true)) % 2
    return ek.cross_validate(lambda _, y, X: X, predicted, true, {"m": metric}, folds=folds)


CALLS = {
    "direct": lambda true, predicted, metric: metric(true, predicted),
    "evaluate": lambda true, predicted, metric: ek.evaluate(true, predicted, {"m": metric})["m"],
    "batches": in_batches,
    "folds": lambda *arguments: in_folds(*arguments).pooled["m"],
}


@pytest.mark.filterwarnings("ignore:The mean over folds misleads")
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("weights", ["linear", "quadratic"])
def test_the_scale_keeps_its_order_and_its_gap(call, weights):
    kappa = ek.metric("kappa", weights=weights)
    expected = sk.cohen_kappa_score(TRUE, PREDICTED, weights=weights, labels=range(4))
    assert call(TRUE, PREDICTED, kappa) == pytest.approx(expected)
    assert call(ordered(TRUE), ordered(PREDICTED), kappa) == pytest.approx(expected)
    words = SIZES[TRUE], SIZES[PREDICTED]
    with pytest.raises(ek.AmbiguousInputError, match="no order") as caught:
        call(*words, kappa)
    assert caught.value.options == ("labels",)
    assert call(*words, ek.metric(kappa, labels=SIZES)) == pytest.approx(expected)
    by_rank = sk.cohen_kappa_score(*words, weights=weights)
    assert call(*words, ek.metric(kappa, spacing="rank")) == pytest.approx(by_rank)


@pytest.mark.parametrize("call", [CALLS["direct"], CALLS["evaluate"]])
def test_two_words_need_no_order_and_a_rating_off_the_scale_is_refused(call):
    kappa, pair = ek.metric("kappa", weights="linear"), (SIZES[TRUE % 2], SIZES[PREDICTED % 2])
    assert call(*pair, kappa) == pytest.approx(sk.cohen_kappa_score(*pair))
    with pytest.raises(ValueError, match="tiny"):
        call(ordered(TRUE), ["tiny", *SIZES[PREDICTED[1:]]], kappa)
