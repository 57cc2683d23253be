"""No metric lets NaN or infinity through, whatever stands beside it in its row.

Regression metrics look for a bad row only after a sum that is not finite. A loss with a special
case, such as 0 where the truth is 0, would hide a bad value in just the rows of that case.
"""

import itertools
import re

import numpy as np
import pytest

import evalkit as ek
from evalkit._core.finish import NON_NEGATIVE, TypedPlan
from evalkit._core.sums import Sums
from evalkit._core.value_rows import value_rows

from oracles import quietly
from samples import CASES, UNLISTED_CASES, trial_metric

ROW = 7


def bad_pairs(case):
    """Values for the truth and the prediction of one row, of which at least one is bad."""
    needs = case.metric.needs
    ordinary = [0.0, 1.0, -1.0, 1e6] if needs == "value" else [0.0, 1.0]
    bad = [np.nan, np.inf, -np.inf]
    # An infinite score still has a rank, and an interval may be open.
    bad_predictions = [np.nan] if needs == "score" or "interval" in case.name else bad
    yield from itertools.product(bad, ordinary)
    yield from itertools.product(ordinary, bad_predictions)
    yield from itertools.product(bad, bad)


def require_refusal_of_every_bad_row(case):
    metric, clean = case.metric, case.data()
    calls = {
        "a call": lambda *data: metric(*data),
        "a row without weight": lambda *data: metric(*data, sample_weight=np.arange(60) != ROW),
    }
    if metric.needs != "label":  # evaluate reads infinity among predicted labels as a score
        calls["evaluate"] = lambda *data: ek.evaluate(*data, metric)
    for pair, (way, call) in itertools.product(bad_pairs(case), calls.items()):
        data = [side.astype(float) for side in clean]
        for side, value in zip(data, pair):
            side.reshape(len(side), -1)[ROW, 0] = value
        try:
            outcome = f"the result {quietly(call, *data)}"
        except ValueError as error:
            outcome = str(error)
        assert re.search(rf"at row {ROW}\b", outcome), f"{pair} got through {way}: {outcome}"


@pytest.mark.parametrize("case", CASES + UNLISTED_CASES, ids=repr)
def test_a_bad_value_is_refused_whatever_stands_beside_it(case):
    require_refusal_of_every_bad_row(case)


GUARDED_LOSSES = {
    "zero truth": lambda t, p: np.where(t == 0, 0, abs(t - p) / abs(t)),
    "zero prediction": lambda t, p: np.where(p == 0, 0, abs(t - p)),
    "zero denominator": lambda t, p: np.where(abs(t) + abs(p) > 0, abs(t - p), 0),
    "negative truth": lambda t, p: np.where(t < 0, 0, abs(t - p)),
    "equal": lambda t, p: np.where(t == p, 0, abs(t - p)),
    "too low only": lambda t, p: np.maximum(t - p, 0),
    "capped": lambda t, p: np.minimum(abs(t - p), 10),
}


@pytest.mark.parametrize("loss", GUARDED_LOSSES.values(), ids=GUARDED_LOSSES)
def test_the_law_catches_a_guarded_loss_until_it_checks_its_rows(loss):
    def checked_sums(rows):
        rows.check_finite()
        return rows.sums(loss)

    unchecked = TypedPlan(lambda rows: rows.sums(loss), Sums.mean, NON_NEGATIVE)
    with (
        trial_metric(unchecked, value_rows, "value", "values") as case,
        pytest.raises(AssertionError, match="got through"),
    ):
        require_refusal_of_every_bad_row(case)
    checked = unchecked._replace(reduce=checked_sums)
    with trial_metric(checked, value_rows, "value", "values") as case:
        require_refusal_of_every_bad_row(case)
