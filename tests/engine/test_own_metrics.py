"""Options with an entry for each row, errors and warnings of the user's own functions."""

import functools
import threading
import warnings

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

RNG = np.random.default_rng(0)
SCALE = RNG.lognormal(0, 2, 200)
Y = 10 * SCALE
P, BY = Y + SCALE * RNG.normal(size=200), RNG.integers(3, size=200)
ERRORS = abs(Y - P) / SCALE


def scaled_error(y, p, scale):
    return np.mean(abs(y - p) / np.asarray(scale))


def own(function, needs="value", **options):
    return {"m": ek.metric(function, greater_is_better=False, needs=needs, **options)}


@pytest.mark.parametrize(
    "metric",
    [
        own(scaled_error, scale=SCALE),
        own(scaled_error, scale=SCALE.tolist()),
        own(scaled_error, scale=pd.Series(SCALE)),
        own(functools.partial(scaled_error, scale=SCALE)),
    ],
)
def test_an_option_follows_its_rows(metric):
    options = {"by": BY, "ci": 0.9, "ci_method": "bootstrap", "n_resamples": 40}
    expected = ek.evaluate(ERRORS, 0 * ERRORS, {"m": "mae"}, **options).to_pandas()
    accumulator = ek.Accumulator(metric, ci=0.9, n_resamples=40)
    for rows in np.array_split(np.arange(200), 3):
        accumulator.update(Y[rows], P[rows], by=BY[rows])
    for report in (ek.evaluate(Y, P, metric, **options), accumulator.result()):
        pd.testing.assert_frame_equal(report.to_pandas(), expected)

    kept = ek.evaluate(np.where(BY, Y, -1), P, metric, ignore_label=-1)["m"]
    assert kept == pytest.approx(ERRORS[BY > 0].mean())
    folded = ek.cross_validate(lambda _, y, X: X, P, Y, metric, time=np.arange(200), folds=3)
    assert folded.folds[2]["m"] == pytest.approx(ERRORS[150:].mean())


def test_an_option_follows_its_rows_into_a_thresholds_folds():
    def lost(y, predicted, amount):
        return np.sum(amount * (y != predicted)) / np.sum(amount)

    y, scores = BY > 0, (BY + 2 * ERRORS).round()
    found = ek.tune_threshold(y, scores, own(lost, "label", amount=SCALE)["m"], folds=3)
    expected = ek.tune_threshold(y, scores, "error_rate", folds=3, sample_weight=SCALE)
    assert found.oof_score == pytest.approx(expected.oof_score)


def test_batches_refuse_an_option_that_covers_ignored_rows():
    accumulator = ek.Accumulator(own(scaled_error, scale=SCALE), ignore_label=-1)
    accumulator.update(np.where(BY, Y, -1), P)
    with pytest.raises(ValueError, match="an entry for each row"):
        accumulator.result()


def test_a_long_option_stays_out_of_the_name():
    metric = ek.metric(scaled_error, greater_is_better=False, needs="value", scale=SCALE)
    assert metric.name == "scaled_error(scale=<200 entries>)"


def fussy(y, p):
    if len(np.unique(y)) < 200:
        raise ValueError("needs every row")
    return 1.0


@pytest.mark.parametrize(
    "call",
    [
        lambda metric: ek.evaluate(Y, P, metric, by=BY),
        lambda metric: ek.evaluate(Y, P, metric, ci=0.9, n_resamples=5),
        lambda metric: ek.compare(Y, {"a": P, "b": Y}, metric, n_resamples=5),
        lambda metric: ek.cross_validate(lambda _, y, X: X, P, Y, metric),
    ],
)
def test_what_a_function_raises_on_some_rows_is_shown(call):
    with pytest.warns(UserWarning, match="ValueError: needs every row"):
        call(own(fussy))


def test_a_functions_warnings_are_muted_in_resamples_and_on_its_thread_alone():
    heard = []

    def warn_elsewhere():
        try:
            warnings.warn("elsewhere", stacklevel=1)
        except UserWarning as warning:
            heard.append(warning)

    def noisy(y, p):
        if len(y) < 200:
            warnings.warn("few rows", stacklevel=1)
            (thread := threading.Thread(target=warn_elsewhere)).start()
            thread.join()
        return 1.0

    before = list(warnings.filters)
    ek.evaluate(Y, P, own(noisy), by=BY)
    assert (len(heard), warnings.filters) == (3, before)


def bounded(**options):
    return ek.metric(lambda y, p: 0.5, greater_is_better=True, needs="value", name="m", **options)


@pytest.mark.parametrize("bounds", [(1, 0), (0, np.nan), (), (0, 1, 2), 1, (0, None), ("0", "1")])
def test_bounds_that_are_no_range_are_refused(bounds):
    with pytest.raises(ValueError, match="bounds"):
        bounded(bounds=bounds)
    with pytest.raises(ValueError, match="bounds"):
        ek.row_metric(np.subtract, needs="value", bounds=bounds)


def test_given_bounds_are_kept_or_refused():
    assert bounded(bounds=np.array([0, 1])).bounds == (0, 1)
    assert ek.metric(bounded(), bounds=(0, 2)).bounds == (0, 2)
    assert ek.metric(bounded(bounds=(0, 2)), name="other").bounds == (0, 2)
    for fixed in (ek.metric("f1"), ek.row_metric(np.subtract, needs="value")):
        with pytest.raises(ValueError, match="has its own bounds"):
            ek.metric(fixed, bounds=(0, 2))
    with pytest.raises(ValueError, match="has its own bounds"):
        ek.metric(ek.metric("f1"), bounds=(0, 1))


def test_a_metric_that_was_stored_with_reversed_bounds_opens_without_them():
    restore, (kind, _, state) = bounded().__reduce__()
    opened = restore(kind, 2, state | {"options": state["options"] | {"bounds": (1.0, 0.0)}})
    assert ek.evaluate(Y, P, opened, by=BY).mean["m"] == 0.5
